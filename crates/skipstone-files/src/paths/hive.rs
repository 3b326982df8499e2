//! Hive folders, such as `day=2026-01-05`, as columns.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use percent_encoding::percent_decode_str;

use super::constant;
use crate::types::plain;

/// What Hive, Spark, pyarrow and DuckDB write for NULL.
const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// One `key=value` folder above a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Partition {
    /// The column's name.
    pub key: String,
    /// Its value in every row of the file.
    pub value: Option<String>,
    /// Whether it may make a new column. If not, it only fills one that is there.
    pub makes_column: bool,
}

/// The partitions of a file in `folders`, the outermost first. The caller named the first `given`
/// folders, and of those only the `key=value` ones at the end make columns.
///
/// A link may lead out of a Hive folder or, as `latest` does, into one. So the `real` folders of
/// the file count only where the others say nothing. The error is a key that has two values.
pub fn partitions(
    folders: &[impl AsRef<str>],
    given: usize,
    real: &[impl AsRef<str>],
) -> Result<Vec<Partition>, String> {
    match of_folders(folders, given)? {
        none if none.is_empty() => of_folders(real, real.len()),
        found => Ok(found),
    }
}

fn of_folders(folders: &[impl AsRef<str>], given: usize) -> Result<Vec<Partition>, String> {
    let unescaped = |text: &str| {
        percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), Into::into)
    };
    let pairs = folders.iter().map(|folder| folder.as_ref().split_once('='));
    let pairs: Vec<_> = pairs.map(|pair| pair.filter(|(key, _)| !key.is_empty())).collect();
    let last_plain = pairs.iter().take(given).rposition(Option::is_none);
    let mut found = Vec::<Partition>::new();
    for (nth, pair) in pairs.into_iter().enumerate().rev() {
        let Some((key, value)) = pair else { continue };
        let key = unescaped(key);
        let makes_column = Some(nth) > last_plain;
        let value = (value != DEFAULT_PARTITION).then(|| unescaped(value));
        match found.iter().find(|inner| inner.key.to_lowercase() == key.to_lowercase()) {
            Some(inner) if makes_column && inner.value != value => {
                return Err(format!(
                    "its folders give `{}` two values: rename one, or use --hive-partitioning false",
                    key.escape_debug()
                ));
            }
            Some(_) => {}
            None => found.insert(0, Partition { key, value, makes_column }),
        }
    }
    Ok(found)
}

/// Some writers spell NULL so, but in a column of text these are values.
fn may_be_null(value: &str) -> bool {
    value.is_empty() || value.eq_ignore_ascii_case("null")
}

/// The type of a new column with these `values`: one that spells each back as it is, or text.
pub fn partition_type<'a>(values: impl Iterator<Item = &'a str>) -> DataType {
    let of_value = |value: &str| {
        let is_date = |date: chrono::NaiveDate| value.len() == 10 && date.to_string() == value;
        match value {
            _ if value.parse().is_ok_and(|n: i64| n.to_string() == value) => DataType::Int64,
            _ if value.parse().is_ok_and(|n: f64| n.is_finite() && format!("{n:?}") == value) => {
                DataType::Float64
            }
            _ if value.parse().is_ok_and(is_date) => DataType::Date32,
            _ if value.to_ascii_lowercase().parse::<bool>().is_ok() => DataType::Boolean,
            _ => DataType::Utf8,
        }
    };
    let values: Vec<_> = values.filter(|value| !may_be_null(value)).collect();
    let types: Vec<_> = values.iter().copied().map(of_value).collect();
    // Some writers spell the float 2.0 as `2`. A version such as `1.10` is no float's spelling.
    let is_float = |(value, data_type): (&&str, &DataType)| {
        data_type.is_floating() || data_type.is_integer() && value.len() <= 15
    };
    match types.first() {
        Some(first) if types.iter().all(|other| other == first) => first.clone(),
        Some(_) if values.iter().zip(&types).all(is_float) => DataType::Float64,
        _ => DataType::Utf8,
    }
}

/// Tells that `field` is filled with the `values` of folders, and if one loses its zeros there.
pub fn folder_note<'a>(field: &Field, mut values: impl Iterator<Item = &'a str>) -> String {
    let name = field.name().escape_debug();
    let data_type = field.data_type();
    let respelled = |value: &str| {
        let number = value.parse().ok().filter(|n: &i64| n.to_string() != value)?;
        data_type.is_integer().then(|| format!(", with `{value}` as {number}"))
    };
    let respelled = values.find_map(respelled).unwrap_or_default();
    format!(
        "took column `{name}` from the names of folders, as {data_type}{respelled} \
         (--hive-partitioning false overrides this)"
    )
}

impl Partition {
    /// Tells that a file has a column of its own for this key.
    pub fn shadowed_note(&self) -> String {
        let key = self.key.escape_debug();
        format!("files that have column `{key}` keep its values, whatever their folders say")
    }

    /// The text that [`constant`] reads as its value in a column of `data_type` and in any wider
    /// one, unless that is NULL. The error says that it does not fit, and what to do.
    pub fn text_for(&self, data_type: &DataType) -> Result<Option<String>, String> {
        use DataType::*;
        let of_values = plain(data_type);
        let is_value = |value: &&str| of_values.is_string() || !may_be_null(value);
        let Some(value) = self.value.as_deref().filter(is_value) else { return Ok(None) };
        // Arrow would round these, or drop the time of day.
        let fraction = value.split_once('.').map_or("", |(_, digits)| digits.trim_end_matches('0'));
        let is_whole = match *of_values {
            Decimal32(_, s) | Decimal64(_, s) | Decimal128(_, s) | Decimal256(_, s) => {
                fraction.len() as i64 <= s.into() && !value.contains(['e', 'E'])
            }
            Date32 | Date64 => value.len() <= 10,
            _ => !of_values.is_nested(),
        };
        let text = |parsed: ArrayRef| match of_values {
            // `0.1` is another number once the column is `Float64`.
            Float16 | Float32 => {
                let text = cast(&cast(&parsed, &Float64).ok()?, &Utf8).ok()?;
                Some(text.as_string::<i32>().value(0).to_owned())
            }
            _ => Some(value.to_owned()),
        };
        let parsed = constant(value, data_type).ok().filter(|_| is_whole);
        parsed.and_then(text).map(Some).ok_or_else(|| {
            format!(
                "its folder `{key}={value}` does not fit column `{key}`, which is {data_type}: rename \
                 the folder, make a new table of all the files, or use --hive-partitioning false",
                key = self.key.escape_debug(),
                value = value.escape_debug(),
            )
        })
    }
}
