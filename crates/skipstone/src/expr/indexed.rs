//! An expression that an index is on.

use std::any::Any;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanBufferBuilder, RecordBatch, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{cast, concat};
use arrow::datatypes::{DataType, Float64Type, Schema};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchemaRef, ScalarValue, plan_err};
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, lit};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{ScalarFunctionExpr, create_physical_expr};
use skipstone_index::Predicate;
use skipstone_index::key::{Comparison, Key, KeySet, KeyType, Keys};
use skipstone_table::{Evaluated, Expression, IndexKey};

use super::operand::MOST_DEPTH;
use super::{Cast, ExprRef, Operation, SetTest, TableExpr, plain};
use crate::Result;

/// A set of more ranges is not carried over to an expression.
const MOST_RANGES: usize = 64;

#[derive(Debug)]
pub(crate) struct IndexedExpr {
    /// Its columns are the places of its inputs.
    pub(super) expr: TableExpr,
    data_type: DataType,
    /// As it was bound, on its inputs.
    logical: Expr,
    inputs: DFSchemaRef,
}

/// As the planner would run it in a filter.
fn compile(expr: Expr, inputs: &DFSchemaRef) -> datafusion::common::Result<ExprRef> {
    let context = SimplifyContext::builder().with_schema(inputs.clone()).build();
    let expr = skipstone_sql::ungrouped(ExprSimplifier::new(context).simplify(expr)?)?;
    create_physical_expr(&expr, inputs, &ExecutionProps::new(), &Default::default())
}

fn is_within(expr: &ExprRef, depth: usize) -> bool {
    depth > 0 && expr.children().into_iter().all(|child| is_within(child, depth - 1))
}

impl IndexedExpr {
    pub(crate) fn new(logical: Expr, inputs: DFSchemaRef) -> datafusion::common::Result<Self> {
        let expr = compile(logical.clone(), &inputs)?;
        if !is_within(&expr, MOST_DEPTH / 2) {
            return plan_err!("it is nested deeper than the limit of {}", MOST_DEPTH / 2);
        }
        let places = Vec::from_iter(0..inputs.fields().len());
        let Some(expr) = TableExpr::new(&expr, inputs.as_arrow(), &places) else {
            return plan_err!("it has a lambda");
        };
        if expr.columns.is_empty() {
            return plan_err!("it is the same in every row");
        }
        let data_type = plain(&expr.expr.data_type(&expr.schema)?).clone();
        Ok(Self { expr, data_type, logical, inputs })
    }

    /// That of `key`, unless it is a field.
    pub(crate) fn of(key: &IndexKey) -> Option<&Self> {
        (&**key.expression.as_ref()? as &dyn Any).downcast_ref()
    }

    /// The test of this expression that holds where its only input is among `keys`, if there is one.
    ///
    /// The planner turns `year(ts) = 2026` into a range of `ts`, which zone maps can judge. This
    /// finds the way back, by asking the planner what it would make of each end.
    pub(crate) fn image(&self, keys: &KeySet) -> Option<Predicate> {
        if self.keys_where(&self.expr.expr, &self.expr.schema).as_ref() == Some(keys) {
            return Some(Predicate::is(true));
        }
        let key_type = KeyType::of(&self.data_type);
        let mut image = KeySet::any_of(key_type, []);
        for (nth, (start, end)) in keys.ranges().enumerate() {
            (nth < MOST_RANGES).then_some(())?;
            let mut range = !KeySet::any_of(key_type, []);
            if let Some(start) = start {
                range = self.image_from(start)?;
            }
            if let Some(end) = end {
                range = range.intersect(&!self.image_from(end)?);
            }
            image = image.unite(range);
        }
        (*keys != !KeySet::any_of(key_type, []) && !keys.is_empty()).then_some(Predicate::In(image))
    }

    /// As [`Self::image`], for the keys from `start` on.
    fn image_from(&self, start: &Key) -> Option<KeySet> {
        let input = self.inputs.field(0).data_type();
        let first =
            Keys::collect(KeyType::of(input), [Some(start)].into_iter()).to_array(input).ok()?;
        let value = self.expr.evaluate(&self.expr.batch(vec![first], 1).ok()?).ok()?;
        let test = self.logical.clone().gt_eq(lit(ScalarValue::try_from_array(&value, 0).ok()?));
        let planned =
            self.keys_where(&compile(test, &self.inputs).ok()?, self.inputs.as_arrow())?;
        let is_that_range = planned.ranges().eq([(Some(start), None)]);
        let least = Keys::from_array(&value).ok()?.get(0).filter(|_| is_that_range)?;
        Some(KeySet::compare(KeyType::of(&self.data_type), Comparison::GreaterOrEqual, &least))
    }

