//! Recognises the tests that ask whether a value is in a set of keys.

use arrow::datatypes::{DataType, Schema};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::{BinaryExpr, InListExpr, LikeExpr};
use skipstone_index::key::{Comparison, Key, KeySet, KeyType, Keys};

use super::{ExprRef, literal, plain};

/// A test that is NULL on NULL, and otherwise turns on whether `operand` is among `keys`.
pub(crate) struct SetTest<'a> {
    pub(crate) operand: &'a ExprRef,
    pub(crate) keys: KeySet,
    /// Whether being in the set is enough to match, or only needed.
    pub(crate) is_sufficient: bool,
    /// Whether a value outside the set gives NULL and not FALSE, as a NULL in an IN list makes it.
    pub(crate) has_null: bool,
    /// Whether NOT applies to all of the above.
    pub(crate) negated: bool,
}

impl<'a> SetTest<'a> {
    pub(crate) fn new(expr: &'a ExprRef, schema: &Schema) -> Option<Self> {
        if let Some(binary) = expr.downcast_ref::<BinaryExpr>() {
            return match (literal(binary.left()), literal(binary.right())) {
                (_, Some(value)) => Self::compare(binary.left(), *binary.op(), value, schema),
                (Some(value), _) => {
                    Self::compare(binary.right(), binary.op().swap()?, value, schema)
                }
                _ => None,
            };
        }
        if let Some(list) = expr.downcast_ref::<InListExpr>() {
            return Self::in_list(list, schema);
        }
        if let Some(like) = expr.downcast_ref::<LikeExpr>().filter(|like| !like.case_insensitive())
        {
            let test = Self::like(like.expr(), literal(like.pattern())?.try_as_str()??, schema)?;
            return Some(Self { negated: like.negated(), ..test });
        }
        let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
        let ("starts_with", [operand, prefix]) = (call.name(), call.args()) else {
            return None;
        };
        let keys = KeySet::with_prefix(literal(prefix)?.try_as_str()??.as_bytes());
        is_text(operand, schema).then(|| Self::plain(operand, keys))
    }

    /// Whether no row can pass all of `tests`, because they ask one operand for different values.
    pub(crate) fn exclude_each_other(tests: impl Iterator<Item = Self>) -> bool {
        let mut asked: Vec<(&ExprRef, KeySet)> = Vec::new();
        for test in tests {
            let keys = match (test.negated, test.is_sufficient) {
                (false, _) => test.keys,
                (true, true) => !test.keys,
                (true, false) => continue,
            };
            match asked.iter_mut().find(|(operand, _)| *operand == test.operand) {
                Some((_, all)) => *all = all.intersect(&keys),
                None => asked.push((test.operand, keys)),
            }
        }
        asked.iter().any(|(_, keys)| keys.is_empty())
    }

    pub(crate) fn compare(
        operand: &'a ExprRef,
        op: Operator,
        value: &ScalarValue,
        schema: &Schema,
    ) -> Option<Self> {
        let comparison = match op {
            Operator::Eq => Comparison::Equal,
            Operator::NotEq => Comparison::NotEqual,
            Operator::Lt => Comparison::Less,
            Operator::LtEq => Comparison::LessOrEqual,
            Operator::Gt => Comparison::Greater,
            Operator::GtEq => Comparison::GreaterOrEqual,
            _ => return None,
        };
        let data_type = operand.data_type(schema).ok()?;
        let key_type = KeyType::of(&data_type);
        Some(match key(value, &data_type)? {
            Some(key) => Self::plain(operand, KeySet::compare(key_type, comparison, &key)),
            None => Self { has_null: true, ..Self::plain(operand, KeySet::any_of(key_type, [])) },
        })
    }

    fn plain(operand: &'a ExprRef, keys: KeySet) -> Self {
        Self { operand, keys, is_sufficient: true, has_null: false, negated: false }
    }

    fn in_list(list: &'a InListExpr, schema: &Schema) -> Option<Self> {
        let data_type = list.expr().data_type(schema).ok().filter(|_| !list.is_empty())?;
        let keys = list.list().iter().map(|item| key(literal(item)?, &data_type));
        let keys: Vec<_> = keys.collect::<Option<_>>()?;
        let has_null = keys.contains(&None);
        let keys = KeySet::any_of(KeyType::of(&data_type), keys.into_iter().flatten());
        Some(Self { has_null, negated: list.negated(), ..Self::plain(list.expr(), keys) })
    }

    /// Whatever matches starts with the pattern's text before its first wildcard.
    fn like(operand: &'a ExprRef, pattern: &str, schema: &Schema) -> Option<Self> {
        let mut prefix = String::new();
        let mut rest = pattern;
        loop {
            let mut chars = rest.chars();
            match chars.next() {
                None | Some('%' | '_') => break,
                Some('\\') => match chars.next() {
                    Some(escaped @ ('%' | '_' | '\\')) => prefix.push(escaped),
                    _ => break,
                },
                Some(other) => prefix.push(other),
            }
            rest = chars.as_str();
        }
        let keys = match rest {
            "" => KeySet::any_of(KeyType::Text, [Key::Bytes(prefix.into_bytes())]),
            _ => KeySet::with_prefix(prefix.as_bytes()),
        };
        let is_sufficient = rest.chars().all(|wildcard| wildcard == '%');
        is_text(operand, schema).then(|| Self { is_sufficient, ..Self::plain(operand, keys) })
    }
}

fn is_text(operand: &ExprRef, schema: &Schema) -> bool {
    operand.data_type(schema).is_ok_and(|data_type| KeyType::of(&data_type) == KeyType::Text)
}

/// The key of `value`, which a NULL lacks. `None` unless it has the operand's own, ordered type:
/// the keys of two types, such as timestamps of different units, do not compare.
fn key(value: &ScalarValue, operand: &DataType) -> Option<Option<Key>> {
    if plain(&value.data_type()) != plain(operand) || KeyType::of(operand) == KeyType::Unordered {
        return None;
    }
    Some(Keys::from_array(&value.to_array().ok()?).ok()?.get(0))
}
