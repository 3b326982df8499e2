//! The picture of a column's zones.

use std::sync::Arc;

use arrow::array::{AsArray, Int64Array};
use arrow::datatypes::{DataType, TimeUnit, UInt64Type};

use crate::support::{adopted, parse, with_ids, work, written};

#[tokio::test]
async fn a_stray_has_a_fate_of_its_own() {
    let cells = ["0", "10", "NaN", "20", "30", "", "40", "45", "60", "70", "80", "-NaN"];
    let cells = cells.map(|cell| Some(cell).filter(|cell| !cell.is_empty()));
    let table = written(&[with_ids(0, [("x", parse(&cells, &DataType::Float64))])], 3).await;
    let chart = table.zones("x", Some("x > 50")).await.unwrap();
    let expected = "\
4 zones of x, where x > 50

zones  0.0     40.0     80.0  -NaN  NaN NULL
    1 |····                 |        █
    2 |     ····            |             ·
    3 |          ▒▒▒▒▒▒     |
    4 |                  ███|   ·

·· skipped 6 rows (50.0%)
██ certain 3 rows (25.0%)
▒▒ rechecked 3 rows (25.0%)
";
    assert_eq!(chart.to_text(44, false), expected, "\n{}", chart.to_text(44, false));
    assert!(chart.to_text(44, true).contains("\x1b[33m▒▒▒▒▒▒\x1b[0m"));
}

#[tokio::test]
async fn the_counts_are_those_of_the_query_and_leave_out_deleted_rows() {
    let x = Int64Array::from_iter_values((0..500).map(|id| id / 3));
    let mut table = written(&[with_ids(0, [("x", Arc::new(x) as _)])], 16).await;
    table.dataset.delete("id % 10 = 0").await.unwrap();
    let filter = "x BETWEEN 20 AND 90";
    let zones = table.zones("id", Some(filter)).await.unwrap().to_table().unwrap();
    let sum = |name: &str| zones[name].as_primitive::<UInt64Type>().values().iter().sum::<u64>();
    let done = work(&table, &format!("SELECT * FROM t WHERE {filter}")).await;
    assert_eq!(
        ["rows_skipped", "rows_certain", "rows_rechecked"].map(sum),
        [done.rows_skipped, done.rows_certain, done.rows_rechecked]
    );
}

#[tokio::test]
async fn one_zone_to_read_shows_among_a_hundred_thousand() {
    let x = Int64Array::from_iter_values(0..200_000);
    let table = written(&[with_ids(0, [("x", Arc::new(x) as _)])], 2).await;
    let chart = table.zones("x", Some("x = 123456")).await.unwrap();
    let (text, svg) = (chart.to_string(), chart.to_svg());
    assert!(
        text.lines().count() < 45 && text.lines().all(|line| line.chars().count() <= 80),
        "{text}"
    );
    assert_eq!(text.lines().filter(|line| line.contains('▒') && line.contains('|')).count(), 1);
    assert!(svg.len() < 60_000 && svg.contains("100,000 zones"));
    // The zone, and the key.
    assert_eq!(svg.matches("#f08c00").count(), 2);
}

#[tokio::test]
async fn names_and_values_stay_text() {
    let (name, value) = ("<b>&\x1b[2J", "</text>\x07\u{ffff}<a>");
    let table = written(&[with_ids(0, [(name, parse(&[Some(value)], &DataType::Utf8))])], 2).await;
    let chart = table.zones(name, Some("id < 3 /* <script> */")).await.unwrap();
    let (text, svg) = (chart.to_string(), chart.to_svg());
    assert!(!format!("{text}{svg}").contains(['\x1b', '\x07']) && !svg.contains('\u{ffff}'));
    assert!(["<b>", "<a>", "<script"].iter().all(|markup| !svg.contains(markup)));
    assert!(svg.contains("&lt;b&gt;&amp;") && svg.contains("&lt;/text&gt;"), "{svg}");
}

#[tokio::test]
async fn every_sort_of_column_can_be_drawn() {
    for (cells, data_type, shown) in [
        (["-inf", "-1e308", "1e308", "inf"], DataType::Float64, "-inf"),
        (["1", "1", "1", "1"], DataType::Float16, " 1"),
        (["true", "false", "true", "true"], DataType::Boolean, "false"),
        (["1.5", "2", "3", "4"], DataType::Decimal256(50, 1), "1.5"),
        (["1", "2", "3", "4"], DataType::Duration(TimeUnit::Second), "PT4S"),
        (
            ["01:00:00", "02:00:00", "03:00:00", "04:00:00"],
            DataType::Time32(TimeUnit::Second),
            "04:00:00",
        ),
        (["2020-01-01", "2020-01-02", "2020-01-03", "2021-01-01"], DataType::Date32, "2021-01-01"),
        (["a", "b", "c", "d"], DataType::Binary, "61"),
        (["1", "2", "3", "4"], DataType::new_list(DataType::Int8, true), "zones of x"),
    ] {
        let values = match data_type.is_nested() {
            true => arrow::array::new_null_array(&data_type, 4),
            false => parse(&cells.map(Some), &data_type),
        };
        let batches = [with_ids(0, [("x", values)])];
        let from_footers = adopted(&batches, 2, &Default::default(), true).await;
        let empty = written(&[batches[0].slice(0, 0)], 2).await;
        for table in [from_footers, empty] {
            let chart = table.zones("x", Some("id > 1")).await.unwrap();
            assert!(!chart.to_svg().contains("\"NaN\"") && chart.to_string().contains(" of x"));
        }
        let text = written(&batches, 2).await.zones("x", None).await.unwrap().to_string();
        assert!(text.contains(shown), "{text}");
    }
}
