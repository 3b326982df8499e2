//! What widening a column means for the files and the statistics that it has.

use arrow::datatypes::{DataType, FieldRef};
use skipstone_index::key::KeyForm;

use super::widen::counterpart;
use super::{item, leaves, map_children, plain, retyped, time_digits, widened};

/// Whether files that hold values of the type `narrow` can be read as `wide`. Struct fields keep
/// their places, by which statistics know them.
pub fn is_widening(narrow: &DataType, wide: &DataType) -> bool {
    use DataType::*;
    let fields = |a: &FieldRef, b: &FieldRef| {
        (b.is_nullable() || !a.is_nullable()) && is_widening(a.data_type(), b.data_type())
    };
    match (narrow, wide) {
        _ if narrow == wide || narrow.is_null() => true,
        (Struct(xs), Struct(ys)) => {
            xs.len() <= ys.len()
                && xs.iter().zip(ys).all(|(x, y)| x.name() == y.name() && fields(x, y))
                && ys[xs.len()..].iter().all(|added| added.is_nullable())
        }
        (List(x) | LargeList(x), List(y) | LargeList(y)) | (Map(x, _), Map(y, _)) => fields(x, y),
        (FixedSizeList(x, m), FixedSizeList(y, n)) => m == n && fields(x, y),
        (_, Dictionary(..)) => false,
        (Int64 | UInt64, Float64) => true,
        _ => !narrow.is_nested() && widened(wide, narrow).as_ref() == Some(wide),
    }
}

/// Each leaf of `narrow`, with what it has become in `wide`.
fn leaf_pairs<'a>(narrow: &'a DataType, wide: &'a DataType) -> Vec<(&'a DataType, &'a DataType)> {
    let children = match narrow {
        DataType::Struct(fields) => &fields[..],
        other => match item(other) {
            Some(item) => std::slice::from_ref(item),
            None => return vec![(plain(narrow), plain(wide))],
        },
    };
    let pairs = |child: &'a FieldRef| {
        Some(leaf_pairs(child.data_type(), counterpart(child, narrow, wide)?.data_type()))
    };
    children.iter().filter_map(pairs).flatten().collect()
}

/// Whether some value of `narrow` is none of `wide`, though that [`is_widening`]: an integer past
/// 2^53 as a float, or a far year in a finer unit.
pub fn may_not_hold(narrow: &DataType, wide: &DataType) -> bool {
    leaf_pairs(narrow, wide).into_iter().any(|(narrow, wide)| match narrow {
        DataType::Int64 | DataType::UInt64 => wide.is_floating(),
        DataType::Timestamp(..) => time_digits(narrow) < time_digits(wide),
        _ => false,
    })
}

/// Whether some leaf is a time in seconds, which Parquet lacks.
pub fn has_seconds(data_type: &DataType) -> bool {
    let is_seconds = |leaf: &DataType| {
        matches!(plain(leaf), DataType::Timestamp(..) | DataType::Time32(_))
            && time_digits(leaf) == 0
    };
    leaves(data_type).iter().any(is_seconds)
}

/// Whether the values at some leaf count in a finer unit once `narrow` is widened to `wide`.
pub fn changes_unit(narrow: &DataType, wide: &DataType) -> bool {
    let differ = |(a, b): (&DataType, &DataType)| !a.is_null() && time_digits(a) != time_digits(b);
    leaf_pairs(narrow, wide).into_iter().any(differ)
}

/// `wide`, with the struct fields, numbers and time units of `narrow`, which it was [`widened`] for.
pub fn with_shape_of(wide: &DataType, narrow: &DataType) -> DataType {
    let child = |own: &FieldRef, wide: &FieldRef| {
        retyped(own, with_shape_of(wide.data_type(), own.data_type()))
    };
    match (plain(wide), plain(narrow)) {
        (_, DataType::Null) => DataType::Null,
        (a, b) if a.is_numeric() || time_digits(a) != time_digits(b) => b.clone(),
        (_, DataType::Struct(_)) => map_children(narrow, |own| {
            counterpart(own, narrow, wide).map_or_else(|| own.clone(), |wide| child(own, wide))
        }),
        _ => map_children(wide, |field| child(item(narrow).unwrap_or(field), field)),
    }
}

/// Whether the zones and indexes of a column still hold once `narrow` is widened to `wide`.
pub fn have_same_keys(narrow: &DataType, wide: &DataType) -> bool {
    let are_same = |(a, b): (&DataType, &DataType)| KeyForm::of(a) == KeyForm::of(b);
    leaf_pairs(narrow, wide).into_iter().all(are_same) && !changes_unit(narrow, wide)
}
