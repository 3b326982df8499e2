//! Which of a source table's files the table has already.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::datatypes::DataType;
use futures::{StreamExt, TryStreamExt};
use skipstone_files::paths::constant;

use super::{LOOKS_IN_FLIGHT, columns, layout};
use crate::adopt::Footer;
use crate::adopt::content::Probe;
use crate::io::{File, Record};
use crate::manifest::{Columns, LogEntry};
use crate::source::{Logged, SourceTable};
use crate::{Error, ErrorKind, Fragment, Io, Result, Snapshot, Store};

/// The fragment that a file of the log is.
pub(super) struct Kept<'a> {
    pub(super) fragment: &'a Fragment,
    /// Present if the file was looked at.
    pub(super) record: Option<Record>,
}

/// Compares a version of the table, whose source was `old`, with a later one of that source.
pub(super) struct Comparison<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) old: &'a SourceTable,
    pub(super) logged: &'a Logged,
    /// As they will be.
    pub(super) columns: &'a Columns,
    /// Whether to look even at the files of which the log says what it said before.
    pub(super) looks_at_all: bool,
    pub(super) io: &'a Io,
}

/// The file that a log has at `location`.
pub(super) async fn record(store: &Store, location: &str) -> Result<Record> {
    let missing = || Error::new(ErrorKind::NotFound, format_args!("`{location}` is missing"));
    Record::of(store, location).await?.ok_or_else(missing)
}

fn relative<'a>(location: &'a str, source: &SourceTable) -> &'a str {
    let below = location.strip_prefix(&source.folder).and_then(|rest| rest.strip_prefix('/'));
    below.unwrap_or(location)
}

impl<'a> Comparison<'a> {
    /// For each file of the log, the fragment that still serves for it.
    pub(super) async fn kept(&self) -> Result<Vec<Option<Kept<'a>>>> {
        // Iceberg may list one file twice.
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for fragment in self.snapshot.fragments().iter().rev() {
            by_path.entry(relative(&fragment.path, self.old)).or_default().push(fragment);
        }
        let has_other_columns =
            self.old.columns != self.logged.table.columns || self.snapshot.columns != *self.columns;
        let mut kept = Vec::new();
        let mut looks = Vec::new();
        for (nth, file) in self.logged.files.iter().enumerate() {
            let path = relative(&file.location, &self.logged.table);
            let fragment = by_path.get_mut(path).and_then(Vec::pop);
            kept.push(fragment.map(|fragment| Kept { fragment, record: None }));
            let Some(fragment) = fragment else { continue };
            let is_in_doubt = self.looks_at_all
                || fragment.path != file.location
                || self.is_listed_anew(nth, fragment);
            if is_in_doubt || has_other_columns {
                looks.push(async move {
                    self.look(nth, fragment, is_in_doubt).await.map(|it| (nth, it))
                });
            }
        }
        let mut looks = futures::stream::iter(looks).buffered(LOOKS_IN_FLIGHT);
        while let Some((nth, outcome)) = looks.try_next().await? {
            kept[nth] = outcome;
        }
        Ok(kept)
    }

    fn is_listed_anew(&self, nth: usize, fragment: &Fragment) -> bool {
        let entry = LogEntry::of(&self.logged.files[nth]);
        fragment.log_entry.as_ref().is_none_or(|known| known.file != entry.file)
    }

    async fn look(
        &self,
        nth: usize,
        fragment: &'a Fragment,
        is_in_doubt: bool,
    ) -> Result<Option<Kept<'a>>> {
        if !self.has_same_constants(nth, fragment)? {
            return Ok(None);
        }
        let mut record = None;
        if is_in_doubt {
            record = self.same_file(nth, fragment).await?;
            if record.is_none() {
                return Ok(None);
            }
        }
        let has_same_layout = self.has_same_layout(nth, fragment).await?;
        Ok(has_same_layout.then_some(Kept { fragment, record }))
    }

    /// The present record of the file, unless it has other content than `fragment`.
    async fn same_file(&self, nth: usize, fragment: &Fragment) -> Result<Option<Record>> {
        let store = &self.snapshot.store;
        let now = record(store, &self.logged.files[nth].location).await?;
        let Some(recorded) = fragment.record().filter(|it| it.size == now.size) else {
            return Ok(None);
        };
        if recorded.is_untouched(&now) {
            return Ok(Some(recorded));
        }
        let Some(content) = recorded.content else { return Ok(None) };
        let probe = Probe::new(&Arc::new(File::adopted(store, &now)?), self.io);
        // Files are immutable, so a copy needs no scan. One that the log has taken anew may be another.
        let mut is_same = probe.has_tail(&content).await?;
        if is_same && self.is_listed_anew(nth, fragment) {
            let is_whole = content.pages.is_some() || content.tail_bytes == now.size;
            is_same = is_whole && probe.has_pages(&content).await?;
        }
        Ok(is_same.then(|| now.with_content(Some(content))))
    }

    /// Whether the log gives the file the values that `fragment` has, or gets with the new columns.
    fn has_same_constants(&self, nth: usize, fragment: &Fragment) -> Result<bool> {
        let source = &self.logged.table;
        let values = self.logged.reader.partition_values(nth)?;
        let wanted: BTreeMap<_, _> =
            layout::constants(source, self.columns, &values, |id| fragment.has_column(id));
        let next_id = self.snapshot.columns.history.next_id;
        Ok(self.columns.iter().zip(&source.columns).all(|((id, field), column)| {
            let had =
                if id < next_id { fragment.constants.get(&id) } else { column.default.as_ref() };
            let value = |text: Option<&String>| text.map(|it| constant(it, field.data_type()).ok());
            had == wanted.get(&id) || value(had) == value(wanted.get(&id))
        }))
    }

    async fn has_same_layout(&self, nth: usize, fragment: &Fragment) -> Result<bool> {
        let old = &self.old.columns;
        let new = &self.logged.table.columns;
        let adds_columns = self.columns.history.next_id > self.snapshot.columns.history.next_id;
        let has_others = || fragment.column_ids().any(|id| !self.columns.ids.contains(&id));
        if !(adds_columns && has_others() || columns::are_sought_otherwise(old, new)) {
            return Ok(true);
        }
        let store = &self.snapshot.store;
        let file = File::adopted(store, &record(store, &self.logged.files[nth].location).await?)?;
        let stored = Footer::read(&Arc::new(file), false, self.io).await?.bare_fields()?;
        Ok(columns::are_found_alike(old, new, &DataType::Struct(stored)))
    }
}
