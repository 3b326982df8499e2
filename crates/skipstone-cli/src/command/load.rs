//! `skipstone load`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use skipstone::{SchemaMode, WriteMode, WriteOptions};

use super::{byte_count, row_count, tell_written};
use crate::bar::{Bar, Unit};
use crate::committing::Committing;
use crate::failure::Result;
use crate::reading::Reading;

const EXAMPLES: &str = "\
Examples:
  skipstone load flights flights.csv
  skipstone load events exports/ --mode overwrite
  skipstone load logs 'logs/*.jsonl' --add-columns --skip-loaded --bad-lines bad.jsonl
  skipstone load places places.tsv.gz --null NA --column-type zip=text";

/// Copy CSV, TSV, JSON, Arrow or Parquet files into a table
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Load {
    /// The table's folder
    table: String,
    /// Files, folders of them, or one Delta or Iceberg table; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Without this, create the table or append to it, as needed
    #[arg(long)]
    mode: Option<Mode>,
    /// Let an append add columns and struct fields, and widen types without loss
    #[arg(long)]
    add_columns: bool,
    /// Pass over the files that the table has loaded from the same paths
    #[arg(long)]
    skip_loaded: bool,
    /// Rows in a zone, the unit that is skipped; stays with the table [default: 8192]
    #[arg(long, value_name = "N", value_parser = row_count)]
    zone_rows: Option<NonZeroU32>,
    /// The most rows in one of the table's Parquet files
    #[arg(long, value_name = "N", value_parser = row_count)]
    rows_per_file: Option<NonZeroU32>,
    /// Sort the new rows by these columns first; a new table remembers them
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    sort_by: Vec<String>,
    /// What a sort may hold before it spills to TMPDIR [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = byte_count, requires = "sort_by")]
    memory_limit: Option<u64>,
    #[command(flatten)]
    reading: Reading,
    /// Leave the new rows out of the secondary indexes until `index optimize`
    #[arg(long)]
    defer_indexes: bool,
    #[command(flatten)]
    committing: Committing,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    Create,
    Append,
    Overwrite,
}

impl Load {
    pub(super) async fn run(self) -> Result<()> {
        let read = self.reading.options()?;
        let mut bar = Bar::start("Loading", Unit::Bytes);
        let mut options = WriteOptions::default();
        options.mode = match self.mode {
            None => WriteMode::CreateOrAppend,
            Some(Mode::Create) => WriteMode::Create,
            Some(Mode::Append) => WriteMode::Append,
            Some(Mode::Overwrite) => WriteMode::Overwrite,
        };
        options.zone_rows = self.zone_rows;
        options.max_rows_per_file = self.rows_per_file;
        (options.sort_by, options.memory_limit) = (self.sort_by, self.memory_limit);
        options.progress = bar.progress();
        options.defer_indexes = self.defer_indexes;
        options.schema_mode = if self.add_columns { SchemaMode::Merge } else { SchemaMode::Keep };
        options.skip_loaded = self.skip_loaded;
        options.commit = self.committing.options();
        let written = skipstone::load(&self.files, &self.table, &read, &options).await?;
        bar.clear();
        tell_written("loaded", &self.table, &written);
        Ok(())
    }
}
