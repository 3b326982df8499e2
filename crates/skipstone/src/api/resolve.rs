//! Answers what binding asks: opens tables, versions, views and files, and runs probes.

use std::path::Path;
use std::sync::Arc;

use arrow::array::AsArray;
use chrono::DateTime;
use datafusion::error::DataFusionError;
use futures::future::BoxFuture;
use skipstone_sql::{Files, Reference, View};
use skipstone_table::Table;

use super::data_file::Use;
use super::information;
use crate::error::from_datafusion;
use crate::planner::{Answer, Named, Planner, Question, UNNAMED};
use crate::{At, DataFile, Error, Query, Result};

/// Serves one statement.
pub(super) struct Resolver<'a> {
    query: &'a Query,
    /// The table that the statement changes.
    changed: Option<&'a Table>,
    /// However often and by whatever name a statement reads a table, it sees one version.
    opened: Vec<Table>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(query: &'a Query, changed: Option<&'a Table>) -> Self {
        Self { query, changed, opened: changed.into_iter().cloned().collect() }
    }

    /// Gives `planner` what it lacked, so that it may try again. If that was nothing, its `error` stands.
    pub(super) fn settle<'s>(
        &'s mut self,
        planner: &'s mut Planner,
        error: DataFusionError,
    ) -> BoxFuture<'s, Result<()>> {
        Box::pin(async move {
            let Some(question) = planner.take_question() else {
                return Err(from_datafusion(error));
            };
            let answer = match &question {
                Question::Reference(Reference::Table(name, at), view) => {
                    self.table(planner, name, at.as_ref(), view.as_deref()).await?
                }
                Question::Reference(Reference::Files(files), view) => {
                    self.files(files, view.as_deref()).await?
                }
                Question::Reference(Reference::Information(name), _) => {
                    let batch =
                        information::table(name, planner, self.entries(planner).await?).await?;
                    Some(Answer::Rows(Named::Rows(planner.store(batch.into()).await?)))
                }
                Question::Values(_, plan) => {
                    let batches = planner.run((**plan).clone()).await?.to_table().await?;
                    let texts = batches
                        .iter()
                        .flat_map(|batch| batch.column(0).as_string::<i32>())
                        .flatten();
                    Some(Answer::Values(texts.map(String::from).collect()))
                }
            };
            planner.answer(question, answer.ok_or_else(|| from_datafusion(error))?);
            Ok(())
        })
    }

    /// A stored view sees only what is in its folder.
    async fn table(
        &mut self,
        planner: &Planner,
        name: &str,
        at: Option<&skipstone_sql::At>,
        view: Option<&View>,
    ) -> Result<Option<Answer>> {
        let sees_all = view.is_none_or(|view| view.is_temporary);
        let file =
            self.query.files.iter().rfind(|(own, _)| sees_all && own.eq_ignore_ascii_case(name));
        let table = match (planner.given(name), file, &self.query.connection) {
            (_, Some(_), _) if at.is_some() => {
                return Err(Error::input(format_args!("`{name}` has no versions")));
            }
            (_, Some((_, file)), _) => return self.rows_of(file).await.map(Some),
            (Ok(Named::Table(table)), ..) if sees_all => table.clone(),
            (_, _, Some(connection)) => connection.require(name, sees_all).await?,
            (given, _, None) => return given.map(|_| None).map_err(from_datafusion),
        };
        if let Some(at) = at {
            let at = match at {
                skipstone_sql::At::Version(version) => At::Version(*version),
                skipstone_sql::At::Tag(tag) => At::Tag(tag.clone()),
                skipstone_sql::At::Time(micros) => At::Time(
                    DateTime::from_timestamp_micros(*micros)
                        .ok_or_else(|| Error::input("AT has a time out of range"))?,
                ),
            };
            return Ok(Some(Answer::Rows(Named::Table(Table::open_at(table.store(), &at).await?))));
        }
        let table = self.first_opened(table);
        let Some(stored) = table.view() else { return Ok(Some(Answer::Rows(Named::Table(table)))) };
        Ok(Some(Answer::View(Arc::new(View {
            name: table.store().table_name().into(),
            sql: stored.sql.clone(),
            is_temporary: self.query.connection.as_ref().is_some_and(|it| it.is_temporary(&table)),
            base: stored.base.clone().filter(|_| table.is_own_view_of_files()),
        }))))
    }

    fn first_opened(&mut self, table: Table) -> Table {
        let location = table.store().own_location();
        let first = self.opened.iter().find(|it| it.store().own_location() == location).cloned();
        first.unwrap_or_else(|| self.opened.push_mut(table).clone())
    }

    async fn files(&self, files: &Files, view: Option<&View>) -> Result<Option<Answer>> {
        if self.query.connection.is_none() {
            return Ok(None);
        }
        let base = match view {
            Some(View { name, base: None, .. }) => {
                return Err(Error::input(format_args!(
                    "the view `{name}` names a file, and nothing shows that you wrote it: read its SQL in \
                     information_schema.views, and create it again if you trust it"
                )));
            }
            Some(View { base: Some(base), .. }) => Path::new(base),
            None => Path::new(""),
        };
        self.rows_of(&DataFile::in_sql(files, base)?).await.map(Some)
    }

    async fn rows_of(&self, file: &DataFile) -> Result<Answer> {
        let connection = self.query.connection.as_ref();
        let change = self.query.sql().zip(self.changed.map(|table| &**table.schema()));
        let (table, notes) = file.table(Use { connection, change }).await?;
        connection.inspect(|connection| connection.add_notes(notes));
        Ok(Answer::Rows(Named::Table(table)))
    }

    /// Every table and view that the statement could name, but for files.
    async fn entries(&self, planner: &Planner) -> Result<Vec<information::Entry>> {
        let mut entries = match &self.query.connection {
            Some(connection) => connection.entries().await?,
            None => Vec::new(),
        };
        for (name, named) in &planner.session.tables {
            if let Named::Table(table) = named
                && !name.starts_with(UNNAMED)
            {
                entries.push(information::Entry {
                    name: name.clone(),
                    table: table.clone(),
                    is_temporary: false,
                });
            }
        }
        Ok(entries)
    }
}
