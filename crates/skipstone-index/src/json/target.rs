//! Recognises the calls that take a value out of a document.

use arrow::array::{Array, AsArray};
use arrow::datatypes::Int64Type;
use skipstone_json::{Access, Function, Reading, Selector};

use super::route::{self, Hop, Route};
use super::{JsonIndex, Source};
use crate::key::{KeyType, Keys};
use crate::secondary::Term;

/// What some calls take from a document.
#[derive(Debug, Clone)]
pub(super) struct Target {
    /// A document has a value on one of them at most.
    pub(super) routes: Vec<Route>,
    pub(super) reading: Reading,
    /// If there are any, a test is NULL in a document that has a value on none of these.
    pub(super) start: Vec<Route>,
}

/// What `term` does to the key, if it is a chain of JSON functions with constant paths.
fn access(term: &Term) -> Option<Access> {
    let (name, [document, rest @ ..]) = term.as_call()? else { return None };
    let text = rest.first().map_or(Some(String::new()), Term::text);
    let selector = match &text {
        Some(text) => Selector::Text(text),
        None => Selector::Number(rest[0].value()?.as_primitive_opt::<Int64Type>()?.value(0)),
    };
    let own = Function::named(name)?.access(selector).ok()?;
    match document {
        Term::Key => Some(own),
        _ => access(document)?.then(&own),
    }
}

/// A map's value is read as it is kept, as a string is.
fn in_map(term: &Term, key_type: KeyType) -> Option<Target> {
    let (key, reading) = match term.as_call()? {
        ("map_extract_value", [Term::Key, key]) => (key.value()?, Reading::String),
        ("array_has", [keys, key]) if matches!(keys.as_call()?, ("map_keys", [Term::Key])) => {
            (key.value()?, Reading::Exists)
        }
        _ => return None,
    };
    let is_plain = key.data_type().is_string() || key.data_type().is_integer();
    (is_plain && KeyType::of(key.data_type()) == key_type).then_some(())?;
    let key = Keys::from_array(key).ok()?.get(0)?;
    Some(Target { routes: vec![Route(vec![Hop::Key(key.to_bytes())])], reading, start: Vec::new() })
}

impl JsonIndex {
    /// What `term` takes, if the index keeps that.
    pub(super) fn target(&self, term: &Term) -> Option<Target> {
        let target = match self.source {
            Source::Map { keys, .. } => in_map(term, keys)?,
            Source::Text => {
                let Access { path, reading, start, .. } = access(term)?;
                let mut routes = Route::all_of(&path.0)?;
                if reading == Reading::Contains {
                    routes.iter_mut().for_each(|route| route.0.push(Hop::Items));
                }
                let start = if start > 0 { Route::all_of(&path.0[..start])? } else { Vec::new() };
                Target { routes, reading, start }
            }
        };
        let scope = self.scope.to_bytes();
        target.routes.iter().all(|it| route::is_kept(&it.to_bytes(), &scope)).then_some(target)
    }

    /// Adds all that `term` takes from the key. Gives `None` if it uses the key in another way.
    pub(super) fn targets(&self, term: &Term, found: &mut Vec<Target>) -> Option<()> {
        match (self.target(term).filter(|it| it.reading != Reading::Contains), term) {
            (Some(target), _) => found.push(target),
            (None, Term::Key) => return None,
            (None, Term::Call(call)) => {
                call.arguments.iter().try_for_each(|argument| self.targets(argument, found))?
            }
            (None, Term::Literal(_) | Term::Other) => {}
        }
        Some(())
    }
}
