//! Writing rows to files for other programs, whole or not at all.

mod layout;
mod partitions;
mod staging;

use futures::TryStreamExt;
use skipstone_table::Store;

use super::dataset::default_database;
use crate::encode::{Output, Reader};
use crate::{Batches, Dataset, Location, Progress, Result};
pub(super) use layout::Layout;
use staging::Staging;

/// How to export.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// `parquet`, `csv`, `tsv`, `json` or `arrow`: Parquet unless given.
    pub format: Option<String>,
    /// The columns whose values name Hive folders, such as `month=7`. The files lack them.
    pub partition_by: Vec<String>,
    /// Hears how many rows are read.
    pub progress: Progress,
}

/// What an export wrote.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Exported {
    /// How many rows.
    pub rows: u64,
    /// The path of each file within the folder.
    pub files: Vec<String>,
}

impl Dataset {
    /// Writes the rows of this version to `folder`, a path or a URL where nothing is yet.
    pub async fn export(
        &self,
        folder: impl Into<Location>,
        options: &ExportOptions,
    ) -> Result<Exported> {
        let layout = Layout::of_export(options)?;
        let target = default_database().store(folder)?;
        let rows = self.scanner().query()?.progress(options.progress.clone()).to_batches().await?;
        write(rows, &target, &layout).await
    }
}

pub(super) async fn write(rows: Batches, target: &Store, layout: &Layout) -> Result<Exported> {
    if !layout.is_folder {
        let output = Output::new(layout.encoding, &rows.schema(), Reader::default())?;
        let rows = write_file(rows, target, output).await?;
        return Ok(Exported { rows, files: Vec::new() });
    }
    let staging = Staging::for_folder(target).await?;
    let exported = partitions::write(rows, &staging, layout).await?;
    staging.publish_folder(&exported.files).await?;
    Ok(exported)
}

/// Makes `target` a file of `rows`, in place of any that is there. Gives their number.
pub async fn write_file(mut rows: Batches, target: &Store, output: Output) -> Result<u64> {
    let staging = Staging::for_file(target)?;
    let mut file = staging.file("", output)?;
    let mut count = 0;
    while let Some(batch) = rows.try_next().await? {
        file.write(&batch)?;
        count += batch.num_rows() as u64;
        // Batches that are always ready would leave no moment to cancel it.
        tokio::task::yield_now().await;
    }
    file.finish()?;
    staging.publish_file().await?;
    Ok(count)
}
