//! What the engine relies on: the names, and what the optimizer makes of a call.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::ScalarUDF;

fn names(functions: &[Arc<ScalarUDF>]) -> Vec<&str> {
    let aliases = functions.iter().flat_map(|function| function.aliases()).map(String::as_str);
    functions.iter().map(|function| function.name()).chain(aliases).collect()
}

#[test]
fn no_name_is_lost_or_given_twice() {
    let ours = skipstone_functions::scalars();
    let mut seen = HashSet::new();
    for name in names(&ours) {
        assert!(seen.insert(name), "{name} is given twice");
    }
    for name in names(&SessionStateDefaults::default_scalar_functions()) {
        assert!(seen.contains(name), "{name} is lost");
    }
}

#[tokio::test]
async fn filters_become_what_zones_and_indexes_know() {
    let context = crate::context();
    let table = "CREATE TABLE t AS SELECT arrow_cast('2020-01-01', 'Timestamp(Microsecond, None)') AS ts, 'a' AS s, 1e0::double AS x";
    context.sql(table).await.unwrap();
    for (filter, expected) in [
        ("year(ts) = 2020::int", "t.ts >= TimestampMicrosecond"),
        (
            "date_trunc('day', ts) = arrow_cast('2020-01-01', 'Timestamp(Microsecond, None)')",
            "t.ts >= TimestampMicrosecond",
        ),
        ("month(ts) = 2", r#"date_part(Utf8("month"), t.ts)"#),
        ("time_bucket(INTERVAL '1 day', ts) IS NULL", "date_bin("),
        ("regexp_matches(s, 'a+b')", "t.s ~ "),
        ("floor(x) = 1::double", "t.x >= "),
        ("ts < now()", "TimestampMicrosecond("),
    ] {
        let frame = context.sql(&format!("SELECT 1 FROM t WHERE {filter}")).await.unwrap();
        let plan = frame.into_optimized_plan().unwrap().to_string();
        assert!(plan.contains(expected), "{filter} became {plan}");
    }
}
