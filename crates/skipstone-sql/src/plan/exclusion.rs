//! An aggregate over a window frame with EXCLUDE, which DataFusion's frames cannot say.

use std::iter::once;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::{filter, partition};
use arrow::datatypes::{FieldRef, Schema};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    AggregateUDF, PartitionEvaluator, Signature, Volatility, WindowUDF, WindowUDFImpl,
};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_expr::expressions::{Column, Literal};

/// The rows that a frame leaves out. A row's peers are those that tie with it in the order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Exclusion {
    CurrentRow,
    /// The row and its peers.
    Group,
    /// Its peers, and not the row itself.
    Ties,
}

/// A window function that takes the aggregate's arguments, and then its FILTER.
pub(crate) fn excluding(
    aggregate: Arc<AggregateUDF>,
    is_distinct: bool,
    exclusion: Exclusion,
) -> Arc<WindowUDF> {
    let signature = Signature::variadic_any(Volatility::Immutable);
    Arc::new(Excluding { aggregate, is_distinct, exclusion, signature }.into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Excluding {
    aggregate: Arc<AggregateUDF>,
    is_distinct: bool,
    exclusion: Exclusion,
    signature: Signature,
}

fn without_filter<T>(arguments: &[T]) -> &[T] {
    arguments.split_last().map_or(arguments, |(_, rest)| rest)
}

impl WindowUDFImpl for Excluding {
    fn name(&self) -> &str {
        self.aggregate.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, call: WindowUDFFieldArgs) -> Result<FieldRef> {
        let result = self.aggregate.return_field(without_filter(call.input_fields()))?;
        Ok(Arc::new(result.as_ref().clone().with_name(call.name()).with_nullable(true)))
    }

    fn partition_evaluator(
        &self,
        call: PartitionEvaluatorArgs,
    ) -> Result<Box<dyn PartitionEvaluator>> {
        // Some aggregates read a constant argument from its expression.
        let argument = |(nth, expr): (usize, &Arc<dyn PhysicalExpr>)| {
            if expr.is::<Literal>() { expr.clone() } else { Arc::new(Column::new("", nth)) }
        };
        let arguments = without_filter(call.input_exprs()).iter().enumerate().map(argument);
        let aggregate = AggregateExprBuilder::new(self.aggregate.clone(), arguments.collect())
            .schema(Arc::new(Schema::new(call.input_fields())))
            .alias(self.name())
            .with_distinct(self.is_distinct)
            .build()?;
        Ok(Box::new(Evaluator { aggregate, exclusion: self.exclusion }))
    }
}

#[derive(Debug)]
struct Evaluator {
    aggregate: AggregateFunctionExpr,
    exclusion: Exclusion,
}

impl Evaluator {
    /// The runs of `frame` that are left for `row`.
    fn kept(&self, frame: &Range<usize>, row: usize, peers: &Range<usize>) -> Vec<Range<usize>> {
        let itself = row..row + 1;
        let mut runs = match self.exclusion {
            Exclusion::CurrentRow => vec![0..itself.start, itself.end..usize::MAX],
            Exclusion::Group => vec![0..peers.start, peers.end..usize::MAX],
            Exclusion::Ties => vec![0..peers.start, itself, peers.end..usize::MAX],
        };
        for run in &mut runs {
            *run = run.start.max(frame.start)..run.end.min(frame.end);
        }
        runs.retain(|run| !run.is_empty());
        runs
    }
}

impl PartitionEvaluator for Evaluator {
    fn uses_window_frame(&self) -> bool {
        true
    }

    /// `columns` are the arguments, the FILTER and the keys of the order, for a whole partition.
    fn evaluate_ranges(
        &mut self,
        columns: &[ArrayRef],
        frames: &[Range<usize>],
    ) -> Result<ArrayRef> {
        let (arguments, rest) = columns.split_at(self.aggregate.expressions().len());
        let passes = rest[0].as_boolean();
        let keys = &rest[1..];
        let groups = if keys.is_empty() {
            once(0..frames.len()).collect()
        } else {
            partition(keys)?.ranges()
        };

        let mut results = Vec::new();
        for peers in groups {
            for row in peers.clone() {
                let mut accumulator = self.aggregate.create_accumulator()?;
                for run in self.kept(&frames[row], row, &peers) {
                    let passes = passes.slice(run.start, run.len());
                    let values = |all: &ArrayRef| filter(&all.slice(run.start, run.len()), &passes);
                    accumulator.update_batch(
                        &arguments.iter().map(values).collect::<Result<Vec<_>, _>>()?,
                    )?;
                }
                results.push(accumulator.evaluate()?);
            }
        }
        ScalarValue::iter_to_array(results)
    }
}
