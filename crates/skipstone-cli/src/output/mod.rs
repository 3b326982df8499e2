//! A query's result as bytes, a file a format.
//!
//! Encoders do no I/O, so a failed write means the same in every format.

mod cells;
mod csv;
mod ipc;
mod json;
mod parquet;
mod scalar;
mod table;

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use arrow::array::{Array, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};
use clap::ValueEnum;

use crate::console;
use crate::failure::{Failure, Result};

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    Table,
    Csv,
    Json,
    Arrow,
    Parquet,
}

impl Format {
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

/// What will read a result, and so what in it must not be taken for an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Reader {
    /// CSV and JSON then escape control characters, as the table format always does.
    pub(crate) is_terminal: bool,
    pub(crate) is_spreadsheet: bool,
}

/// Each call returns the bytes that are ready. An encoder holds back only a bounded amount.
trait Encode {
    fn encode(&mut self, batch: &RecordBatch) -> Result<Vec<u8>>;
    fn finish(self: Box<Self>) -> Result<Vec<u8>>;

    /// How many of the last bytes from [`Self::encode`] must wait for the next ones, so that a
    /// result which is cut off here does not read as whole.
    fn bytes_to_hold(&self) -> usize {
        0
    }

    /// What ends a result that has failed, given the bytes that are `held`.
    fn abandon(&self, _held: Vec<u8>) -> Vec<u8> {
        Vec::new()
    }
}

/// One result on its way out.
pub(crate) struct Output {
    schema: SchemaRef,
    encoder: Box<dyn Encode>,
    /// `None` for a terminal, where the error shows beside the rows.
    held: Option<Vec<u8>>,
}

impl Output {
    pub(crate) fn new(format: Format, schema: &Schema, reader: Reader) -> Result<Self> {
        let schema = Arc::new(with_unique_names(schema));
        let encoder: Box<dyn Encode> = match format {
            Format::Table => Box::new(table::Table::new(&schema)),
            Format::Csv => Box::new(csv::Csv::new(&schema, reader)),
            Format::Json => Box::new(json::Json::new(reader.is_terminal)),
            Format::Arrow => Box::new(ipc::Ipc::new(&schema)?),
            Format::Parquet => Box::new(parquet::Parquet::new(&schema)?),
        };
        Ok(Self { schema, encoder, held: (!reader.is_terminal).then(Vec::new) })
    }

    pub(crate) fn encode(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let options = RecordBatchOptions::new()
            .with_row_count(Some(batch.num_rows()))
            .with_match_field_names(false);
        let columns = batch.columns().to_vec();
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?;
        let mut bytes = self.encoder.encode(&batch)?;
        if let Some(held) = self.held.as_mut().filter(|_| !bytes.is_empty()) {
            let last = bytes.split_off(bytes.len().saturating_sub(self.encoder.bytes_to_hold()));
            bytes.splice(0..0, std::mem::replace(held, last));
        }
        Ok(bytes)
    }

    pub(crate) fn finish(self) -> Result<Vec<u8>> {
        Ok([self.held.unwrap_or_default(), self.encoder.finish()?].concat())
    }

    /// What ends the result after a failure, so that no reader takes it for whole.
    pub(crate) fn abandon(self) -> Vec<u8> {
        let held = self.held.filter(|held| !held.is_empty());
        held.map(|held| self.encoder.abandon(held)).unwrap_or_default()
    }
}

/// Prints a whole result.
pub(crate) fn print(batch: &RecordBatch, format: Format) -> Result<()> {
    format.suits_stdout()?;
    let reader = Reader { is_terminal: io::stdout().is_terminal(), is_spreadsheet: false };
    let mut output = Output::new(format, &batch.schema(), reader)?;
    console::print(output.encode(batch)?)?;
    console::print(output.finish()?)
}

/// The first of `values`, which is neither NULL nor nested, as the table format prints it.
pub(crate) fn text(values: &dyn Array) -> Result<String> {
    let mut text = String::new();
    scalar::Scalars::new(values)?.write(0, &mut text);
    Ok(text)
}

/// A join can repeat a name, and most readers then drop a column or refuse the file.
fn with_unique_names(schema: &Schema) -> Schema {
    let names = schema.fields().iter().map(|field| field.name());
    let mut taken: HashSet<_> = names.cloned().collect();
    let mut seen = HashSet::new();
    let fields = schema.fields().iter().map(|field| {
        if seen.insert(field.name()) {
            return field.clone();
        }
        let mut numbered = (1..).map(|number| format!("{}_{number}", field.name()));
        let name = numbered.find(|name| taken.insert(name.clone()));
        Arc::new(field.as_ref().clone().with_name(name.unwrap_or_default()))
    });
    Schema::new_with_metadata(fields.collect::<Vec<_>>(), schema.metadata().clone())
}

#[cfg(test)]
mod tests {
    use arrow::array::{ArrayRef, DictionaryArray, Float64Array, Int8Array, StringArray};

    use super::*;

    fn printed(format: Format, columns: &[(&str, ArrayRef)], terminal: bool) -> String {
        let batch = RecordBatch::try_from_iter(columns.to_vec()).unwrap();
        let reader = Reader { is_terminal: terminal, is_spreadsheet: false };
        let mut output = Output::new(format, &batch.schema(), reader).unwrap();
        let bytes = [output.encode(&batch).unwrap(), output.finish().unwrap()];
        String::from_utf8(bytes.concat()).unwrap()
    }

    #[test]
    fn no_control_character_reaches_a_terminal() {
        let text = "\x1b[2J\u{9b}\x7f\u{202e}\r";
        let columns = [(text, Arc::new(StringArray::from(vec![text])) as ArrayRef)];
        for format in [Format::Table, Format::Csv, Format::Json] {
            let out = printed(format, &columns, true);
            let is_plain = |c: char| c.is_ascii_graphic() || c == ' ' || c == '\n';
            assert!(out.chars().all(is_plain), "{out:?}");
        }
        let json = printed(Format::Json, &columns, true);
        let json: serde_json::Value = serde_json::from_str(&json).unwrap();
        assert_eq!(json[text], text);
        assert!(printed(Format::Csv, &columns, false).contains(text));
    }

    #[test]
    fn a_dictionary_prints_as_its_values_do() {
        let keys = Int8Array::from(vec![Some(0), Some(1), None]);
        let values = Float64Array::from(vec![Some(-f64::NAN), None]);
        let column: ArrayRef = Arc::new(DictionaryArray::new(keys, Arc::new(values)));
        let columns = [("x", column)];
        assert_eq!(printed(Format::Csv, &columns, false), "x\n-NaN\n\n\n");
        assert_eq!(
            printed(Format::Json, &columns, false),
            "{\"x\":\"-NaN\"}\n{\"x\":null}\n{\"x\":null}\n"
        );
    }

    #[test]
    fn a_repeated_name_takes_a_number_that_is_free() {
        let column: ArrayRef = Arc::new(Int8Array::from(vec![1]));
        let columns = ["a", "a", "a_1", "a"].map(|name| (name, column.clone()));
        assert_eq!(printed(Format::Csv, &columns, false), "a,a_2,a_1,a_3\n1,1,1,1\n");
    }
}
