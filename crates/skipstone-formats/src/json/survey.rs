//! The first pass over a JSON file: the keys of every object, and the types of their values.

use std::collections::HashMap;
use std::sync::Arc;

use super::framing::Framing;
use super::read::Json;
use super::tape::{Token, Value};
use crate::error::{Error, Result, shown};
use crate::options::DecimalMark;
use crate::progress::Meter;
use crate::schema::Column;
use crate::text::{self, Chunk, Request, Text};
use crate::value::{Class, Evidence, Kind};

/// Objects whose keys are data, such as ids, would otherwise grow a column for each.
const MAX_KEYS: usize = 10_000;

/// What was seen at one path.
#[derive(Default)]
struct Shape {
    evidence: Evidence,
    /// JSON has no NaN or infinity, so some writers put them in strings.
    quoted_floats: Option<(u64, String)>,
    item: Option<Box<Shape>>,
    fields: Vec<(String, Shape)>,
    positions: HashMap<String, usize>,
    /// The object that last had this key, to find one that has it twice.
    last_object: u64,
    /// The user gave its type, so what it holds is not inferred.
    told: bool,
}

impl Shape {
    /// `guess` is the position that the key has if the keys keep their order.
    fn field(&mut self, key: &str, guess: usize) -> Result<(usize, bool), String> {
        if self.fields.get(guess).is_some_and(|(name, _)| name == key) {
            return Ok((guess, false));
        }
        if let Some(position) = self.positions.get(key) {
            return Ok((*position, false));
        }
        if self.fields.len() == MAX_KEYS {
            return Err(format!(
                "{} is past the limit of {MAX_KEYS} different keys at one place; --column-type COLUMN=text keeps a column as JSON",
                shown(key)
            ));
        }
        self.positions.insert(key.to_owned(), self.fields.len());
        self.fields.push((key.to_owned(), Self::default()));
        Ok((self.fields.len() - 1, true))
    }

    /// A row has `depth` 0, and its columns 1.
    fn observe(
        &mut self,
        value: Value,
        line: u64,
        depth: usize,
        request: &Request,
    ) -> Result<(), String> {
        let (text, evidence) = (&*value.node().text, &mut self.evidence);
        match value.node().token {
            Token::Null => {}
            Token::Boolean => drop(evidence.count(Class::Boolean, text, line)),
            Token::Number => evidence.number(text, line),
            Token::String if super::is_told_null(text, request) => {}
            Token::String
                if matches!(text, "NaN" | "-NaN" | "Infinity" | "-Infinity" | "inf" | "-inf") =>
            {
                self.quoted_floats.get_or_insert_with(|| (line, text.to_owned()));
            }
            Token::String => evidence.string(text, line, request.options.date_order, depth == 1),
            Token::Array | Token::Object if self.told => {}
            Token::Array => {
                evidence.count(Class::List, text, line);
                let item = self.item.get_or_insert_default();
                value
                    .items()
                    .try_for_each(|value| item.observe(value, line, depth + 1, request))?;
            }
            Token::Object => {
                evidence.count(Class::Object, text, line);
                let (object, mut guess) = (evidence.total(), 0);
                for (key, value) in value.entries() {
                    let (position, new) = self.field(key, guess)?;
                    let field = &mut self.fields[position].1;
                    field.told |= new && depth == 0 && request.told.data_type(key).is_some();
                    if std::mem::replace(&mut field.last_object, object) == object {
                        return Err(format!("an object has the key {} twice", shown(key)));
                    }
                    field.observe(value, line, depth + 1, request)?;
                    guess = position + 1;
                }
            }
        }
        Ok(())
    }

    fn merge(&mut self, later: Self) -> Result<(), String> {
        self.evidence.merge(later.evidence);
        self.quoted_floats = self.quoted_floats.take().or(later.quoted_floats);
        if let Some(item) = later.item {
            self.item.get_or_insert_default().merge(*item)?;
        }
        for (guess, (key, shape)) in later.fields.into_iter().enumerate() {
            let (position, _) = self.field(&key, guess)?;
            self.fields[position].1.merge(shape)?;
        }
        Ok(())
    }

    /// The kind of the values at `path`, or why they can only be text.
    fn kind(&mut self, path: &str, notes: &mut Vec<(String, String)>) -> Result<Kind, String> {
        match (self.quoted_floats.take(), self.evidence.class()) {
            (Some((line, text)), Some(Class::Number)) => self.evidence.number(&text, line),
            (Some((line, text)), _) => drop(self.evidence.count(Class::Text, &text, line)),
            (None, _) => {}
        }
        let mut inner = |shape: &mut Self, path: String| {
            shape.kind(&path, notes).unwrap_or_else(|cause| {
                notes.push((path, cause));
                Kind::Text
            })
        };
        match (self.evidence.class(), &mut self.item) {
            (Some(Class::List), Some(item)) => {
                Ok(Kind::List(Box::new(inner(item, format!("{path}[]")))))
            }
            (Some(Class::Object), _) => Ok(Kind::Struct(
                self.fields
                    .iter_mut()
                    .map(|(key, shape)| (key.clone(), inner(shape, format!("{path}.{key}"))))
                    .collect(),
            )),
            _ => self.evidence.kind(DecimalMark::Point),
        }
    }
}

pub(crate) fn survey(
    text: Text,
    request: &Arc<Request>,
    meter: &Meter,
    notes: &mut Vec<String>,
) -> Result<(Vec<Column>, Json)> {
    let (framing, file) = (Framing::detect(&text)?, &text.file.name);
    let shared = Arc::clone(request);
    let survey = move |chunk: &Chunk| {
        let (mut rows, mut objects) = (Shape::default(), framing.objects(chunk)?);
        while let Some(line) = objects.next()? {
            rows.observe(objects.parser.parsed(), line, 0, &shared)
                .map_err(|problem| chunk.error(line, problem))?;
        }
        Ok(rows)
    };
    let mut rows = Shape::default();
    text::fold(framing.chunks(&text, meter.clone())?, survey, |later| {
        rows.merge(later).map_err(|problem| Error::input(file, problem))
    })?;
    let mut columns = Vec::new();
    for (name, mut shape) in rows.fields {
        let mut nested = Vec::new();
        let kind = shape.kind(&name, &mut nested);
        notes.extend(nested.iter().map(|(path, cause)| {
            format!("{file}: field {} is text, because {cause}", shown(path))
        }));
        columns.push(text::column(file, name, &shape.evidence, kind, request, notes));
    }
    Ok((columns, Json { text, framing }))
}
