//! Which files a path stands for.

use skipstone::ErrorKind;

use super::{Lake, column};
use crate::support::{ids, with_ids};

fn lake(names: &[&str]) -> Lake {
    let lake = Lake::new(false);
    for (name, id) in names.iter().zip(0..) {
        lake.put(name, &with_ids(id, [("x", column("Int8", "1"))]));
    }
    lake
}

async fn all_ids(table: &skipstone::Dataset) -> Vec<i64> {
    ids(&table.sql("SELECT id FROM t").to_table().await.unwrap())
}

#[tokio::test]
async fn globs_choose_files_and_folders() {
    let names = ["a1.pq", "a2.pq", "b/a1.pq", "b/c/d.bin", "[x].pq", "x.pq", "_t/a1.pq", ".a1.pq"];
    for (glob, expected) in [
        ("a?.pq", &[0, 1][..]),
        ("a[!1].pq", &[1]),
        ("**/a1.pq", &[0, 2]),
        ("*/*/*.bin", &[3]),
        ("[b]", &[2]),
        ("*", &[4, 0, 1, 2, 5]),
        ("[x].pq", &[4]),
    ] {
        assert_eq!(all_ids(&lake(&names).adopt(glob).await).await, expected, "{glob}");
    }
    let error = lake(&names).try_adopt("b/*.parquet").await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::NotFound && error.to_string().contains("matches"),
        "{error}"
    );
}

#[tokio::test]
async fn refresh_follows_a_glob_and_never_takes_a_name_for_one() {
    let lake = lake(&["a/1.pq", "a/2.pq", "[x].pq", "x.pq"]);
    lake.adopt("*/?.pq").await;
    let mut table = lake.adopt("[x].pq").await;
    for (name, id) in [("b/1.pq", 4), ("b/10.pq", 5)] {
        lake.put(name, &with_ids(id, [("x", column("Int8", "1"))]));
    }
    for name in ["a/1.pq", "[x].pq"] {
        std::fs::remove_file(lake.path(name)).unwrap();
    }
    table.refresh(&lake.options).await.unwrap();
    assert_eq!(all_ids(&table).await, [1, 4]);
}

#[tokio::test]
async fn a_path_or_a_glob_that_reaches_into_a_table_is_refused() {
    for (log, kind) in [("_delta_log/0.json", "Delta"), ("metadata/1.metadata.json", "Iceberg")] {
        let lake = lake(&["t/data/k=1/a.parquet", "beside.pq"]);
        lake.mark(&format!("t/{log}"));
        for path in ["", "t/data", "t/data/k=1/a.parquet", "*/*/*/*", "**/*.parquet", "*"] {
            lake.refuses(path, &["/t` is", kind, "wrong rows"]).await;
        }
        // The table itself is read by its log, which here is broken.
        lake.refuses("t", &["/t` as a table of", kind]).await;
        assert_eq!(all_ids(&lake.adopt("**/*.pq").await).await, [1]);
    }
}
