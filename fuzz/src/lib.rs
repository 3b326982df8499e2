//! What the targets share: their valid inputs, and what counts as a finding.

mod memory;
pub mod query;
pub mod summary;
pub mod table;

use std::path::PathBuf;
use std::{env, fs, panic, process};

/// Prepares a run: puts `samples` in the corpus, and makes any panic of our own code a finding.
pub fn start(samples: impl IntoIterator<Item = Vec<u8>>) {
    // A run on single files, which replays findings, has no corpus.
    if let Some(corpus) = env::args_os().skip(1).map(PathBuf::from).find(|path| path.is_dir()) {
        for (number, sample) in samples.into_iter().enumerate() {
            fs::write(corpus.join(format!("valid-{number}")), sample).unwrap();
        }
    }
    // The product turns some panics of its libraries into errors, so those count only if they
    // reach libFuzzer, whose own hook would abort on all. This also replaces the hook by which the
    // product hides what it catches, which making the samples has set.
    panic::set_hook(Box::new(|panic| {
        let is_ours = panic.location().is_some_and(|at| {
            at.file().contains("crates/skipstone") || PathBuf::from(at.file()).is_relative()
        });
        if is_ours || env::var_os("RUST_BACKTRACE").is_some() {
            eprintln!("{panic}\n{}", std::backtrace::Backtrace::capture());
        }
        if is_ours {
            process::abort();
        }
    }));
}
