//! The `skipstone` command, as a library so that other programs can carry it.

mod bar;
mod command;
mod committing;
mod console;
mod failure;
mod following;
mod grid;
mod inputs;
mod output;
mod reading;
mod script;
mod session;
mod shell;
mod signals;

use std::ffi::OsString;

use clap::Parser;
use clap::error::ErrorKind;

use crate::command::Command;
use crate::failure::{Failure, Result};

/// Runs the command and returns its exit status: 0, 1 for a failure, or 2 for a wrong call.
///
/// The first of `args` is the program's name. The command owns the process's standard streams and
/// may handle its signals. It starts its own runtime, so call it from outside any other.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    silence_caught_panics();
    keep_freed_blocks();
    let outcome = match Command::try_parse_from(args) {
        Ok(command) => execute(command),
        Err(error) => match error.kind() {
            ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => {
                error.print().map_err(console::write_failure)
            }
            ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
                console::tell_lines(&error.to_string());
                return failure::WRONG_CALL;
            }
            _ => Err(error.into()),
        },
    };
    outcome.map_or_else(Failure::report, |()| 0)
}

/// Decoders panic on some damaged files. That becomes an error, which is all that users should see.
pub fn silence_caught_panics() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        if !skipstone::internal::is_catching_panics() {
            usual(info);
        }
    }));
}

fn execute(command: Command) -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()
        .map_err(|error| Failure::Failed(format!("cannot start threads: {error}")))?;
    let outcome = runtime.block_on(command.run());
    runtime.block_on(skipstone::uploads_aborted());
    // Reads that a closed pipe or an error left behind are not worth waiting for.
    runtime.shutdown_background();
    outcome
}

/// Makes mimalloc give large blocks back to the system after the same short delay as small ones.
///
/// By default they go back at once, and the next hash table must then have its pages zeroed again.
pub fn keep_freed_blocks() {
    use mimalloc::sys::{mi_option_arena_purge_immediate_size, mi_option_set};
    const KIBIBYTES: std::ffi::c_long = 256 << 10;
    // SAFETY: it only stores a number, and is called before any thread of ours starts.
    unsafe { mi_option_set(mi_option_arena_purge_immediate_size, KIBIBYTES) };
}
