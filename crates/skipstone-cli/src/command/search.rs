//! `skipstone search`.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, UInt64Array};
use clap::Args;
use skipstone::mask::RowAddr;
use skipstone::{Dataset, SearchResult};

use crate::failure::Result;
use crate::output::{self, Format};

const EXAMPLES: &str = "\
Examples:
  skipstone search flights \"month = 7\"
  skipstone search flights \"month = 7\" --interval --format arrow > july.arrows";

/// List the runs of rows that may match a filter, without reading data
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Search {
    /// The table's folder
    table: String,
    /// What would follow WHERE
    filter: String,
    /// The form of the result
    #[arg(long, default_value = "table")]
    format: Format,
    /// Print the interval's wire form, which a scan accepts in place of searching again
    #[arg(long)]
    interval: bool,
}

impl Search {
    pub(super) async fn run(self) -> Result<()> {
        let found = Dataset::open(&self.table).await?.search(&self.filter).await?;
        let batch = if self.interval { found.to_arrow()? } else { runs(&found)? };
        output::print(&batch, self.format)
    }
}

fn runs(found: &SearchResult) -> Result<RecordBatch> {
    let interval = found.interval();
    let mut runs = Vec::new();
    for (mask, certain) in [(interval.lower(), true), (&interval.to_recheck(), false)] {
        for (fragment, rows) in mask.allow_list().into_iter().flat_map(|rows| rows.iter()) {
            let address = |offset| u64::from(RowAddr::new(fragment, offset));
            runs.extend(rows.runs().map(|run| (address(run.start), run.len() as u64, certain)));
        }
    }
    runs.sort_unstable();
    let columns: [(_, ArrayRef); 3] = [
        ("address", Arc::new(runs.iter().map(|run| run.0).collect::<UInt64Array>())),
        ("rows", Arc::new(runs.iter().map(|run| run.1).collect::<UInt64Array>())),
        ("certain", Arc::new(runs.iter().map(|run| Some(run.2)).collect::<BooleanArray>())),
    ];
    Ok(RecordBatch::try_from_iter(columns)?)
}
