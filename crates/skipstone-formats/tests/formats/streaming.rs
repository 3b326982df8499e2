//! Files of many chunks.

use std::sync::{Arc, Mutex};

use arrow::array::{AsArray, Int32Array};
use arrow::datatypes::{Float64Type, Int64Type};
use skipstone_formats::{Input, Listing};

use crate::support::{Case, assert_has, batch, csv, file, parquet};

const ROWS: i64 = 30_000;

/// A value with everything that could be mistaken for the end of a record.
fn awkward(row: i64) -> String {
    format!("{}\"}},\r\n{row},\"{{\\", "x".repeat(row as usize % 200))
}

/// Each row takes two lines.
fn long_csv() -> String {
    let rows = (0..ROWS)
        .map(|row| format!("{row},\"{}\",5\" disk,1\r\n", awkward(row).replace('"', "\"\"")));
    std::iter::once("id,s,size,late\r\n".to_owned()).chain(rows).collect()
}

#[test]
fn rows_keep_their_order_across_chunks() {
    let objects: Vec<_> =
        (0..ROWS).map(|row| format!("{{\"id\":{row},\"s\":{:?}}}", awkward(row))).collect();
    for case in [
        csv(long_csv()),
        file("t.jsonl", objects.join("\n")),
        file("t.json", format!("[{}]", objects.join(","))),
    ] {
        let rows = case.read().unwrap();
        assert!(rows.column(0).as_primitive::<Int64Type>().values().iter().copied().eq(0..ROWS));
        assert!(rows.column(1).as_string::<i32>().iter().flatten().eq((0..ROWS).map(awkward)));
    }
}

#[test]
fn the_last_row_still_counts() {
    let rows = csv([long_csv().as_bytes(), b"NA,Zo\xeb,x,0.5"].concat()).read().unwrap();
    let last = ROWS as usize;
    assert!(rows.column(0).is_null(last));
    assert_eq!(rows.column(1).as_string::<i32>().value(last), "Zoë");
    assert_eq!(rows.column(3).as_primitive::<Float64Type>().value(last), 0.5);
    assert_has(csv(long_csv() + "1,2").error(), &[&format!("line {}:", 2 * ROWS + 2)]);
}

#[test]
fn the_last_object_of_a_line_longer_than_any_row_still_counts() {
    let objects = format!("{{\"n\":1,\"s\":\"{}\"}},", "x".repeat(100_000)).repeat(340);
    let text = [b"[", objects.as_bytes(), b"{\"s\":\"Zo\xeb\",\"n\":0.5}]"].concat();
    let rows = file("t.json", text).read().unwrap();
    assert_eq!(rows.column(0).as_primitive::<Float64Type>().value(340), 0.5);
    assert_eq!(rows.column(1).as_string::<i32>().value(340), "Zoë");
}

type Reports = Arc<Mutex<Vec<(u64, u64)>>>;

fn open_reporting(case: &Case) -> (Input, Reports) {
    let reports = Reports::default();
    let shared = Arc::clone(&reports);
    let report = Arc::new(move |done, total| shared.lock().unwrap().push((done, total)));
    (Listing::new(&case.paths, &case.options).unwrap().open(None, report).unwrap(), reports)
}

#[test]
fn progress_rises_to_its_total() {
    let (text, stored) = (long_csv(), parquet(&batch([("id", &Int32Array::from(vec![1]))])));
    let total = (2 * text.len() + stored.len()) as u64;
    let case = csv(text).and("u.parquet", stored);
    let (input, reports) = open_reporting(&case);
    let rows = std::thread::spawn(|| input.map(|batch| batch.unwrap().num_rows()).sum::<usize>());
    assert_eq!(rows.join().unwrap(), ROWS as usize + 1);
    let reports = reports.lock().unwrap();
    assert!(reports.is_sorted() && reports.iter().all(|report| report.1 == total));
    assert_eq!(reports.last(), Some(&(total, total)));
}

#[test]
fn reading_ahead_is_bounded_and_stops_on_drop() {
    let case = csv(format!("s\n{}", format!("\"{}\"\n", "x".repeat(100_000)).repeat(300)));
    let (mut input, reports) = open_reporting(&case);
    assert!(input.next().unwrap().is_ok());
    std::thread::sleep(std::time::Duration::from_millis(300));
    drop(input);
    assert_eq!(Arc::strong_count(&reports), 1, "a thread still holds the callback");
    let (done, total) = *reports.lock().unwrap().last().unwrap();
    assert!(total - done > 10 << 20, "{done} of {total}");
}

#[test]
fn nothing_follows_an_error() {
    let case =
        csv("x\n1\n").and("u.csv", "x\nword\n").and("v.csv", "x\n3\n").onto(&[("x", "Int64")]);
    let outcomes: Vec<_> = case.open().unwrap().map(|batch| batch.is_ok()).collect();
    assert_eq!(outcomes, [true, false]);
}
