//! Finding scattered keys with a btree, a bloom filter, or several kinds at once.

use skipstone::IndexOptions;

use super::{Indexed, ROWS, events, index_bytes, key, trace};
use crate::support::work;

fn by_trace(id: i64) -> String {
    format!("SELECT * FROM t WHERE trace = '{}'", trace(id))
}

#[tokio::test]
async fn a_btree_finds_a_row_in_a_few_of_its_pages() {
    let it = Indexed::new(&events(0..ROWS), "trace", &["btree"]).await;
    let done = it.assert_saves(&by_trace(12_345)).await;
    assert_eq!((done.rows_certain, done.rows_rechecked), (1, 0));
    assert!(done.index_bytes_read * 10 < index_bytes(&it.table).await, "{done:?}");
    let listed = format!("trace IN ('{}', '{}', 'absent', '')", trace(0), trace(ROWS - 1));
    it.assert_exact(&[&listed, "trace LIKE 'ab%'", "trace < '01'", "trace IS NULL"]).await;
    it.rechecked("trace LIKE 'ab%c'").await;
}

#[tokio::test]
async fn a_btree_answers_ranges_exactly() {
    let it = Indexed::new(&events(0..ROWS), "key", &["btree"]).await;
    it.assert_exact(&[
        "key BETWEEN 500000 AND 501000",
        "key < 900 OR key >= 999000 OR key IS NULL",
        "key <> 7919",
        "key IN (7919, 15838, 23757, 31676, NULL)",
        "key = 7919 OR id < 100",
    ])
    .await;
}

#[tokio::test]
async fn a_btree_is_passed_over_for_half_of_a_large_table() {
    let it = Indexed::new(&events(0..250_000).project(&[0, 1]).unwrap(), "key", &["btree"]).await;
    let wide = "SELECT id FROM t WHERE key < 500000";
    let (without, with) = (work(&it.plain, wide).await, work(&it.table, wide).await);
    assert_eq!(with.rows_rechecked, without.rows_rechecked);
    assert!(with.index_bytes_read * 20 < index_bytes(&it.table).await, "{with:?}");
    // It has two levels of nodes.
    it.assert_exact(&["key BETWEEN 400000 AND 430000"]).await;
}

#[tokio::test]
async fn a_bloom_filter_leaves_the_zones_that_may_hold_a_key() {
    let it = Indexed::new(&events(0..ROWS), "trace", &["bloom"]).await;
    let done = it.assert_saves(&by_trace(12_345)).await;
    assert!((99..=300).contains(&done.rows_rechecked), "{done:?}");
    assert!(done.index_bytes_read * 4 < index_bytes(&it.table).await, "{done:?}");
    let listed = [0, 7999, 8000, ROWS - 1].map(|id| format!("'{}'", trace(id))).join(", ");
    let rechecked = it.rechecked(&format!("trace IN ({listed})")).await;
    assert!(rechecked.iter().all(|rows| (396..=800).contains(rows)), "{rechecked:?}");
}

#[tokio::test]
async fn a_bloom_filter_keeps_to_its_false_positive_rate() {
    let mut it = Indexed::new(&events(0..ROWS), "trace", &[]).await;
    for (rate, zones) in [(0.1, 100..=480), (0.001, 0..=12)] {
        let mut options = IndexOptions::default();
        options.false_positive_rate = Some(rate);
        it.table.dataset.create_scalar_index("trace", "bloom", &options).await.unwrap();
        let mut rows = 0;
        for absent in ROWS..ROWS + 20 {
            rows += work(&it.table, &by_trace(absent)).await.rows_rechecked;
        }
        assert!(zones.contains(&(rows / 100)), "{rows} rows in 4,000 zones at {rate}");
    }
}

#[tokio::test]
async fn the_kinds_on_a_column_meet() {
    let (batch, text) = (events(0..ROWS), trace(12_345));
    let it = Indexed::new(&batch, "trace", &["ngram", "bloom", "btree"]).await;
    it.assert_exact(&[&format!("trace = '{text}'")]).await;
    it.assert_saves(&format!("SELECT id FROM t WHERE trace LIKE '%{}%'", &text[4..12])).await;

    // The btree knows the prefix, and the ngram the rest.
    let filter = format!("trace LIKE '{}%{}%'", &text[..1], &text[5..8]);
    let [both, _] = it.rechecked(&filter).await;
    for kind in ["btree", "ngram"] {
        let [alone, _] = Indexed::new(&batch, "trace", &[kind]).await.rechecked(&filter).await;
        assert!(both * 4 < alone, "{both} with both, and {alone} with the {kind}");
    }
}

#[tokio::test]
async fn an_index_is_not_read_once_nothing_is_in_doubt() {
    let it = Indexed::new(&events(0..ROWS), "key", &["btree"]).await;
    let sql = format!("SELECT id FROM t WHERE key = {} AND id > {ROWS}", key(5));
    let (without, with) = (work(&it.plain, &sql).await, work(&it.table, &sql).await);
    assert!(with.index_bytes_read <= without.index_bytes_read, "{with:?} {without:?}");
}
