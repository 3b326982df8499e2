//! INSERT, DELETE, UPDATE, MERGE and ALTER TABLE.
//!
//! Each becomes queries that find rows through intervals like any other. DataFusion's own hooks
//! for changes are not used: they run under EXPLAIN, and lose a LIMIT.

pub(crate) mod columns;
mod conflict;
pub(crate) mod defaults;
mod edit;
pub(crate) mod feeds;
mod keyed_merge;
mod merge;
mod rows;
mod target;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::concat_batches;
use arrow::datatypes::{Field, FieldRef, Schema, UInt64Type};
use datafusion::logical_expr::LogicalPlan;
use futures::future::BoxFuture;
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use skipstone_mask::{FragmentId, RowAddr, RowAddrSet, RowSet};
use skipstone_sql::ast::Statement;
use skipstone_table::{Guard, Operation, Table, Transaction};

use crate::batches::Batches;
use crate::error::to_datafusion;
use crate::planner::Planner;
use crate::{Error, ErrorKind, Result};
pub(crate) use columns::statement::plan as plan_alter_table;
pub(crate) use edit::Edit;
pub(crate) use keyed_merge::{KeyedMerge, When};
pub(crate) use target::column_place;

/// What a change has done.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The rows inserted, updated and deleted.
    pub(crate) counts: [u64; 3],
    pub(crate) returned: Option<RecordBatch>,
}

/// What is done with the rows of a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// They have the table's columns.
    Insert,
    /// They have an address, and then the table's columns.
    Update,
    /// They have an address.
    Delete,
    /// They have an address, and there must be none.
    Fail,
}

impl Effect {
    fn writes(self) -> bool {
        matches!(self, Self::Insert | Self::Update)
    }

    /// The places of the columns that it writes, of a table of so many `columns`. Any after those are returned.
    fn written(self, columns: usize) -> Range<usize> {
        let start = usize::from(self != Self::Insert);
        start..start + if self.writes() { columns } else { 0 }
    }
}

pub(crate) struct ChangePlan {
    pub(crate) operation: Operation,
    steps: Vec<(Effect, LogicalPlan)>,
    guard: Option<Guard>,
}

#[derive(Default)]
struct Tally {
    /// By [`Effect`].
    rows: [u64; 4],
    old: BTreeMap<FragmentId, RowSet>,
    /// How many columns the table has.
    columns: usize,
    returned: Vec<RecordBatch>,
}

impl Tally {
    /// Takes note of `batch`, and gives the rows to write.
    fn add(&mut self, effect: Effect, batch: &RecordBatch) -> Result<Option<RecordBatch>> {
        self.rows[effect as usize] += batch.num_rows() as u64;
        if matches!(effect, Effect::Update | Effect::Delete) {
            let rows: RowAddrSet = batch
                .column(0)
                .as_primitive::<UInt64Type>()
                .values()
                .iter()
                .copied()
                .map(RowAddr::from)
                .collect();
            for (id, rows) in rows.iter() {
                let all = self.old.entry(id).or_default();
                *all = &*all | rows;
            }
        }
        let written = effect.written(self.columns);
        if written.end < batch.num_columns() {
            self.returned.push(batch.project(&Vec::from_iter(written.end..batch.num_columns()))?);
        }
        Ok(effect.writes().then(|| batch.project(&Vec::from_iter(written))).transpose()?)
    }
}

pub(crate) fn unsupported<T>(what: impl std::fmt::Display) -> datafusion::error::Result<T> {
    Err(to_datafusion(Error::new(
        ErrorKind::Unsupported,
        format_args!("{what} is not supported, so nothing was changed"),
    )))
}

/// Refuses the first of `clauses` that is present.
fn refuse(statement: &str, clauses: &[(&str, bool)]) -> datafusion::error::Result<()> {
    match clauses.iter().find(|(_, is_present)| *is_present) {
        Some((clause, _)) => unsupported(format_args!("{statement} with {clause}")),
        None => Ok(()),
    }
}

