//! Creating, listing and dropping indexes.

use parquet::file::properties::WriterProperties;
use skipstone::{Dataset, ErrorKind, IndexOptions};

use super::{Indexed, ROWS, create, events, key, trace};
use crate::support::{adopted, ids, work};

/// The secondary indexes, as `column kind`.
async fn listed(table: &Dataset) -> Vec<String> {
    let all = table.list_indices().await.unwrap().into_iter();
    let secondary = all.filter(|index| index.kind != "zonemap");
    secondary.map(|index| format!("{} {}", index.column, index.kind)).collect()
}

#[tokio::test]
async fn indexes_are_listed_replaced_and_dropped() {
    let mut it = Indexed::new(&events(0..2000), "trace", &["BTREE", "bloom", "ngram"]).await;
    let table = &mut it.table.dataset;
    create(table, "key", "btree").await;
    create(table, "key", "btree").await;
    assert_eq!(listed(table).await, ["trace btree", "trace bloom", "trace ngram", "key btree"]);
    table.drop_index("trace", Some("bloom")).await.unwrap();
    assert_eq!(listed(table).await, ["trace btree", "trace ngram", "key btree"]);
    table.drop_index("trace", None).await.unwrap();
    assert_eq!(listed(table).await, ["key btree"]);
    assert_eq!(table.drop_index("trace", None).await.unwrap_err().kind(), ErrorKind::NotFound);
    assert!(it.rechecked(&format!("trace = '{}'", trace(7))).await[0] > 1000);
}

#[tokio::test]
async fn an_index_follows_its_column() {
    let mut it = Indexed::new(&events(0..2000), "trace", &["btree"]).await;
    let table = &mut it.table.dataset;
    table.drop_columns(&["key"]).await.unwrap();
    table.rename_columns(&[("trace", "key")]).await.unwrap();
    table.add_computed_columns(&[("trace", "status")]).await.unwrap();
    assert_eq!(listed(table).await, ["key btree"]);
    let done = work(table, &format!("SELECT id FROM t WHERE key = '{}'", trace(7))).await;
    assert_eq!((done.rows_certain, done.rows_rechecked), (1, 0));
    table.drop_columns(&["key"]).await.unwrap();
    assert_eq!(listed(table).await, [""; 0]);
}

#[tokio::test]
async fn a_refusal_says_what_would_do() {
    let mut table = Indexed::new(&events(0..ROWS), "key", &[]).await.table;
    for (column, kind, rate, ending) in [
        ("key", "ngram", None, "these do: zonemap, bitmap, btree, bloom"),
        (
            "trace",
            "label-list",
            None,
            "these do: zonemap, bitmap, btree, json, inverted, bloom, ngram",
        ),
        ("key", "bitmap", None, "use a btree"),
        (
            "key",
            "hash",
            None,
            "there are zonemap, bitmap, btree, label-list, json, inverted, bloom, ngram",
        ),
        (
            "key",
            "btree",
            Some(0.1),
            "the btree index has no option `false_positive_rate`: it has none",
        ),
        ("key", "bloom", Some(1.0), "between 0 and 1, not 1"),
    ] {
        let mut options = IndexOptions::default();
        options.false_positive_rate = rate;
        let error = table.dataset.create_scalar_index(column, kind, &options).await.unwrap_err();
        assert!(error.to_string().ends_with(ending), "{error}");
    }
    assert_eq!(table.latest().await.unwrap().version(), 2);
}

#[tokio::test]
async fn adopted_files_are_indexed_in_place() {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(3000)).build();
    for from_footers in [false, true] {
        let batches = [events(0..8000), events(8000..ROWS)];
        let mut table = adopted(&batches, 100, &properties, from_footers).await;
        for (column, kind, filter, most) in [
            ("key", "bloom", format!("key = {}", key(15_077)), 300),
            ("key", "btree", format!("key = {}", key(15_077)), 0),
            ("trace", "ngram", format!("contains(trace, '{}')", &trace(15_077)[3..]), 16),
            ("status", "bitmap", "status = 'lost' AND id > 15000".into(), 1),
        ] {
            create(&mut table.dataset, column, kind).await;
            let sql = format!("SELECT id FROM t WHERE {filter}");
            assert_eq!(ids(&table.sql(&sql).to_table().await.unwrap()), [15_077]);
            let done = work(&table, &sql).await;
            assert!(done.rows_rechecked <= most, "{kind}: {done:?}");
        }
    }
}
