//! Running a query, and explaining it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::SessionState;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::{Stream, StreamExt, TryStreamExt};

use crate::scan::ScanOptions;
use crate::sql::{self, Planner, QueryContext};
use crate::{Dataset, Explanation, Progress, Result, Scanner};

/// A question to a table. It can be run any number of times.
#[derive(Debug, Clone)]
#[must_use = "a query does nothing until its result is asked for"]
pub struct Query {
    dataset: Dataset,
    source: Source,
    options: ScanOptions,
    parameters: Option<RecordBatch>,
    tables: Vec<(String, Dataset)>,
}

#[derive(Debug, Clone)]
pub(crate) enum Source {
    Sql(String),
    Scanner(Box<Scanner>),
}

/// A query whose indexes have been searched.
struct Planned {
    state: SessionState,
    context: Arc<QueryContext>,
    plan: Arc<dyn ExecutionPlan>,
}

impl Query {
    pub(crate) fn new(dataset: &Dataset, source: Source, options: ScanOptions) -> Self {
        Self { dataset: dataset.clone(), source, options, parameters: None, tables: Vec::new() }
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
        self.tables.push((name.into(), dataset.clone()));
        self
    }

    /// Tells `progress` how many of the rows that must be read have been.
    pub fn progress(mut self, progress: Progress) -> Self {
        self.options.progress = progress;
        self
    }

    /// The result as a stream, with bounded memory. Dropping it stops the query.
    pub async fn to_batches(&self) -> Result<Batches> {
        self.plan().await?.execute()
    }

    /// The whole result. It has no batch if it has no row; [`Batches::schema`] has the columns.
    pub async fn to_table(&self) -> Result<Vec<RecordBatch>> {
        self.to_batches().await?.to_table().await
    }

    /// Searches the indexes and says what the query would read, without reading it.
    pub async fn explain(&self) -> Result<Explanation> {
        let planned = self.plan().await?;
        Ok(Explanation::new(&*planned.plan, &planned.context.scans(), None))
    }

    /// Runs the query, drops its result, and says what it read.
    pub async fn analyze(&self) -> Result<Explanation> {
        let start = Instant::now();
        let planned = self.plan().await?;
        let count = |rows, batch: RecordBatch| async move { Ok(rows + batch.num_rows() as u64) };
        let rows = planned.execute()?.try_fold(0, count).await?;
        Ok(Explanation::new(
            &*planned.plan,
            &planned.context.scans(),
            Some((rows, start.elapsed())),
        ))
    }

    async fn plan(&self) -> Result<Planned> {
        let in_table_order = matches!(self.source, Source::Scanner(_));
        let mut planner = Planner::new(
            &self.dataset.table,
            ScanOptions { in_table_order, ..self.options.clone() },
        );
        self.tables.iter().for_each(|(name, dataset)| planner.register(name, &dataset.table));
        let mut logical = match &self.source {
            Source::Sql(sql) => planner.query(sql).map_err(sql::error)?,
            Source::Scanner(scanner) => scanner.logical_plan(&planner)?,
        };
        if let Some(parameters) = &self.parameters {
            logical = Planner::bind(logical, parameters).map_err(sql::error)?;
        }
        planner.steady_pages(&logical);
        let Planner { state, context, .. } = planner;
        let plan = state.create_physical_plan(&logical).await.map_err(sql::error)?;
        Ok(Planned { state, context, plan })
    }
}

impl Planned {
    fn execute(&self) -> Result<Batches> {
        execute_stream(self.plan.clone(), self.state.task_ctx()).map(Batches).map_err(sql::error)
    }
}

/// The result of a query, batch by batch.
pub struct Batches(SendableRecordBatchStream);

impl Batches {
    /// The columns of the result.
    pub fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    /// All that is left of the result.
    pub async fn to_table(self) -> Result<Vec<RecordBatch>> {
        // A sort can hold its thread for long, and the caller's must stay free to give up.
        skipstone_table::spawn(self.try_collect()).await
    }
}

impl Stream for Batches {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(context).map_err(sql::error)
    }
}

impl std::fmt::Debug for Batches {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batches").field("schema", &self.schema()).finish_non_exhaustive()
    }
}
