//! Types that differ only in how Arrow lays their values out.

use arrow::datatypes::{DataType, Field, FieldRef};

use super::item;

/// Whether the types have the same shape, with `leaves` holding wherever they differ otherwise
/// than in how Arrow lays them out. `from` may lack struct fields that can be NULL.
pub fn alike(from: &DataType, to: &DataType, leaves: fn(&DataType, &DataType) -> bool) -> bool {
    use DataType::*;
    let fields = |from: &Field, to: &Field| alike(from.data_type(), to.data_type(), leaves);
    match (from, to) {
        _ if from == to => true,
        (Dictionary(_, from), to) => alike(from, to, leaves),
        (from, Dictionary(_, to)) => alike(from, to, leaves),
        (Utf8 | LargeUtf8 | Utf8View, Utf8 | LargeUtf8 | Utf8View) => true,
        (Binary | LargeBinary | BinaryView, Binary | LargeBinary | BinaryView) => true,
        (Struct(from), Struct(to)) => {
            let found =
                |from: &FieldRef| to.find(from.name()).is_some_and(|(_, to)| fields(from, to));
            let is_filled = |to: &FieldRef| to.is_nullable() || from.find(to.name()).is_some();
            from.iter().all(found) && to.iter().all(is_filled)
        }
        _ => match (item(from), item(to)) {
            (Some(from), Some(to)) => fields(from, to),
            _ => leaves(from, to),
        },
    }
}

/// Whether a file's column can be read as the table's, whatever values it holds.
pub fn is_same_but_for_layout(from: &DataType, to: &DataType) -> bool {
    alike(from, to, |from, _| from.is_null())
}
