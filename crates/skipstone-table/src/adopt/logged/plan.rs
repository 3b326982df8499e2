//! The change that gives a table the rows of one version of its source.

use std::collections::HashSet;
use std::num::NonZeroU32;

use futures::{StreamExt, TryStreamExt};
use skipstone_files::without_panic;
use skipstone_mask::RowSet;

use super::files::{Comparison, Kept, record};
use super::{LOOKS_IN_FLIGHT, LogFacts, columns};
use crate::adopt::{Found, Refreshed};
use crate::commit::{Action, Change, Operation, Revision};
use crate::manifest::{Columns, LogEntry};
use crate::source::Logged;
use crate::write::fit::table_schema;
use crate::{Error, Fragment, Io, Result, Store, Table, blocking, indexes};

pub(super) struct Plan {
    /// It has all but the files that must be indexed.
    pub(super) change: Change,
    pub(super) to_index: Vec<Found>,
    pub(super) report: Refreshed,
}

pub(super) struct Planner<'a> {
    pub(super) store: &'a Store,
    pub(super) base: Option<&'a Table>,
    pub(super) logged: &'a Logged,
    /// [`Operation::Adopt`] looks at every file, and [`Operation::Refresh`] at those that the log has changed.
    pub(super) operation: Operation,
    pub(super) zone_rows: NonZeroU32,
    pub(super) io: &'a Io,
}

impl Planner<'_> {
    pub(super) async fn plan(&self) -> Result<Plan> {
        let version = &self.logged.table.version;
        let doing = format!("cannot read `{}` as a table of {}", version.location, version.format);
        self.compare().await.map_err(|error| error.context(doing))
    }

    async fn compare(&self) -> Result<Plan> {
        let Self { logged, io, .. } = *self;
        let mut plan =
            Plan { change: self.change()?, to_index: Vec::new(), report: Refreshed::default() };
        let mut kept = Vec::from_iter(logged.files.iter().map(|_| None));
        let Some(base) = self.base else {
            self.take_files(&kept, &mut plan).await?;
            return Ok(plan);
        };
        let snapshot = &*base.snapshot(io).await?;
        let columns = &plan.change.columns.clone();
        let starts_over = plan.change.operation == Operation::Overwrite;
        if let Some(old) = base.manifest.source_table.as_ref().filter(|_| !starts_over) {
            let looks_at_all = self.operation == Operation::Adopt;
            kept = Comparison { snapshot, old, logged, columns, looks_at_all, io }.kept().await?;
        }
        self.take_files(&kept, &mut plan).await?;

        let staying: HashSet<_> = kept.iter().flatten().map(|it| it.fragment.id).collect();
        let gone =
            Vec::from_iter(snapshot.fragments().iter().filter(|it| !staying.contains(&it.id)));
        if !gone.is_empty() && !starts_over {
            let old = gone.iter().map(|fragment| fragment.id).collect();
            plan.change.push(Action::ReplaceFragments { old, new: 0..0 });
        }
        plan.report_leaving(&gone);
        Ok(plan)
    }

    /// With the columns that the table will have. It overwrites, if no index can stay.
    fn change(&self) -> Result<Change> {
        let Logged { table: source, schema, .. } = self.logged;
        let fresh = Columns::new(table_schema(schema)?);
        let mut change = Change::new(self.operation, fresh, self.zone_rows);
        change.source_table = Some(source.clone());
        let Some(base) = self.base else { return Ok(change) };
        let old = &base.manifest.columns;
        let evolved = base.manifest.source_table.as_ref();
        let Some(evolved) = evolved.and_then(|it| columns::evolved(old, it, source, schema)) else {
            change.operation = Operation::Overwrite;
            let indexes = indexes::carried_over(base, &change.columns);
            change.actions.extend(indexes.into_iter().map(Action::CreateIndex));
            return Ok(change);
        };
        for (&id, column) in evolved.ids.iter().zip(&source.columns) {
            if let Some(text) = column.default.clone().filter(|_| id >= old.history.next_id) {
                change.push(Action::SetConstant(id, text));
            }
        }
        change.columns = evolved;
        Ok(change)
    }

    /// Adds the files that are not `kept`, and follows what the log has done to the others.
    async fn take_files(&self, kept: &[Option<Kept<'_>>], plan: &mut Plan) -> Result<()> {
        let files = &self.logged.files;
        let has_news = |&nth: &usize| {
            let known = kept[nth].as_ref().and_then(|it| it.fragment.log_entry.as_ref());
            known != Some(&LogEntry::of(&files[nth]))
        };
        let changed = Vec::from_iter((0..files.len()).filter(has_news));
        let new = changed.iter().filter(|&&nth| kept[nth].is_none());
        let looks = Vec::from_iter(new.map(|&nth| record(self.store, &files[nth].location)));
        let records: Vec<_> =
            futures::stream::iter(looks).buffered(LOOKS_IN_FLIGHT).try_collect().await?;
        let mut records = records.into_iter();

        let deleted = self.deleted_rows(changed.clone()).await?;
        let mut facts = Vec::new();
        for (&nth, rows) in changed.iter().zip(&deleted) {
            let last_deleted = rows.len().checked_sub(1).and_then(|last| rows.nth(last));
            if kept[nth].as_ref().is_some_and(|it| last_deleted >= Some(it.fragment.rows)) {
                let location = &files[nth].location;
                return Err(Error::input(format_args!(
                    "it deletes a row past the end of `{location}`"
                )));
            }
            facts.push(LogFacts {
                entry: LogEntry::of(&files[nth]),
                partition_values: self.logged.reader.partition_values(nth)?,
                rows: files[nth].rows,
                last_deleted,
            });
        }
        let deletions = plan.change.store_deletions(self.store, &deleted).await?;
        for ((nth, facts), deletion) in changed.into_iter().zip(facts).zip(deletions) {
            if let Some(Kept { fragment, .. }) = kept[nth] {
                plan.change.push(Action::FollowLog {
                    id: fragment.id,
                    entry: facts.entry,
                    deletion,
                });
            } else if let Some(record) = records.next() {
                let found = Found::new(record, Ok(Vec::new()));
                plan.to_index.push(Found { deletion, logged: Some(facts), ..found });
            }
        }
        for Kept { fragment, record } in kept.iter().flatten() {
            let Some(record) = record else { continue };
            if record.path != fragment.path {
                plan.report.moved.push(record.path.clone());
            }
            plan.change.revise(Revision::of(fragment, record.clone()));
        }
        plan.report.added = plan.to_index.iter().map(|it| it.record.path.clone()).collect();
        Ok(())
    }

    async fn deleted_rows(&self, files: Vec<usize>) -> Result<Vec<RowSet>> {
        let reader = self.logged.reader.clone();
        blocking(move || without_panic(|| reader.deleted_rows(&files))).await
    }
}

impl Plan {
    /// A file that is `gone` and added too has changed.
    fn report_leaving(&mut self, gone: &[&Fragment]) {
        let Refreshed { added, changed, dropped, .. } = &mut self.report;
        let mut paths: HashSet<_> = gone.iter().map(|fragment| &fragment.path).collect();
        changed.extend(added.extract_if(.., |path| paths.remove(path)));
        dropped.extend(gone.iter().map(|it| &it.path).filter(|it| paths.contains(it)).cloned());
    }
}
