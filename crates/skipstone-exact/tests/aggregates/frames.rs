//! A sliding frame gives what the same aggregate gives for a group of the frame's rows.

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Float64Type};
use arrow::util::display::array_value_to_string;
use datafusion::prelude::SessionContext;

/// Values that would spoil later frames if they were taken back out by subtraction.
const VALUES: [&str; 20] = [
    "'1'", "'1e30'", "'2'", "'4'", "'7'", "'NaN'", "'3'", "'5'", "'5'", "'inf'", "'6'", "NULL",
    "NULL", "NULL", "NULL", "'8'", "'-inf'", "'9'", "'11'", "'12'",
];

const CALLS: [&str; 19] = [
    "sum(x)",
    "avg(x)",
    "min(x)",
    "max(x)",
    "sum(DISTINCT x)",
    "count(DISTINCT x)",
    "count_if(x > 3)",
    "median(x)",
    "quantile_disc(x, 0.5)",
    "mode(x) FILTER (WHERE x = 5)",
    "var_samp(x) FILTER (WHERE abs(x) < '1e40'::double)",
    "stddev_pop(x) FILTER (WHERE abs(x) < '1e40'::double)",
    "covar_pop(x, n) FILTER (WHERE abs(x) < '1e40'::double)",
    "corr(x, n) FILTER (WHERE abs(x) < '1e40'::double)",
    "regr_count(x, n)",
    "arg_max(x, n)",
    "bool_and(x > 3)",
    "bit_or(n)",
    "bit_xor(n) FILTER (WHERE x > 3)",
];

async fn numbers(context: &SessionContext, sql: &str) -> Vec<Option<f64>> {
    let column = crate::columns(context, sql).await.unwrap().remove(0);
    let column = arrow::compute::cast(&column, &DataType::Float64).unwrap();
    column.as_primitive::<Float64Type>().iter().collect()
}

fn is_close(a: Option<f64>, b: Option<f64>) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return a == b };
    a == b || a.is_nan() && b.is_nan() || (a - b).abs() < b.abs() * 1e-12
}

#[tokio::test]
async fn windows_in_opposite_orders_each_keep_their_own() {
    let context = crate::context();
    for (call, expected) in
        [("list(n) OVER w", "[3, 2, 1]"), ("string_agg(n::text, '') OVER w", "321")]
    {
        let sql = format!(
            "SELECT {call}, sum(n) OVER (ORDER BY n) FROM (VALUES (1), (2), (3)) t(n) \
             WINDOW w AS (ORDER BY n DESC) ORDER BY n"
        );
        let column = crate::columns(&context, &sql).await.unwrap().remove(0);
        assert_eq!(array_value_to_string(&column, 0).unwrap(), expected, "{call}");
    }
}

#[tokio::test]
async fn rows_that_leave_a_frame_leave_no_trace() {
    let context = crate::context();
    let rows: Vec<_> =
        VALUES.iter().enumerate().map(|(n, value)| format!("({n}, {value})")).collect();
    let values = rows.join(", ");
    let create =
        format!("CREATE TABLE t AS SELECT n, v::double AS x FROM (VALUES {values}) t(n, v)");
    context.sql(&create).await.unwrap();

    for (frame, from, to) in [
        ("2 PRECEDING AND CURRENT ROW", -2, 0),
        ("1 FOLLOWING AND 3 FOLLOWING", 1, 3),
        ("3 PRECEDING AND 2 PRECEDING", -3, -2),
    ] {
        for call in CALLS {
            let sliding =
                format!("SELECT {call} OVER (ORDER BY n ROWS BETWEEN {frame}) FROM t ORDER BY n");
            let grouped = format!(
                "SELECT {call} FROM (SELECT n AS m FROM t) LEFT JOIN t ON n - m BETWEEN {from} AND {to} \
                 GROUP BY m ORDER BY m"
            );
            let found = numbers(&context, &sliding).await;
            let expected = numbers(&context, &grouped).await;
            let is_same = found.iter().zip(&expected).all(|(a, b)| is_close(*a, *b));
            assert!(is_same && found.len() == expected.len(), "{sliding}\n{found:?}\n{expected:?}");
        }
    }
}
