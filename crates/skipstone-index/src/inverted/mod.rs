//! The inverted index: for each term of a text, the rows that have it, how often, and perhaps where.
//!
//! A part's rows fall into *windows* of 65,536. A query runs on one window at a time, as algebra on
//! bitmaps, and a ranking visits the windows in the order of the best score that each allows.

mod bits;
mod build;
mod ceiling;
mod dictionary;
mod options;
mod postings;
mod rank;
mod reader;
mod search;
mod statistics;
#[cfg(test)]
mod tests;
mod window;

use std::sync::Arc;

use arrow::datatypes::DataType;
use async_trait::async_trait;
use skipstone_mask::RowSet;
use skipstone_text::{Analyzer, Clause, Matcher, Statistics, Texts, Wanted};

use crate::key::KeyType;
use crate::secondary::{
    Builder, Candidates, Hit, Index, Kind, Options, Question, Search, Segment, Settings, Term,
    TextIndex,
};
use crate::{Error, Result};
use search::{AtMost, MatchSearch};

#[derive(Debug)]
pub(crate) struct Inverted;

impl Kind for Inverted {
    fn name(&self) -> &'static str {
        "inverted"
    }

    fn aliases(&self) -> &[&str] {
        &["fts"]
    }

    fn purpose(&self) -> &'static str {
        "`matches` and `contains_tokens` with a constant query"
    }

    fn index(&self, keys: &[DataType], options: &Options) -> Result<Arc<dyn Index>> {
        if !matches!(keys, [key] if Texts::fits(key)) {
            return Err(Error::Misfit);
        }
        Ok(Arc::new(options::parse(self.name(), options)?))
    }
}

#[derive(Debug, Clone)]
struct InvertedIndex {
    analyzer: Arc<Analyzer>,
    has_positions: bool,
}

impl Index for InvertedIndex {
    fn key_type(&self) -> KeyType {
        KeyType::Text
    }

    fn meaning(&self) -> Option<String> {
        Some(Analyzer::meaning())
    }

    fn builder(&self, _: &Settings) -> Box<dyn Builder> {
        Box::new(build::InvertedBuilder::new(self))
    }

    fn search(&self, question: &Question) -> Option<Box<dyn Search>> {
        let (_, [Term::Key, _]) = question.condition()? else { return None };
        let Term::Call(call) = &question.term else { return None };
        let matcher = call.prepared.clone()?.downcast::<Matcher>().ok()?;
        if matcher.analyzer == self.analyzer {
            let is_exact = self.is_exact(&matcher);
            return Some(Box::new(MatchSearch { matcher, is_exact }));
        }
        let matcher = Arc::new(matcher.widened(&self.analyzer)?);
        Some(Box::new(AtMost(MatchSearch { matcher, is_exact: true })))
    }

    fn text(&self) -> Option<&dyn TextIndex> {
        Some(self)
    }
}

#[async_trait]
impl TextIndex for InvertedIndex {
    fn analyzer(&self) -> &Arc<Analyzer> {
        &self.analyzer
    }

    fn can_rank(&self, matcher: &Matcher) -> bool {
        let has_bounds = self.is_exact(matcher) || !matcher.root.demotes();
        matcher.analyzer == self.analyzer && has_bounds && !matches_empty_text(matcher)
    }

    fn is_exact(&self, matcher: &Matcher) -> bool {
        self.has_positions || !has_phrase(matcher)
    }

    async fn statistics(
        &self,
        segment: &Segment,
        wanted: &Wanted,
        gone: &[RowSet],
    ) -> Result<Statistics> {
        statistics::count(segment, wanted, gone).await
    }

    async fn best_rows(
        &self,
        among: &[Candidates],
        matcher: &Matcher,
        count: usize,
    ) -> Result<Vec<Hit>> {
        rank::best_rows(among, matcher, count).await
    }
}

fn has_phrase(matcher: &Matcher) -> bool {
    matcher.root.any(&mut |clause| matches!(clause, Clause::Phrase(_)))
}

fn matches_empty_text(matcher: &Matcher) -> bool {
    matcher.root.any(&mut |clause| matches!(clause, Clause::Everything))
}
