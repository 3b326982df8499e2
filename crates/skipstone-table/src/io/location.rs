//! How a caller names a place.

use std::collections::BTreeMap;
use std::fmt;

use crate::{Error, ErrorKind, Result};

/// A path or a URL, with the settings of its object store. Text converts to one.
///
/// The URLs are `s3://`, `gs://`, `az://`, `https://`, `file://` and `memory://`. Settings that are not given come from
/// the environment.
#[derive(Clone, PartialEq, Eq)]
pub struct Location {
    pub(super) uri: String,
    pub(super) options: BTreeMap<String, String>,
}

impl Location {
    /// The name after `memory://`, if it is such a URL.
    #[doc(hidden)]
    pub fn memory_name(&self) -> Option<&str> {
        self.uri.strip_prefix("memory://")
    }

    /// Adds settings, such as `aws_endpoint`. They also hold for the files that a table adopts or
    /// loads, and are never stored.
    #[must_use]
    pub fn storage_options<K: Into<String>, V: Into<String>>(
        mut self,
        options: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        let pair = |(key, value): (K, V)| (key.into().to_ascii_lowercase(), value.into());
        self.options.extend(options.into_iter().map(pair));
        self
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Location {
    fn from(uri: &T) -> Self {
        uri.as_ref().to_owned().into()
    }
}

impl From<String> for Location {
    fn from(uri: String) -> Self {
        Self { uri, options: BTreeMap::new() }
    }
}

/// The values of the settings may be secret.
impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Location")
            .field("uri", &self.uri)
            .field("options", &self.options.keys())
            .finish()
    }
}

/// Whether `path` is `place`, or lies below it.
pub(crate) fn is_within(path: &str, place: &str) -> bool {
    let rest = path.strip_prefix(place.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// URLs are stored, and quoted in messages.
pub(crate) fn refuse_credentials(uri: &str) -> Result<()> {
    let authority = uri.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    if uri.starts_with("https://") && uri.contains(['?', '#']) {
        let message = "an https:// URL must have no `?` or `#`, since what follows may be a secret";
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    let is_signed = || {
        uri.split_once('?').is_some_and(|(_, query)| {
            ["X-Amz-", "X-Goog-", "sig="].iter().any(|mark| query.contains(mark))
        })
    };
    if authority.is_some_and(|name| {
        name.contains(['@', '?']) || name.contains(':') && uri.contains('@') || is_signed()
    }) {
        let message = "a URL must hold no credentials: give them as storage options";
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    Ok(())
}
