//! `skipstone export`.

use clap::Args;
use skipstone::internal::counted;
use skipstone::{Dataset, ExportOptions};

use crate::bar::{Bar, Unit};
use crate::failure::Result;
use crate::{console, signals};

const EXAMPLES: &str = "\
Examples:
  skipstone export flights out
  skipstone export flights s3://bucket/out --format csv --partition-by year,month";

/// Write a table's rows as plain files, whole or not at all
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Export {
    /// The table's folder
    table: String,
    /// A new or empty folder for the files
    folder: String,
    /// The format of the files; json is one object a line
    #[arg(long, default_value = "parquet", value_parser = ["parquet", "csv", "json"])]
    format: String,
    /// Make a Hive folder, such as month=7, for each value of these columns
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    partition_by: Vec<String>,
    /// Export the table as it was at this version, tag or time
    #[arg(long, value_name = "VERSION|TAG|TIME")]
    at: Option<String>,
}

impl Export {
    pub(super) async fn run(self) -> Result<()> {
        skipstone::internal::before_temporary_folders(signals::catch);
        let dataset = match self.at.as_deref() {
            Some(at) => Dataset::open_at(&self.table, at).await?,
            None => Dataset::open(&self.table).await?,
        };
        let mut bar = Bar::start("Exporting", Unit::Rows);
        let mut options = ExportOptions::default();
        options.format = Some(self.format);
        options.partition_by = self.partition_by;
        options.progress = bar.progress();
        let done = dataset.export(&self.folder, &options).await?;
        bar.clear();
        let files = counted(done.files.len() as u64, "file");
        console::tell(&format!(
            "wrote {} to {files} in `{}`",
            counted(done.rows, "row"),
            self.folder
        ));
        Ok(())
    }
}
