//! CREATE TABLE and CREATE VIEW. Each is made as a draft, and lands in one commit.

use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use skipstone_sql::ast::{ColumnDef, ColumnOption, ColumnOptionDef};
use skipstone_sql::{Content, Create, View, column_field, identifier, quoted};
use skipstone_table::{Operation, Store, Table, Transaction};

use super::commands::{kind, require_kind};
use super::{Connection, Executed, is_in};
use crate::api::resolve::Resolver;
use crate::change::unsupported;
use crate::encode::with_unique_names;
use crate::error::from_datafusion;
use crate::{CommitOptions, Dataset, Error, ErrorKind, Query, Result};

pub(super) fn already_there(found: &Table) -> Error {
    let kind = kind(found.view().is_some());
    Error::new(
        ErrorKind::AlreadyExists,
        format_args!("there is a {kind} `{}` already", found.store().table_name()),
    )
}

/// The columns of a table that takes the rows of a query. Later rows may have NULL anywhere.
fn columns_for(result: &Schema) -> SchemaRef {
    let nullable = |field: &FieldRef| Field::clone(field).with_nullable(true);
    Arc::new(Schema::new(Vec::from_iter(with_unique_names(result).fields().iter().map(nullable))))
}

/// Where a new table goes, and what it replaces there.
struct Place<'a> {
    store: &'a Store,
    replaced: Option<&'a Table>,
}

impl Connection {
    pub(super) async fn create(
        &self,
        create: &Create,
        statement: &Query,
        options: &CommitOptions,
    ) -> Result<Executed> {
        let Create { name, is_temporary, or_replace, if_not_exists, content } = create;
        let folder = if *is_temporary { self.temporary_folder()? } else { self.folder()?.clone() };
        let mut store = folder.table_called(name)?;
        let stored = folder.find_table(name).await?;
        let seen = self.seen_in_transaction(name, stored.as_ref(), *is_temporary);
        let old = seen.filter(|it| is_in(&folder, it)).or(stored);
        if let Some(old) = &old {
            if *if_not_exists {
                return Ok(Executed::default());
            }
            if !or_replace {
                return Err(already_there(old));
            }
            require_kind(name, old, matches!(content, Content::View(_)))?;
            store = old.store().clone();
        }
        self.admit(&store)?;
        let place = Place { store: &store, replaced: old.as_ref() };
        let mut table = match content {
            Content::Columns(columns) => place.empty_table(columns).await?,
            Content::Rows(sql) => place.table_of(&statement.with_sql(sql)).await?,
            Content::View(sql) => place.view(sql, *is_temporary, statement).await?,
        };
        let inserted = table.rows();
        if !self.is_in_transaction() {
            table = match table.commit_draft(options).await {
                Err(error) if error.kind() == ErrorKind::Conflict && !or_replace => {
                    return match folder.find_table(name).await? {
                        Some(_) if *if_not_exists => Ok(Executed::default()),
                        Some(other) => Err(already_there(&other)),
                        None => Err(error),
                    };
                }
                committed => committed?.table,
            };
        }
        let verb = if old.is_some() { "replaced" } else { "created" };
        Ok(Executed { inserted, ..self.left(name, &table, format!("{verb} `{name}`")) })
    }
}

impl Place<'_> {
    async fn draft(&self, schema: &SchemaRef) -> Result<Table> {
        Table::draft_table(self.store, self.replaced, schema).await
    }

    async fn empty_table(&self, columns: &[ColumnDef]) -> Result<Table> {
        let mut fields = Vec::new();
        let mut defaults = Vec::new();
        for ColumnDef { name, data_type, options } in columns {
            let name = identifier(name);
            let mut field = column_field(&name, data_type).map_err(from_datafusion)?;
            for ColumnOptionDef { name: _, option } in options {
                match option {
                    ColumnOption::Null => field.set_nullable(true),
                    ColumnOption::NotNull => field.set_nullable(false),
                    ColumnOption::Default(sql) => {
                        defaults.push(format!("ALTER COLUMN {} SET DEFAULT {sql}", quoted(&name)))
                    }
                    other => {
                        return unsupported(format_args!("a column with {other}"))
                            .map_err(from_datafusion);
                    }
                }
            }
            fields.push(field);
        }
        let draft = self.draft(&Arc::new(Schema::new(fields))).await?;
        if defaults.is_empty() {
            return Ok(draft);
        }
        let alter = Dataset::new(draft).sql(&format!("ALTER TABLE t {}", defaults.join(", ")));
        Ok(alter.execute().await?.dataset.table)
    }

    async fn table_of(&self, query: &Query) -> Result<Table> {
        let batches = query.to_batches().await?;
        let schema = columns_for(&batches.schema());
        let mut transaction = Transaction::new(&self.draft(&schema).await?, Operation::Append);
        let prepared = transaction
            .append(&schema, Box::new(batches.named_as(schema.clone()).blocking()))
            .await;
        Ok(transaction.commit(prepared).await?.table)
    }

    /// Its query is bound now, so that it is known to have a meaning, and what its columns are.
    async fn view(&self, sql: &str, is_temporary: bool, statement: &Query) -> Result<Table> {
        let here = std::env::current_dir().map_err(|error| Error::new(ErrorKind::Io, error))?;
        let base = Some(here.to_string_lossy().into_owned());
        let view = Arc::new(View {
            name: self.store.table_name().into(),
            sql: sql.into(),
            is_temporary,
            base,
        });
        let mut planner = statement.planner();
        let mut resolver = Resolver::new(statement, None);
        let plan = loop {
            let bound = {
                let mut binder = planner.binder();
                binder.view(view.clone()).and_then(|rows| binder.finish(&rows, rows.outputs()))
            };
            match bound {
                Ok(plan) => break plan,
                Err(error) => resolver.settle(&mut planner, error).await?,
            }
        };
        let base = view.base.clone().filter(|_| planner.has_files_in(&view));
        Ok(self.draft(&columns_for(plan.schema().as_arrow())).await?.into_view(sql.into(), base))
    }
}
