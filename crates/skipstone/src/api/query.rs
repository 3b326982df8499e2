//! Running a statement, and explaining it.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::{RecordBatch, StringArray};
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;
use futures::future::BoxFuture;
use skipstone_sql::ast::Statement;
use skipstone_sql::{Command, Parameters, Parsed, Stack};
use skipstone_table::{Operation, Table};

use super::dataset::default_database;
use super::resolve::Resolver;
use crate::change::columns::ColumnPlan;
use crate::change::{ChangePlan, Edit, Outcome, plan_alter_table};
use crate::error::from_datafusion;
use crate::planner::{Named, Planner, Session, UNNAMED};
use crate::scan::{Scan, ScanOptions, mentions_address};
use crate::{
    Batches, Changed, Connection, DataFile, Dataset, Error, ErrorKind, Explanation, Progress,
    Result, Scanner,
};

const CHANGE_VERBS: [&str; 6] = ["alter", "delete", "insert", "merge", "truncate", "update"];

/// A question to a table, or a change to it. It can be run any number of times.
#[derive(Debug, Clone)]
#[must_use = "a query does nothing until it is run"]
pub struct Query {
    /// The table that it is about. That of a statement on a connection is found when it is run.
    dataset: Option<Dataset>,
    pub(super) connection: Option<Connection>,
    pub(super) source: Source,
    stack: Stack,
    pub(super) session: Session,
    pub(super) files: Vec<(String, DataFile)>,
    parameters: Option<RecordBatch>,
    defer_indexes: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Source {
    Sql(String),
    Scanner(Box<Scanner>),
    Edit(Edit),
}

impl Source {
    /// The SQL in it.
    fn texts(&self) -> Box<dyn Iterator<Item = &str> + '_> {
        match self {
            Self::Sql(sql) => Box::new([sql.as_str()].into_iter()),
            Self::Scanner(scanner) => Box::new(scanner.texts()),
            Self::Edit(edit) => Box::new(edit.texts()),
        }
    }
}

enum Plan {
    /// It is normalised.
    Query(Arc<LogicalPlan>),
    Change(ChangePlan),
    Alter(Box<ColumnPlan>),
}

impl Query {
    pub(crate) fn new(dataset: &Dataset, source: Source, options: ScanOptions) -> Self {
        let stack = Stack::for_all(source.texts());
        let in_table_order = matches!(source, Source::Scanner(_));
        Self {
            dataset: Some(dataset.clone()),
            connection: None,
            files: Vec::new(),
            stack,
            source,
            session: dataset.session(ScanOptions { in_table_order, ..options }),
            parameters: None,
            defer_indexes: false,
        }
    }

    pub(super) fn on_connection(connection: &Connection, sql: &str) -> Self {
        Self {
            dataset: None,
            connection: Some(connection.clone()),
            source: Source::Sql(sql.into()),
            // The views that it names may be deep.
            stack: Stack::Large,
            session: Session::without_tables(default_database(), ScanOptions::default()),
            files: Vec::new(),
            parameters: None,
            defer_indexes: false,
        }
    }

    /// Other SQL, with the same tables, values and settings.
    pub(super) fn with_sql(&self, sql: &str) -> Self {
        Self { source: Source::Sql(sql.into()), ..self.clone() }
    }

    /// For a statement on a connection, which changes `table`.
    pub(super) fn changing(&self, table: Table) -> Self {
        let mut query = self.clone();
        query.session.tables.insert(0, (UNNAMED.into(), Named::Table(table.clone())));
        Self { dataset: Some(Dataset::new(table)), ..query }
    }

    pub(super) fn sql(&self) -> Option<&str> {
        if let Source::Sql(sql) = &self.source { Some(sql) } else { None }
    }

    /// Whether to use indexes, as is the default. Without them, no statistics of any kind are
    /// used and every row is checked.
    pub fn use_scalar_index(mut self, yes: bool) -> Self {
        self.session.options.ignore_indexes = !yes;
        self
    }

    /// Gives values to the placeholders. `values` has one row: its column `x` is for `$x`, and its
    /// column `1` for `$1` or the first `?`.
    pub fn parameters(mut self, values: RecordBatch) -> Self {
        self.parameters = Some(values);
        self
    }

    /// Lets the SQL name `dataset` as `name`.
    pub fn table(mut self, name: &str, dataset: &Dataset) -> Self {
        self.session.tables.push((name.into(), Named::Table(dataset.table.clone())));
        self
    }

    /// Lets the SQL name the rows of `file` as `name`.
    pub fn file(mut self, name: &str, file: &DataFile) -> Self {
        self.files.push((name.into(), file.clone()));
        self
    }

    /// Whether a change leaves its new rows out of the secondary indexes until they are optimized.
    pub fn defer_indexes(mut self, yes: bool) -> Self {
        self.defer_indexes = yes;
        self
    }

