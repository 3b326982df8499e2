//! What a commit does to a table beside its rows: its config, its order and its ledgers.

use super::options::require_few;
use super::{Action, Change, Operation};
use crate::manifest::{Entries, Ledger, LedgerFile, Manifest, check_config, envelope};
use crate::{Error, ErrorKind, Io, Result, Store};

/// How many entries of a ledger a manifest lists itself before they move to a file.
const RECENT_ENTRIES: usize = 16;

/// At least so many tokens are remembered. A write with a token reads them all.
const REMEMBERED_TOKENS: usize = 10_000;

impl Change {
    pub(super) async fn apply_settings(
        &mut self,
        store: &Store,
        next: &mut Manifest,
    ) -> Result<()> {
        let mut loaded = Entries::new();
        for action in &self.actions {
            match action {
                Action::SetOrder(order) => next.order = order.clone(),
                Action::Configure(pairs) => {
                    let wrong_call = |reason| Error::new(ErrorKind::InvalidArgument, reason);
                    check_config(&pairs.values).map_err(wrong_call)?;
                    pairs.apply(&mut next.config);
                    require_few("the config", &next.config)?;
                }
                Action::SetMetadata(pairs) => {
                    pairs.apply(&mut next.metadata);
                    require_few("the metadata", &next.metadata)?;
                }
                Action::RecordLoad { files, must_be_new } => {
                    let paths = Vec::from_iter(files.keys().map(String::as_str));
                    if *must_be_new
                        && next.loaded.find(store, &paths).await?.iter().any(Option::is_some)
                    {
                        let message = "another writer has loaded one of the files meanwhile";
                        return Err(Error::new(ErrorKind::AlreadyExists, message));
                    }
                    loaded.extend(files.iter().map(|(path, it)| (Ledger::key(path), it.clone())));
                }
                _ => {}
            }
        }
        if self.operation == Operation::Alter {
            next.order.take_if(|order| order.among(&next.columns).is_none());
        }
        self.record(store, &mut next.loaded, loaded, usize::MAX).await?;
        let token =
            self.options.token.as_ref().map(|it| (Ledger::key(it), next.version.to_string()));
        self.record(store, &mut next.tokens, Entries::from_iter(token), REMEMBERED_TOKENS).await
    }

    /// Adds `entries` to a `ledger` that may forget all but so many of the last.
    async fn record(
        &mut self,
        store: &Store,
        ledger: &mut Ledger,
        entries: Entries,
        remembered: usize,
    ) -> Result<()> {
        ledger.recent.extend(entries);
        if ledger.recent.len() < RECENT_ENTRIES {
            return Ok(());
        }
        let mut sealed = std::mem::take(&mut ledger.recent);
        // A look reads every file, so small ones merge.
        let is_small = |last: &LedgerFile, sealed: &Entries| {
            last.entries <= 2 * sealed.len() && last.entries < remembered / 2
        };
        while let Some(last) = ledger.files.pop_if(|last| is_small(last, &sealed)) {
            let mut merged: Entries = envelope::read(store, &last.path, &Io::default()).await?;
            merged.append(&mut sealed);
            sealed = merged;
        }
        let path = self.put(store, "_fragments", "ledger", envelope::seal(&sealed)?).await?;
        ledger.files.push(LedgerFile { path, entries: sealed.len() });
        while ledger.files[1..].iter().map(|file| file.entries).sum::<usize>() >= remembered {
            ledger.files.remove(0);
        }
        Ok(())
    }
}
