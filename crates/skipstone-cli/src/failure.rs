//! Why a command ends early, and the message and exit status of each reason.

use arrow::error::ArrowError;
use skipstone::ErrorKind;

use crate::console;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

pub(crate) const WRONG_CALL: u8 = 2;

#[derive(Debug)]
pub(crate) enum Failure {
    /// The call is wrong whatever the data holds.
    WrongCall(String),
    Failed(String),
    /// The reader of standard output has all that it wants, so this is no error.
    ClosedPipe,
    Interrupted,
}

/// Ctrl-C drops `work`, which aborts its uploads. Ending the process at once would leave them.
pub(crate) async fn interruptible(work: impl Future<Output = Result<()>>) -> Result<()> {
    let _handling = crate::signals::HandlesInterrupts::new();
    tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Interrupted),
        outcome = work => outcome,
    }
}

impl Failure {
    pub(crate) fn wrong_call(message: impl Into<String>) -> Self {
        Self::WrongCall(message.into())
    }

    /// Prints the message, if there is one, and returns the exit status.
    pub(crate) fn report(self) -> u8 {
        let (message, status) = match self {
            Self::WrongCall(message) => (message, WRONG_CALL),
            Self::Failed(message) => (message, 1),
            Self::ClosedPipe => return 0,
            Self::Interrupted => ("interrupted".into(), 130),
        };
        console::tell(&format!("error: {message}"));
        status
    }

    fn printing(error: impl std::error::Error) -> Self {
        Self::Failed(format!("cannot print the result: {error}"))
    }
}

impl From<skipstone::Error> for Failure {
    fn from(error: skipstone::Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidArgument => Self::WrongCall(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<clap::Error> for Failure {
    /// Keeps the complaint and its tips, and drops the usage that follows them.
    fn from(error: clap::Error) -> Self {
        let text = error.to_string();
        let paragraphs = text.strip_prefix("error: ").unwrap_or(&text).split("\n\n");
        let kept: Vec<_> = paragraphs
            .take_while(|part| !part.starts_with("Usage:") && !part.starts_with("For more"))
            .map(str::trim)
            .collect();
        Self::WrongCall(format!("{} (see --help)", kept.join("; ")))
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        Self::printing(error)
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::printing(error)
    }
}
