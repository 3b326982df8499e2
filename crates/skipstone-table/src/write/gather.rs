//! Gathering: a write merges the small fragments before it, in its own commit.
//!
//! Only fragments of about one size merge, so a row is written again a logarithmic number of times.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use futures::TryStreamExt;

use super::read_back::{given_columns, live_rows};
use super::{Rows, rewrite_fragments, sorted};
use crate::commit::Change;
use crate::harvest::MOST_WAITING;
use crate::manifest::Order;
use crate::{FieldPath, Fragment, Result, Table};

/// No step takes more than these.
const MOST_ROWS: u64 = 1 << 18;
const MOST_BYTES: u64 = 32 << 20;
const MOST_FRAGMENTS: usize = 64;

/// Fewer neighbours than this are not worth a step.
const LEAST_FRAGMENTS: usize = 4;

/// Adds a step to `change`, if enough fragments wait. The write does not need it, so it cannot fail.
pub(super) async fn when_due(base: &Table, change: &mut Change, file_rows: Option<NonZeroU32>) {
    let is_due = base.unharvested_fragments() + change.fragments.len() >= MOST_WAITING;
    if !is_due || !base.manifest.gathers_appends() || change.replaces_fragments() {
        return;
    }
    let written = change.written.len();
    let most_rows = file_rows.map_or(MOST_ROWS, |rows| MOST_ROWS.min(rows.get().into()));
    if let Err(error) = gather(base, change, most_rows).await {
        tracing::warn!(%error, "small fragments were not gathered");
        change.moves = None;
        base.store.discard(&change.written.split_off(written)).await;
    }
}

async fn gather(base: &Table, change: &mut Change, most_rows: u64) -> Result<()> {
    let snapshot = change.preview_newest(base).await?;
    // In a partial snapshot, only the recent fragments are known to be neighbours.
    let older = snapshot.fragments().len() - base.manifest.recent.len();
    let start = if change.stays_above_trees(base) { older } else { 0 };
    let is_waiting = |nth: usize| snapshot.homes[start + nth].0 >= snapshot.segments.len();
    let chosen = choose(&snapshot.fragments()[start..], is_waiting, most_rows);
    let places = Vec::from_iter(chosen.map(|nth| start + nth));
    let columns = given_columns(&snapshot, &places);
    if places.len() < LEAST_FRAGMENTS || columns.is_empty() {
        return Ok(());
    }
    let old = places.iter().map(|&place| snapshot.fragments()[place].id).collect();
    let deleted = change.deleted_rows().cloned().unwrap_or_default();
    let batches = live_rows(&snapshot, places, columns.clone(), deleted, MOST_WAITING);
    let batches: Vec<_> = batches.try_collect().await?;
    let mut rows: Rows = Box::new(batches.into_iter().map(Ok));

    let order = base.manifest.order.as_ref().and_then(|order| order.among(&change.columns));
    let order = order.filter(|order| !order.is_clustering);
    // A key that none of the files has is NULL throughout.
    let in_batch = |key: &FieldPath| Some((columns.binary_search(&key.column).ok()?, key.clone()));
    let keys = Vec::from_iter(order.iter().flat_map(|order| &order.fields).filter_map(in_batch));
    if !keys.is_empty() {
        rows = sorted(rows, None, move |batch| {
            keys.iter().map(|(nth, key)| key.values(batch.column(*nth))).collect()
        });
    }
    let first = change.fragments.len();
    let schema = Arc::new(change.columns.schema.project(&columns)?);
    rewrite_fragments(&base.store, change, &schema, rows, old, None).await?;
    let run = order.map(|order| Order::new(&order, &change.columns).new_run());
    change.fragments[first..].iter_mut().for_each(|fragment| fragment.run = run);
    change.gathers = true;
    Ok(())
}

/// The longest stretch of small fragments that wait, and those before it while each is no larger
/// than all that follow it.
fn choose(
    fragments: &[Fragment],
    is_waiting: impl Fn(usize) -> bool,
    most_rows: u64,
) -> Range<usize> {
    let bytes = |one: &Fragment| one.live_rows() * one.row_bytes();
    let share = MOST_WAITING as u64;
    let is_small = |&place: &usize| {
        let one = &fragments[place];
        is_waiting(place)
            && one.live_rows() * share <= most_rows
            && bytes(one) * share <= MOST_BYTES
    };
    let last = Vec::from_iter(fragments.len().saturating_sub(MOST_WAITING)..fragments.len());
    let stretches = last.chunk_by(|a, b| is_small(a) && is_small(b)).filter(|it| is_small(&it[0]));
    let Some(longest) = stretches.max_by_key(|it| it.len()) else { return 0..0 };
    let mut chosen = longest[0]..longest[0] + longest.len();
    while chosen.len() < MOST_FRAGMENTS
        && let Some(before) = fragments[..chosen.start].last().filter(|one| !one.is_adopted())
    {
        let rows: u64 = fragments[chosen.clone()].iter().map(Fragment::live_rows).sum();
        let size: u64 = fragments[chosen.clone()].iter().map(bytes).sum();
        let has_room = rows + before.live_rows() <= most_rows && size + bytes(before) <= MOST_BYTES;
        if before.live_rows() > rows || !has_room {
            break;
        }
        chosen.start -= 1;
    }
    chosen
}