    /// The bytes that its joins, groups, sorts and windows may hold before they spill under
    /// `TMPDIR`. Statements without a limit share a part of what the process may use.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.session.options.memory_limit = Some(bytes);
        self
    }

    /// Tells `progress` how many of the rows that must be read have been.
    pub fn progress(mut self, progress: Progress) -> Self {
        self.session.options.progress = progress;
        self
    }

    /// Whether it is a statement to execute, and not a query: a change to a table, or on a
    /// connection also a CREATE, a DROP, a COPY or the like.
    pub fn is_change(&self) -> bool {
        let Source::Sql(sql) = &self.source else { return matches!(self.source, Source::Edit(_)) };
        if self.connection.is_some() && !matches!(Command::parse(sql), Ok(None)) {
            return true;
        }
        // Most queries have none of these words, and need no parsing to tell.
        let is_verb = |word: &str| CHANGE_VERBS.iter().any(|verb| verb.eq_ignore_ascii_case(word));
        let is_select =
            sql.trim_start().get(..6).is_some_and(|word| word.eq_ignore_ascii_case("select"));
        !is_select
            && sql.split(|letter: char| !letter.is_ascii_alphabetic()).any(is_verb)
            && Parsed::new(sql).is_ok_and(|parsed| parsed.is_change() && parsed.explain.is_none())
    }

    /// Makes a change, in one commit. If that fails, or no row changes, the table is as it was.
    ///
    /// [`Connection::execute`] runs the statements of a connection.
    pub async fn execute(&self) -> Result<Changed> {
        let Some(dataset) = &self.dataset else {
            return Err(Error::new(ErrorKind::InvalidArgument, "its connection must execute it"));
        };
        let mut changed = dataset.for_change(self.source.texts());
        let change = changed.commit(|latest| Box::pin(self.on(&dataset.table, latest).change()));
        let outcome = self.stack.run(change).await?;
        Ok(Changed::new(changed, outcome))
    }

    /// The same statement on a `new` version in place of the `old`.
    fn on(&self, old: &Table, new: Dataset) -> Self {
        let mut query = self.clone();
        for (_, named) in &mut query.session.tables {
            if named.is(old) {
                *named = Named::Table(new.table.clone());
            }
        }
        Self { dataset: Some(new), ..query }
    }

    async fn change(self) -> Result<(Table, Outcome)> {
        match (self.plan(None).await?, &self.dataset) {
            ((planner, Plan::Change(change), None), Some(Dataset { table, .. })) => {
                change.execute(planner, table, self.defer_indexes).await
            }
            ((_, Plan::Alter(change), None), _) => {
                Ok((change.execute(None).await?, Outcome::default()))
            }
            _ => Err(changes_nothing()),
        }
    }

    /// The result as a stream, with bounded memory. Dropping it stops the query.
    pub async fn to_batches(&self) -> Result<Batches> {
        self.stack.run(self.start()).await
    }

    async fn start(&self) -> Result<Batches> {
        match self.plan(self.text().as_deref()).await? {
            (planner, plan, Some(analyze)) => {
                let (explanation, _) = explain(&planner, plan, analyze.then(Instant::now)).await?;
                let lines = StringArray::from_iter_values(explanation.to_string().lines());
                Ok(RecordBatch::try_from_iter([("plan", Arc::new(lines) as _)])?.into())
            }
            (planner, Plan::Query(plan), None) => Ok(planner.physical(&plan).await?.execute()),
            (_, Plan::Change(_) | Plan::Alter(_), None) => Err(has_no_result()),
        }
    }

    /// The whole result. It has no batch if it has no row; [`Batches::schema`] has the columns.
    pub async fn to_table(&self) -> Result<Vec<RecordBatch>> {
        self.to_batches().await?.to_table().await
    }

    /// Searches the indexes and says what would be read, without reading it.
    pub async fn explain(&self) -> Result<Explanation> {
        Ok(self.study(None).await?.0)
    }

    /// Runs the query, drops its result, and says what it read. A change finds its rows, and is
    /// not made.
    pub async fn analyze(&self) -> Result<Explanation> {
        Ok(self.study(Some(Instant::now())).await?.0)
    }

    /// As [`Self::analyze`], but gives the scans that ran.
    pub(crate) async fn run_scans(&self) -> Result<Vec<Arc<Scan>>> {
        Ok(self.study(Some(Instant::now())).await?.1)
    }

    async fn study(&self, began: Option<Instant>) -> Result<Study> {
        let work = async {
            let (planner, plan, _) = self.plan(None).await?;
            explain(&planner, plan, began).await
        };
        self.stack.run(work).await
    }

    /// What its plan may be kept under. A plan has the values of its parameters in it.
    fn text(&self) -> Option<String> {
        match &self.source {
            _ if self.parameters.is_some()
                || self.connection.is_some()
                || !self.files.is_empty() =>
            {
                None
            }
            Source::Sql(sql) => Some(format!("SQL {sql}")),
            Source::Scanner(scanner) => Some(scanner.text()),
            Source::Edit(_) => None,
        }
    }

    pub(crate) fn planner(&self) -> Planner {
        let mut planner = self.session.clone().planner();
        planner.stack = if self.connection.is_some() {
            Stack::for_all(self.source.texts())
        } else {
            self.stack
        };
        planner
    }

    /// Also gives [`Parsed::explain`]. A query's plan is looked for and kept under `text`.
    fn plan<'a>(
        &'a self,
        text: Option<&'a str>,
    ) -> BoxFuture<'a, Result<(Planner, Plan, Option<bool>)>> {
        Box::pin(async move {
            let mut planner = self.planner();
            if let Some(plan) = text.and_then(|text| planner.cached(text)) {
                return Ok((planner, Plan::Query(plan), None));
            }
            let bound = self.bind(&mut planner, text).await;
            if let (Err(_), Some(connection)) = (&bound, &self.connection) {
                connection.fail_transaction();
            }
            bound.map(|(plan, explain)| (planner, plan, explain))
        })
    }

    async fn bind(
        &self,
        planner: &mut Planner,
        text: Option<&str>,
    ) -> Result<(Plan, Option<bool>)> {
        if let Some(row) = &self.parameters {
            planner.parameters = Parameters::new(row).map_err(from_datafusion)?;
        }
        let mut changed = self.dataset.as_ref().map(|dataset| dataset.table.clone());
        let plan = match (&self.source, &changed) {
            (Source::Sql(_), _) => None,
            (Source::Scanner(scanner), _) => Some(scanner.plan(planner, text).map(Plan::Query)),
            (Source::Edit(edit), table) => {
                table.as_ref().map(|it| edit.plan(planner, it).map(Plan::Change))
            }
        };
        if let Some(plan) = plan {
            return Ok((plan.map_err(from_datafusion)?, None));
        }
        let sql = self.sql().unwrap_or_default();
        if self.connection.is_some() && Command::parse(sql).map_err(from_datafusion)?.is_some() {
            return Err(has_no_result());
        }
        let parsed = Parsed::new(sql).map_err(from_datafusion)?;
        if let (None, Some(connection)) = (&changed, &self.connection)
            && parsed.is_change()
        {
            let table = connection.table_to_change(self, &parsed).await?;
            planner.session.tables.insert(0, (UNNAMED.into(), Named::Table(table.clone())));
            changed = Some(table);
        }
        planner.names_addresses = mentions_address(sql);
        let changed = changed.filter(|_| parsed.is_change());
        let mut resolver = Resolver::new(self, changed.as_ref());
        loop {
            match bind_statement(planner, &parsed, changed.as_ref(), text).await {
                Ok(plan) => return Ok((plan, parsed.explain)),
                Err(error) => resolver.settle(planner, error).await?,
            }
        }
    }
}

