//! A leaf through which we hand our own streams to one of DataFusion's nodes.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, stream};

use super::Plan;
use crate::expr::ExprRef;

/// Each stream can be taken once.
pub(super) struct FeedExec {
    properties: Arc<PlanProperties>,
    streams: Mutex<Vec<Option<SendableRecordBatchStream>>>,
}

/// A stream that frees each of `batches` as it gives it.
pub(super) fn replay(schema: SchemaRef, batches: Vec<RecordBatch>) -> SendableRecordBatchStream {
    Box::pin(RecordBatchStreamAdapter::new(schema, stream::iter(batches).map(Ok)))
}

impl FeedExec {
    /// Stands in for `plan`, with a stream for those of its partitions that will be run.
    pub(super) fn like(
        plan: &Plan,
        streams: impl IntoIterator<Item = Option<SendableRecordBatchStream>>,
    ) -> Plan {
        let streams = Mutex::new(streams.into_iter().collect());
        Arc::new(Self { properties: plan.properties().clone(), streams })
    }

    /// One partition, of which nothing is known.
    pub(super) fn of(rows: SendableRecordBatchStream) -> Plan {
        Self::like(&(Arc::new(EmptyExec::new(rows.schema())) as Plan), [Some(rows)])
    }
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

    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&ExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut streams = self.streams.lock().unwrap_or_else(PoisonError::into_inner);
        let stream = streams.get_mut(partition).and_then(Option::take);
        stream.ok_or_else(|| internal_datafusion_err!("partition {partition} was run twice"))
    }
}
