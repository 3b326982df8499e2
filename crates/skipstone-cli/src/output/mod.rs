//! A query's result on standard output.

mod preview;
mod table;

use std::io::{self, IsTerminal};

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use clap::ValueEnum;
use skipstone::internal::encode::Encoding;
pub(crate) use skipstone::internal::encode::{Output, Reader, text};

use crate::console;
use crate::failure::{Failure, Result};
pub(crate) use preview::preview;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    Table,
    Csv,
    Json,
    Arrow,
    Parquet,
}

impl Format {
    /// `None` for the one that only people read.
    pub(crate) fn encoding(self) -> Option<Encoding> {
        match self {
            Self::Table => None,
            Self::Csv => Some(Encoding::CSV),
            Self::Json => Some(Encoding::Json),
            Self::Arrow => Some(Encoding::Arrow),
            Self::Parquet => Some(Encoding::PARQUET),
        }
    }

    pub(crate) fn is_binary(self) -> bool {
        matches!(self, Self::Arrow | Self::Parquet)
    }

    pub(crate) fn suits_stdout(self) -> Result<()> {
        if self.is_binary() && io::stdout().is_terminal() {
            return Err(Failure::wrong_call(
                "this --format is binary, so redirect the output to a file or a pipe",
            ));
        }
        Ok(())
    }
}

pub(crate) fn start(encoding: Option<Encoding>, schema: &Schema, reader: Reader) -> Result<Output> {
    Ok(match encoding {
        Some(encoding) => Output::new(encoding, schema, reader)?,
        None => Output::with(schema, reader, |schema| Ok(Box::new(table::Table::new(schema))))?,
    })
}

/// Prints a whole result.
pub(crate) fn print(batch: &RecordBatch, format: Format) -> Result<()> {
    format.suits_stdout()?;
    let reader = Reader { is_terminal: io::stdout().is_terminal(), is_spreadsheet: false };
    let mut output = start(format.encoding(), &batch.schema(), reader)?;
    console::print(output.encode(batch)?)?;
    console::print(output.finish()?)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::StringArray;

    use super::*;

    #[test]
    fn no_control_character_reaches_a_terminal() {
        let text = "\x1b[2J\u{9b}\x7f\u{202e}\r";
        let batch =
            RecordBatch::try_from_iter([(text, Arc::new(StringArray::from(vec![text])) as _)])
                .unwrap();
        let reader = Reader { is_terminal: true, is_spreadsheet: false };
        for output in [start(None, &batch.schema(), reader), preview(&batch.schema())] {
            let mut output = output.ok().unwrap();
            let bytes = [output.encode(&batch).unwrap(), output.finish().unwrap()].concat();
            assert!(bytes.iter().all(|byte| byte.is_ascii_graphic() || b" \n".contains(byte)));
        }
    }
}
