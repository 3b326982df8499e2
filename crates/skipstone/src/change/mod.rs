//! INSERT, DELETE, UPDATE, MERGE and ALTER TABLE.
//!
//! Each becomes queries that find rows through intervals like any other. DataFusion's own hooks
//! for changes are not used: they run under EXPLAIN, and lose a LIMIT.

pub(crate) mod alter;
pub(crate) mod defaults;
mod edit;
pub(crate) mod feeds;
mod keyed_merge;
mod merge;
mod rows;
mod target;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::UInt64Type;
use datafusion::logical_expr::LogicalPlan;
use futures::future::BoxFuture;
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use skipstone_mask::{FragmentId, RowAddr, RowAddrSet, RowSet};
use skipstone_sql::ast::Statement;
use skipstone_table::{ColumnChange, Guard, Io, Operation, Table, Transaction};

use crate::batches::Batches;
use crate::error::to_datafusion;
use crate::planner::Planner;
use crate::{Error, ErrorKind, Result};
pub(crate) use edit::Edit;
pub(crate) use keyed_merge::{KeyedMerge, When};

/// The version that a change made, and how many rows it touched.
pub(crate) struct Outcome {
    pub(crate) table: Table,
    pub(crate) inserted: u64,
    pub(crate) updated: u64,
    pub(crate) deleted: u64,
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
    /// They have the table's new columns, and stand in for all of its rows.
    Rewrite,
}

pub(crate) struct ChangePlan {
    pub(crate) operation: Operation,
    columns: Vec<ColumnChange>,
    steps: Vec<(Effect, LogicalPlan)>,
    guard: Option<Guard>,
}

#[derive(Default)]
struct Tally {
    /// By [`Effect`].
    rows: [u64; 4],
    old: BTreeMap<FragmentId, RowSet>,
}

impl Tally {
    /// Takes note of `batch`, and gives the rows to write.
    fn add(&mut self, effect: Effect, mut batch: RecordBatch) -> Option<RecordBatch> {
        self.rows[effect as usize] += batch.num_rows() as u64;
        if matches!(effect, Effect::Update | Effect::Delete) {
            let addresses = batch.remove_column(0);
            let rows: RowAddrSet = addresses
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
        (effect != Effect::Delete).then_some(batch)
    }
}

fn unsupported<T>(what: impl std::fmt::Display) -> datafusion::error::Result<T> {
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
        Self { operation, columns: Vec::new(), steps, guard: None }
    }

    pub(crate) async fn new(
        planner: &Planner,
        table: &Table,
        statement: &Statement,
    ) -> datafusion::error::Result<Self> {
        let binder = &mut planner.binder();
        let plan = match statement {
            Statement::Insert(insert) => rows::insert(planner, binder, table, insert)?,
            Statement::Delete(delete) => rows::delete(planner, binder, table, delete)?,
            Statement::Update(update) => rows::update(planner, binder, table, update)?,
            Statement::Merge(merge) => merge::plan(planner, binder, table, merge).await?,
            Statement::AlterTable(alter) => alter::plan(planner, binder, table, alter)?,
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
    ) -> BoxFuture<'_, Result<Outcome>> {
        Box::pin(async move {
            let mut transaction = Transaction::new(table, self.operation);
            transaction.defer_indexes(defer_indexes);
            self.columns.iter().try_for_each(|change| transaction.alter(change))?;
            self.guard.into_iter().for_each(|guard| transaction.guard(guard));
            let mut replaced = Vec::new();
            if self.steps.iter().any(|(effect, _)| *effect == Effect::Rewrite) {
                replaced.extend(
                    table
                        .snapshot(&Io::default())
                        .await?
                        .fragments()
                        .iter()
                        .map(|fragment| fragment.id()),
                );
            }

            let tally = Arc::new(Mutex::new(Tally::default()));
            let schema = transaction.schema();
            let counted = tally.clone();
            let new_rows = futures::stream::iter(self.steps).flat_map(move |(effect, plan)| {
                let planner = planner.clone();
                let tally = counted.clone();
                let stack = planner.stack;
                let batches =
                    stack.run(async move { planner.run(plan).await }).try_flatten_stream();
                batches.try_filter_map(move |batch| {
                    std::future::ready(Ok(tally
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .add(effect, batch)))
                })
            });
            let new_rows = Batches::new(schema.clone(), new_rows);
            let mut prepared =
                transaction.write(&schema, new_rows.blocking(), &replaced, None).await;

            let Tally { rows: [inserted, updated, deleted, _], old } =
                std::mem::take(&mut *tally.lock().unwrap_or_else(PoisonError::into_inner));
            let old: RowAddrSet = old.into_iter().collect();
            if prepared.is_ok() && old.len() < updated + deleted {
                let message =
                    "a row of the table matches several rows of the source, so nothing was changed";
                prepared = Err(Error::new(ErrorKind::InvalidInput, message));
            }
            transaction.delete(old);
            let table = transaction.commit(prepared).await?.table;
            Ok(Outcome { table, inserted, updated, deleted })
        })
    }
}
