//! Runs statements on one table and prints their results.

use std::io::{self, IsTerminal};

use arrow::array::RecordBatch;
use futures::TryStreamExt;
use skipstone::Dataset;

use crate::bar::{Bar, Unit};
use crate::console;
use crate::failure::Result;
use crate::output::{Format, Output};

pub(crate) struct Session {
    pub(crate) dataset: Dataset,
    pub(crate) format: Format,
    pub(crate) use_index: bool,
    pub(crate) parameters: Option<RecordBatch>,
}

impl Session {
    /// Prints each batch as it arrives.
    pub(crate) async fn run(&self, sql: &str) -> Result<()> {
        let terminal = io::stdout().is_terminal();
        let mut bar = Bar::start("Querying", Unit::Rows);
        let mut query = self.dataset.sql(sql).use_scalar_index(self.use_index);
        if let Some(values) = &self.parameters {
            query = query.parameters(values.clone());
        }
        let mut batches = query.progress(bar.progress()).to_batches().await?;
        let mut output = Output::new(self.format, &batches.schema(), terminal)?;
        while let Some(batch) = batches.try_next().await? {
            let bytes = output.encode(&batch)?;
            if terminal && !bytes.is_empty() {
                // The rows show progress from here on, and the bar would be drawn among them.
                bar.clear();
            }
            console::print(bytes)?;
        }
        bar.clear();
        console::print(output.finish()?)
    }
}
