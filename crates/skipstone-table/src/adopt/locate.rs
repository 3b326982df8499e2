//! Reading an adopted file that was touched, copied or moved since a version recorded it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use futures::{StreamExt, TryStreamExt};
use tokio::sync::OnceCell;

use super::content::Probe;
use super::moves::Moves;
use crate::commit::Revision;
use crate::io::{File, OpenFile, Record, cache};
use crate::manifest::Manifest;
use crate::{Error, ErrorKind, Io, Result, Snapshot};

const CHECKS_IN_FLIGHT: usize = 16;

/// Where the cache keeps the outcome of comparing a file. No block starts at these offsets.
const TAIL_KEY: u64 = u64::MAX - 1;
const PAGES_KEY: u64 = u64::MAX - 2;

/// Where the adopted files of one version have turned out to be.
#[derive(Debug, Default)]
pub(crate) struct Whereabouts {
    /// The number and epoch of that version.
    version: Option<(u64, String)>,
    /// By place.
    found: Mutex<HashMap<usize, Arc<File>>>,
    moves: tokio::sync::Mutex<Arc<Moves>>,
    checked: OnceCell<()>,
}

impl Whereabouts {
    pub(crate) fn of(manifest: &Manifest) -> Self {
        Self { version: Some((manifest.version, manifest.epoch.clone())), ..Self::default() }
    }
}

/// How much of a touched file is compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compare {
    /// Its tail, if reads check each of its pages. Otherwise all of it.
    Enough,
    All,
}

impl Snapshot {
    /// Checks, once, that no adopted local file has changed. A query that skips a file does not
    /// open it, and would otherwise never notice.
    pub async fn check_adopted_files(&self) -> Result<()> {
        let check = async |place: usize| match self.file(place).check().await {
            Err(error) if error.kind() == ErrorKind::Damaged => {
                Box::pin(self.locate(place, Compare::Enough, &Io::default())).await.map(drop)
            }
            checked => checked,
        };
        let check_all = || async {
            let is_local = |&place: &usize| self.files[place].store.is_local;
            let checks: Vec<_> = self.adopted_places().filter(is_local).map(check).collect();
            futures::stream::iter(checks).buffered(CHECKS_IN_FLIGHT).try_collect::<()>().await
        };
        self.whereabouts.checked.get_or_try_init(check_all).await.copied()
    }

    pub(crate) fn adopted_places(&self) -> impl Iterator<Item = usize> {
        (0..self.files.len()).filter(|&place| self.fragments()[place].is_adopted())
    }

    /// The file of the fragment at `place`, where it was last found.
    fn file(&self, place: usize) -> Arc<File> {
        let found = self.whereabouts.found.lock().unwrap_or_else(PoisonError::into_inner);
        found.get(&place).unwrap_or(&self.files[place]).clone()
    }

    /// Opens the file of the fragment at `place`. If it `needs_content`, an adopted file's size and
    /// stamp are not enough.
    pub(crate) async fn open_file(
        &self,
        place: usize,
        needs_content: bool,
        io: &Io,
    ) -> Result<OpenFile> {
        let fragment = &self.fragments()[place];
        if !fragment.is_adopted() {
            return self.files[place].open(io).await;
        }
        let file = self.file(place);
        let mut is_known =
            !needs_content || !Arc::ptr_eq(&file, &self.files[place]) && !file.store.is_local;
        // Each request for a remote file names its stamp, which so needs no request of its own.
        if !is_known && let Some(record) = fragment.record().filter(|_| !file.store.is_local) {
            let confirmed = Box::pin(self.confirm(place, &record, &record, Compare::Enough, io));
            is_known = confirmed.await.unwrap_or(false);
        }
        if is_known {
            match file.open(io).await {
                Err(error) if error.kind() == ErrorKind::Damaged => {}
                opened => return opened,
            }
        }
        Box::pin(self.locate(place, Compare::Enough, io)).await?;
        self.file(place).open(io).await
    }

    /// Opens an adopted file anew, after a read of `stale` has failed.
    pub(crate) async fn open_again(
        &self,
        place: usize,
        stale: &OpenFile,
        io: &Io,
    ) -> Result<OpenFile> {
        if Arc::ptr_eq(&self.file(place), &stale.file) {
            self.locate(place, Compare::Enough, io).await?;
        }
        self.file(place).open(io).await
    }

