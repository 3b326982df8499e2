//! Expressions over a table's columns: running them, and recognising their forms.

mod describe;
mod guarded;
mod indexed;
mod operand;
mod operation;
mod recheck;
mod search_call;
mod set_test;
mod subquery;
mod text_search;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, new_empty_array};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions::core::getfield::GetFieldFunc;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, CastExpr, Column, LambdaExpr, Literal};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use skipstone_table::FieldPath;

use crate::Result;
use crate::error::from_datafusion;
pub(crate) use describe::describe;
pub(crate) use guarded::with_guarded_logic;
pub(crate) use indexed::IndexedExpr;
pub(crate) use operand::Operand;
pub(crate) use operation::{Cast, Operation, exact_cast};
pub(crate) use recheck::as_truths;
pub(crate) use search_call::SearchCall;
pub(crate) use set_test::SetTest;

pub(crate) type ExprRef = Arc<dyn PhysicalExpr>;

pub(crate) fn literal(expr: &ExprRef) -> Option<&ScalarValue> {
    expr.downcast_ref::<Literal>().map(Literal::value)
}

/// The type of the values, whether or not a dictionary holds them.
pub(crate) fn plain(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}

/// The operands of a chain of `op`, in order. A long chain is deep, so this does not recurse.
pub(crate) fn chain_operands(chain: &ExprRef, op: Operator) -> Vec<&ExprRef> {
    let mut operands = Vec::new();
    let mut pending = vec![chain];
    while let Some(expr) = pending.pop() {
        match expr.downcast_ref::<BinaryExpr>().filter(|binary| *binary.op() == op) {
            Some(binary) => pending.extend([binary.right(), binary.left()]),
            None => operands.push(expr),
        }
    }
    operands
}

/// An expression over some columns of a table, or of a chunk.
#[derive(Debug, Clone)]
pub(crate) struct TableExpr {
    /// The places of the columns that it reads.
    pub(crate) columns: Vec<usize>,
    /// The schema of those columns alone, which `expr` runs on.
    pub(crate) schema: SchemaRef,
    pub(crate) expr: ExprRef,
}

impl TableExpr {
    /// `expr` runs on `schema`, which has the table's `columns`. It must hold no lambda, whose
    /// variables are numbered after the columns.
    pub(crate) fn new(expr: &ExprRef, schema: &Schema, columns: &[usize]) -> Option<Self> {
        if expr.exists(|part| Ok(part.is::<LambdaExpr>())).ok()? {
            return None;
        }
        let mut used: Vec<_> = collect_columns(expr).iter().map(Column::index).collect();
        used.sort_unstable();
        used.dedup();
        let renumber = |part: ExprRef| {
            let Some(column) = part.downcast_ref::<Column>() else {
                return Ok(Transformed::no(part));
            };
            let index = used.partition_point(|&other| other < column.index());
            Ok(Transformed::yes(Arc::new(Column::new(column.name(), index)) as ExprRef))
        };
        Some(Self {
            expr: expr.clone().transform_up(renumber).ok()?.data,
            schema: Arc::new(schema.project(&used).ok()?),
            columns: used.iter().map(|&index| columns[index]).collect(),
        })
    }

    /// `rows` rows, whose values of its columns are `columns`.
    pub(crate) fn batch(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }

    pub(crate) fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        // Some of DataFusion's functions panic on a scalar that stands for no rows.
        if batch.num_rows() == 0 {
            return Ok(new_empty_array(&self.data_type()?));
        }
        (self.expr.evaluate(batch))
            .or_else(|_| with_guarded_logic(&self.expr)?.evaluate(batch))
            .and_then(|values| values.into_array(batch.num_rows()))
            .map_err(from_datafusion)
    }

    pub(crate) fn data_type(&self) -> Result<DataType> {
        self.expr.data_type(&self.schema).map_err(from_datafusion)
    }

    /// Whether it can differ from one run to the next.
    pub(crate) fn is_volatile(&self) -> bool {
        is_volatile(&self.expr)
    }

    /// A `part` of it, as an expression of its own. `None` if that holds a lambda.
    pub(crate) fn part(&self, part: &ExprRef) -> Option<Self> {
        Self::new(part, &self.schema, &self.columns)
    }

    /// The same expression, where each column has the place that `moved` gives it.
    pub(crate) fn renumbered(&self, moved: impl Fn(usize) -> usize) -> Self {
        Self { columns: self.columns.iter().copied().map(moved).collect(), ..self.clone() }
    }

    /// The same expression, on rows that have only its own columns.
    pub(crate) fn alone(&self) -> Self {
        Self { columns: (0..self.columns.len()).collect(), ..self.clone() }
    }

    pub(crate) fn as_column(&self) -> Option<usize> {
        self.expr.downcast_ref::<Column>().map(|column| self.columns[column.index()])
    }

    /// The column that it is, as such or as a wider integer with the same keys.
    pub(crate) fn as_widened_column(&self) -> Option<usize> {
        let Some(cast) = self.expr.downcast_ref::<CastExpr>() else { return self.as_column() };
        let column = cast.expr().downcast_ref::<Column>()?.index();
        let from = self.schema.field(column).data_type();
        let to = cast.cast_type();
        let is_wider = from.is_integer()
            && to.is_signed_integer()
            && from.primitive_width() < to.primitive_width();
        is_wider.then(|| self.columns[column])
    }

    /// The column or struct field of `table` that `part` of this expression is.
    pub(crate) fn field(&self, part: &ExprRef, table: &Schema) -> Option<FieldPath> {
        let stored = |nth: usize| self.columns.get(nth).filter(|&&it| it < table.fields().len());
        field_of(part, table, &|nth| stored(nth).copied().map(FieldPath::column))
    }
}

/// The field of `table` that `part` is, where `input` says which each of its columns is.
fn field_of(
    part: &ExprRef,
    table: &Schema,
    input: &dyn Fn(usize) -> Option<FieldPath>,
) -> Option<FieldPath> {
    if let Some(column) = part.downcast_ref::<Column>() {
        return input(column.index());
    }
    let call = ScalarFunctionExpr::try_downcast_func::<GetFieldFunc>(&**part)?;
    let (parent, names) = call.args().split_first()?;
    let child = |path: FieldPath, name| path.child(table, literal(name)?.try_as_str()??);
    names.iter().try_fold(field_of(parent, table, input)?, child)
}
