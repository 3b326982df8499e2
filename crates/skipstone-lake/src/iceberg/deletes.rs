//! Iceberg's three kinds of deletes, all as the positions of rows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Int64Type};
use roaring::RoaringTreemap;
use skipstone_files::{Error, Result};
use skipstone_table::source::StoredAs;

use super::file::FileRows;
use super::manifest::{Content, Entry, FILE_PATH_ID};
use super::{Version, equality};
use crate::column::{Column, Shape};
use crate::place::Place;

/// The field id that Iceberg keeps for the positions in position deletes.
const POSITION_ID: i32 = 2_147_483_545;

const VECTOR_MAGIC: [u8; 4] = [0xd1, 0xd3, 0x39, 0x64];

/// The data files that a delete file may be for.
#[derive(PartialEq, Eq, Hash)]
enum Scope {
    File(String),
    /// Without one, it is for all.
    Partition(Option<String>),
}

/// The delete files of a snapshot.
pub(super) struct Deletes {
    /// They ascend by sequence number.
    entries: Vec<Entry>,
    digests: Vec<u128>,
    by_scope: HashMap<Scope, Vec<usize>>,
}

impl Deletes {
    pub(super) fn new(version: &Version, entries: Vec<Entry>) -> Result<Self> {
        let mut by_scope = HashMap::<_, Vec<_>>::new();
        let mut digests = Vec::new();
        for (nth, entry) in entries.iter().enumerate() {
            let scope = match &entry.content {
                Content::PositionDeletes(Some(path)) | Content::DeletionVector(path, _) => {
                    Scope::File(path.clone())
                }
                _ => Scope::Partition(version.partition_of(entry)?),
            };
            by_scope.entry(scope).or_default().push(nth);
            let text = format!("{:?}", (&entry.path, entry.size, entry.sequence, &entry.content));
            let mut digest = [0; 16];
            digest.copy_from_slice(&blake3::hash(text.as_bytes()).as_bytes()[..16]);
            digests.push(u128::from_le_bytes(digest));
        }
        Ok(Self { entries, digests, by_scope })
    }

    /// Those that may delete rows of `data`.
    fn of(&self, version: &Version, data: &Entry) -> Result<Vec<usize>> {
        if self.entries.is_empty() {
            return Ok(Vec::new());
        }
        let mut scopes = vec![Scope::File(data.path.clone()), Scope::Partition(None)];
        scopes.extend(version.partition_of(data)?.map(|own| Scope::Partition(Some(own))));
        let is_later = |&nth: &usize| match self.entries[nth].content {
            Content::EqualityDeletes(_) => self.entries[nth].sequence > data.sequence,
            _ => self.entries[nth].sequence >= data.sequence,
        };
        let in_scope = scopes.iter().filter_map(|scope| self.by_scope.get(scope)).flatten();
        Ok(in_scope.copied().filter(is_later).collect())
    }

    /// Differs if other delete files are for `data`. Empty if none is.
    pub(super) fn digest(&self, version: &Version, data: &Entry) -> Result<String> {
        let digests = self.of(version, data)?.into_iter().map(|nth| self.digests[nth]);
        Ok(digests.reduce(u128::wrapping_add).map(|sum| sum.to_string()).unwrap_or_default())
    }

    /// For each of `data`, the positions of its deleted rows. Only their own delete files are read.
    pub(super) fn positions(
        &self,
        version: &Version,
        data: &[&Entry],
    ) -> Result<Vec<RoaringTreemap>> {
        let mut needed = BTreeSet::new();
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for (nth, entry) in data.iter().enumerate() {
            let own = BTreeSet::from_iter(self.of(version, entry)?);
            needed.extend(&own);
            by_path.entry(&*entry.path).or_default().push((nth, own));
        }
        let mut deleted = vec![RoaringTreemap::new(); data.len()];
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for number in needed {
            let delete: &Entry = &self.entries[number];
            let place = version.place_of(&delete.path)?;
            let targets = |path: &str| {
                let files = by_path.get(path).into_iter().flatten();
                files.filter(move |(_, own)| own.contains(&number)).map(|(nth, _)| *nth)
            };
            match &delete.content {
                Content::PositionDeletes(_) => read_positions(&place, |path, position| {
                    targets(path).for_each(|nth| _ = deleted[nth].insert(position));
                })?,
                Content::DeletionVector(path, bytes) => {
                    let vector = read_vector(&place, bytes)?;
                    targets(path).for_each(|nth| deleted[nth] |= &vector);
                }
                Content::EqualityDeletes(ids) => by_key.entry(ids).or_default().push(delete),
                Content::Data => {}
            }
        }
        for (ids, deletes) in by_key {
            equality::apply(version, ids, &deletes, data, &mut deleted)?;
        }
        for (entry, rows) in data.iter().zip(&mut deleted) {
            rows.remove_range(entry.rows..);
        }
        Ok(deleted)
    }
}

fn read_positions(place: &Place, mut delete: impl FnMut(&str, u64)) -> Result<()> {
    let column = |name: &str, id, of| Column {
        stored_as: StoredAs { field_id: Some(id), names: vec![name.into()] },
        ..Column::new(name, name.into(), Shape::Primitive(of))
    };
    let paths = column("file_path", FILE_PATH_ID, DataType::Utf8);
    let columns = Arc::from([paths, column("pos", POSITION_ID, DataType::Int64)]);
    let wrong = || Error::input(format_args!("`{}` has a row that is no delete", place.location()));
    for batch in FileRows::open(place, &columns, &Default::default())? {
        let batch = batch?;
        let positions = batch.column(1).as_primitive::<Int64Type>();
        for (path, position) in batch.column(0).as_string::<i32>().iter().zip(positions) {
            let position = position.and_then(|position| position.try_into().ok());
            delete(path.ok_or_else(wrong)?, position.ok_or_else(wrong)?);
        }
    }
    Ok(())
}

/// A vector is its length, a magic number, a Roaring bitmap, and the CRC-32 of those two.
fn read_vector(place: &Place, bytes: &Range<u64>) -> Result<RoaringTreemap> {
    let blob = place.read_ranges(std::slice::from_ref(bytes), place.size()?)?.remove(0);
    let parse = || {
        let (checked, checksum) = blob.get(4..)?.split_last_chunk()?;
        (crc32fast::hash(checked).to_be_bytes() == *checksum).then_some(())?;
        RoaringTreemap::deserialize_from(checked.strip_prefix(&VECTOR_MAGIC)?).ok()
    };
    let damaged = || Error::input(format_args!("`{}` has a damaged vector", place.location()));
    parse().ok_or_else(damaged)
}
