//! Rows on disk, which can be read any number of times.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::execution::spill_file::SpillFile;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use futures::{Stream, StreamExt, TryStreamExt, stream};

#[derive(Clone)]
pub(crate) struct Spilled {
    manager: SpillManager,
    files: Vec<Arc<dyn SpillFile>>,
    pub(crate) rows: usize,
    /// What the rows take in memory.
    pub(crate) bytes: usize,
}

impl Spilled {
    /// Writes `count` sets of rows. Each of `batches` says which set it is for.
    pub(crate) async fn write(
        count: usize,
        schema: SchemaRef,
        batches: impl Stream<Item = Result<(usize, RecordBatch)>>,
        context: &TaskContext,
    ) -> Result<Vec<Self>> {
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
        let manager = SpillManager::new(context.runtime_env(), metrics, schema);
        let writers = (0..count).map(|_| manager.create_in_progress_file("spilling"));
        let mut writers = writers.collect::<Result<Vec<_>>>()?;
        let mut sets = vec![Self { manager, files: Vec::new(), rows: 0, bytes: 0 }; count];
        let mut batches = pin!(batches);
        while let Some((nth, batch)) = batches.try_next().await? {
            sets[nth].bytes += writers[nth].append_batch(&batch)?;
            sets[nth].rows += batch.num_rows();
            tokio::task::coop::consume_budget().await;
        }
        for (set, mut writer) in sets.iter_mut().zip(writers) {
            set.files.extend(writer.finish()?);
        }
        Ok(sets)
    }

    /// Adds the rows of `other`, which has the same columns.
    pub(crate) fn extend(&mut self, other: &Self) {
        self.files.extend(other.files.iter().cloned());
        self.rows += other.rows;
        self.bytes += other.bytes;
    }

    pub(crate) fn read(&self) -> SendableRecordBatchStream {
        let manager = self.manager.clone();
        let open = move |file| manager.read_spill_as_stream_unbuffered(file, None);
        let batches = stream::iter(self.files.clone()).map(open).try_flatten();
        Box::pin(RecordBatchStreamAdapter::new(self.schema().clone(), batches))
    }
}

impl PartitionStream for Spilled {
    fn schema(&self) -> &SchemaRef {
        self.manager.schema()
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        self.read()
    }
}

impl fmt::Debug for Spilled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spilled").field("rows", &self.rows).finish_non_exhaustive()
    }
}
