//! Commits: a change becomes the next version, or is rebased on whoever got there first.

use std::num::NonZeroU32;

use crate::manifest::{Chunk, Columns, Manifest, Segment, envelope, runs, versions};
use crate::{Error, ErrorKind, Fragment, Io, Result, Store, Table};

/// How many fragments a manifest lists itself before they move to a chunk.
const CHUNK_FRAGMENTS: usize = 128;

/// What a change does to the version that it lands on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    /// Needs there to be none.
    Create,
    /// Adds fragments to it, if there is one.
    Append,
    /// As `Append`, with files that the table must not have already.
    Adopt,
    /// Replaces its columns and fragments.
    Overwrite,
    /// Changes only its segments.
    Optimize,
}

/// A fragment that a new segment covers.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Member {
    /// One that has this id.
    Existing(u32),
    /// This one of the change's own, which gets its id at the commit.
    New(usize),
}

/// Files that are written, and wait to become part of a version.
pub(crate) struct Change {
    pub(crate) operation: Operation,
    pub(crate) columns: Columns,
    pub(crate) zone_rows: NonZeroU32,
    pub(crate) fragments: Vec<Fragment>,
    pub(crate) segments: Vec<(Segment, Vec<Member>)>,
    /// The paths of segments that the new ones make needless.
    pub(crate) replaced: Vec<String>,
    /// Every file written for this change, to remove if it is given up.
    pub(crate) written: Vec<String>,
}

/// What a write added to a table.
#[derive(Debug)]
pub struct Committed {
    /// The new version.
    pub table: Table,
    /// How many rows were added.
    pub rows: u64,
    /// How many fragments were added.
    pub fragments: usize,
    /// What the user may want to know.
    pub notes: Vec<String>,
}

impl Change {
    pub(crate) fn new(operation: Operation, columns: Columns, zone_rows: NonZeroU32) -> Self {
        let (fragments, segments, replaced, written) = Default::default();
        Self { operation, columns, zone_rows, fragments, segments, replaced, written }
    }

    /// Commits on top of `base`, or of whatever has come after it. If `prepared` is an error, or
    /// the change cannot land, its files are removed instead.
    pub(crate) async fn commit(
        mut self,
        prepared: Result<()>,
        store: &Store,
        base: Option<Table>,
    ) -> Result<Committed> {
        let read_version = base.as_ref().map(Table::version);
        let mut base = prepared.map(|()| base);
        loop {
            let next = async {
                let base = base?;
                if let Some(base) = &base {
                    self.check(base, Some(base.version()) != read_version).await?;
                }
                let mut manifest = self.apply(base.as_ref().map(|base| &*base.manifest))?;
                self.seal_chunk(store, &mut manifest).await?;
                Ok(manifest)
            };
            let manifest = match next.await {
                Ok(manifest) => manifest,
                Err(error) => {
                    store.discard(&self.written).await;
                    return Err(error);
                }
            };
            // After an error here the commit may have landed, so its files must stay.
            if versions::create(store, &manifest).await? {
                return Ok(Committed {
                    table: Table::new(store, manifest, Io::default()),
                    rows: self.fragments.iter().map(|fragment| u64::from(fragment.rows)).sum(),
                    fragments: self.fragments.len(),
                    notes: Vec::new(),
                });
            }
            base = Table::open_if_exists(store).await;
        }
    }

