//! Outer, semi and anti joins of two relations. The one that looks smaller is built.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::common::JoinType;

use super::Joined;
use crate::keys::KeyFilter;
use crate::operator::{Estimate, Operator, Plan};
use crate::pipeline::{Context, Pipeline};
use crate::sink::join::{HashJoin, Keep, Side};
use crate::{Error, Result};

/// A guess at the share of rows that have no match.
const UNMATCHED_SHARE: f64 = 0.5;

pub(crate) struct OuterJoin {
    joined: Joined,
    kind: JoinType,
    keep: [Keep; 2],
}

impl OuterJoin {
    /// The first column of each equality is the left relation's.
    pub(crate) fn new(joined: Joined, kind: JoinType) -> Result<Self> {
        let keep = match kind {
            JoinType::Left | JoinType::LeftAnti => [Keep::Unmatched, Keep::None],
            JoinType::Right | JoinType::RightAnti => [Keep::None, Keep::Unmatched],
            JoinType::Full => [Keep::Unmatched, Keep::Unmatched],
            JoinType::LeftSemi => [Keep::Matched, Keep::None],
            JoinType::RightSemi => [Keep::None, Keep::Matched],
            JoinType::Inner | JoinType::LeftMark | JoinType::RightMark => {
                return Err(Error::internal(format_args!("a {kind} join was not expected")));
            }
        };
        Ok(Self { joined, kind, keep })
    }

    /// What `filters` on the outputs say of one side. Rows of a side that may be padded with NULL
    /// must stay, or others would be taken for unmatched.
    fn on_side(&self, side: usize, filters: &[KeyFilter]) -> Vec<KeyFilter> {
        let columns = &self.joined.relations[side].columns;
        KeyFilter::through(filters, |output| {
            let column = self.joined.outputs[output];
            let is_ours = columns.contains(&column) && self.keep[1 - side] != Keep::Unmatched;
            is_ours.then(|| column - columns.start)
        })
    }

    async fn estimates(
        &self,
        filters: &[KeyFilter],
        context: &Arc<Context>,
    ) -> Result<[Estimate; 2]> {
        let left = self.joined.estimate(0, &self.on_side(0, filters), context).await?;
        Ok([left, self.joined.estimate(1, &self.on_side(1, filters), context).await?])
    }

    fn hash_join(&self, build: usize) -> HashJoin {
        let joined = &self.joined;
        let side = |side: usize| Side {
            columns: joined.relations[side].columns.clone().collect(),
            keys: joined.equalities.iter().map(|equality| equality.columns[side]).collect(),
            keep: self.keep[side],
        };
        HashJoin {
            schema: joined.schema.clone(),
            build: side(build),
            probe: side(1 - build),
            nulls_match: joined.equalities.iter().map(|equality| equality.nulls_match).collect(),
            conditions: joined.conditions.iter().map(|condition| condition.expr.clone()).collect(),
            gives_pairs: self.kind.is_outer(),
            is_output: joined.is_output(),
        }
    }
}

#[async_trait]
impl Operator for OuterJoin {
    fn describe(&self) -> Option<String> {
        Some(self.joined.describe(&self.kind.to_string()))
    }

    fn inputs(&self) -> Vec<&Plan> {
        self.joined.inputs()
    }

    async fn estimate(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        let [left, right] = self.estimates(filters, context).await?;
        let (kept, other) = if self.keep[0] == Keep::None { (right, left) } else { (left, right) };
        Ok(match self.kind {
            JoinType::Full if other.rows > kept.rows => other,
            JoinType::LeftSemi | JoinType::RightSemi => kept.filtered(other.share()),
            JoinType::LeftAnti | JoinType::RightAnti => kept.filtered(UNMATCHED_SHARE),
            _ => kept,
        })
    }

    async fn start(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let joined = &self.joined;
        let estimates = self.estimates(filters, context).await?;
        let build = usize::from(estimates[1].rows <= estimates[0].rows);
        let probe = 1 - build;
        let built =
            joined.build(build, &self.on_side(build, filters), estimates[build], context).await?;
        let mut filters = self.on_side(probe, filters);
        if self.keep[probe] != Keep::Unmatched {
            if built.rows.rows() == 0 {
                return Ok(Pipeline::empty());
            }
            joined.transfer(&built, probe, &joined.equalities, &mut filters)?;
        }
        let rows = joined.stream(probe, &filters, context).await?;
        Ok(joined.output(self.hash_join(build).run(built.rows, rows, context).await?))
    }
}
