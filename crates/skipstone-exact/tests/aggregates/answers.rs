//! Each line of `cases.txt` is `call | values of x => result`, or `... => error: part of the message`.
//! The call is run alone, in a group and over a sliding frame that holds all the values.

use arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::common::Result;
use datafusion::prelude::SessionContext;

async fn answer(context: &SessionContext, sql: &str) -> Result<String> {
    let columns = crate::columns(context, sql).await?;
    let options = FormatOptions::new().with_null("NULL");
    Ok(ArrayFormatter::try_new(&columns[0], &options)?.value(0).to_string())
}

/// `values` is `1; 2; 3`, or that and `as EXPRESSION` to convert each from text `v`.
fn statements(call: &str, values: &str) -> Vec<String> {
    let (values, conversion) = values.split_once(" as ").unwrap_or((values, "v"));
    let row = |(n, value)| format!("({n}, {value})");
    let rows: Vec<_> = values.split("; ").enumerate().map(row).collect();
    let table = format!("(SELECT n, {conversion} AS x FROM (VALUES {}) t(n, v))", rows.join(", "));
    let mut statements = vec![
        format!("SELECT {call} FROM {table}"),
        format!("SELECT {call} FROM {table} GROUP BY n / 100"),
    ];
    if !call.contains("ORDER BY") && !call.contains("), ") {
        let frame = "ORDER BY n ROWS BETWEEN 99 PRECEDING AND 99 FOLLOWING";
        statements.push(format!("SELECT {call} OVER ({frame}) FROM {table}"));
    }
    statements
}

#[tokio::test]
async fn cases_give_their_answers() {
    let context = crate::context();
    let mut failures = Vec::new();
    let cases = include_str!("cases.txt").lines();
    for line in cases.filter(|line| !line.is_empty() && !line.starts_with("--")) {
        let (question, expected) = line.split_once(" => ").unwrap();
        let (call, values) = question.split_once(" | ").unwrap();
        for sql in statements(call, values) {
            match (answer(&context, &sql).await, expected.strip_prefix("error: ")) {
                (Ok(found), None) if found == expected => {}
                (Err(error), Some(message)) if error.to_string().contains(message) => {}
                (found, _) => {
                    failures.push(format!("{sql}\n  expected {expected}, found {found:?}"))
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn an_order_is_kept_on_rows_that_come_in_the_opposite_one() {
    let context = crate::context();
    let rows = "(SELECT * FROM (VALUES (1), (2), (3)) t(n) ORDER BY n LIMIT 9)";
    for (name, expected) in [("first", "3"), ("last", "1"), ("list", "[3, 2, 1]")] {
        let sql = format!("SELECT {name}(n ORDER BY n DESC) AS a, list(n ORDER BY n) FROM {rows}");
        assert_eq!(answer(&context, &sql).await.unwrap(), expected, "{name}");
    }
}
