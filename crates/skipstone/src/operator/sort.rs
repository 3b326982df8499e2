//! ORDER BY. A top k of a scan visits zones best first, and any other sort is DataFusion's.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::{Field, FieldRef, Schema};
use async_trait::async_trait;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};

use super::feed::{FeedExec, Sortable, execute_in, for_sorting, morsels, sorted};
use super::limit::within;
use super::{Estimate, Input, Operator, Plan, ScanOperator};
use crate::expr::{TableExpr, describe, plain};
use crate::keys::{KeyFilter, Leaders};
use crate::pipeline::{Context, Output, Pipeline, Projection, Vector};
use crate::scan::RowLimit;
use crate::sink::top::{TopK, Winners};
use crate::{Error, Result};

/// What a row is taken to cost in DataFusion's heap of the best rows: so much, or so many times its
/// size. That keeps the batches that its rows came in, and cannot spill as a whole sort can.
const HEAP_ROW_BYTES: usize = 4096;
const HEAP_COPIES: usize = 16;

/// Putting so many winners in order takes no time.
const FEW_WINNERS: usize = 4096;

/// For more winners than this, no index is read in its order.
const MOST_WALKED: usize = 1 << 16;

pub(crate) struct Sort {
    pub(crate) input: Input,
    pub(crate) keys: Vec<(TableExpr, SortOptions)>,
    /// The columns of its input that it gives.
    pub(crate) outputs: Vec<usize>,
    pub(crate) limit: RowLimit,
}

impl Sort {
    fn scan(&self) -> Option<&ScanOperator> {
        self.input.plan.downcast::<ScanOperator>().filter(|scan| scan.may_skip())
    }

    async fn top_k(&self, context: &Arc<Context>) -> Result<Option<(&ScanOperator, TopK)>> {
        let Some((input, k)) = self.scan().zip(self.limit.end()) else { return Ok(None) };
        let on_table =
            |(key, order): &(_, SortOptions)| Some((input.output.on_table(key)?, *order));
        let keys: Option<Vec<_>> = self.keys.iter().map(on_table).collect();
        // A top k keeps its keys, and cannot spill them.
        let is_small = |(key, _): &(TableExpr, _)| {
            key.as_column().is_some() || key.data_type().is_ok_and(|of| of.is_primitive())
        };
        let Some(keys) = keys.filter(|keys| k <= FEW_WINNERS || keys.iter().all(is_small)) else {
            return Ok(None);
        };
        let scan = input.searched_for(keys.first().filter(|_| k <= MOST_WALKED), context).await?;
        let top = TopK::new(scan, keys, k, self.limit.offset as usize);
        Ok(top.map(|top| (input, top)))
    }

