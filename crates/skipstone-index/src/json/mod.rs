//! The JSON index: for each path in the documents of a text or in a map, its values in order, each
//! with its rows.
//!
//! It keeps values as the documents have them, and converts them as it searches. A test that no rule
//! knows is run on *stand-ins*: documents that have one value and nothing else.

mod build;
mod format;
mod judge;
mod route;
mod rows;
mod search;
mod stand_in;
mod target;
mod token;

use std::sync::Arc;

use arrow::datatypes::DataType;
use skipstone_json::Path;

use crate::key::KeyType;
use crate::secondary::{
    Builder, Index, Kind, Options, Question, Search, Settings, StandInPlan, Term,
};
use crate::{Error, Result};
use route::Route;

const PATH: &str = "path";

#[derive(Debug)]
pub(crate) struct Json;

impl Kind for Json {
    fn name(&self) -> &'static str {
        "json"
    }

    fn purpose(&self) -> &'static str {
        "tests of one constant path that it covers, with no wildcard and no position from the end"
    }

    fn index(&self, keys: &[DataType], options: &Options) -> Result<Arc<dyn Index>> {
        let [data_type] = keys else { return Err(Error::Misfit) };
        let source = Source::of(data_type).ok_or(Error::Misfit)?;
        // Lance builds another kind on the values of a path. This one needs none, so they are idle.
        let targets = ["target_index_type", "target_index_parameters", "target_data_type"];
        options.allow_only(self.name(), &[&[PATH][..], &targets].concat())?;
        let scope = match (options.text(PATH)?, source) {
            (None, _) => Route::default(),
            (Some(_), Source::Map { .. }) => {
                return Err(Error::Option(
                    "an index on a map covers all keys, and takes no path".into(),
                ));
            }
            (Some(text), Source::Text) => {
                let wrong = |reason| Error::Option(format!("the option `{PATH}`: {reason}"));
                let path = Path::parse(text).map_err(|error| wrong(error.to_string()))?;
                let routes = Route::all_of(&path.0).and_then(|mut routes| routes.pop());
                routes.ok_or_else(|| wrong(format!("a json index answers {}", self.purpose())))?
            }
        };
        Ok(Arc::new(JsonIndex { source, scope, data_type: data_type.clone() }))
    }

    fn scope_option(&self) -> Option<&'static str> {
        Some(PATH)
    }
}

/// What the documents are.
#[derive(Debug, Clone, Copy)]
enum Source {
    Text,
    Map { keys: KeyType, values: KeyType },
}

impl Source {
    fn of(data_type: &DataType) -> Option<Self> {
        let DataType::Map(entries, _) = data_type else {
            return (KeyType::of(data_type) == KeyType::Text).then_some(Self::Text);
        };
        let DataType::Struct(pair) = entries.data_type() else { return None };
        let [keys, values] = [pair.first()?, pair.get(1)?].map(|it| KeyType::of(it.data_type()));
        let fits = ![keys, values].contains(&KeyType::Unordered) && !keys.is_float();
        fits.then_some(Self::Map { keys, values })
    }
}

#[derive(Debug, Clone)]
struct JsonIndex {
    source: Source,
    /// Only the paths to this one and below it are kept.
    scope: Route,
    data_type: DataType,
}

impl Index for JsonIndex {
    fn key_type(&self) -> KeyType {
        match self.source {
            Source::Text => KeyType::Text,
            Source::Map { values, .. } => values,
        }
    }

    fn builder(&self, _: &Settings) -> Box<dyn Builder> {
        Box::new(build::JsonBuilder::new(&self.scope))
    }

    fn search(&self, question: &Question) -> Option<Box<dyn Search>> {
        Some(Box::new(search::PathSearch::new(self, question)?))
    }

    fn stand_ins(&self, terms: &[Term]) -> Option<Box<dyn StandInPlan>> {
        Some(Box::new(stand_in::Paths::new(self, terms)?))
    }
}
