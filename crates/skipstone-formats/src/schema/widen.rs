//! The narrowest type that holds the values of two others.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, TimeUnit};
use skipstone_files::types::wider_number;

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
        _ if a.is_numeric() && b.is_numeric() => wider_number(a, b)?,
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
