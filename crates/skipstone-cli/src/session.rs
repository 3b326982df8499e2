//! Runs statements on one table and prints their results.

use std::io::{self, IsTerminal};

use futures::TryStreamExt;
use skipstone::CommitOptions;
use skipstone::internal::counted;

use crate::bar::{Bar, Unit};
use crate::console;
use crate::failure::{Failure, Result};
use crate::inputs::Inputs;
use crate::output::{Format, Output, Reader};

pub(crate) struct Session {
    pub(crate) inputs: Inputs,
    pub(crate) format: Format,
    pub(crate) escape_formulas: bool,
    pub(crate) defer_indexes: bool,
    pub(crate) commit: CommitOptions,
}

impl Session {
    /// A change applies to the latest version, which later statements then see.
    async fn change(&mut self, sql: &str) -> Result<()> {
        if let Some(reason) = self.inputs.read_only {
            return Err(Failure::wrong_call(reason));
        }
        self.inputs.dataset =
            self.inputs.dataset.latest().await?.with_commit_options(self.commit.clone());
        let query = self.inputs.query(sql).await?;
        let mut bar = Bar::start("Changing", Unit::Rows);
        let done =
            query.defer_indexes(self.defer_indexes).progress(bar.progress()).execute().await?;
        bar.clear();
        let counts =
            [("inserted", done.inserted), ("updated", done.updated), ("deleted", done.deleted)];
        let parts = counts
            .iter()
            .filter(|(_, rows)| *rows > 0)
            .map(|(verb, rows)| format!("{verb} {}", counted(*rows, "row")));
        let otherwise = if done.dataset.version() == self.inputs.dataset.version() {
            "nothing changed"
        } else {
            "altered"
        };
        console::tell_version(
            &parts.reduce(|all, part| format!("{all}, {part}")).unwrap_or(otherwise.into()),
            "t",
            &done.dataset,
        );
        self.inputs.dataset = done.dataset;
        Ok(())
    }

    /// Prints each batch as it arrives.
    pub(crate) async fn run(&mut self, sql: &str) -> Result<()> {
        if self.inputs.is_change(sql) {
            return self.change(sql).await;
        }
        let terminal = io::stdout().is_terminal();
        let query = self.inputs.query(sql).await?;
        let mut bar = Bar::start("Querying", Unit::Rows);
        let mut batches = query.progress(bar.progress()).to_batches().await?;
        let reader = Reader { is_terminal: terminal, is_spreadsheet: self.escape_formulas };
        let mut output = Output::new(self.format, &batches.schema(), reader)?;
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
