//! What CSV and JSON share: decoded chunks, the survey over them, and settling their columns.

mod bad_lines;
mod chunks;
mod encoding;
mod lines;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use skipstone_machine::parallelism;

use crate::error::{Error, Result, printable, shown};
use crate::options::{DateOrder, ReadOptions};
use crate::pipeline::{Emit, Job, Jobs, Ordered};
use crate::schema::{Column, Content, Mapping, Told};
use crate::value::{Evidence, Kind, Markers};
pub(crate) use bad_lines::{BadLine, BadLines};
pub(crate) use chunks::{Chunk, Chunks, Text};
pub(crate) use lines::{last_line_end, line_ends};

/// As many as a table can have. In JSON, nested fields count too.
pub(crate) const MAX_COLUMNS: usize = 10_000;

/// What the caller asked for, shared by every survey.
pub(crate) struct Request {
    pub(crate) options: ReadOptions,
    pub(crate) markers: Markers,
    pub(crate) told: Told,
    pub(crate) bad_lines: Option<BadLines>,
}

impl Request {
    /// Sets aside the bad `rows` of `chunk`. There are none unless that was asked for.
    pub(crate) fn set_aside(&self, chunk: &Chunk, rows: &mut Vec<BadLine>) -> Result<()> {
        rows.sort_by_key(|row| row.line);
        self.bad_lines.iter().try_for_each(|file| file.add(chunk, rows))?;
        rows.clear();
        Ok(())
    }
}

/// Surveys each chunk and merges the findings in order. A small file is not worth the threads.
pub(crate) fn fold<T: Send + 'static>(
    mut chunks: Chunks,
    survey: impl Fn(&Chunk) -> Result<T> + Send + Sync + 'static,
    mut merge: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    if chunks.is_small() {
        return chunks.try_for_each(|chunk| merge(survey(&chunk?)?));
    }
    let jobs = jobs(chunks, move |chunk, emit| survey(chunk).map(emit).map(drop));
    Ordered::start(jobs, parallelism())?.try_for_each(|found| merge(found?))
}

/// One job for each chunk.
pub(crate) fn jobs<T: 'static>(
    chunks: Chunks,
    work: impl Fn(&Chunk, Emit<T>) -> Result<()> + Send + Sync + 'static,
) -> Jobs<T> {
    let work = Arc::new(work);
    Box::new(chunks.map(move |chunk| {
        let work = Arc::clone(&work);
        chunk.map_or_else(Job::failed, |chunk| {
            Job::new(chunk.weight(), move |emit| work(&chunk, emit))
        })
    }))
}

/// A surveyed column. `kind` is the verdict on its values, or why they can only be text.
pub(crate) fn column(
    file: &str,
    name: String,
    evidence: &Evidence,
    kind: Result<Kind, String>,
    request: &Request,
    notes: &mut Vec<String>,
) -> Column {
    let needed = request.told.type_for(&name, kind.as_ref().unwrap_or(&Kind::Text));
    let content = match (needed, kind) {
        _ if request.told.is_json(&name) => Content::Inferred(Kind::Json),
        (Some(data_type), _) => Content::Told(data_type),
        (None, Ok(kind)) => Content::Inferred(kind),
        (None, Err(cause)) => {
            notes.push(format!("{file}: column {} is text, because {cause}", shown(&name)));
            Content::Inferred(Kind::Text)
        }
    };
    Column { name, content, orders: evidence.orders.clone() }
}

/// The order of day and month for each of a file's columns: as told, as the column shows, or as
/// the same column shows in the other files.
pub(crate) fn date_orders(
    file: &str,
    columns: &[Column],
    mapping: &Mapping,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<Option<DateOrder>>> {
    let settle = |((column, field), pooled): ((&Column, &Field), [bool; 2])| {
        let orders = &column.orders;
        let evidence = orders.ruled_out.iter().flatten().next();
        let Some(example) =
            evidence.or(orders.ambiguous.as_ref()).filter(|_| field.data_type().is_temporal())
        else {
            return Ok(options.date_order);
        };
        let name = shown(&column.name);
        let line = example.line;
        let value = &example.shown;
        let (order, first) = match (orders.possible(), pooled) {
            ([true, false], _) | ([true, true], [true, false]) => (DateOrder::DayFirst, "day"),
            ([false, true], _) | ([true, true], [false, true]) => (DateOrder::MonthFirst, "month"),
            _ => {
                let problem = format!(
                    "column {name} has {value}, and does not show whether the day or the month comes first; give --date-order dmy or --date-order mdy"
                );
                return Err(Error::at(file, line, problem));
            }
        };
        let basis =
            evidence.map_or("another file".to_owned(), |_| format!("{value} on line {line}"));
        notes.push(format!("{file}: read column {name} with the {first} first, as {basis} shows (--date-order sets it)"));
        Ok(Some(order))
    };
    columns.iter().zip(mapping.fields()).zip(mapping.date_orders()).map(settle).collect()
}

/// The message for a value that its column's type does not take.
pub(crate) fn misfit(column: &str, value: &str, data_type: &DataType, request: &Request) -> String {
    let is_number = value.parse::<f64>().is_ok() && data_type.is_numeric();
    let remedy = request.told.remedy().filter(|_| is_number).unwrap_or_default();
    let data_type = printable(&data_type.to_string(), 100);
    format!(
        "column {} has {}, which is not a value of its type, {data_type}{remedy}",
        shown(column),
        shown(value)
    )
}

/// As [`misfit`], for a column of JSON, if `value` is none.
pub(crate) fn malformed(column: &str, value: &str) -> Option<String> {
    let error = skipstone_json::check(value).err()?;
    Some(format!("column {} has {}, and {error}", shown(column), shown(value)))
}

/// How many rows go in a batch, so that the NULLs of a wide, sparse schema stay bounded too.
pub(crate) fn batch_rows(mapping: &Mapping) -> usize {
    ((1 << 18) / mapping.leaves().max(1)).clamp(1, 65_536)
}
