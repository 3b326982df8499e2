//! The inverted index. `python/tests` holds it against a model and against Lance.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::Float32Type;
use skipstone::{Dataset, FullTextQuery, IndexOptions, MatchQuery, PhraseQuery};

use super::{Indexed, ROWS, key};
use crate::support::{ids, with_ids, work};

fn messages() -> RecordBatch {
    let message = |id: i64| {
        let opening = ["Disk full on", "Full disks on", "Request served by"][id as usize % 3];
        (id % 1000 != 999)
            .then(|| format!("{opening} host{} {}", key(id) % 500, "x ".repeat(id as usize % 4)))
    };
    let messages: ArrayRef = Arc::new((0..ROWS).map(message).collect::<StringArray>());
    with_ids(0, [("m", messages)])
}

async fn best(table: &Dataset, query: &FullTextQuery) -> (Vec<i64>, Vec<f32>) {
    let scanner = table.scanner().columns(&["id"]).full_text_query(query.clone()).limit(25);
    let found = scanner.query().unwrap().to_table().await.unwrap();
    let scores =
        found.iter().flat_map(|batch| batch.column(1).as_primitive::<Float32Type>().values());
    (ids(&found), scores.copied().collect())
}

#[tokio::test(flavor = "multi_thread")]
async fn words_are_exact_and_phrases_are_too_with_positions() {
    let mut it = Indexed::new(&messages(), "m", &["inverted"]).await;
    it.assert_exact(&[
        "matches(m, 'host17')",
        "matches(m, 'disk host17 OR host2* -x')",
        "matches(m, '-served')",
        "matches(m, 'the')",
        "matches(m, 'host17') IS NULL",
        "matches(m, 'full OR -host17')",
        "matches(m, 'full host17') OR matches(m, 'served') = false",
    ])
    .await;
    it.assert_saves("SELECT * FROM t WHERE matches(m, 'host17 served')").await;

    let phrase = "matches(m, '\"disk full\" host17')";
    let [rechecked, rechecked_under_not] = it.rechecked(phrase).await;
    assert!((1..40).contains(&rechecked) && rechecked == rechecked_under_not);
    let mut options = IndexOptions::default();
    options.parameters.insert("with_position".into(), true.into());
    it.table.dataset.create_scalar_index("m", "inverted", &options).await.unwrap();
    it.assert_exact(&[phrase]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_ranking_is_the_same_without_the_index_and_reads_only_its_winners() {
    let it = Indexed::new(&messages(), "m", &["inverted"]).await;
    let words = FullTextQuery::from(MatchQuery::new("disk host17", "m"));
    for query in [words.clone(), words & PhraseQuery::new("full disk", "m")] {
        let found = best(&it.table, &query).await;
        assert_eq!(found.0.len(), 25);
        assert_eq!(found, best(&it.plain, &query).await);
    }
    let sql = "SELECT id FROM t ORDER BY score(m, 'served OR host3') DESC NULLS LAST LIMIT 10";
    let done = work(&it.table, sql).await;
    assert_eq!((done.rows_live - done.rows_skipped, done.rows_rechecked), (10, 0));
}
