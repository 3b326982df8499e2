//! Whether Iceberg's readers get the table's values from a file as it is.

use std::collections::HashSet;

use arrow::datatypes::{DataType, Field, FieldRef, TimeUnit};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::Type;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use skipstone_files::types::{item, plain};
use skipstone_files::without_panic;

use super::schema::{Schema, children, collect_ids, id_of};
use super::types;

/// How readers tell which field of a file is which.
#[derive(Clone, Copy, PartialEq)]
enum Matching {
    Ids,
    Names,
    /// For an Arrow schema in the footer, from which they take only types.
    Neither,
}

/// `published` has the field for each of the file's columns, or `None` for one that was dropped.
pub(super) fn file_fits(
    file: &FileMetaData,
    published: &[Option<&FieldRef>],
    schema: &Schema,
) -> bool {
    let read = |hints| without_panic(|| Ok(parquet_to_arrow_schema(file.schema_descr(), hints)?));
    let (Ok(stored), Ok(hinted)) = (read(None), read(file.key_value_metadata())) else {
        return false;
    };
    let mut ids = HashSet::new();
    stored.fields().iter().for_each(|field| collect_ids(field, &mut ids));
    let matching = if ids.is_empty() { Matching::Names } else { Matching::Ids };
    if matching == Matching::Names && schema.has_alike_names {
        return false;
    }

    let column_fits = |((stored, hinted), published): ((&FieldRef, &FieldRef), &Option<_>)| {
        let named = || schema.names.get(stored.name()).copied();
        let Some(id) = (if matching == Matching::Ids { id_of(stored) } else { named() }) else {
            return false;
        };
        let Some(published): &Option<&FieldRef> = published else {
            return !schema.ids.contains(&id) && is_known(stored) && is_known(hinted);
        };
        id_of(published) == Some(id)
            && fits(stored, published, matching)
            && fits(hinted, published, Matching::Neither)
    };
    let columns = stored.fields().iter().zip(hinted.fields());
    stored.fields().len() == published.len() && columns.zip(published).all(column_fits)
}

/// Whether a reader that trusts its bounds would skip a NaN, if it has one.
pub(super) fn may_hide_nan(file: &ParquetMetaData) -> bool {
    let mut chunks = file.row_groups().iter().flat_map(|group| group.columns());
    chunks.any(|chunk| {
        matches!(chunk.column_type(), Type::FLOAT | Type::DOUBLE)
            && chunk.statistics().is_some_and(|statistics| {
                statistics.max_bytes_opt().is_some() && statistics.nan_count_opt() != Some(0)
            })
    })
}

/// PyIceberg fails on a column of a type that it lacks, even if it does not read that.
fn is_known(dropped: &Field) -> bool {
    let published = types::primitive(dropped.data_type());
    dropped.extension_type_name().is_none()
        && published.is_some_and(|published| is_promoted(dropped.data_type(), &published))
}

fn fits(stored: &Field, published: &Field, matching: Matching) -> bool {
    use DataType::{LargeList, List, Map, Struct};
    if stored.extension_type_name() != published.extension_type_name() {
        return false;
    }
    let ours = children(published);
    let child_fits = |stored: &FieldRef, (published, names): &(&FieldRef, Vec<&str>)| {
        let is_it = match matching {
            Matching::Ids => id_of(stored) == id_of(published),
            Matching::Names => names.contains(&stored.name().as_str()),
            Matching::Neither => true,
        };
        is_it && fits(stored, published, matching)
    };
    match (stored.data_type(), published.data_type()) {
        (Struct(fields), Struct(_)) => fields.iter().all(|stored| {
            let published = ours.iter().find(|(ours, _)| ours.name() == stored.name());
            published.is_some_and(|published| child_fits(stored, published))
        }),
        // DuckDB maps no name below a level that is not called as Parquet's specification says.
        (Map(entries, _), _) if matching == Matching::Names && entries.name() != "key_value" => {
            false
        }
        (List(_) | LargeList(_), List(_)) | (Map(..), Map(..)) => {
            children(stored).into_iter().zip(&ours).all(|((it, _), ours)| child_fits(it, ours))
        }
        (stored, published) => item(published).is_none() && is_promoted(stored, published),
    }
}

/// Whether they all read values that are `stored` so as the `published` type. Floats are not widened,
/// since some would round a filter's constants to the file's type.
fn is_promoted(stored: &DataType, published: &DataType) -> bool {
    use DataType::*;
    use TimeUnit::{Microsecond, Millisecond};
    match (plain(stored), published) {
        (Int8 | Int16 | Int32 | UInt8 | UInt16, Int32 | Int64) => true,
        (Utf8 | Utf8View, LargeUtf8) | (Binary | BinaryView, LargeBinary) => true,
        (Decimal128(digits, scale), Decimal128(most, wanted)) => digits <= most && scale == wanted,
        (Timestamp(Millisecond | Microsecond, None), Timestamp(_, None)) => true,
        (Timestamp(Millisecond | Microsecond, Some(zone)), Timestamp(_, Some(_))) => {
            ["UTC", "+00:00", "Etc/UTC", "Z"].contains(&&**zone)
        }
        (stored, published) => stored == published,
    }
}
