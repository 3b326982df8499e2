//! Files whose checksums are right and whose numbers are not.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use parquet::arrow::encode_arrow_schema;
use serde_json::{Value, json};
use skipstone_mask::RowSet;
use skipstone_table::{AdoptOptions, ErrorKind, Io, Result, Table, WriteMode};

use crate::scene::{Scene, forge};
use crate::support::{adopt, numbers, read, store, write, write_parquet};

async fn open_fully(scene: &Scene) -> Result<()> {
    let io = &Io::default();
    Table::open(&scene.store).await?.snapshot(io).await?.deleted(1, io).await.map(drop)
}

#[tokio::test]
async fn numbers_that_would_overflow_or_exhaust_memory_are_damage() {
    let (every_id, huge) = (json!([{"start": 0, "end": u32::MAX}]), json!(u64::MAX));
    let typed = |data_type| {
        json!(encode_arrow_schema(&Schema::new(vec![Field::new("n", data_type, true)])))
    };
    let item = Arc::new(Field::new("item", DataType::Int64, false));
    let cases: [(&str, &Value, &str); 17] = [
        ("/columns/arrow_schema", &typed(DataType::FixedSizeList(item.clone(), -1)), "malformed"),
        ("/columns/arrow_schema", &typed(DataType::Map(item, false)), "malformed"),
        ("/segments/0/fragments", &every_id, "covers too many fragments"),
        ("/indexes/0/segments/0/fragments", &every_id, "covers too many fragments"),
        ("/recent/0/columns", &every_id, "too many columns"),
        ("/chunks/0/rows", &huge, "too many rows"),
        ("/chunks/0/rows", &json!(7), "miscounts"),
        ("/chunks/0/fragments", &huge, "more fragments than ids"),
        ("/segments/0/size", &huge, "too large"),
        ("/recent/0/row_bytes", &huge, "too large"),
        ("/recent/0/origin/written/seed/size", &huge, "outside its file"),
        ("/recent/0/deletion/rows", &json!(9), "more deleted rows than rows"),
        ("/recent/0/deletion/rows", &json!(2), "not those that the manifest counts"),
        ("/recent/0/rows", &json!(1), "not those that the manifest counts"),
        ("/recent/0/id", &json!(0), "id is taken"),
        ("/recent/0/id", &json!(2), "never given"),
        ("/columns/ids/0", &json!(u32::MAX), "never given"),
    ];
    let scene = Scene::new().await;
    let sound = std::fs::read(scene.latest()).unwrap();
    open_fully(&scene).await.unwrap();
    for (pointer, value, reason) in cases {
        std::fs::write(scene.latest(), &sound).unwrap();
        forge(&scene.latest(), |body| *body.pointer_mut(pointer).unwrap() = value.clone());
        let error = open_fully(&scene).await.unwrap_err();
        let is_named = error.to_string().contains(reason);
        assert!(error.kind() == ErrorKind::Damaged && is_named, "{pointer}: {error}");
    }
}

#[tokio::test]
async fn no_commit_writes_a_manifest_that_readers_would_refuse() {
    let scene = Scene::new().await;
    forge(&scene.latest(), |body| body["version"] = json!(u64::MAX - 1));
    std::fs::rename(scene.latest(), scene.inside(&format!("_versions/{:020}.manifest", 1)))
        .unwrap();
    let error = write(&scene.store, WriteMode::Append, vec![numbers(0..1)]).await.unwrap_err();
    assert!(error.to_string().contains("version is out of range"), "{error}");
    assert_eq!(Table::open(&scene.store).await.unwrap().rows(), 15);
}

#[tokio::test]
async fn a_dictionary_that_claims_more_entries_than_it_has_is_refused() {
    let (folder, io) = (tempfile::TempDir::new().unwrap(), &Io::default());
    let file = folder.path().join("a.parquet");
    write_parquet(&file, &numbers([7; 10]), None);
    let mut bytes = std::fs::read(&file).unwrap();
    // In the header of the first page, 1 entry becomes 8,191. That takes a byte from the values.
    assert_eq!(bytes[4..13], [0x15, 4, 0x15, 16, 0x15, 16, 0x4c, 0x15, 2]);
    bytes.splice(4..13, [0x15, 4, 0x15, 14, 0x15, 14, 0x4c, 0x15, 0xfe, 0x7f]);
    bytes.remove(20);
    std::fs::write(&file, bytes).unwrap();

    let scanned = adopt(&folder.path().join("scanned"), &file, io).await.unwrap_err();
    let mut options = AdoptOptions::default();
    options.from_footers = true;
    let (place, sources) = (store(folder.path().join("unread")), [store(&file)]);
    let unread = skipstone_table::adopt(&place, &sources, &options, io).await.unwrap().table;
    for error in [scanned, read(&unread, 0, &RowSet::full(), io).await.unwrap_err()] {
        assert!(error.to_string().contains("claims more entries"), "{error}");
    }
}

#[tokio::test]
async fn a_fragment_that_is_not_as_its_file_is_not_scanned() {
    for (pointer, value, reason) in [
        (
            "/recent/0/columns",
            json!([{"start": 7, "end": 9}, {"start": 0, "end": 1}]),
            "fewer columns",
        ),
        ("/recent/0/rows", json!(4), "other rows"),
    ] {
        let (folder, io) = (tempfile::TempDir::new().unwrap(), &Io::default());
        let (file, place) = (folder.path().join("a.parquet"), folder.path().join("table"));
        write_parquet(&file, &numbers(0..10), None);
        let mut options = AdoptOptions::default();
        options.from_footers = true;
        skipstone_table::adopt(&store(&place), &[store(&file)], &options, io).await.unwrap();
        let manifest = place.join(format!("_versions/{}.manifest", u64::MAX - 1));
        forge(&manifest, |body| *body.pointer_mut(pointer).unwrap() = value.clone());
        let table = Table::open(&store(&place)).await.unwrap();
        let error = skipstone_table::optimize(&table, &Default::default(), io).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::Damaged && error.to_string().contains(reason),
            "{error}"
        );
    }
}
