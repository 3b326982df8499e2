//! GROUP BY and aggregates: a table of groups for each worker, and their combination at the end.

mod combine;
mod distinct_counts;
mod inputs;
mod row_counts;
mod table;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use futures::TryStreamExt;

use crate::Result;
use crate::error::from_datafusion;
use crate::expr::{TableExpr, literal, plain};
use crate::pipeline::{
    BUCKETS, BucketWriter, CHUNK_ROWS, Chunk, Context, Pipeline, Vector, conform,
};
use inputs::Inputs;
use table::GroupTable;

/// What they give depends on the order of their rows.
const FOLLOW_ORDER: [&str; 6] =
    ["any_value", "array_agg", "first_value", "last_value", "nth_value", "string_agg"];

/// What to compute.
#[derive(Debug)]
pub(crate) struct Aggregation {
    pub(crate) keys: Vec<TableExpr>,
    /// Empty unless the rows are grouped several ways. The id of a set is then one more key.
    pub(crate) sets: Vec<GroupingSet>,
    pub(crate) calls: Vec<Call>,
    /// Without dictionaries.
    pub(crate) key_schema: SchemaRef,
    /// The keys, and then the state of each call.
    state_schema: SchemaRef,
}

#[derive(Debug)]
pub(crate) struct GroupingSet {
    /// For each key, whether the set has it. The others are NULL.
    pub(crate) has_key: Vec<bool>,
    pub(crate) id: u64,
}

#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub(crate) function: Arc<AggregateFunctionExpr>,
    /// They end with the keys of its ORDER BY.
    pub(crate) arguments: Vec<TableExpr>,
    pub(crate) filter: Option<TableExpr>,
}

impl Call {
    fn counts_rows(&self) -> bool {
        let is_constant =
            |argument: &TableExpr| literal(&argument.expr).is_some_and(|value| !value.is_null());
        self.function.fun().name() == "count"
            && !self.function.is_distinct()
            && self.arguments.iter().all(is_constant)
    }

    /// The type of its argument, if it is `count(DISTINCT ...)` of a signed integer.
    fn counts_distinct_integers(&self) -> Option<DataType> {
        let [argument] = &self.arguments[..] else { return None };
        let counts_distinct = self.function.fun().name() == "count" && self.function.is_distinct();
        argument.data_type().ok().filter(|of| counts_distinct && of.is_signed_integer())
    }

    fn takes_short_decimals(&self) -> bool {
        matches!(self.function.fun().name(), "sum" | "avg") && !self.function.is_distinct()
    }

    /// The call, for people to read.
    pub(crate) fn text(&self) -> &str {
        self.function.human_display().unwrap_or(self.function.name())
    }

    pub(crate) fn state_fields(&self) -> Result<Vec<FieldRef>> {
        self.function.state_fields().map_err(from_datafusion)
    }

    /// The columns that it reads.
    pub(crate) fn columns(&self) -> impl Iterator<Item = usize> {
        self.arguments.iter().chain(&self.filter).flat_map(|expr| expr.columns.iter().copied())
    }
}

impl Aggregation {
    /// `key_fields` has those of `keys`, and that of the sets' ids if there are any.
    pub(crate) fn new(
        keys: Vec<TableExpr>,
        sets: Vec<GroupingSet>,
        calls: Vec<Call>,
        key_fields: &[FieldRef],
    ) -> Result<Self> {
        let key = |field: &FieldRef| Field::new("", plain(field.data_type()).clone(), true);
        let mut fields: Vec<_> = key_fields.iter().map(key).collect();
        let key_schema = Arc::new(Schema::new(fields.clone()));
        for call in &calls {
            let state = |field: FieldRef| Arc::unwrap_or_clone(field).with_nullable(true);
            fields.extend(call.state_fields()?.into_iter().map(state));
        }
        Ok(Self { keys, sets, calls, key_schema, state_schema: Arc::new(Schema::new(fields)) })
    }

    pub(crate) fn follows_order(&self) -> bool {
        self.calls.iter().any(|call| {
            FOLLOW_ORDER.contains(&call.function.fun().name())
                || call.function.order_sensitivity().hard_requires()
        })
    }

