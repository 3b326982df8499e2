//! The bitmap: the rows of each of a field's few values.

mod build;
mod format;

use std::sync::Arc;

use arrow::datatypes::DataType;
use async_trait::async_trait;
use skipstone_mask::Truth;

use crate::Result;
use crate::key::{Key, KeySet, KeyType, Keys};
use crate::secondary::{
    Builder, Function, Hits, Index, Kind, Lookup, Options, Question, Rows, Search, Segment,
    Settings, Term, ordered_key,
};
use format::{Value, Values};

/// With more values than this, a btree serves better.
pub(crate) const FEW_VALUES: usize = 1024;

#[derive(Debug)]
pub(crate) struct Bitmap;

impl Kind for Bitmap {
    fn name(&self) -> &'static str {
        "bitmap"
    }

    fn purpose(&self) -> &'static str {
        "tests that read its key and nothing else"
    }

    fn index(&self, keys: &[DataType], options: &Options) -> Result<Arc<dyn Index>> {
        let key_type = ordered_key(keys)?;
        options.allow_only(self.name(), &[])?;
        Ok(Arc::new(BitmapIndex(key_type)))
    }

    fn is_advisable(&self, distinct: usize) -> bool {
        distinct <= FEW_VALUES
    }
}

#[derive(Debug)]
struct BitmapIndex(KeyType);

#[async_trait]
impl Index for BitmapIndex {
    fn key_type(&self) -> KeyType {
        self.0
    }

    fn builder(&self, _: &Settings) -> Box<dyn Builder> {
        Box::<build::BitmapBuilder>::default()
    }

    fn search(&self, question: &Question) -> Option<Box<dyn Search>> {
        Some(Box::new(match question.term {
            Term::Key => Test::Keys(question.keys()?.clone()),
            _ => Test::Function(question.function.clone()?),
        }))
    }

    fn finds_keys(&self) -> bool {
        true
    }

    async fn groups(&self, segment: &Segment) -> Result<Option<Vec<(Key, Arc<Rows>)>>> {
        let values = Values::load(segment).await?;
        let rows = format::load_rows(segment, &Vec::from_iter(&values.0)).await?;
        Ok(Some(values.0.iter().map(|value| value.key.clone()).zip(rows).collect()))
    }
}

enum Test {
    Keys(KeySet),
    Function(Arc<dyn Function>),
}

impl Test {
    /// The truth of each of `values`, and then of NULL.
    fn truths(&self, segment: &Segment, values: &[Value]) -> Option<Vec<Option<Truth>>> {
        match self {
            Self::Keys(keys) => {
                let truth =
                    |value: &Value| keys.decide_one(&value.key, &value.key).map(Truth::from);
                Some(values.iter().map(truth).chain([Some(Truth::Null)]).collect())
            }
            Self::Function(function) => {
                let keys = values.iter().map(|value| Some(&value.key)).chain([None]);
                let all = Keys::collect(segment.key_type, keys).to_array(&segment.data_type);
                Some(function.run(all.ok()?))
            }
        }
    }
}

#[async_trait]
impl Search for Test {
    async fn run(&self, segment: &Segment, lookup: Lookup) -> Result<Option<Hits>> {
        let values = Values::load(segment).await?;
        let truths = self.truths(segment, &values.0).unwrap_or_default();
        let Some(&Some(on_null)) = truths.last() else { return Ok(None) };
        let giving = |wanted| {
            let all = values.0.iter().zip(&truths);
            Vec::from_iter(all.filter(|(_, truth)| **truth == wanted).map(|(value, _)| value))
        };
        let [matching, nulls, failing] = [Some(Truth::True), Some(Truth::Null), None].map(giving);
        // One value's rows are taken as they are, and those of several must be united.
        let united = matching.iter().skip(1).chain(&nulls).chain(&failing);
        let united: u64 = united.map(|value| value.rows).sum();
        let is_most = matches!(self, Self::Keys(_)) && 2 * matching.len() > values.0.len() + 1;
        if is_most || united > lookup.worth.saturating_mul(2).max(1 << 8) {
            return Ok(None);
        }
        Ok(Some(Hits {
            null_rows: rows(segment, &nulls).await?,
            unknown: rows(segment, &failing).await?,
            on_null,
            ..Hits::exactly(rows(segment, &matching).await?)
        }))
    }
}

async fn rows(segment: &Segment, values: &[&Value]) -> Result<Rows> {
    Ok(Rows(
        format::load_rows(segment, values)
            .await?
            .iter()
            .flat_map(|rows| rows.0.iter().cloned())
            .collect(),
    ))
}
