//! The place of a source.

use url::Url;

use super::Source;
use crate::io::refuse_credentials;
use crate::{Error, ErrorKind, Result, Store, blocking};

/// Whether `text` names a table in an Iceberg REST catalog.
pub fn is_catalog_url(text: &str) -> bool {
    text.starts_with("iceberg+https://") || text.starts_with("iceberg+http://")
}

/// What `adopt` is given.
#[derive(Debug, Clone)]
pub enum SourcePlace {
    /// A file, a folder or a glob.
    Files(Store),
    /// A table in a catalog.
    Catalog {
        /// With `iceberg+` before its scheme.
        url: Url,
        /// Has the storage options.
        beside: Store,
    },
}

impl From<Store> for SourcePlace {
    fn from(store: Store) -> Self {
        Self::Files(store)
    }
}

impl SourcePlace {
    /// The place that `text` names, with the storage options of `store`.
    pub fn beside(store: &Store, text: &str) -> Result<Self> {
        if !is_catalog_url(text) {
            return store.beside(text).map(Self::Files);
        }
        refuse_credentials(text)?;
        // The URL is not quoted, since its query may hold a secret.
        let refuse = |reason: &dyn std::fmt::Display| {
            let message = format!("cannot use the URL of the catalog: {reason}");
            Error::new(ErrorKind::InvalidArgument, message)
        };
        let url = Url::parse(text).map_err(|error| refuse(&error))?;
        if url.query_pairs().any(|(name, _)| name != "warehouse") || url.fragment().is_some() {
            return Err(refuse(&"only `?warehouse=` may follow the table's name"));
        }
        Ok(Self::Catalog { url, beside: store.clone() })
    }

    /// How a manifest names it.
    pub fn location(&self) -> String {
        match self {
            Self::Files(store) => store.own_location(),
            Self::Catalog { url, .. } => url.to_string(),
        }
    }

    /// The table that is here, if `store` was lent the means to find one.
    pub(crate) async fn table(&self, store: &Store) -> Result<Option<Box<dyn Source>>> {
        let Some(find) = store.find_table else { return Ok(None) };
        let place = self.clone();
        blocking(move || find(place)).await
    }
}