    /// Finds the content of the adopted fragment at `place`: at its own path, or at one that a
    /// later version knows.
    pub(crate) async fn locate(&self, place: usize, compare: Compare, io: &Io) -> Result<Record> {
        let fragment = &self.fragments()[place];
        let recorded = fragment.record().ok_or_else(|| Error::internal("it is not adopted"))?;
        let look = async |known: &Record| {
            let Some(now) = Record::of(&self.store, &known.path).await? else { return Ok(None) };
            let expected =
                recorded.with_content(recorded.content.clone().or(known.content.clone()));
            let is_same = self.confirm(place, &expected, &now, compare, io).await?;
            Ok::<_, Error>(is_same.then(|| now.with_content(expected.content)))
        };
        let look_at_all = async |moves: &Moves| {
            for known in moves.of(fragment, &recorded) {
                if let Some(found) = look(known).await? {
                    return Ok(Some(found));
                }
            }
            Ok::<_, Error>(None)
        };

        let mut found = look(&recorded).await?;
        if found.is_none() {
            let moves = self.whereabouts.moves.lock().await.clone();
            found = look_at_all(&moves).await?;
        }
        if found.is_none() {
            found = look_at_all(&*self.latest_moves().await?).await?;
        }
        let Some(found) = found else {
            let is_there = Record::of(&self.store, &recorded.path).await?.is_some();
            let what = if is_there { "has changed" } else { "has gone" };
            return Err(self.files[place].no_longer_adopted(what));
        };
        let file = Arc::new(File::adopted(&self.store, &found)?);
        self.whereabouts.found.lock().unwrap_or_else(PoisonError::into_inner).insert(place, file);
        Ok(found)
    }

    async fn latest_moves(&self) -> Result<Arc<Moves>> {
        let mut moves = self.whereabouts.moves.lock().await;
        let version = self.whereabouts.version.as_ref();
        if let Some(mut newer) = moves.update(&self.store, &self.columns, version).await? {
            newer.forget_twins(self.fragments());
            *moves = Arc::new(newer);
        }
        Ok(moves.clone())
    }

    /// Whether the file that is there `now` has the rows that were `recorded` for `place`.
    async fn confirm(
        &self,
        place: usize,
        recorded: &Record,
        now: &Record,
        compare: Compare,
        io: &Io,
    ) -> Result<bool> {
        let is_untouched = recorded.is_untouched(now);
        let Some(content) = recorded.content.as_ref().filter(|_| recorded.size == now.size) else {
            return Ok(is_untouched);
        };
        // The tail vouches for zones that came from it, but not for an index of the values.
        let is_indexed = self.secondaries.iter().any(|index| index.covers(place));
        if is_indexed && !recorded.is_complete() && recorded.stamp != now.stamp {
            return Ok(false);
        }
        let file = Arc::new(File::adopted(&self.store, &now.with_content(Some(content.clone())))?);
        let probe = Probe::new(&file, io);
        let has_tail = cache::get_or_default::<OnceCell<bool>>(&file, TAIL_KEY, 1);
        if !*has_tail.get_or_try_init(|| probe.has_tail(content)).await? {
            return Ok(false);
        }
        if is_untouched
            || compare == Compare::Enough && self.is_scanned(place, io).await.unwrap_or(false)
        {
            return Ok(true);
        }
        let has_pages = cache::get_or_default::<OnceCell<bool>>(&file, PAGES_KEY, 1);
        has_pages.get_or_try_init(|| probe.has_pages(content)).await.copied()
    }

    /// Finds every adopted file whole, and gives the records that are out of date.
    pub(crate) async fn locate_all(&self) -> Result<Vec<Revision>> {
        let locate = async |place: usize| {
            let found = self.locate(place, Compare::All, &Io::default()).await?;
            Ok::<_, Error>(Revision::of(&self.fragments()[place], found))
        };
        let searches: Vec<_> = self.adopted_places().map(locate).collect();
        let searches = futures::stream::iter(searches).buffered(CHECKS_IN_FLIGHT);
        let revisions: Vec<_> = searches.try_collect().await?;
        Ok(revisions.into_iter().flatten().collect())
    }

    /// Completes the records of the adopted files at `places`. Once a table deletes or copies rows
    /// of a file, it must be able to tell that file from any other.
    pub(crate) async fn complete_records(&self, places: Vec<usize>) -> Result<Vec<Revision>> {
        let complete = async |place: usize| {
            let io = &Io::default();
            let fragment = &self.fragments()[place];
            if fragment.record().is_none_or(|record| record.is_complete()) {
                return Ok(None);
            }
            let found = self.locate(place, Compare::All, io).await?;
            let known = self.checksums(place, io).await?;
            let content = Probe::new(&self.file(place), io).content(&known).await?;
            Ok::<_, Error>(Revision::of(fragment, found.with_content(Some(content))))
        };
        let reads: Vec<_> = places.into_iter().map(complete).collect();
        let revisions: Vec<_> =
            futures::stream::iter(reads).buffered(CHECKS_IN_FLIGHT).try_collect().await?;
        Ok(revisions.into_iter().flatten().collect())
    }
}
