//! GROUP BY, DISTINCT and aggregates.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;

use super::{Estimate, Operator, Plan, ScanOperator};
use crate::Result;
use crate::expr::describe;
use crate::keys::KeyFilter;
use crate::pipeline::{Context, Pipeline};
use crate::sink::aggregate::{AggregateSink, Aggregation, Emit};
use crate::sink::zones::ScanAggregation;

/// A guess, since no table knows how many distinct values it has.
const ROWS_PER_GROUP: f64 = 4.0;

/// Their result takes no time once the rows are in.
const SIMPLE_CALLS: [&str; 5] = ["avg", "count", "max", "min", "sum"];

pub(crate) struct AggregateOperator {
    pub(crate) input: Plan,
    pub(crate) aggregation: Arc<Aggregation>,
    /// The keys, and then the calls.
    pub(crate) schema: SchemaRef,
}

impl AggregateOperator {
    /// Its input, if that is a scan whose statistics `aggregation` may use.
    fn scan(&self, aggregation: &Aggregation) -> Option<&ScanOperator> {
        let is_plain = aggregation.sets.is_empty() && !aggregation.follows_order();
        self.input.downcast::<ScanOperator>().filter(|scan| is_plain && scan.may_skip())
    }

    /// Gives its input to the `sink` of `aggregation`.
    async fn feed(
        &self,
        sink: &Arc<AggregateSink>,
        aggregation: &Aggregation,
        filters: &[KeyFilter],
        context: &Arc<Context>,
    ) -> Result<()> {
        if let Some(input) = self.scan(aggregation) {
            let scan =
                ScanAggregation::new(input.searched(context).await?, &input.output, aggregation);
            return Box::pin(scan.feed(sink, &input.on_table(filters))).await;
        }
        let rows = self.input.start(filters, context).await?;
        if aggregation.follows_order() {
            return sink.consume_in_order(rows).await;
        }
        sink.consume(rows, vec![true; aggregation.calls.len()]).await
    }

    /// A filter on a key drops whole groups.
    fn on_input(&self, filters: &[KeyFilter]) -> Vec<KeyFilter> {
        let Aggregation { keys, sets, .. } = &*self.aggregation;
        let source =
            |column: usize| keys.get(column).filter(|_| sets.is_empty())?.as_widened_column();
        // Groups are tested again one filter at a time, which would miss those that only two drop.
        KeyFilter::through(filters, source).into_iter().map(KeyFilter::alone).collect()
    }
}

#[async_trait]
impl Operator for AggregateOperator {
    fn describe(&self) -> Option<String> {
        let keys: Vec<_> = self.aggregation.keys.iter().map(|key| describe(&key.expr)).collect();
        let calls: Vec<_> = self.aggregation.calls.iter().map(|call| call.text()).collect();
        Some(format!("Aggregate: keys=[{}], calls=[{}]", keys.join(", "), calls.join(", ")))
    }

    fn inputs(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    async fn estimate(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        if self.aggregation.keys.is_empty() {
            return Ok(Estimate::exactly(1));
        }
        let input = self.input.estimate(&self.on_input(filters), context).await?;
        let rows = input.rows / ROWS_PER_GROUP;
        Ok(Estimate { rows, unfiltered: input.unfiltered / ROWS_PER_GROUP })
    }

    async fn start(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let aggregation = &self.aggregation;
        let sink = AggregateSink::new(aggregation, context);
        let on_input = self.on_input(filters);
        if let Some(finest) = aggregation.finest()?.map(Arc::new) {
            let first = AggregateSink::new(&finest, context);
            self.feed(&first, &finest, &on_input, context).await?;
            sink.consume_finest(first.finish(Emit::States).await?).await?;
        } else {
            self.feed(&sink, aggregation, &on_input, context).await?;
        }
        let mut groups = sink.finish(Emit::Values).await?.with_dictionaries(&self.schema);
        // The input may have dropped only some rows of a group, whose values would then be wrong.
        if !on_input.is_empty() {
            let on_keys =
                KeyFilter::through(filters, |it| (it < aggregation.keys.len()).then_some(it));
            groups = groups.map(move |chunk| KeyFilter::apply(&on_keys, chunk));
        }
        Ok(groups)
    }

    async fn explain(&self, context: &Arc<Context>) -> Result<()> {
        let finest = self.aggregation.finest()?;
        let aggregation = finest.as_ref().unwrap_or(&self.aggregation);
        if let Some(input) = self.scan(aggregation) {
            let scan = input.searched(context).await?;
            ScanAggregation::new(scan, &input.output, aggregation).describe();
        }
        Ok(())
    }

    fn is_light(&self) -> bool {
        let mut functions = self.aggregation.calls.iter().map(|call| &call.function);
        self.aggregation.keys.is_empty()
            && functions.all(|it| SIMPLE_CALLS.contains(&it.fun().name()) && !it.is_distinct())
    }
}
