//! Fragments with neighbouring ids, which share manifests.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::avro::{self, Content, ManifestFile};
use super::entry::Entry;
use super::layout::{METADATA, place};
use super::publication::{Publisher, digest};
use crate::manifest::check::{Body, Verdict};
use crate::manifest::envelope;
use crate::{Io, Result};

/// A group has the fragments of so many ids.
pub(super) const GROUP_IDS: u32 = 64;

/// Each may be writing a copy.
const ENTRIES_IN_FLIGHT: usize = 4;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Group {
    /// A digest of all that it rests on.
    basis: String,
    /// The path of its [`GroupRecord`].
    pub(super) record: String,
    pub(super) manifests: Vec<ManifestFile>,
}

/// What a group's manifests list, in a form that a later commit and a vacuum read.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct GroupRecord(Vec<Entry>);

impl Body for GroupRecord {
    /// Its paths are never followed.
    fn check(&self) -> Verdict {
        Ok(())
    }
}

impl GroupRecord {
    /// The files in the table's folder that it names.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = &String> {
        let deletes = self.0.iter().flat_map(|entry| &entry.deletes).map(|(file, _)| file);
        self.0.iter().map(|entry| &entry.data).chain(deletes).flat_map(|file| &file.path)
    }
}

impl Publisher<'_> {
    /// For the fragments at `places`. `specs` has the field ids of each partition spec so far.
    pub(super) async fn group(
        &self,
        places: &[usize],
        earlier: Option<&Group>,
        specs: &mut Vec<Vec<i32>>,
    ) -> Result<Group> {
        let fragments = Vec::from_iter(places.iter().map(|&it| &self.snapshot.fragments()[it]));
        let basis = digest(&(&self.basis, &fragments));
        let mut before = GroupRecord::default();
        if let Some(earlier) = earlier {
            if earlier.basis == basis {
                return Ok(earlier.clone());
            }
            // Without it there is only more to write.
            let read = envelope::read(self.store, &earlier.record, &Io::default()).await;
            before = read.unwrap_or_default();
        }
        let entries = places.iter().zip(fragments).map(|(&place, fragment)| {
            self.entry(place, before.0.iter().find(|entry| entry.fragment == fragment.id))
        });
        let entries = futures::stream::iter(Vec::from_iter(entries)).buffered(ENTRIES_IN_FLIGHT);
        let entries = GroupRecord(entries.try_collect().await?);
        let manifests = self.manifests(&entries.0, specs).await?;
        let record = self.fresh_name(METADATA, "group");
        self.store.put(&record, envelope::seal(&entries)?).await?;
        Ok(Group { basis, record, manifests })
    }

    /// A manifest has one partition spec, and either data or deletes.
    async fn manifests(
        &self,
        entries: &[Entry],
        specs: &mut Vec<Vec<i32>>,
    ) -> Result<Vec<ManifestFile>> {
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for entry in entries {
            let fields = Vec::from_iter(entry.constants.keys().copied());
            let spec = specs.iter().position(|known| *known == fields).unwrap_or(specs.len());
            if spec == specs.len() {
                specs.push(fields);
            }
            parts.entry((spec, Content::Data)).or_default().push((entry, &entry.data));
            if let Some((deletes, _)) = &entry.deletes {
                parts.entry((spec, Content::Deletes)).or_default().push((entry, deletes));
            }
        }
        let mut manifests = Vec::new();
        for ((spec, content), files) in parts {
            let bytes = avro::manifest(self, (spec, &specs[spec]), content, &files)?;
            let path = self.fresh_name(METADATA, "avro");
            manifests.push(ManifestFile {
                place: place(self.store, &path),
                path: path.clone(),
                size: bytes.len(),
                spec,
                content,
                version: self.version,
                snapshot_id: self.snapshot_id,
                files: files.len(),
                rows: files.iter().map(|(_, file)| u64::from(file.rows)).sum(),
            });
            self.store.put(&path, bytes).await?;
        }
        Ok(manifests)
    }
}
