//! CASE, and the functions that are short for one.

use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::expr::Case;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use datafusion::sql::sqlparser::ast::{self, CaseWhen};
use skipstone_exact::Typed;

use super::as_condition;
use crate::bind::Binder;
use crate::bind::scope::Scope;
use crate::plan::{all, case};
use crate::types::{has_own_order, plain, unify, with_wide_keys};

impl Binder<'_> {
    pub(super) fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[CaseWhen],
        otherwise: Option<&ast::Expr>,
        scope: &Scope,
    ) -> Result<Typed> {
        let operand = operand.map(|sql| self.expr(sql, scope)).transpose()?;
        let mut conditions = Vec::new();
        let mut results = Vec::new();
        for CaseWhen { condition, result } in branches {
            let when = self.expr(condition, scope)?;
            conditions.push(match &operand {
                Some(operand) => self.compare_copies(operand, Operator::Eq, &when)?,
                None => as_condition(when, "WHEN")?,
            });
            results.push(self.expr(result, scope)?);
        }
        results.push(otherwise.map_or(Ok(null()), |sql| self.expr(sql, scope))?);
        let mut choice = choose(conditions, results, "CASE")?;
        if let (Some(operand), Expr::Case(case)) = (operand, &mut choice.expr) {
            restore_operand(case, operand);
        }
        Ok(choice)
    }

    /// `None` unless `name` is that of a choice.
    pub(super) fn choice(&mut self, name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
        let (conditions, results) = match (name, arguments) {
            ("coalesce", [tried @ .., _]) | ("ifnull" | "nvl", [tried @ .., _])
                if name == "coalesce" || tried.len() == 1 =>
            {
                let present = tried.iter().map(|value| Ok(self.copy(value)?.expr.is_not_null()));
                (present.collect::<Result<_>>()?, arguments.to_vec())
            }
            ("nvl2", [tried, results @ ..]) if results.len() == 2 => {
                (vec![tried.expr.clone().is_not_null()], results.to_vec())
            }
            ("if", [condition, results @ ..]) if results.len() == 2 => {
                (vec![as_condition(condition.clone(), "`if`")?], results.to_vec())
            }
            ("nullif", [value, other]) => (
                vec![self.compare_copies(value, Operator::Eq, other)?],
                vec![null(), value.clone()],
            ),
            ("greatest" | "least", _)
                if arguments.iter().any(|value| has_own_order(&value.data_type)) =>
            {
                let beats = if name == "least" { Operator::LtEq } else { Operator::GtEq };
                (self.is_extreme(arguments, beats)?, arguments.to_vec())
            }
            ("coalesce" | "ifnull" | "nvl" | "nvl2" | "if" | "nullif", _) => {
                return plan_err!("`{name}` does not take {} argument(s)", arguments.len());
            }
            _ => return Ok(None),
        };
        choose(conditions, results, &format!("`{name}`")).map(Some)
    }

    /// For each of `values` but the last, whether it beats all later ones that are not NULL.
    fn is_extreme(&mut self, mut values: &[Typed], beats: Operator) -> Result<Vec<Expr>> {
        let mut conditions = Vec::new();
        while let [value, later @ ..] = values
            && !later.is_empty()
        {
            let mut terms = Vec::new();
            for other in later {
                let is_absent = self.copy(other)?.expr.is_null();
                terms.push(is_absent.or(self.compare_copies(value, beats, other)?));
            }
            conditions.push(all(terms));
            values = later;
        }
        Ok(conditions)
    }
}

fn null() -> Typed {
    Typed::literal(ScalarValue::Null)
}

/// There is a result for each condition, and a last one for the rows that meet none.
pub(super) fn choose(conditions: Vec<Expr>, results: Vec<Typed>, what: &str) -> Result<Typed> {
    let results = unify(results, what)?.into_iter().map(with_wide_keys);
    let mut results: Vec<_> = results.collect::<Result<_>>()?;
    let otherwise = results.pop().unwrap_or_else(null);
    if results.is_empty() {
        return Ok(otherwise);
    }
    let branches = conditions.into_iter().zip(results.into_iter().map(|result| result.expr));
    Ok(Typed { expr: case(branches.collect(), otherwise.expr), data_type: otherwise.data_type })
}

/// Turns `CASE WHEN x = 1` back into `CASE x WHEN 1`, which computes `x` once and looks it up.
fn restore_operand(case: &mut Case, operand: Typed) {
    let value = |(when, _): &(Box<Expr>, _)| match &**when {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right })
            if **left == operand.expr =>
        {
            Some(right.clone())
        }
        _ => None,
    };
    let values: Option<Vec<_>> = case.when_then_expr.iter().map(value).collect();
    // That form tells the two zeros of a float apart.
    let compares_plainly =
        !plain(&operand.data_type).is_floating() && !operand.data_type.is_nested();
    if let Some(values) = values.filter(|_| compares_plainly) {
        case.when_then_expr.iter_mut().zip(values).for_each(|((when, _), value)| *when = value);
        case.expr = Some(Box::new(operand.expr));
    }
}
