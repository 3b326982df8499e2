//! A query's result as bytes, a file a format.
//!
//! Encoders do no I/O, so a failed write means the same in every format.

#![expect(missing_docs, reason = "only the command uses these")]

mod cells;
mod csv;
mod ipc;
mod json;
mod parquet;
mod scalar;

use std::collections::HashSet;
use std::sync::Arc;

use ::parquet::basic::Compression;
use arrow::array::{Array, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};

use crate::Result;
pub use cells::for_each_row;

/// A form of rows that programs read.
#[derive(Debug, Clone, Copy)]
pub enum Encoding {
    Csv { delimiter: char, has_header: bool },
    Json,
    Arrow,
    Parquet(Compression),
}

impl Encoding {
    pub const CSV: Self = Self::Csv { delimiter: ',', has_header: true };
    pub const PARQUET: Self = Self::Parquet(Compression::SNAPPY);

    /// That of files which end with `extension`.
    pub fn of_extension(extension: &str) -> Option<Self> {
        Some(match extension.to_ascii_lowercase().as_str() {
            "csv" => Self::CSV,
            "tsv" => Self::Csv { delimiter: '\t', has_header: true },
            "json" | "jsonl" | "ndjson" => Self::Json,
            "arrow" | "arrows" => Self::Arrow,
            "parquet" | "pq" => Self::PARQUET,
            _ => return None,
        })
    }

    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Csv { delimiter: '\t', .. } => "tsv",
            Self::Csv { .. } => "csv",
            Self::Json => "json",
            Self::Arrow => "arrows",
            Self::Parquet(_) => "parquet",
        }
    }
}

/// What will read a result, and so what in it must not be taken for an instruction.
#[derive(Clone, Copy, Default)]
pub struct Reader {
    /// CSV and JSON then escape control characters, as the table format always does.
    pub is_terminal: bool,
    pub is_spreadsheet: bool,
}

/// Each call returns the bytes that are ready. An encoder holds back only a bounded amount.
pub trait Encode: Send {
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
pub struct Output {
    schema: SchemaRef,
    encoder: Box<dyn Encode>,
    /// `None` for a terminal, where the error shows beside the rows.
    held: Option<Vec<u8>>,
}

impl Output {
    pub fn new(encoding: Encoding, schema: &Schema, reader: Reader) -> Result<Self> {
        Self::with(schema, reader, |schema| {
            Ok(match encoding {
                Encoding::Csv { delimiter, has_header } => {
                    Box::new(csv::Csv::new(schema, reader, delimiter, has_header))
                }
                Encoding::Json => Box::new(json::Json::new(reader.is_terminal)),
                Encoding::Arrow => Box::new(ipc::Ipc::new(schema)?),
                Encoding::Parquet(compression) => {
                    Box::new(parquet::Parquet::new(schema, compression)?)
                }
            })
        })
    }

    /// `encoder` is given the columns with the names that they will have.
    pub fn with(
        schema: &Schema,
        reader: Reader,
        encoder: impl FnOnce(&SchemaRef) -> Result<Box<dyn Encode>>,
    ) -> Result<Self> {
        let schema = Arc::new(with_unique_names(schema));
        Ok(Self { encoder: encoder(&schema)?, schema, held: (!reader.is_terminal).then(Vec::new) })
    }

    pub fn encode(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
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

    pub fn finish(self) -> Result<Vec<u8>> {
        Ok([self.held.unwrap_or_default(), self.encoder.finish()?].concat())
    }

    /// What ends the result after a failure, so that no reader takes it for whole.
    pub fn abandon(self) -> Vec<u8> {
        let held = self.held.filter(|held| !held.is_empty());
        held.map(|held| self.encoder.abandon(held)).unwrap_or_default()
    }
}

/// The first of `values`, which is neither NULL nor nested, as the table format prints it.
pub fn text(values: &dyn Array) -> Result<String> {
    let mut text = String::new();
    scalar::Scalars::new(values)?.write(0, &mut text);
    Ok(text)
}

/// A join can repeat a name, and most readers then drop a column or refuse the file.
pub(crate) fn with_unique_names(schema: &Schema) -> Schema {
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

    fn printed(format: Encoding, columns: &[(&str, ArrayRef)], terminal: bool) -> String {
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
        for format in [Encoding::CSV, Encoding::Json] {
            let out = printed(format, &columns, true);
            let is_plain = |c: char| c.is_ascii_graphic() || c == ' ' || c == '\n';
            assert!(out.chars().all(is_plain), "{out:?}");
        }
        let json = printed(Encoding::Json, &columns, true);
        let json: serde_json::Value = serde_json::from_str(&json).unwrap();
        assert_eq!(json[text], text);
        assert!(printed(Encoding::CSV, &columns, false).contains(text));
    }

    #[test]
    fn a_dictionary_prints_as_its_values_do() {
        let keys = Int8Array::from(vec![Some(0), Some(1), None]);
        let values = Float64Array::from(vec![Some(-f64::NAN), None]);
        let column: ArrayRef = Arc::new(DictionaryArray::new(keys, Arc::new(values)));
        let columns = [("x", column)];
        assert_eq!(printed(Encoding::CSV, &columns, false), "x\n-NaN\n\n\n");
        assert_eq!(
            printed(Encoding::Json, &columns, false),
            "{\"x\":\"-NaN\"}\n{\"x\":null}\n{\"x\":null}\n"
        );
    }

    #[test]
    fn a_repeated_name_takes_a_number_that_is_free() {
        let column: ArrayRef = Arc::new(Int8Array::from(vec![1]));
        let columns = ["a", "a", "a_1", "a"].map(|name| (name, column.clone()));
        assert_eq!(printed(Encoding::CSV, &columns, false), "a,a_2,a_1,a_3\n1,1,1,1\n");
    }
}
