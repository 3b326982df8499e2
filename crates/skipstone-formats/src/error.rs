//! The crate's error, and how users' text appears in messages.

use std::fmt::Display;
use std::io;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What the user does next about an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// A path does not exist, or a folder holds no data file.
    NotFound,
    /// A file is damaged, malformed or ambiguous, or the files do not fit together.
    InvalidInput,
    /// The call was wrong: an unknown option, a bad value or no path.
    InvalidOption,
    /// The operating system refused a read.
    Io,
}

/// A failure to read, as one line that names the file.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// Whether it is about a line that may be no part of a CSV file's table.
    pub(crate) may_be_footer: bool,
}

impl Error {
    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message, may_be_footer: false }
    }

    pub(crate) fn option(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidOption, message)
    }

    /// `file` is a name as [`crate::files::label`] gives it.
    pub(crate) fn input(file: &str, problem: impl Display) -> Self {
        Self::new(ErrorKind::InvalidInput, format!("cannot read {file}: {problem}"))
    }

    pub(crate) fn at(file: &str, line: u64, problem: impl Display) -> Self {
        Self::input(file, format_args!("line {line}: {problem}"))
    }

    pub(crate) fn perhaps_a_footer(self) -> Self {
        Self { may_be_footer: true, ..self }
    }

    pub(crate) fn map_message(self, change: impl FnOnce(&str) -> String) -> Self {
        Self { message: change(&self.message), ..self }
    }

    /// Decompressors report damage as I/O errors too, but theirs have no code of the system.
    pub(crate) fn io(file: &str, error: &io::Error) -> Self {
        let (kind, problem) = match error.kind() {
            io::ErrorKind::NotFound => (ErrorKind::NotFound, "no such file or folder".to_owned()),
            _ if error.raw_os_error().is_some() => (ErrorKind::Io, error.to_string()),
            _ => (ErrorKind::InvalidInput, format!("it is damaged or cut short ({error})")),
        };
        Self::new(kind, format!("cannot read {file}: {problem}"))
    }
}

/// Users' text between backticks, safe for a terminal and short.
pub(crate) fn shown(text: &str) -> String {
    format!("`{}`", printable(text, 60))
}

/// At most `limit` characters of `text`, with control and direction characters escaped.
pub(crate) fn printable(text: &str, limit: usize) -> String {
    let mut out = String::new();
    let mut chars = text.chars();
    for c in chars.by_ref().take(limit) {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    if chars.next().is_some() {
        out.push_str("...");
    }
    out
}

/// `1 row`, `2 rows`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Runs `work` and turns a panic into an error, since decoders panic on some damaged files.
pub(crate) fn contained<T>(file: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    skipstone_files::catch_panic(work).unwrap_or_else(|cause| {
        let cause = printable(&cause, 200);
        Err(Error::input(file, format_args!("it is damaged, and its decoder failed ({cause})")))
    })
}
