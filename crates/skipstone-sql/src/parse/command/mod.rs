//! The statements that make, remove and name tables, that end transactions, and that write files.

mod read;

use datafusion::sql::sqlparser::ast::{ColumnDef, Expr};

/// A statement that only a connection runs.
#[derive(Debug, Clone)]
pub enum Command {
    /// CREATE TABLE or CREATE VIEW.
    Create(Create),
    /// DROP TABLE or DROP VIEW.
    Drop(Object),
    /// UNDROP TABLE or UNDROP VIEW, with the name.
    Undrop(String),
    /// With the new name.
    Rename(Object, String),
    /// CREATE INDEX.
    CreateIndex(NewIndex),
    /// DROP INDEX.
    DropIndex(OldIndex),
    /// BEGIN.
    Begin,
    /// COMMIT.
    Commit,
    /// ROLLBACK.
    Rollback,
    /// COPY TO.
    Copy(CopyTo),
}

/// A table or a view that a statement is about.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "they are the words of the statement")]
pub struct Object {
    pub name: String,
    pub is_view: bool,
    pub if_exists: bool,
}

/// CREATE TABLE or CREATE VIEW.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "they are the words of the statement")]
pub struct Create {
    pub name: String,
    pub is_temporary: bool,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub content: Content,
}

/// What is created.
#[derive(Debug, Clone)]
pub enum Content {
    /// An empty table.
    Columns(Vec<ColumnDef>),
    /// A table of the rows of this query.
    Rows(String),
    /// A view of this query.
    View(String),
}

/// CREATE INDEX.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "they are the words of the statement")]
pub struct NewIndex {
    pub name: Option<String>,
    pub if_not_exists: bool,
    pub table: String,
    pub kind: Option<String>,
    pub keys: Vec<Expr>,
    pub options: Options,
}

/// DROP INDEX.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "they are the words of the statement")]
pub struct OldIndex {
    pub name: String,
    pub if_exists: bool,
    pub table: Option<String>,
}

/// COPY TO.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "they are the words of the statement")]
pub struct CopyTo {
    pub query: String,
    pub path: String,
    pub options: Options,
}

/// Each name in lower case, with the values that follow it.
pub type Options = Vec<(String, Vec<String>)>;
