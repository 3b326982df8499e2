//! Each rule for bounds skips rows and trusts rows, and the result is the reference's.

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema};

use crate::support::{Reference, parse, with_ids, work, written};

const ROWS: i64 = 400;

/// Every column rises with `id`, except that `rank` falls and `group` is constant in each zone.
fn batch() -> RecordBatch {
    let column = |data_type: &str, cell: &dyn Fn(i64) -> Option<String>| {
        let cells: Vec<_> = (0..ROWS).map(cell).collect();
        parse(&cells.iter().map(Option::as_deref).collect::<Vec<_>>(), &data_type.parse().unwrap())
    };
    let hourly = |id: i64| {
        chrono::DateTime::from_timestamp(1_703_500_000 + 3600 * id, 0).map(|at| at.to_rfc3339())
    };
    let stray = |id: i64| match id % 10 {
        3 => Some("NaN".into()),
        5 => Some("-NaN".into()),
        7 => None,
        _ => Some(format!("{}.25", id - 200)),
    };
    with_ids(
        0,
        [
            ("i", column("Int32", &|id| Some((id - 200).to_string()))),
            ("u", column("UInt64", &|id| Some(id.to_string()))),
            ("rank", column("Int32", &|id| Some((200 - id).to_string()))),
            ("f", column("Float32", &stray)),
            ("price", column("Decimal128(9, 2)", &|id| Some(format!("{id}.50")))),
            ("ts", column("Timestamp(µs)", &hourly)),
            ("local", column(r#"Timestamp(ms, "America/New_York")"#, &hourly)),
            ("name", column("Utf8", &|id| Some(format!("n{id:03}")))),
            ("team", column("Dictionary(Int8, Utf8)", &|id| Some(format!("t{}", id / 10 % 7)))),
        ],
    )
}

#[tokio::test]
async fn bounds_pass_through_each_kind_of_expression() {
    let (table, reference) = (written(&[batch()], 10).await, Reference::new(&[batch()]));
    // With this many zones, runs of them are judged together first.
    let fine = written(&[batch()], 2).await;
    let long_list =
        format!("i IN ({})", (0..3000).map(|n| n.to_string()).collect::<Vec<_>>().join(", "));
    for filter in [
        "i > 1.5",
        "f > 1.5",
        "i > 3000000000 OR i < 5",
        "u > -1 AND u < 100.5",
        "CAST(price AS INT) < 100",
        "TRY_CAST(i AS SMALLINT) > 7",
        "CAST(ts AS DATE) = DATE '2024-01-01'",
        "CAST(local AS DATE) = DATE '2024-01-01'",
        "date_trunc('day', local) < '2024-01-01T00:00:00Z'",
        "date_bin(INTERVAL '2 days', ts) > '2024-01-01'",
        "extract(year FROM ts) IN (2001, 2005, 2009, 2023)",
        "ts + INTERVAL '3 days' < '2024-01-05'",
        "ts - TIMESTAMP '2024-01-01' > arrow_cast(0, 'Duration(ns)')",
        "ts - TIMESTAMP '2024-01-01' > INTERVAL '30 hours'",
        "epoch(ts) > 1704067200",
        "CAST(ts AS DATE) + 3 < DATE '2024-01-05'",
        "CAST(ts AS DATE) - DATE '2024-01-01' > 1",
        "CAST(ts AS DATE) + INTERVAL '1 month' < '2024-02-02'",
        "CAST(local AS TIMESTAMP) < '2024-01-02'",
        "CAST(ts AS TIMESTAMP(0)) < '2024-01-02'",
        "local + INTERVAL '90 minutes' < '2024-01-02'",
        "id + 1 > 55",
        "-id < -55",
        "u + id > 100",
        "u * 3 < 100",
        "price * 2 < 100",
        "price + i < 100",
        "price / 3 < 100",
        "100 / price < 2",
        "CAST(id * 1e0 AS REAL) > 55",
        "CAST(id / 3e0 AS DECIMAL(9, 1)) > 55",
        "trunc(price) <= 99",
        "arrow_cast(name, 'Binary') < 'n2'",
        "i * 2 + 1 > 100",
        "i / 7 < -3",
        "price * 1.1 > 100",
        "-f < -5",
        "1 / f < 0",
        "f * 0 < -5",
        "abs(i) < 50",
        "abs(f) > 100",
        "floor(f) >= 10",
        "ceil(price) <= 99",
        "round(f, -1) > 50",
        "coalesce(f, 1000) > 100",
        "CASE WHEN i < 0 THEN rank ELSE i END > 100",
        "isnan(f)",
        "i < rank",
        "i + rank * 2 > 0",
        "i IS DISTINCT FROM rank",
        "i IS NOT DISTINCT FROM 5 OR (f > 0) IS NOT FALSE",
        "name LIKE 'n1%'",
        "name NOT LIKE 'n12_'",
        "starts_with(name, 'n2')",
        "reverse(upper(team)) = '3T'",
        "array_has(string_to_array(team, 't'), '3')",
        &long_list,
    ] {
        let sql = format!("SELECT id FROM t WHERE {filter}");
        reference.check(&table, &sql).await;
        reference.check_alone(&fine, &sql).await;
        for table in [&table, &fine] {
            let done = work(table, &sql).await;
            assert!(done.rows_certain > 0 && done.rows_rechecked <= 60, "{filter}: {done:?}");
        }
    }
}

#[tokio::test]
async fn another_time_zone_skips_all_but_the_days_around_the_bound() {
    let (table, reference) = (written(&[batch()], 10).await, Reference::new(&[batch()]));
    let sql = "SELECT id FROM t WHERE CAST(local AT TIME ZONE 'Europe/Paris' AS DATE) < DATE '2024-01-02'";
    reference.check(&table, sql).await;
    let done = work(&table, sql).await;
    assert!(done.rows_certain > 100 && done.rows_skipped > 100, "{done:?}");
}

#[tokio::test]
async fn strays_in_many_columns_cost_their_own_rows() {
    let cells = [
        None,
        Some("NaN"),
        Some("-NaN"),
        Some("1"),
        Some("2"),
        Some("3"),
        Some("900"),
        Some("901"),
    ];
    let batch =
        with_ids(0, ["a", "b", "c", "d"].map(|name| (name, parse(&cells, &DataType::Float64))));
    let table = written(std::slice::from_ref(&batch), 2).await;
    let sql = "SELECT id FROM t WHERE a + b + c + d > 1000";
    Reference::new(&[batch]).check(&table, sql).await;
    let done = work(&table, sql).await;
    assert_eq!((done.rows_certain, done.rows_rechecked), (2, 3));
}

#[tokio::test]
async fn functions_of_the_field_see_the_real_one() {
    let field = Field::new("x", DataType::Int64, false).with_metadata([("unit", "m")]);
    let values = parse(&["1", "1", "2", "3"].map(Some), &DataType::Int64);
    let batch = RecordBatch::try_new(Schema::new(vec![field]).into(), vec![values]).unwrap();
    let table = written(&[batch], 2).await;
    for filter in [
        "arrow_metadata(x, 'unit') = 'm'",
        "arrow_field(x)['name'] = 'x'",
        "NOT arrow_field(x)['nullable']",
    ] {
        assert_eq!(table.count_rows(Some(filter)).await.unwrap(), 4, "{filter}");
    }
}

#[tokio::test]
async fn what_may_vary_is_rechecked() {
    let edges = parse(&["-128", "-5", "5", "100", "126", "127"].map(Some), &DataType::Int8);
    let table = written(&[with_ids(0, [("x", edges)])], 3).await;
    let volatile = table.search("x + random() > -1000").await.unwrap();
    assert_eq!((volatile.certain().count(), volatile.candidates().count()), (0, 6));
}

#[tokio::test]
async fn calendars_that_go_back_lose_no_row() {
    let cases = [
        // Both the 30th and the 31st are followed in a month by the 29th of February.
        (
            "Timestamp(s)",
            ["2024-01-30T01:00:00", "2024-01-30T23:00:00", "2024-01-31T02:00:00"],
            "x + INTERVAL '1 month' > '2024-02-29T12:00:00'",
        ),
        // At one minute past midnight, this clock went back to the day before.
        (
            r#"Timestamp(s, "America/St_Johns")"#,
            ["2010-11-07T02:00:00Z", "2010-11-07T02:30:30Z", "2010-11-07T03:00:00Z"],
            "CAST(x AS DATE) = DATE '2010-11-07'",
        ),
    ];
    for (data_type, cells, filter) in cases {
        let batch = with_ids(0, [("x", parse(&cells.map(Some), &data_type.parse().unwrap()))]);
        let table = written(std::slice::from_ref(&batch), 3).await;
        Reference::new(&[batch]).check(&table, &format!("SELECT id FROM t WHERE {filter}")).await;
        assert_eq!(table.count_rows(Some(filter)).await.unwrap(), 1, "{filter}");
    }
}
