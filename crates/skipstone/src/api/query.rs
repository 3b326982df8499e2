//! Running a statement, and explaining it.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::{RecordBatch, StringArray};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::displayable;
use datafusion::physical_plan::memory::MemoryStream;
use futures::TryStreamExt;
use futures::future::BoxFuture;
use skipstone_sql::{Parameters, Parsed, Stack};

use crate::change::{ChangePlan, Edit};
use crate::error::from_datafusion;
use crate::explain::unindexed;
use crate::planner::{Named, Planner};
use crate::scan::{Scan, ScanOptions};
use crate::{Batches, Changed, Dataset, Error, ErrorKind, Explanation, Progress, Result, Scanner};

/// A question to a table, or a change to it. It can be run any number of times.
#[derive(Debug, Clone)]
#[must_use = "a query does nothing until it is run"]
pub struct Query {
    dataset: Dataset,
    source: Source,
    stack: Stack,
    options: ScanOptions,
    parameters: Option<RecordBatch>,
    defer_indexes: bool,
    tables: Vec<(String, Named)>,
}

#[derive(Debug, Clone)]
pub(crate) enum Source {
    Sql(String),
    Scanner(Box<Scanner>),
    Edit(Edit),
}

enum Plan {
    Query(LogicalPlan),
    Change(ChangePlan),
}

impl Query {
    pub(crate) fn new(dataset: &Dataset, source: Source, options: ScanOptions) -> Self {
        let stack = match &source {
            Source::Sql(sql) => Stack::for_all([sql.as_str()]),
            Source::Scanner(scanner) => Stack::for_all(scanner.texts()),
            Source::Edit(edit) => Stack::for_all(edit.texts()),
        };
        Self {
            dataset: dataset.clone(),
            stack,
            source,
            options,
            parameters: None,
            defer_indexes: false,
            tables: Vec::new(),
        }
    }

    /// Whether to use indexes, as is the default. Without them, no statistics of any kind are
    /// used and every row is checked.
    pub fn use_scalar_index(mut self, yes: bool) -> Self {
        self.options.ignore_indexes = !yes;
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
        self.tables.push((name.into(), Named::Table(dataset.table.clone())));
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
        self.options.memory_limit = Some(bytes);
        self
    }

    /// Tells `progress` how many of the rows that must be read have been.
    pub fn progress(mut self, progress: Progress) -> Self {
        self.options.progress = progress;
        self
    }

    /// Whether it is an INSERT, DELETE, UPDATE, MERGE or ALTER TABLE, which [`Self::execute`] runs.
    pub fn is_change(&self) -> bool {
        let Source::Sql(sql) = &self.source else { return matches!(self.source, Source::Edit(_)) };
        let is_select =
            sql.trim_start().get(..6).is_some_and(|word| word.eq_ignore_ascii_case("select"));
        !is_select
            && Parsed::new(sql).is_ok_and(|parsed| parsed.is_change() && parsed.explain.is_none())
    }

    /// Makes a change, in one commit. If that fails, or no row changes, the table is as it was.
    pub async fn execute(&self) -> Result<Changed> {
        self.stack.run(self.change()).await
    }

    async fn change(&self) -> Result<Changed> {
        match self.plan().await? {
            (planner, Plan::Change(change), None) => change
                .execute(planner, &self.dataset.table, self.defer_indexes)
                .await
                .map(Changed::new),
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
        match self.plan().await? {
            (planner, plan, Some(analyze)) => {
                let text = explain(&planner, plan, analyze.then(Instant::now)).await?.to_string();
                let lines = RecordBatch::try_from_iter([(
                    "plan",
                    Arc::new(StringArray::from_iter_values(text.lines())) as _,
                )])?;
                let lines = MemoryStream::try_new(vec![lines.clone()], lines.schema(), None)
                    .map_err(from_datafusion)?;
                Ok(Batches::new(Box::pin(lines)))
            }
            (planner, Plan::Query(plan), None) => planner
                .physical(plan)
                .await
                .and_then(|plan| planner.execute(plan))
                .map_err(from_datafusion),
            (_, Plan::Change(_), None) => {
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

    async fn study(&self, began: Option<Instant>) -> Result<(Explanation, Vec<Arc<Scan>>)> {
        let work = async {
            let (planner, plan, _) = self.plan().await?;
            Ok((explain(&planner, plan, began).await?, planner.context.scans()))
        };
        self.stack.run(work).await
    }

    /// Also gives [`Parsed::explain`].
    fn plan(&self) -> BoxFuture<'_, Result<(Planner, Plan, Option<bool>)>> {
        Box::pin(async move {
            let in_table_order = matches!(self.source, Source::Scanner(_));
            let mut planner = Planner::new(
                &self.dataset.table,
                ScanOptions { in_table_order, ..self.options.clone() },
            );
            planner.tables.extend(self.tables.iter().cloned());
            let (plan, explain) = self.bind(&mut planner).await.map_err(from_datafusion)?;
            Ok((planner, plan, explain))
        })
    }

    async fn bind(&self, planner: &mut Planner) -> datafusion::error::Result<(Plan, Option<bool>)> {
        if let Some(row) = &self.parameters {
            planner.parameters = Parameters::new(row)?;
        }
        let parsed = match &self.source {
            Source::Scanner(scanner) => return Ok((Plan::Query(scanner.plan(planner)?), None)),
            Source::Edit(edit) => {
                return Ok((Plan::Change(edit.plan(planner, &self.dataset.table)?), None));
            }
            Source::Sql(sql) => Parsed::new(sql)?,
        };
        let plan = if parsed.is_change() {
            let change = ChangePlan::new(planner, &self.dataset.table, &parsed.statement);
            Plan::Change(Box::pin(change).await?)
        } else {
            Plan::Query(planner.query(&parsed.statement)?)
        };
        Ok((plan, parsed.explain))
    }
}

/// Runs `plan` too, if it is given the time at which its planning began.
fn explain(
    planner: &Planner,
    plan: Plan,
    began: Option<Instant>,
) -> BoxFuture<'_, Result<Explanation>> {
    Box::pin(async move {
        let (mut text, reads) = match plan {
            Plan::Query(plan) => (String::new(), vec![plan]),
            Plan::Change(change) => (
                format!("{:?}, which explaining does not do\n", change.operation),
                change.into_reads(),
            ),
        };
        let (mut rows, mut above) = (0, Vec::new());
        for plan in reads {
            let plan = planner.physical(plan).await.map_err(from_datafusion)?;
            text += &displayable(&*plan).indent(false).to_string();
            above.extend(unindexed(&*plan));
            if began.is_some() {
                let batches = planner.execute(plan).map_err(from_datafusion)?;
                rows += batches
                    .try_fold(0, |rows, batch| async move { Ok(rows + batch.num_rows() as u64) })
                    .await?;
            }
        }
        Explanation::new(
            (text, above),
            &planner.context,
            began.map(|began| (rows, began.elapsed())),
        )
        .await
    })
}
