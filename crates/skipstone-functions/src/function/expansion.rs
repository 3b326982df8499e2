//! Functions that are short for an expression of other functions.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema};
use datafusion::common::{Column, DFSchema, Result};
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{ColumnarValue, Expr, ReturnFieldArgs};
use datafusion::physical_expr::create_physical_expr;
use skipstone_exact::{Typed, cast};

use super::form::{Expand, fields_of};
use super::{Call, Udf};

/// A call of `function`, with the casts that it needs.
pub(crate) fn apply(function: &Udf, args: &[Typed]) -> Result<Typed> {
    let types: Vec<_> = args.iter().map(|arg| arg.data_type.clone()).collect();
    let arg_fields = &fields_with_udf(&fields_of(&types), function.as_ref())?;
    let mut exprs = Vec::new();
    for (arg, field) in args.iter().zip(arg_fields) {
        exprs.push(cast(arg.clone(), field.data_type())?.expr);
    }
    let scalar_arguments = &exprs.iter().map(Expr::as_literal).collect::<Vec<_>>();
    let result =
        function.return_field_from_args(ReturnFieldArgs { arg_fields, scalar_arguments })?;
    Ok(Typed { expr: function.call(exprs), data_type: result.data_type().clone() })
}

pub(crate) fn constant_text(arg: &Typed) -> Option<&str> {
    arg.expr.as_literal()?.try_as_str()?
}

/// The constant arguments as they are, and for each other a column named by its position.
pub(super) fn placeholders(args: ReturnFieldArgs) -> Vec<Typed> {
    let placeholder = |position: usize| {
        let data_type = args.arg_fields[position].data_type().clone();
        match args.scalar_arguments.get(position) {
            Some(Some(value)) if value.data_type() == data_type => Typed::literal((*value).clone()),
            _ => Typed { expr: Expr::Column(Column::from_name(position.to_string())), data_type },
        }
    };
    (0..args.arg_fields.len()).map(placeholder).collect()
}

/// For calls that the optimizer has not expanded, such as those that it folds to constants.
pub(super) fn evaluate(expand: &Expand, call: &Call) -> Result<ArrayRef> {
    let mut fields = Vec::new();
    let mut columns = Vec::new();
    for (position, value) in call.values().iter().enumerate() {
        if let ColumnarValue::Array(array) = value {
            fields.push(Field::new(position.to_string(), array.data_type().clone(), true));
            columns.push(array.clone());
        }
    }
    let schema = Arc::new(Schema::new(fields));
    let options = RecordBatchOptions::new().with_row_count(Some(call.rows));
    let batch = RecordBatch::try_new_with_options(schema.clone(), columns, &options)?;

    let types: Vec<_> = call.values().iter().map(ColumnarValue::data_type).collect();
    let constants: Vec<_> = (0..call.len()).map(|position| call.constant(position)).collect();
    let args = ReturnFieldArgs { arg_fields: &fields_of(&types), scalar_arguments: &constants };
    let expr = create_physical_expr(
        &expand(&placeholders(args))?.expr,
        &DFSchema::try_from(schema)?,
        &ExecutionProps::new(),
        &PhysicalPlanningContext::default(),
    )?;
    expr.evaluate(&batch)?.into_array(call.rows)
}
