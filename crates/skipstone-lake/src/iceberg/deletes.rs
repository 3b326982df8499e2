//! Iceberg's three kinds of deletes, all as the positions of rows.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::{DataType, Int64Type};
use arrow::row::{RowConverter, Rows, SortField};
use roaring::RoaringTreemap;
use skipstone_files::{Error, Result};

use super::Version;
use super::manifest::{Content, Entry};
use crate::column::{Column, Shape};
use crate::file::FileRows;
use crate::place::Place;
use crate::snapshot::DataFile;

/// The field ids that Iceberg keeps for the columns of position deletes.
const FILE_PATH_ID: i32 = 2_147_483_546;
const POSITION_ID: i32 = 2_147_483_545;

const VECTOR_MAGIC: [u8; 4] = [0xd1, 0xd3, 0x39, 0x64];

/// Marks what the `deletes` delete in `files`, which stand for the entries `data`.
pub(super) fn apply(
    version: &Version,
    deletes: &[&Entry],
    data: &[&Entry],
    files: &mut [DataFile],
) -> Result<()> {
    let by_path: HashMap<_, _> = data.iter().map(|entry| &*entry.path).zip(0..).collect();
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for &delete in deletes {
        let place = version.place_of(&delete.path)?;
        let target = |path: &str| {
            by_path.get(path).copied().filter(|&nth: &usize| data[nth].sequence <= delete.sequence)
        };
        match &delete.content {
            Content::PositionDeletes => read_positions(&place, |path, position| {
                target(path).inspect(|&nth| _ = files[nth].deleted.insert(position));
            })?,
            Content::DeletionVector(path, bytes) => {
                if let Some(nth) = target(path) {
                    files[nth].deleted |= read_vector(&place, bytes)?;
                }
            }
            Content::EqualityDeletes(ids) => by_key.entry(ids).or_default().push(delete),
            Content::Data => {}
        }
    }
    for (ids, deletes) in by_key {
        let key = Key::new(version, ids)?;
        let deleted = DeletedKeys::read(version, &key, &deletes)?;
        for (entry, file) in data.iter().zip(&mut *files) {
            deleted.mark(version, &key, entry, file)?;
        }
    }
    Ok(())
}

fn read_positions(place: &Place, mut delete: impl FnMut(&str, u64)) -> Result<()> {
    let column = |name: &str, id, of| Column {
        has_id: true,
        stored_names: vec![name.into()],
        ..Column::new(name, id, Shape::Primitive(of))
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

/// The fields by which some equality deletes match rows.
struct Key {
    /// For each field the column that it is in, with only the fields on the way to it.
    columns: Arc<[Column]>,
    converter: RowConverter,
}

impl Key {
    fn new(version: &Version, ids: &[i32]) -> Result<Self> {
        let mapping = version.metadata.name_mapping()?;
        let mut columns = Vec::new();
        let mut fields = Vec::new();
        for &id in ids {
            // It may have been dropped since.
            let all = version.metadata.all_schemas().flat_map(|schema| &schema.fields);
            let mut all = all.filter_map(|field| field.column(&mapping).ok());
            let found = all.find_map(|column| only_the_way(&column.path_to(id)?));
            let lacking = || Error::input(format_args!("it deletes by field {id}, and lacks that"));
            let (column, of) = found.ok_or_else(lacking)?;
            columns.push(column);
            fields.push(SortField::new(of));
        }
        Ok(Self { columns: columns.into(), converter: RowConverter::new(fields)? })
    }

    /// The keys of the rows of `entry`, batch by batch.
    fn read(&self, version: &Version, entry: &Entry) -> Result<impl Iterator<Item = Result<Rows>>> {
        let constants = version.constants(entry, &self.columns)?;
        let batches = FileRows::open(&version.place_of(&entry.path)?, &self.columns, &constants)?;
        Ok(batches.map(|batch: Result<RecordBatch>| {
            let fields = batch?.columns().iter().map(innermost).collect::<Result<Vec<_>>>()?;
            Ok(self.converter.convert_columns(&fields)?)
        }))
    }
}

/// The first column of `path` without the fields that are not on it, and the type of the last.
fn only_the_way(path: &[&Column]) -> Option<(Column, DataType)> {
    let (last, parents) = path.split_last()?;
    let around = |inner, parent: &&Column| {
        let Column { field, children, .. } =
            Column::new(parent.field.name(), parent.number, Shape::Struct(vec![inner]));
        Column { field, children, ..Column::clone(parent) }
    };
    Some((parents.iter().rfold(Column::clone(last), around), last.field.data_type().clone()))
}

/// The only field within structs of one field each. It is NULL where one of them is.
fn innermost(values: &ArrayRef) -> Result<ArrayRef> {
    match values.as_struct_opt().and_then(|parent| parent.columns().first()) {
        Some(field) => innermost(&nullif(field, &is_null(values)?)?),
        None => Ok(values.clone()),
    }
}

/// By the partition that they are for, the keys, each with the last sequence number that deletes it.
struct DeletedKeys(HashMap<Option<String>, InPartition>);

#[derive(Default)]
struct InPartition {
    keys: HashMap<Box<[u8]>, i64>,
    last_sequence: i64,
}

/// Names the partition of `entry`. Deletes that are in none are for every one.
fn partition_of(version: &Version, entry: &Entry) -> Result<Option<String>> {
    let is_partitioned = version.metadata.spec(entry.spec)?.iter().any(|it| it.transform != "void");
    let values = Vec::from_iter(entry.partition.iter().map(super::value::widest));
    Ok(is_partitioned.then(|| format!("{} {values:?}", entry.spec)))
}

impl DeletedKeys {
    /// `deletes` ascend by sequence number.
    fn read(version: &Version, key: &Key, deletes: &[&Entry]) -> Result<Self> {
        let mut all = HashMap::<_, InPartition>::new();
        for delete in deletes {
            let deleted = all.entry(partition_of(version, delete)?).or_default();
            deleted.last_sequence = delete.sequence;
            for rows in key.read(version, delete)? {
                deleted.keys.extend(rows?.iter().map(|row| (row.data().into(), delete.sequence)));
            }
        }
        Ok(Self(all))
    }

    /// A key deletes only the rows that were written before it.
    fn mark(&self, version: &Version, key: &Key, entry: &Entry, file: &mut DataFile) -> Result<()> {
        let partitions = [None, partition_of(version, entry)?];
        let mut later = Vec::from_iter(partitions.iter().filter_map(|it| self.0.get(it)));
        later.retain(|deleted| deleted.last_sequence > entry.sequence);
        if later.is_empty() {
            return Ok(());
        }
        let mut position = 0;
        for rows in key.read(version, entry)? {
            for row in &rows? {
                if later.iter().any(|deleted| deleted.keys.get(row.data()) > Some(&entry.sequence))
                {
                    file.deleted.insert(position);
                }
                position += 1;
            }
        }
        Ok(())
    }
}
