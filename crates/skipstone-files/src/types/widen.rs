//! Types that hold every value of two others.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, TimeUnit};

use super::is_same_but_for_layout;
use super::{item, map_children, plain, retyped, wider_number, with_wide_keys};

/// `ours`, made wide enough for every value of `theirs`, if the two differ only in numbers, time
/// units, struct fields, NULLs, time zones and layout. New struct fields come last.
///
/// A finer unit reaches fewer years, which [`may_not_hold`](super::may_not_hold) tells.
pub fn widened(ours: &DataType, theirs: &DataType) -> Option<DataType> {
    let may_round =
        |t: &DataType| t.is_decimal() || t.is_integer() && t.primitive_width() == Some(8);
    merge(ours, theirs, &|a, b| {
        if !a.is_numeric() || !b.is_numeric() {
            return finer_time(a, b);
        }
        wider_number(a, b).filter(|wider| !wider.is_floating() || !may_round(a) && !may_round(b))
    })
}

/// As [`widened`], but any integer beside a float gives a float. Leaves that cannot be widened
/// stay ours, for each value to be tried on.
pub fn evolved(ours: &DataType, theirs: &DataType) -> DataType {
    let leaves = |a: &DataType, b: &DataType| {
        let is_float_beside_decimal =
            a.is_decimal() && b.is_floating() || a.is_floating() && b.is_decimal();
        let wider = if a.is_numeric() && b.is_numeric() && !is_float_beside_decimal {
            wider_number(a, b)
        } else {
            finer_time(a, b)
        };
        wider.or(Some(a.clone()))
    };
    merge(ours, theirs, &leaves).unwrap_or_else(|| ours.clone())
}

/// `ours`, with the types of `theirs` wherever it has had only NULLs.
pub fn with_nulls_typed(ours: &DataType, theirs: &DataType) -> DataType {
    if ours.is_null() {
        return with_wide_keys(theirs);
    }
    map_children(ours, |field| match counterpart(field, ours, theirs) {
        Some(other) => retyped(field, with_nulls_typed(field.data_type(), other.data_type())),
        None => field.clone(),
    })
}

/// The child of `theirs` that stands for `field`, which is a child of `ours`.
pub(super) fn counterpart<'a>(
    field: &Field,
    ours: &DataType,
    theirs: &'a DataType,
) -> Option<&'a FieldRef> {
    match (ours, theirs) {
        (DataType::Struct(_), DataType::Struct(fields)) => Some(fields.find(field.name())?.1),
        (DataType::Struct(_), _) => None,
        _ => item(theirs),
    }
}

type MergeLeaves<'a> = &'a dyn Fn(&DataType, &DataType) -> Option<DataType>;

fn merge(ours: &DataType, theirs: &DataType, leaves: MergeLeaves) -> Option<DataType> {
    let field = |ours: &FieldRef, theirs: &FieldRef| {
        let data_type = merge(ours.data_type(), theirs.data_type(), leaves)?;
        let field = Field::clone(ours).with_nullable(ours.is_nullable() || theirs.is_nullable());
        Some(Arc::new(field.with_data_type(data_type)))
    };
    let optional = |field: &FieldRef| Arc::new(Field::clone(field).with_nullable(true));
    match (plain(ours), plain(theirs)) {
        (a, b) if a == b || b.is_null() => Some(ours.clone()),
        (DataType::Null, _) => Some(with_wide_keys(theirs)),
        (DataType::Struct(xs), DataType::Struct(ys)) => {
            let shared = xs.iter().map(|x| match ys.find(x.name()) {
                Some((_, y)) => field(x, y),
                None => Some(optional(x)),
            });
            let added = ys.iter().filter(|y| xs.find(y.name()).is_none());
            let added = added.map(|y| Some(optional(&retyped(y, with_wide_keys(y.data_type())))));
            shared.chain(added).collect::<Option<_>>().map(DataType::Struct)
        }
        // A map's entries stay pairs.
        (a, b) if map_parts(a) != map_parts(b) => leaves(a, b),
        (a, b) => match item(a).zip(item(b)) {
            Some((x, y)) => field(x, y).map(|item| map_children(a, |_| item.clone())),
            None if is_same_but_for_layout(b, a) => Some(ours.clone()),
            None => leaves(a, b).map(|wider| if wider == *a { ours.clone() } else { wider }),
        },
    }
}

/// The names of the keys and the values, if this is a map.
fn map_parts(data_type: &DataType) -> Option<Vec<&String>> {
    let DataType::Map(entries, _) = data_type else { return None };
    let DataType::Struct(parts) = entries.data_type() else { return None };
    Some(parts.iter().map(|part| part.name()).collect())
}

/// The values are the same instants in any zone, so `a` keeps its own.
fn finer_time(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    match (a, b) {
        (Timestamp(x, zone), Timestamp(y, other)) if zone.is_some() == other.is_some() => {
            Some(Timestamp(*x.max(y), zone.clone()))
        }
        (Time32(x) | Time64(x), Time32(y) | Time64(y)) => Some(if x < y { b } else { a }.clone()),
        _ => None,
    }
}

/// The digits after the point in a time of this type, and 0 for other types.
pub fn time_digits(data_type: &DataType) -> i8 {
    use DataType::*;
    match plain(data_type) {
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => match unit {
            TimeUnit::Second => 0,
            TimeUnit::Millisecond => 3,
            TimeUnit::Microsecond => 6,
            TimeUnit::Nanosecond => 9,
        },
        _ => 0,
    }
}
