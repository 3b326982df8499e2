//! Each line in `cases/` is `expression => value`, or `expression => error: part of the message`.

use std::sync::LazyLock;

use arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::common::Result;
use datafusion::prelude::SessionContext;
use regex::Regex;

async fn answer(context: &SessionContext, expression: &str) -> Result<String> {
    // DataFusion's own timestamp literals are nanoseconds, which end in 2262.
    static TIMESTAMP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\btimestamp ('[^']*')").unwrap());
    let expression =
        TIMESTAMP.replace_all(expression, "arrow_cast($1, 'Timestamp(Microsecond, None)')");
    let expression = expression.replace("timestamptz ", "timestamptz(6) ");
    let batches = context.sql(&format!("SELECT {expression}")).await?.collect().await?;
    let options = FormatOptions::new()
        .with_null("NULL")
        .with_timestamp_format(Some("%F %T%.f"))
        .with_timestamp_tz_format(Some("%F %T%.f%:z"));
    let value = ArrayFormatter::try_new(batches[0].column(0), &options)?.value(0).to_string();
    let is_bare = !value.is_empty() && value.trim() == value;
    Ok(if is_bare { value } else { format!("'{value}'") }.replace('\n', "\\n"))
}

async fn check(cases: &str) {
    let context = crate::context();
    let mut failures = Vec::new();
    for line in cases.lines().filter(|line| !line.is_empty() && !line.starts_with("--")) {
        let (expression, expected) = line.split_once(" => ").unwrap();
        match (answer(&context, expression).await, expected.strip_prefix("error: ")) {
            (Ok(found), None) if found == expected => {}
            (Err(error), Some(message)) if error.to_string().contains(message) => {}
            (Ok(found), _) => failures.push(format!("{line} => {found}")),
            (Err(error), _) => {
                failures.push(format!("{line} => error: {error}").replace('\n', " "))
            }
        }
    }
    assert!(failures.is_empty(), "expression => expected => found\n{}", failures.join("\n"));
}

#[tokio::test]
async fn numbers() {
    check(include_str!("cases/numbers.txt")).await;
}

#[tokio::test]
async fn text() {
    check(include_str!("cases/text.txt")).await;
}

#[tokio::test]
async fn patterns() {
    check(include_str!("cases/patterns.txt")).await;
}

#[tokio::test]
async fn lists() {
    check(include_str!("cases/lists.txt")).await;
}

#[tokio::test]
async fn times() {
    check(include_str!("cases/times.txt")).await;
}

#[tokio::test]
async fn formats() {
    check(include_str!("cases/formats.txt")).await;
}

#[tokio::test]
async fn zones() {
    check(include_str!("cases/zones.txt")).await;
}
