//! Common queries are planned without DataFusion's optimisers, and mean the same.

use crate::statistics::column;
use crate::support::{Reference, with_ids, written};

#[tokio::test]
async fn common_shapes_are_one_operator_with_the_rows_and_columns_of_the_reference() {
    let x = column("3 NaN _ -0.0 0.0 7 -NaN 1", &"Float64".parse().unwrap());
    let batches = [with_ids(0, [("x", x)])];
    let (table, reference) = (written(&batches, 2).await, Reference::new(&batches));
    for (sql, is_direct) in [
        ("SELECT * FROM t WHERE x > 0 AND x > 1", true),
        ("SELECT x AS a, id, x AS b FROM t WHERE x = 0 OR x IS NULL", true),
        ("SELECT id FROM t WHERE id = 5 LIMIT 3", true),
        ("SELECT id FROM t WHERE x <> 0 ORDER BY x DESC LIMIT 2 OFFSET 1", true),
        ("SELECT count(*), max(id) AS most, avg(id), count(x) FROM t WHERE id > 2", true),
        ("SELECT count(*), min(x), sum(id) FROM t WHERE id > 100", true),
        ("SELECT id FROM t WHERE id = 1 OR CAST(x AS INT) NOT IN (1, 2, 3, 4, NULL)", true),
        ("SELECT count(*), max(x), count(1) FROM t WHERE t.id > 2", true),
        ("SELECT x, t.id FROM t WHERE NOT isnan(X)", true),
        ("SELECT * EXCLUDE (id) FROM t WHERE x > 0", true),
        ("SELECT DISTINCT x FROM t WHERE x > 0", false),
        ("SELECT count(*) FROM t WHERE x > 0 HAVING count(*) > 1", false),
        ("SELECT id + 1 FROM t WHERE x > 0", false),
        ("SELECT id FROM t ORDER BY x", false),
        ("SELECT count(*) FROM (SELECT id FROM t LIMIT 3) WHERE id >= 0", false),
    ] {
        reference.check(&table, sql).await;
        let ours = table.sql(sql).to_batches().await.unwrap().schema();
        assert_eq!(ours, reference.run(sql).await.unwrap()[0].schema(), "{sql}");
        let plan = table.sql(sql).explain().await.unwrap().to_string();
        assert_eq!(!plan.contains("Exec"), is_direct, "{plan}");
    }
}