/// `changed` is its table, if it is a change.
async fn bind_statement(
    planner: &Planner,
    parsed: &Parsed,
    changed: Option<&Table>,
    text: Option<&str>,
) -> datafusion::error::Result<Plan> {
    Ok(match (&parsed.statement, changed) {
        (Statement::AlterTable(alter), Some(table)) => {
            Plan::Alter(Box::new(Box::pin(plan_alter_table(planner, table, alter)).await?))
        }
        (change, Some(table)) => {
            Plan::Change(Box::pin(ChangePlan::new(planner, table, change)).await?)
        }
        (query, None) => {
            let text = text.filter(|_| parsed.explain.is_none());
            Plan::Query(planner.query(text, |binder| binder.statement(query))?)
        }
    })
}

pub(super) fn changes_nothing() -> Error {
    Error::new(ErrorKind::InvalidArgument, "the statement changes nothing: ask for its result")
}

fn has_no_result() -> Error {
    Error::new(ErrorKind::InvalidArgument, "a change has no result: `execute` it")
}

/// An explanation, and the scans that it tells of.
type Study = (Explanation, Vec<Arc<Scan>>);

/// Runs `plan` too, if it is given the time at which its planning began.
fn explain(planner: &Planner, plan: Plan, began: Option<Instant>) -> BoxFuture<'_, Result<Study>> {
    Box::pin(async move {
        let change = |operation: Operation, reads: Vec<LogicalPlan>| {
            let reads = reads.into_iter().map(|plan| planner.normalise(plan));
            let heading = format!("{operation:?}, which explaining does not do\n");
            Result::<_>::Ok((heading, reads.collect::<Result<_>>()?))
        };
        let (heading, reads) = match plan {
            Plan::Query(plan) => (String::new(), vec![plan]),
            Plan::Change(plan) => change(plan.operation, plan.into_reads())?,
            Plan::Alter(plan) => change(Operation::Alter, plan.into_reads())?,
        };
        let mut plans = Vec::new();
        let mut rows = 0;
        for plan in &reads {
            let plan = planner.physical(plan).await?;
            if began.is_some() {
                let add = async |rows, batch: RecordBatch| Ok(rows + batch.num_rows() as u64);
                rows += plan.execute().try_fold(0, add).await?;
            }
            plans.push(plan);
        }
        let ran = began.map(|began| (rows, began.elapsed()));
        let mut scans = Vec::new();
        for plan in &plans {
            scans.extend(plan.scans().await?);
        }
        Ok((Explanation::new(heading, &plans, &scans, planner.rows_named(), ran).await?, scans))
    })
}
