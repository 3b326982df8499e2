//! The keys of a join or a MERGE are looked up.

use super::{Indexed, ROWS, events, key, trace};
use crate::support::{ids, work};

#[tokio::test(flavor = "multi_thread")]
async fn a_join_reads_only_the_rows_of_its_keys() {
    for kind in ["btree", "bloom"] {
        let it = Indexed::new(&events(0..ROWS), "trace", &[kind]).await;
        let keys = [5, 9000, 19_000].map(|id| format!("('{}')", trace(id))).join(", ");
        for sql in [
            format!("SELECT t.* FROM (VALUES {keys}) s(k) JOIN t ON t.trace = s.k"),
            "SELECT b.* FROM t a JOIN t b ON a.trace = b.trace WHERE a.id < 200".into(),
        ] {
            let (without, with) = (work(&it.plain, &sql).await, work(&it.table, &sql).await);
            assert!(with.data_bytes_read * 2 < without.data_bytes_read, "{kind}: {sql}\n{with:?}");
            it.reference.check(&it.table, &sql).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_merge_reads_only_the_rows_of_its_keys() {
    let it = Indexed::new(&events(0..ROWS), "key", &["btree"]).await;
    let keys = [5, 9000, 19_000, ROWS].map(|id| format!("({})", key(id))).join(", ");
    let merge = format!(
        "MERGE INTO t USING (VALUES {keys}) s(k) ON t.key = s.k \
         WHEN MATCHED THEN UPDATE SET status = 'seen' \
         WHEN NOT MATCHED THEN INSERT (id, key, status) VALUES (-1, s.k, 'seen')"
    );
    let (without, with) = (work(&it.plain, &merge).await, work(&it.table, &merge).await);
    assert!(with.data_bytes_read * 4 < without.data_bytes_read, "{with:?} {without:?}");
    let merged = it.table.sql(&merge).execute().await.unwrap().dataset;
    let seen = merged.sql("SELECT id FROM t WHERE status = 'seen' ORDER BY id");
    assert_eq!(ids(&seen.to_table().await.unwrap()), [-1, 5, 9000, 19_000]);
}
