//! A folder of tables as a database.

mod commands;
mod create;
mod execute;
mod indexes;
mod transaction;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::{StreamExt, TryStreamExt};
use skipstone_table::{Store, Table, not_a_table};

use super::dataset::default_database;
use super::information::Entry;
use crate::planner::TABLE;
use crate::{Dataset, Error, ErrorKind, Location, Query, Result, VacuumOptions, Vacuumed};
pub use execute::Executed;
use transaction::OpenTransaction;

const OPENS_IN_FLIGHT: usize = 16;
const MOST_NAMES_IN_A_MESSAGE: usize = 20;
const MOST_NOTES: usize = 1000;

/// Runs SQL on the tables of a folder. Each statement sees their latest versions.
///
/// Its SQL can read and write any file that the process can, so do not give it the text of others.
/// Clones share its temporary tables and its transaction.
#[derive(Debug, Clone)]
pub struct Connection(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    /// The folder, or the table that was opened alone.
    store: Store,
    /// Why that table cannot be changed, if it cannot.
    read_only: Option<&'static str>,
    state: Mutex<State>,
    /// Held while a statement is executed.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Debug, Default)]
struct State {
    /// The last version that was seen of a table that was opened alone.
    alone: Option<Table>,
    /// Whether that was opened for the next statement, which then need not look for a later one.
    is_fresh: bool,
    /// The folder of the temporary tables, once there has been one.
    temporary: Option<Store>,
    transaction: Option<OpenTransaction>,
    notes: Vec<String>,
}

/// Connects to the tables in the folder at `uri`, a path or a URL, which is made with its first table.
///
/// `memory://` is a new temporary folder. If `uri` is a table, that is the only one, and is also called `t`.
pub async fn connect(uri: impl Into<Location>) -> Result<Connection> {
    let location = uri.into();
    let store = default_database().store(location.clone())?;
    if location.memory_name().is_some() {
        return Ok(Connection::new(store.temporary()?, None, None));
    }
    let looks = futures::future::join(store.is_file(), Table::open_entry(&store));
    let (is_file, entry) = default_database().prepare_during(&store, looks).await;
    if !is_file && entry?.is_none() {
        return Ok(Connection::new(store, None, None));
    }
    Ok(Connection::new(store, Some(Dataset::open(location).await?.table), None))
}

impl Connection {
    fn new(store: Store, alone: Option<Table>, read_only: Option<&'static str>) -> Self {
        let state = Mutex::new(State { alone, ..State::default() });
        Self(Arc::new(Shared { store, read_only, state, turn: Default::default() }))
    }

    /// To one table, which has just been opened. If there is a reason why it is `read_only`, it stays
    /// at that version.
    #[doc(hidden)]
    pub fn alone(dataset: &Dataset, read_only: Option<&'static str>) -> Self {
        let connection =
            Self::new(dataset.table.store().clone(), Some(dataset.table.clone()), read_only);
        connection.state().is_fresh = true;
        connection
    }

    /// A statement. Nothing runs until its result is asked for, or it is [executed](Self::execute).
    pub fn sql(&self, sql: &str) -> Query {
        Query::on_connection(self, sql)
    }

    /// The latest version of the table called `name`, without what an open transaction has changed.
    pub async fn table(&self, name: &str) -> Result<Dataset> {
        let Some(found) = self.find_stored(name, true).await? else {
            return Err(self.no_such_table(name).await);
        };
        Dataset::new(Table::open(found.store()).await?).with_source_changes().await
    }

    /// The names of its tables and views, in order.
    pub async fn table_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::from_iter(self.entries().await?.into_iter().map(|entry| entry.name));
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// What was detected in the files that statements have read since the last call, a sentence each.
    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.state().notes)
    }

    pub(super) fn add_notes(&self, notes: Vec<String>) {
        let all = &mut self.state().notes;
        all.extend(notes);
        all.truncate(MOST_NOTES);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// It has the storage options.
    pub(super) fn store(&self) -> &Store {
        &self.0.store
    }

    /// The folder that has the tables which last.
    fn folder(&self) -> Result<&Store> {
        if self.state().alone.is_none() {
            return Ok(self.store());
        }
        let message =
            "this is one table: to make, drop or rename tables, open the folder that they are in";
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }

    fn temporary_folder(&self) -> Result<Store> {
        let mut state = self.state();
        match &state.temporary {
            Some(folder) => Ok(folder.clone()),
            None => Ok(state.temporary.insert(self.store().temporary()?).clone()),
        }
    }

    pub(super) fn is_temporary(&self, table: &Table) -> bool {
        self.state().temporary.as_ref().is_some_and(|folder| is_in(folder, table))
    }

    /// The table or view that is stored under `name`. A temporary one comes first, if those are seen.
    async fn find_stored(&self, name: &str, sees_temporary: bool) -> Result<Option<Table>> {
        let temporary = self.state().temporary.clone().filter(|_| sees_temporary);
        if let Some(folder) = temporary
            && let Some(found) = folder.find_table(name).await?
        {
            return Ok(Some(found));
        }
        let alone = self.state().alone.clone();
        match alone {
            Some(table) => {
                let is_it = [TABLE, table.store().table_name()]
                    .iter()
                    .any(|it| it.eq_ignore_ascii_case(name));
                if is_it { self.latest_alone(table).await.map(Some) } else { Ok(None) }
            }
            None => self.store().find_table(name).await,
        }
    }

    async fn latest_alone(&self, seen: Table) -> Result<Table> {
        if self.0.read_only.is_some() || std::mem::take(&mut self.state().is_fresh) {
            return Ok(seen);
        }
        let latest = Dataset::new(seen).latest().await?.table;
        self.state().alone = Some(latest.clone());
        Ok(latest)
    }

    /// As [`Self::find_stored`], as a statement sees it.
    async fn find(&self, name: &str, sees_temporary: bool) -> Result<Option<Table>> {
        let stored = self.find_stored(name, sees_temporary).await?;
        if let Some(seen) = self.seen_in_transaction(name, stored.as_ref(), sees_temporary) {
            return Ok(Some(seen));
        }
        let Some(mut table) = stored else { return Ok(None) };
        if self.state().alone.is_none() {
            table = table.with_source_changes().await?;
        }
        Ok(Some(self.pin(table)))
    }

    pub(super) async fn require(&self, name: &str, sees_temporary: bool) -> Result<Table> {
        match self.find(name, sees_temporary).await? {
            Some(table) => Ok(table),
            None => Err(self.no_such_table(name).await),
        }
    }

    async fn no_such_table(&self, name: &str) -> Error {
        let Ok(folder) = self.folder() else {
            return Error::input(format_args!(
                "table '{name}' not found; this one is called `{TABLE}`"
            ));
        };
        let mut names = self.table_names().await.unwrap_or_default();
        if names.is_empty() {
            return not_a_table(folder).await.context(format_args!("table '{name}' not found"));
        }
        if names.len() > MOST_NAMES_IN_A_MESSAGE {
            names.splice(MOST_NAMES_IN_A_MESSAGE.., ["and more".into()]);
        }
        let message =
            format!("table '{name}' not found; `{}` has {}", folder.uri(), names.join(", "));
        Error::new(ErrorKind::NotFound, message)
    }

    /// Every table and view, as a statement would see it but for the changes of a source.
    pub(super) async fn entries(&self) -> Result<Vec<Entry>> {
        let alone = self.state().alone.clone();
        let mut tables = match &alone {
            Some(table) => vec![table.clone()],
            None => entries_in(self.store()).await?,
        };
        let temporary = self.state().temporary.clone();
        if let Some(folder) = temporary {
            tables.extend(entries_in(&folder).await?);
        }
        tables.retain(|table| !table.is_dropped());
        self.with_draft(&mut tables);
        let entry = |table: Table| {
            let is_temporary = self.is_temporary(&table);
            let is_nameless = alone.is_some() && !is_temporary && self.0.read_only.is_some();
            let name = if is_nameless { TABLE } else { table.store().table_name() };
            Entry { name: name.into(), is_temporary, table }
        };
        Ok(tables.into_iter().map(entry).collect())
    }
}

