//! Where later versions of a table have seen its adopted files.

use std::collections::{HashMap, HashSet};

use futures::{StreamExt, TryStreamExt};

use crate::io::Record;
use crate::manifest::{Columns, Manifest, versions};
use crate::{ErrorKind, Fragment, Io, Result, Snapshot, Store};

#[derive(Debug, Default)]
pub(super) struct Moves {
    /// The commit id of the newest version that was asked.
    latest: Option<String>,
    /// By the digest of the tail.
    by_content: HashMap<String, Vec<Record>>,
    /// For fragments of the first release, whose content only later versions have recorded.
    by_id: HashMap<u32, Record>,
}

impl Moves {
    /// The files that may be that of `fragment`.
    pub(super) fn of(&self, fragment: &Fragment, recorded: &Record) -> &[Record] {
        match &recorded.content {
            Some(content) => self.by_content.get(&content.tail).map_or(&[], Vec::as_slice),
            None => self.by_id.get(&fragment.id).map_or(&[], std::slice::from_ref),
        }
    }

    /// A file that is one of `fragments` stands in for no other of them, though their bytes are equal.
    pub(super) fn forget_twins(&mut self, fragments: &[Fragment]) {
        let own = fragments.iter().filter_map(Fragment::record);
        let own: HashSet<_> = own.filter_map(|it| Some((it.content?.tail, it.path))).collect();
        for (tail, records) in &mut self.by_content {
            records.retain(|record| !own.contains(&(tail.clone(), record.path.clone())));
        }
    }

    /// What the table knows now, unless that is no more than this. `ours` is the number and epoch
    /// of the version that asks, whose `columns` these are.
    pub(super) async fn update(
        &self,
        store: &Store,
        columns: &Columns,
        ours: Option<&(u64, String)>,
    ) -> Result<Option<Self>> {
        let io = &Io::default();
        let latest = match versions::latest(store, io).await {
            Err(error) if error.kind() == ErrorKind::Damaged => None,
            latest => latest?,
        };
        let Some(latest) = latest.filter(|it| Some(&it.commit_id) != self.latest.as_ref()) else {
            return Ok(None);
        };
        let mut moves = Self { latest: Some(latest.commit_id.clone()), ..Self::default() };
        moves.add(store, columns, &latest).await?;

        // An overwrite or a restore forgets files, so the last version before each is asked too.
        let Some((version, epoch)) = ours.filter(|(_, epoch)| *epoch != latest.epoch) else {
            return Ok(Some(moves));
        };
        let later = versions::list(store, io).await?.into_iter().rev().filter(|it| it > version);
        let reads: Vec<_> = later.map(|later| versions::read_if_whole(store, later, io)).collect();
        let mut manifests = futures::stream::iter(reads).buffered(16).boxed();
        let mut last_epoch = latest.epoch;
        while last_epoch != *epoch
            && let Some(manifest) = manifests.try_next().await?
        {
            if let Some(manifest) = manifest.filter(|it| it.epoch != last_epoch) {
                moves.add(store, columns, &manifest).await?;
                last_epoch = manifest.epoch;
            }
        }
        Ok(Some(moves))
    }

    async fn add(&mut self, store: &Store, columns: &Columns, later: &Manifest) -> Result<()> {
        let snapshot = Snapshot::load(store, later, &Io::default()).await?;
        let mut records = Vec::new();
        for fragment in snapshot.fragments() {
            let Some(record) = fragment.record() else { continue };
            if later.columns.history.lineage == columns.history.lineage {
                self.by_id.entry(fragment.id).or_insert_with(|| record.clone());
            }
            records.push(record);
        }
        records.extend(later.sources(store).await?.former.into_iter().map(|former| former.file));
        for record in records {
            if let Some(content) = &record.content {
                self.by_content.entry(content.tail.clone()).or_default().push(record);
            }
        }
        Ok(())
    }
}
