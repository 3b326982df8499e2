//! What a part of a filter can ask of secondary indexes.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, FixedSizeList, LargeList, List};
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::Operator::*;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::{BinaryExpr, CastExpr, Column, LikeExpr};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use skipstone_index::key::{Key, KeySet, KeyType, Keys};
use skipstone_index::{Function, Needles, Predicate};
use skipstone_mask::{NullableIndexExprResult, NullableRowAddrMask, RowAddrMask};
use skipstone_table::{FieldPath, Snapshot};

use super::index_expr::Question;
use super::translate::Translator;
use super::{ExprRef, SetTest, TableExpr, literal, plain};

pub(super) struct Ask {
    pub(super) field: FieldPath,
    pub(super) predicate: Predicate,
    /// Whether the predicate is enough to match, or only needed.
    is_sufficient: bool,
    /// Whether NOT applies to all of the above.
    pub(super) negated: bool,
}

impl Ask {
    fn new(field: FieldPath, predicate: Predicate) -> Self {
        Self { field, predicate, is_sufficient: true, negated: false }
    }

    /// What an index's answer to the predicate tells of the filter's part.
    pub(super) fn answer(
        &self,
        mut found: NullableIndexExprResult,
        snapshot: &Snapshot,
    ) -> NullableIndexExprResult {
        if !self.is_sufficient {
            // Only rows that are NULL at both ends are known to be so.
            let nulls = found.lower().null_rows() & found.upper().null_rows();
            found = found
                & NullableIndexExprResult::at_least(NullableRowAddrMask::new(
                    RowAddrMask::allow_nothing(),
                    nulls,
                ));
        }
        if !self.negated {
            return found;
        }
        // Indexes give FALSE where the table has no row, and must agree there too.
        let whole = snapshot.fragments().iter().map(|one| (one.id(), (0..one.rows()).into()));
        !found & NullableIndexExprResult::exact(RowAddrMask::allow(whole.collect()).into())
    }
}

pub(super) fn asks(question: &Question, expr: &ExprRef, on: &Translator) -> Vec<Ask> {
    match question {
        Question::Predicate(field, predicate) => vec![Ask::new(field.clone(), predicate.clone())],
        _ => [function, prefix, text, labels].iter().filter_map(|ask| ask(expr, on)).collect(),
    }
}

/// The field that `expr` is, under any cast that keeps its keys or those of its items.
fn field(expr: &ExprRef, on: &Translator) -> Option<FieldPath> {
    fn keeps_keys(from: &DataType, to: &DataType) -> bool {
        match (plain(from), plain(to)) {
            (List(from) | LargeList(from) | FixedSizeList(from, _), List(to) | LargeList(to)) => {
                keeps_keys(from.data_type(), to.data_type())
            }
            (from, DataType::Int64) => from.is_integer() && *from != DataType::UInt64,
            (from, to) => {
                from == to || (KeyType::of(from), KeyType::of(to)) == (KeyType::Text, KeyType::Text)
            }
        }
    }
    let Some(cast) = expr.downcast_ref::<CastExpr>() else { return on.field(expr) };
    let field = on.field(cast.expr())?;
    keeps_keys(field.data_type(on.table), cast.cast_type()).then_some(field)
}

/// A LIKE with more than a prefix, or a test of keys under a cast.
fn prefix(expr: &ExprRef, on: &Translator) -> Option<Ask> {
    let SetTest { operand, keys, is_sufficient, has_null: false, negated } =
        SetTest::new(expr, &on.conjunct.schema)?
    else {
        return None;
    };
    // A pattern that starts with a wildcard rules out no key.
    (is_sufficient || keys != KeySet::with_prefix(b"")).then_some(())?;
    Some(Ask { field: field(operand, on)?, predicate: Predicate::In(keys), is_sufficient, negated })
}

fn text(expr: &ExprRef, on: &Translator) -> Option<Ask> {
    let string = |expr| literal(expr)?.try_as_str()?;
    let (operand, needles, negated) = if let Some(like) = expr.downcast_ref::<LikeExpr>() {
        (like.expr(), Needles::of_like(string(like.pattern())?), like.negated())
    } else if let Some(binary) = expr.downcast_ref::<BinaryExpr>()
        && *binary.op() == Eq
    {
        before_change_of_case(binary.left())?;
        (binary.left(), Needles::Text(string(binary.right())?.into()), false)
    } else if let Some(binary) = expr.downcast_ref::<BinaryExpr>() {
        let negated = matches!(binary.op(), RegexNotMatch | RegexNotIMatch);
        let is_regex = negated || matches!(binary.op(), RegexMatch | RegexIMatch);
        (binary.left(), Needles::of_regex(string(binary.right()).filter(|_| is_regex)?), negated)
    } else {
        let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
        let keeps_syntax = |flags| {
            string(flags).is_some_and(|flags| flags.chars().all(|flag| "imsU".contains(flag)))
        };
        match (call.name(), call.args()) {
            ("contains" | "starts_with" | "ends_with", [operand, needle]) => {
                (operand, Needles::Text(string(needle)?.into()), false)
            }
            ("regexp_like", [operand, pattern, flags @ ..]) if flags.iter().all(keeps_syntax) => {
                (operand, Needles::of_regex(string(pattern)?), false)
            }
            _ => return None,
        }
    };
    let (operand, needles) = match before_change_of_case(operand) {
        Some(original) => (original, needles.before_change_of_case()),
        None => (operand, needles),
    };
    Some(Ask { negated, ..Ask::new(field(operand, on)?, Predicate::Matches(needles)) })
}

