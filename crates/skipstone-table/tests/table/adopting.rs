use std::sync::Arc;

use arrow::array::{Float64Array, RecordBatch, StringArray};
use parquet::file::properties::WriterProperties;
use skipstone_table::{ErrorKind, FieldPath, Io, Table, WriteMode, optimize};
use tempfile::tempdir;

use crate::support::{adopt, all_numbers, batch, numbers, store, write, write_parquet};

#[tokio::test]
async fn seeds_segments_and_a_scan_give_identical_zones() {
    let floats = [Some(-f64::NAN), Some(5.0), None, Some(-0.0), Some(f64::NAN), Some(8.0), None];
    let floats: Float64Array = floats.into_iter().cycle().take(50).collect();
    let texts = StringArray::from_iter_values((0..50).map(|n| "é".repeat(n * 7 % 45)));
    let rows = RecordBatch::try_from_iter([
        ("f", Arc::new(floats) as _),
        ("t", Arc::new(texts) as _),
        ("n", numbers((0..50).map(|n| i64::MAX - n)).column(0).clone()),
    ]);
    let (rows, folder, io) = (rows.unwrap(), tempdir().unwrap(), Io::default());
    let pieces = vec![rows.slice(0, 13), rows.slice(13, 37)];
    let seeded = write(&store(folder.path().join("a")), WriteMode::Create, pieces).await.unwrap();
    let harvested = optimize(&seeded, &Default::default(), &io).await.unwrap().0;
    let odd_groups = WriterProperties::builder().set_max_row_group_row_count(Some(7)).build();
    write_parquet(&folder.path().join("f.parquet"), &rows, Some(odd_groups));
    let scanned =
        adopt(&folder.path().join("b"), &folder.path().join("f.parquet"), &io).await.unwrap();

    for field in FieldPath::all(&rows.schema()) {
        let zones = async |table: &Table| {
            let stored = table.snapshot(&io).await.unwrap().field_zones(&field, &io).await.unwrap();
            let zones = stored.zones(0).await.unwrap().unwrap();
            (
                zones.iter().map(|(_, zone)| zone.clone()).collect::<Vec<_>>(),
                stored.strays(0).await.unwrap(),
            )
        };
        assert_eq!(zones(&seeded).await.0.len(), 13);
        assert_eq!(zones(&seeded).await, zones(&harvested).await);
        assert_eq!(zones(&seeded).await, zones(&scanned).await);
    }
}

#[tokio::test]
async fn files_are_read_once_never_changed_and_never_adopted_twice() {
    let (files, folder, io) = (tempdir().unwrap(), tempdir().unwrap(), Io::default());
    let first = files.path().join("a b%20#.parquet");
    write_parquet(&first, &numbers(0..5000), None);
    std::fs::write(files.path().join("_SUCCESS"), "").unwrap();
    let before = std::fs::read(&first).unwrap();
    adopt(folder.path(), files.path(), &io).await.unwrap();
    assert!(io.counts().data_bytes < before.len() as u64);

    write_parquet(&files.path().join("b.parquet"), &numbers(5000..5002), None);
    let table = adopt(folder.path(), files.path(), &io).await.unwrap();
    assert_eq!(all_numbers(&table).await, (0..5002).collect::<Vec<_>>());
    assert_eq!(std::fs::read(&first).unwrap(), before);

    write_parquet(&first, &numbers(0..3), None);
    let snapshot = Table::open(&store(folder.path())).await.unwrap().snapshot(&io).await.unwrap();
    let error = snapshot.check_adopted_files().await.unwrap_err();
    assert!(error.to_string().contains("a b%20#.parquet` has changed"), "{error}");
}

#[tokio::test]
async fn a_file_that_does_not_fit_is_named_and_nothing_is_committed() {
    let (files, folder, io) = (tempdir().unwrap(), tempdir().unwrap(), Io::default());
    let bad = files.path().join("b.parquet");
    write_parquet(&files.path().join("a.parquet"), &numbers([1]), None);
    let refusal = async || adopt(folder.path(), files.path(), &io).await.unwrap_err().to_string();

    write_parquet(&bad, &batch("n", Arc::new(StringArray::from(vec!["1"]))), None);
    let clash = refusal().await;
    let parts = ["column `n` is Int64 in `", "a.parquet`, but Utf8 in `", "b.parquet`"];
    assert!(parts.iter().all(|part| clash.contains(part)), "{clash}");
    std::fs::write(&bad, "n\n1\n").unwrap();
    assert!(refusal().await.ends_with("b.parquet`: it is not a Parquet file, or is cut short"));
    std::fs::write(&bad, "").unwrap();
    assert!(refusal().await.ends_with("b.parquet`: it is empty"));
    assert_eq!(Table::open(&store(folder.path())).await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[cfg(unix)]
#[tokio::test]
async fn a_file_counts_once_however_it_is_reached() {
    use std::os::unix::fs::symlink;
    let [files, links, folder] = [(); 3].map(|()| tempdir().unwrap());
    let (file, io) = (files.path().join("a.parquet"), Io::default());
    write_parquet(&file, &numbers([1, 2]), None);
    symlink(&file, files.path().join("latest.parquet")).unwrap();
    symlink(files.path(), links.path().join("all")).unwrap();
    for source in [&files, &links] {
        let table = adopt(folder.path(), source.path(), &io).await.unwrap();
        assert_eq!(all_numbers(&table).await, [1, 2]);
    }

    let more = vec![numbers([3])];
    write(&store(folder.path()), WriteMode::Append, more).await.unwrap();
    let data = folder.path().join("data");
    symlink(&data, links.path().join("own")).unwrap();
    for source in [&data, links.path()] {
        let error = adopt(folder.path(), source, &io).await.unwrap_err();
        assert!(error.to_string().contains("would give wrong rows"), "{error}");
    }
}

#[tokio::test]
async fn a_file_without_an_extension_is_known_by_its_start() {
    let (files, folder, io) = (tempdir().unwrap(), tempdir().unwrap(), Io::default());
    write_parquet(&files.path().join("000000_0"), &numbers([1]), None);
    std::fs::write(files.path().join("README"), "Trips by month").unwrap();
    std::fs::write(files.path().join("DONE"), "").unwrap();
    let table = adopt(folder.path(), files.path(), &io).await.unwrap();
    assert_eq!(all_numbers(&table).await, [1]);

    std::fs::write(files.path().join("000001_0"), "PAR1 and no more").unwrap();
    let error = adopt(folder.path(), files.path(), &io).await.unwrap_err();
    assert!(error.to_string().ends_with("is cut short"), "{error}");
}
