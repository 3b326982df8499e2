//! The fragments of one version, and where the summary of each is.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use skipstone_index::key::KeyType;
use skipstone_index::zone_map::{StoredZones, ZoneMap, ZoneSegment};
use skipstone_mask::{FragmentId, RowAddr};
use tokio::sync::OnceCell;

use crate::io::File;
use crate::manifest::{Columns, Manifest, Origin, envelope};
use crate::summary::SummaryFile;
use crate::{Error, FieldPath, FieldZones, Fragment, Io, Result, Store};

/// What a query needs of a version. A fragment's *place* is its index in table order.
#[derive(Debug)]
pub struct Catalog {
    pub(crate) columns: Columns,
    fragments: Vec<Fragment>,
    pub(crate) files: Vec<Arc<File>>,
    places: HashMap<FragmentId, usize>,
    /// How many rows there are up to the end of each fragment.
    ends: Vec<u64>,
    /// The manifest's segments in its order, then the seeds that wait.
    pub(crate) summaries: Vec<SummaryFile>,
    /// For each fragment, which of `summaries` answers for it, and its position in there.
    pub(crate) homes: Vec<(usize, usize)>,
    is_local: bool,
    checked: OnceCell<()>,
}

impl Catalog {
    pub(crate) async fn load(store: &Store, manifest: &Manifest, io: &Io) -> Result<Self> {
        let chunks = manifest.chunks.iter().map(|chunk| async {
            let bytes = store.get(&chunk.path, io).await?;
            envelope::open::<Vec<Fragment>>(&store.name(&chunk.path), &bytes)
        });
        let mut fragments: Vec<_> = try_join_all(chunks).await?.into_iter().flatten().collect();
        fragments.extend(manifest.recent.iter().cloned());
        let file = |fragment: &Fragment| match &fragment.origin {
            Origin::Written { .. } => Ok(store.file(&fragment.path, fragment.size)),
            Origin::Adopted { stamp } => File::adopted(store, &fragment.path, fragment.size, stamp),
        };
        let files: Vec<_> =
            fragments.iter().map(|f| file(f).map(Arc::new)).collect::<Result<_>>()?;
        let places: HashMap<_, _> = fragments.iter().map(Fragment::id).zip(0..).collect();

        let mut covered = vec![None; fragments.len()];
        for (nth, segment) in manifest.segments.iter().enumerate() {
            for (position, id) in segment.ids().enumerate() {
                if let Some(&place) = places.get(&FragmentId(id)) {
                    covered[place] = Some((nth, position));
                }
            }
        }
        let mut summaries = Vec::new();
        for (nth, segment) in manifest.segments.iter().enumerate() {
            let answers = |(position, id)| {
                Some(FragmentId(id)).filter(|id| {
                    places.get(id).is_some_and(|&place| covered[place] == Some((nth, position)))
                })
            };
            let ids = segment.ids().enumerate().map(answers).collect();
            summaries.push(SummaryFile::segment(store, segment, ids));
        }
        let mut homes = Vec::new();
        for ((fragment, file), home) in fragments.iter().zip(&files).zip(covered) {
            homes.push(match (home, &fragment.origin) {
                (Some(home), _) => home,
                (None, Origin::Written { seed }) => {
                    summaries.push(SummaryFile::seed(file.clone(), seed, fragment.id()));
                    (summaries.len() - 1, 0)
                }
                (None, Origin::Adopted { .. }) => {
                    return Err(Error::damaged(
                        store.uri(),
                        format_args!("`{}` has no index", file.name),
                    ));
                }
            });
        }
        let (columns, is_local, checked) =
            (manifest.columns.clone(), store.is_local, OnceCell::new());
        let ends = fragments.iter().scan(0, |end, fragment| {
            *end += u64::from(fragment.rows);
            Some(*end)
        });
        let ends = ends.collect();
        Ok(Self { columns, fragments, files, places, ends, summaries, homes, is_local, checked })
    }

    /// The fragments, in table order.
    pub fn fragments(&self) -> &[Fragment] {
        &self.fragments
    }

    /// The place of the fragment `id`, if this version has it.
    pub fn place(&self, id: FragmentId) -> Option<usize> {
        self.places.get(&id).copied()
    }

    /// The address of the row at `position` in table order.
    pub fn address_at(&self, position: u64) -> Option<RowAddr> {
        let place = self.ends.partition_point(|&end| end <= position);
        let fragment = self.fragments.get(place)?;
        Some(RowAddr::new(fragment.id(), fragment.rows - (self.ends[place] - position) as u32))
    }

    /// How many bytes the segments and unharvested seeds take.
    pub fn index_bytes(&self) -> u64 {
        self.summaries.iter().map(|summary| summary.size).sum()
    }

    /// Checks, once, that no adopted local file has changed. A query that skips a file does not
    /// open it, and would otherwise never notice.
    pub async fn check_adopted_files(&self) -> Result<()> {
        let check = || async {
            let files = self.fragments.iter().zip(&self.files);
            let adopted = files.filter(|(fragment, _)| self.is_local && fragment.is_adopted());
            let checks: Vec<_> = adopted.map(|(_, file)| file.check()).collect();
            futures::stream::iter(checks).buffered(16).try_collect::<()>().await
        };
        self.checked.get_or_try_init(check).await.copied()
    }

    /// The zone maps of `fields`, to be searched together.
    pub async fn zone_map(&self, fields: &[FieldPath], io: &Io) -> Result<ZoneMap> {
        let segments = self.summaries.iter().map(|summary| async {
            let contents = summary.contents(io).await?;
            let roots = fields.iter().map(|field| contents.zones(&self.columns, field)).collect();
            let fragments = summary.fragments.clone();
            Ok::<_, Error>(ZoneSegment { source: summary.source(io), roots, fragments })
        });
        let key_types = fields.iter().map(|field| self.key_type(field)).collect();
        Ok(ZoneMap::new(key_types, try_join_all(segments).await?))
    }

    /// The zones of `field`, to be read fragment by fragment.
    pub async fn field_zones(self: &Arc<Self>, field: &FieldPath, io: &Io) -> Result<FieldZones> {
        let key_type = self.key_type(field);
        let open = self.summaries.iter().map(|summary| async move {
            Ok::<_, Error>(match summary.contents(io).await?.zones(&self.columns, field) {
                Some(root) => StoredZones::open(summary.source(io), root, key_type).await?,
                None => None,
            })
        });
        Ok(FieldZones { catalog: self.clone(), key_type, segments: try_join_all(open).await? })
    }

    fn key_type(&self, field: &FieldPath) -> KeyType {
        KeyType::of(field.data_type(&self.columns.schema))
    }
}
