//! Operators with one operand or two.

use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::{Expr, Like, Operator, binary_expr};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, UnaryOperator, Value};
use skipstone_exact::{Typed, arithmetic, cast, negate};
use skipstone_json::Function;

use super::literal::number_literal;
use super::shift::shift;
use crate::bind::Binder;
use crate::bind::scope::Scope;
use crate::error::refuse;
use crate::plan::not;
use crate::types::{
    INTERVAL, boolean, common_type, element_type, number, plain, type_name, untyped_text,
};

impl Binder<'_> {
    pub(super) fn unary(
        &mut self,
        op: &UnaryOperator,
        operand: &ast::Expr,
        scope: &Scope,
    ) -> Result<Typed> {
        use UnaryOperator::*;
        match op {
            Not => Ok(boolean(not(self.condition(operand, scope, "NOT")?))),
            // The least integer has no positive twin.
            Minus
                if let ast::Expr::Value(literal) = operand
                    && let Value::Number(digits, false) = &literal.value =>
            {
                number_literal(&format!("-{digits}"))
            }
            Minus => {
                let negated = negate(self.expr(operand, scope)?)?;
                Ok(self.fold(negated))
            }
            Plus => {
                let value = self.expr(operand, scope)?;
                match plain(&value.data_type) {
                    DataType::Null | DataType::Interval(_) | DataType::Duration(_) => Ok(value),
                    other if other.is_numeric() => Ok(value),
                    other => plan_err!("a sign needs a number, not {}", type_name(other)),
                }
            }
            BitwiseNot => {
                let value = self.expr(operand, scope)?;
                let is_unsigned = value.data_type.is_unsigned_integer();
                let all_ones = ScalarValue::max(&value.data_type).filter(|_| is_unsigned);
                bitwise(
                    value,
                    Operator::BitwiseXor,
                    Typed::literal(all_ones.unwrap_or(ScalarValue::Int8(Some(-1)))),
                )
            }
            AtDashAt | BangNot | DoubleAt | Hash | PGAbs | PGCubeRoot | PGPostfixFactorial
            | PGPrefixFactorial | PGSquareRoot | QuestionDash | QuestionPipe => {
                refuse(format_args!("the operator `{op}`"))
            }
        }
    }

    pub(super) fn binary(
        &mut self,
        left: &ast::Expr,
        op: &BinaryOperator,
        right: &ast::Expr,
        scope: &Scope,
    ) -> Result<Typed> {
        if let Some(op) = comparison_operator(op) {
            return self.comparison(left, op, right, scope).map(boolean);
        }
        let left = self.expr(left, scope)?;
        let right = self.expr(right, scope)?;
        self.apply_operator(left, op, right)
    }

    fn apply_operator(&mut self, left: Typed, op: &BinaryOperator, right: Typed) -> Result<Typed> {
        use BinaryOperator::*;
        match op {
            And => Ok(boolean(
                super::as_condition(left, "AND")?.and(super::as_condition(right, "AND")?),
            )),
            Or => {
                Ok(boolean(super::as_condition(left, "OR")?.or(super::as_condition(right, "OR")?)))
            }
            Plus => self.arithmetic(left, Operator::Plus, right),
            Minus => self.arithmetic(left, Operator::Minus, right),
            Multiply => self.arithmetic(left, Operator::Multiply, right),
            Divide | DuckIntegerDivide => self.arithmetic(left, Operator::Divide, right),
            Modulo => self.arithmetic(left, Operator::Modulo, right),
            PGExp => self.call("power", vec![left, right]),
            BitwiseAnd => bitwise(left, Operator::BitwiseAnd, right),
            BitwiseOr => bitwise(left, Operator::BitwiseOr, right),
            Xor | PGBitwiseXor => bitwise(left, Operator::BitwiseXor, right),
            PGBitwiseShiftLeft => shift(left, Operator::BitwiseShiftLeft, right),
            PGBitwiseShiftRight => shift(left, Operator::BitwiseShiftRight, right),
            StringConcat => self.concatenate(left, right),
            PGStartsWith => self.call("starts_with", vec![left, right]),
            Arrow => self.call(Function::ARROW, vec![left, right]),
            LongArrow => self.call(Function::LONG_ARROW, vec![left, right]),
            AtArrow => self.call("array_has_all", vec![left, right]),
            ArrowAt => self.call("array_has_all", vec![right, left]),
            PGOverlap => self.call("array_has_any", vec![left, right]),
            PGRegexMatch => regex_match(left, Operator::RegexMatch, right),
            PGRegexIMatch => regex_match(left, Operator::RegexIMatch, right),
            PGRegexNotMatch => regex_match(left, Operator::RegexNotMatch, right),
            PGRegexNotIMatch => regex_match(left, Operator::RegexNotIMatch, right),
            PGLikeMatch | PGILikeMatch | PGNotLikeMatch | PGNotILikeMatch => {
                let negated = matches!(op, PGNotLikeMatch | PGNotILikeMatch);
                let case_insensitive = matches!(op, PGILikeMatch | PGNotILikeMatch);
                Ok(boolean(Expr::Like(Like {
                    negated,
                    case_insensitive,
                    ..super::pattern::like(left, right)?
                })))
            }
            // The comparisons, and `^` as an exclusive or, never come here.
            Gt
            | Lt
            | GtEq
            | LtEq
            | Spaceship
            | Eq
            | NotEq
            | BitwiseXor
            | MyIntegerDivide
            | Match
            | Regexp
            | Glob
            | Custom(_)
            | HashArrow
            | HashLongArrow
            | AtAt
            | HashMinus
            | AtQuestion
            | Question
            | QuestionAnd
            | QuestionPipe
            | PGCustomBinaryOperator(_)
            | Overlaps
            | DoubleHash
            | LtDashGt
            | AndLt
            | AndGt
            | LtLtPipe
            | PipeGtGt
            | AndLtPipe
            | PipeAndGt
            | LtCaret
            | GtCaret
            | QuestionHash
            | QuestionDash
            | QuestionDashPipe
            | QuestionDoublePipe
            | At
            | TildeEq
            | Assignment => refuse(format_args!("the operator `{op}`")),
        }
    }

    pub(super) fn arithmetic(&mut self, left: Typed, op: Operator, right: Typed) -> Result<Typed> {
        let left = as_operand(left, &right.data_type)?;
        let right = as_operand(right, &left.data_type)?;
        let is_constant = left.expr.as_literal().is_some() && right.expr.as_literal().is_some();
        let result = arithmetic(left, op, right)?;
        Ok(if is_constant { self.fold(result) } else { result })
    }

    fn concatenate(&mut self, left: Typed, right: Typed) -> Result<Typed> {
        let name = match (depth(&left.data_type), depth(&right.data_type)) {
            (0, 0) => return concatenate_text(left, right),
            _ if left.data_type.is_null() || right.data_type.is_null() => "array_concat",
            (left, right) if left > right => "array_append",
            (left, right) if left < right => "array_prepend",
            _ => "array_concat",
        };
        self.call(name, vec![left, right])
    }
}

