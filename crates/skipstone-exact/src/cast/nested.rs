//! Casts lists, structs and maps member by member.
//!
//! A member that lies under a NULL or outside a slice is dropped first, so that it cannot fail.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, GenericListArray, ListArray, MapArray, OffsetSizeTrait, StructArray,
    UInt64Array, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{cast, is_null, nullif, take};
use arrow::datatypes::{DataType, FieldRef, Fields};
use datafusion::common::{Result, internal_err};

use super::array::{OnFailure, convert};
use crate::types::list_item;

pub(super) fn convert_members(
    array: &ArrayRef,
    to: &DataType,
    on_failure: OnFailure,
) -> Result<ArrayRef> {
    if let (Some(old), Some(new)) = (list_item(array.data_type()), list_item(to)) {
        let lists = cast(array, &DataType::LargeList(old.clone()))?;
        return Ok(cast(&convert_items(lists.as_list::<i64>(), new, on_failure)?, to)?);
    }
    match (array.data_type(), to) {
        (DataType::Struct(_), DataType::Struct(fields)) => {
            convert_fields(array.as_struct(), fields, on_failure)
        }
        (DataType::Map(old, _), DataType::Map(new, is_sorted)) => {
            let maps = array.as_map();
            let entries = Arc::new(maps.entries().clone());
            let lists = ListArray::try_new(
                old.clone(),
                maps.offsets().clone(),
                entries,
                maps.nulls().cloned(),
            )?;
            let (field, offsets, entries, nulls) =
                convert_items(&lists, new, on_failure)?.into_parts();
            let entries = entries.as_struct().clone();
            Ok(Arc::new(MapArray::try_new(field, offsets, entries, nulls, *is_sorted)?))
        }
        (from, _) => internal_err!("no cast from {from} to {to}"),
    }
}

fn convert_items<O: OffsetSizeTrait>(
    lists: &GenericListArray<O>,
    item: &FieldRef,
    on_failure: OnFailure,
) -> Result<GenericListArray<O>> {
    let offsets = lists.value_offsets();
    let range = |row: usize| {
        if lists.is_null(row) { 0..0 } else { offsets[row].as_usize()..offsets[row + 1].as_usize() }
    };
    let used = (0..lists.len()).flat_map(range).map(|position| position as u64);
    let items = take(lists.values(), &UInt64Array::from_iter_values(used), None)?;
    let items = convert(&items, item.data_type(), on_failure)?;
    let offsets = OffsetBuffer::from_lengths((0..lists.len()).map(|row| range(row).len()));
    Ok(GenericListArray::try_new(item.clone(), offsets, items, lists.nulls().cloned())?)
}

fn convert_fields(structs: &StructArray, to: &Fields, on_failure: OnFailure) -> Result<ArrayRef> {
    let Some(sources) = field_sources(structs.fields(), to) else {
        return internal_err!("the fields of two structs do not match");
    };
    let hidden = is_null(structs)?;
    let mut columns = Vec::new();
    for (source, field) in sources.into_iter().zip(to) {
        columns.push(match source.map(|nth| structs.column(nth)) {
            Some(column) if !column.data_type().is_null() => {
                convert(&nullif(column, &hidden)?, field.data_type(), on_failure)?
            }
            _ => new_null_array(field.data_type(), structs.len()),
        });
    }
    let nulls = structs.nulls().cloned();
    Ok(Arc::new(StructArray::try_new_with_length(to.clone(), columns, nulls, structs.len())?))
}

/// For each field of `to`, the position of the field that fills it.
///
/// Fields are matched by name, or by position if there are as many and not all names match.
pub(super) fn field_sources(from: &Fields, to: &Fields) -> Option<Vec<Option<usize>>> {
    let position = |name: &str| {
        let any_case = || from.iter().position(|field| field.name().eq_ignore_ascii_case(name));
        from.find(name).map(|(nth, _)| nth).or_else(any_case)
    };
    let by_name: Vec<_> = to.iter().map(|field| position(field.name())).collect();
    if from.len() == to.len() && by_name.contains(&None) {
        return Some((0..to.len()).map(Some).collect());
    }
    by_name.iter().any(Option::is_some).then_some(by_name)
}
