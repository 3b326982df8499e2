//! Other places with all the settings of a store.

use std::sync::Arc;

use object_store::path::{Path, PathPart};

use super::Store;
use crate::{Error, ErrorKind, Result};

impl Store {
    /// The last part of its path.
    pub fn table_name(&self) -> &str {
        self.root.filename().unwrap_or_default()
    }

    pub(crate) fn child(&self, name: &str) -> Result<Self> {
        let root = self.root.clone().join(PathPart::parse(name).map_err(Error::input)?);
        Ok(Self { root, uri: self.name(name).into(), ..self.clone() })
    }

    pub(crate) fn parent(&self) -> Self {
        let root: Path = self.root.parent().unwrap_or_default();
        let given = self.uri.trim_end_matches('/').strip_suffix(&format!("/{}", self.table_name()));
        let uri = given.map_or_else(|| self.location(&root), String::from);
        Self { root, uri: uri.into(), ..self.clone() }
    }

    /// A new, private folder in the local `parent`. It is removed once no store in it is left.
    pub fn temporary(&self, parent: &std::path::Path) -> Result<Self> {
        let failed = |error: &dyn std::fmt::Display| {
            let message = format!("cannot make a temporary table in `{}`: {error}", parent.display());
            Error::new(ErrorKind::Io, message)
        };
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("skipstone-").tempdir_in(parent).map_err(|it| failed(&it))?;
        let path = folder.path().to_str().ok_or_else(|| failed(&"its name is not UTF-8"))?;
        let mut store = self.beside(path)?;
        store.compiler.clone_from(&self.compiler);
        store.find_table = self.find_table;
        store.temporary = Some(Arc::new(folder));
        Ok(store)
    }
}
