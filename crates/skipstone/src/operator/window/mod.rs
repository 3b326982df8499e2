//! Window functions.
//!
//! Partitions that fit in memory are found by hashing, and common functions run as our kernels.
//! Otherwise the input is sorted by PARTITION BY, and all functions are DataFusion's.
//! For calls that need whole partitions it would hold all of it, and reserve nothing, so it
//! is cut between partitions and run a piece at a time.

mod frames;
mod in_memory;
mod kernels;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{SortColumn, concat};
use async_trait::async_trait;
use datafusion::common::utils::evaluate_partition_ranges;
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::window::WindowExpr;
use datafusion::physical_expr::{LexOrdering, Partitioning, PhysicalSortExpr};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{ExecutionPlanProperties, InputOrderMode};
use futures::{StreamExt, TryStreamExt, stream};

use super::feed::{Exec, FeedExec, Sortable, execute, execute_in, for_sorting, morsels, sorted};
use super::{Estimate, Input, Operator, Plan};
use crate::Result;
use crate::error::from_datafusion;
use crate::expr::ExprRef;
use crate::keys::{KeyFilter, Leaders};
use crate::pipeline::{BatchStream, Buffer, Context, Pipeline, in_background};
pub(crate) use frames::Frame;
pub(crate) use kernels::{Function, Kernel};

/// The input, its copy in one batch, and the results.
const COPIES: usize = 3;

/// It gives the columns of its input, and then one for each call. All calls have the same keys.
#[derive(Clone)]
pub(crate) struct Window {
    /// It has no dictionary.
    pub(crate) input: Input,
    pub(crate) calls: Vec<WindowCall>,
    /// Set if a filter above drops all but the first rows of each partition.
    pub(crate) leaders: Option<Leaders>,
}

#[derive(Clone)]
pub(crate) struct WindowCall {
    pub(crate) expr: Arc<dyn WindowExpr>,
    pub(crate) kernel: Option<Kernel>,
    /// Whether it may give each row all the values of its partition.
    pub(crate) collects: bool,
}

impl Window {
    fn partition_keys(&self) -> Vec<PhysicalSortExpr> {
        let call = &self.calls[0].expr;
        let key = |expr: &ExprRef| {
            let in_order_by = call.order_by().iter().find(|key| *key.expr == **expr);
            in_order_by.cloned().unwrap_or_else(|| PhysicalSortExpr::new_default(Arc::clone(expr)))
        };
        call.partition_by().iter().map(key).collect()
    }

    /// `rows` in order, with each partition of the window whole in one partition of the result.
    fn arrange(&self, rows: Pipeline, context: &Arc<Context>) -> Result<Exec> {
        let schema = &self.input.schema;
        let call = &self.calls[0].expr;
        let keys = self.partition_keys().into_iter().chain(call.order_by().iter().cloned());
        let Some(order) = LexOrdering::new(keys) else {
            return Ok(FeedExec::of(vec![rows.into_batches(schema, context)], schema));
        };
        let is_parallel = rows.workers > 0 && !call.partition_by().is_empty();
        let input = FeedExec::unordered(rows, schema, context);
        if !is_parallel {
            return Ok(sorted(input, order, None));
        }
        let by_keys = Partitioning::Hash(call.partition_by().to_vec(), context.workers());
        let dealt = RepartitionExec::try_new(input, by_keys).map_err(from_datafusion)?;
        Ok(Arc::new(SortExec::new(order, Arc::new(dealt)).with_preserve_partitioning(true)))
    }

    /// The result for one `partition` of `input`.
    fn run(
        &self,
        input: &Exec,
        partition: usize,
        task: &Arc<TaskContext>,
        context: &Arc<Context>,
    ) -> Result<BatchStream> {
        let calls: Vec<_> = self.calls.iter().map(|call| call.expr.clone()).collect();
        if calls.iter().all(|call| call.uses_bounded_memory()) {
            let window =
                BoundedWindowAggExec::try_new(calls, input.clone(), InputOrderMode::Sorted, true);
            let window: Exec = Arc::new(window.map_err(from_datafusion)?);
            return execute_in(&window, partition, task.clone());
        }
        let pieces = Pieces {
            input: Some(execute_in(input, partition, task.clone())?),
            keys: self.partition_keys(),
            carried: None,
            reservation: context.reserve("one partition of a window", false),
        };
        let input = input.clone();
        let context = context.clone();
        let run = move |Piece { batches, reservation }| {
            let earlier = std::iter::repeat_with(|| None).take(partition);
            let feed = FeedExec::like(
                &input,
                earlier.chain([Some(stream::iter(batches).map(Ok).boxed())]),
            );
            let window =
                WindowAggExec::try_new(calls.clone(), feed, true).map_err(from_datafusion)?;
            let results = execute(&(Arc::new(window) as Exec), partition, &context)?;
            Result::<_>::Ok(results.inspect(move |_| _ = &reservation))
        };
        let pieces = stream::try_unfold(pieces, async |mut pieces| {
            Ok(pieces.next().await?.map(|piece| (piece, pieces)))
        });
        Ok(pieces.and_then(move |piece| std::future::ready(run(piece))).try_flatten().boxed())
    }
}

