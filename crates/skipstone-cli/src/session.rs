//! Runs statements on one table and prints their results.

use std::io::{self, IsTerminal};

use futures::TryStreamExt;

use crate::bar::{Bar, Unit};
use crate::console;
use crate::failure::Result;
use crate::inputs::Inputs;
use crate::output::{Format, Output};

pub(crate) struct Session {
    pub(crate) inputs: Inputs,
    pub(crate) format: Format,
}

impl Session {
    /// Prints each batch as it arrives.
    pub(crate) async fn run(&self, sql: &str) -> Result<()> {
        let terminal = io::stdout().is_terminal();
        let mut bar = Bar::start("Querying", Unit::Rows);
        let query = self.inputs.query(sql);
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
