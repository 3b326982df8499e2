//! What a table must do about the files that are there now, so that no row is lost or doubled.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use skipstone_mask::RowSet;

use super::Refreshed;
use super::choices::{Choices, Stops};
use super::columns::{HiveKeys, had_keys_of, masked};
use super::content::{Checksums, Probe};
use super::find::{Found, Listing};
use super::matching::{Known, Matcher};
use crate::commit::{Action, Change, Operation, Revision};
use crate::io::Record;
use crate::manifest::{Fate, Former, Layout, Sources, SourcesChange};
use crate::{Error, Fragment, Io, Result, Snapshot};

/// Fills a change with all but the files that it must index.
pub(super) struct Planner<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) choices: &'a Choices<'a>,
    pub(super) keys: HiveKeys<'a>,
    pub(super) change: &'a mut Change,
    pub(super) sources: &'a mut SourcesChange,
    pub(super) io: &'a Io,
    pub(super) plan: Plan,
}

#[derive(Default)]
pub(super) struct Plan {
    /// In the order of the change's new fragments.
    pub(super) to_index: Vec<Found>,
    pub(super) report: Refreshed,
    /// The former paths of the files that have moved.
    pub(super) moved_from: Vec<String>,
    stops: Stops,
    /// Files that are back, by their place in `to_index`, with the rows that were deleted.
    returned: Vec<(usize, RowSet)>,
}

