//! The first half of an adoption or a refresh: all that comes before files are indexed.

use tokio::sync::Mutex;

use super::choices::Choices;
use super::columns::HiveKeys;
use super::find::{Found, Listing};
use super::folder::Folder;
use super::plan::{Plan, Planner};
use super::{AdoptOptions, Refreshed, columns};
use crate::commit::{self, Action, Change, Operation};
use crate::io::{Lister, is_within};
use crate::manifest::trust;
use crate::manifest::{DEFAULT_ZONE_ROWS, Followed, Sources, SourcesChange, hint};
use crate::source::{Source, SourcePlace, SourceSnapshot, Wanted};
use crate::table::require_room;
use crate::{Error, ErrorKind, Io, Result, Store, Table};

/// The files that are to be indexed, and the change that will hold them.
pub(crate) struct Start {
    pub(crate) base: Option<Table>,
    /// `None` if there is nothing to do.
    pub(crate) change: Option<Change>,
    pub(crate) found: Vec<Found>,
    pub(crate) report: Refreshed,
}

/// Whether `followed` is in a local folder that is not there.
fn has_gone(store: &Store, followed: &Followed) -> Result<bool> {
    Ok(store.at_location(followed.folder)?.local_path("").is_some_and(|folder| !folder.exists()))
}

/// Only a place that `is_alone` may be a table. Listing any other one refuses it.
async fn source_at<'a>(
    store: &Store,
    place: &SourcePlace,
    is_alone: bool,
    lister: &'a Mutex<Lister>,
) -> Result<Box<dyn Source + 'a>> {
    if is_alone && let Some(table) = place.table(store).await? {
        return Ok(table);
    }
    match place {
        SourcePlace::Files(place) => {
            Ok(Box::new(Folder { place: place.clone(), may_be_glob: true, lister }))
        }
        SourcePlace::Catalog { url, .. } => {
            Err(Error::input(format_args!("`{url}` is a table: give it by itself")))
        }
    }
}

impl Start {
    pub(crate) async fn adopt(
        store: &Store,
        places: &[SourcePlace],
        options: &AdoptOptions,
        io: &Io,
    ) -> Result<Self> {
        let base = Table::open_if_exists(store).await?;
        let lister = Mutex::new(Lister::around(store));
        let mut listing = Listing::default();
        for place in places {
            let source = source_at(store, place, places.len() == 1, &lister).await?;
            match source.snapshot(&Wanted::Named, None).await? {
                SourceSnapshot::Folder(listed) => {
                    listed.require_some()?;
                    listing.add(listed, true);
                }
                SourceSnapshot::Table(logged) => {
                    return Box::pin(Self::adopt_table(store, base, *logged, options, io)).await;
                }
                SourceSnapshot::Unchanged => return Err(Error::internal("no version was known")),
            }
        }
        base.iter().try_for_each(Table::require_own_rows)?;
        let named = SourcesChange {
            added: std::mem::take(&mut listing.sources),
            removed: Sources::leaving_out(listing.places.clone()),
            trusted: listing.places.clone(),
        };
        let mut start = match base {
            Some(table) => Self::follow(table, named, Some(listing), options, io).await?,
            None => Self::create(store, named, listing, options, io).await?,
        };
        let Refreshed { changed, dropped, moved, notes, .. } = &mut start.report;
        notes.extend(
            changed.iter().map(|path| format!("`{path}` has changed, and was indexed again")),
        );
        notes.extend(dropped.iter().map(|path| format!("`{path}` has left the table")));
        if let Some(first) = moved.first() {
            notes.push(format!(
                "{} file(s) of the table have moved, such as to `{first}`",
                moved.len()
            ));
        }
        Ok(start)
    }

    pub(super) async fn refresh(table: &Table, options: &AdoptOptions, io: &Io) -> Result<Self> {
        if table.source().is_some() {
            return Box::pin(Self::refresh_table(table, options, io)).await;
        }
        Self::follow(table.clone(), SourcesChange::default(), None, options, io).await
    }

