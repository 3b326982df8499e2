//! The keys and the types of values that were seen at each path of a JSON file.

use std::collections::HashMap;

use arrow::datatypes::DataType;
use skipstone_files::types::item;

use super::tape::{Token, Value};
use crate::error::shown;
use crate::options::DecimalMark;
use crate::text::{MAX_COLUMNS, Request};
use crate::value::{Class, Evidence, Kind};

/// An object with no more keys than this is always a struct.
const FEW_KEYS: usize = 200;

/// With more keys than this, it is one only if most objects have most of them.
const MANY_KEYS: usize = 1000;

/// Counts a new path. Before the limit is enforced, an object with many keys may give its own back.
fn count_path(paths: &mut usize, key: &str) -> Result<(), String> {
    *paths += 1;
    if *paths > 2 * MAX_COLUMNS { Err(too_many_paths(key)) } else { Ok(()) }
}

fn too_many_paths(key: &str) -> String {
    format!(
        "{} is past the limit of 10,000 columns and nested fields; --column-type COLUMN=json keeps a column as JSON",
        shown(key)
    )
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
    /// How many objects had this key.
    mentions: u64,
    /// Its type, if that was given. Only the values in a struct or a list can still add to it.
    told: Option<DataType>,
    /// Whether what it holds is passed over.
    is_closed: bool,
    /// Whether its objects had too many keys to keep count of.
    is_json: bool,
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
                    field.mentions += 1;
                    field.observe(value, line, depth + 1, paths, request)?;
                    if !self.make_room(key, depth, paths)? {
                        break;
                    }
                    guess = position + 1;
                }
            }
        }
        Ok(())
    }

    /// How many paths lie below it.
    fn paths(&self) -> usize {
        let below = self.fields.iter().map(|(_, shape)| shape).chain(self.item.as_deref());
        below.map(|shape| 1 + shape.paths()).sum()
    }

    fn become_json(&mut self, paths: &mut usize) {
        *paths -= self.paths();
        let Self { last_object, mentions, .. } = *self;
        *self = Self { is_json: true, is_closed: true, last_object, mentions, ..Self::default() };
    }

    /// Keeps within the limit on paths, after `key` of one of its objects. Says if it is still a struct.
    fn make_room(&mut self, key: &str, depth: usize, paths: &mut usize) -> Result<bool, String> {
        if *paths <= MAX_COLUMNS {
            return Ok(true);
        }
        if depth == 0 {
            return Err(too_many_paths(key));
        }
        if self.told.is_none() && self.fields.len() > FEW_KEYS {
            self.become_json(paths);
        }
        Ok(!self.is_json)
    }

    /// Whether the keys of its objects are data, such as ids, so that each would be a column of NULLs.
    fn has_data_for_keys(&self) -> bool {
        let keys = self.fields.len();
        let objects = self.evidence.of(Class::Object).map_or(0, |(count, _)| count);
        let filled: u64 = self.fields.iter().map(|(_, field)| field.mentions).sum();
        let sparseness = if keys > MANY_KEYS { 2 } else { 10 };
        let numbered =
            self.fields.iter().filter(|(key, _)| key.starts_with(|it: char| it.is_ascii_digit()));
        keys > FEW_KEYS
            && (filled * sparseness <= objects * keys as u64 || 2 * numbered.count() > keys)
    }

    /// `depth` is as for [`Self::observe`].
    pub(super) fn merge(
        &mut self,
        later: Self,
        depth: usize,
        paths: &mut usize,
    ) -> Result<(), String> {
        if self.is_json || later.is_json {
            self.become_json(paths);
            return Ok(());
        }
        self.evidence.merge(later.evidence);
        self.mentions += later.mentions;
        self.told = self.told.take().or(later.told);
        self.quoted_floats = self.quoted_floats.take().or(later.quoted_floats);
        if let Some(item) = later.item {
            self.item(paths)?.merge(*item, depth + 1, paths)?;
        }
        for (guess, (key, shape)) in later.fields.into_iter().enumerate() {
            let (position, _) = self.field(&key, guess, paths)?;
            self.fields[position].1.merge(shape, depth + 1, paths)?;
            if !self.make_room(&key, depth, paths)? {
                break;
            }
        }
        Ok(())
    }

    /// The kind of the values at `path`, or why they can only be text. If the table
    /// `may_widen`, objects without keys wait for some, as empty lists do.
    pub(super) fn kind(
        &mut self,
        path: &str,
        may_widen: bool,
        notes: &mut Vec<String>,
    ) -> Result<Kind, String> {
        if self.is_json || self.told.is_none() && self.has_data_for_keys() {
            notes.push(format!(
                "{} is JSON, because its objects have over {FEW_KEYS} keys that look like data",
                shown(path)
            ));
            return Ok(Kind::Json);
        }
        match (self.quoted_floats.take(), self.evidence.class()) {
            (Some((line, text)), Some(Class::Number)) => self.evidence.number(&text, line),
            (Some((line, text)), _) => drop(self.evidence.count(Class::Text, &text, line)),
            (None, _) => {}
        }
        let mut inner = |shape: &mut Self, path: String| {
            shape.kind(&path, may_widen, notes).unwrap_or_else(|cause| {
                notes.extend(
                    shape
                        .told
                        .is_none()
                        .then(|| format!("field {} is text, because {cause}", shown(&path))),
                );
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
