//! The loop in which a change becomes a version.

use std::time::Instant;

use futures::future::BoxFuture;

use super::turn::{Claim, Turn};
use super::{Change, Committed, Operation, restore};
use crate::manifest::check::Body;
use crate::manifest::tags::Pin;
use crate::manifest::{Manifest, hint, versions};
use crate::{
    Error, ErrorKind, Fragment, Io, Result, Store, Table, folder, indexes, publish, vacuum,
};

/// A writer that has lost so many races for a version's number asks the others to wait.
const RACES_BEFORE_A_TURN: u32 = 3;
const MOST_RACES: u32 = 100;

/// Why a change has not become a version.
pub(crate) enum Failure {
    /// Its files are still there, and nothing names them.
    Refused(Error),
    /// It may have landed, so its files must stay.
    Unsure(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

/// One try's outcome.
enum Next {
    /// With the files of the change that it does not name.
    Version(Box<Manifest>, Vec<String>),
    /// This version has the change's token.
    Repeat(Table),
}

impl Change {
    /// Commits on top of `read`, or of whatever has come after it. If `prepared` is an error, or
    /// the change cannot land, its files are removed instead.
    pub(crate) fn commit(
        self,
        prepared: Result<()>,
        store: &Store,
        read: Option<Table>,
    ) -> BoxFuture<'_, Result<Committed>> {
        self.commit_pinned(prepared, store, read, None)
    }

    /// As [`Self::commit`], provided that `pin` still holds.
    pub(super) fn commit_pinned<'a>(
        mut self,
        prepared: Result<()>,
        store: &'a Store,
        read: Option<Table>,
        pin: Option<&'a Pin<'a>>,
    ) -> BoxFuture<'a, Result<Committed>> {
        Box::pin(async move {
            let landed = match prepared {
                Ok(()) => self.land(store, read.as_ref(), pin).await,
                Err(error) => Err(error.into()),
            };
            self.conclude(landed, store).await
        })
    }

    /// Removes its files, if it has certainly not `landed`.
    pub(crate) async fn conclude(
        &self,
        landed: Result<Committed, Failure>,
        store: &Store,
    ) -> Result<Committed> {
        match landed {
            Ok(committed) => Ok(committed),
            Err(Failure::Unsure(error)) => Err(error),
            Err(Failure::Refused(error)) => {
                store.uploads.aborted().await;
                store.discard(&self.written).await;
                Err(error)
            }
        }
    }

    /// As [`Self::commit_pinned`], but a failure leaves its files.
    pub(crate) fn land<'a>(
        &'a mut self,
        store: &'a Store,
        read: Option<&'a Table>,
        pin: Option<&'a Pin<'a>>,
    ) -> BoxFuture<'a, Result<Committed, Failure>> {
        Box::pin(async move {
            self.options.check()?;
            if read.is_some_and(Table::is_ahead) {
                return Err(Error::internal("a change must start from a stored version").into());
            }
            if let Some(read) = read.filter(|_| !self.defers_indexes) {
                Box::pin(indexes::cover_new_fragments(read, self, true)).await?;
            }
            if let Some(read) = read.filter(|_| self.operation != Operation::Transaction)
                && let Some(draft) = read.draft()
            {
                let table = Box::pin(self.add_to_draft(read, draft)).await?;
                return Ok(self.committed(table));
            }
            let mut turn = None;
            let mut landed = self.race(store, read, pin, &mut turn).await;
            if let Some(turn) = turn {
                turn.release().await;
            }
            if let Some(committed) = landed.as_mut().ok().filter(|it| !it.is_repeat) {
                Box::pin(publish::keep_current(read, &mut committed.table)).await;
                Box::pin(vacuum::when_due(&committed.table)).await;
            }
            landed
        })
    }

    /// Tries for the next version's number until it has one. It may take a `turn` for that.
    async fn race(
        &mut self,
        store: &Store,
        read: Option<&Table>,
        pin: Option<&Pin<'_>>,
        turn: &mut Option<Turn>,
    ) -> Result<Committed, Failure> {
        let given_turn = read.and_then(|read| read.turn.upgrade());
        for nth in 1..=MOST_RACES {
            let start = Instant::now();
            let has_turn = turn.is_some() || given_turn.is_some();
            let _in_place = folder::FolderLock::shared(store).await;
            let base = Box::pin(self.base(store, read, has_turn)).await?;
            let base = Box::pin(folder::settle_renaming(base)).await?;
            self.require_standing(store, read, base.as_ref()).await?;
            if let Some((read, base)) = read.zip(base.as_ref()) {
                Box::pin(self.fill_added_fragments(read, base)).await?;
            }
            let lasting = self.written.len();
            let (manifest, unused) = match Box::pin(self.next(store, read, base, pin)).await? {
                Next::Version(manifest, unused) => (*manifest, unused),
                Next::Repeat(latest) => {
                    store.discard(&self.written).await;
                    return Ok(Committed::repeat(&latest));
                }
            };
            if versions::create(store, &manifest).await.map_err(Failure::Unsure)? {
                store.discard(&unused).await;
                return Ok(self.committed(Table::new(store, manifest, Io::default())));
            }
            store.discard(&self.written.split_off(lasting)).await;

            let claim = Claim::new(start.elapsed(), true);
            if let Some(held) = turn.as_ref().or(given_turn.as_deref()) {
                held.renew(claim).await;
            } else if nth >= RACES_BEFORE_A_TURN {
                *turn = Turn::take(store, claim).await;
            }
        }
        let message = format!(
            "conflict: nothing was written to `{}`, because other writers came first {MOST_RACES} times",
            store.uri()
        );
        Err(Error::new(ErrorKind::Conflict, message).into())
    }

    fn committed(&self, table: Table) -> Committed {
        let mut own = Vec::from_iter(&self.fragments);
        if let Some((_, gathered)) = self.replacements().next().filter(|_| self.gathers) {
            own.drain(gathered);
        }
        let rows = own.iter().map(|one| one.live_rows()).sum();
        Committed { table, rows, fragments: own.len(), notes: Vec::new(), is_repeat: false }
    }

    /// The version to commit on, once no other writer has the turn. The one that the change has
    /// `read` may be long gone, or be of a table that was removed.
    async fn base(
        &self,
        store: &Store,
        read: Option<&Table>,
        has_turn: bool,
    ) -> Result<Option<Table>> {
        let latest = || async {
            match self.operation {
                Operation::Restore | Operation::Undrop => restore::base(store, read).await,
                Operation::Transaction => Table::open_entry(store).await,
                _ => Table::latest_or(store, read).await,
            }
        };
        if has_turn || read.is_none() {
            return latest().await;
        }
        let (base, has_waited) = futures::join!(latest(), Turn::wait(store, self.only_adds(read)));
        if has_waited { latest().await } else { base }
    }

    /// What this change makes of `base`.
    async fn next(
        &mut self,
        store: &Store,
        read: Option<&Table>,
        base: Option<Table>,
        pin: Option<&Pin<'_>>,
    ) -> Result<Next> {
        if let Some(pin) = pin {
            pin.require_held().await?;
        }
        hint::require_conditions(store).await?;
        let mut rebased = Default::default();
        if let Some(base) = base.as_ref().filter(|base| !base.is_dropped()) {
            if base.has_token(self.options.token.as_deref()).await? {
                return Ok(Next::Repeat(base.clone()));
            }
            self.respect_owner(read, base)?;
            rebased = self.rebase(read, base).await?;
        }
        if let Some(draft) = read.and_then(Table::draft) {
            draft.require_base(store, base.as_ref())?;
        }
        store.refuse_link(versions::FOLDER)?;
        self.refuse_own_files(store)?;
        let (manifest, unused) = self.apply(store, read, base.as_ref(), &rebased).await?;
        // Readers would refuse the table from here on.
        manifest.check().map_err(|reason| {
            Error::input(format_args!("cannot write to `{}`: {reason}", store.uri()))
        })?;
        Ok(Next::Version(Box::new(manifest), unused))
    }

    /// Refuses to adopt a file that a vacuum would take for one that the table wrote.
    fn refuse_own_files(&self, store: &Store) -> Result<()> {
        let inside = format!("{}/", store.own_location());
        let is_own = |one: &&Fragment| {
            one.is_adopted() && one.path.strip_prefix(&inside).is_some_and(Store::is_own_path)
        };
        self.fragments.iter().find(is_own).map_or(Ok(()), |Fragment { path, .. }| {
            let reason = "a vacuum would take it for the table's own, so move it out of the table";
            Err(Error::input(format_args!("cannot adopt `{path}`: {reason}")))
        })
    }
}
