//! The interval as a product: searched, sent, scanned and taken from.

use std::sync::Arc;

use arrow::array::{AsArray, BinaryArray, Int64Array, RecordBatch};
use skipstone::ErrorKind;

use crate::support::{Fixture, ids, optimized, with_ids, written};

/// Two fragments of ten rows, in zones of four.
async fn table() -> Fixture {
    let batch = with_ids(0, [("x", Arc::new(Int64Array::from_iter_values(100..120)) as _)]);
    written(&[batch.slice(0, 10), batch.slice(10, 10)], 4).await
}

#[tokio::test]
async fn candidates_are_the_upper_bound_in_every_shape() {
    let table = table().await;
    for (filter, certain, candidates) in [
        ("id < 4", 0..4, 0..4),
        ("id = 5", 0..0, 4..8),
        ("id < 4 OR id % 2 = 0", 0..4, 0..20),
        ("id BETWEEN 8 AND 15", 8..14, 8..18),
        ("id < 4 AND random() < 2", 0..0, 0..4),
        ("1 = 2", 0..0, 0..0),
    ] {
        let found = table.search(filter).await.unwrap();
        for (addresses, expected) in [
            (found.certain().collect::<Vec<_>>(), certain),
            (found.candidates().collect(), candidates),
        ] {
            assert_eq!(
                ids(&[table.scanner().take_rows(&addresses).await.unwrap()]),
                expected.collect::<Vec<_>>(),
                "{filter}"
            );
        }
    }
}

#[tokio::test]
async fn searching_needs_no_data_file() {
    let table = table().await;
    let harvested = optimized(&table).await;
    std::fs::remove_dir_all(harvested.info().await.unwrap().uri + "/data").unwrap();
    assert_eq!(harvested.search("id = 5").await.unwrap().candidates().count(), 4);
}

#[tokio::test]
async fn rows_are_taken_in_the_order_asked() {
    let table = table().await;
    let taken =
        table.scanner().columns(&["x"]).take_rows(&[1 << 32 | 2, 7, 1 << 32 | 2, 0]).await.unwrap();
    assert_eq!(ids(&[taken]), [112, 107, 112, 100]);
    assert_eq!(ids(&[table.scanner().take(&[19, 0, 10]).await.unwrap()]), [19, 0, 10]);
    assert_eq!(table.scanner().take(&[20]).await.unwrap_err().kind(), ErrorKind::OutOfRange);
    for address in [10, 2 << 32] {
        assert_eq!(
            table.scanner().take_rows(&[address]).await.unwrap_err().kind(),
            ErrorKind::OutOfRange
        );
    }
}

#[tokio::test]
async fn a_scan_takes_the_interval_in_place_of_a_search() {
    let (table, filter) = (table().await, "id BETWEEN 8 AND 15");
    let batch = table.search(filter).await.unwrap().to_arrow().unwrap();
    let names: Vec<_> = batch.schema_ref().fields().iter().map(|field| field.name()).collect();
    assert_eq!(names, ["lower", "upper", "fragments_covered"]);

    let query = table.scanner().filter(filter).interval(batch).query().unwrap();
    assert_eq!(ids(&query.to_table().await.unwrap()), (8..16).collect::<Vec<_>>());
    let explanation = query.analyze().await.unwrap();
    assert_eq!(
        explanation.counters().map(|done| (done.rows_certain, done.rows_rechecked)),
        Some((6, 4))
    );
    assert!(!explanation.to_string().contains("zonemap"));
}

#[tokio::test]
async fn an_interval_that_is_damaged_or_not_this_scans_is_refused() {
    let (other, table, filter) = (table().await, table().await, "id > 5");
    let batch = table.search(filter).await.unwrap().to_arrow().unwrap();
    let refusal = |table: &skipstone::Dataset, filter, batch: &RecordBatch| {
        table.scanner().filter(filter).interval(batch.clone()).query().unwrap_err().to_string()
    };
    assert!(
        refusal(&optimized(&table).await, filter, &batch)
            .ends_with("it is of version 2, and this is version 3")
    );
    assert!(refusal(&other, filter, &batch).ends_with("it is of another table"));
    assert!(refusal(&table, "id > 6", &batch).ends_with("it is for the filter `id > 5`"));
    assert!(
        refusal(&table, filter, &batch.project(&[0, 2]).unwrap())
            .ends_with("it needs one Binary `upper`")
    );
    for column in 0..3 {
        let bytes = batch.column(column).as_binary::<i32>().value(0);
        for bit in 0..8 * bytes.len() {
            let (mut columns, mut bytes) = (batch.columns().to_vec(), bytes.to_vec());
            bytes[bit / 8] ^= 1 << (bit % 8);
            columns[column] = Arc::new(BinaryArray::from_vec(vec![&bytes]));
            assert!(
                refusal(&table, filter, &RecordBatch::try_new(batch.schema(), columns).unwrap())
                    .ends_with("it is damaged")
            );
        }
    }
}

#[tokio::test]
async fn a_scan_of_an_interval_keeps_the_clock_of_its_search() {
    let (table, filter) = (table().await, "x < epoch_us(now())");
    let sent = table.search(filter).await.unwrap().to_arrow().unwrap();
    let plan = async |scanner: skipstone::Scanner| {
        scanner.filter(filter).query().unwrap().explain().await.unwrap().to_string()
    };
    let first = plan(table.scanner().interval(sent.clone())).await;
    assert_eq!(first, plan(table.scanner().interval(sent)).await);
    assert_ne!(plan(table.scanner()).await, plan(table.scanner()).await);
}
