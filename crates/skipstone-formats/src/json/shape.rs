//! The keys and the types of values that were seen at each path of a JSON file.

use std::collections::HashMap;

use arrow::datatypes::DataType;
use skipstone_files::types::item;

use super::tape::{Token, Value};
use crate::error::shown;
use crate::options::DecimalMark;
use crate::text::{MAX_COLUMNS, Request};
use crate::value::{Class, Evidence, Kind};

/// Counts a new path. Objects whose keys are data, such as ids, would grow a field for each.
fn count_path(paths: &mut usize, key: &str) -> Result<(), String> {
    *paths += 1;
    if *paths > MAX_COLUMNS {
        return Err(format!(
            "{} is past the limit of 10,000 columns and nested fields; --column-type COLUMN=text keeps a column as JSON",
            shown(key)
        ));
    }
    Ok(())
}

/// What was seen at one path.
#[derive(Default)]
pub(super) struct Shape {
    pub(super) evidence: Evidence,
    /// JSON has no NaN or infinity, so some writers put them in strings.
    quoted_floats: Option<(u64, String)>,
    item: Option<Box<Shape>>,
    pub(super) fields: Vec<(String, Shape)>,
    positions: HashMap<String, usize>,
    /// The object that last had this key, to find one that has it twice.
    last_object: u64,
    /// Its type, if that was given. Only the values in a struct or a list can still add to it.
    told: Option<DataType>,
    /// Whether what it holds is passed over.
    is_closed: bool,
}

impl Shape {
    /// `guess` is the position that the key has if the keys keep their order.
    fn field(
        &mut self,
        key: &str,
        guess: usize,
        paths: &mut usize,
    ) -> Result<(usize, bool), String> {
        if self.fields.get(guess).is_some_and(|(name, _)| name == key) {
            return Ok((guess, false));
        }
        if let Some(position) = self.positions.get(key) {
            return Ok((*position, false));
        }
        count_path(paths, key)?;
        self.positions.insert(key.to_owned(), self.fields.len());
        self.fields.push((key.to_owned(), Self::default()));
        Ok((self.fields.len() - 1, true))
    }

    fn item(&mut self, paths: &mut usize) -> Result<&mut Self, String> {
        if self.item.is_none() {
            count_path(paths, "[]")?;
            let told = self.told.as_ref().and_then(item).map(|item| item.data_type());
            self.item.get_or_insert_default().tell(told);
        }
        Ok(self.item.get_or_insert_default())
    }

    fn tell(&mut self, told: Option<&DataType>) {
        use DataType::*;
        self.is_closed = told.is_some_and(|told| {
            !matches!(told, Null | Struct(_) | List(_) | LargeList(_) | FixedSizeList(..))
        });
        self.told = told.cloned();
    }

    /// A row has `depth` 0, and its columns 1.
    pub(super) fn observe(
        &mut self,
        value: Value,
        line: u64,
        depth: usize,
        paths: &mut usize,
        request: &Request,
    ) -> Result<(), String> {
        let text = &*value.node().text;
        let evidence = &mut self.evidence;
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
            Token::Array | Token::Object if self.is_closed => {}
            Token::Array => {
                evidence.count(Class::List, text, line);
                let item = self.item(paths)?;
                value
                    .items()
                    .try_for_each(|value| item.observe(value, line, depth + 1, paths, request))?;
            }
            Token::Object => {
                evidence.count(Class::Object, text, line);
                let object = evidence.total();
                let mut guess = 0;
                for (key, value) in value.entries() {
                    let (position, new) = self.field(key, guess, paths)?;
                    let field = &mut self.fields[position].1;
                    if new && depth == 0 {
                        field.tell(request.told.data_type(key));
                        field.is_closed |= !request.told.is_open(key);
                    } else if new && let Some(DataType::Struct(fields)) = &self.told {
                        field.tell(fields.find(key).map(|(_, field)| field.data_type()));
                    }
                    if std::mem::replace(&mut field.last_object, object) == object {
                        return Err(format!("an object has the key {} twice", shown(key)));
                    }
                    field.observe(value, line, depth + 1, paths, request)?;
                    guess = position + 1;
                }
            }
        }
        Ok(())
    }

    pub(super) fn merge(&mut self, later: Self, paths: &mut usize) -> Result<(), String> {
        self.evidence.merge(later.evidence);
        self.told = self.told.take().or(later.told);
        self.quoted_floats = self.quoted_floats.take().or(later.quoted_floats);
        if let Some(item) = later.item {
            self.item(paths)?.merge(*item, paths)?;
        }
        for (guess, (key, shape)) in later.fields.into_iter().enumerate() {
            let (position, _) = self.field(&key, guess, paths)?;
            self.fields[position].1.merge(shape, paths)?;
        }
        Ok(())
    }

    /// The kind of the values at `path`, or why they can only be text. If the table
    /// `may_widen`, objects without keys wait for some, as empty lists do.
    pub(super) fn kind(
        &mut self,
        path: &str,
        may_widen: bool,
        notes: &mut Vec<(String, String)>,
    ) -> Result<Kind, String> {
        match (self.quoted_floats.take(), self.evidence.class()) {
            (Some((line, text)), Some(Class::Number)) => self.evidence.number(&text, line),
            (Some((line, text)), _) => drop(self.evidence.count(Class::Text, &text, line)),
            (None, _) => {}
        }
        let mut inner = |shape: &mut Self, path: String| {
            shape.kind(&path, may_widen, notes).unwrap_or_else(|cause| {
                notes.extend(shape.told.is_none().then_some((path, cause)));
                Kind::Text
            })
        };
        let class = match self.told.as_ref().filter(|_| !self.is_closed) {
            Some(DataType::Struct(_)) => Some(Class::Object),
            Some(told) if !told.is_null() => Some(Class::List),
            _ => self.evidence.class(),
        };
        match (class, &mut self.item) {
            (Some(Class::Object), _) if self.fields.is_empty() && may_widen => Ok(Kind::Null),
            (Some(Class::List), Some(item)) => {
                Ok(Kind::List(Box::new(inner(item, format!("{path}[]")))))
            }
            (Some(Class::Object), _) => Ok(Kind::Struct(
                self.fields
                    .iter_mut()
                    .map(|(key, shape)| (key.clone(), inner(shape, format!("{path}.{key}"))))
                    .collect(),
            )),
            _ => self.evidence.kind_for(self.told.as_ref(), DecimalMark::Point),
        }
    }
}
