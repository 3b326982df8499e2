//! A strict cast that also does what Arrow's cannot.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, StructArray, make_array, new_null_array,
};
use arrow::compute::{CastOptions, cast_with_options, take};
use arrow::datatypes::{DataType, FieldRef, Float16Type, Float32Type, Float64Type};
use arrow::error::ArrowError;
use arrow::row::{RowConverter, SortField};
use skipstone_index::key::{widen_f16, widen_f32};

use super::{item, map_children};

type Result<T> = std::result::Result<T, ArrowError>;

/// `values` as exactly the type `to`. At any depth, struct fields are matched by name and are NULL
/// where they are absent, and dictionaries may be of any values.
pub fn conform(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    match (values.data_type(), to) {
        (from, _) if from == to => Ok(values.clone()),
        (Null, _) => Ok(new_null_array(to, values.len())),
        (_, Null) if values.logical_null_count() == values.len() => {
            Ok(new_null_array(to, values.len()))
        }
        (Float16, Float32 | Float64) => {
            let wider = values.as_primitive::<Float16Type>().unary::<_, Float32Type>(widen_f16);
            conform(&(Arc::new(wider) as _), to)
        }
        (Float32, Float64) => {
            Ok(Arc::new(values.as_primitive::<Float32Type>().unary::<_, Float64Type>(widen_f32)))
        }
        (Dictionary(..), _) => strict_cast(values, to).or_else(|_| {
            // The rows at hand may use few enough values, though the whole dictionary is long.
            let dictionary = values.as_any_dictionary();
            conform(&take(dictionary.values(), dictionary.keys(), None)?, to)
        }),
        (_, Dictionary(keys, of)) if matches!(**of, Boolean | Duration(_) | Interval(_)) => {
            pack(conform(values, of)?, keys)
        }
        (Struct(_), Struct(fields)) => {
            let parent = values.as_struct();
            let child = |field: &FieldRef| match parent.column_by_name(field.name()) {
                Some(child) => conform(child, field.data_type()),
                None if field.is_nullable() => Ok(new_null_array(field.data_type(), parent.len())),
                None => Err(ArrowError::CastError(format!("it lacks field `{}`", field.name()))),
            };
            let children = fields.iter().map(child).collect::<Result<_>>()?;
            let nulls = parent.nulls().cloned();
            Ok(Arc::new(StructArray::try_new(fields.clone(), children, nulls)?))
        }
        (from, _) => match item(from).and(item(to)) {
            Some(item) => {
                let list = values.to_data();
                let items = conform(&make_array(list.child_data()[0].clone()), item.data_type())?;
                let list = list
                    .into_builder()
                    .data_type(map_children(from, |_| item.clone()))
                    .child_data(vec![items.to_data()]);
                strict_cast(&make_array(list.build()?), to)
            }
            None => strict_cast(values, to),
        },
    }
}

fn strict_cast(values: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(values, to, &strict)
}

/// A dictionary of values that Arrow cannot pack, made by packing their bytes in its row format.
fn pack(values: ArrayRef, keys: &DataType) -> Result<ArrayRef> {
    let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
    let rows = converter.convert_columns(std::slice::from_ref(&values))?;
    let bytes: BinaryArray =
        (0..values.len()).map(|row| values.is_valid(row).then(|| rows.row(row).data())).collect();
    let of_bytes = DataType::Dictionary(Box::new(keys.clone()), Box::new(DataType::Binary));
    let packed = strict_cast(&bytes, &of_bytes)?;
    let packed = packed.as_any_dictionary();
    let parser = converter.parser();
    let distinct = packed.values().as_binary::<i32>().iter().flatten();
    let distinct = converter.convert_rows(distinct.map(|row| parser.parse(row)))?;
    Ok(packed.with_values(distinct[0].clone()))
}
