//! What an index that knows the terms of its texts can do beside searching.

use std::cmp::Ordering;
use std::sync::Arc;

use async_trait::async_trait;
use skipstone_mask::{FragmentId, RowAddr, RowSet};
use skipstone_text::{Analyzer, Matcher, Statistics, Wanted};

use super::Segment;
use crate::Result;

/// From [`super::Index::text`].
#[async_trait]
pub trait TextIndex: Send + Sync {
    /// What gives its terms.
    fn analyzer(&self) -> &Arc<Analyzer>;

    /// Whether it can rank the rows that `matcher` matches.
    fn can_rank(&self, matcher: &Matcher) -> bool;

    /// If not, some hits may not match, and their scores are only upper bounds.
    fn is_exact(&self, matcher: &Matcher) -> bool;

    /// Counts over the rows of `segment` that are not `gone`, which has a set for each fragment.
    async fn statistics(
        &self,
        segment: &Segment,
        wanted: &Wanted,
        gone: &[RowSet],
    ) -> Result<Statistics>;

    /// The `count` best of the candidates that match, best first.
    async fn best_rows(
        &self,
        among: &[Candidates],
        matcher: &Matcher,
        count: usize,
    ) -> Result<Vec<Hit>>;
}

/// The rows of a segment that may be ranked.
pub struct Candidates {
    /// The segment.
    pub segment: Segment,
    /// The id of the fragment at each position.
    pub ids: Vec<FragmentId>,
    /// The rows of each. The id of one that has none means nothing.
    pub rows: Vec<RowSet>,
}

/// A row and its score. The better of two is the less: by score, and then by address.
#[derive(Debug, Clone, Copy)]
pub struct Hit {
    /// Its score.
    pub score: f32,
    /// The row.
    pub row: RowAddr,
}

impl Ord for Hit {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(self.row.cmp(&other.row))
    }
}

impl PartialOrd for Hit {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Hit {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Hit {}
