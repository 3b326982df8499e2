//! Folders such as `day=2026-01-05` as columns.

use arrow::array::RecordBatch;
use skipstone::Dataset;

use super::{Lake, assert_has, check, column};
use crate::support::{Reference, indexed, optimized, uri, with_ids, work};

const FOLDERS: [(&str, [&str; 3]); 4] = [
    ("day=2026-01-05/n=-1/zip=007", ["2026-01-05", "-1", "007"]),
    ("day=2026-01-05/n=20/zip=a%2Fb", ["2026-01-05", "20", "a/b"]),
    ("day=2026-01-06/more/ZIP=12", ["2026-01-06", "_", "12"]),
    ("day=__HIVE_DEFAULT_PARTITION__/n=3/zip=007", ["_", "3", "007"]),
];

const QUERIES: [&str; 9] = [
    "SELECT id FROM t WHERE day = '2026-01-05'",
    "SELECT id, zip FROM t WHERE day IS NULL OR n > 3",
    "SELECT id FROM t WHERE NOT (n IN (3, 20)) AND zip LIKE '0%'",
    "SELECT id FROM t WHERE x + n > 4",
    "SELECT day, zip, count(*), sum(x) FROM t GROUP BY day, zip",
    "SELECT sum(n), avg(n), count(n), min(day), max(zip) FROM t",
    "SELECT sum(n) FROM t WHERE x > 1",
    "SELECT id FROM t WHERE extract(day FROM day) = 6",
    "SELECT id, day FROM t ORDER BY day DESC NULLS LAST, id LIMIT 4",
];

fn file(nth: usize) -> RecordBatch {
    with_ids(3 * nth as i64, [("x", column("Int64", "1 2 3"))])
}

/// The files of [`FOLDERS`], and their rows.
fn lake(from_footers: bool) -> (Lake, Vec<RecordBatch>) {
    let (lake, mut rows) = (Lake::new(from_footers), Vec::new());
    for (nth, (folder, values)) in FOLDERS.into_iter().enumerate() {
        lake.put(&format!("{folder}/part.parquet"), &file(nth));
        let keys = [("day", "Date32"), ("n", "Int64"), ("zip", "Utf8")].into_iter().zip(values);
        let keys = keys.map(|((key, of), value)| (key, column(of, &[value; 3].join(" "))));
        let x = ("x", file(nth).column(1).clone());
        rows.push(with_ids(3 * nth as i64, [x].into_iter().chain(keys)));
    }
    (lake, rows)
}

async fn values(table: &Dataset, sql: &str) -> String {
    let sql =
        format!("SELECT string_agg(coalesce(v::text, '_'), ' ' ORDER BY id) FROM ({sql}) s(id, v)");
    let batches = table.sql(&sql).to_table().await.unwrap();
    arrow::util::display::array_value_to_string(batches[0].column(0), 0).unwrap()
}

#[tokio::test]
async fn keys_are_typed_columns_that_decide_whole_files_without_a_page() {
    for from_footers in [false, true] {
        let (lake, rows) = lake(from_footers);
        let written = lake.try_adopt("").await.unwrap();
        let notes = ["column `day` from the names of folders, as Date32", "`n` is NULL in 1 file"];
        assert_has(&written.notes.join("\n"), &notes);
        let table = written.dataset;
        check(&table, &rows, &QUERIES).await;
        let done = work(&table, "SELECT x FROM t WHERE day = '2026-01-05' AND zip <> '007'").await;
        assert_eq!((done.rows_skipped, done.rows_certain, done.rows_rechecked), (9, 3, 0));
        for sql in [
            "SELECT count(*) FROM t WHERE n > 0",
            "SELECT day, zip, count(*) FROM t GROUP BY day, zip",
            "SELECT x FROM t WHERE day > '2027-01-01'",
        ] {
            assert_eq!(work(&table, sql).await.data_bytes_read, 0, "{sql}");
        }
        check(&optimized(&table).await, &rows, &QUERIES).await;
        check(&indexed(&table, &["btree", "bitmap", "bloom", "ngram"]).await, &rows, &QUERIES)
            .await;

        let (paths, copy) = ([lake.path("").into()], uri(&lake.table) + "-copy");
        let loaded = skipstone::load(&paths, &copy, &Default::default(), &Default::default()).await;
        check(&loaded.unwrap().dataset, &rows, &QUERIES).await;
    }
}

#[tokio::test]
async fn keys_survive_changes_and_repair() {
    let (lake, rows) = lake(false);
    let mut table = lake.adopt("").await;
    table.delete("id = 0 OR n = 3").await.unwrap();
    table = table.sql("UPDATE t SET n = 9 WHERE id = 4").execute().await.unwrap().dataset;
    let left = "SELECT id, x, day, CASE WHEN id = 4 THEN 9 ELSE n END AS n, zip FROM t \
                WHERE id BETWEEN 1 AND 8";
    let rows = Reference::new(&rows).run(left).await.unwrap();
    check(&table, &rows, &QUERIES).await;

    if let Ok(segments) = std::fs::read_dir(format!("{}/_indices", uri(&lake.table))) {
        segments.for_each(|segment| std::fs::write(segment.unwrap().path(), "lost").unwrap());
        assert!(!table.repair(&Default::default()).await.unwrap().repaired.is_empty());
        check(&table, &rows, &QUERIES).await;
    }
    table.compact(&Default::default()).await.unwrap();
    check(&table, &rows, &QUERIES).await;
}

