//! Comparisons that lose no digit of either side.

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::TimeUnit;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use skipstone_exact::{Typed, arithmetic, cast, cast_value};

use super::common::{supertype, type_beside};
use super::fit::{Fit, fit, nanos_in_a_step};
use super::{canonical, compare_alike, has_other_forms, plain, type_name, unknown, untyped_text};
use crate::plan::{can_fail, chain};

/// `left op right`, where `op` is a comparison or `IS [NOT] DISTINCT FROM`.
pub(crate) fn compare(left: Typed, op: Operator, right: Typed) -> Result<Expr> {
    let left_yields = untyped_text(&left).is_some()
        || left.expr.as_literal().is_some() && right.expr.as_literal().is_none();
    let (left, op, right) = match op.swap() {
        Some(swapped) if left_yields => (right, swapped, left),
        _ => (left, op, right),
    };
    let Some(place) = place_literal(&right, &left.data_type)? else {
        let (left, right) = comparable(left, right)?;
        return Ok(compare_alike(left.expr, op, right.expr, &left.data_type));
    };
    let operand = left.expr;
    Ok(match (place, op) {
        (Fit::Equal(value), _) => compare_alike(operand, op, lit(value), &left.data_type),
        // The operand still runs, since a value that it fails to compute might have been equal.
        (_, Operator::IsDistinctFrom) if can_fail(&operand) => {
            false_unless_null(operand).is_not_true()
        }
        (_, Operator::IsNotDistinctFrom) if can_fail(&operand) => {
            false_unless_null(operand).is_true()
        }
        (_, Operator::IsDistinctFrom) => lit(true),
        (_, Operator::IsNotDistinctFrom) => lit(false),
        (Fit::Above(floor), Operator::Lt | Operator::LtEq) => operand.lt_eq(lit(floor)),
        (Fit::Above(floor), Operator::Gt | Operator::GtEq) => operand.gt(lit(floor)),
        (_, Operator::NotEq | Operator::Gt | Operator::GtEq) => operand.is_not_null().or(unknown()),
        _ => false_unless_null(operand),
    })
}

/// `operand IN (items)`. `copy` gives the operand again, for items that need it in another type.
pub(crate) fn in_list(
    operand: Typed,
    items: Vec<Typed>,
    mut copy: impl FnMut(&Typed) -> Result<Typed>,
) -> Result<Expr> {
    let mut own_type = Vec::new();
    let mut other_types: Vec<(Expr, Vec<Expr>)> = Vec::new();
    let mut tests = Vec::new();
    for item in items {
        // DataFusion takes a list of one subquery for all of that subquery's rows.
        if matches!(item.expr, Expr::ScalarSubquery(_)) {
            tests.push(compare(copy(&operand)?, Operator::Eq, item)?);
            continue;
        }
        match place_literal(&item, &operand.data_type)? {
            Some(Fit::Equal(value)) => own_type.push(lit(value)),
            Some(Fit::Above(_) | Fit::BelowAll) => {}
            None => {
                let (key, item) = comparable(copy(&operand)?, item)?;
                match other_types.iter_mut().find(|(other, _)| *other == key.expr) {
                    Some((_, list)) => list.push(item.expr),
                    None if key == operand => own_type.push(item.expr),
                    None => other_types.push((key.expr, vec![item.expr])),
                }
            }
        }
    }
    if !own_type.is_empty() {
        tests.push(operand.expr.clone().in_list(own_type, false));
    }
    tests.extend(other_types.into_iter().map(|(key, list)| key.in_list(list, false)));
    Ok(chain(tests, Expr::or).unwrap_or_else(|| false_unless_null(operand.expr)))
}

/// `left IS NOT DISTINCT FROM right`, for two values of `data_type`.
pub(crate) fn not_distinct(left: Expr, right: Expr, data_type: &DataType) -> Result<Expr> {
    let key = |expr| sort_key(Typed { expr, data_type: data_type.clone() });
    Ok(binary_expr(key(left)?.expr, Operator::IsNotDistinctFrom, key(right)?.expr))
}

fn false_unless_null(operand: Expr) -> Expr {
    operand.is_null().and(unknown())
}

