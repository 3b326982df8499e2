//! Finding what is known of a column of a fragment.
//!
//! The fragment's segment or seed answers if it has the column. If it was written before the column
//! came, a supplement does, or else the fragment's record: its constant, its column file, or NULL.

use std::collections::HashSet;
use std::sync::{Arc, PoisonError};

use futures::{StreamExt, TryStreamExt};
use skipstone_files::paths;
use skipstone_index::key::{KeyForm, KeyType};
use skipstone_index::zone_map::{FragmentZones, StoredZones};

use super::{ColumnSummary, Summary, SummaryFile};
use crate::manifest::Columns;
use crate::pages::ColumnPages;
use crate::{FieldPath, Fragment, Io, Result, Snapshot};

const READS_IN_FLIGHT: usize = 32;

impl SummaryFile {
    /// Itself or the supplement that has the column `id`.
    async fn with_column(&self, id: u32, io: &Io) -> Result<Option<&Self>> {
        for file in [self].into_iter().chain(&self.supplements) {
            if file.contents(io).await?.columns.contains_key(&id) {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }
}

impl Snapshot {
    /// The fragment that `summaries[home]` answers for at `position`.
    fn fragment_at(&self, home: usize, position: usize) -> Option<&Fragment> {
        let id = (*self.summaries[home].fragments.get(position)?)?;
        self.fragments().get(self.place(id)?)
    }

    /// The zones of `field` in the fragments of `summaries[home]`, unless some may be false.
    pub(crate) async fn zones_in(
        &self,
        home: usize,
        field: &FieldPath,
        io: &Io,
    ) -> Result<Option<StoredZones>> {
        let id = self.columns.ids[field.column];
        let form = KeyForm::of(field.data_type(&self.columns.schema));
        let own = &self.summaries[home];
        let mut file = Some(own);
        let mut contents = own.contents(io).await?;
        if !contents.are_footers_vetted && own.has_doubted_zones(id, io).await? {
            return Ok(None);
        }
        if !contents.columns.contains_key(&id) {
            file = own.with_column(id, io).await?;
            contents = file.unwrap_or(own).contents(io).await?;
        }
        if let Some(file) = file
            && let Some((scale, root)) = contents.zones(&self.columns, field)
            && scale == form.scale + self.columns.digits_gained(id, &field.children)
            && let Some(zones) = StoredZones::open(file.source(io), root, form.key_type).await?
        {
            return Ok(Some(zones));
        }

        let assembled = || own.assembled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(zones) = assembled().get(field) {
            return Ok(zones.clone());
        }
        let zones = Box::pin(self.assemble(home, file, field, io)).await?;
        let zones = StoredZones::in_memory(form.key_type, &zones).await?;
        assembled().insert(field.clone(), zones.clone());
        Ok(zones)
    }

    /// The zones of `field` for each position of `summaries[home]`, from the `file` with its column.
    async fn assemble(
        &self,
        home: usize,
        file: Option<&SummaryFile>,
        field: &FieldPath,
        io: &Io,
    ) -> Result<Vec<FragmentZones>> {
        let contents = self.summaries[home].contents(io).await?;
        if let Some(file) = file {
            let positions = Vec::from_iter(0..contents.rows.len());
            return file.field_zones(&self.columns, field, &positions, io).await;
        }
        let reads = contents.rows.iter().enumerate().map(|(position, &rows)| {
            self.recorded_zones(self.fragment_at(home, position), rows, field, io)
        });
        futures::stream::iter(Vec::from_iter(reads)).buffered(READS_IN_FLIGHT).try_collect().await
    }

    /// The zones of a `field` that `fragment` was given after its summary was written.
    async fn recorded_zones(
        &self,
        fragment: Option<&Fragment>,
        rows: u32,
        field: &FieldPath,
        io: &Io,
    ) -> Result<FragmentZones> {
        let id = self.columns.ids[field.column];
        let data_type = field.data_type(&self.columns.schema);
        if let Some(seed) = fragment.and_then(|fragment| self.column_seed(fragment, id)) {
            return Ok(seed.field_zones(&self.columns, field, &[0], io).await?.remove(0));
        }
        Ok(match fragment.and_then(|fragment| fragment.constants.get(&id)) {
            Some(text) => {
                let column = self.columns.schema.field(field.column).data_type();
                FragmentZones::of_constant(&field.values(&paths::constant(text, column)?)?, rows)?
            }
            None => FragmentZones::of_nulls(KeyType::of(data_type), rows),
        })
    }

    /// The seed of the column file in which `fragment` has the column `id`.
    fn column_seed(&self, fragment: &Fragment, id: u32) -> Option<SummaryFile> {
        let file = &fragment.column_files[fragment.column_file_with(id)?];
        Some(SummaryFile::of_column_file(&self.store, file))
    }

    /// The page directories of the columns at `wanted`, in the fragment at `place`.
    pub(crate) async fn directories(
        &self,
        place: usize,
        wanted: &[usize],
        io: &Io,
    ) -> Result<Vec<Option<Arc<ColumnPages>>>> {
        let (home, position) = self.homes[place];
        let ids = Vec::from_iter(wanted.iter().map(|&column| self.columns.ids[column]));
        let mut directories = self.summaries[home].pages(&ids, position, io).await?;
        for (directory, &id) in directories.iter_mut().zip(&ids) {
            if directory.is_none()
                && let Some(seed) = self.column_seed(&self.fragments()[place], id)
            {
                let supplement = Box::pin(self.summaries[home].with_column(id, io)).await?;
                let (file, position) = supplement.map_or((&seed, 0), |file| (file, position));
                *directory = Box::pin(file.pages(&[id], position, io)).await?.remove(0);
            }
        }
        Ok(directories)
    }

    /// The whole summaries of the fragments at `positions` of `summaries[home]`.
    pub(crate) async fn read_summaries(
        &self,
        home: usize,
        positions: &[usize],
        io: &Io,
    ) -> Result<Vec<Summary>> {
        let mut summaries = self.summaries[home].read(&self.columns, positions, io).await?;
        let contents = self.summaries[home].contents(io).await?;
        let filled: HashSet<_> = self.columns.history.filled.iter().map(|it| it.id).collect();
        let is_later = |id: &u32| filled.contains(id) && !contents.columns.contains_key(id);
        let places = Vec::from_iter(
            (0..self.columns.ids.len()).filter(|&it| is_later(&self.columns.ids[it])),
        );
        if places.is_empty() {
            return Ok(summaries);
        }
        let later =
            self.columns.only(&Vec::from_iter(places.iter().map(|&it| self.columns.ids[it])));
        let more = self.later_summaries(home, positions, &later, io).await?;
        for (summary, more) in summaries.iter_mut().zip(more) {
            for (&place, column) in places.iter().zip(more.columns) {
                summary.columns[place] = column;
            }
        }
        Ok(summaries)
    }

    /// As [`Self::read_summaries`], for only some `columns` that the fragments were given later.
    pub(crate) async fn later_summaries(
        &self,
        home: usize,
        positions: &[usize],
        columns: &Columns,
        io: &Io,
    ) -> Result<Vec<Summary>> {
        let contents = &self.summaries[home].contents(io).await?;
        let read = |&position: &usize| async move {
            let rows = *contents.rows.get(position).ok_or_else(|| self.summaries[home].lacks())?;
            let nulls = columns.iter().map(|(_, it)| ColumnSummary::of_nulls(it.data_type(), rows));
            let mut summary = Summary { scanned: true, rows, columns: nulls.collect() };
            let Some(fragment) = self.fragment_at(home, position) else { return Ok(summary) };
            for (column, &id) in summary.columns.iter_mut().zip(columns.ids.iter()) {
                if let Some(seed) = self.column_seed(fragment, id) {
                    *column = seed
                        .read(&columns.only(&[id]), &[0], io)
                        .await?
                        .remove(0)
                        .columns
                        .remove(0);
                }
            }
            summary.with_constants(columns, &fragment.constants)
        };
        let reads = Vec::from_iter(positions.iter().map(read));
        futures::stream::iter(reads).buffered(READS_IN_FLIGHT).try_collect().await
    }
}
