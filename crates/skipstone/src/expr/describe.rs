//! Expressions as people would write them.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_expr::expressions::{
    BinaryExpr, InListExpr, Literal, NegativeExpr, UnKnownColumn,
};
use datafusion::physical_expr_common::physical_expr::fmt_sql;
use skipstone_exact::type_name;

use super::{Cast, ExprRef, Operation};

/// An IN list shows at most this many of its values.
const LISTED: usize = 8;

/// DataFusion's own SQL form prints a timestamp as a bare number, and a string without quotes.
pub(crate) fn describe(expr: &ExprRef) -> String {
    let spell = |expr: ExprRef| {
        let text = if let Some(literal) = expr.downcast_ref::<Literal>() {
            literal_text(literal.value())
        } else if let Some(list) = expr.downcast_ref::<InListExpr>() {
            let mut values: Vec<_> = list.list().iter().take(LISTED).map(describe).collect();
            values
                .extend((list.len() > LISTED).then(|| format!("and {} more", list.len() - LISTED)));
            let not = if list.negated() { "NOT " } else { "" };
            format!("{} {not}IN ({})", describe(list.expr()), values.join(", "))
        } else if let Some(operation) = Operation::of(&expr) {
            operation_text(&operation)
        } else if let Some(sign) = expr.downcast_ref::<NegativeExpr>() {
            format!("(- {})", operand_text(sign.arg(), u8::MAX))
        } else if let Some(text) = cast_text(&expr) {
            text
        } else {
            return Ok(Transformed::no(expr));
        };
        Ok(Transformed::yes(std::sync::Arc::new(UnKnownColumn::new(&text)) as ExprRef))
    };
    let spelled =
        expr.clone().transform_down(spell).map_or_else(|_| expr.clone(), |done| done.data);
    fmt_sql(&*spelled).to_string()
}

fn operation_text(operation: &Operation) -> String {
    let Operation { left, op, right } = operation;
    let precedence = op.precedence();
    format!("{} {op} {}", operand_text(left, precedence), operand_text(right, precedence + 1))
}

/// In parentheses, if its operator binds less tightly than `least`.
fn operand_text(operand: &ExprRef, least: u8) -> String {
    let other = || operand.downcast_ref::<BinaryExpr>().map(|binary| *binary.op());
    match Operation::of(operand).map(|operation| operation.op).or_else(other) {
        Some(op) if op.precedence() < least => format!("({})", describe(operand)),
        _ => describe(operand),
    }
}

fn cast_text(expr: &ExprRef) -> Option<String> {
    let Cast { operand, target, is_try } = Cast::of(expr)?;
    let name = if is_try { "TRY_CAST" } else { "CAST" };
    Some(format!("{name}({} AS {})", describe(operand), type_name(target)))
}

fn literal_text(value: &ScalarValue) -> String {
    let shown = value.to_array().ok().filter(|_| !value.is_null());
    let shown = shown.and_then(|array| arrow::util::display::array_value_to_string(&array, 0).ok());
    let is_negative = match value {
        ScalarValue::Float16(Some(float)) => float.is_sign_negative(),
        ScalarValue::Float32(Some(float)) => float.is_sign_negative(),
        ScalarValue::Float64(Some(float)) => float.is_sign_negative(),
        _ => false,
    };
    match (shown, value.data_type()) {
        (None, _) => value.to_string(),
        (Some(text), _) if is_negative && text == "NaN" => "-NaN".into(),
        (Some(text), plain) if plain.is_numeric() || plain == DataType::Boolean => text,
        (Some(text), _) => format!("'{}'", text.replace('\'', "''")),
    }
}
