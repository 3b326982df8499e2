//! The first pass over a JSON file: the keys of every object, and the types of their values.

use std::sync::Arc;

use super::framing::Framing;
use super::read::Json;
use super::shape::Shape;
use crate::error::{Error, Result};
use crate::progress::Meter;
use crate::schema::Column;
use crate::text::{self, Chunk, MAX_COLUMNS, Request, Text};

pub(crate) fn survey(
    text: Text,
    request: &Arc<Request>,
    meter: &Meter,
    notes: &mut Vec<String>,
) -> Result<(Vec<Column>, Json)> {
    let framing = Framing::detect(&text)?;
    let file = &text.file.name;
    let shared = Arc::clone(request);
    let survey = move |chunk: &Chunk| {
        let mut rows = Shape::default();
        let mut paths = 0;
        let mut objects = framing.objects(chunk, &shared)?;
        while let Some(line) = objects.next()? {
            match rows.observe(objects.parser.parsed(), line, 0, &mut paths, &shared) {
                Ok(()) => {}
                Err(problem) if paths > MAX_COLUMNS => return Err(chunk.error(line, problem)),
                Err(problem) => objects.reject(line, problem)?,
            }
        }
        Ok(rows)
    };
    let mut rows = Shape::default();
    let mut paths = 0;
    text::fold(framing.chunks(&text, meter.clone())?, survey, |later| {
        rows.merge(later, 0, &mut paths).map_err(|problem| Error::input(file, problem))
    })?;
    let mut columns = Vec::new();
    for (name, mut shape) in rows.fields {
        let mut nested = Vec::new();
        let kind = shape.kind(&name, request.told.may_widen, &mut nested);
        notes.extend(nested.iter().map(|note| format!("{file}: {note}")));
        columns.push(text::column(file, name, &shape.evidence, kind, request, notes));
    }
    Ok((columns, Json { text, framing }))
}
