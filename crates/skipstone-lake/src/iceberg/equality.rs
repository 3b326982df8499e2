//! Equality deletes, as the positions of the rows that they match.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, Rows, SortField};
use roaring::RoaringTreemap;
use skipstone_files::{Error, Result};

use super::Version;
use super::file::FileRows;
use super::manifest::Entry;
use crate::column::{Column, Shape};

/// Adds what the `deletes` by the fields `ids` match to the `deleted` rows of each of `data`.
pub(super) fn apply(
    version: &Version,
    ids: &[i32],
    deletes: &[&Entry],
    data: &[&Entry],
    deleted: &mut [RoaringTreemap],
) -> Result<()> {
    let key = Key::new(version, ids)?;
    let keys = DeletedKeys::read(version, &key, deletes)?;
    data.iter().zip(deleted).try_for_each(|(entry, rows)| keys.mark(version, &key, entry, rows))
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
            Column::new(parent.field.name(), parent.key.clone(), Shape::Struct(vec![inner]));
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

impl DeletedKeys {
    /// `deletes` ascend by sequence number.
    fn read(version: &Version, key: &Key, deletes: &[&Entry]) -> Result<Self> {
        let mut all = HashMap::<_, InPartition>::new();
        for delete in deletes {
            let deleted = all.entry(version.partition_of(delete)?).or_default();
            deleted.last_sequence = delete.sequence;
            for rows in key.read(version, delete)? {
                deleted.keys.extend(rows?.iter().map(|row| (row.data().into(), delete.sequence)));
            }
        }
        Ok(Self(all))
    }

    /// A key deletes only the rows that were written before it.
    fn mark(
        &self,
        version: &Version,
        key: &Key,
        entry: &Entry,
        deleted: &mut RoaringTreemap,
    ) -> Result<()> {
        let partitions = [None, version.partition_of(entry)?];
        let mut later = Vec::from_iter(partitions.iter().filter_map(|it| self.0.get(it)));
        later.retain(|it| it.last_sequence > entry.sequence);
        if later.is_empty() {
            return Ok(());
        }
        let mut position = 0;
        for rows in key.read(version, entry)? {
            for row in &rows? {
                if later.iter().any(|it| it.keys.get(row.data()) > Some(&entry.sequence)) {
                    deleted.insert(position);
                }
                position += 1;
            }
        }
        Ok(())
    }
}
