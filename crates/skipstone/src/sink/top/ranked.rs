//! Takes the best rows by score from the indexes that rank them, so that no text need be read.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float32Array};
use futures::TryStreamExt;
use skipstone_index::key::Keys;
use skipstone_index::secondary::Hit;
use skipstone_mask::{RowAddr, RowAddrSet};
use skipstone_table::TextSearcher;

use super::{Best, GROWTH, Rank, TopK};
use crate::filter::{IndexedScore, Ranking};
use crate::scan::{FilteredMorsel, ReadPlan, ReadRequest};
use crate::{Error, Result};

impl TopK {
    pub(super) fn describe_ranking(&self, ranking: &Ranking) -> String {
        let indexes = self.scan.snapshot.secondaries();
        let names = ranking.scores.iter().map(|score| &*indexes[score.index].definition.name);
        let names = Vec::from_iter(names).join("`, `");
        format!("ranks them in the index `{names}`, and skips its blocks that cannot score enough")
    }

    fn searcher(&self, score: &IndexedScore) -> Result<TextSearcher<'_>> {
        let index = self.scan.snapshot.secondaries()[score.index].text();
        index.ok_or_else(|| Error::internal("an index cannot rank"))
    }

    /// Offers the best rows that the indexes know, and gives the others that may still matter.
    pub(super) async fn rank(
        self: &Arc<Self>,
        ranking: &Ranking,
        best: &Arc<Best>,
    ) -> Result<ReadPlan> {
        let scan = &self.scan;
        let io = &scan.metrics.io;
        let mut offered = RowAddrSet::default();
        let mut is_settled = true;
        for score in &ranking.scores {
            is_settled = is_settled && self.offer_best(ranking, score, &mut offered, best).await?;
        }
        // Without the conjunct, a row that does not match is wanted too, with 0 or NULL.
        let zero = self.rank_of(0.0)?;
        let is_above_zero = best.bar(self.k).is_some_and(|(rank, _)| rank < zero);
        if !is_settled || ranking.conjunct.is_none() && !is_above_zero {
            return self.searched_fully(scan.plan.without(&offered)).await;
        }
        let mut rest = RowAddrSet::default();
        for score in &ranking.scores {
            let index = self.searcher(score)?;
            let mut known = index.secondary.known_rows(io).await?;
            if ranking.conjunct.is_none() && self.keys[0].1.nulls_first {
                known = &known - &index.null_rows(io).await?;
            }
            let unknown = scan.plan.without(&known).0.into_iter();
            rest = &rest | &unknown.map(|plan| (plan.shape.id, plan.candidates)).collect();
        }
        Ok(scan.plan.among(&(&rest - &offered)))
    }

    fn rank_of(&self, score: f32) -> Result<Rank> {
        let scores: ArrayRef = Arc::new(Float32Array::from(vec![score]));
        Ok(Rank::of(Keys::from_array(&scores)?.get(0), self.keys[0].1))
    }

    /// Offers rows in the order of `score`. Says whether it got to where no other can enter.
    async fn offer_best(
        self: &Arc<Self>,
        ranking: &Ranking,
        score: &IndexedScore,
        offered: &mut RowAddrSet,
        best: &Arc<Best>,
    ) -> Result<bool> {
        let scan = &self.scan;
        let index = self.searcher(score)?;
        let are_final = ranking.scores.len() == 1
            && self.keys.len() == 1
            && index.index.is_exact(&score.matcher);
        let mut count = self.k;
        while count <= self.most_from_index() {
            let candidates = |fragment| self.candidates_in(fragment);
            let mut hits =
                index.best_rows(&score.matcher, &candidates, count, &scan.metrics.io).await?;
            let last = hits.get(count - 1).copied();
            hits.retain(|hit| !offered.contains(hit.row));
            let new = RowAddrSet::from_iter(hits.iter().map(|hit| hit.row));
            if are_final {
                self.offer_hits(ranking, hits, best).await?;
            } else {
                self.offer_all(scan.plan.among(&new), best).await?;
            }
            *offered = &*offered | &new;
            let Some(last) = last else { return Ok(true) };
            let reached = self.rank_of(last.score)?;
            let ends_in_tie = |address: RowAddr| self.keys.len() == 1 && address <= last.row;
            if best.bar(self.k).is_some_and(|(rank, address)| {
                rank < reached || rank == reached && ends_in_tie(address)
            }) {
                return Ok(true);
            }
            count *= GROWTH;
        }
        Ok(false)
    }

    /// Offers those of `hits` that pass the rest of the filter. Their scores are their keys.
    async fn offer_hits(&self, ranking: &Ranking, hits: Vec<Hit>, best: &Best) -> Result<()> {
        let scan = &self.scan;
        let (mut passed, doubtful): (Vec<_>, Vec<_>) =
            hits.into_iter().partition(|hit| ranking.passing.contains(hit.row));
        scan.metrics.trust(passed.len() as u64);
        if !doubtful.is_empty() {
            let by_row: HashMap<_, _> = doubtful.iter().map(|hit| (hit.row, *hit)).collect();
            let plan = scan.plan.among(&by_row.keys().copied().collect());
            let request = ReadRequest { plan, passed: ranking.conjunct, ..Default::default() };
            let addresses = async |morsel: FilteredMorsel| {
                Ok(Vec::from_iter(
                    morsel.rows.offsets().map(|it| RowAddr::new(morsel.shape().id, it)),
                ))
            };
            let rows: Vec<_> = scan.read(request, addresses).try_collect().await?;
            passed.extend(rows.iter().filter_map(|row| by_row.get(row)));
        }
        let scores = Arc::new(Float32Array::from_iter_values(passed.iter().map(|hit| hit.score)));
        self.enter(&[scores], passed.iter().map(|hit| hit.row), best)
    }
}
