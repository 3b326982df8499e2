//! The options of an index, which its kind parses.

use serde_json::{Map, Value};

use crate::{Error, Result};

/// Values by name, as JSON. The command gives every value as a string.
#[derive(Debug, Clone, Default)]
pub struct Options(pub Map<String, Value>);

impl Options {
    /// Fails on an option that is none of the `known` ones of `kind`.
    pub(crate) fn allow_only(&self, kind: &str, known: &[&str]) -> Result<()> {
        let Some(unknown) = self.0.keys().find(|name| !known.contains(&name.as_str())) else {
            return Ok(());
        };
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        let unknown = unknown.escape_debug();
        Err(Error::Option(format!("the {kind} index has no option `{unknown}`: it has {known}")))
    }

    pub(crate) fn number(&self, name: &str) -> Result<Option<f64>> {
        self.get(name, "a number", |value| value.as_f64().or_else(|| value.as_str()?.parse().ok()))
    }

    pub(crate) fn text(&self, name: &str) -> Result<Option<&str>> {
        self.get(name, "text", Value::as_str)
    }

    pub(crate) fn count(&self, name: &str) -> Result<Option<usize>> {
        self.get(name, "a whole number", |value| {
            value.as_u64().or_else(|| value.as_str()?.parse().ok())?.try_into().ok()
        })
    }

    pub(crate) fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.get(name, "true or false", |value| {
            value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok())
        })
    }

    /// A list, or texts between commas.
    pub(crate) fn texts(&self, name: &str) -> Result<Option<Vec<String>>> {
        self.get(name, "a list of texts", |value| match value {
            Value::Array(items) => items.iter().map(|it| it.as_str().map(String::from)).collect(),
            _ => Some(value.as_str()?.split(',').map(|it| it.trim().into()).collect()),
        })
    }

    /// Whether it is given as `null` or `none`.
    pub(crate) fn is_switched_off(&self, name: &str) -> bool {
        let is_none = |text: &str| text.eq_ignore_ascii_case("none");
        self.0.get(name).is_some_and(|value| value.is_null() || value.as_str().is_some_and(is_none))
    }

    fn get<'a, T>(
        &'a self,
        name: &str,
        expected: &str,
        read: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let wrong = |value| Error::Option(format!("`{name}` must be {expected}, not {value}"));
        self.0.get(name).map(|value| read(value).ok_or_else(|| wrong(value))).transpose()
    }
}
