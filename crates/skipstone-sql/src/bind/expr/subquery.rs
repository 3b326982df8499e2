//! Subqueries in expressions, and comparisons with ANY or ALL.

use std::sync::Arc;

use datafusion::common::{Result, ScalarValue, Spans, plan_err};
use datafusion::functions::core::r#struct;
use datafusion::logical_expr::expr::{Exists, SetComparison, SetQuantifier};
use datafusion::logical_expr::{Expr, ExprFunctionExt, LogicalPlan, Operator, Subquery, lit};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator};
use skipstone_exact::{Typed, cast};

use super::choice::choose;
use super::operator::comparison_operator;
use crate::bind::scope::Scope;
use crate::bind::table_function::as_list;
use crate::bind::{Binder, Relation};
use crate::error::refuse;
use crate::plan;
use crate::types::{comparable, unknown, with_wide_keys};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quantifier {
    Any,
    All,
}

fn subquery(plan: LogicalPlan) -> Subquery {
    Subquery { subquery: Arc::new(plan), outer_ref_columns: Vec::new(), spans: Spans::new() }
}

impl Binder<'_> {
    pub(super) fn scalar_subquery(&mut self, query: &ast::Query, scope: &Scope) -> Result<Typed> {
        let rows = self.query(query, Some(scope))?;
        let value = only_column(&rows)?;
        self.value_of(rows.plan, value)
    }

    /// `ARRAY(SELECT ...)`.
    pub(super) fn list_subquery(&mut self, query: &ast::Query, scope: &Scope) -> Result<Typed> {
        let rows = self.query(query, Some(scope))?;
        let item = with_wide_keys(only_column(&rows)?)?;
        let mut call = self.plans.aggregate_call("array_agg", item.expr)?;
        if !rows.order.is_empty() {
            call = call.order_by(rows.order).build()?;
        }
        let (call, column) = self.plans.named(call, "list");
        let plan = plan::aggregate(rows.plan, Vec::new(), vec![call])?;
        let list =
            Typed { expr: column.into(), data_type: plan.schema().field(0).data_type().clone() };
        let empty = self.call("make_array", Vec::new())?;
        let list = choose(vec![list.expr.clone().is_not_null()], vec![list, empty], "ARRAY")?;
        self.value_of(plan, list)
    }

    /// The subquery that gives `value` of the one row of `plan`.
    fn value_of(&mut self, plan: LogicalPlan, value: Typed) -> Result<Typed> {
        let (output, _) = self.plans.named(value.expr, "value");
        let expr = Expr::ScalarSubquery(subquery(plan::project(plan, vec![output])?));
        Ok(Typed { expr, data_type: value.data_type })
    }

    pub(super) fn exists(&mut self, query: &ast::Query, scope: &Scope) -> Result<Expr> {
        let rows = self.query(query, Some(scope))?;
        Ok(Expr::Exists(Exists::new(subquery(rows.plan), false)))
    }

    pub(super) fn quantified(
        &mut self,
        operand: &ast::Expr,
        op: &BinaryOperator,
        quantifier: Quantifier,
        values: &ast::Expr,
        scope: &Scope,
    ) -> Result<Expr> {
        // All values pass if none fails.
        let comparison = comparison_operator(op)
            .and_then(|op| if quantifier == Quantifier::All { op.negate() } else { Some(op) });
        let Some(op) = comparison else { return refuse(format_args!("`{op}` with ANY or ALL")) };
        let any = match values {
            ast::Expr::Subquery(query) => self.any_row(operand, op, query, scope)?,
            list => self.any_element(operand, op, list, scope)?,
        };
        Ok(if quantifier == Quantifier::All { !any } else { any })
    }

    pub(super) fn any_row(
        &mut self,
        operand: &ast::Expr,
        op: Operator,
        query: &ast::Query,
        scope: &Scope,
    ) -> Result<Expr> {
        let rows = self.query(query, Some(scope))?;
        let operands = match operand {
            ast::Expr::Tuple(row) if rows.visible().count() > 1 => self.exprs(row, scope)?,
            operand => vec![self.expr(operand, scope)?],
        };
        self.any_of(operands, op, rows)
    }

    fn any_of(&mut self, operands: Vec<Typed>, op: Operator, rows: Relation) -> Result<Expr> {
        let values = rows.outputs();
        if values.len() != operands.len() {
            return plan_err!(
                "the subquery must have {} column(s), and has {}",
                operands.len(),
                values.len()
            );
        }
        if operands.len() > 1 && op != Operator::Eq {
            return refuse("comparing a row with ANY or ALL, other than as IN or NOT IN does,");
        }
        let mut keys = Vec::new();
        let mut outputs = Vec::new();
        for (operand, output) in operands.into_iter().zip(values) {
            let (key, value) = comparable(self.fold(operand), output.value)?;
            keys.push(key.expr);
            outputs.push(self.plans.named(value.expr, "value").0);
        }
        let operand = if keys.len() == 1 { keys.remove(0) } else { r#struct().call(keys) };
        let rows = subquery(plan::project(rows.plan, outputs)?);
        Ok(Expr::SetComparison(SetComparison::new(Box::new(operand), rows, op, SetQuantifier::Any)))
    }

    /// `operand op ANY(list)`.
    pub(super) fn any_element(
        &mut self,
        operand: &ast::Expr,
        op: Operator,
        list: &ast::Expr,
        scope: &Scope,
    ) -> Result<Expr> {
        if let ast::Expr::Array(ast::Array { elem: items, named: _ }) = list {
            if op == Operator::Eq && !items.is_empty() {
                return self.in_list(operand, items, scope);
            }
            let operand = self.expr(operand, scope)?;
            let tests = self
                .exprs(items, scope)?
                .into_iter()
                .map(|item| self.compare_copies(&operand, op, &item));
            return Ok(plan::any(tests.collect::<Result<_>>()?));
        }
        let operand = self.expr(operand, scope)?;
        let list = as_list(self.expr(list, scope)?)?;
        if op == Operator::Eq {
            return self.has_element(list, operand);
        }
        let as_outer = |part: &Expr| {
            let Expr::Column(column) = part else { return Ok(None) };
            Ok(scope
                .columns
                .iter()
                .find(|named| named.column == *column)
                .map(|named| named.outer_value().expr))
        };
        let inner_list =
            Typed { expr: plan::replace(list.expr.clone(), as_outer)?, data_type: list.data_type };
        super::forbid_calls(&inner_list.expr, "the list of ANY or ALL")?;
        let elements = self.elements(vec![inner_list], false)?;
        Ok(self.any_of(vec![operand], op, elements)?.or(list.expr.is_null().and(unknown())))
    }

    /// `array_has`, which an index can answer, with SQL's rules for NULL around it.
    fn has_element(&mut self, list: Typed, element: Typed) -> Result<Expr> {
        let is_null = element.expr.clone().is_null();
        let [for_nulls, for_length] = [self.copy(&list)?, self.copy(&list)?];
        let first_null =
            self.call("array_position", vec![for_nulls, Typed::literal(ScalarValue::Null)])?;
        let length =
            cast(self.call("array_length", vec![for_length])?, &arrow::datatypes::DataType::Int64)?;
        let has = self.call("array_has", vec![list, element])?.expr;
        let null_in_nothing = is_null.and(length.expr.eq(lit(0_i64)).is_true());
        Ok(has.or(first_null.expr.is_not_null().and(unknown())).and(!null_in_nothing))
    }
}

fn only_column(rows: &Relation) -> Result<Typed> {
    match &rows.outputs()[..] {
        [output] => Ok(output.value.clone()),
        outputs => plan_err!("a subquery that stands for one value has {} columns", outputs.len()),
    }
}
