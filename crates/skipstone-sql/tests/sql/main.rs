//! Each line in `cases/` is `statement => row | row`, or `statement => error: the end of the message`.
//!
//! The rows are DuckDB's or PostgreSQL's. Without ORDER BY, they are sorted as text.

#![allow(clippy::unwrap_used)]

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::common::{Result, plan_datafusion_err};
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::execution::SessionState;
use datafusion::logical_expr::TableSource;
use datafusion::physical_plan::collect;
use datafusion::prelude::SessionConfig;
use skipstone_sql::{Binder, Catalog, Parameters, Parsed};

struct Database {
    state: SessionState,
    tables: HashMap<String, Arc<dyn TableSource>>,
}

impl Catalog for Database {
    fn table(&self, name: &str) -> Result<Arc<dyn TableSource>> {
        self.tables.get(name).cloned().ok_or_else(|| plan_datafusion_err!("no table `{name}`"))
    }
}

impl Database {
    async fn new() -> Self {
        let state = skipstone_sql::session(SessionConfig::new()).build();
        let mut database = Self { state, tables: HashMap::new() };
        for (name, query) in lines(include_str!("tables.txt")) {
            let batches = database.run(query).await.unwrap();
            let table = MemTable::try_new(batches[0].schema(), vec![batches]).unwrap();
            database.tables.insert(name.into(), provider_as_source(Arc::new(table)));
        }
        database
    }

    async fn run(&self, sql: &str) -> Result<Vec<RecordBatch>> {
        let statement = Parsed::new(sql)?.statement;
        let plan = Binder::new(&self.state, self, &Parameters::default()).statement(&statement)?;
        collect(self.state.create_physical_plan(&plan).await?, self.state.task_ctx()).await
    }

    async fn answer(&self, sql: &str) -> Result<String> {
        let options =
            FormatOptions::new().with_null("NULL").with_timestamp_format(Some("%F %T%.f"));
        let mut rows = Vec::new();
        for batch in self.run(sql).await? {
            for row in 0..batch.num_rows() {
                let cell = |column| {
                    ArrayFormatter::try_new(column, &options).unwrap().value(row).to_string()
                };
                let cells: Vec<_> = batch.columns().iter().map(|column| cell(&**column)).collect();
                rows.push(cells.join(", "));
            }
        }
        if !sql.contains("ORDER BY") {
            rows.sort();
        }
        Ok(if rows.is_empty() { "no rows".into() } else { rows.join(" | ") })
    }
}

fn lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("--"));
    lines.map(|line| line.split_once(" => ").unwrap())
}

async fn check(cases: &str) {
    let database = Database::new().await;
    let mut failures = Vec::new();
    for (sql, expected) in lines(cases) {
        match (database.answer(sql).await, expected.strip_prefix("error: ")) {
            (Ok(found), None) if found == expected => {}
            (Err(error), Some(message)) if error.strip_backtrace().ends_with(message) => {}
            (Ok(found), _) => {
                failures.push(format!("{sql}\n  expected {expected}\n  found {found}"))
            }
            (Err(error), _) => {
                failures.push(format!("{sql}\n  expected {expected}\n  found {error}"))
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! case_files {
    ($($name:ident)*) => {$(
        #[tokio::test]
        async fn $name() {
            check(include_str!(concat!("cases/", stringify!($name), ".txt"))).await;
        }
    )*};
}

case_files!(literals equality joins set_operations subqueries groups windows syntax refusals json);

#[tokio::test]
async fn result_columns_are_called_as_they_were_typed_and_may_share_a_name() {
    let sql =
        "SELECT t.k, u.k, ID, t.x + 1, COUNT(*) OVER (), 1 AS \"One\" FROM t, (SELECT k FROM u) u";
    let schema = Database::new().await.run(sql).await.unwrap()[0].schema();
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    assert_eq!(names, ["k", "k", "id", "t.x + 1", "count(*) OVER ()", "One"]);
}