    /// The keys of the input for which `condition` holds, if it is only a test of those.
    fn keys_where(&self, condition: &ExprRef, schema: &Schema) -> Option<KeySet> {
        let test = SetTest::new(condition, schema)?;
        let is_plain = test.operand.is::<Column>() && test.is_sufficient && !test.has_null;
        is_plain.then(|| if test.negated { !test.keys } else { test.keys })
    }
}

impl Expression for IndexedExpr {
    fn data_type(&self) -> &DataType {
        &self.data_type
    }

    fn meaning(&self) -> String {
        // Functions such as `sin` come from the system's library.
        let is_approximate = |part: &ExprRef| {
            let is_function = part.is::<ScalarFunctionExpr>()
                && Operation::of(part).is_none()
                && Cast::of(part).is_none();
            Ok(is_function && part.data_type(&self.expr.schema)?.is_floating())
        };
        let is_approximate = self.expr.expr.exists(is_approximate).unwrap_or(true);
        format!(
            "Skipstone {}, DataFusion {}, Arrow {}, Unicode {:?}, time zones {}, {:?}",
            env!("CARGO_PKG_VERSION"),
            datafusion::DATAFUSION_VERSION,
            arrow::ARROW_VERSION,
            char::UNICODE_VERSION,
            chrono_tz::IANA_TZDB_VERSION,
            is_approximate.then_some([std::env::consts::OS, std::env::consts::ARCH]),
        )
    }

    fn evaluate(&self, inputs: &[ArrayRef]) -> Result<Evaluated> {
        let columns = self.expr.columns.iter().map(|&input| inputs[input].clone()).collect();
        let batch = self.expr.batch(columns, inputs[0].len())?;
        let Evaluated { values, failed } =
            self.expr.evaluate_each(&batch, &self.data_type, usize::MAX)?;
        if !self.data_type.is_floating() {
            return Ok(Evaluated { values, failed });
        }
        // The sign of a computed NaN, and so its place in the order, depends on the processor.
        let doubles = cast(&values, &DataType::Float64)?;
        let doubles = doubles.as_primitive::<Float64Type>();
        let is_nan = |row| doubles.is_valid(row) && doubles.value(row).is_nan();
        let nans = BooleanBuffer::collect_bool(doubles.len(), is_nan);
        let values = arrow::compute::nullif(&values, &nans.clone().into())?;
        Ok(Evaluated {
            values,
            failed: Some(failed.map_or(nans.clone(), |failed| &failed | &nans)),
        })
    }
}

impl TableExpr {
    /// `expr`, which names columns of `table`, as an index on it would be.
    pub(crate) fn on_table(expr: &Expr, table: &Schema) -> Option<Self> {
        let places = expr.column_refs().into_iter().map(|column| table.index_of(&column.name).ok());
        let places: Vec<_> = places.collect::<Option<_>>()?;
        let schema = Arc::new(table.project(&places).ok()?);
        let compiled = match expr.try_as_col() {
            Some(column) => Arc::new(Column::new(&column.name, 0)),
            None => compile(expr.clone(), &Arc::new(schema.clone().try_into().ok()?)).ok()?,
        };
        Self::new(&compiled, &schema, &places)
    }

    /// Its values as `data_type`, and the rows on which it fails. To find those, rows are halved at
    /// most so many times, and then all that fail together count.
    pub(crate) fn evaluate_each(
        &self,
        batch: &RecordBatch,
        data_type: &DataType,
        mut most_halvings: usize,
    ) -> Result<Evaluated> {
        let mut pieces = Vec::new();
        let mut failed = BooleanBufferBuilder::new(batch.num_rows());
        let mut open = vec![batch.clone()];
        while let Some(rows) = open.pop() {
            let count = rows.num_rows();
            let values = self.evaluate(&rows).and_then(|values| Ok(cast(&values, data_type)?));
            if values.is_err() && count > 1 && most_halvings > 0 {
                most_halvings -= 1;
                open.extend([rows.slice(count / 2, count - count / 2), rows.slice(0, count / 2)]);
                continue;
            }
            failed.append_n(count, values.is_err());
            pieces.push(values.unwrap_or_else(|_| new_null_array(data_type, count)));
        }
        let failed = Some(failed.finish()).filter(|failed| failed.count_set_bits() > 0);
        let values = concat(&Vec::from_iter(pieces.iter().map(Arc::as_ref)))?;
        Ok(Evaluated { values, failed })
    }
}