pub(super) fn comparison_operator(op: &BinaryOperator) -> Option<Operator> {
    Some(match op {
        BinaryOperator::Eq => Operator::Eq,
        BinaryOperator::NotEq => Operator::NotEq,
        BinaryOperator::Lt => Operator::Lt,
        BinaryOperator::LtEq => Operator::LtEq,
        BinaryOperator::Gt => Operator::Gt,
        BinaryOperator::GtEq => Operator::GtEq,
        BinaryOperator::Spaceship => Operator::IsNotDistinctFrom,
        _ => return None,
    })
}

/// Gives a quoted literal the type that it must have beside `other` in arithmetic.
fn as_operand(value: Typed, other: &DataType) -> Result<Typed> {
    let Some(text) = untyped_text(&value) else { return Ok(value) };
    if let Some(number) = number(text) {
        return Ok(Typed::literal(number));
    }
    match (plain(other), skipstone_exact::cast_value(&text.into(), &INTERVAL)) {
        (time, Ok(interval)) if time.is_temporal() => Ok(Typed::literal(interval)),
        (DataType::Interval(_), Err(_)) => {
            cast(value, &DataType::Timestamp(arrow::datatypes::TimeUnit::Microsecond, None))
        }
        (other, _) => cast(value, other),
    }
}

pub(super) fn bitwise(left: Typed, op: Operator, right: Typed) -> Result<Typed> {
    let data_type = match plain(&common_type([&left, &right], &format!("`{op}`"))?) {
        DataType::Null => DataType::Int64,
        integer if integer.is_integer() => integer.clone(),
        other => return plan_err!("`{op}` needs integers, not {}", type_name(other)),
    };
    Ok(Typed {
        expr: binary_expr(cast(left, &data_type)?.expr, op, cast(right, &data_type)?.expr),
        data_type,
    })
}

fn regex_match(text: Typed, op: Operator, pattern: Typed) -> Result<Typed> {
    let like = super::pattern::like(text, pattern)?;
    Ok(boolean(binary_expr(*like.expr, op, *like.pattern)))
}

/// How many lists deep the values of `data_type` are.
pub(super) fn depth(data_type: &DataType) -> usize {
    std::iter::successors(element_type(data_type), |element| element_type(element)).count()
}

fn concatenate_text(left: Typed, right: Typed) -> Result<Typed> {
    let sides = [plain(&left.data_type), plain(&right.data_type)];
    let data_type = if sides.iter().all(|side| side.is_binary() || side.is_null())
        && sides != [&DataType::Null; 2]
    {
        DataType::Binary
    } else {
        [DataType::Utf8View, DataType::LargeUtf8]
            .into_iter()
            .find(|text| sides.contains(&text))
            .unwrap_or(DataType::Utf8)
    };
    let expr = binary_expr(
        cast(left, &data_type)?.expr,
        Operator::StringConcat,
        cast(right, &data_type)?.expr,
    );
    Ok(Typed { expr, data_type })
}