#[async_trait]
impl Operator for Window {
    fn describe(&self) -> Option<String> {
        let calls: Vec<_> = self.calls.iter().map(|call| call.expr.name()).collect();
        let first = self.leaders.as_ref().map(|it| format!(", for the first {} row(s)", it.count));
        Some(format!("Window: {}{}", calls.join(", "), first.unwrap_or_default()))
    }

    fn inputs(&self) -> Vec<&Plan> {
        vec![&self.input.plan]
    }

    async fn estimate(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        self.input.plan.estimate(&[], context).await
    }

    async fn start(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let mut rows = self.input.plan.start(&[], context).await?;
        if let Some(leaders) = self.leaders.clone() {
            rows = rows.map(move |chunk| leaders.keep(chunk));
        }
        let workers = rows.workers.min(context.workers());
        if self.can_hash() {
            let batches = rows.into_batches(&self.input.schema, context);
            let reservation = context.reserve("the rows of a window", true);
            let (buffer, overflow) = Buffer::fill(batches, reservation, in_memory::cost).await?;
            if overflow.is_none() && buffer.reservation.size() <= in_memory::MOST_BYTES {
                return self.run_in_memory(buffer, context);
            }
            let rest = stream::iter(overflow).flat_map(|overflow| overflow.rest);
            rows = morsels(stream::iter(buffer.batches).map(Ok).chain(rest).boxed(), workers);
        }
        let Sortable { rows, task, .. } = for_sorting(rows, &self.input.schema, context).await?;
        let input = self.arrange(rows, context)?;
        let count = input.output_partitioning().partition_count();
        if count == 1 {
            return Ok(morsels(self.run(&input, 0, &task, context)?, workers));
        }
        let run =
            |partition| Ok(in_background(self.run(&input, partition, &task, context)?, context));
        let results: Vec<_> = (0..count).map(run).collect::<Result<_>>()?;
        Ok(morsels(stream::select_all(results).boxed(), workers))
    }
}

/// Some whole partitions.
struct Piece {
    batches: Vec<RecordBatch>,
    reservation: MemoryReservation,
}

struct Pieces {
    /// Absent once it has ended.
    input: Option<BatchStream>,
    keys: Vec<PhysicalSortExpr>,
    /// The first rows of the next piece.
    carried: Option<RecordBatch>,
    reservation: MemoryReservation,
}

impl Pieces {
    async fn next(&mut self) -> Result<Option<Piece>> {
        let mut batches = Vec::from_iter(self.carried.take());
        let mut counter = RecordBatchMemoryCounter::new();
        while let Some(input) = &mut self.input {
            let Some(batch) = input.try_next().await? else {
                self.input = None;
                break;
            };
            if batch.num_rows() == 0 {
                continue;
            }
            let bytes = COPIES * counter.count_batch(&batch);
            self.reservation.try_grow(bytes).map_err(from_datafusion)?;
            if let Some(previous) = batches.last()
                && let Some(start) = self.last_start(previous, &batch).map_err(from_datafusion)?
            {
                self.carried = Some(batch.slice(start, batch.num_rows() - start));
                batches.push(batch.slice(0, start));
                break;
            }
            batches.push(batch);
        }
        Ok((!batches.is_empty()).then(|| Piece { batches, reservation: self.reservation.take() }))
    }

    /// The last row of `batch` at which a partition starts.
    fn last_start(
        &self,
        previous: &RecordBatch,
        batch: &RecordBatch,
    ) -> datafusion::error::Result<Option<usize>> {
        let row_before = previous.slice(previous.num_rows() - 1, 1);
        let mut keys = Vec::new();
        for key in &self.keys {
            let before = key.evaluate_to_sort_column(&row_before)?.values;
            let SortColumn { values, options } = key.evaluate_to_sort_column(batch)?;
            // Two dictionaries may have more values than their keys can number.
            let Ok(values) = concat(&[&before, &values]) else { return Ok(None) };
            keys.push(SortColumn { values, options });
        }
        let partitions = evaluate_partition_ranges(1 + batch.num_rows(), &keys)?;
        Ok(partitions.last().and_then(|last| last.start.checked_sub(1)))
    }
}
