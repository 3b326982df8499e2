//! A btree on several keys.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};

use super::{Indexed, ROWS, key};
use crate::support::{ids, work};

/// Tenants take turns, some with a zero in their names, and `ts` is scattered. Both have NULLs.
fn visits() -> RecordBatch {
    let names = ["a", "a\0", "a\0b", "ab", "b"];
    let tenants: StringArray =
        (0..ROWS).map(|id| (id % 101 != 0).then_some(names[id as usize % 5])).collect();
    let times: Int64Array = (0..ROWS).map(|id| (id % 997 != 0).then(|| key(id) / 100)).collect();
    let columns: [(_, ArrayRef); 2] = [("tenant", Arc::new(tenants)), ("ts", Arc::new(times))];
    crate::support::with_ids(0, columns)
}

async fn indexed() -> Indexed {
    let mut it = Indexed::new(&visits(), "", &[]).await;
    it.table
        .dataset
        .create_scalar_index(["tenant", "ts"], "btree", &Default::default())
        .await
        .unwrap();
    it
}

#[tokio::test(flavor = "multi_thread")]
async fn an_equality_on_a_prefix_and_a_range_on_the_next_key_are_exact() {
    let filters = [
        "tenant = 'a'",
        "tenant IS NULL",
        "tenant = 'a' AND ts = 79",
        "ts BETWEEN 100 AND 200 AND tenant = 'a'",
        "tenant IN ('a', 'b') AND ts > 9900",
        "tenant IS NULL AND ts < 500",
        "tenant = 'ab' AND ts IS NULL",
        "tenant = 'a' AND ts < 50 OR tenant = 'b' AND ts > 9950",
    ];
    let it = indexed().await;
    for filter in filters {
        assert_eq!(it.rechecked(filter).await[0], 0, "{filter}");
        it.assert_exact(&[&format!("({filter}) IS NULL")]).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_first_rows_in_its_order_are_all_that_is_read() {
    let mut it = indexed().await;
    let table = &mut it.table.dataset;
    let cases = [
        ("tenant = 'a'", "ts DESC", 10),
        ("tenant = 'a'", "ts", 10),
        ("tenant IN ('a', 'b') AND ts < 5000", "ts DESC", 10),
        ("tenant = 'b'", "ts DESC NULLS LAST, id DESC", 12),
        ("tenant = 'b' AND id % 3 = 0", "ts", 200),
    ];
    for step in
        ["", "DELETE FROM t WHERE ts > 9990 OR ts < 10", "INSERT INTO t VALUES (-1, 'a', 20000)"]
    {
        if !step.is_empty() {
            *table = table.sql(step).execute().await.unwrap().dataset;
        }
        for (filter, order, most) in cases {
            let sql = format!("SELECT id FROM t WHERE {filter} ORDER BY {order} LIMIT 10");
            let done = work(table, &sql).await;
            assert!(done.rows_live - done.rows_skipped <= most, "{step}: {sql}\n{done:?}");
            let unindexed =
                format!("SELECT id FROM t WHERE {filter} ORDER BY {order}, abs(id) LIMIT 10");
            let expected = table.sql(&unindexed).use_scalar_index(false).to_table().await.unwrap();
            assert_eq!(ids(&table.sql(&sql).to_table().await.unwrap()), ids(&expected), "{sql}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_join_and_a_merge_look_up_whole_keys() {
    let it = indexed().await;
    let pairs = [5, 9001, 19_004]
        .map(|id| format!("('{}', {})", if id % 5 == 4 { "b" } else { "a" }, key(id) / 100));
    let source =
        format!("(VALUES {}) s(who, at) ON t.tenant = s.who AND t.ts = s.at", pairs.join(", "));
    let join = format!("SELECT t.id FROM t JOIN {source}");
    it.reference.check(&it.table, &join).await;
    for sql in [join, format!("MERGE INTO t USING {source} WHEN MATCHED THEN UPDATE SET id = -1")] {
        let read = |done: skipstone::Counters| done.rows_live - done.rows_skipped;
        let with = read(work(&it.table, &sql).await);
        assert!(with <= 10 && read(work(&it.plain, &sql).await) > 10_000, "{sql}: {with}");
    }
}

#[tokio::test]
async fn each_index_has_a_name_of_its_own() {
    let mut it = Indexed::new(&visits().slice(0, 100), "tenant", &["btree", "bitmap"]).await;
    let table = &mut it.table.dataset;
    table.create_scalar_index(["tenant", "ts"], "btree", &Default::default()).await.unwrap();
    let names = async |table: &skipstone::Dataset| {
        Vec::from_iter(
            table.list_indices().await.unwrap().into_iter().filter_map(|index| index.name),
        )
    };
    assert_eq!(names(table).await, ["tenant_idx", "tenant_bitmap_idx", "tenant_ts_idx"]);
    table.drop_index("tenant_idx", None).await.unwrap();
    table.drop_index("tenant", None).await.unwrap();
    assert_eq!(names(table).await, ["tenant_ts_idx"]);
    table.drop_index(["tenant", "ts"], Some("btree")).await.unwrap();
    assert!(names(table).await.is_empty());
    let error = table
        .create_scalar_index(["tenant", "ts"], "bloom", &Default::default())
        .await
        .unwrap_err();
    assert!(
        error.to_string().ends_with("which no bloom fits together: these do: btree"),
        "{error}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_walk_that_meets_only_deleted_rows_still_skips_by_the_index() {
    let it = indexed().await;
    let delete = it.table.dataset.sql("DELETE FROM t WHERE tenant = 'a' AND ts > 300");
    let table = delete.execute().await.unwrap().dataset;
    let sql = "SELECT id FROM t WHERE tenant = 'a' ORDER BY ts DESC, id LIMIT 3";
    let done = work(&table, sql).await;
    assert!(done.rows_live - done.rows_skipped < 200 && done.rows_rechecked == 0, "{done:?}");
    let expected = table.sql(sql).use_scalar_index(false).to_table().await.unwrap();
    assert_eq!(ids(&table.sql(sql).to_table().await.unwrap()), ids(&expected));
}