    async fn create(
        store: &Store,
        mut sources: SourcesChange,
        Listing { files: mut found, mut notes, .. }: Listing,
        options: &AdoptOptions,
        io: &Io,
    ) -> Result<Self> {
        require_room(store, false).await?;
        if let Some(old) = options.instead_of.first() {
            let message = format!("there is no table at `{}` that follows `{old}`", store.uri());
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        for path in &options.leave_out {
            let place = store.beside(path)?.own_location();
            found.retain(|file| !is_within(&file.record.path, &place));
            sources.added.left_out.insert(place);
        }
        found.iter_mut().for_each(|file| file.from_footers = options.from_footers);
        sources.added.hive_partitioning = options.hive_partitioning;
        let has_hive_keys = options.hive_partitioning != Some(false);
        let columns =
            columns::settle(store, None, &mut found, has_hive_keys, &mut notes, io).await?;
        hint::require_conditions(store).await?;
        let zone_rows = options.zone_rows.unwrap_or(DEFAULT_ZONE_ROWS);
        let mut change = Change::new(Operation::Adopt, columns, zone_rows);
        change.push(Action::Follow(Box::new(sources)));
        let report = Refreshed { notes, ..Default::default() };
        Ok(Self { base: None, change: Some(change), found, report })
    }

    /// Brings `table` in line with the files that an adoption has `named`, or else with all.
    async fn follow(
        table: Table,
        mut follows: SourcesChange,
        named: Option<Listing>,
        options: &AdoptOptions,
        io: &Io,
    ) -> Result<Self> {
        let store = &table.store;
        let snapshot = &*table.snapshot(io).await?;
        let sources = table.manifest.sources(store).await?;
        let choices = Choices::new(snapshot, &table.manifest, &sources, options, &mut follows)?;
        let is_adoption = named.is_some();
        let operation = if is_adoption { Operation::Adopt } else { Operation::Refresh };
        let mut change = Change::to(&table, operation);
        let mut listing = match named {
            Some(listing) => listing,
            None => list_followed(&table, &sources, &choices, io).await?,
        };
        let notes = std::mem::take(&mut listing.notes);
        let plan = Plan::with_notes(notes);
        let keys = HiveKeys::new(&snapshot.columns, choices.has_hive_keys);
        let planner = Planner {
            snapshot,
            choices: &choices,
            keys,
            change: &mut change,
            sources: &mut follows,
            io,
            plan,
        };
        let mut plan = Box::pin(planner.run(&sources, listing)).await?;
        for followed in sources.followed() {
            let is_replaced = choices.instead_of.iter().any(|old| is_within(followed.place, old));
            let has_lost_files = plan.moved_from.iter().any(|path| followed.holds(path));
            if is_replaced || has_lost_files && has_gone(store, &followed)? {
                follows.removed.insert(&followed);
            }
        }

        if !plan.to_index.is_empty() {
            commit::zone_rows(&table, options.zone_rows.filter(|_| is_adoption))?;
            let old = Some(&table.manifest.columns);
            let notes = &mut plan.report.notes;
            change.columns =
                columns::settle(store, old, &mut plan.to_index, choices.has_hive_keys, notes, io)
                    .await?;
            hint::require_conditions(store).await?;
            plan.store_deletions(snapshot, &mut change).await?;
        }
        let mut after = sources.after(&follows);
        after.signatures.extend(trust::sign(&table.manifest, &follows.trusted));
        let needs_id = table.manifest.table_id.is_none() && !follows.trusted.is_empty();
        let is_idle =
            plan.to_index.is_empty() && !change.edits_fragments() && after == sources && !needs_id;
        change.push(Action::Follow(Box::new(follows)));
        let change = (!is_idle).then_some(change);
        Ok(Self { base: Some(table.clone()), change, found: plan.to_index, report: plan.report })
    }
}

/// The files in the folders and globs that `table` follows.
async fn list_followed(
    table: &Table,
    sources: &Sources,
    choices: &Choices<'_>,
    io: &Io,
) -> Result<Listing> {
    let store = &table.store;
    let snapshot = table.snapshot(io).await?;
    let mut all = sources.followed();
    all.retain(|followed| !choices.is_absent(followed.folder));
    // A file counts once, and as trusted if any of its places is.
    all.sort_by_cached_key(|followed| !choices.trust.covers(followed.place));
    let lister = &Mutex::new(Lister::around(store));
    let mut listing = Listing::default();
    for followed in all {
        let Followed { place, folder, glob } = &followed;
        if !has_gone(store, &followed)? {
            let source =
                Folder { place: store.at_location(place)?, may_be_glob: glob.is_some(), lister };
            listing.add(source.files().await?, choices.trust.covers(place));
        } else if !choices.accepts(folder)
            && snapshot.fragments().iter().any(|fragment| followed.holds(&fragment.path))
        {
            let message = format!(
                "the adopted folder `{folder}` has gone: mount it, `adopt` the place that it has \
                 moved to, or give --accept with it to drop its files"
            );
            return Err(Error::new(ErrorKind::NotFound, message));
        }
    }
    listing.files.sort_by(|a, b| a.record.path.cmp(&b.record.path));
    Ok(listing)
}
