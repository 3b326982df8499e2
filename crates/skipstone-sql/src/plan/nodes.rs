//! One node of a plan at a time. Their expressions have no subquery that needs a join.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::FieldRef;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, NullEquality, NullHandling, Result, UnnestOptions};
use datafusion::functions_window::row_number::row_number_udwf;
use datafusion::logical_expr::expr::{Case, WindowFunction};
use datafusion::logical_expr::{
    EmptyRelation, Expr, ExprSchemable, Filter, Join, JoinConstraint, JoinType, LogicalPlan,
    LogicalPlanBuilder, Projection, Sort, SortExpr, Union, Window, lit,
};

use super::chain;

/// From here on, work that grows with the square of the columns would be felt.
const MANY_COLUMNS: usize = 128;

pub(crate) fn columns_of(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

/// One row with no columns.
pub(crate) fn one_row() -> LogicalPlan {
    let schema = Arc::new(DFSchema::empty());
    LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: true, schema })
}

pub(crate) fn project(input: LogicalPlan, outputs: Vec<Expr>) -> Result<LogicalPlan> {
    let is_same = |(output, (table, field)): (&Expr, (_, &FieldRef))| {
        let column = output.try_as_col();
        column
            .is_some_and(|column| column.relation.as_ref() == table && column.name == *field.name())
    };
    let schema = input.schema();
    if outputs.len() == schema.fields().len() && outputs.iter().zip(schema.iter()).all(is_same) {
        return Ok(input);
    }
    if outputs.len() < MANY_COLUMNS {
        return Projection::try_new(outputs, Arc::new(input)).map(LogicalPlan::Projection);
    }
    let schema = Arc::new(projected_schema(schema, &outputs)?);
    Projection::try_new_with_schema(outputs, Arc::new(input), schema).map(LogicalPlan::Projection)
}

/// DataFusion searches a whole schema for each column, so each output is given only its own.
fn projected_schema(input: &DFSchema, outputs: &[Expr]) -> Result<DFSchema> {
    let places: HashMap<_, _> = input.columns().into_iter().zip(0_usize..).collect();
    let field = |output: &Expr| {
        let own = output.column_refs().into_iter().map(|column| {
            let (table, field) = input.qualified_field(*places.get(column)?);
            Some((table.cloned(), field.clone()))
        });
        match own.collect() {
            Some(own) => output.to_field(&DFSchema::new_with_metadata(own, HashMap::new())?),
            None => output.to_field(input),
        }
    };
    let fields = outputs.iter().map(field).collect::<Result<_>>()?;
    DFSchema::new_with_metadata(fields, input.metadata().clone())
}

pub(crate) fn filter(input: LogicalPlan, conjuncts: Vec<Expr>) -> Result<LogicalPlan> {
    match conjuncts.into_iter().reduce(Expr::and) {
        Some(predicate) => Filter::try_new(predicate, Arc::new(input)).map(LogicalPlan::Filter),
        None => Ok(input),
    }
}

/// The optimiser finds the keys among `conjuncts`.
pub(crate) fn join(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinType,
    conjuncts: Vec<Expr>,
) -> Result<LogicalPlan> {
    let always = (kind != JoinType::Inner).then(|| lit(true));
    let join = Join::try_new(
        Arc::new(left),
        Arc::new(right),
        Vec::new(),
        conjuncts.into_iter().reduce(Expr::and).or(always),
        kind,
        JoinConstraint::On,
        NullEquality::NullEqualsNothing,
        false,
    );
    join.map(LogicalPlan::Join)
}

/// All of `calls` must have the same partitions and order.
pub(crate) fn window(input: LogicalPlan, calls: Vec<Expr>) -> Result<LogicalPlan> {
    Window::try_new(calls, Arc::new(input)).map(LogicalPlan::Window)
}

pub(crate) fn sort(input: LogicalPlan, keys: Vec<SortExpr>) -> LogicalPlan {
    if keys.is_empty() {
        return input;
    }
    LogicalPlan::Sort(Sort { expr: keys, input: Arc::new(input), fetch: None })
}

pub(crate) fn limit(input: LogicalPlan, skip: usize, fetch: Option<usize>) -> Result<LogicalPlan> {
    // DataFusion adds the two.
    let most = i64::MAX as usize / 2;
    LogicalPlanBuilder::new(input).limit(skip.min(most), fetch.map(|rows| rows.min(most)))?.build()
}

/// The columns of `inputs` must have the same names and types.
pub(crate) fn union(mut inputs: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    if inputs.len() == 1 {
        return Ok(inputs.swap_remove(0));
    }
    Union::try_new_with_loose_types(inputs.into_iter().map(Arc::new).collect())
        .map(LogicalPlan::Union)
}

/// A row for each element of `lists`, which are read side by side.
pub(crate) fn unnest(input: LogicalPlan, lists: Vec<Column>) -> Result<LogicalPlan> {
    let options = UnnestOptions { null_handling: NullHandling::Drop, recursions: Vec::new() };
    LogicalPlanBuilder::new(input).unnest_columns_with_options(lists, options)?.build()
}

pub(super) fn row_number(partition_by: Vec<Expr>, order_by: Vec<SortExpr>) -> Expr {
    let mut call = WindowFunction::new(row_number_udwf(), Vec::new());
    call.params.partition_by = partition_by;
    call.params.order_by = order_by;
    call.into()
}

/// DataFusion's `!` would set a flag inside an EXISTS.
pub(crate) fn not(condition: Expr) -> Expr {
    Expr::Not(Box::new(condition))
}

pub(crate) fn all(terms: Vec<Expr>) -> Expr {
    chain(terms, Expr::and).unwrap_or(lit(true))
}

pub(crate) fn any(terms: Vec<Expr>) -> Expr {
    chain(terms, Expr::or).unwrap_or(lit(false))
}

/// `CASE WHEN ... THEN ... ELSE otherwise END`.
pub(crate) fn case(branches: Vec<(Expr, Expr)>, otherwise: Expr) -> Expr {
    let branches = branches.into_iter().map(|(when, then)| (Box::new(when), Box::new(then)));
    Expr::Case(Case::new(None, branches.collect(), Some(Box::new(otherwise))))
}

/// `coalesce` of two values of one type.
pub(crate) fn or_else(value: Expr, otherwise: Expr) -> Expr {
    case(vec![(value.clone().is_not_null(), value)], otherwise)
}

/// Replaces the outermost parts of `expr` for which `replacement` gives something.
pub(crate) fn replace(
    expr: Expr,
    mut replacement: impl FnMut(&Expr) -> Result<Option<Expr>>,
) -> Result<Expr> {
    let visit = |part: Expr| {
        Ok(match replacement(&part)? {
            Some(new) => Transformed::new(new, true, TreeNodeRecursion::Jump),
            None => Transformed::no(part),
        })
    };
    Ok(expr.transform_down(visit)?.data)
}

/// As [`replace`], for each of `exprs`.
pub(crate) fn replace_in<'a>(
    exprs: impl IntoIterator<Item = &'a mut Expr>,
    mut replacement: impl FnMut(&Expr) -> Result<Option<Expr>>,
) -> Result<()> {
    for expr in exprs {
        *expr = replace(std::mem::take(expr), &mut replacement)?;
    }
    Ok(())
}

pub(crate) fn rank(order_by: Vec<SortExpr>) -> Expr {
    let mut call = WindowFunction::new(datafusion::functions_window::rank::rank_udwf(), Vec::new());
    call.params.order_by = order_by;
    call.into()
}
