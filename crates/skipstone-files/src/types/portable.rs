//! Types that Parquet lacks, as others that it has.
//!
//! The library would store `Timestamp(s)`, `Time32(s)` and `Date64` as bare integers, which is what
//! other engines would then show.

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Schema, TimeUnit};

use super::{conform, map_leaves, plain, retyped};
use crate::without_panic;

fn portable(data_type: &DataType) -> DataType {
    map_leaves(data_type, &mut |leaf| match plain(leaf) {
        DataType::Timestamp(TimeUnit::Second, zone) => {
            DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Date64 => DataType::Date32,
        _ => leaf.clone(),
    })
}

/// `schema` in types that Parquet has.
pub fn portable_schema(schema: &Schema) -> Schema {
    let fields = schema.fields().iter().map(|field| retyped(field, portable(field.data_type())));
    Schema::new_with_metadata(fields.collect::<Vec<_>>(), schema.metadata().clone())
}

/// `values` in their type of [`portable_schema`], unless one would change: a `Date64` that is no
/// whole day, or seconds that are too many to count in milliseconds.
pub fn to_portable(values: &ArrayRef) -> Option<ArrayRef> {
    let own = values.data_type();
    let wanted = portable(own);
    if wanted == *own {
        return Some(values.clone());
    }
    let convert = || {
        let converted = conform(values, &wanted)?;
        Ok((conform(&converted, own)?.as_ref() == values.as_ref()).then_some(converted))
    };
    without_panic(convert).ok()?
}
