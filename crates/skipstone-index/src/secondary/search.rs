//! From a kind's hits to an interval.

use std::sync::Arc;

use futures::future::try_join_all;
use skipstone_mask::{
    FragmentId, NullableIndexExprResult, NullableRowAddrMask, RowAddrMask, RowSet, Truth,
};

use super::{Hits, Kind, Rows, Segment};
use crate::key::Key;
use crate::storage::Malformed;
use crate::{Predicate, Result};

impl Segment {
    /// The rows that are NULL.
    pub async fn nulls(&self) -> Result<Rows> {
        let (positions, blocks): (Vec<_>, Vec<_>) = self.header.nulls.iter().copied().unzip();
        let sets = self
            .source
            .load(&blocks, |_, bytes| RowSet::from_bytes(bytes).map_err(Malformed::new))
            .await?;
        Ok(Rows(positions.into_iter().zip(sets.into_iter().map(Arc::unwrap_or_clone)).collect()))
    }

    /// Each distinct value with its rows, if `kind` keeps those. A value may come again.
    pub async fn groups(&self, kind: &dyn Kind) -> Result<Option<Vec<(Key, Arc<Rows>)>>> {
        let parts = self.parts().map(|part| async move { kind.groups(&part).await });
        let parts: Option<Vec<_>> = try_join_all(parts).await?.into_iter().collect();
        Ok(parts.map(|parts| parts.concat()))
    }

    /// What `kind` finds in all parts, if it answers for each.
    async fn hits(
        &self,
        kind: &dyn Kind,
        predicate: &Predicate,
        doubted: u64,
    ) -> Result<Option<Hits>> {
        let doubted = doubted.div_ceil(self.header.parts.len() as u64);
        let parts =
            self.parts().map(|part| async move { kind.search(&part, predicate, doubted).await });
        let join = |all: Option<Hits>, more: Option<Hits>| {
            let mut all = all?;
            let more = more?;
            all.rows.0.extend(more.rows.0);
            all.null_rows.0.extend(more.null_rows.0);
            Some(Hits { is_exact: all.is_exact && more.is_exact, ..all })
        };
        Ok(try_join_all(parts).await?.into_iter().reduce(join).flatten())
    }
}

/// What is asked of an index.
#[derive(Debug, Clone, Copy)]
pub struct Lookup<'a> {
    /// The question.
    pub predicate: &'a Predicate,
    /// If not, the answer may give FALSE in place of NULL.
    pub needs_nulls: bool,
    /// The search must cost less than checking this many rows.
    pub worth: u64,
}

/// Bounds the predicate on the fragments that `ids` name, by position, and gives FALSE on all
/// others. Gives `None` if `kind` cannot tell, or the search is not worth its cost.
pub async fn search(
    kind: &dyn Kind,
    segment: &Segment,
    ids: &[Option<FragmentId>],
    Lookup { predicate, needs_nulls, worth }: Lookup<'_>,
) -> Result<Option<NullableIndexExprResult>> {
    let is_null = || Some(Hits { on_null: Truth::True, ..Hits::exactly(Rows::default()) });
    let (hits, negated) = match predicate {
        Predicate::IsNull => (is_null(), false),
        Predicate::IsNotNull => (is_null(), true),
        _ => match (segment.hits(kind, predicate, worth).await?, predicate) {
            // The other values may be few.
            (None, Predicate::In(keys)) => {
                (segment.hits(kind, &Predicate::In(!keys.clone()), worth).await?, true)
            }
            (hits, _) => (hits, false),
        },
    };
    let Some(Hits { mut rows, is_exact, mut null_rows, on_null }) = hits else { return Ok(None) };
    match on_null {
        Truth::True => rows.0.extend(segment.nulls().await?.0),
        Truth::Null if needs_nulls || negated => null_rows.0.extend(segment.nulls().await?.0),
        _ => {}
    }
    let mask = |rows: Rows| {
        RowAddrMask::allow(
            rows.0
                .into_iter()
                .filter_map(|(position, rows)| Some(((*ids.get(position as usize)?)?, rows)))
                .collect(),
        )
    };
    let rows = mask(rows);
    let null_rows = mask(null_rows);
    let upper = NullableRowAddrMask::new(rows, null_rows.clone());
    let answer = if is_exact {
        NullableIndexExprResult::exact(upper)
    } else {
        let lower = NullableRowAddrMask::new(RowAddrMask::allow_nothing(), null_rows);
        NullableIndexExprResult::new(lower, upper)?
    };
    if !negated {
        return Ok(Some(answer));
    }
    let whole = (0..)
        .zip(segment.whole_fragments())
        .map(|(position, rows)| (position, (0..rows.len() as u32).into()));
    Ok(Some(!answer & NullableIndexExprResult::exact(mask(Rows(whole.collect())).into())))
}
