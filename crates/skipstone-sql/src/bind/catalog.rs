//! What the binder asks of its caller.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::logical_expr::{LogicalPlan, TableSource};

use crate::error::refuse;

/// The tables that SQL can name.
pub trait Catalog: Sync {
    /// The table called `name`, or an error that says which there are.
    fn table(&self, name: &str) -> Result<Arc<dyn TableSource>>;

    /// What `reference` stands for in the statement, or else in the query of a `view`. A table comes
    /// with its addresses if those are wanted.
    fn find(
        &self,
        reference: &Reference,
        _view: Option<&Arc<View>>,
        _wants_address: bool,
    ) -> Result<Found> {
        match reference {
            Reference::Table(name, None) => self.table(name).map(Found::Rows),
            other => other.refuse(),
        }
    }

    /// The texts that `plan` gives, which is the `nth` query that must run before its statement can be bound.
    fn values(&self, _nth: usize, _plan: LogicalPlan) -> Result<Vec<String>> {
        refuse("here, a PIVOT without IN")
    }
}

/// What follows FROM.
#[derive(Debug, Clone, PartialEq)]
pub enum Reference {
    /// A table or a view by its name, perhaps at some version.
    Table(String, Option<At>),
    /// A path in single quotes, or a call such as `read_csv`.
    Files(Files),
    /// The table of this name in `information_schema`.
    Information(String),
}

impl Reference {
    /// Says why only a whole statement, or one on a connection, can have it.
    pub fn refuse<T>(&self) -> Result<T> {
        match self {
            Self::Table(..) => refuse("here, a table's version"),
            Self::Files(_) => refuse("outside the command and `connect`, a file in SQL"),
            Self::Information(_) => refuse("here, `information_schema`"),
        }
    }
}

/// A version of a table.
#[derive(Debug, Clone, PartialEq)]
pub enum At {
    /// By its number.
    Version(u64),
    /// By a tag.
    Tag(String),
    /// By the microseconds since 1970 in UTC.
    Time(i64),
}

/// Data files.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Files {
    /// Each may be a folder or a glob.
    pub paths: Vec<String>,
    /// As their usual extension, if the SQL says.
    pub format: Option<&'static str>,
    /// The name and the text of each. One that is a list comes once for each item.
    pub options: Vec<(String, String)>,
}

/// What a [`Reference`] stands for.
pub enum Found {
    /// Rows.
    Rows(Arc<dyn TableSource>),
    /// Rows whose last column is their address.
    Addressed(Arc<dyn TableSource>),
    /// A query.
    View(Arc<View>),
}

/// A query that has a name.
#[derive(Debug, PartialEq)]
pub struct View {
    /// Its name.
    pub name: String,
    /// Its query.
    pub sql: String,
    /// Whether it sees temporary tables, and those that a statement is given.
    pub is_temporary: bool,
    /// The folder that its relative paths start from, if it may name files.
    pub base: Option<String>,
}
