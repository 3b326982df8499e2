use chrono::{DateTime, Utc};

/// A way to name a version.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum At {
    /// By its number.
    Version(u64),
    /// By a tag.
    Tag(String),
    /// The one that was the latest at this time.
    Time(DateTime<Utc>),
}

impl From<u64> for At {
    fn from(version: u64) -> Self {
        Self::Version(version)
    }
}

/// A number, else a date or time, which is UTC unless it has an offset, else a tag.
impl From<&str> for At {
    fn from(text: &str) -> Self {
        match (text.parse(), arrow::compute::kernels::cast_utils::string_to_datetime(&Utc, text)) {
            (Ok(version), _) => Self::Version(version),
            (_, Ok(time)) => Self::Time(time),
            _ => Self::Tag(text.into()),
        }
    }
}
