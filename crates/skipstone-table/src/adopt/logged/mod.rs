//! Adopting and following a source that has a log: a Delta or an Iceberg table.
//!
//! The source owns the rows, and never changes a file. So a file is known by its path, and a refresh
//! looks only at those of which the log says something new.

mod columns;
mod files;
mod layout;
mod plan;
mod view;

use std::collections::BTreeSet;

use super::choices::locations;
use super::{AdoptOptions, Refreshed, Start};
use crate::commit::{self, Action, Change, Operation};
use crate::manifest::trust::{self, Trust};
use crate::manifest::{DEFAULT_ZONE_ROWS, SourcesChange, hint};
use crate::source::{Logged, SourcePlace, SourceSnapshot, SourceTable, Wanted};
use crate::table::require_room;
use crate::{Error, ErrorKind, Io, Result, Store, Table};
pub(super) use layout::LogFacts;
use plan::{Plan, Planner};

const LOOKS_IN_FLIGHT: usize = 32;

impl Start {
    pub(super) async fn adopt_table(
        store: &Store,
        base: Option<Table>,
        logged: Logged,
        options: &AdoptOptions,
        io: &Io,
    ) -> Result<Self> {
        refuse_folder_options(options)?;
        let zone_rows = match &base {
            Some(base) => {
                base.require_successor(&logged.table, options)?;
                commit::zone_rows(base, options.zone_rows)?
            }
            None => {
                require_room(store, false).await?;
                options.zone_rows.unwrap_or(DEFAULT_ZONE_ROWS)
            }
        };
        let SourceTable { version, folder, .. } = &logged.table;
        require_outside(store, &logged.table)?;
        let mut trusted = locations(store, &options.trust)?;
        trusted.extend([version.location.clone(), folder.clone()]);
        let operation = Operation::Adopt;
        let planner =
            Planner { store, base: base.as_ref(), logged: &logged, operation, zone_rows, io };
        hint::require_conditions(store).await?;
        let mut plan = planner.plan().await?;
        plan.report.notes = logged.notes;
        Self::of_plan(base, plan, trusted, options).await
    }

    pub(super) async fn refresh_table(
        table: &Table,
        options: &AdoptOptions,
        io: &Io,
    ) -> Result<Self> {
        refuse_folder_options(options)?;
        let store = &table.store;
        // The source decides the rows, so whatever has landed since is only work that is done.
        let latest = Table::open(store).await?.with_commit_options(table.commit_options().clone());
        let is_same_table = latest.manifest.table_id == table.manifest.table_id;
        let table =
            if is_same_table && latest.version() > table.version() { &latest } else { table };
        let trusted = locations(store, &options.trust)?;
        let place = table.trusted_source(trusted.clone()).await?;
        let plan = match table.read_source(&place, &Wanted::Latest).await? {
            Some(logged) => {
                hint::require_conditions(store).await?;
                let mut plan = table.planner(store, &logged, io).plan().await?;
                plan.report.notes = logged.notes;
                plan
            }
            None => {
                let mut change = Change::to(table, Operation::Refresh);
                change.source_table.clone_from(&table.manifest.source_table);
                Plan { change, to_index: Vec::new(), report: Refreshed::default() }
            }
        };
        Self::of_plan(Some(table.clone()), plan, trusted, options).await
    }

    async fn of_plan(
        base: Option<Table>,
        Plan { mut change, mut to_index, mut report }: Plan,
        trusted: BTreeSet<String>,
        options: &AdoptOptions,
    ) -> Result<Self> {
        to_index.iter_mut().for_each(|file| file.from_footers = options.from_footers);
        if change.operation == Operation::Overwrite {
            report
                .notes
                .push("its columns have changed so that every file was indexed again".into());
        }
        let mut follows = SourcesChange { trusted, ..SourcesChange::default() };
        if let Some(table) = &base {
            // An overwrite would forget who has allowed the source.
            follows.added = table.manifest.sources(&table.store).await?;
            let signatures = trust::sign(&table.manifest, &follows.trusted);
            let is_idle = signatures.iter().all(|it| follows.added.signatures.contains(it))
                && change.source_table == table.manifest.source_table
                && change.columns == table.manifest.columns
                && change.actions.is_empty()
                && to_index.is_empty();
            if is_idle {
                return Ok(Self { base, change: None, found: to_index, report });
            }
        }
        change.push(Action::Follow(Box::new(follows)));
        Ok(Self { base, change: Some(change), found: to_index, report })
    }
}

