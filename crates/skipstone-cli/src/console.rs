//! Standard output, for results, and standard error, for everything else.

use std::collections::BTreeMap;
use std::env;
use std::io::{self, IsTerminal, Write};

use serde_json::Value;
use skipstone::internal::{counted, escape, escape_json, escape_lines};

use crate::failure::{Failure, Result};

/// A folder of thousands of files can give the same note for each.
const MOST_ALIKE_NOTES: usize = 3;

/// The columns of the terminal, or 80 if standard output is none.
pub(crate) fn width() -> usize {
    ::console::Term::stdout().size_checked().map_or(80, |(_, columns)| columns.into())
}

/// Whether standard output is a terminal that shows colour, and `NO_COLOR` does not forbid it.
pub(crate) fn has_colour() -> bool {
    io::stdout().is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Writes `bytes` to standard output as they are.
pub(crate) fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()).map_err(write_failure)
}

/// Prints text that may hold users' names and values.
pub(crate) fn print_lines(text: &str) -> Result<()> {
    print(escape_lines(text))
}

/// Prints `value` on one line.
pub(crate) fn print_json(value: &Value) -> Result<()> {
    print(escape_json(&format!("{value}\n")))
}

pub(crate) fn write_failure(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::Failed(format!("cannot write to standard output: {error}")),
    }
}

/// Writes `message` to standard error as one line.
pub(crate) fn tell(message: &str) {
    let lines = message.lines().map(str::trim);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    tell_lines(&lines.join(" "));
}

pub(crate) fn tell_lines(text: &str) {
    // A failure here has nowhere to be reported, and must not undo work that succeeded.
    let _ = io::stderr().write_all(escape_lines(text).as_bytes());
}

/// Prints every note, but only the first few of those that say one harmless thing of many files.
pub(crate) fn tell_notes(notes: &[String]) {
    let mut counts = BTreeMap::<&str, usize>::new();
    for note in notes {
        let said = note.split_once("`: ").map_or(&**note, |(_file, said)| said);
        let count = counts.entry(said).or_default();
        let tells_of_loss =
            ["passed over", "as NULL", "dropped"].iter().any(|it| said.contains(it));
        *count += usize::from(!tells_of_loss);
        if *count <= MOST_ALIKE_NOTES {
            tell(&format!("note: {note}"));
        }
    }
    for (said, count) in counts.into_iter().filter(|(_, count)| *count > MOST_ALIKE_NOTES) {
        tell(&format!("note: {}: {said}", counted((count - MOST_ALIKE_NOTES) as u64, "more file")));
    }
}

/// Says what a command did to a table, and the version that it left.
pub(crate) fn tell_version(summary: &str, table: &str, dataset: &skipstone::Dataset) {
    tell(&format!("{summary}; `{table}` is at version {}", dataset.version()));
    tell_notes(&Vec::from_iter(dataset.publish_failure().map(String::from)));
}

/// Prints `text` as one line, whatever it holds.
pub(crate) fn print_line(text: &str) -> Result<()> {
    print(format!("{}\n", escape(text)))
}
