//! `skipstone completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Command;
use crate::console;
use crate::failure::Result;

const EXAMPLES: &str = "\
Examples:
  source <(skipstone completions bash)
  skipstone completions zsh > ~/.zfunc/_skipstone
  skipstone completions fish > ~/.config/fish/completions/skipstone.fish";

/// Print a script that lets a shell complete subcommands and options
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Completions {
    /// The shell to print it for
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "skipstone", &mut script);
        console::print(script)
    }
}
