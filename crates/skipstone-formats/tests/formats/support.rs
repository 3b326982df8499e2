use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::concat_batches;
use arrow::datatypes::Schema;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use skipstone_formats::{Error, Input, Listing, ReadOptions, Target};
use tempfile::TempDir;

/// Files in a temporary folder, and how to read them.
pub(crate) struct Case {
    pub(crate) folder: TempDir,
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) options: ReadOptions,
    target: Option<Schema>,
    may_widen: bool,
}

pub(crate) fn file(name: &str, bytes: impl AsRef<[u8]>) -> Case {
    let case = Case {
        folder: TempDir::new().unwrap(),
        paths: Vec::new(),
        options: ReadOptions::default(),
        target: None,
        may_widen: false,
    };
    case.and(name, bytes)
}

pub(crate) fn csv(text: impl AsRef<[u8]>) -> Case {
    file("t.csv", text)
}

pub(crate) fn json(text: impl AsRef<[u8]>) -> Case {
    file("t.jsonl", text)
}

impl Case {
    pub(crate) fn and(mut self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        self.paths.push(path);
        self
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.options.set(name, value).unwrap();
        self
    }

    /// Appends to a table of these columns, whose types are written as Arrow prints them.
    pub(crate) fn onto(mut self, columns: &[(&str, &str)]) -> Self {
        let field = |(name, data_type): &(&str, &str)| {
            arrow::datatypes::Field::new(*name, data_type.parse().unwrap(), true)
        };
        self.target = Some(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
        self
    }

    pub(crate) fn widening(mut self) -> Self {
        self.may_widen = true;
        self
    }

    /// Reads the folder in place of the files.
    pub(crate) fn whole_folder(mut self) -> Self {
        self.paths = vec![self.folder.path().to_owned()];
        self
    }

    pub(crate) fn open(&self) -> Result<Input, Error> {
        let target =
            self.target.as_ref().map(|schema| Target { schema, may_widen: self.may_widen });
        Listing::new(&self.paths, &self.options)?.open(target, Arc::new(|_, _| {}))
    }

    pub(crate) fn read(&self) -> Result<RecordBatch, Error> {
        let input = self.open()?;
        let schema = input.schema();
        let batches = input.collect::<Result<Vec<_>, _>>()?;
        assert!(batches.iter().all(|batch| batch.schema() == schema && batch.num_rows() > 0));
        Ok(concat_batches(&schema, &batches).unwrap())
    }

    /// Each column as `name Type: a|b|∅`.
    pub(crate) fn columns(&self) -> Vec<String> {
        let batch = self.read().unwrap();
        let options = FormatOptions::new().with_null("∅");
        let render = |(field, column): (&arrow::datatypes::FieldRef, &ArrayRef)| {
            let values = ArrayFormatter::try_new(column, &options).unwrap();
            let values: Vec<_> =
                (0..column.len()).map(|row| values.value(row).to_string()).collect();
            format!("{} {}: {}", field.name(), field.data_type(), values.join("|"))
        };
        batch.schema().fields().iter().zip(batch.columns()).map(render).collect()
    }

    pub(crate) fn notes(&self) -> String {
        self.relative(&self.open().unwrap().notes().join("\n"))
    }

    pub(crate) fn error(&self) -> String {
        self.relative(&self.read().unwrap_err().to_string())
    }

    fn relative(&self, message: &str) -> String {
        message
            .replace(&format!("{}{}", self.folder.path().display(), std::path::MAIN_SEPARATOR), "")
    }
}

#[track_caller]
pub(crate) fn assert_has(message: String, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in: {message}");
}

pub(crate) fn batch<const N: usize>(columns: [(&str, &dyn Array); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns.map(|(name, array)| (name, array.slice(0, array.len()))))
        .unwrap()
}

pub(crate) fn parquet(batch: &RecordBatch) -> Vec<u8> {
    parquet_with(batch, WriterProperties::default())
}

pub(crate) fn parquet_with(batch: &RecordBatch, properties: WriterProperties) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}
