//! From a kind's hits to an interval.

use std::sync::Arc;

use skipstone_mask::{
    FragmentId, NullableIndexExprResult, NullableRowAddrMask, RowAddrMask, RowSet, Truth,
};

use super::{Hits, Kind, Rows, Segment};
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
}

/// Bounds `predicate` on the fragments that `ids` name, by position, and gives FALSE on all others.
/// Gives `None` if `kind` cannot tell, or would cost more than checking `doubted` rows.
pub async fn search(
    kind: &dyn Kind,
    segment: &Segment,
    ids: &[Option<FragmentId>],
    predicate: &Predicate,
    doubted: u64,
) -> Result<Option<NullableIndexExprResult>> {
    let is_null = || Some(Hits { on_null: Truth::True, ..Hits::exactly(Rows::default()) });
    let (hits, negated) = match predicate {
        Predicate::IsNull => (is_null(), false),
        Predicate::IsNotNull => (is_null(), true),
        _ => match (kind.search(segment, predicate, doubted).await?, predicate) {
            // The other values may be few.
            (None, Predicate::In(keys)) => {
                (kind.search(segment, &Predicate::In(!keys.clone()), doubted).await?, true)
            }
            (hits, _) => (hits, false),
        },
    };
    let Some(Hits { mut rows, is_exact, mut null_rows, on_null }) = hits else { return Ok(None) };
    match on_null {
        Truth::True => rows.0.extend(segment.nulls().await?.0),
        Truth::Null => null_rows.0.extend(segment.nulls().await?.0),
        Truth::False => {}
    }
    let mask = |rows: Rows| {
        RowAddrMask::allow(
            rows.0
                .into_iter()
                .filter_map(|(position, rows)| Some(((*ids.get(position as usize)?)?, rows)))
                .collect(),
        )
    };
    let (rows, null_rows) = (mask(rows), mask(null_rows));
    let upper = NullableRowAddrMask::new(rows, null_rows.clone());
    let answer = match is_exact {
        true => NullableIndexExprResult::exact(upper),
        false => NullableIndexExprResult::new(
            NullableRowAddrMask::new(RowAddrMask::allow_nothing(), null_rows),
            upper,
        )?,
    };
    if !negated {
        return Ok(Some(answer));
    }
    let whole = (0..)
        .zip(segment.fragments())
        .map(|(position, rows)| (position, (0..rows.len() as u32).into()));
    Ok(Some(!answer & NullableIndexExprResult::exact(mask(Rows(whole.collect())).into())))
}
