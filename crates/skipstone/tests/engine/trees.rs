//! Tables whose chunks and segments are in trees, of which a query reads only some branches.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{Float64Array, RecordBatch};
use serde_json::Value;
use skipstone::{Dataset, ErrorKind, VacuumOptions};

use crate::support::{
    Fixture, Reference, append, ids, in_trees, set_fan_out, uri, with_ids, work, written,
};

/// `x` is the id, but for a NULL and a NaN of each sign.
fn numbers(ids: std::ops::Range<i64>) -> RecordBatch {
    let x = |id| match id {
        11 => None,
        47 => Some(f64::NAN),
        83 => Some(-f64::NAN),
        _ => Some(id as f64),
    };
    with_ids(ids.start, [("x", Arc::new(Float64Array::from_iter(ids.map(x))) as _)])
}

async fn table(rows: i64) -> Fixture {
    in_trees(&[numbers(0..rows)], 2, 4).await
}

fn files(table: &Fixture, folder: &str, extension: &str) -> Vec<std::path::PathBuf> {
    let all = std::fs::read_dir(table.path().join(folder)).unwrap();
    let mut all = Vec::from_iter(all.map(|entry| entry.unwrap().path()));
    all.retain(|path| path.extension().is_some_and(|it| it == extension));
    all.sort();
    all
}

fn edit_manifest(table: &Fixture, edit: impl FnOnce(&mut Value)) {
    let path = &files(table, "_versions", "manifest")[0];
    let text = std::fs::read_to_string(path).unwrap();
    let lines = Vec::from_iter(text.lines());
    let mut body = lines[2].parse().unwrap();
    edit(&mut body);
    let lines = format!("{}\n{body}\n", lines[1]);
    std::fs::write(path, format!("{:08x}\n{lines}", crc32fast::hash(lines.as_bytes()))).unwrap();
}

#[tokio::test]
async fn strays_negations_and_expressions_keep_their_rows() {
    let table = table(200).await;
    let reference = Reference::new(&[numbers(0..200)]);
    for filter in [
        "x > 1000",
        "x < -1",
        "x IS NULL",
        "NOT (x >= 3)",
        "(x < 190) IS NOT TRUE",
        "(x > 5) IS NULL",
        "NOT (id > 2 AND id < 198)",
        "id = 7 OR x = 150",
        "id + x = 200",
        "id NOT IN (5, NULL)",
        "id = (SELECT max(id) FROM t)",
    ] {
        let sql = format!("SELECT id FROM t WHERE {filter}");
        reference.check_alone(&table, &sql).await;
        let explained = table.sql(&sql).analyze().await.unwrap().to_string();
        assert!(explained.contains("fragments unread") || filter.contains("NULL)"), "{explained}");
    }
}

#[tokio::test]
async fn only_a_count_of_all_rows_comes_from_the_manifest() {
    let table = table(200).await;
    let reference = Reference::new(&[numbers(0..200)]);
    for sql in [
        "SELECT count(*), count(1) + 1 FROM t AS other",
        "SELECT count(*), count(x) FROM t",
        "SELECT count(NULL) FROM t",
        "SELECT count(DISTINCT 1) FROM t",
        "SELECT count(*) FILTER (WHERE id < 9) FROM t",
        "SELECT count(*) FROM t WHERE id < 9",
        "SELECT count(*) FROM (SELECT * FROM t LIMIT 9)",
        "SELECT count(*) FROM t GROUP BY id < 100",
    ] {
        reference.check_alone(&table, sql).await;
    }
}

#[tokio::test]
async fn a_point_query_reads_hardly_more_of_a_larger_table() {
    let mut done = Vec::new();
    for rows in [200, 3200] {
        let table = table(rows).await.copied().await;
        done.push(work(&table, "SELECT x FROM t WHERE id = 101").await);
    }
    assert!(done[1].requests <= done[0].requests + 4, "{done:?}");
    assert!(done[1].index_bytes_read < 2 * done[0].index_bytes_read, "{done:?}");
}

