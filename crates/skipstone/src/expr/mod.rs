//! Expressions over a table's columns: running them, and recognising their forms.

mod describe;
mod guarded;
mod operation;
mod recheck;
mod set_test;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, new_empty_array};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions::core::getfield::GetFieldFunc;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, Column, LambdaExpr, Literal};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use skipstone_table::FieldPath;

use crate::Result;
use crate::error::from_datafusion;
pub(crate) use describe::describe;
pub(crate) use guarded::with_guarded_logic;
pub(crate) use operation::{Operation, exact_cast};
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
    let (mut operands, mut pending) = (Vec::new(), vec![chain]);
    while let Some(expr) = pending.pop() {
        match expr.downcast_ref::<BinaryExpr>().filter(|binary| *binary.op() == op) {
            Some(binary) => pending.extend([binary.right(), binary.left()]),
            None => operands.push(expr),
        }
    }
    operands
}

/// An expression over some of a table's columns.
#[derive(Debug, Clone)]
pub(crate) struct TableExpr {
    /// The table's columns that it reads.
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
            return Ok(new_empty_array(
                &self.expr.data_type(&self.schema).map_err(from_datafusion)?,
            ));
        }
        (self.expr.evaluate(batch))
            .or_else(|_| with_guarded_logic(&self.expr)?.evaluate(batch))
            .and_then(|values| values.into_array(batch.num_rows()))
            .map_err(from_datafusion)
    }

    /// For arithmetic on two or three columns, the operation on its operands' values, and those.
    pub(crate) fn operands(&self) -> Option<(Self, [Self; 2])> {
        let Operation { left, right, .. } = Operation::of(&self.expr)?;
        let operand = |expr| {
            Self::new(expr, &self.schema, &self.columns)
                .filter(|one| !one.columns.is_empty() && one.columns.len() < self.columns.len())
        };
        let operands =
            (self.columns.len() <= 3).then(|| Some([operand(left)?, operand(right)?]))??;
        let fields = operands.iter().map(|one| {
            one.expr
                .return_field(&one.schema)
                .ok()
                .map(|field| Arc::new(field.as_ref().clone().with_nullable(true)))
        });
        let schema = Arc::new(Schema::new(fields.collect::<Option<Vec<_>>>()?));
        let columns = [0, 1].map(|nth| Arc::new(Column::new("", nth)) as ExprRef);
        let expr = self.expr.clone().with_new_children(columns.into()).ok()?;
        Some((Self { columns: Vec::new(), schema, expr }, operands))
    }

    /// The column or struct field of `table` that `part` of this expression is.
    pub(crate) fn field(&self, part: &ExprRef, table: &Schema) -> Option<FieldPath> {
        if let Some(column) = part.downcast_ref::<Column>() {
            let column =
                self.columns.get(column.index()).filter(|&&column| column < table.fields().len());
            return column.copied().map(FieldPath::column);
        }
        let call = ScalarFunctionExpr::try_downcast_func::<GetFieldFunc>(&**part)?;
        let (parent, names) = call.args().split_first()?;
        let child = |path: FieldPath, name| path.child(table, literal(name)?.try_as_str()??);
        names.iter().try_fold(self.field(parent, table)?, child)
    }
}
