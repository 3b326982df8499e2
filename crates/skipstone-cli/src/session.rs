//! Runs statements and shows their results.

use std::io::{self, IsTerminal};

use arrow::datatypes::Schema;
use futures::TryStreamExt;
use skipstone::internal::encode::Encoding;
use skipstone::internal::{self, counted};
use skipstone::{Batches, CommitOptions, Executed, Query};

use crate::bar::{Bar, Unit};
use crate::console;
use crate::failure::{Failure, Result, interruptible};
use crate::inputs::Inputs;
use crate::output::{self, Output, Reader};

pub(crate) struct Session {
    pub(crate) inputs: Inputs,
    /// `None` is aligned columns.
    pub(crate) encoding: Option<Encoding>,
    /// Whether only the ends of a long result are shown.
    pub(crate) previews: bool,
    /// Where the result goes, if not to standard output.
    pub(crate) file: Option<String>,
    pub(crate) has_result: bool,
    pub(crate) escape_formulas: bool,
    pub(crate) defer_indexes: bool,
    pub(crate) commit: CommitOptions,
}

impl Session {
    pub(crate) async fn run(&mut self, sql: &str) -> Result<()> {
        let query = self.inputs.query(sql);
        if query.is_change() {
            return interruptible(self.execute(query)).await;
        }
        self.inputs.require_source(sql).await?;
        let mut bar = Bar::start("Querying", Unit::Rows);
        let batches = query.progress(bar.progress()).to_batches().await;
        self.inputs.tell_notes();
        self.show(batches?, &mut bar).await
    }

    /// Fails if the statements have left a transaction open.
    pub(crate) async fn finish(&self, outcome: Result<()>) -> Result<()> {
        let connection = &self.inputs.connection;
        if !connection.is_in_transaction() {
            return outcome;
        }
        connection.execute(&connection.sql("ROLLBACK")).await?;
        outcome
            .and(Err(Failure::Failed("the transaction has no COMMIT, so it is rolled back".into())))
    }

    async fn execute(&mut self, query: Query) -> Result<()> {
        let mut bar = Bar::start("Changing", Unit::Rows);
        let query = query.defer_indexes(self.defer_indexes).progress(bar.progress());
        let done = self.inputs.connection.execute_with(&query, &self.commit).await;
        bar.clear();
        self.inputs.tell_notes();
        let done = done?;
        match &done.dataset {
            Some(dataset) => console::tell_version(&summary(&done), &done.table, dataset),
            None => console::tell(&summary(&done)),
        }
        match done.returned {
            Some(rows) => self.show(rows.into(), &mut bar).await,
            None => Ok(()),
        }
    }

    pub(crate) fn is_binary(&self) -> bool {
        matches!(self.encoding, Some(Encoding::Arrow | Encoding::Parquet(_)))
    }

    fn output(&mut self, schema: &Schema, is_terminal: bool) -> Result<Output> {
        if std::mem::replace(&mut self.has_result, true)
            && (self.is_binary() || self.file.is_some())
        {
            let place = if self.file.is_some() { "-o" } else { "this --format" };
            return Err(Failure::wrong_call(format!(
                "{place} holds one result, but a second statement has one"
            )));
        }
        // The lines of EXPLAIN are of no use in part.
        let is_plan = matches!(&schema.fields()[..], [only] if only.name() == "plan");
        if self.previews && !is_plan {
            return output::preview(schema);
        }
        output::start(
            self.encoding,
            schema,
            Reader { is_terminal, is_spreadsheet: self.escape_formulas },
        )
    }

    /// Prints each batch as it arrives.
    async fn show(&mut self, mut batches: Batches, bar: &mut Bar) -> Result<()> {
        if let Some(file) = self.file.clone() {
            let output = self.output(&batches.schema(), false)?;
            let rows =
                internal::write_file(batches, &internal::store(file.as_str())?, output).await?;
            bar.clear();
            console::tell(&format!("wrote {} to `{file}`", counted(rows, "row")));
            return Ok(());
        }
        let terminal = io::stdout().is_terminal();
        let mut output = self.output(&batches.schema(), terminal)?;
        let printed = async {
            while let Some(batch) = batches.try_next().await? {
                let bytes = output.encode(&batch)?;
                if terminal && !bytes.is_empty() {
                    // The rows show progress from here on, and the bar would be drawn among them.
                    bar.clear();
                }
                console::print(bytes)?;
                // Batches that are always ready would leave no moment to notice Ctrl-C.
                tokio::task::yield_now().await;
            }
            Ok(())
        };
        let printed: Result<()> = printed.await;
        bar.clear();
        if printed.is_err() {
            console::print(output.abandon()).ok();
            return printed;
        }
        console::print(output.finish()?)
    }
}

fn summary(done: &Executed) -> String {
    let counts =
        [("inserted", done.inserted), ("updated", done.updated), ("deleted", done.deleted)];
    let counts = counts.into_iter().filter(|(_, rows)| *rows > 0);
    let mut parts =
        Vec::from_iter(counts.map(|(verb, rows)| format!("{verb} {}", counted(rows, "row"))));
    if !done.summary.is_empty() {
        parts.insert(0, done.summary.clone());
    }
    if parts.is_empty() { "nothing changed".into() } else { parts.join(", ") }
}
