//! CREATE INDEX and DROP INDEX.

use skipstone_sql::ast::Expr;
use skipstone_sql::{NewIndex, OldIndex};
use skipstone_table::{Table, list_indexes};

use super::{Connection, Executed};
use crate::change::column_place;
use crate::error::from_datafusion;
use crate::{CommitOptions, Dataset, Error, ErrorKind, IndexOptions, Query, Result};

async fn has_index(table: &Table, name: &str) -> Result<bool> {
    Ok(table.view().is_none()
        && list_indexes(table).await?.iter().any(|it| it.name.as_deref() == Some(name)))
}

impl Connection {
    pub(super) async fn create_index(
        &self,
        index: &NewIndex,
        statement: &Query,
        commit: &CommitOptions,
    ) -> Result<Executed> {
        let mut dataset = Dataset::new(self.writable(&index.table, commit).await?);
        let schema = dataset.schema();
        let key = |sql: &Expr| match sql {
            Expr::Identifier(name) => Ok(schema.field(column_place(&schema, name)?).name().clone()),
            other => Ok(other.to_string()),
        };
        let keys: Vec<_> =
            index.keys.iter().map(key).collect::<Result<_, _>>().map_err(from_datafusion)?;
        let mut options = IndexOptions::default();
        options.name.clone_from(&index.name);
        options.must_be_new = true;
        options.progress = statement.session.options.progress.clone();
        let parameter =
            |(name, values): &(String, Vec<String>)| (name.clone(), values.join(",").into());
        options.parameters = index.options.iter().map(parameter).collect();
        let kind = index.kind.as_deref().filter(|&kind| kind != "art").unwrap_or("btree");
        match dataset.create_scalar_index(keys, kind, &options).await {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && index.if_not_exists => {
                Ok(Executed::default())
            }
            made => made.map(|()| self.left(&index.table, &dataset.table, "created an index")),
        }
    }

    pub(super) async fn drop_index(
        &self,
        index: &OldIndex,
        commit: &CommitOptions,
    ) -> Result<Executed> {
        let OldIndex { name, if_exists, table } = index;
        let candidates = match table {
            Some(table) => vec![(table.clone(), self.require(table, true).await?)],
            None => {
                self.entries().await?.into_iter().map(|entry| (entry.name, entry.table)).collect()
            }
        };
        let mut owners = Vec::new();
        for (owner, table) in candidates {
            owners.extend(has_index(&table, name).await?.then_some(owner));
        }
        let owner = match &owners[..] {
            [owner] => owner,
            [] if *if_exists => return Ok(Executed::default()),
            [] => {
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format_args!("there is no index `{name}`"),
                ));
            }
            [first, second, ..] => {
                return Err(Error::input(format_args!(
                    "both `{first}` and `{second}` have an index `{name}`: add ON and the table"
                )));
            }
        };
        let mut dataset = Dataset::new(self.writable(owner, commit).await?);
        dataset.drop_index(name, None).await?;
        Ok(self.left(owner, &dataset.table, format!("dropped `{name}`")))
    }
}
