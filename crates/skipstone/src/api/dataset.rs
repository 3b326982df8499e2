use std::sync::{Arc, LazyLock};

use arrow::datatypes::SchemaRef;
use futures::future::BoxFuture;
use object_store::ObjectStore;
use skipstone_table::{Table, retrying};

use crate::api::query::Source;
use crate::planner::{Database, Session};
use crate::scan::{ScanOptions, mentions_address};
use crate::{At, CommitOptions, Location, Query, Result, SourceVersion};

/// One version of a table. Clones are cheap, and commits by others do not change what it reads.
#[derive(Debug, Clone)]
pub struct Dataset {
    pub(crate) table: Table,
    pub(crate) database: Database,
}

/// The one that a table belongs to if it is opened or made by its path alone.
pub(crate) fn default_database() -> &'static Database {
    static DATABASE: LazyLock<Database> = LazyLock::new(Database::default);
    &DATABASE
}

/// Opens the latest version of the table at `uri`, as [`Dataset::open`] does.
pub async fn dataset(uri: impl Into<Location>) -> Result<Dataset> {
    Dataset::open(uri).await
}

impl Dataset {
    /// `table` is in the [`default_database`].
    pub(crate) fn new(table: Table) -> Self {
        Self { table, database: default_database().clone() }
    }

    /// Another version or another table, in the same database.
    pub(crate) fn with_table(&self, table: Table) -> Self {
        Self { table, database: self.database.clone() }
    }

    pub(crate) fn session(&self, options: ScanOptions) -> Session {
        Session::new(&self.database, &self.table, options)
    }

    /// Opens the latest version of the table at `uri`, a path or a URL. If it has adopted a Delta or
    /// an Iceberg table, it has the rows that this has now.
    pub async fn open(uri: impl Into<Location>) -> Result<Self> {
        Self::open_stored(uri).await?.with_source_changes().await
    }

    /// As [`Self::open`], with the rows of the last refresh. No source is looked at.
    pub async fn open_stored(uri: impl Into<Location>) -> Result<Self> {
        let store = default_database().store(uri)?;
        default_database().prepare_during(&store, Table::open(&store)).await.map(Self::new)
    }

    /// Opens the table at `uri` at a version, a tag or a time.
    pub async fn open_at(uri: impl Into<Location>, at: impl Into<At>) -> Result<Self> {
        Table::open_at(&default_database().store(uri)?, &at.into()).await.map(Self::new)
    }

    /// Opens the latest version of the table in the folder `root` of any object store that lists
    /// in the order of names, and can create an object only if it is absent.
    pub async fn open_in(store: Arc<dyn ObjectStore>, root: &str) -> Result<Self> {
        let table = Table::open(&default_database().store_in(store, root)).await?;
        Self::new(table).with_source_changes().await
    }

    pub(crate) async fn with_source_changes(&self) -> Result<Self> {
        Ok(self.with_table(self.table.with_source_changes().await?))
    }

    /// The same version, whose first change has a message or a token, or other limits on retries.
    #[must_use]
    pub fn with_commit_options(&self, options: CommitOptions) -> Self {
        self.with_table(self.table.with_commit_options(options))
    }

    /// Changes rows or columns, and moves to the version that this gives. After a conflict,
    /// `attempt` is given the latest version.
    pub(crate) async fn commit<'a, T: Default>(
        &mut self,
        attempt: impl Fn(Self) -> BoxFuture<'a, Result<(Table, T)>>,
    ) -> Result<T> {
        self.table.require_own_rows()?;
        self.commit_upkeep(attempt).await
    }

    /// As [`Self::commit`], for a change that a table may make though its source owns its rows.
    pub(crate) async fn commit_upkeep<'a, T: Default>(
        &mut self,
        attempt: impl Fn(Self) -> BoxFuture<'a, Result<(Table, T)>>,
    ) -> Result<T> {
        let stored = self.table.stored();
        let (mut table, outcome) = match stored.already_committed().await? {
            Some(latest) => (latest, T::default()),
            None => retrying(&stored, |table| attempt(self.with_table(table))).await?,
        };
        if self.table.is_ahead() {
            table = table.with_source_changes().await?;
        }
        self.table = table.unchanged();
        Ok(outcome)
    }

    /// The same version, for a change that has the SQL `texts`. Addresses mean nothing in another.
    pub(crate) fn for_change<'a>(&self, mut texts: impl Iterator<Item = &'a str>) -> Self {
        let mut options = self.table.commit_options().clone();
        options.is_by_address |= texts.any(mentions_address);
        self.with_commit_options(options)
    }

    /// The columns.
    pub fn schema(&self) -> SchemaRef {
        self.table.schema().clone()
    }

    /// Which version this is. They count from 1.
    pub fn version(&self) -> u64 {
        self.table.version()
    }

    /// The Delta or Iceberg table whose rows it has, and which version of that.
    pub fn source(&self) -> Option<&SourceVersion> {
        self.table.source()
    }

    /// A statement in which this table is `t`. Nothing runs until that is asked for.
    pub fn sql(&self, sql: &str) -> Query {
        Query::new(self, Source::Sql(sql.into()), Default::default())
    }
}
