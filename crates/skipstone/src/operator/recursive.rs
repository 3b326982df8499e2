//! WITH RECURSIVE: a step runs on the rows of its last round until it gives none.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{Field, FieldRef, Schema};
use async_trait::async_trait;
use datafusion::execution::memory_pool::MemoryReservation;
use futures::{StreamExt, stream};

use super::{Estimate, Input, Operator, Plan};
use crate::Result;
use crate::error::from_datafusion;
use crate::expr::plain;
use crate::keys::{Grouper, KeyFilter};
use crate::pipeline::{Context, Pipeline, Stored};

/// A guess, since nothing tells how many rounds there will be.
const LIKELY_ROWS: usize = 1000;

/// The rows of the last round.
#[derive(Default)]
pub(crate) struct WorkTable(Mutex<Option<Arc<Stored>>>);

impl WorkTable {
    fn get(&self) -> Option<Arc<Stored>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set(&self, rows: Arc<Stored>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(rows);
    }
}

pub(crate) struct WorkTableScan(pub(crate) Arc<WorkTable>);

#[async_trait]
impl Operator for WorkTableScan {
    fn describe(&self) -> Option<String> {
        Some("Rows of the last round".into())
    }

    fn inputs(&self) -> Vec<&Plan> {
        Vec::new()
    }

    async fn estimate(&self, _: &[KeyFilter], _: &Arc<Context>) -> Result<Estimate> {
        Ok(Estimate::exactly(self.0.get().map_or(0, |rows| rows.rows())))
    }

    async fn start(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        Ok(self.0.get().map_or_else(Pipeline::empty, |rows| rows.read(context)))
    }
}

#[derive(Clone)]
pub(crate) struct Recursive {
    pub(crate) first: Input,
    pub(crate) step: Input,
    pub(crate) work_table: Arc<WorkTable>,
    /// Whether a row that has come before is dropped.
    pub(crate) is_distinct: bool,
}

/// The rows of all rounds so far.
struct Seen {
    rows: Grouper,
    reservation: MemoryReservation,
}

impl Seen {
    fn new(schema: &Schema, context: &Context) -> Result<Self> {
        let key = |field: &FieldRef| Field::new("", plain(field.data_type()).clone(), true);
        let keys = Schema::new(Vec::from_iter(schema.fields().iter().map(key)));
        let reservation = context.reserve("the rows of a recursive query", false);
        Ok(Self { rows: Grouper::new(&Arc::new(keys), 0)?, reservation })
    }

    fn only_new(&mut self, batch: RecordBatch) -> Result<RecordBatch> {
        let mut next = self.rows.len();
        let is_new = |number: usize| {
            let is_new = number >= next;
            next = next.max(number + 1);
            Some(is_new)
        };
        let numbers = self.rows.by_hashing(&batch.clone().into())?;
        let are_new: BooleanArray = numbers.into_iter().map(is_new).collect();
        self.reservation.try_resize(self.rows.bytes()).map_err(from_datafusion)?;
        Ok(filter_record_batch(&batch, &are_new)?)
    }
}

impl Recursive {
    /// The rows of one round, unless it has none.
    async fn round(
        &self,
        is_first: bool,
        seen: Option<Arc<Mutex<Seen>>>,
        context: &Arc<Context>,
    ) -> Result<Option<Pipeline>> {
        let input = if is_first { &self.first } else { &self.step };
        let schema = &self.first.schema;
        let mut batches = input.plan.start(&[], context).await?.into_batches(schema, context);
        if let Some(seen) = seen {
            let only_new =
                move |batch| seen.lock().unwrap_or_else(PoisonError::into_inner).only_new(batch);
            batches = batches.map(move |batch| only_new(batch?)).boxed();
        }
        let rows = Stored::keep(batches, schema, context).await?;
        self.work_table.set(rows.clone());
        Ok((rows.rows() > 0).then(|| rows.read(context)))
    }
}

#[async_trait]
impl Operator for Recursive {
    fn describe(&self) -> Option<String> {
        Some("Recursive".into())
    }

    fn inputs(&self) -> Vec<&Plan> {
        vec![&self.first.plan, &self.step.plan]
    }

    async fn estimate(&self, _: &[KeyFilter], _: &Arc<Context>) -> Result<Estimate> {
        Ok(Estimate::exactly(LIKELY_ROWS))
    }

    async fn start(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let seen = self.is_distinct.then(|| Seen::new(&self.first.schema, context)).transpose()?;
        let seen = seen.map(|seen| Arc::new(Mutex::new(seen)));
        let recursive = Arc::new(self.clone());
        let context = context.clone();
        let rounds = stream::try_unfold(true, move |is_first| {
            let recursive = recursive.clone();
            let seen = seen.clone();
            let context = context.clone();
            async move {
                let rows = recursive.round(is_first, seen, &context).await?;
                Ok(rows.map(|rows| (rows, false)))
            }
        });
        Ok(Pipeline::flatten(rounds, 0))
    }
}
