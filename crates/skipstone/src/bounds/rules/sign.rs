//! Negation, `abs` and `isnan`.

use arrow::datatypes::i256;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::NegativeExpr;
use skipstone_index::key::{Key, KeyType};

use crate::bounds::Compiler;
use crate::bounds::call::Shape;
use crate::bounds::values::{Span, nan_sign};
use crate::expr::ExprRef;

#[derive(Debug)]
struct Negation;

/// It only rises or only falls on either side of zero.
#[derive(Debug)]
struct Absolute(KeyType);

/// It is constant on a span, since a span is all NaN or has none.
#[derive(Debug)]
struct IsNan;

pub(super) fn shape(compiler: &Compiler, expr: &ExprRef) -> Option<Box<dyn Shape>> {
    if expr.is::<NegativeExpr>() {
        return Some(Box::new(Negation));
    }
    let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
    match (call.name(), call.args()) {
        ("abs", [operand]) => Some(Box::new(Absolute(KeyType::of(&compiler.data_type(operand)?)))),
        ("isnan", [_]) => Some(Box::new(IsNan)),
        _ => None,
    }
}

impl Shape for Negation {
    /// The least integer is its own negation, and then the results do not fall.
    fn accepts(&self, first: &Key, last: &Key) -> bool {
        first > last
    }
}

impl Shape for Absolute {
    fn cover(&self, _: usize, span: Span) -> Option<Vec<Span>> {
        split_at_zero(self.0, span)
    }
}

impl Shape for IsNan {}

pub(super) fn zero(key_type: KeyType) -> Option<Key> {
    match key_type {
        KeyType::Unordered | KeyType::Text | KeyType::Binary => None,
        KeyType::Unsigned => Some(Key::Narrow(i64::MIN)),
        KeyType::Wide => Some(Key::Wide(i256::ZERO)),
        _ => Some(Key::Narrow(0)),
    }
}

/// Spans of one sign each that cover `span`. Of floats, each zero and infinity stands alone.
pub(super) fn split_at_zero(key_type: KeyType, span: Span) -> Option<Vec<Span>> {
    let zero = zero(key_type)?;
    let parts = match key_type.positive_nans() {
        Some(_) if nan_sign(key_type, &span.min).is_some() => return Some(vec![span]),
        Some(nans) => {
            let infinity = nans.start() - 1;
            let positive = [(0, 0), (1, infinity - 1), (infinity, infinity)];
            positive
                .into_iter()
                .flat_map(|(min, max)| [Span::narrow(!max, !min), Span::narrow(min, max)])
                .collect()
        }
        None => vec![
            Span { min: span.min.clone(), max: zero.clone() },
            Span { min: zero, max: span.max.clone() },
        ],
    };
    let clip = |part: Span| Span {
        min: part.min.max(span.min.clone()),
        max: part.max.min(span.max.clone()),
    };
    Some(parts.into_iter().map(clip).filter(|part| part.min <= part.max).collect())
}