/// The `x` of `lower(x)` or `upper(x)`.
fn before_change_of_case(expr: &ExprRef) -> Option<&ExprRef> {
    let to_text =
        expr.downcast_ref::<CastExpr>().filter(|it| KeyType::of(it.cast_type()) == KeyType::Text);
    let call = to_text.map_or(expr, CastExpr::expr).downcast_ref::<ScalarFunctionExpr>()?;
    call.args().first().filter(|_| matches!(call.name(), "lower" | "upper"))
}

fn labels(expr: &ExprRef, on: &Translator) -> Option<Ask> {
    let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
    let (lists, wanted) = match (call.name(), call.args()) {
        ("array_has_any", [wanted, lists]) if literal(wanted).is_some() => {
            (lists, literal(wanted)?)
        }
        ("array_has" | "array_has_any" | "array_has_all", [lists, wanted]) => {
            (lists, literal(wanted)?)
        }
        _ => return None,
    };
    let (List(item) | LargeList(item) | FixedSizeList(item, _)) =
        lists.data_type(&on.conjunct.schema).ok()?
    else {
        return None;
    };
    let wanted = match wanted {
        _ if wanted.is_null() => return None,
        _ if call.name() == "array_has" => wanted.to_array().ok()?,
        ScalarValue::List(list) => list.value(0),
        ScalarValue::LargeList(list) => list.value(0),
        ScalarValue::FixedSizeList(list) => list.value(0),
        _ => return None,
    };
    let keys = Keys::from_array(&wanted)
        .ok()
        .filter(|_| plain(wanted.data_type()) == plain(item.data_type()))?;
    // These functions have rules of their own for NULL, the zeros and an empty list.
    let key_type = KeyType::of(item.data_type());
    let is_plain = |key: &Key| key_type.equal_keys(key) == (key.clone(), key.clone());
    let keys: Vec<_> = (0..wanted.len())
        .map(|nth| keys.get(nth).filter(is_plain))
        .collect::<Option<_>>()
        .filter(|_| !wanted.is_empty())?;
    Some(Ask::new(
        field(lists, on)?,
        if call.name() == "array_has_all" {
            Predicate::HasAll(keys)
        } else {
            Predicate::HasAny(keys)
        },
    ))
}

/// Any deterministic expression of one field.
fn function(expr: &ExprRef, on: &Translator) -> Option<Ask> {
    let mut fields = Vec::new();
    let mut is_alone = !is_volatile(expr);
    let renumber = |part: ExprRef| {
        // It sees whether its input may be NULL.
        is_alone &= part
            .downcast_ref::<ScalarFunctionExpr>()
            .is_none_or(|call| call.name() != "arrow_field");
        let Some(field) = on.field(&part) else {
            is_alone &= !part.is::<Column>();
            return Ok(Transformed::no(part));
        };
        fields.push((field, part.return_field(&on.conjunct.schema)?));
        Ok(Transformed::yes(Arc::new(Column::new("", 0)) as ExprRef))
    };
    let alone = expr.clone().transform_down(renumber).ok()?.data;
    let (field, input) = fields
        .pop()
        .filter(|(last, _)| is_alone && fields.iter().all(|(other, _)| other == last))?;
    let schema =
        arrow::datatypes::Schema::new([Arc::new(input.as_ref().clone().with_nullable(true))]);
    let function = TableExpr::new(&alone, &schema, &[field.column])?;
    Some(Ask::new(field, Predicate::Function(Arc::new(function))))
}

impl Function for TableExpr {
    fn run(&self, values: ArrayRef) -> Option<BooleanArray> {
        let rows = values.len();
        let truths = self.evaluate(&self.batch(vec![values], rows).ok()?).ok()?;
        Some(cast(&truths, &DataType::Boolean).ok()?.as_boolean().clone())
    }
}
