//! What a scan gives: some of a table's columns, and then expressions of those.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::plan_err;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use skipstone_table::Table;

use crate::Result;
use crate::expr::{ExprRef, TableExpr};
use crate::pipeline::{Chunk, Output, Pipeline, Projection};

/// Writing out shared parts can make an expression grow without bound.
const MOST_INLINED: usize = 64;

#[derive(Debug)]
pub(crate) struct ScanOutput {
    /// The table's columns that are read, and their schema. Addresses come after the last column.
    pub(crate) columns: Vec<usize>,
    pub(crate) schema: SchemaRef,
    /// Each runs on what the one before it gives.
    pub(crate) projections: Vec<Arc<Projection>>,
}

impl ScanOutput {
    pub(crate) fn project(&self, rows: Pipeline) -> Pipeline {
        self.projections.iter().fold(rows, |rows, projection| projection.clone().run(rows))
    }

    /// As [`Projection::has_fixed_size`].
    pub(crate) fn has_fixed_size(&self) -> bool {
        self.projections.iter().all(|projection| projection.has_fixed_size())
    }

    /// As [`Self::project`], at once.
    pub(crate) fn apply(&self, chunk: &Chunk) -> Result<Chunk> {
        self.projections
            .iter()
            .try_fold(chunk.clone(), |chunk, projection| projection.apply(&chunk))
    }

    /// The column of the table that `output` is, in the same type or a wider integer.
    pub(crate) fn source(&self, output: usize) -> Option<usize> {
        let read =
            self.projections.iter().rev().try_fold(output, |output, it| it.source(output))?;
        Some(self.columns[read])
    }

    /// For each of the columns, its place in the table if `outputs` need it.
    pub(crate) fn table_columns(&self, outputs: Vec<usize>) -> Vec<Option<usize>> {
        let needed = self.projections.iter().rev().fold(outputs, |outputs, it| it.inputs(&outputs));
        let mut columns = vec![None; self.columns.len()];
        for read in needed {
            columns[read] = Some(self.columns[read]);
        }
        columns
    }

    /// `expr` in terms of the table. A volatile one has no such form, since it would be run twice.
    pub(crate) fn on_table(&self, expr: &TableExpr) -> Option<TableExpr> {
        let expr = self.inline(expr, self.projections.len(), &mut 0)?;
        TableExpr::new(&expr, &self.schema, &self.columns).filter(|_| !is_volatile(&expr))
    }

    /// `expr`, which runs on what the first `level` projections give, over the columns that are read.
    fn inline(&self, expr: &TableExpr, level: usize, inlined: &mut usize) -> Option<ExprRef> {
        let replace = |part: ExprRef| {
            let Some(column) = part.downcast_ref::<Column>() else {
                return Ok(Transformed::no(part));
            };
            match self.inline_column(expr.columns[column.index()], level, inlined) {
                Some(new) => Ok(Transformed::yes(new)),
                None => plan_err!("it has no form in terms of the table"),
            }
        };
        Some(expr.part(&expr.expr)?.expr.transform_up(replace).ok()?.data)
    }

    fn inline_column(&self, column: usize, level: usize, inlined: &mut usize) -> Option<ExprRef> {
        let Some(below) = level.checked_sub(1) else {
            return Some(Arc::new(Column::new(self.schema.field(column).name(), column)));
        };
        match &self.projections[below].outputs[column] {
            Output::Column(column) => self.inline_column(*column, below, inlined),
            Output::Computed(_) if *inlined == MOST_INLINED => None,
            Output::Computed(expr) => {
                *inlined += 1;
                self.inline(expr, below, inlined)
            }
        }
    }
}

/// The names of `columns` in the order of `table`, so that a plan reads the same however they were
/// asked for. The address comes last.
pub(crate) fn names_in_table_order(columns: &Schema, table: &Table) -> Vec<String> {
    let stored = table.schema().fields().iter().map(|field| field.name());
    let places: HashMap<_, _> = stored.zip(0..).collect();
    let mut names: Vec<_> = columns.fields().iter().map(|field| field.name().clone()).collect();
    names.sort_by_key(|name| places.get(name).copied().unwrap_or(usize::MAX));
    names
}
