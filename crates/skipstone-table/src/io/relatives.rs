//! Other places with all the settings of a store.

use std::sync::Arc;

use object_store::memory::InMemory;
use object_store::path::{Path, PathPart};

use super::Store;
use crate::{Error, Result};

impl Store {
    /// The last part of its path.
    pub fn table_name(&self) -> &str {
        self.root.filename().unwrap_or_default()
    }

    pub(crate) fn child(&self, name: &str) -> Result<Self> {
        let root = self.root.clone().join(PathPart::parse(name).map_err(Error::input)?);
        Ok(self.moved(root, self.name(name)))
    }

    pub(crate) fn parent(&self) -> Self {
        let root: Path = self.root.parent().unwrap_or_default();
        let given = self.uri.trim_end_matches('/').strip_suffix(&format!("/{}", self.table_name()));
        let uri = given.map_or_else(|| self.location(&root), String::from);
        self.moved(root, uri)
    }

    fn moved(&self, root: Path, uri: String) -> Self {
        let mut store = self.clone();
        store.root = root;
        store.uri = uri.into();
        store
    }

    /// As [`Self::beside`], with all that a table needs.
    pub fn beside_as_table(&self, location: &str) -> Result<Self> {
        let mut store = self.beside(location)?;
        store.compiler.clone_from(&self.compiler);
        store.find_table = self.find_table;
        Ok(store)
    }

    /// A new place in memory.
    #[must_use]
    pub fn in_memory(&self) -> Self {
        let mut store = self.moved("table".into(), "memory://".into());
        store.objects = Arc::new(InMemory::new());
        store.is_local = false;
        store
    }
}
