//! Hands a pipeline to DataFusion's operators, and takes their rows back.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::datatypes::SchemaRef;
use datafusion::common::internal_datafusion_err;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties,
};
use futures::{StreamExt, TryStreamExt, stream};

use crate::Result;
use crate::error::{from_datafusion, to_datafusion};
use crate::expr::ExprRef;
use crate::pipeline::{BatchStream, Chunk, Context, Pipeline};

/// One of DataFusion's operators.
pub(super) type Exec = Arc<dyn ExecutionPlan>;

type ExecResult<T> = datafusion::error::Result<T>;

/// A leaf whose partitions are our streams. Each can be taken once.
pub(super) struct FeedExec {
    properties: Arc<PlanProperties>,
    streams: Mutex<Vec<Option<BatchStream>>>,
}

impl FeedExec {
    /// Stands in for `plan`, with a stream for those of its partitions that will be run.
    pub(super) fn like(
        plan: &Exec,
        streams: impl IntoIterator<Item = Option<BatchStream>>,
    ) -> Exec {
        let streams = Mutex::new(streams.into_iter().collect());
        Arc::new(Self { properties: plan.properties().clone(), streams })
    }

    pub(super) fn of(streams: Vec<BatchStream>, schema: &SchemaRef) -> Exec {
        let shape: Exec = Arc::new(EmptyExec::new(schema.clone()).with_partitions(streams.len()));
        Self::like(&shape, streams.into_iter().map(Some))
    }

    /// A partition for each worker, for an operator that takes its rows in any order.
    pub(super) fn unordered(rows: Pipeline, schema: &SchemaRef, context: &Arc<Context>) -> Exec {
        // The workers of a remote scan mostly wait, and are too many for each to have a state.
        if rows.workers == 0 || rows.workers > context.workers() {
            return Self::of(vec![rows.into_batches(schema, context)], schema);
        }
        let count = rows.workers;
        Self::of(rows.into_partitions(count, schema), schema)
    }
}

/// One partition with the first `fetch` rows of `input` in `order`, or all of them.
pub(super) fn sorted(input: Exec, order: LexOrdering, fetch: Option<usize>) -> Exec {
    let is_partitioned = input.output_partitioning().partition_count() > 1;
    let sort =
        SortExec::new(order.clone(), input).with_preserve_partitioning(true).with_fetch(fetch);
    if !is_partitioned {
        return Arc::new(sort);
    }
    Arc::new(SortPreservingMergeExec::new(order, Arc::new(sort)).with_fetch(fetch))
}

pub(super) fn execute(plan: &Exec, partition: usize, context: &Context) -> Result<BatchStream> {
    execute_in(plan, partition, context.task()?)
}

pub(super) fn execute_in(
    plan: &Exec,
    partition: usize,
    task: Arc<TaskContext>,
) -> Result<BatchStream> {
    let batches = plan.execute(partition, task).map_err(from_datafusion)?;
    Ok(batches.map_err(from_datafusion).boxed())
}

/// The input of a sort.
pub(super) struct Sortable {
    pub(super) rows: Pipeline,
    /// Of the first rows.
    pub(super) row_bytes: usize,
    /// What the sort must run in.
    pub(super) task: Arc<TaskContext>,
}

/// DataFusion counts a batch in rows, so wide rows need shorter batches than others.
pub(super) async fn for_sorting(
    rows: Pipeline,
    schema: &SchemaRef,
    context: &Arc<Context>,
) -> Result<Sortable> {
    let workers = rows.workers.min(context.workers());
    let mut batches = rows.into_batches(schema, context).fuse();
    let first = batches.try_next().await?;
    let row_bytes = first.clone().map_or(0, |batch| Chunk::from(batch).row_bytes());
    let most_rows = context.budget.sorted_rows(row_bytes);
    let task = context.task_with_batches_of(most_rows)?;
    let rows = morsels(stream::iter(first).map(Ok).chain(batches).boxed(), workers);
    // A slice would be charged for its whole buffer, so it is copied.
    let copy = move |chunk: Chunk| {
        let is_cut = chunk.rows > 2 * most_rows;
        let pieces = chunk.slices(if is_cut { most_rows } else { usize::MAX });
        Ok(pieces
            .map(move |it| Ok(if is_cut { it.select(&(0..it.rows as u32).collect()) } else { it })))
    };
    Ok(Sortable { rows: rows.flat_map(copy), row_bytes, task })
}

/// A morsel for each of `batches`.
pub(super) fn morsels(batches: BatchStream, workers: usize) -> Pipeline {
    Pipeline::of_chunks(batches.map_ok(Chunk::from), workers)
}

impl fmt::Debug for FeedExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl DisplayAs for FeedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for FeedExec {
    fn name(&self) -> &str {
        "SkipstoneFeed"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Exec> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Exec>) -> ExecResult<Exec> {
        Ok(self)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&ExprRef) -> ExecResult<TreeNodeRecursion>,
    ) -> ExecResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(
        &self,
        partition: usize,
        _: Arc<TaskContext>,
    ) -> ExecResult<SendableRecordBatchStream> {
        let mut streams = self.streams.lock().unwrap_or_else(PoisonError::into_inner);
        let stream = streams.get_mut(partition).and_then(Option::take);
        let stream = stream.ok_or_else(|| internal_datafusion_err!("a partition was run twice"))?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream.map_err(to_datafusion))))
    }
}