#[tokio::test]
async fn later_files_fill_renamed_keys_and_leave_dropped_ones_out() {
    let lake = Lake::new(false);
    lake.put("a=1/b=x/0.parquet", &file(0).slice(0, 1));
    let mut table = lake.adopt("").await;
    table.rename_columns(&[("a", "first")]).await.unwrap();
    table.drop_columns(&["b"]).await.unwrap();
    lake.put("a=1/b=x/0.parquet", &file(0).slice(0, 2));
    lake.put("a=02/b=y/c=true/1.parquet", &file(1).slice(0, 1));
    let notes = table.refresh(&lake.options).await.unwrap().notes.join("\n");
    assert_has(&notes, &["with `02` as 2", "added column `c`"]);
    assert_eq!(table.schema().fields().len(), 4);
    assert_eq!(values(&table, "SELECT id, first FROM t").await, "1 1 2");
    assert_eq!(values(&table, "SELECT id, c FROM t").await, "_ _ true");

    lake.put("a=many/2.parquet", &file(2));
    lake.refuses("", &["2.parquet", "`a=many`", "Int64", "--hive-partitioning false"]).await;
}

#[tokio::test]
async fn a_file_has_its_keys_however_it_is_named() {
    for path in ["run=7/t", "run=7/t/k=5", "run=7/t/k=5/a.parquet", "run=7/t/*/*.parquet"] {
        let lake = Lake::new(false);
        lake.put("run=7/t/k=5/a.parquet", &file(0).slice(0, 1));
        lake.put("run=7/u/k=6/deeper/b.parquet", &file(1).slice(0, 1));
        lake.adopt(path).await;
        let table = lake.adopt("run=7/u/k=6/deeper").await;
        assert_eq!(table.schema().fields().len(), 3, "{path}");
        assert_eq!(values(&table, "SELECT id, k FROM t").await, "5 6", "{path}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn links_into_and_out_of_a_hive_folder_keep_its_key() {
    for path in ["t", "t/k=6/b.parquet"] {
        let lake = Lake::new(false);
        lake.put("t/k=5/a.parquet", &file(0).slice(0, 1));
        lake.put("blobs/b", &file(1).slice(0, 1));
        lake.mark("t/k=6/_SUCCESS");
        for (target, link) in [("t/k=5", "t/current"), ("blobs/b", "t/k=6/b.parquet")] {
            std::os::unix::fs::symlink(lake.path(target), lake.path(link)).unwrap();
        }
        lake.adopt(path).await;
        assert_eq!(values(&lake.adopt("t").await, "SELECT id, k FROM t").await, "5 6", "{path}");
    }
}

#[tokio::test]
async fn a_column_of_the_file_outweighs_its_folder_and_widens_the_key() {
    let lake = Lake::new(false);
    let own = |id, of| with_ids(id, [("k", column(of, "7"))]);
    lake.put("k=1/a.parquet", &own(-1, "Float32"));
    lake.put("k=0.1/b.parquet", &own(0, "Float32").project(&[0]).unwrap());
    assert_has(&lake.try_adopt("").await.unwrap().notes.join("\n"), &["keep its values"]);
    lake.put("c.parquet", &own(1, "Float64"));
    let rows = with_ids(-1, [("k", column("Float64", "7 0.10000000149011612 7"))]);
    check(&lake.adopt("").await, &[rows], &["SELECT id FROM t WHERE k > 0.1"]).await;
}

#[tokio::test]
async fn turning_keys_off_stays_with_the_table() {
    let mut lake = Lake::new(false);
    lake.put("k=1/k=2/a.parquet", &file(0));
    lake.refuses("", &["`k` two values", "--hive-partitioning false"]).await;
    lake.options.hive_partitioning = Some(false);
    let mut table = lake.adopt("").await;
    lake.options.hive_partitioning = None;
    lake.put("k=3/b.parquet", &file(1));
    table.refresh(&lake.options).await.unwrap();
    lake.put("k=4/c.parquet", &file(2));
    check(&lake.adopt("").await, &[file(0), file(1), file(2)], &[""; 0]).await;
    lake.options.hive_partitioning = Some(true);
    lake.refuses("", &["into a new table"]).await;
    assert!(table.refresh(&lake.options).await.is_err());
}

#[tokio::test]
async fn a_table_inside_its_folder_does_not_adopt_itself() {
    let lake = Lake::new(false);
    lake.put("a.parquet", &file(0));
    let adopted = skipstone::adopt(&[lake.path("")], lake.path("table"), &lake.options).await;
    let insert = adopted.unwrap().dataset.sql("INSERT INTO t SELECT * FROM t");
    let mut table = insert.execute().await.unwrap().dataset;
    lake.put("table2/b.parquet", &file(1));
    assert_eq!(table.refresh(&lake.options).await.unwrap().added.len(), 1);
    assert_eq!(
        table.count_rows(None).await.unwrap(),
        2 * file(0).num_rows() as u64 + file(1).num_rows() as u64
    );
}
