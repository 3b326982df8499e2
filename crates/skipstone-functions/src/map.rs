//! Looking a key up in a map. Of equal keys the first counts: DataFusion takes any, by what the rows
//! before held, so that its answer would change with the rows that an index skips.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, UInt32Array, make_comparator};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use arrow::datatypes::{DataType, Field};
use datafusion::common::Result;
use datafusion::functions_nested::map_extract::map_extract_udf;
use datafusion::logical_expr::ReturnFieldArgs;

use crate::function::parameter::item_type;
use crate::function::{Call, Form, Returns, Udf, define, replace};

pub(super) fn functions() -> Vec<Udf> {
    let value = Form::typed_like(map_extract_udf(), |call| {
        with_entries(call, |maps, entries| Ok(take(maps.values(), &entries, None)?))
    });
    let list = Form::typed_like(map_extract_udf(), |call| with_entries(call, as_lists));
    vec![
        define(&["map_extract_value"], [value.returning(Returns::Computed(value_type))]),
        replace(map_extract_udf(), [list.seeing_nulls()]),
    ]
}

fn value_type(args: ReturnFieldArgs) -> Result<DataType> {
    let list = map_extract_udf().return_field_from_args(args)?;
    Ok(item_type(list.data_type()).cloned().unwrap_or(DataType::Null))
}

/// What `make` makes of the maps, and of the place of each one's key among all their entries.
fn with_entries(
    call: &Call,
    make: impl Fn(&MapArray, UInt32Array) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    let maps = call.array(0)?;
    let Some(maps) = maps.as_map_opt() else { return Ok(maps) };
    let keys = call.values()[1].to_array(1)?;
    let compare = make_comparator(maps.keys(), &keys, Default::default())?;
    let first_entry = |row: usize| {
        let key = if keys.len() == 1 { 0 } else { row };
        let offsets = &maps.value_offsets()[row..];
        let mut entries = offsets[0] as u32..offsets[1] as u32;
        maps.is_valid(row).then(|| entries.find(|&entry| compare(entry as usize, key).is_eq()))?
    };
    make(maps, (0..maps.len()).map(first_entry).collect())
}

/// A list of the one value, or an empty one.
fn as_lists(maps: &MapArray, entries: UInt32Array) -> Result<ArrayRef> {
    let offsets = OffsetBuffer::from_lengths(entries.iter().map(|it| usize::from(it.is_some())));
    let values =
        take(maps.values(), &UInt32Array::from_iter_values(entries.iter().flatten()), None)?;
    let item = Field::new_list_field(maps.value_type().clone(), true);
    Ok(Arc::new(ListArray::try_new(item.into(), offsets, values, maps.nulls().cloned())?))
}
