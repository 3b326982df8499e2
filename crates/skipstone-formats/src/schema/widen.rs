//! The narrowest type that holds the values of two others.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, TimeUnit};

/// `None` if the two are of different kinds.
///
/// A 64-bit integer beside a float gives `Float64`, which holds most of them but not all:
/// [`super::Mapping`] checks each value.
pub(crate) fn widen(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Dictionary(_, values), other) | (other, Dictionary(_, values)) => widen(values, other)?,
        _ if a.is_numeric() && b.is_numeric() => number(a, b)?,
        (Utf8 | LargeUtf8 | Utf8View, Utf8 | LargeUtf8 | Utf8View) => {
            if [a, b].contains(&&LargeUtf8) { LargeUtf8 } else { Utf8 }
        }
        (
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_),
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_),
        ) => {
            if [a, b].contains(&&LargeBinary) {
                LargeBinary
            } else {
                Binary
            }
        }
        (Date32 | Date64, Date32 | Date64) => Date64,
        (Date32 | Date64, stamp @ Timestamp(_, None))
        | (stamp @ Timestamp(_, None), Date32 | Date64) => stamp.clone(),
        (Timestamp(x, p), Timestamp(y, q)) if p.is_some() == q.is_some() => {
            Timestamp(*x.max(y), if p == q { p.clone() } else { Some("UTC".into()) })
        }
        (Time32(x) | Time64(x), Time32(y) | Time64(y)) => match *x.max(y) {
            unit @ (TimeUnit::Second | TimeUnit::Millisecond) => Time32(unit),
            unit => Time64(unit),
        },
        (Duration(x), Duration(y)) => Duration(*x.max(y)),
        (LargeList(x), List(y) | LargeList(y) | FixedSizeList(y, _))
        | (List(x) | FixedSizeList(x, _), LargeList(y)) => LargeList(field(x, y)?),
        (List(x) | FixedSizeList(x, _), List(y) | FixedSizeList(y, _)) => List(field(x, y)?),
        (Struct(xs), Struct(ys)) => {
            let optional =
                |field: &FieldRef| Some(Arc::new(Field::clone(field).with_nullable(true)));
            let shared = xs
                .iter()
                .map(|x| ys.find(x.name()).map_or_else(|| optional(x), |(_, y)| field(x, y)));
            let added = ys.iter().filter(|y| xs.find(y.name()).is_none()).map(optional);
            Struct(shared.chain(added).collect::<Option<_>>()?)
        }
        // Writers disagree on the names of a map's parts, which mean nothing.
        (Map(..), Map(..)) if a.equals_datatype(b) => a.clone(),
        _ => return None,
    })
}

/// A field named as `a`, for the values of both.
pub(crate) fn field(a: &FieldRef, b: &FieldRef) -> Option<FieldRef> {
    let data_type = widen(a.data_type(), b.data_type())?;
    let mut field = Field::new(a.name(), data_type, a.is_nullable() || b.is_nullable());
    if a.data_type() == b.data_type() && a.metadata() == b.metadata() {
        field.set_metadata(a.metadata().clone());
    }
    Some(Arc::new(field))
}

fn number(a: &DataType, b: &DataType) -> Option<DataType> {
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
    let scale = scale_a.max(scale_b);
    match u8::try_from(whole_a.max(whole_b) + i16::from(scale)).ok()? {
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