    /// The same calls on groups by all keys, if its grouping sets can be made from those.
    pub(crate) fn finest(&self) -> Result<Option<Self>> {
        if self.sets.is_empty() || self.keys.is_empty() || self.follows_order() {
            return Ok(None);
        }
        let key_fields = &self.key_schema.fields()[..self.keys.len()];
        Self::new(self.keys.clone(), Vec::new(), self.calls.clone(), key_fields).map(Some)
    }

    /// Whether its `chosen` calls need only the number of rows in each group.
    fn only_counts_rows(&self, chosen: &[bool]) -> bool {
        let mut calls = self.calls.iter().zip(chosen).filter(|(_, is_chosen)| **is_chosen);
        self.sets.is_empty() && calls.all(|(call, _)| call.counts_rows() && call.filter.is_none())
    }

    fn key_columns(&self) -> Range<usize> {
        0..self.key_schema.fields().len()
    }

    /// The keys under which `set` groups rows whose own are `keys`.
    fn keys_in(&self, set: &GroupingSet, mut keys: Chunk) -> Result<Chunk> {
        let types = self.key_schema.fields();
        for (nth, _) in set.has_key.iter().enumerate().filter(|(_, has_key)| !**has_key) {
            keys.columns[nth] = Vector::nulls(types[nth].data_type(), keys.rows);
        }
        let id: ArrayRef = Arc::new(UInt64Array::from(vec![set.id]));
        let id = conform(&id, types[self.keys.len()].data_type())?;
        keys.columns.push(Vector::repeated(id, keys.rows));
        Ok(keys)
    }
}

/// For each call, the states of some groups, if it has any.
pub(crate) type States = Vec<Option<Vec<ArrayRef>>>;

/// A key that has one value in some rows.
pub(crate) struct KnownKey {
    pub(crate) key: usize,
    pub(crate) value: ArrayRef,
}

/// What follows the keys of each group in a result.
#[derive(Clone, Copy)]
pub(crate) enum Emit {
    Values,
    States,
}

pub(crate) struct AggregateSink {
    aggregation: Arc<Aggregation>,
    context: Arc<Context>,
    tables: Vec<Mutex<Option<GroupTable>>>,
    /// The states of the groups that did not fit.
    spilled: OnceLock<BucketWriter>,
    /// How often the groups have been split into buckets before.
    level: u32,
}

impl AggregateSink {
    pub(crate) fn new(aggregation: &Arc<Aggregation>, context: &Arc<Context>) -> Arc<Self> {
        Self::at_level(aggregation, context, 0)
    }

    fn at_level(aggregation: &Arc<Aggregation>, context: &Arc<Context>, level: u32) -> Arc<Self> {
        Arc::new(Self {
            aggregation: aggregation.clone(),
            context: context.clone(),
            tables: (0..context.workers()).map(|_| Mutex::default()).collect(),
            spilled: OnceLock::new(),
            level,
        })
    }

    /// Adds `rows` to the groups, for those of the calls that are `chosen`.
    pub(crate) async fn consume(self: &Arc<Self>, rows: Pipeline, chosen: Vec<bool>) -> Result<()> {
        self.consume_parts(vec![(rows, None)], chosen).await
    }

    /// As [`Self::consume`]. A part need not have the columns of a key that is known.
    pub(crate) async fn consume_parts(
        self: &Arc<Self>,
        parts: Vec<(Pipeline, Option<KnownKey>)>,
        chosen: Vec<bool>,
    ) -> Result<()> {
        let mut pipelines = Vec::new();
        let mut known = Vec::new();
        for (rows, key) in parts {
            let only_counts = self.aggregation.only_counts_rows(&chosen);
            pipelines.push(rows.flat_map(move |chunk| {
                // Codes are counted in one go, since each piece would have to group the entries.
                let mut present = chunk.columns.iter().filter(|it| !matches!(it, Vector::Absent));
                let is_coded = present.next().is_some_and(|it| it.few_entries().is_some());
                let is_whole = only_counts && is_coded && present.next().is_none();
                Ok(chunk.slices(if is_whole { usize::MAX } else { CHUNK_ROWS }).map(Ok))
            }));
            known.push(key);
        }
        let sink = self.clone();
        let consume = move |worker, part: usize, chunk| {
            sink.update(worker, chunk, &chosen, known[part].as_ref())
        };
        Pipeline::drain_all(pipelines, &self.context, consume).await
    }

