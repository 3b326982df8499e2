//! What it takes to make more accumulators for one call.

use std::sync::Arc;

use arrow::datatypes::{FieldRef, Schema};
use datafusion::common::Result;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl};
use datafusion::physical_expr::{PhysicalExpr, PhysicalSortExpr};

use super::Adapted;

/// An owned [`AccumulatorArgs`], with its function.
#[derive(Debug)]
pub(super) struct Recipe {
    function: Adapted,
    name: String,
    schema: Schema,
    exprs: Vec<Arc<dyn PhysicalExpr>>,
    expr_fields: Vec<FieldRef>,
    order_bys: Vec<PhysicalSortExpr>,
    return_field: FieldRef,
    ignore_nulls: bool,
    is_distinct: bool,
    is_reversed: bool,
}

impl Recipe {
    pub(super) fn new(function: &Adapted, args: AccumulatorArgs) -> Self {
        Self {
            function: function.clone(),
            name: args.name.to_owned(),
            schema: args.schema.clone(),
            exprs: args.exprs.to_vec(),
            expr_fields: args.expr_fields.to_vec(),
            order_bys: args.order_bys.to_vec(),
            return_field: args.return_field,
            ignore_nulls: args.ignore_nulls,
            is_distinct: args.is_distinct,
            is_reversed: args.is_reversed,
        }
    }

    pub(super) fn accumulator(&self) -> Result<Box<dyn Accumulator>> {
        self.function.accumulator(AccumulatorArgs {
            name: &self.name,
            schema: &self.schema,
            exprs: &self.exprs,
            expr_fields: &self.expr_fields,
            order_bys: &self.order_bys,
            return_field: self.return_field.clone(),
            ignore_nulls: self.ignore_nulls,
            is_distinct: self.is_distinct,
            is_reversed: self.is_reversed,
        })
    }
}
