//! The SQL functions on JSON: each follows a path, and reads what it finds in one way.

use crate::{Path, Position, Result, Step, Style, Value};

/// What a function makes of the value at its path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// [`Value::to_json`]
    Json(Style),
    /// [`Value::to_text`], as DuckDB prints it.
    Text,
    /// [`Value::to_text`] as Lance prints it, but NULL for an array or an object.
    String,
    /// [`Value::to_int`]
    Int,
    /// [`Value::to_float`]
    Float,
    /// [`Value::to_bool`]
    Bool,
    /// Whether there is a value.
    Exists,
    /// How many items an array has.
    Length,
    /// Whether an item of an array [is spelled](Value::is_spelled) as the last argument.
    Contains,
}

/// How a function's second argument is written.
#[derive(Debug, Clone, Copy)]
enum Syntax {
    Key,
    JsonPath,
    Arrow,
}

/// A function's second argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selector<'a> {
    /// A key or a path.
    Text(&'a str),
    /// A position.
    Number(i64),
}

/// One of the functions.
#[derive(Debug, Clone, Copy)]
pub struct Function {
    /// Its name, and then its aliases.
    pub names: &'static [&'static str],
    /// What it gives.
    pub reading: Reading,
    syntax: Syntax,
}

impl Function {
    /// What `->` calls.
    pub const ARROW: &'static str = "json_extract_path";

    /// What `->>` calls.
    pub const LONG_ARROW: &'static str = "json_extract_string";

    /// All of them.
    pub const ALL: [Self; 11] = [
        Self::new(&["json_extract"], Reading::Json(Style::Lance), Syntax::JsonPath),
        Self::new(&["json_exists"], Reading::Exists, Syntax::JsonPath),
        Self::new(&["json_array_length"], Reading::Length, Syntax::JsonPath),
        Self::new(&["json_array_contains"], Reading::Contains, Syntax::JsonPath),
        Self::new(&["json_get"], Reading::Json(Style::Lance), Syntax::Key),
        Self::new(&["json_get_string"], Reading::String, Syntax::Key),
        Self::new(&["json_get_int"], Reading::Int, Syntax::Key),
        Self::new(&["json_get_float"], Reading::Float, Syntax::Key),
        Self::new(&["json_get_bool"], Reading::Bool, Syntax::Key),
        Self::new(&[Self::ARROW], Reading::Json(Style::DuckDb), Syntax::Arrow),
        Self::new(&[Self::LONG_ARROW, "json_extract_path_text"], Reading::Text, Syntax::Arrow),
    ];

    const fn new(names: &'static [&'static str], reading: Reading, syntax: Syntax) -> Self {
        Self { names, reading, syntax }
    }

    /// The one whose first name is `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|function| function.names[0] == name)
    }

    /// Whether its second argument may be a position.
    pub fn takes_numbers(&self) -> bool {
        !matches!(self.syntax, Syntax::JsonPath)
    }

    /// What a call does.
    pub fn access(&self, selector: Selector) -> Result<Access> {
        let path = match (self.syntax, selector) {
            (Syntax::Key, Selector::Text(key)) => Path(vec![Step::named(key)]),
            (Syntax::Key, Selector::Number(place)) => Path(vec![Step::named(&place.to_string())]),
            (Syntax::JsonPath, Selector::Text(path)) => Path::parse(path)?,
            (Syntax::Arrow, Selector::Text(path)) => Path::after_arrow(path)?,
            (_, Selector::Number(place)) => Path(vec![Step::Item(Position::signed(place))]),
        };
        Ok(Access { path, reading: self.reading, start: 0, is_sorted: false })
    }
}

/// What one call, or a chain of them, takes from a document. Equal ones give equal results.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Access {
    /// The way to the value.
    pub path: Path,
    /// What is made of it.
    pub reading: Reading,
    /// A test is NULL, and not FALSE, where so many of the first steps lead to nothing.
    pub start: usize,
    /// Whether an earlier call has sorted the keys of objects.
    is_sorted: bool,
}

impl Access {
    /// The one access that is `outer` on the result of this, if there is one.
    pub fn then(&self, outer: &Self) -> Option<Self> {
        let is_document = matches!(self.reading, Reading::Json(_)) && self.path.is_singular();
        let is_test = matches!(outer.reading, Reading::Exists | Reading::Contains);
        let shows_order = matches!(outer.reading, Reading::Text | Reading::Json(Style::DuckDb));
        let sorts = self.is_sorted || self.reading == Reading::Json(Style::Lance);
        is_document.then(|| Self {
            is_sorted: shows_order && sorts,
            path: Path([&self.path.0[..], &outer.path.0].concat()),
            reading: outer.reading,
            start: if is_test { self.path.0.len() + outer.start } else { 0 },
        })
    }

    /// For one call, what `read` makes of the value at the path. Several values are given to it as an
    /// array. As in Lance, a length is that of the first, and an item may be in any.
    pub fn find<T>(
        &self,
        document: &str,
        read: impl FnOnce(Option<Value>) -> Result<T>,
    ) -> Result<T> {
        let mut first = None;
        let mut later = Vec::new();
        self.path.select(document, &mut |value| match first {
            None => first = Some(value),
            Some(_) => later.push(value),
        })?;
        match first {
            Some(first) if !later.is_empty() && self.reading == Reading::Contains => {
                let mut items = Vec::new();
                for array in [first].iter().chain(&later).filter(|value| value.starts_with('[')) {
                    items.extend(Value::items(array)?);
                }
                read(Some(Value::Array(&format!("[{}]", items.join(",")))))
            }
            Some(first) if !later.is_empty() && self.reading != Reading::Length => {
                read(Some(Value::Array(&format!("[{first},{}]", later.join(",")))))
            }
            _ => read(first.map(Value::of_checked).transpose()?),
        }
    }
}
