use arrow::error::ArrowError;

/// The result of building or searching an index.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an index could not be built or searched.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Stored bytes are not what was written.
    #[error("`{file}` is damaged: {reason}")]
    Damaged {
        /// The file that holds the bytes.
        file: String,
        /// What is wrong with them.
        reason: String,
    },
    /// The source of the bytes failed.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
    /// An array does not have the shape that its type promises.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
    /// A temporary file failed.
    #[error("cannot use the temporary folder: {0}")]
    Temporary(#[from] std::io::Error),
    /// The kind of index cannot be on keys of these types, or on so many.
    #[error("the index does not fit its keys")]
    Misfit,
    /// An option is unknown, or has a wrong value.
    #[error("{0}")]
    Option(String),
    /// The values do not suit the kind of index.
    #[error("{0}")]
    Unsuited(String),
    /// An index gave a lower bound above its upper bound.
    #[error("an index contradicted itself: {0}")]
    Contradiction(#[from] skipstone_mask::NotNested),
}