impl ChangePlan {
    fn of(operation: Operation, steps: Vec<(Effect, LogicalPlan)>) -> Self {
        Self { operation, steps, guard: None }
    }

    pub(crate) async fn new(
        planner: &Planner,
        table: &Table,
        statement: &Statement,
    ) -> datafusion::error::Result<Self> {
        let binder = &mut planner.binder();
        let plan = match statement {
            Statement::Insert(insert) => rows::insert(planner, binder, table, insert).await?,
            Statement::Delete(delete) => rows::delete(planner, binder, table, delete)?,
            Statement::Update(update) => rows::update(planner, binder, table, update)?,
            Statement::Merge(merge) => merge::plan(planner, binder, table, merge).await?,
            _ => return unsupported("this change"),
        };
        binder.require_all_parameters()?;
        Ok(plan)
    }

    pub(crate) fn into_reads(self) -> Vec<LogicalPlan> {
        self.steps.into_iter().map(|(_, plan)| plan).collect()
    }

    pub(crate) fn execute(
        self,
        planner: Planner,
        table: &Table,
        defer_indexes: bool,
    ) -> BoxFuture<'_, Result<(Table, Outcome)>> {
        Box::pin(async move {
            let mut transaction = Transaction::new(table, self.operation);
            transaction.defer_indexes(defer_indexes);
            let columns = table.schema().fields().len();
            let mut returned_fields = Vec::new();
            for (effect, plan) in &self.steps {
                let fields = plan.schema().fields();
                let written = effect.written(columns);
                let nullable = |field: &FieldRef| Field::clone(field).with_nullable(true);
                returned_fields = fields[written.end..].iter().map(nullable).collect();
                if effect.writes() {
                    transaction.take_types_of(&Schema::new(fields[written].to_vec()))?;
                }
            }
            self.guard.into_iter().for_each(|guard| transaction.guard(guard));

            let tally = Arc::new(Mutex::new(Tally { columns, ..Tally::default() }));
            let schema = transaction.schema();
            let counted = tally.clone();
            let new_rows = futures::stream::iter(self.steps).flat_map(move |(effect, plan)| {
                let planner = planner.clone();
                let tally = counted.clone();
                let stack = planner.stack;
                let batches =
                    stack.run(async move { planner.run(plan).await }).try_flatten_stream();
                batches.try_filter_map(move |batch| {
                    std::future::ready(
                        tally.lock().unwrap_or_else(PoisonError::into_inner).add(effect, &batch),
                    )
                })
            });
            let new_rows = Batches::new(schema.clone(), new_rows);
            let mut prepared = transaction.append(&schema, Box::new(new_rows.blocking())).await;

            let Tally { rows: [inserted, updated, deleted, refused], old, returned, .. } =
                std::mem::take(&mut *tally.lock().unwrap_or_else(PoisonError::into_inner));
            let old: RowAddrSet = old.into_iter().collect();
            if prepared.is_ok() && old.len() < updated + deleted {
                let message =
                    "a row of the table matches several rows of the source, so nothing was changed";
                prepared = Err(Error::new(ErrorKind::InvalidInput, message));
            }
            if prepared.is_ok() && refused > 0 {
                let message =
                    "a row of the source matches one of the table, so nothing was changed";
                prepared = Err(Error::new(ErrorKind::InvalidInput, message));
            }
            let mut outcome = Outcome { counts: [inserted, updated, deleted], returned: None };
            if !returned_fields.is_empty() {
                match concat_batches(&Arc::new(Schema::new(returned_fields)), &returned) {
                    Ok(all) => outcome.returned = Some(all),
                    Err(error) => prepared = prepared.and(Err(error.into())),
                }
            }
            transaction.delete(old);
            let committed = transaction.commit(prepared).await?;
            Ok((committed.table, if committed.is_repeat { Outcome::default() } else { outcome }))
        })
    }
}
