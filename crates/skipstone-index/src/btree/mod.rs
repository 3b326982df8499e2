//! The btree: every key with its rows, in order and in pages, so a lookup reads a few.

pub(crate) mod build;
mod format;
mod layout;
pub(crate) mod search;
mod walk;

use std::sync::Arc;

use arrow::datatypes::DataType;
use async_trait::async_trait;

use crate::key::KeyType;
use crate::secondary::{
    Builder, Conjunction, FirstRows, Hits, Index, Kind, Lookup, Options, Question, Search, Segment,
    Settings, Term, Walk,
};
use crate::{Error, Result, bitmap};
use layout::Layout;
use search::KeyRange;

#[derive(Debug)]
pub(crate) struct Btree;

impl Kind for Btree {
    fn name(&self) -> &'static str {
        "btree"
    }

    fn purpose(&self) -> &'static str {
        "comparisons of its key itself with values"
    }

    fn index(&self, keys: &[DataType], options: &Options) -> Result<Arc<dyn Index>> {
        let keys: Vec<_> = keys.iter().map(KeyType::of).collect();
        if keys.is_empty() || keys.contains(&KeyType::Unordered) {
            return Err(Error::Misfit);
        }
        options.allow_only(self.name(), &[])?;
        Ok(Arc::new(Layout(keys)))
    }

    fn is_advisable(&self, distinct: usize) -> bool {
        distinct > bitmap::FEW_VALUES
    }
}

#[async_trait]
impl Index for Layout {
    fn key_type(&self) -> KeyType {
        if self.is_composite() { KeyType::Binary } else { self.0[0] }
    }

    fn builder(&self, settings: &Settings) -> Box<dyn Builder> {
        Box::new(build::KeyBuilder::new(self, settings))
    }

    fn search(&self, question: &Question) -> Option<Box<dyn Search>> {
        if self.is_composite() && matches!(question.term, Term::Key) {
            return self.search_together(&Conjunction::Each(vec![question.predicate.clone()]));
        }
        let matching = search::ranges(question.keys()?);
        Some(Box::new(Ranges { matching, not_false: None }))
    }

    fn search_together(&self, tests: &Conjunction) -> Option<Box<dyn Search>> {
        self.is_composite().then_some(())?;
        Some(Box::new(match tests {
            Conjunction::Each(tests) => Ranges {
                matching: self.ranges(tests, false)?,
                not_false: Some(self.ranges(tests, true)?),
            },
            Conjunction::Tuples(tuples) => {
                Ranges { matching: self.tuple_ranges(tuples)?, not_false: None }
            }
        }))
    }

    fn finds_keys(&self) -> bool {
        true
    }

    fn can_walk(&self, walk: &Walk) -> bool {
        self.prefixes_of(walk).is_some()
    }

    async fn first_rows(
        &self,
        segment: &Segment,
        walk: &Walk,
        count: usize,
    ) -> Result<Option<FirstRows<u32>>> {
        self.walk(segment, walk, count).await
    }
}

struct Ranges {
    matching: Vec<KeyRange>,
    /// Where the tree itself has NULLs, the entries that are TRUE or NULL.
    not_false: Option<Vec<KeyRange>>,
}

#[async_trait]
impl Search for Ranges {
    async fn run(&self, segment: &Segment, lookup: Lookup) -> Result<Option<Hits>> {
        // Finding a row here costs about as much as checking eight. Small searches always pay.
        let most = lookup.worth / 8 + lookup.worth.clamp(1 << 8, 1 << 16);
        let Some(rows) = search::rows(segment, &self.matching, most).await? else {
            return Ok(None);
        };
        let mut hits = Hits::exactly(segment.locate_each(rows));
        if let Some(not_false) = self.not_false.as_ref().filter(|_| lookup.needs_nulls) {
            let Some(rows) = search::rows(segment, not_false, most).await? else { return Ok(None) };
            hits.null_rows = segment.locate_each(rows) - &hits.certain;
        }
        Ok(Some(hits))
    }
}
