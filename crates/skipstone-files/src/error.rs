use std::fmt::Display;

use arrow::error::ArrowError;
use parquet::errors::ParquetError;

/// The result of anything that Skipstone does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Errors, sorted by what the user does next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Name a table, version or file that exists.
    NotFound,
    /// Choose another place, or a mode that appends or overwrites.
    AlreadyExists,
    /// Mend the data or the query.
    InvalidInput,
    /// Ask for a row that exists.
    OutOfRange,
    /// Mend the call.
    InvalidArgument,
    /// Another writer got there first: look at the table again, and retry.
    Conflict,
    /// A file is not what was written or adopted: put it back.
    Damaged,
    /// Use another type, or a later release.
    Unsupported,
    /// The rows do not fit one Arrow array: ask for fewer at a time.
    TooLarge,
    /// The work cannot spill: raise the memory limit, or ask for less at a time.
    OutOfMemory,
    /// The storage failed: see to it, and retry.
    Io,
    /// A fault in Skipstone: report it.
    Internal,
}

/// What went wrong, in one message that names the cause.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error of `kind` that reads as `message`.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// What the user can do about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The same error, led by what was being done.
    #[must_use]
    #[doc(hidden)]
    pub fn context(self, doing: impl Display) -> Self {
        Self::new(self.kind, format_args!("{doing}: {self}"))
    }

    /// A fault in the data.
    #[doc(hidden)]
    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// A file that is not what was written.
    #[doc(hidden)]
    pub fn damaged(file: &str, reason: impl Display) -> Self {
        Self::new(ErrorKind::Damaged, format_args!("`{file}` is damaged: {reason}"))
    }

    /// A fault of ours, and not of the input.
    #[doc(hidden)]
    pub fn internal(message: impl Display) -> Self {
        Self::new(ErrorKind::Internal, format_args!("internal error: {message}"))
    }

    /// For a buffer that the allocator refused.
    #[doc(hidden)]
    pub fn out_of_memory() -> Self {
        Self::new(
            ErrorKind::OutOfMemory,
            "some values need more than the process's memory limit allows",
        )
    }

    /// Finds one of our errors inside another library's, or else wraps theirs.
    #[doc(hidden)]
    pub fn recover(error: &(dyn std::error::Error + 'static), otherwise: ErrorKind) -> Self {
        let mut chain = std::iter::successors(Some(error), |error| error.source());
        // An I/O error leaves the error that it wraps out of the chain.
        let ours = chain.find_map(|error| match error.downcast_ref::<std::io::Error>() {
            Some(wrapper) => wrapper.get_ref()?.downcast_ref::<Self>(),
            None => error.downcast_ref::<Self>(),
        });
        ours.cloned().unwrap_or_else(|| Self::new(otherwise, error))
    }
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        match error {
            object_store::Error::NotFound { path, .. } => {
                Self::new(ErrorKind::NotFound, format_args!("`{path}` does not exist"))
            }
            other => Self::recover(&other, ErrorKind::Io),
        }
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::recover(&error, ErrorKind::InvalidInput)
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::NYI(_) => Self::new(ErrorKind::Unsupported, error),
            _ => Self::recover(&error, ErrorKind::InvalidInput),
        }
    }
}

impl From<Error> for ParquetError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<skipstone_index::Error> for Error {
    fn from(error: skipstone_index::Error) -> Self {
        match error {
            skipstone_index::Error::Source(source) => Self::recover(&*source, ErrorKind::Io),
            skipstone_index::Error::Damaged { .. } => Self::new(ErrorKind::Damaged, error),
            skipstone_index::Error::Unsuited(_) | skipstone_index::Error::Misfit => {
                Self::input(error)
            }
            skipstone_index::Error::Option(_) => Self::new(ErrorKind::InvalidArgument, error),
            skipstone_index::Error::Temporary(_)
            | skipstone_index::Error::Arrow(ArrowError::IoError(..)) => {
                Self::new(ErrorKind::Io, error)
            }
            _ => Self::internal(error),
        }
    }
}
