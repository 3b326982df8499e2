//! Scans, and what is done directly on them, as a node of DataFusion's physical plan.

use std::fmt;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use datafusion::common::config::ConfigOptions;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::filter_pushdown::{
    ChildPushdownResult, FilterPushdownPhase, FilterPushdownPropagation,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, StatisticsArgs,
};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryFutureExt};

use crate::error::to_datafusion;
use crate::expr::ExprRef;
use crate::scan::{DynamicFilter, Scan};
use crate::sink::aggregate::{Aggregation, Totals};
use crate::sink::top::TopK;

#[derive(Debug)]
pub(crate) enum Operator {
    /// A scan's rows, with the filters that nodes above it have offered.
    Rows(Arc<Scan>, Vec<ExprRef>),
    States(Arc<Aggregation>),
    Totals(Arc<Totals>),
    Top(Arc<TopK>),
}

impl Operator {
    fn scan(&self) -> &Arc<Scan> {
        match self {
            Self::Rows(scan, _) => scan,
            Self::States(aggregation) => &aggregation.scan,
            Self::Totals(totals) => &totals.partial.scan,
            Self::Top(top) => &top.scan,
        }
    }

    fn schema(&self) -> SchemaRef {
        match self {
            Self::States(aggregation) => aggregation.schema.clone(),
            Self::Totals(totals) => totals.schema(),
            _ => self.scan().schema.clone(),
        }
    }

    fn run(&self) -> BoxStream<'static, crate::Result<RecordBatch>> {
        match self {
            Self::Rows(scan, filters) => scan.clone().rows(DynamicFilter::new(scan, filters)),
            Self::States(aggregation) => aggregation.clone().run(),
            Self::Totals(totals) => stream::once(totals.clone().run()).boxed(),
            Self::Top(top) => top
                .clone()
                .run()
                .map_ok(|batches| stream::iter(batches).map(Ok))
                .try_flatten_stream()
                .boxed(),
        }
    }

    fn rows(&self) -> Precision<usize> {
        let scan = self.scan();
        match self {
            Self::Rows(_, filters) => {
                let in_limit = |rows| { scan.row_limit }.advance(rows).1 as usize;
                let (least, most) = (in_limit(scan.plan.certain()), in_limit(scan.candidates));
                if least == most && filters.is_empty() {
                    Precision::Exact(most)
                } else {
                    Precision::Inexact(most)
                }
            }
            Self::States(_) => Precision::Inexact(scan.candidates as usize),
            Self::Totals(_) => Precision::Exact(1),
            Self::Top(top) => Precision::Inexact(top.most_rows()),
        }
    }
}

/// It has one partition: the scan spreads over the cores by itself, and DataFusion deals its
/// batches out again where the nodes above gain from that.
#[derive(Debug)]
pub(crate) struct ScanExec {
    pub(crate) operator: Operator,
    properties: Arc<PlanProperties>,
}

impl ScanExec {
    pub(crate) fn of(operator: Operator) -> Arc<dyn ExecutionPlan> {
        let schema = operator.schema();
        Self::named(operator, schema)
    }

    /// Its columns are called as in `schema`.
    pub(crate) fn named(operator: Operator, schema: SchemaRef) -> Arc<dyn ExecutionPlan> {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(1),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Arc::new(Self { operator, properties: Arc::new(properties) })
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scan = self.operator.scan();
        let columns: Vec<_> =
            scan.schema.fields().iter().map(|field| field.name().as_str()).collect();
        write!(f, "{}: columns=[{}]", self.name(), columns.join(", "))?;
        scan.filter.text().map_or(Ok(()), |filter| write!(f, ", filter={filter}"))
    }
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        match self.operator {
            Operator::Rows(..) => "SkipstoneScan",
            Operator::States(_) | Operator::Totals(_) => "SkipstoneAggregate",
            Operator::Top(_) => "SkipstoneTopK",
        }
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&ExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        let offered =
            if let Operator::Rows(_, filters) = &self.operator { &filters[..] } else { &[] };
        for expr in self
            .operator
            .scan()
            .filter
            .conjuncts
            .iter()
            .map(|conjunct| &conjunct.expr)
            .chain(offered)
        {
            if visit(expr)? == TreeNodeRecursion::Stop {
                return Ok(TreeNodeRecursion::Stop);
            }
        }
        Ok(TreeNodeRecursion::Continue)
    }

    /// Takes every filter as a hint, and leaves it to the node that offered it.
    fn handle_child_pushdown_result(
        &self,
        _: FilterPushdownPhase,
        offer: ChildPushdownResult,
        _: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn ExecutionPlan>>> {
        let offered: Vec<_> =
            offer.parent_filters.iter().map(|offered| offered.filter.clone()).collect();
        let declined = FilterPushdownPropagation::all_unsupported(offer);
        Ok(match &self.operator {
            Operator::Rows(scan, filters)
                if !offered.is_empty()
                    && scan.row_limit.is_all()
                    && !scan.options.ignore_indexes =>
            {
                scan.metrics.note(
                    "a filter from a join, a sort or a subquery narrows the scan while it runs"
                        .into(),
                );
                declined.with_updated_node(Self::of(Operator::Rows(
                    scan.clone(),
                    [filters.clone(), offered].concat(),
                )))
            }
            _ => declined,
        })
    }

    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let schema = self.schema();
        let rename = move |batch: crate::Result<RecordBatch>| {
            let (_, columns, rows) = batch.map_err(to_datafusion)?.into_parts();
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), self.operator.run().map(rename))))
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(self.operator.rows())))
    }
}