    /// Adds to each grouping set the `states` of the [`Aggregation::finest`] groups.
    pub(crate) async fn consume_finest(self: &Arc<Self>, states: Pipeline) -> Result<()> {
        let sink = self.clone();
        let consume = move |worker, chunk| sink.with_table(worker, |it| it.merge_into_sets(chunk));
        states.drain(&self.context, consume).await
    }

    /// As [`Self::consume`], for all calls, with the rows in their order.
    pub(crate) async fn consume_in_order(&self, rows: Pipeline) -> Result<()> {
        let all = vec![true; self.aggregation.calls.len()];
        let mut chunks = rows.into_first_chunks(usize::MAX, &self.context);
        while let Some(chunk) = chunks.try_next().await? {
            self.update(0, chunk, &all, None)?;
        }
        Ok(())
    }

    fn update(
        &self,
        worker: usize,
        rows: Chunk,
        chosen: &[bool],
        known: Option<&KnownKey>,
    ) -> Result<()> {
        let Aggregation { keys, calls, .. } = &*self.aggregation;
        let exprs = keys.iter().chain(calls.iter().flat_map(|call| &call.arguments));
        let inputs = |rows: &Chunk| Inputs::new(&self.aggregation, rows, chosen, known);
        let mut pieces = rows.paced(&Vec::from_iter(exprs), inputs);
        pieces.try_for_each(|inputs| self.with_table(worker, |it| it.update(inputs?, chosen)))
    }

    /// Adds groups whose `states` are known.
    pub(crate) fn merge(&self, keys: &Chunk, states: &States) -> Result<()> {
        self.with_table(0, |table| table.merge(keys, states))
    }

    fn merge_batch(&self, states: RecordBatch) -> Result<()> {
        self.with_table(0, |table| table.merge_all(states.into()))
    }

    /// What each worker has so far for a call of `min` or `max`, where there are no keys.
    pub(crate) fn extremes(&self, call: usize) -> Result<Vec<ScalarValue>> {
        let mut values = Vec::new();
        for table in &self.tables {
            values.extend(lock(table).as_mut().map(|table| table.total(call)).transpose()?);
        }
        Ok(values)
    }

    /// Does `work` on the table of `worker` or, if another has that, on one that is free.
    fn with_table(
        &self,
        worker: usize,
        work: impl FnOnce(&mut GroupTable) -> Result<()>,
    ) -> Result<()> {
        let own = worker % self.tables.len();
        let mut in_turn = self.tables[own..].iter().chain(&self.tables[..own]);
        let free = in_turn.find_map(|table| table.try_lock().ok());
        let mut slot = free.unwrap_or_else(|| lock(&self.tables[own]));
        let table = match &mut *slot {
            Some(table) => table,
            empty => empty.insert(GroupTable::new(&self.aggregation, &self.context)?),
        };
        work(table)?;
        match table.reserve(self.level) {
            Err(refusal) if !table.can_spill(self.level) => Err(refusal),
            Err(_) => slot.take().map_or(Ok(()), |table| self.spill(table)),
            Ok(()) => Ok(()),
        }
    }

    fn spill(&self, table: GroupTable) -> Result<()> {
        let writer = match self.spilled.get() {
            Some(writer) => writer,
            None => {
                let new =
                    BucketWriter::new(BUCKETS, &self.aggregation.state_schema, &self.context)?;
                self.spilled.get_or_init(|| new)
            }
        };
        let keys = Vec::from_iter(self.aggregation.key_columns());
        let (states, _reservation) = table.into_states()?;
        states.slices(BUCKETS * 4096).try_for_each(|states| writer.deal(&states, &keys, self.level))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