impl Planner<'_> {
    /// A refresh looks for every file. An adoption leaves alone those that its `listing` lacks,
    /// unless they could be among its files in another place or form.
    pub(super) async fn run(mut self, sources: &Sources, mut listing: Listing) -> Result<Plan> {
        let known = self.known(sources, &listing);
        let named = listing.files.len();
        let paths =
            known.iter().filter(|it| !matches!(it, Known::Former(former) if former.is_gone));
        let paths =
            paths.map(|it| it.record().path.clone()).filter(|it| !self.choices.is_absent(it));
        listing.add_each(&self.snapshot.store, paths.collect()).await?;

        let mut found = Vec::new();
        // The paths at which an adoption was not asked to take anything.
        let mut unasked = HashSet::new();
        for (nth, mut file) in listing.files.into_iter().enumerate() {
            if self.choices.is_absent(&file.record.path) {
                continue;
            }
            if nth >= named && !self.is_refresh() {
                unasked.insert(file.record.path.clone());
            }
            file.from_footers = self.choices.from_footers;
            found.push(file);
        }
        let matcher = Matcher::new(self.snapshot, &known, &found, self.io)?;
        let pairs = matcher.pairs().await?;
        let paired: HashSet<_> = pairs.iter().flatten().collect();
        let unpaired = found.iter().enumerate().filter(|(nth, _)| !paired.contains(nth));
        let mut new: HashMap<_, _> = unpaired.map(|(_, file)| (&file.record.path, file)).collect();

        for (known, pair) in known.iter().zip(&pairs) {
            let path = &known.record().path;
            match *pair {
                Some(nth) if unasked.contains(&found[nth].record.path) => {}
                Some(nth) => self.keep(known, found[nth].clone(), &matcher.probes[nth]).await?,
                None if matches!(known, Known::Former(former) if former.is_gone) => {}
                None => self.lose(known, new.remove(path), unasked.contains(path)).await?,
            }
        }
        for file in &found {
            if new.contains_key(&file.record.path) && !unasked.contains(&file.record.path) {
                self.plan.report.added.push(file.record.path.clone());
                self.take(file.clone());
            }
        }
        self.plan.stops.raise(self.snapshot.store.uri())?;
        Ok(self.plan)
    }

    fn is_refresh(&self) -> bool {
        self.change.operation == Operation::Refresh
    }

    /// The files to look for, with those that the table still has first.
    fn known(&self, sources: &Sources, listing: &Listing) -> Vec<Known> {
        let mut known = Vec::new();
        for (place, fragment) in self.snapshot.fragments().iter().enumerate() {
            known.extend(fragment.record().map(|record| Known::Fragment { place, record }));
        }
        for is_gone in [false, true] {
            let formers = sources.former.iter().filter(|former| former.is_gone == is_gone);
            known.extend(formers.cloned().map(Known::Former));
        }
        if !self.is_refresh() {
            let sizes: HashSet<_> = listing.files.iter().map(|file| file.record.size).collect();
            known.retain(|known| {
                let Record { path, size, .. } = known.record();
                self.has_changes(known)
                    || listing.has(path)
                    || sizes.contains(size)
                    || self.choices.is_absent(path)
            });
        }
        known
    }

    /// Whether the table has deleted, updated or copied rows of the file, or given them columns.
    fn has_changes(&self, known: &Known) -> bool {
        match known {
            Known::Fragment { place, .. } => {
                let fragment = &self.snapshot.fragments()[*place];
                fragment.deletion.is_some() || !fragment.column_files.is_empty()
            }
            Known::Former(_) => true,
        }
    }

    /// Indexes a file whose content the table has not recorded.
    fn take(&mut self, file: Found) {
        if !file.is_trusted && !self.choices.trust.covers(&file.record.path) {
            self.plan.stops.untrusted.push(file.record.path.clone());
        }
        self.plan.to_index.push(file);
    }

    /// Puts the files that are indexed from `first` on in the place of `fragment`.
    fn replace(&mut self, fragment: &Fragment, first: usize) {
        let new = first..self.plan.to_index.len();
        self.change.push(Action::ReplaceFragments { old: vec![fragment.id], new });
    }

    /// The `known` file is there, as `file`.
    async fn keep(&mut self, known: &Known, file: Found, probe: &Probe) -> Result<()> {
        let path = &known.record().path;
        if *path != file.record.path && *path != masked(&file.record.path) {
            self.plan.moved_from.push(path.clone());
            self.plan.report.moved.push(file.record.path.clone());
        } else if !self.is_refresh() {
            self.plan.report.notes.push(match known {
                Known::Fragment { .. } => format!("`{path}` is in the table already"),
                Known::Former(_) => {
                    format!(
                        "`{path}` was adopted before, and its rows were since copied or deleted"
                    )
                }
            });
        }
        match known {
            Known::Fragment { place, record } => {
                self.keep_fragment(*place, record, file, probe).await
            }
            Known::Former(former) => self.keep_former(former, file, probe).await,
        }
    }

    async fn keep_fragment(
        &mut self,
        place: usize,
        recorded: &Record,
        mut file: Found,
        probe: &Probe,
    ) -> Result<()> {
        let snapshot = self.snapshot;
        let fragment = &snapshot.fragments()[place];
        let has_same_keys = self.keys.are_same(&file, fragment);
        if has_same_keys && recorded.is_untouched(&file.record) && recorded.content.is_some() {
            return Ok(());
        }
        let is_scanned = snapshot.is_scanned(place, self.io).await?;
        if recorded.is_complete() {
            file.record.content = recorded.content.clone();
        } else if is_scanned || fragment.deletion.is_some() || !fragment.column_files.is_empty() {
            let known = snapshot.checksums(place, self.io).await?;
            file.record.content = Some(probe.content(&known).await?);
        } else {
            file.record.content = Some(probe.tail_content().await?);
        }
        let is_indexed = snapshot.secondaries.iter().any(|index| index.covers(place));
        let are_pages_known =
            recorded.is_complete() || is_scanned || recorded.is_untouched(&file.record);
        if has_same_keys && (are_pages_known || !is_indexed) {
            self.change.revise(Revision::of(fragment, file.record));
            return Ok(());
        }
        // Its zones have other Hive keys, or its indexes come from pages that cannot be compared.
        file.layout = self.keys.lasting_layout(fragment);
        if has_same_keys {
            file.layout.constants = fragment.constants.clone();
        }
        file.deletion = fragment.deletion.clone();
        file.column_files = fragment.column_files.clone();
        file.from_footers = !is_scanned;
        let first = self.plan.to_index.len();
        self.plan.to_index.push(file);
        self.replace(fragment, first);
        Ok(())
    }

    async fn keep_former(&mut self, former: &Former, mut file: Found, probe: &Probe) -> Result<()> {
        let Former { file: recorded, fate, is_gone } = former;
        if !is_gone && recorded.is_untouched(&file.record) && recorded.content.is_some() {
            return Ok(());
        }
        file.record.content = match &recorded.content {
            Some(content) => Some(content.clone()),
            None => Some(probe.content(&Checksums::new()).await?),
        };
        self.sources.removed.former.insert(former.clone());
        let path = file.record.path.clone();
        if let Fate::Left { deleted, layout } = fate {
            file.layout = layout.clone();
            if let Some(rows) = deleted {
                self.plan.returned.push((self.plan.to_index.len(), self.decode(rows)?));
            }
        } else if !self.choices.has_hive_keys || had_keys_of(&file, &recorded.path) {
            let now = Former { file: file.record, fate: fate.clone(), is_gone: false };
            self.sources.added.former.insert(now);
            return Ok(());
        } else if !self.choices.accepts(&path) {
            self.plan.stops.changed(
                &path,
                &format!("is `{}` under other Hive keys", recorded.path),
                fate,
            );
        }
        self.plan.report.moved.retain(|moved| *moved != path);
        self.plan.report.added.push(path);
        self.plan.to_index.push(file);
        Ok(())
    }

    /// The content of the `known` file is nowhere. Its path may have a `successor`, which an
    /// adoption takes only if it was asked to.
    async fn lose(
        &mut self,
        known: &Known,
        successor: Option<&Found>,
        is_unasked: bool,
    ) -> Result<()> {
        let path = &known.record().path;
        let is_chosen = self.choices.accepts(path);
        if self.has_changes(known) {
            let fate = self.fate(known).await?;
            if !is_chosen {
                let what = if successor.is_some() { "has changed" } else { "has gone" };
                self.plan.stops.changed(path, what, &fate);
                return Ok(());
            }
            self.remember(known, fate);
        } else if !self.is_refresh()
            && !is_chosen
            && !self.choices.is_absent(path)
            && (is_unasked || successor.is_none())
        {
            return Ok(());
        } else if self.is_read_its_own_way(known) {
            self.remember(known, self.fate(known).await?);
        }

        let first = self.plan.to_index.len();
        let fragment = match known {
            Known::Fragment { place, .. } => Some(&self.snapshot.fragments()[*place]),
            Known::Former(former) => {
                self.sources.removed.former.insert(former.clone());
                None
            }
        };
        if let Some(file) = successor {
            self.plan.report.changed.push(path.clone());
            let layout = fragment.map(Layout::of).unwrap_or_default();
            self.take(Found { layout, ..file.clone() });
        } else if fragment.is_some() {
            self.plan.report.dropped.push(path.clone());
        }
        if let Some(fragment) = fragment {
            self.replace(fragment, first);
        }
        Ok(())
    }

    /// Whether a new file with the same bytes would give other values: for a column that was
    /// dropped and added again, or one that it lacks.
    fn is_read_its_own_way(&self, known: &Known) -> bool {
        let Known::Fragment { place, .. } = known else { return false };
        let columns = &self.snapshot.columns;
        let layout = self.keys.lasting_layout(&self.snapshot.fragments()[*place]);
        let lacks_default =
            |id: &u32| !layout.ids.contains(id) && columns.default_of(*id).is_some();
        !layout.constants.is_empty()
            || !layout.given.is_empty()
            || layout.ids.iter().any(|id| !columns.ids.contains(id))
            || columns.ids.iter().any(lacks_default)
    }

    /// Keeps what the `known` file needs if it ever comes back.
    fn remember(&mut self, known: &Known, fate: Fate) {
        let file = Record { path: masked(&known.record().path), ..known.record().clone() };
        self.sources.added.former.insert(Former { file, fate, is_gone: true });
    }

    async fn fate(&self, known: &Known) -> Result<Fate> {
        match known {
            Known::Former(former) => Ok(former.fate.clone()),
            Known::Fragment { place, .. } => {
                let rows = self.snapshot.deleted(*place, self.io).await?;
                let deleted = (!rows.is_empty()).then(|| BASE64_STANDARD.encode(rows.to_bytes()));
                let layout = self.keys.parting_layout(&self.snapshot.fragments()[*place]);
                Ok(Fate::Left { deleted, layout })
            }
        }
    }

    fn decode(&self, rows: &str) -> Result<RowSet> {
        let damaged = || Error::damaged(self.snapshot.store.uri(), "a set of rows is malformed");
        let bytes = BASE64_STANDARD.decode(rows).map_err(|_| damaged())?;
        RowSet::from_bytes(&bytes).map_err(|_| damaged())
    }
}

impl Plan {
    pub(super) fn with_notes(notes: Vec<String>) -> Self {
        Self { report: Refreshed { notes, ..Default::default() }, ..Self::default() }
    }

    /// Stores the deleted rows of the files that are back.
    pub(super) async fn store_deletions(
        &mut self,
        snapshot: &Snapshot,
        change: &mut Change,
    ) -> Result<()> {
        let (places, sets): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.returned).into_iter().unzip();
        let deletions = change.store_deletions(&snapshot.store, &sets).await?;
        for (nth, deletion) in places.into_iter().zip(deletions) {
            self.to_index[nth].deletion = deletion;
        }
        Ok(())
    }
}
