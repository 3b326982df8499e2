//! Aggregates the rows of one morsel with DataFusion's accumulators.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::logical_expr::EmitTo;
use datafusion::physical_expr::GroupsAccumulatorAdapter;
use skipstone_mask::RowSet;
use skipstone_table::Selection;

use super::shortcut::{Fold, Kind};
use super::{Aggregation, Call};
use crate::Result;
use crate::error::from_datafusion;
use crate::scan::{FilteredMorsel, Halves};

/// For each call, the rows that it needs of each of the plan's fragments; `None` for all rows.
pub(super) type Needs = Vec<Option<Arc<Vec<RowSet>>>>;

impl Aggregation {
    pub(super) async fn read(
        self: Arc<Self>,
        mut morsel: FilteredMorsel,
        needs: Arc<Needs>,
    ) -> Result<Vec<RecordBatch>> {
        let mut halves = Halves::new(morsel.rows.clone());
        while let Some(rows) = halves.next() {
            halves.settle(self.read_rows(&mut morsel, &rows, &needs).await)?;
        }
        Ok(halves.finish())
    }

    async fn read_rows(
        &self,
        morsel: &mut FilteredMorsel,
        all: &Selection,
        needs: &Needs,
    ) -> Result<RecordBatch> {
        morsel.fetch_outputs(all).await?;
        let (mut columns, groups) = self.groups(morsel, all).await?;
        let (count, nth) = (
            columns.first().map_or(1, |keys| keys.len()),
            self.scan.plan.nth_of(morsel.shape().place),
        );

        for (call, needs) in self.calls.iter().zip(needs) {
            let mut rows =
                needs.as_ref().map_or_else(|| all.clone(), |needs| all.among(&needs[nth]));
            if let Some(filter) = &call.filter {
                rows = rows.keep(&filter.check(&morsel.inputs(filter, &rows).await?)?);
            }
            if let Some(star) =
                call.shortcut.as_ref().filter(|it| it.kind == Kind::Count && it.field.is_none())
                && self.keys.is_empty()
            {
                columns.extend(star.states(
                    &[&Fold::of_rows(rows.len() as u64)],
                    &self.schema.fields()[call.state.clone()],
                )?);
                continue;
            }
            let mut values = Vec::new();
            for argument in &call.arguments {
                values.push(morsel.evaluate(argument, &rows).await?);
            }
            let fewer: Option<Vec<_>> = match rows.len() < groups.len() {
                true => {
                    Some(rows.within(all)?.values().set_indices().map(|row| groups[row]).collect())
                }
                false => None,
            };
            columns.extend(self.accumulate(
                call,
                Some((&values, fewer.as_ref().unwrap_or(&groups))),
                count,
            )?);
        }
        self.states(columns, count)
    }

    /// The states of `count` groups, given the values and the group of each row, if there are any.
    pub(super) fn accumulate(
        &self,
        call: &Call,
        rows: Option<(&[ArrayRef], &[usize])>,
        count: usize,
    ) -> Result<Vec<ArrayRef>> {
        let states = || {
            let empty = |argument: &crate::expr::TableExpr| {
                argument
                    .expr
                    .data_type(&argument.schema)
                    .map(|data_type| arrow::array::new_empty_array(&data_type))
            };
            let none: Vec<_> =
                call.arguments.iter().map(empty).collect::<datafusion::error::Result<_>>()?;
            let (values, groups) = rows.unwrap_or((&none, &[]));
            if self.keys.is_empty() {
                let mut accumulator = call.function.create_accumulator()?;
                if values.iter().all(|values| !values.is_empty()) {
                    accumulator.update_batch(values)?;
                }
                return accumulator
                    .state()?
                    .iter()
                    .map(|state| state.to_array_of_size(count))
                    .collect();
            }
            let function = call.function.clone();
            let mut accumulator = match function.groups_accumulator_supported() {
                true => function.create_groups_accumulator()?,
                false => {
                    Box::new(GroupsAccumulatorAdapter::new(move || function.create_accumulator()))
                }
            };
            accumulator.update_batch(values, groups, None, count)?;
            accumulator.state(EmitTo::All)
        };
        states().map_err(from_datafusion)
    }

    pub(super) fn states(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }
}
