//! Running the statements of a connection that are no queries.

use arrow::array::RecordBatch;
use futures::future::BoxFuture;
use skipstone_sql::{Command, Parsed, Stack, table_name};
use skipstone_table::Table;

use super::Connection;
use crate::api::query::changes_nothing;
use crate::error::from_datafusion;
use crate::planner::UNNAMED;
use crate::{Changed, CommitOptions, Dataset, Error, ErrorKind, Query, Result};

/// What a statement did.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Executed {
    /// What it did other than to change rows, such as ``created `late` ``. Else it is empty.
    pub summary: String,
    /// What it called the table that it has changed.
    pub table: String,
    /// The new version of that, or the old one if nothing changed. There is none before a COMMIT.
    pub dataset: Option<Dataset>,
    /// How many rows were added.
    pub inserted: u64,
    /// How many rows got new values.
    pub updated: u64,
    /// How many rows were deleted.
    pub deleted: u64,
    /// How many rows were written to files.
    pub exported: u64,
    /// The rows of its RETURNING, if it has one.
    pub returned: Option<RecordBatch>,
}

impl Executed {
    pub(super) fn saying(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }
}

impl Connection {
    /// Runs a `statement` from [`Self::sql`] that [is a change](Query::is_change). It lands whole or not at all.
    pub async fn execute(&self, statement: &Query) -> Result<Executed> {
        self.execute_with(statement, &CommitOptions::default()).await
    }

    /// As [`Self::execute`], with the `options` of the commit that it makes, if it makes one.
    pub fn execute_with<'a>(
        &'a self,
        statement: &'a Query,
        options: &'a CommitOptions,
    ) -> BoxFuture<'a, Result<Executed>> {
        Box::pin(Stack::Large.run(async move {
            let _turn = self.0.turn.lock().await;
            let mut statement = statement.clone();
            statement.connection = Some(self.clone());
            let command =
                Command::parse(statement.sql().unwrap_or_default()).map_err(from_datafusion);
            match command {
                Ok(Some(Command::Commit)) => {
                    let Some(table) = self.commit(options).await? else {
                        return Ok(Executed::saying("committed"));
                    };
                    return Ok(self.left(table.store().table_name(), &table, "committed"));
                }
                Ok(Some(Command::Rollback)) => {
                    return self.roll_back().await.map(|()| Executed::saying("rolled back"));
                }
                _ => self.start_statement()?,
            }
            let done = match command? {
                Some(command) => Box::pin(self.run(command, &statement, options)).await?,
                None => Box::pin(self.change(&statement, options)).await?,
            };
            self.finish_statement();
            Ok(done)
        }))
    }

    async fn change(&self, statement: &Query, options: &CommitOptions) -> Result<Executed> {
        let parsed = Parsed::new(statement.sql().unwrap_or_default()).map_err(from_datafusion)?;
        if !parsed.is_change() || parsed.explain.is_some() {
            return Err(changes_nothing());
        }
        let name = changed_name(statement, &parsed)?;
        let before = self.writable(&name, options).await?;
        let Changed { dataset, inserted, updated, deleted, returned } =
            statement.changing(before.clone()).execute().await?;
        let is_altered =
            inserted + updated + deleted == 0 && dataset.table.commit_id() != before.commit_id();
        let summary = if is_altered { "altered" } else { "" };
        Ok(Executed {
            inserted,
            updated,
            deleted,
            returned,
            ..self.left(&name, &dataset.table, summary)
        })
    }

    /// The table that the change `parsed` would be made to.
    pub(in crate::api) async fn table_to_change(
        &self,
        statement: &Query,
        parsed: &Parsed,
    ) -> Result<Table> {
        let name = changed_name(statement, parsed)?;
        require_table(&name, self.require(&name, true).await?)
    }

    /// The latest version of the table called `name`, or in a transaction a draft of it.
    pub(super) async fn writable(&self, name: &str, options: &CommitOptions) -> Result<Table> {
        let table = require_table(name, self.require(name, true).await?)?;
        if let Some(reason) = self.0.read_only.filter(|_| !self.is_temporary(&table)) {
            return Err(Error::new(ErrorKind::InvalidArgument, reason));
        }
        if !self.is_in_transaction() {
            return Ok(table.with_commit_options(options.clone()));
        }
        self.admit(table.store())?;
        table.require_own_rows()?;
        Ok(table.begin_draft())
    }

    /// For a statement that has left `table` under the `name`.
    pub(super) fn left(&self, name: &str, table: &Table, summary: impl Into<String>) -> Executed {
        self.keep(table);
        let is_version = !self.is_in_transaction() && table.view().is_none();
        let dataset = is_version.then(|| Dataset::new(table.clone()));
        Executed { table: name.into(), dataset, ..Executed::saying(summary) }
    }
}

fn changed_name(statement: &Query, parsed: &Parsed) -> Result<String> {
    let name = parsed
        .changed_table()
        .ok_or_else(|| Error::new(ErrorKind::Unsupported, "a change needs the name of a table"))?;
    let name = table_name(name).map_err(from_datafusion)?;
    let tables = statement.session.tables.iter().map(|(given, _)| given);
    let mut given = tables.chain(statement.files.iter().map(|(given, _)| given));
    if given.any(|given| given != UNNAMED && given.eq_ignore_ascii_case(&name)) {
        return Err(Error::input(format_args!(
            "`{name}` was given to the statement, and only the tables of its connection can be changed"
        )));
    }
    Ok(name)
}

fn require_table(name: &str, found: Table) -> Result<Table> {
    if found.view().is_some() {
        return Err(Error::input(format_args!(
            "`{name}` is a view: change the tables that it reads"
        )));
    }
    Ok(found)
}