#[tokio::test]
async fn appends_and_pruned_queries_need_no_older_file() {
    let mut table = table(400).await;
    set_fan_out(&mut table.dataset, 128).await;
    let old = [("_fragments", "chunk"), ("_fragments", "node"), ("_indices", "segment")];
    let first = files(&table, "_versions", "manifest").remove(0);
    let named = std::fs::read_to_string(first).unwrap();
    let mut hidden = old.map(|(folder, extension)| files(&table, folder, extension)).concat();
    hidden.retain(|path| !named.contains(path.file_name().unwrap().to_str().unwrap()));
    hidden.iter().for_each(|path| std::fs::remove_file(path).unwrap());
    assert!(hidden.len() > 100);

    let mut table = table.copied().await;
    let mut behind = table.dataset.clone();
    for id in 400..460 {
        // The later ones race.
        let writer = if id < 420 { &table.dataset } else { &behind };
        let inserted = writer.sql(&format!("INSERT INTO t VALUES ({id}, {id})")).execute().await;
        behind = std::mem::replace(&mut table.dataset, inserted.unwrap().dataset);
    }
    let found = table.sql("SELECT id FROM t WHERE id >= 400").to_table().await.unwrap();
    assert_eq!(ids(&found), Vec::from_iter(400..460));
    let counted = table.sql("SELECT count(*) AS id FROM t").to_table().await.unwrap();
    assert_eq!((ids(&counted), table.count_rows(None).await.unwrap()), (vec![460], 460));
    let error = table.sql("SELECT * FROM t WHERE id = 5").to_table().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_change_writes_few_nodes_and_a_vacuum_keeps_the_rest() {
    let mut table = table(400).await;
    let before = files(&table, "_fragments", "node").len();
    let deleted = table.sql("DELETE FROM t WHERE id IN (100, 101, 102, 103)").execute().await;
    table.dataset = deleted.unwrap().dataset;
    let after = files(&table, "_fragments", "node").len();
    assert!(before > 30 && (1..=8).contains(&(after - before)), "{before} {after}");

    let mut options = VacuumOptions::default();
    options.older_than = Duration::ZERO;
    table.vacuum(&options).await.unwrap();
    assert!(files(&table, "_fragments", "node").len() <= before);
    let table = table.copied().await;
    assert_eq!(table.verify(&Default::default()).await.unwrap().problems, [""; 0]);
    let found = table.sql("SELECT id FROM t WHERE id BETWEEN 99 AND 104").to_table().await;
    assert_eq!(ids(&found.unwrap()), [99, 104]);
}

#[tokio::test]
async fn scattered_deletes_leave_no_more_edits_than_two_chunks_have_fragments() {
    let mut table = table(3200).await;
    let deleted = table.sql("DELETE FROM t WHERE id % 32 = 0").execute().await;
    table.dataset = deleted.unwrap().dataset;
    assert_eq!(files(&table, "_fragments", "edits").len(), 0);
    assert_eq!(table.count_rows(Some("id % 32 < 2")).await.unwrap(), 100);
}

#[tokio::test]
async fn segments_without_rollups_get_them_as_they_join_a_tree() {
    let table = written(&[numbers(0..2)], 2).await;
    let mut start = 2;
    // Each harvest is too small to merge with the one before.
    for fragments in [64, 32, 16] {
        let mut options = skipstone::WriteOptions::default();
        options.mode = skipstone::WriteMode::Append;
        options.max_rows_per_file = std::num::NonZeroU32::new(1);
        let rows = numbers(start..start + fragments);
        let rows = arrow::array::RecordBatchIterator::new([Ok(rows.clone())], rows.schema());
        skipstone::write_dataset(rows, &uri(&table.folder), &options).await.unwrap();
        start += fragments;
    }
    edit_manifest(&table, |body| {
        for (list, key) in [("segments", "rollups"), ("chunks", "ids")] {
            for entry in body[list].as_array_mut().unwrap() {
                entry.as_object_mut().unwrap().remove(key).unwrap();
            }
        }
    });
    let mut table = table.copied().await;
    set_fan_out(&mut table.dataset, 2).await;
    let query = table.sql("SELECT id FROM t WHERE id = 70");
    assert_eq!(ids(&query.to_table().await.unwrap()), [70]);
    assert!(query.explain().await.unwrap().to_string().contains("65 fragments unread"));
}

#[tokio::test]
async fn verify_finds_rollups_that_leave_values_out() {
    let table = table(100).await;
    edit_manifest(&table, |body| {
        let of_last = body["segments"][0]["rollups"].clone();
        body["segment_tree"]["rollups"] = of_last;
    });
    let table = table.copied().await;
    let problems = table.verify(&Default::default()).await.unwrap().problems;
    assert!(problems.len() == 1 && problems[0].contains("more than its tree says"), "{problems:?}");
}

#[tokio::test]
async fn verify_finds_a_fragment_of_a_chunk_that_no_segment_covers() {
    let table = table(100).await;
    edit_manifest(&table, |body| body["segment_tree"] = Value::Null);
    let table = table.copied().await;
    let problems = table.verify(&Default::default()).await.unwrap().problems;
    assert!(problems.len() == 1 && problems[0].contains("no segment"), "{problems:?}");
}

#[tokio::test]
async fn a_tree_that_miscounts_or_leaves_the_table_is_damage() {
    let table = table(100).await;
    let latest = &files(&table, "_versions", "manifest")[0];
    let sound = std::fs::read(latest).unwrap();
    for (pointer, value) in [
        ("/chunk_tree/rows", Value::from(7)),
        ("/chunk_tree/rows", u64::MAX.into()),
        ("/chunk_tree/fragments", u64::MAX.into()),
        ("/chunk_tree/height", 9.into()),
        ("/segment_tree/fragments", 3.into()),
        ("/segment_tree/fragments", u64::MAX.into()),
        ("/segment_tree/path", "../other".into()),
    ] {
        std::fs::write(latest, &sound).unwrap();
        edit_manifest(&table, |body| *body.pointer_mut(pointer).unwrap() = value);
        let read = async {
            let table = Dataset::open(&uri(&table.folder)).await?;
            table.sql("SELECT * FROM t WHERE id = 5").to_table().await
        };
        assert_eq!(read.await.unwrap_err().kind(), ErrorKind::Damaged, "{pointer}");
    }
}

#[tokio::test]
async fn a_lookup_opens_only_the_index_segments_whose_keys_it_may_be_among() {
    let mut table = written(&[numbers(0..27_000)], 8192).await;
    table.dataset.create_scalar_index("id", "btree", &Default::default()).await.unwrap();
    // Each is too small to merge with the one before.
    for rows in [27_000..36_000, 36_000..39_000, 39_000..40_000] {
        append(&uri(&table.folder), &numbers(rows), 8192).await;
    }
    let mut segments = files(&table, "_indices", "index");
    assert_eq!(segments.len(), 4);
    segments.sort_by_key(|path| path.metadata().unwrap().len());
    segments[..3].iter().for_each(|path| std::fs::remove_file(path).unwrap());
    let table = table.copied().await;
    let done = work(&table, "SELECT x FROM t WHERE id = 500").await;
    assert_eq!((done.rows_certain, done.rows_rechecked), (1, 0));
}
