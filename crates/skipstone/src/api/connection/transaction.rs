//! BEGIN, COMMIT and ROLLBACK: the changes to one table stay in a draft of it.

use skipstone_table::{Store, Table};

use super::{Connection, is_same_place};
use crate::{CommitOptions, Error, ErrorKind, Result};

#[derive(Debug, Default)]
pub(super) struct OpenTransaction {
    /// The version at which it first saw each table.
    read: Vec<Table>,
    draft: Option<Table>,
    /// The statements after a failed one must not land without it.
    has_failed: bool,
}

fn wrong(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

impl Connection {
    /// Whether a BEGIN has had no COMMIT or ROLLBACK yet.
    pub fn is_in_transaction(&self) -> bool {
        self.state().transaction.is_some()
    }

    pub(super) fn begin(&self) -> Result<()> {
        let transaction = &mut self.state().transaction;
        if transaction.is_some() {
            return Err(wrong("a transaction has begun already"));
        }
        *transaction = Some(OpenTransaction::default());
        Ok(())
    }

    fn end(&self) -> Result<OpenTransaction> {
        self.state().transaction.take().ok_or_else(|| wrong("no transaction has begun"))
    }

    /// Gives the new version, if a table was to be changed.
    pub(super) async fn commit(&self, options: &CommitOptions) -> Result<Option<Table>> {
        let OpenTransaction { draft, has_failed, .. } = self.end()?;
        if has_failed {
            abandon(draft).await;
            return Err(wrong("a statement of the transaction failed, so it is rolled back"));
        }
        let Some(draft) = draft else { return Ok(None) };
        Ok(Some(draft.commit_draft(options).await?.table))
    }

    pub(super) async fn roll_back(&self) -> Result<()> {
        abandon(self.end()?.draft).await;
        Ok(())
    }

    /// For a statement that has failed before it could be executed.
    #[doc(hidden)]
    pub fn fail_transaction(&self) {
        self.state().transaction.iter_mut().for_each(|open| open.has_failed = true);
    }

    /// A statement counts as failed until it is known to be done, since its future may be dropped.
    pub(super) fn start_statement(&self) -> Result<()> {
        let Some(open) = &mut self.state().transaction else { return Ok(()) };
        if std::mem::replace(&mut open.has_failed, true) {
            return Err(wrong("a statement of the transaction has failed: end it with ROLLBACK"));
        }
        Ok(())
    }

    pub(super) fn finish_statement(&self) {
        self.state().transaction.iter_mut().for_each(|open| open.has_failed = false);
    }

    /// What the transaction has under `name`, for which the `stored` table has been found.
    pub(super) fn seen_in_transaction(
        &self,
        name: &str,
        stored: Option<&Table>,
        sees_temporary: bool,
    ) -> Option<Table> {
        let seen = {
            let state = self.state();
            let open = state.transaction.as_ref()?;
            Vec::from_iter(open.draft.iter().chain(&open.read).cloned())
        };
        seen.into_iter().find(|seen| {
            let is_temporary = self.is_temporary(seen);
            let has_name = seen.store().table_name().eq_ignore_ascii_case(name)
                && (sees_temporary || !is_temporary);
            match stored {
                Some(stored) if is_same_place(stored.store(), seen.store()) => true,
                Some(stored) => has_name && is_temporary && !self.is_temporary(stored),
                None => has_name,
            }
        })
    }

    /// Has the transaction, if there is one, go on seeing this version.
    pub(super) fn pin(&self, table: Table) -> Table {
        self.state().transaction.iter_mut().for_each(|open| open.read.push(table.clone()));
        table
    }

    /// Puts the draft in the place of its table among `tables`, or adds it.
    pub(super) fn with_draft(&self, tables: &mut Vec<Table>) {
        if let Some(draft) = self.state().transaction.as_ref().and_then(|open| open.draft.clone()) {
            tables.retain(|table| !is_same_place(table.store(), draft.store()));
            tables.push(draft);
        }
    }

    /// Fails if a transaction has changed another table than the one at `store`.
    pub(super) fn admit(&self, store: &Store) -> Result<()> {
        match self.state().transaction.as_ref().and_then(|open| open.draft.as_ref()) {
            Some(draft) if !is_same_place(draft.store(), store) => {
                let message = format!(
                    "a transaction changes one table, and this one has changed `{}`: it cannot change `{}` too",
                    draft.store().table_name(),
                    store.table_name()
                );
                Err(Error::new(ErrorKind::Unsupported, message))
            }
            _ => Ok(()),
        }
    }

    /// Has the transaction, if there is one, go on from the `draft` that a statement has left.
    pub(super) fn keep(&self, draft: &Table) {
        self.state().transaction.iter_mut().for_each(|open| open.draft = Some(draft.clone()));
    }

    pub(super) fn refuse_in_transaction(&self, statement: &str) -> Result<()> {
        if self.is_in_transaction() {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format_args!("{statement} cannot be part of a transaction"),
            ));
        }
        Ok(())
    }
}

async fn abandon(draft: Option<Table>) {
    if let Some(draft) = draft {
        draft.abandon_draft().await;
    }
}
