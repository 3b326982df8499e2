//! Several changes as one version. Their files are written at once, and their manifests kept in memory.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::datatypes::SchemaRef;
use futures::{StreamExt, TryStreamExt};

use super::{Change, Committed, Operation};
use crate::manifest::check::Body;
use crate::manifest::{Columns, DEFAULT_ZONE_ROWS, Manifest, Sources, View, trust};
use crate::table::{Unstored, require_room};
use crate::write::fit::table_schema;
use crate::{CommitOptions, Error, ErrorKind, Io, Result, Store, Table};

const LOOKS_IN_FLIGHT: usize = 32;

/// What the versions of one draft share.
#[derive(Debug)]
pub(crate) struct Draft {
    /// The commit that it began on, which must still be the latest when it lands.
    began_on: Option<String>,
    /// What the history will say of it.
    pub(super) operation: &'static str,
    written: Mutex<Vec<String>>,
}

impl Draft {
    fn begin(began_on: Option<&Table>, operation: &'static str) -> Arc<Unstored> {
        let began_on = began_on.map(|table| table.commit_id().into());
        Arc::new(Unstored::Draft(Self { began_on, operation, written: Mutex::default() }))
    }

    fn take_files(&self) -> Vec<String> {
        std::mem::take(&mut self.written.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn require_base(&self, store: &Store, latest: Option<&Table>) -> Result<()> {
        if self.began_on.as_deref() == latest.map(Table::commit_id) {
            return Ok(());
        }
        let message = format!(
            "conflict: nothing was written to `{}`, because another writer has changed it meanwhile",
            store.uri()
        );
        Err(Error::new(ErrorKind::Conflict, message))
    }
}

impl Table {
    pub(crate) fn draft(&self) -> Option<&Draft> {
        match self.unstored.as_deref()? {
            Unstored::Draft(draft) => Some(draft),
            Unstored::Ahead(_) => None,
        }
    }

    /// The same rows. No one else sees what is changed through it, until [`Self::commit_draft`].
    #[must_use]
    pub fn begin_draft(&self) -> Self {
        if self.draft().is_some() {
            return self.clone();
        }
        let mut table = self.stored();
        table.unstored = Some(Draft::begin(Some(&table), "transaction"));
        table
    }

    /// A draft of an empty table of `schema` at `store`. It takes the place of the `replaced` one,
    /// which may be a draft, and without that needs the name to be free.
    pub async fn draft_table(
        store: &Store,
        replaced: Option<&Self>,
        schema: &SchemaRef,
    ) -> Result<Self> {
        let base = match replaced {
            Some(replaced) => {
                replaced.require_own_rows()?;
                Some(replaced.clone())
            }
            None => {
                require_room(store, false).await?;
                Self::open_entry(store).await?
            }
        };
        if replaced.is_none() && base.as_ref().is_some_and(|base| !base.is_dropped()) {
            return Err(Error::new(
                ErrorKind::Conflict,
                format_args!("conflict: another writer has made `{}`", store.uri()),
            ));
        }
        let zone_rows = replaced.map_or(DEFAULT_ZONE_ROWS, |it| it.manifest.zone_rows);
        let mut change =
            Change::new(Operation::Overwrite, Columns::new(table_schema(schema)?), zone_rows);
        let mut table =
            Self::new(store, change.apply_to(store, base.as_ref()).await?, Io::default());
        let operation = if replaced.is_some() { "overwrite" } else { "create" };
        let going_on =
            replaced.filter(|it| it.draft().is_some()).and_then(|it| it.unstored.clone());
        table.unstored = going_on.or_else(|| Some(Draft::begin(base.as_ref(), operation)));
        Ok(table)
    }

    /// This empty draft as a view of `sql`. One that names files has the `base` of their paths.
    #[must_use]
    pub fn into_view(mut self, sql: String, base: Option<String>) -> Self {
        let mut view = View { sql, base, signature: None };
        if view.base.is_some() {
            view.signature =
                trust::sign(&self.manifest, &BTreeSet::from([view.signed_text()])).pop();
        }
        Arc::make_mut(&mut self.manifest).naming.view = Some(view);
        self
    }

    /// Whether it is a view that names files, and this user wrote it.
    pub fn is_own_view_of_files(&self) -> bool {
        let Some(view) = self.view() else { return false };
        let mut sources = Sources::default();
        sources.signatures.extend(view.signature.clone());
        trust::Trust::new(&self.manifest, &sources, BTreeSet::new()).is_signed(&view.signed_text())
    }

    /// Makes all of its draft the next version, unless another writer has committed since it began.
    pub async fn commit_draft(&self, options: &CommitOptions) -> Result<Committed> {
        let Some(draft) =
            self.draft().filter(|it| it.began_on.as_deref() != Some(self.commit_id()))
        else {
            let mut table = self.clone();
            table.unstored.take_if(|it| matches!(**it, Unstored::Draft(_)));
            return Ok(Committed::nothing(&table));
        };
        let mut change = Change::to(self, Operation::Transaction);
        change.options = options.clone();
        change.written = draft.take_files();
        let prepared = self.require_written(&change.written).await;
        change.commit(prepared, &self.store, Some(self.clone())).await
    }

    /// A draft can stay open until a vacuum takes its files for orphans.
    async fn require_written(&self, written: &[String]) -> Result<()> {
        if written.is_empty() {
            return Ok(());
        }
        let written = BTreeSet::from_iter(written);
        let snapshot = self.snapshot(&Io::default()).await?;
        let metadata = self.manifest.metadata_files(&self.store).await?;
        let of_fragments = snapshot.fragments().iter().flat_map(|fragment| fragment.own_files());
        let needed = metadata.iter().chain(of_fragments).filter(|it| written.contains(it));
        let looks = Vec::from_iter(needed.map(|path| self.store.exists(path)));
        if futures::stream::iter(looks)
            .buffer_unordered(LOOKS_IN_FLIGHT)
            .try_all(std::future::ready)
            .await?
        {
            return Ok(());
        }
        let message = format!(
            "conflict: nothing was written to `{}`, because a vacuum has removed the new files",
            self.store.uri()
        );
        Err(Error::new(ErrorKind::Conflict, message))
    }

    /// Removes the files of its draft.
    pub async fn abandon_draft(&self) {
        if let Some(draft) = self.draft() {
            self.store.discard(&draft.take_files()).await;
        }
    }
}

impl Change {
    /// As landing, for a change that has `read` a `draft`.
    pub(super) async fn add_to_draft(&mut self, read: &Table, draft: &Draft) -> Result<Table> {
        let store = &read.store;
        let manifest: Manifest = self.apply_to(store, Some(read)).await?;
        manifest.check().map_err(|reason| {
            Error::input(format_args!("cannot write to `{}`: {reason}", store.uri()))
        })?;
        draft.written.lock().unwrap_or_else(PoisonError::into_inner).append(&mut self.written);
        let mut table = Table::new(store, manifest, Io::default());
        table.unstored.clone_from(&read.unstored);
        Ok(table)
    }
}
