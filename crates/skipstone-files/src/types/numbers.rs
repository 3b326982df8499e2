//! The type that holds the values of two numeric types.

use arrow::datatypes::DataType;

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