/// Where `value` lies among the values of `target`, if it is a literal and that can be said.
fn place_literal(value: &Typed, target: &DataType) -> Result<Option<Fit>> {
    let Some(literal) = value.expr.as_literal() else { return Ok(None) };
    let values = plain(target);
    if matches!(values, Null | Interval(_)) || values.is_nested() && has_other_forms(values) {
        return Ok(None);
    }
    let literal = match untyped_text(value) {
        Some(_) => cast_value(literal, &type_beside(value, target))?,
        None => literal.clone(),
    };
    let source = literal.data_type();
    let place = if source == *values {
        Some(Fit::Equal(literal))
    } else if literal.is_null() && supertype(&source, values).is_some() {
        Some(Fit::Equal(ScalarValue::try_from(values)?))
    } else if values.is_floating() && source.is_numeric() {
        // Digits mean the nearest float. A float means itself.
        let nearest = cast_value(&literal, values).ok().filter(|nearest| {
            !source.is_floating() || cast_value(nearest, &source).is_ok_and(|back| back == literal)
        });
        nearest.map(Fit::Equal)
    } else if values.is_string() && source.is_string() || values.is_binary() && source.is_binary() {
        cast_value(&literal, values).ok().map(Fit::Equal)
    } else {
        fit(&literal, values)
    };
    let encoded = |value| match target {
        Dictionary(keys, _) => ScalarValue::Dictionary(keys.clone(), Box::new(value)),
        _ => value,
    };
    Ok(place.map(|place| match place {
        Fit::Equal(value) => Fit::Equal(encoded(value)),
        Fit::Above(value) => Fit::Above(encoded(value)),
        Fit::BelowAll => Fit::BelowAll,
    }))
}

/// Two values of one type that compare as `left` and `right` do.
pub(crate) fn comparable(left: Typed, right: Typed) -> Result<(Typed, Typed)> {
    let left_type = type_beside(&left, &right.data_type);
    let right_type = type_beside(&right, &left.data_type);
    let common = match (plain(&left_type), plain(&right_type)) {
        (Null, Null) => Some(Boolean),
        (text, other) | (other, text)
            if text.is_string()
                && (other.is_numeric() || matches!(other, Boolean | FixedSizeBinary(16))) =>
        {
            Some(other.clone())
        }
        _ => supertype(&left_type, &right_type),
    };
    let Some(common) = common else {
        let left = type_name(&left_type);
        let right = type_name(&right_type);
        return plan_err!("cannot compare {left} with {right}; add a CAST");
    };
    // Nanoseconds end in the year 2262, so the coarser side may not fit them.
    let is_coarser = |side: &DataType| {
        matches!(plain(side), Date32 | Date64 | Timestamp(..))
            && nanos_in_a_step(plain(side)) != Some(1)
    };
    if let Timestamp(TimeUnit::Nanosecond, zone) = &common
        && (is_coarser(&left_type) || is_coarser(&right_type))
    {
        let nanos = |value: Typed| {
            let unit = if let Timestamp(unit, _) = plain(&value.data_type) {
                *unit
            } else {
                TimeUnit::Second
            };
            wide_nanos(cast(value, &Timestamp(unit, zone.clone()))?)
        };
        return Ok((nanos(left)?, nanos(right)?));
    }
    Ok((sort_key(cast(left, &common)?)?, sort_key(cast(right, &common)?)?))
}

/// The nanoseconds from 1970 to a timestamp, as a decimal.
fn wide_nanos(timestamp: Typed) -> Result<Typed> {
    let step = Typed::literal(nanos_in_a_step(&timestamp.data_type).unwrap_or(1));
    let steps =
        Typed { expr: datafusion::logical_expr::cast(timestamp.expr, Int64), data_type: Int64 };
    let nanos = arithmetic(cast(steps, &Decimal128(19, 0))?, Operator::Multiply, step)?;
    cast(nanos, &Decimal128(38, 0))
}

/// A value that Arrow orders as SQL orders `value`. Arrow would put 1 day after 25 hours.
pub(crate) fn sort_key(value: Typed) -> Result<Typed> {
    match value.data_type {
        Interval(_) => cast(value, &Duration(TimeUnit::Microsecond)),
        _ if value.data_type.is_nested() => Ok(canonical(value)),
        _ => Ok(value),
    }
}

/// As [`sort_key`], and the same for all values that are equal. Arrow sorts -0.0 before 0.0.
pub(crate) fn peer_key(value: Typed) -> Result<Typed> {
    if plain(&value.data_type).is_floating() {
        return arithmetic(value, Operator::Plus, Typed::literal(0_i64));
    }
    sort_key(value)
}
