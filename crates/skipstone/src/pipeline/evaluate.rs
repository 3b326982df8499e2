//! Expressions on chunks. What depends only on a few entries is worked out once for each of them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::concat;
use arrow::datatypes::{FieldRef, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::physical_expr::expressions::Column;

use super::pace::require_small;
use super::{Chunk, Vector};
use crate::Result;
use crate::expr::{ExprRef, Operation, TableExpr};

/// On fewer rows, rewriting an expression costs more than it saves.
const ROWS_WORTH_A_REWRITE: usize = 512;

impl Chunk {
    /// The values of `expr`. They are absent if one of its columns is. Texts and lists may fail as
    /// too large, which [`Self::paced`] mends.
    pub(crate) fn evaluate(&self, expr: &TableExpr) -> Result<Vector> {
        if let Some(column) = expr.as_column() {
            return Ok(self.columns[column].clone());
        }
        if expr.columns.iter().any(|&column| matches!(self.columns[column], Vector::Absent)) {
            return Ok(Vector::Absent);
        }
        let coded = if expr.columns.is_empty() && self.rows > 1 && !expr.is_volatile() {
            Some(Vector::repeated(expr.evaluate(&expr.batch(Vec::new(), 1)?)?, self.rows))
        } else {
            self.on_entries(expr)
        };
        if let Some(values) = coded {
            return require_small(values.unbounded_bytes(), self.rows).map(|()| values);
        }
        if self.rows >= ROWS_WORTH_A_REWRITE
            && let Some(values) = self.compute(expr, &expr.expr)
        {
            return Ok(values);
        }
        self.in_pieces(expr, |expr, batch| expr.evaluate(batch)).map(Vector::Flat)
    }

    /// The rows on which `condition` is TRUE. The others may be FALSE or NULL.
    pub(crate) fn check(&self, condition: &TableExpr) -> Result<BooleanArray> {
        if let Some(truths) = self.on_entries(condition)
            && let Ok(truths) = truths.test(crate::expr::as_truths)
        {
            return Ok(truths);
        }
        let truths = self.in_pieces(condition, |it, batch| Ok(Arc::new(it.check(batch)?)))?;
        Ok(truths.as_boolean().clone())
    }

    /// What `run` makes of `expr` on all rows, at a pace that keeps its parts small.
    fn in_pieces(
        &self,
        expr: &TableExpr,
        run: impl Fn(&TableExpr, &RecordBatch) -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        let on_piece = |piece: &Self| piece.inputs(expr).and_then(|(rest, it)| run(&rest, &it));
        if self.rows <= 1 {
            return on_piece(self);
        }
        let mut pieces = Vec::new();
        let mut bytes = 0;
        for piece in self.clone().paced(&[expr], on_piece) {
            let piece = piece?;
            if piece.len() == self.rows {
                return Ok(piece);
            }
            bytes += Vector::Flat(piece.clone()).unbounded_bytes();
            require_small(bytes, self.rows)?;
            pieces.push(piece);
        }
        Ok(concat(&Vec::from_iter(pieces.iter().map(AsRef::as_ref)))?)
    }

    /// The rows that pass all of `conditions`. Each runs only on the rows that pass those before it.
    pub(crate) fn filter(mut self, conditions: &[TableExpr]) -> Result<Self> {
        for condition in conditions {
            let truths = self.check(condition)?;
            self = self.keep(&truths);
        }
        Ok(self)
    }

    /// `None` unless all columns of `expr` have the same codes for few entries. It is also `None` if
    /// `expr` fails, since that may be on an entry that no row has.
    pub(crate) fn on_entries(&self, expr: &TableExpr) -> Option<Vector> {
        let (first, codes) = self.columns[*expr.columns.first()?].few_entries()?;
        let entries = |&column: &usize| {
            let (entries, own_codes) = self.columns[column].few_entries()?;
            (own_codes.ptr_eq(codes) && entries.len() == first.len()).then(|| entries.clone())
        };
        let entries: Vec<_> = expr.columns.iter().map(entries).collect::<Option<_>>()?;
        if Self::of_arrays(entries.clone(), first.len()).pace(&expr.alone()) < first.len() {
            return None;
        }
        let batch = expr.batch(entries, first.len()).ok().filter(|_| !expr.is_volatile())?;
        Some(Vector::Coded { entries: expr.evaluate(&batch).ok()?, codes: codes.clone() })
    }

    /// What is left to run of `expr` on each row, and the columns that it runs on.
    fn inputs(&self, expr: &TableExpr) -> Result<(TableExpr, RecordBatch)> {
        let is_worth_it = self.rows >= ROWS_WORTH_A_REWRITE;
        let rewritten = is_worth_it.then(|| self.with_parts_computed(expr)).flatten();
        let (expr, chunk) = match &rewritten {
            Some((rest, parts)) => (rest, parts),
            None => (expr, self),
        };
        let columns = expr.columns.iter().map(|&column| &chunk.columns[column]);
        let coded = columns.clone().filter(|column| matches!(column, Vector::Coded { .. }));
        require_small(coded.map(Vector::unbounded_bytes).sum(), self.rows)?;
        let columns = columns.map(Vector::flat);
        let batch = expr.batch(columns.collect::<Result<Vec<ArrayRef>>>()?, self.rows)?;
        Ok((expr.clone(), batch))
    }

    /// `expr` with a new column in place of each part that has a quicker way, and a chunk for it.
    fn with_parts_computed(&self, expr: &TableExpr) -> Option<(TableExpr, Self)> {
        let mut narrowed = self.clone();
        for &column in &expr.columns {
            narrowed.columns[column].trim_entries();
        }
        let mut chunk = narrowed.pick(&expr.columns);
        let has_entries = chunk.columns.iter().any(|column| column.few_entries().is_some());
        let has_arithmetic = || expr.expr.exists(|part| Ok(Operation::of(part).is_some()));
        (has_entries || has_arithmetic().ok()?).then_some(())?;
        let mut fields: Vec<FieldRef> = expr.schema.fields().to_vec();
        let compute = |part: ExprRef| {
            let is_leaf = part.children().is_empty();
            let alone = (has_entries && !is_leaf).then(|| expr.part(&part)).flatten();
            let on_entries = alone.and_then(|alone| narrowed.on_entries(&alone));
            let Some(values) = on_entries.or_else(|| narrowed.compute(expr, &part)) else {
                return Ok(Transformed::no(part));
            };
            let field = Arc::unwrap_or_clone(part.return_field(&expr.schema)?).with_nullable(true);
            let column: ExprRef = Arc::new(Column::new(field.name(), fields.len()));
            fields.push(Arc::new(field));
            chunk.columns.push(values);
            Ok(Transformed::new(column, true, TreeNodeRecursion::Jump))
        };
        // The variables of a lambda are numbered after the columns.
        let whole = expr.part(&expr.expr)?;
        let rest = whole.expr.transform_down(compute).ok().filter(|rest| rest.transformed)?.data;
        let all = Vec::from_iter(0..fields.len());
        Some((TableExpr::new(&rest, &Schema::new(fields), &all)?, chunk))
    }
}
