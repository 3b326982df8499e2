//! The settings that statements run with, and the tables that they can name.

use skipstone_table::Table;

use super::{Database, Named, Planner};
use crate::scan::ScanOptions;

/// The name of the table in SQL.
pub(crate) const TABLE: &str = "t";

/// Starts the names of tables that SQL finds in another way.
pub(crate) const UNNAMED: &str = "\0";

#[derive(Debug, Clone)]
pub(crate) struct Session {
    pub(crate) database: Database,
    pub(crate) options: ScanOptions,
    /// The first is the one that a statement is about.
    pub(crate) tables: Vec<(String, Named)>,
}

impl Session {
    pub(crate) fn new(database: &Database, table: &Table, options: ScanOptions) -> Self {
        let tables = vec![(TABLE.into(), Named::Table(table.clone()))];
        Self { tables, ..Self::without_tables(database, options) }
    }

    pub(crate) fn without_tables(database: &Database, options: ScanOptions) -> Self {
        Self { database: database.clone(), options, tables: Vec::new() }
    }

    /// Starts a statement.
    pub(crate) fn planner(self) -> Planner {
        Planner::new(self)
    }
}
