//! Where Arrow's types and Parquet's do not line up.

mod alike;
mod conform;
mod foreign;
mod int96;
mod limits;
mod numbers;
mod portable;
mod range_index;
mod widen;
mod widening;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Schema};

pub use alike::{alike, is_same_but_for_layout};
pub use conform::conform;
pub use foreign::{bare_parquet_schema, parquet_file_schema};
pub use int96::NearTimes;
pub use int96::has_nanoseconds;
pub use limits::require_within_limits;
pub use numbers::wider_number;
pub use portable::{portable_schema, to_portable};
pub use range_index::RangeIndex;
pub use widen::{evolved, time_digits, widened, with_nulls_typed};
pub use widening::{
    changes_unit, has_seconds, have_same_keys, is_widening, may_not_hold, with_shape_of,
};

/// The type of a dictionary's values, or any other type itself.
pub fn plain(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => values,
        other => other,
    }
}

/// The field of the items of a list, or of the entries of a map.
pub fn item(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::*;
    match data_type {
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _)
        | Map(item, _) => Some(item),
        _ => None,
    }
}

/// `field` with another type.
pub fn retyped(field: &Field, data_type: DataType) -> FieldRef {
    Arc::new(field.clone().with_data_type(data_type))
}

/// A struct, list or map with each of its own fields changed. Other types have none.
pub fn map_children(
    data_type: &DataType,
    mut change: impl FnMut(&FieldRef) -> FieldRef,
) -> DataType {
    use DataType::*;
    match data_type {
        Struct(fields) => Struct(fields.iter().map(change).collect()),
        List(item) => List(change(item)),
        LargeList(item) => LargeList(change(item)),
        ListView(item) => ListView(change(item)),
        LargeListView(item) => LargeListView(change(item)),
        FixedSizeList(item, size) => FixedSizeList(change(item), *size),
        Map(entries, sorted) => Map(change(entries), *sorted),
        other => other.clone(),
    }
}

/// `data_type` with each leaf changed, in the order of its Parquet leaves. A dictionary is a leaf.
pub fn map_leaves(
    data_type: &DataType,
    change: &mut impl FnMut(&DataType) -> DataType,
) -> DataType {
    if matches!(data_type, DataType::Struct(_)) || item(data_type).is_some() {
        map_children(data_type, |field| retyped(field, map_leaves(field.data_type(), change)))
    } else {
        change(data_type)
    }
}

/// The types that [`map_leaves`] visits.
pub fn leaves(data_type: &DataType) -> Vec<DataType> {
    let mut leaves = Vec::new();
    map_leaves(data_type, &mut |leaf| {
        leaves.push(leaf.clone());
        leaf.clone()
    });
    leaves
}

/// `data_type` with dictionary keys of at least 32 bits. Shorter ones run out once the values of
/// several batches or files meet.
pub fn with_wide_keys(data_type: &DataType) -> DataType {
    map_leaves(data_type, &mut |leaf| match leaf {
        DataType::Dictionary(keys, values) if keys.primitive_width() < Some(4) => {
            DataType::Dictionary(Box::new(DataType::Int32), values.clone())
        }
        other => other.clone(),
    })
}

/// A type of the same Parquet form that the Parquet library can decode. It fails on several
/// dictionaries of other values than strings and binaries.
pub fn decodable(data_type: &DataType) -> DataType {
    use DataType::*;
    map_leaves(data_type, &mut |leaf| match leaf {
        Dictionary(_, values) => match **values {
            Utf8 | LargeUtf8 | Binary | LargeBinary => with_wide_keys(leaf),
            _ => decodable(values),
        },
        other => other.clone(),
    })
}

/// `schema`, with the same Parquet form, in types that the Parquet library can decode.
pub fn decodable_schema(schema: &Schema) -> Schema {
    let fields = schema.fields().iter();
    let fields = fields.map(|field| retyped(field, decodable(field.data_type())));
    Schema::new_with_metadata(fields.collect::<Vec<_>>(), schema.metadata().clone())
}