fn require_outside(store: &Store, source: &SourceTable) -> Result<()> {
    if !crate::io::is_within(&store.own_location(), &source.folder) {
        return Ok(());
    }
    let message = format!(
        "`{}` lies in its source, whose vacuum could remove it: choose another folder",
        store.uri()
    );
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

fn refuse_folder_options(options: &AdoptOptions) -> Result<()> {
    let given = [
        ("--hive-partitioning", options.hive_partitioning.is_some()),
        ("--accept", !options.accept.is_empty()),
        ("--leave-out", !options.leave_out.is_empty()),
    ];
    let Some((name, _)) = given.iter().find(|(_, is_given)| *is_given) else { return Ok(()) };
    let message =
        format!("{name} is for folders: a table's log says which files and values it has");
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

impl Table {
    /// Fails unless `new` is its source, perhaps moved, or is said to stand in for that.
    fn require_successor(&self, new: &SourceTable, options: &AdoptOptions) -> Result<()> {
        let uri = self.store.uri();
        let location = &new.version.location;
        let refuse = |message| Err(Error::new(ErrorKind::InvalidArgument, message));
        let Some(old) = &self.manifest.source_table else {
            return refuse(format!(
                "`{uri}` has rows of its own: adopt `{location}` as a new table, or `load` it"
            ));
        };
        let former = &old.version.location;
        let is_replaced = locations(&self.store, &options.instead_of)?.contains(former);
        if old.table_id == new.table_id || former == location || is_replaced {
            return Ok(());
        }
        refuse(format!(
            "`{uri}` follows `{former}`, and `{location}` is another table: adopt it as a new \
             table, or give --instead-of with the old place"
        ))
    }

    /// The place of its source, if this user has adopted or allowed that, or has `given` it now.
    async fn trusted_source(&self, given: BTreeSet<String>) -> Result<SourcePlace> {
        let source = self.source().ok_or_else(|| Error::internal("it has no source"))?;
        let place = SourcePlace::beside(&self.store, &source.location)?;
        let location = place.location();
        let sources = self.manifest.sources(&self.store).await?;
        if Trust::new(&self.manifest, &sources, given).covers(&location) {
            return Ok(place);
        }
        Err(Error::input(format_args!(
            "`{uri}` follows the {} table `{location}`, and nothing shows that you adopted that. \
             If it may read there, run `skipstone trust` with both places, once. Version {} of \
             `{uri}` can be opened by its number",
            source.format,
            self.version(),
            uri = self.store.uri(),
        )))
    }

    /// The `wanted` version of the source at `place`, unless that is the one which it has.
    async fn read_source(&self, place: &SourcePlace, wanted: &Wanted) -> Result<Option<Logged>> {
        let Some(source) = place.table(&self.store).await? else {
            let message = format!(
                "the source of `{}` is no longer at `{}`: `adopt` the place that it has moved to",
                self.store.uri(),
                place.location()
            );
            return Err(Error::new(ErrorKind::NotFound, message));
        };
        let known = self.manifest.source_table.as_ref();
        match source.snapshot(wanted, known).await? {
            // A Delta log whose last commit is only in a checkpoint has no stamp.
            SourceSnapshot::Table(logged) if Some(&logged.table) == known => Ok(None),
            SourceSnapshot::Table(logged) => Ok(Some(*logged)),
            SourceSnapshot::Unchanged => Ok(None),
            SourceSnapshot::Folder(_) => Err(Error::internal("a table's source has no log")),
        }
    }

    fn planner<'a>(&'a self, store: &'a Store, logged: &'a Logged, io: &'a Io) -> Planner<'a> {
        let zone_rows = self.manifest.zone_rows;
        Planner { store, base: Some(self), logged, operation: Operation::Refresh, zone_rows, io }
    }
}