    /// Sorts the outputs, with a column after them for each key that is none of them.
    async fn sort(&self, rows: Pipeline, context: &Arc<Context>) -> Result<Pipeline> {
        let mut columns: Vec<_> = self.outputs.iter().copied().map(Output::Column).collect();
        let mut fields = self.input.schema.project(&self.outputs)?.fields().to_vec();
        let mut order = Vec::new();
        let mut first_key = None;
        for (key, options) in &self.keys {
            let own = self.outputs.iter().position(|&output| key.as_column() == Some(output));
            let place = own.unwrap_or(fields.len());
            if own.is_none() {
                columns.push(Output::Computed(key.clone()));
                fields.push(Arc::new(Field::new("key", key.data_type()?, true)));
            }
            first_key.get_or_insert((place, *options));
            let column = Arc::new(Column::new(fields[place].name(), place));
            order.push(PhysicalSortExpr::new(column, *options));
        }
        let order = LexOrdering::new(order).ok_or_else(|| Error::internal("a sort has no key"))?;
        let workers = rows.workers.min(context.workers());
        let mut rows = Arc::new(Projection { outputs: columns }).run(rows);
        if let Some(((column, order), count)) = first_key.zip(self.limit.end()) {
            let partition_schema = Schema::empty();
            let leaders = Leaders { partition: Vec::new(), partition_schema, column, order, count };
            rows = rows.map(move |chunk| leaders.keep(chunk));
        }
        // Together, the dictionaries of all batches may have more values than their keys can number.
        let plain_field =
            |field: &FieldRef| Field::new(field.name(), plain(field.data_type()).clone(), true);
        let schema = Arc::new(Schema::new(Vec::from_iter(fields.iter().map(plain_field))));
        let Sortable { rows, row_bytes, task } = match self.limit.end() {
            Some(..=FEW_WINNERS) => Sortable { rows, row_bytes: 0, task: context.task()? },
            _ => for_sorting(rows, &schema, context).await?,
        };
        let most_in_heap = context.budget.limit / HEAP_ROW_BYTES.max(HEAP_COPIES * row_bytes);
        let fetch = self.limit.end().filter(|&rows| rows <= most_in_heap);
        let input = FeedExec::unordered(rows, &schema, context);
        let mut rows = morsels(execute_in(&sorted(input, order, fetch), 0, task)?, 0);
        if !self.limit.is_all() {
            rows = within(rows, self.limit, context);
        }
        rows.workers =
            if self.limit.end().is_some_and(|end| end <= FEW_WINNERS) { 0 } else { workers };
        let outputs = Vec::from_iter(0..self.outputs.len());
        let schema = Arc::new(self.input.schema.project(&self.outputs)?);
        Ok(rows.map(move |chunk| Ok(chunk.pick(&outputs))).with_dictionaries(&schema))
    }
}

#[async_trait]
impl Operator for Sort {
    fn describe(&self) -> Option<String> {
        let key =
            |(key, order): &(TableExpr, SortOptions)| format!("{} {order}", describe(&key.expr));
        let keys = Vec::from_iter(self.keys.iter().map(key)).join(", ");
        let limit = if self.limit.is_all() { String::new() } else { format!(", {}", self.limit) };
        Some(format!("Sort: keys=[{keys}]{limit}"))
    }

    fn inputs(&self) -> Vec<&Plan> {
        vec![&self.input.plan]
    }

    async fn estimate(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        let all = self.input.plan.estimate(&[], context).await?;
        Ok(Estimate { rows: self.limit.estimate(all.rows), ..all })
    }

    async fn start(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        if self.limit.limit == Some(0) {
            return Ok(Pipeline::empty());
        }
        let Some((input, top)) = self.top_k(context).await? else {
            return self.sort(self.input.plan.start(&[], context).await?, context).await;
        };
        // A ranking knows the winners' scores, so their texts need not be read for those.
        let knows_scores = top.scan.ranking.is_some() && input.output.has_fixed_size();
        let score = self.keys[0].0.as_column().filter(|_| knows_scores);
        let wanted = self.outputs.iter().copied().filter(|&output| score != Some(output));
        let columns = input.output.table_columns(wanted.collect());
        let Winners { mut chunks, scores } = Box::pin(Arc::new(top).run(&columns)).await?;
        let rows = match score.zip(scores) {
            None => input.output.project(Pipeline::of_ready(chunks, context)),
            Some((score, scores)) => {
                let mut start = 0;
                for chunk in &mut chunks {
                    *chunk = input.output.apply(chunk)?;
                    chunk.columns[score] = Vector::Flat(scores.slice(start, chunk.rows));
                    start += chunk.rows;
                }
                Pipeline::of_ready(chunks, context)
            }
        };
        let outputs = self.outputs.clone();
        Ok(rows.map(move |chunk| Ok(chunk.pick(&outputs))))
    }

    async fn explain(&self, context: &Arc<Context>) -> Result<()> {
        self.top_k(context).await?.inspect(|(_, top)| top.describe());
        Ok(())
    }

    fn take_limit(&mut self, limit: RowLimit) -> bool {
        self.limit = self.limit.then(limit);
        true
    }

    fn is_light(&self) -> bool {
        self.scan().is_some() && self.limit.end().is_some_and(|end| end <= FEW_WINNERS)
    }
}
