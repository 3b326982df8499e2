//! The files that stand for one fragment.

use std::collections::{BTreeMap, HashSet};

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Date32Type, FieldRef, Int32Type, Int64Type};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skipstone_files::paths;

use super::bounds::Metrics;
use super::fit::{file_fits, may_hide_nan};
use super::layout::{DATA, place};
use super::publication::{Publisher, digest};
use super::schema::{id_of, type_json};
use super::types::convert;
use crate::adopt::Footer;
use crate::{Fragment, Io, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) fragment: u32,
    /// A digest of all that its data file rests on.
    basis: String,
    pub(super) data: PublishedFile,
    /// If that is a copy, a digest of the id and the type of each of its columns.
    copied: Option<Vec<String>>,
    /// By field id, the values of columns that the file lacks. Readers get them as partition values.
    pub(super) constants: BTreeMap<i32, Value>,
    pub(super) metrics: Vec<Metrics>,
    /// With a digest of what they rest on.
    pub(super) deletes: Option<(PublishedFile, String)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct PublishedFile {
    /// Relative to the table, unless the file is adopted.
    pub(super) path: Option<String>,
    /// As readers name it.
    pub(super) place: String,
    pub(super) size: u64,
    pub(super) rows: u32,
}

fn column_digest(field: &FieldRef) -> String {
    digest(&(id_of(field), type_json(field)))
}

impl Publisher<'_> {
    /// For the fragment at `place`. It keeps those files of an `earlier` one that still serve.
    pub(super) async fn entry(&self, place: usize, earlier: Option<&Entry>) -> Result<Entry> {
        let fragment = &self.snapshot.fragments()[place];
        let basis = digest(&(&self.basis, Fragment { deletion: None, ..fragment.clone() }));
        let mut entry = match earlier.filter(|earlier| earlier.basis == basis) {
            Some(earlier) => earlier.clone(),
            None => self.data_entry(place, basis, earlier).await?,
        };
        entry.deletes = None;
        let Some(deletion) = &fragment.deletion else { return Ok(entry) };
        let basis = digest(&(deletion, &entry.data.place, self.store.own_location()));
        entry.deletes = earlier.and_then(|it| it.deletes.clone()).filter(|(_, was)| *was == basis);
        if entry.deletes.is_none() {
            let path = self.fresh_name(DATA, "deletes.parquet");
            let size = self.write_deletes(place, &entry.data.place, &path).await?;
            entry.deletes = Some((self.own_file(path, size, deletion.rows), basis));
        }
        Ok(entry)
    }

    fn own_file(&self, path: String, size: u64, rows: u32) -> PublishedFile {
        PublishedFile { place: place(self.store, &path), path: Some(path), size, rows }
    }

    async fn data_entry(
        &self,
        place: usize,
        basis: String,
        earlier: Option<&Entry>,
    ) -> Result<Entry> {
        let fragment = &self.snapshot.fragments()[place];
        let (data, constants, copied) = match self.in_place(place).await? {
            Some((data, constants)) => (data, constants, None),
            None => {
                let (data, columns) = self.copy_of(place, earlier).await?;
                (data, BTreeMap::new(), Some(columns))
            }
        };
        let metrics = self.metrics(place).await?;
        Ok(Entry { fragment: fragment.id, basis, data, copied, constants, metrics, deletes: None })
    }

    /// The field of the column `id`, unless that was dropped.
    fn published(&self, id: u32) -> Option<&FieldRef> {
        let column = self.snapshot.columns.ids.iter().position(|&ours| ours == id)?;
        Some(&self.schema.fields[column])
    }

    /// The fragment's own file and its constants, if readers get its rows from those.
    async fn in_place(
        &self,
        place: usize,
    ) -> Result<Option<(PublishedFile, BTreeMap<i32, Value>)>> {
        let fragment = &self.snapshot.fragments()[place];
        let mut elsewhere = fragment.column_files.iter().flat_map(|file| file.column_ids());
        let is_whole = elsewhere.all(|id| self.published(id).is_none());
        let Some(constants) = self.constants(fragment).filter(|_| is_whole) else {
            return Ok(None);
        };
        let io = &Io::default();
        let file = self.snapshot.open_file(place, false, io).await?.file;
        let may_have_nan = self.may_have_nan(place).await?;
        let footer = Footer::read(&file, may_have_nan, io).await?.metadata;
        let published = Vec::from_iter(fragment.column_ids().map(|id| self.published(id)));
        let loses_nan = may_have_nan && may_hide_nan(&footer);
        if loses_nan || !file_fits(footer.file_metadata(), &published, &self.schema) {
            return Ok(None);
        }
        let data = PublishedFile {
            path: (!fragment.is_adopted()).then(|| fragment.path.clone()),
            place: file.store.location(&file.path),
            size: file.size,
            rows: fragment.rows,
        };
        Ok(Some((data, constants)))
    }

    /// `None` if one is of a type that not all readers take from a partition.
    fn constants(&self, fragment: &Fragment) -> Option<BTreeMap<i32, Value>> {
        let mut constants = BTreeMap::new();
        for ((id, own), published) in self.snapshot.columns.iter().zip(&self.schema.fields) {
            let Some(text) = fragment.constants.get(&id) else { continue };
            let value = convert(&paths::constant(text, own.data_type()).ok()?, published).ok()?;
            let value = match value.data_type() {
                _ if value.is_null(0) => continue,
                DataType::Boolean => value.as_boolean().value(0).into(),
                DataType::Int32 => value.as_primitive::<Int32Type>().value(0).into(),
                DataType::Int64 => value.as_primitive::<Int64Type>().value(0).into(),
                DataType::Date32 => value.as_primitive::<Date32Type>().value(0).into(),
                DataType::LargeUtf8 => value.as_string::<i64>().value(0).into(),
                _ => return None,
            };
            constants.insert(id_of(published)?, value);
        }
        Some(constants)
    }

    /// A copy with the fragment's values and no dropped ones, and its columns as in [`Entry::copied`].
    async fn copy_of(
        &self,
        place: usize,
        earlier: Option<&Entry>,
    ) -> Result<(PublishedFile, Vec<String>)> {
        let fragment = &self.snapshot.fragments()[place];
        let columns = self.given_columns(fragment);
        let needed = columns.iter().map(|&column| column_digest(&self.schema.fields[column]));
        let needed = Vec::from_iter(needed);
        if let Some(Entry { data, copied: Some(copied), .. }) = earlier
            && let Some(path) = data.path.clone()
            && *copied == needed
        {
            return Ok((self.own_file(path, data.size, data.rows), needed));
        }
        let path = self.fresh_name(DATA, "parquet");
        let size = self.copy(place, &columns, &path).await?;
        Ok((self.own_file(path, size, fragment.rows), needed))
    }

    /// The places of the columns in which `fragment` may have other values than NULL, or else of one.
    fn given_columns(&self, fragment: &Fragment) -> Vec<usize> {
        let given: HashSet<_> =
            fragment.stored_ids().chain(fragment.constants.keys().copied()).collect();
        let ids = &self.snapshot.columns.ids;
        let columns = Vec::from_iter((0..ids.len()).filter(|&it| given.contains(&ids[it])));
        if columns.is_empty() { vec![0] } else { columns }
    }
}
