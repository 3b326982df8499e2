//! The flags that `adopt` and `refresh` share.

use clap::Args;
use skipstone::AdoptOptions;

#[derive(Args)]
pub(crate) struct Following {
    /// Read only the footers: quick, but skips less until `index optimize`
    #[arg(long)]
    from_footers: bool,
    /// Whether folders such as day=2026-01-05 give columns; stays with the table [default: true]
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    hive_partitioning: Option<bool>,
    /// Take a file or folder as it is now, though the table has changed or copied its former rows
    #[arg(long, value_name = "PATH")]
    accept: Vec<String>,
    /// Do without a file or folder from now on
    #[arg(long, value_name = "PATH")]
    leave_out: Vec<String>,
    /// Let the table take new content from a file or folder that someone else adopted
    #[arg(long, value_name = "PATH")]
    trust: Vec<String>,
    /// Leave the new rows out of the secondary indexes until `index optimize`
    #[arg(long)]
    defer_indexes: bool,
}

impl Following {
    pub(crate) fn options(self) -> AdoptOptions {
        let mut options = AdoptOptions::default();
        options.from_footers = self.from_footers;
        options.hive_partitioning = self.hive_partitioning;
        options.accept = self.accept;
        options.leave_out = self.leave_out;
        options.trust = self.trust;
        options.defer_indexes = self.defer_indexes;
        options
    }
}
