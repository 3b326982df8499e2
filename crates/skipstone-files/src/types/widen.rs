//! Types that hold every value of two others.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use skipstone_index::key::KeyForm;

use super::is_same_but_for_layout;
use super::{item, leaves, map_children, plain, retyped};

/// `ours`, made wide enough for every value of `theirs`, if numbers, NULLs, time zones and layout
/// are all that they differ in.
pub fn widened(ours: &DataType, theirs: &DataType) -> Option<DataType> {
    let field = |ours: &FieldRef, theirs: &FieldRef| {
        let field = Field::clone(ours).with_nullable(ours.is_nullable() || theirs.is_nullable());
        Some(Arc::new(field.with_data_type(widened(ours.data_type(), theirs.data_type())?)))
    };
    match (plain(ours), plain(theirs)) {
        (a, b) if a == b || b.is_null() => Some(ours.clone()),
        (DataType::Null, _) => Some(theirs.clone()),
        (a, b) if a.is_numeric() && b.is_numeric() => {
            let may_round =
                |t: &DataType| t.is_decimal() || t.is_integer() && t.primitive_width() == Some(8);
            let wider = wider_number(a, b)?;
            (!wider.is_floating() || !may_round(a) && !may_round(b)).then_some(wider)
        }
        // The values are the same instants in any zone.
        (DataType::Timestamp(a, Some(_)), DataType::Timestamp(b, Some(_))) if a == b => {
            Some(ours.clone())
        }
        (DataType::Struct(xs), DataType::Struct(ys)) if xs.len() == ys.len() => {
            let fields = xs.iter().map(|x| field(x, ys.find(x.name())?.1));
            fields.collect::<Option<_>>().map(DataType::Struct)
        }
        (a, b) => match item(a).zip(item(b)) {
            Some((x, y)) => field(x, y).map(|item| map_children(a, |_| item.clone())),
            None => is_same_but_for_layout(b, a).then(|| ours.clone()),
        },
    }
}

/// `wide`, with the numbers of `narrow`, which it was [`widened`] for.
pub fn with_numbers_of(wide: &DataType, narrow: &DataType) -> DataType {
    if plain(wide).is_numeric() && plain(narrow).is_numeric() {
        return plain(narrow).clone();
    }
    map_children(wide, |field| {
        let other = match narrow {
            DataType::Struct(fields) => fields.find(field.name()).map(|(_, other)| other),
            _ => item(narrow),
        };
        retyped(field, with_numbers_of(field.data_type(), other.unwrap_or(field).data_type()))
    })
}

/// Whether the zones and indexes of a column still hold once it is widened from `a` to `b`.
pub fn have_same_keys(a: &DataType, b: &DataType) -> bool {
    a == b || leaves(a).iter().map(KeyForm::of).eq(leaves(b).iter().map(KeyForm::of))
}

/// The narrowest type for the values of two numeric types. A float beside a decimal or a 64-bit
/// integer gives `Float64`, which holds most of their values but not all.
pub fn wider_number(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    // A float or a signed integer needs twice the bytes of an integer of another kind.
    let bytes = |same_kind: fn(&DataType) -> bool| {
        let needed = |t: &DataType| Some(t.primitive_width()? * if same_kind(t) { 1 } else { 2 });
        needed(a).max(needed(b))
    };
    if a.is_floating() || b.is_floating() {
        return Some(if bytes(DataType::is_floating)? <= 4 { Float32 } else { Float64 });
    }
    if a.is_unsigned_integer() && b.is_unsigned_integer() {
        return Some(if a.primitive_width() > b.primitive_width() { a.clone() } else { b.clone() });
    }
    if a.is_integer() && b.is_integer() {
        match bytes(DataType::is_signed_integer)? {
            2 => return Some(Int16),
            4 => return Some(Int32),
            8 => return Some(Int64),
            _ => {}
        }
    }
    let ((whole_a, scale_a), (whole_b, scale_b)) = (digits(a)?, digits(b)?);
    let whole = whole_a.max(whole_b);
    let scale = scale_a.max(scale_b);
    match u8::try_from(whole + i16::from(scale)).ok()? {
        _ if a.is_decimal() && (whole, scale) == (whole_a, scale_a) => Some(a.clone()),
        precision @ ..=38 => Some(Decimal128(precision, scale)),
        precision @ ..=76 => Some(Decimal256(precision, scale)),
        _ => None,
    }
}

/// The digits before and after the point.
fn digits(number: &DataType) -> Option<(i16, i8)> {
    use DataType::*;
    Some(match *number {
        Int8 | UInt8 => (3, 0),
        Int16 | UInt16 => (5, 0),
        Int32 | UInt32 => (10, 0),
        Int64 => (19, 0),
        UInt64 => (20, 0),
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
            (i16::from(p) - i16::from(s), s)
        }
        _ => return None,
    })
}
