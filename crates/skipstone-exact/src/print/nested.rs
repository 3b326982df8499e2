//! Lists, structs and maps.

use arrow::array::{Array, LargeListArray, LargeStringArray, MapArray, StructArray};
use datafusion::common::Result;

use super::print;

pub(super) fn lists(lists: &LargeListArray) -> Result<LargeStringArray> {
    let list = |items: &dyn Array| Ok(format!("[{}]", members(items)?.join(", ")));
    lists.iter().map(|items| items.map(|items| list(&items)).transpose()).collect()
}

pub(super) fn structs(structs: &StructArray) -> Result<LargeStringArray> {
    let columns = structs.columns().iter().map(|column| members(column));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let text = |row: usize| {
        let fields = structs.fields().iter().zip(&columns);
        let fields =
            fields.map(|(field, values)| format!("{}: {}", quoted(field.name()), values[row]));
        format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
    };
    Ok((0..structs.len()).map(|row| structs.is_valid(row).then(|| text(row))).collect())
}

pub(super) fn maps(maps: &MapArray) -> Result<LargeStringArray> {
    let map = |entries: StructArray| {
        let pairs = members(entries.column(0))?.into_iter().zip(members(entries.column(1))?);
        let pairs: Vec<_> = pairs.map(|(key, value)| format!("{key}={value}")).collect();
        Ok(format!("{{{}}}", pairs.join(", ")))
    };
    maps.iter().map(|entries| entries.map(map).transpose()).collect()
}

/// Each value as it is written inside another.
fn members(values: &dyn Array) -> Result<Vec<String>> {
    let is_nested = values.data_type().is_nested();
    let member = |text: Option<&str>| match text {
        None => "NULL".into(),
        Some(text) if !is_nested && needs_quotes(text) => quoted(text),
        Some(text) => text.into(),
    };
    Ok(print(values)?.iter().map(member).collect())
}

fn needs_quotes(text: &str) -> bool {
    text.is_empty()
        || text.trim_ascii() != text
        || text.eq_ignore_ascii_case("null")
        || text.contains(['"', '\'', '(', ')', ',', ':', '=', '[', ']', '{', '}'])
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}
