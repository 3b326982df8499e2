//! Following the changes that a source table makes to its columns.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Schema};
use skipstone_files::types::is_widening;

use super::layout::{inner_fields, place_within};
use crate::manifest::{Columns, Filled};
use crate::source::{SourceColumn, SourceTable};

/// The table's columns once its source has gone from `old` to `new`, which has this `schema`. `None`
/// if its zones and page directories do not serve for those.
pub(super) fn evolved(
    columns: &Columns,
    old: &SourceTable,
    new: &SourceTable,
    schema: &Schema,
) -> Option<Columns> {
    if old.table_id != new.table_id {
        return None;
    }
    let places: HashMap<_, _> = old.columns.iter().map(|it| &it.key).zip(0_usize..).collect();
    let mut history = (*columns.history).clone();
    let mut all = Vec::new();
    for (column, field) in new.columns.iter().zip(schema.fields()) {
        let Some(&place) = places.get(&column.key) else {
            let id = history.next_id;
            history.next_id += 1;
            if column.default.is_some() {
                history.filled.push(Filled { id, replaces: None });
            }
            all.push((id, field.clone()));
            continue;
        };
        let was = columns.schema.field(place).data_type();
        let now = field.data_type();
        let is_renamed_or_wider = was.equals_datatype(now) || is_widening(was, now);
        if !is_renamed_or_wider || !keeps_places(&old.columns[place], column) {
            return None;
        }
        all.push((columns.ids[place], field.clone()));
    }
    Some(columns.with(all, history))
}

/// Whether each field within `old` is in its place in `new`, and the added ones are NULL.
fn keeps_places(old: &SourceColumn, new: &SourceColumn) -> bool {
    let Some((kept, added)) = new.children.split_at_checked(old.children.len()) else {
        return false;
    };
    let is_kept = |(old, new): (&SourceColumn, &SourceColumn)| {
        old.key == new.key && old.default == new.default && keeps_places(old, new)
    };
    old.children.iter().zip(kept).all(is_kept) && added.iter().all(|it| it.default.is_none())
}

/// Whether some of the `old` columns that stay is sought in another way, or has more fields.
pub(super) fn are_sought_otherwise(old: &[SourceColumn], new: &[SourceColumn]) -> bool {
    let old: HashMap<_, _> = old.iter().map(|column| (&column.key, column)).collect();
    new.iter().any(|new| {
        old.get(&new.key)
            .is_some_and(|old| old.stored_as != new.stored_as || old.children != new.children)
    })
}

/// Whether a file, or a field of one, of the type `stored` has the `new` columns where it had the
/// `old` ones. It may not, once a column that was dropped is restored.
pub(super) fn are_found_alike(
    old: &[SourceColumn],
    new: &[SourceColumn],
    stored: &DataType,
) -> bool {
    new.iter().enumerate().all(|(nth, new)| {
        let place = place_within(stored, nth, new);
        let Some(old) = old.iter().find(|old| old.key == new.key) else { return place.is_none() };
        let within = |place: usize| {
            are_found_alike(&old.children, &new.children, inner_fields(stored)[place].data_type())
        };
        place == place_within(stored, nth, old) && place.is_none_or(within)
    })
}
