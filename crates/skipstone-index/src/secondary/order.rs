//! The first rows in the order of a key, over all segments of an index.

use arrow::compute::SortOptions;
use futures::future::try_join_all;
use skipstone_mask::{FragmentId, RowAddr};

use super::{Index, Segment};
use crate::{Predicate, Result};

/// The rows whose first keys pass `prefix`, in the order of the next key.
#[derive(Debug, Clone)]
pub struct Walk {
    /// A test for each key before that one.
    pub prefix: Vec<Predicate>,
    /// A test of that key itself.
    pub range: Option<Predicate>,
    /// Which way.
    pub order: SortOptions,
}

/// Rows that have the same place in an order.
#[derive(Debug)]
pub struct Tie<Row> {
    /// Bytes that sort as their key does. NULL has none.
    pub key: Option<Vec<u8>>,
    /// In no order.
    pub rows: Vec<Row>,
}

/// The start of a walk.
#[derive(Debug)]
pub struct FirstRows<Row> {
    /// Best first. None lacks a row.
    pub ties: Vec<Tie<Row>>,
    /// Whether the walk has no others.
    pub is_all: bool,
}

/// The first `count` rows of several `walks`, each of which has as many or all that it can.
pub(crate) fn merge_ties<Row>(
    walks: Vec<FirstRows<Row>>,
    order: SortOptions,
    count: usize,
) -> FirstRows<Row> {
    let is_all = walks.iter().all(|walk| walk.is_all);
    let mut all: Vec<_> = walks.into_iter().flat_map(|walk| walk.ties).collect();
    all.sort_by(|a, b| {
        let has_null = a.key.is_none() || b.key.is_none();
        let is_reversed = if has_null { !order.nulls_first } else { order.descending };
        if is_reversed { b.key.cmp(&a.key) } else { a.key.cmp(&b.key) }
    });
    let mut ties = Vec::<Tie<Row>>::new();
    let mut rows = 0;
    for tie in all {
        let more = tie.rows.len();
        match ties.last_mut() {
            Some(last) if last.key == tie.key => last.rows.extend(tie.rows),
            _ if rows >= count => return FirstRows { ties, is_all: false },
            _ => ties.push(tie),
        }
        rows += more;
    }
    FirstRows { ties, is_all }
}

/// As [`Index::first_rows`], in all `segments`. Each comes with the ids of its fragments, and a row
/// of one that has none is `None`.
pub async fn first_rows(
    index: &dyn Index,
    segments: &[(Segment, &[Option<FragmentId>])],
    walk: &Walk,
    count: usize,
) -> Result<Option<FirstRows<Option<RowAddr>>>> {
    let mut walks = Vec::new();
    for (segment, ids) in segments {
        walks.extend(segment.parts().map(|part| async move {
            let Some(found) = index.first_rows(&part, walk, count).await? else { return Ok(None) };
            let address = |row: u32| {
                let (position, fragment) = part.fragment_of(row)?;
                Some(RowAddr::new((*ids.get(position as usize)?)?, row - fragment.start))
            };
            let located = |Tie { key, rows }: Tie<u32>| Tie {
                key,
                rows: rows.into_iter().map(address).collect(),
            };
            let ties = found.ties.into_iter().map(located).collect();
            Result::<_>::Ok(Some(FirstRows { ties, is_all: found.is_all }))
        }));
    }
    let walks: Option<Vec<_>> = try_join_all(walks).await?.into_iter().collect();
    Ok(walks.map(|walks| merge_ties(walks, walk.order, count)))
}