/// Vacuums the table at `uri`, even a dropped one, or else each in that folder. Gives their names.
pub async fn vacuum(
    uri: impl Into<Location>,
    options: &VacuumOptions,
) -> Result<Vec<(String, Vacuumed)>> {
    let store = default_database().store(uri)?;
    let tables = match Table::open_entry(&store).await? {
        Some(table) => vec![table],
        None if store.is_file().await => Vec::new(),
        None => entries_in(&store).await?,
    };
    if tables.is_empty() {
        return Err(not_a_table(&store).await);
    }
    let mut all = Vec::new();
    for store in tables.iter().map(Table::store) {
        all.push((store.table_name().into(), skipstone_table::vacuum(store, options).await?));
    }
    Ok(all)
}

/// The latest version of each table and view in `folder`, also of those that are dropped.
async fn entries_in(folder: &Store) -> Result<Vec<Table>> {
    let open = |name: String| async move { Table::open_entry(&folder.table_called(&name)?).await };
    let opens = futures::stream::iter(folder.table_names().await?).map(open);
    let found: Vec<_> = opens.buffered(OPENS_IN_FLIGHT).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

fn is_same_place(one: &Store, other: &Store) -> bool {
    one.own_location() == other.own_location()
}

fn is_in(folder: &Store, table: &Table) -> bool {
    let store = table.store();
    folder.table_called(store.table_name()).is_ok_and(|place| is_same_place(&place, store))
}
