//! Skipping may avoid an error, and must never add one.

use std::sync::Arc;

use arrow::array::Int64Array;
use arrow::datatypes::DataType;
use skipstone::ErrorKind;

use crate::support::{Fixture, KIND_SETS, Reference, ids, indexed, parse, with_ids, written};

async fn table() -> Fixture {
    written(
        &[with_ids(0, [("Divisor", Arc::new(Int64Array::from(vec![0, 5, 0, 20, 1, 0])) as _)])],
        4,
    )
    .await
}

#[tokio::test]
async fn a_guard_protects_what_follows_it() {
    let mut tables = vec![table().await];
    for kinds in KIND_SETS {
        let table = tables.push_mut(table().await);
        table.dataset = indexed(table, kinds).await;
    }
    for (filter, expected) in [
        (r#""Divisor" <> 0 AND 10 / "Divisor" > 1"#, vec![1, 4]),
        (r#"10 / "Divisor" BETWEEN 3 AND 2"#, vec![]),
        (r#"10 / "Divisor" BETWEEN 3 AND 2 OR id = 3"#, vec![3]),
        (r#"10 / "Divisor" > 1 AND id % 3 = 1"#, vec![1, 4]),
        (r#"("Divisor" <> 0 AND 10 / "Divisor" > 1) IS TRUE"#, vec![1, 4]),
        (r#"coalesce("Divisor" = 0 OR 10 / "Divisor" > 2, false)"#, vec![0, 2, 4, 5]),
        // The NULL keeps the branch from being TRUE, whatever the division gives.
        (r#"(10 / "Divisor" > 1 AND id + 1 <> NULL) OR id = 2"#, vec![2]),
        (r#"(10 / "Divisor" > 1 AND id NOT IN (7, 8, 9, 10, NULL)) OR id = 2"#, vec![2]),
        (r#""Divisor" = 0 OR 10 / "Divisor" > 2"#, vec![0, 2, 4, 5]),
    ] {
        for (table, use_index) in
            tables.iter().map(|table| (table, true)).chain([(&tables[0], false)])
        {
            let query =
                table.sql(&format!("SELECT id FROM t WHERE {filter}")).use_scalar_index(use_index);
            assert_eq!(ids(&query.to_table().await.unwrap()), expected, "{filter}");
        }
    }
}

#[tokio::test]
async fn what_the_reference_survives_we_survive() {
    let small =
        parse(&[Some("2"), Some("2"), Some("2"), Some("2"), None, Some("1")], &DataType::Int8);
    let floats = ["1", "inf", "2", "NaN", "3", "4"].map(Some);
    let batches = [with_ids(0, [("c", small), ("x", parse(&floats, &DataType::Float64))])];
    let (reference, table) = (Reference::new(&batches), written(&batches, 2).await);
    let rounded = "ceil(CASE WHEN c = 7 THEN 1.5::DECIMAL(5, 1) ELSE 2.5::DECIMAL(5, 1) END)";
    for sql in [
        // No row is left for the function.
        format!("SELECT {rounded} FROM t WHERE id % 7 = 6"),
        format!("SELECT max({rounded}) FROM t WHERE id % 7 = 6"),
        format!("SELECT id FROM t WHERE id % 7 = 6 AND {rounded} > x"),
        format!("SELECT id FROM t WHERE id % 7 = 6 ORDER BY {rounded} LIMIT 2"),
    ] {
        reference.check(&table, &sql).await;
    }
}

#[tokio::test]
async fn bad_queries_name_their_cause() {
    let table = table().await;
    for (sql, kind, message) in [
        (
            "SELECT divisr FROM t",
            ErrorKind::InvalidInput,
            r#"there is no column `divisr`; did you mean `"Divisor"`?"#,
        ),
        ("SELECT * FROM u", ErrorKind::InvalidInput, "table 'u' not found"),
        (
            r#"SELECT id FROM t WHERE 10 / "Divisor" > 1"#,
            ErrorKind::InvalidInput,
            "division by zero",
        ),
        (
            r#"SELECT id FROM t WHERE NOT (10 / "Divisor" > 1 AND id < 3) OR id = 2"#,
            ErrorKind::InvalidInput,
            "division by zero",
        ),
        ("DROP TABLE t", ErrorKind::Unsupported, "only queries"),
        ("COPY t TO 'out.csv'", ErrorKind::Unsupported, "only queries"),
        ("SELECT * INTO u FROM t", ErrorKind::Unsupported, "only queries"),
    ] {
        let error = table.sql(sql).to_table().await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(message), "{sql}: {error:?}");
    }
}
