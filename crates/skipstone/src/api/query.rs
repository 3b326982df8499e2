//! Running a statement, and explaining it.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::{RecordBatch, StringArray};
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;
use futures::future::BoxFuture;
use skipstone_sql::ast::Statement;
use skipstone_sql::{Parameters, Parsed, Stack};
use skipstone_table::{Operation, Table};

use crate::change::columns::ColumnPlan;
use crate::change::{ChangePlan, Counts, Edit, plan_alter_table};
use crate::error::from_datafusion;
use crate::planner::{Named, Planner, Session};
use crate::scan::{Scan, ScanOptions};
use crate::{Batches, Changed, Dataset, Error, ErrorKind, Explanation, Progress, Result, Scanner};

const CHANGE_VERBS: [&str; 5] = ["alter", "delete", "insert", "merge", "update"];

/// A question to a table, or a change to it. It can be run any number of times.
#[derive(Debug, Clone)]
#[must_use = "a query does nothing until it is run"]
pub struct Query {
    dataset: Dataset,
    source: Source,
    stack: Stack,
    session: Session,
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
            dataset: dataset.clone(),
            stack,
            source,
            session: dataset.session(ScanOptions { in_table_order, ..options }),
            parameters: None,
            defer_indexes: false,
        }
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

    /// Whether it is an INSERT, DELETE, UPDATE, MERGE or ALTER TABLE, which [`Self::execute`] runs.
    pub fn is_change(&self) -> bool {
        let Source::Sql(sql) = &self.source else { return matches!(self.source, Source::Edit(_)) };
        // Most queries have none of these words, and need no parsing to tell.
        let is_verb = |word: &str| CHANGE_VERBS.iter().any(|verb| verb.eq_ignore_ascii_case(word));
        let is_select =
            sql.trim_start().get(..6).is_some_and(|word| word.eq_ignore_ascii_case("select"));
        !is_select
            && sql.split(|letter: char| !letter.is_ascii_alphabetic()).any(is_verb)
            && Parsed::new(sql).is_ok_and(|parsed| parsed.is_change() && parsed.explain.is_none())
    }

    /// Makes a change, in one commit. If that fails, or no row changes, the table is as it was.
    pub async fn execute(&self) -> Result<Changed> {
        let mut dataset = self.dataset.for_change(self.source.texts());
        let change = dataset.commit(|latest| Box::pin(self.on(latest).change()));
        let counts = self.stack.run(change).await?;
        Ok(Changed::new(dataset, counts))
    }

    /// The same statement on another version.
    fn on(&self, dataset: Dataset) -> Self {
        let mut query = self.clone();
        for (_, named) in &mut query.session.tables {
            if named.is(&self.dataset.table) {
                *named = Named::Table(dataset.table.clone());
            }
        }
        Self { dataset, ..query }
    }

    async fn change(self) -> Result<(Table, Counts)> {
        match self.plan(None).await? {
            (planner, Plan::Change(change), None) => {
                change.execute(planner, &self.dataset.table, self.defer_indexes).await
            }
            (_, Plan::Alter(change), None) => Ok((change.execute(None).await?, Counts::default())),
            _ => Err(Error::new(
                ErrorKind::InvalidArgument,
                "the statement changes nothing: ask for its result",
            )),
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
                let lines = RecordBatch::try_from_iter([("plan", Arc::new(lines) as _)])?;
                Ok(Batches::new(lines.schema(), futures::stream::iter([Ok(lines)])))
            }
            (planner, Plan::Query(plan), None) => Ok(planner.physical(&plan).await?.execute()),
            (_, Plan::Change(_) | Plan::Alter(_), None) => {
                Err(Error::new(ErrorKind::InvalidArgument, "a change has no result: `execute` it"))
            }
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
            _ if self.parameters.is_some() => None,
            Source::Sql(sql) => Some(format!("SQL {sql}")),
            Source::Scanner(scanner) => Some(scanner.text()),
            Source::Edit(_) => None,
        }
    }

    pub(crate) fn planner(&self) -> Planner {
        let mut planner = self.session.clone().planner();
        planner.stack = self.stack;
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
            let (plan, explain) = self.bind(&mut planner, text).await.map_err(from_datafusion)?;
            Ok((planner, plan, explain))
        })
    }

    async fn bind(
        &self,
        planner: &mut Planner,
        text: Option<&str>,
    ) -> datafusion::error::Result<(Plan, Option<bool>)> {
        if let Some(row) = &self.parameters {
            planner.parameters = Parameters::new(row)?;
        }
        let table = &self.dataset.table;
        let parsed = match &self.source {
            Source::Scanner(scanner) => {
                return Ok((Plan::Query(scanner.plan(planner, text)?), None));
            }
            Source::Edit(edit) => return Ok((Plan::Change(edit.plan(planner, table)?), None)),
            Source::Sql(sql) => Parsed::new(sql)?,
        };
        let plan = if let Statement::AlterTable(alter) = &parsed.statement {
            Plan::Alter(Box::new(Box::pin(plan_alter_table(planner, table, alter)).await?))
        } else if parsed.is_change() {
            Plan::Change(Box::pin(ChangePlan::new(planner, table, &parsed.statement)).await?)
        } else {
            let text = text.filter(|_| parsed.explain.is_none());
            Plan::Query(planner.query(text, |binder| binder.statement(&parsed.statement))?)
        };
        Ok((plan, parsed.explain))
    }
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