    async fn check(&self, base: &Table, rebased: bool) -> Result<()> {
        let uri = base.store.uri();
        envelope::require_features(uri, "write to", &base.manifest.writer_features)?;
        let conflict = |what: &str| {
            let message = format!("nothing was written to `{uri}`: another writer {what}");
            Err(Error::new(ErrorKind::Conflict, message))
        };
        let (ours, theirs) = (&self.columns, &base.manifest.columns);
        match self.operation {
            Operation::Create => Err(already_exists(uri)),
            Operation::Overwrite => Ok(()),
            _ if ours.ids != theirs.ids || ours.schema.fields() != theirs.schema.fields() => {
                conflict("changed its columns")
            }
            Operation::Adopt if rebased => {
                let catalog = base.catalog(&Io::default()).await?;
                let is_ours =
                    |old: &Fragment| self.fragments.iter().any(|new| new.path == old.path);
                match catalog.fragments().iter().find(|old| is_ours(old)) {
                    Some(old) => conflict(&format!("adopted `{}`", old.path)),
                    None => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    fn apply(&self, base: Option<&Manifest>) -> Result<Manifest> {
        let kept = base.filter(|_| self.operation != Operation::Overwrite);
        let first_id = base.map_or(0, |base| base.next_fragment_id);
        let next_fragment_id =
            u32::try_from(first_id as usize + self.fragments.len()).map_err(|_| {
                Error::new(ErrorKind::Unsupported, "the table has used every fragment id")
            })?;

        let mut recent = kept.map(|kept| kept.recent.clone()).unwrap_or_default();
        let numbered = self.fragments.iter().zip(first_id..);
        recent.extend(numbered.map(|(fragment, id)| Fragment { id, ..fragment.clone() }));

        let mut segments = kept.map(|kept| kept.segments.clone()).unwrap_or_default();
        segments.retain(|segment| !self.replaced.contains(&segment.path));
        for (segment, members) in &self.segments {
            let id = |member: &Member| match *member {
                Member::Existing(id) => id,
                Member::New(nth) => first_id + nth as u32,
            };
            segments.push(Segment { fragments: runs(members.iter().map(id)), ..segment.clone() });
        }

        let operation = match (self.operation, base) {
            (Operation::Adopt, _) => "adopt",
            (Operation::Create, _) | (_, None) => "create",
            (Operation::Append, _) => "append",
            (Operation::Overwrite, _) => "overwrite",
            (Operation::Optimize, _) => "optimize",
        };
        Ok(Manifest {
            writer_features: Vec::new(),
            version: base.map_or(1, |base| base.version + 1),
            commit_id: uuid::Uuid::new_v4().simple().to_string(),
            timestamp: chrono::Utc::now(),
            operation: operation.into(),
            columns: kept.map_or(&self.columns, |kept| &kept.columns).clone(),
            zone_rows: kept.map_or(self.zone_rows, |kept| kept.zone_rows),
            next_fragment_id,
            chunks: kept.map(|kept| kept.chunks.clone()).unwrap_or_default(),
            recent,
            segments,
        })
    }

    async fn seal_chunk(&mut self, store: &Store, manifest: &mut Manifest) -> Result<()> {
        let harvested = manifest.recent.iter().take_while(|one| manifest.is_harvested(one)).count();
        if harvested >= CHUNK_FRAGMENTS {
            let sealed: Vec<_> = manifest.recent.drain(..harvested).collect();
            let path = Store::fresh_name("_fragments", "chunk");
            self.written.push(path.clone());
            store.put(&path, envelope::seal(&sealed)?).await?;
            let rows = sealed.iter().map(|fragment| u64::from(fragment.rows)).sum();
            manifest.chunks.push(Chunk { path, fragments: sealed.len(), rows });
        }
        Ok(())
    }
}

pub(crate) fn already_exists(uri: &str) -> Error {
    let message = format!("the table `{uri}` already exists: append to it, or overwrite it");
    Error::new(ErrorKind::AlreadyExists, message)
}

/// The zone size of a write that asked for `wanted` and keeps the rows of `kept`.
pub(crate) fn zone_rows(kept: &Table, wanted: Option<NonZeroU32>) -> Result<NonZeroU32> {
    let (uri, zone_rows) = (kept.store.uri(), kept.manifest.zone_rows);
    match wanted {
        Some(wanted) if wanted != zone_rows => Err(Error::new(
            ErrorKind::InvalidArgument,
            format_args!(
                "`{uri}` has zones of {zone_rows} rows, not {wanted}: only overwriting changes that"
            ),
        )),
        _ => Ok(zone_rows),
    }
}
