//! Which expressions may raise an error, and so must not run on more rows than SQL gives them.

use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{Expr, Operator};
use skipstone_exact::{CheckedArithmetic, ExactCast};

use super::contains;

const NEVER_FAIL: [&str; 14] = [
    super::GROUP,
    "array_has",
    "array_has_all",
    "array_has_any",
    "character_length",
    "coalesce",
    "contains",
    "ends_with",
    "get_field",
    "isnan",
    "lower",
    "map_extract_value",
    "starts_with",
    "upper",
];

const ONLY_OVERFLOW: [&str; 7] =
    ["abs", "ceil", "date_bin", "date_part", "date_trunc", "floor", "round"];

/// Whether `expr` may raise an error on some row.
pub(crate) fn can_fail(expr: &Expr) -> bool {
    fails(expr, call_can_fail)
}

/// Whether `expr` may raise an error on ordinary values. To hold back a filter that can merely overflow would
/// cost its scan the indexes, and neither DuckDB nor PostgreSQL does.
pub fn needs_guard(expr: &Expr) -> bool {
    fails(expr, |call| call_can_fail(call) && !only_overflows(call))
}

fn fails(expr: &Expr, call_fails: impl Fn(&ScalarFunction) -> bool) -> bool {
    contains(expr, |part| match part {
        Expr::BinaryExpr(binary) => divides_by_variable(binary.op, &binary.right),
        Expr::ScalarFunction(call) => call_fails(call),
        Expr::HigherOrderFunction(_) => true,
        _ => false,
    })
}

fn call_can_fail(call: &ScalarFunction) -> bool {
    !NEVER_FAIL.contains(&call.name()) && !ExactCast::of(&call.func).is_some_and(ExactCast::is_try)
}

fn only_overflows(call: &ScalarFunction) -> bool {
    if let Some(arithmetic) = CheckedArithmetic::of(&call.func) {
        return !call.args.last().is_some_and(|by| divides_by_variable(arithmetic.operator(), by));
    }
    match ExactCast::of(&call.func) {
        Some(cast) => {
            cast.source().is_temporal() || cast.target().is_floating() && cast.keeps_order()
        }
        None => ONLY_OVERFLOW.contains(&call.name()),
    }
}

fn divides_by_variable(operator: Operator, right: &Expr) -> bool {
    matches!(operator, Operator::Divide | Operator::Modulo) && right.as_literal().is_none()
}
