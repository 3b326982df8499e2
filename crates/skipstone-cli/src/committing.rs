//! The flags of the subcommands that commit.

use clap::Args;
use skipstone::CommitOptions;

#[derive(Args)]
#[command(next_help_heading = "Committing")]
pub(crate) struct Committing {
    /// Text that `log` shows with the new version
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// Do nothing if a commit with this token has landed, so that a retry lands once
    #[arg(long, value_name = "TEXT")]
    pub(crate) token: Option<String>,
    /// How often to run it again if it conflicts with another writer's change
    #[arg(long, value_name = "N", default_value = "10")]
    conflict_retries: u32,
}

impl Committing {
    pub(crate) fn options(&self) -> CommitOptions {
        let mut options = CommitOptions::default();
        options.message = self.message.clone();
        options.token = self.token.clone();
        options.conflict_retries = self.conflict_retries;
        options
    }
}
