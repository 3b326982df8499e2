//! Takes from statistics what they know exactly, and leaves each aggregate the rows that it must read.

use std::ops::Range;

use futures::future::try_join_all;
use skipstone_index::key::{Key, KeyType, Keys};
use skipstone_index::zone_map::Zone;
use skipstone_mask::{RowSet, RowSetBuilder};
use skipstone_table::FieldZones;

use super::ScanAggregation;
use super::shortcut::{Fold, Shortcut};
use crate::Result;
use crate::bounds::ExprBounds;
use crate::pipeline::Chunk;
use crate::scan::{FragmentPlan, ReadPlan};
use crate::sink::aggregate::{AggregateSink, Aggregation};

/// Few enough rows for any dictionary to number their values.
const BATCH_GROUPS: usize = 127;

/// The keys of a group; NULL has none.
type GroupKey = Vec<Option<Key>>;

/// Rows of a fragment that are all in one group.
type Run = (Range<u32>, GroupKey);

/// For each call and fragment, the rows left to read.
type Unserved = Vec<Vec<RowSet>>;

/// A group, which may come again later.
pub(super) struct Group {
    pub(super) keys: GroupKey,
    /// What statistics gave each call.
    pub(super) folds: Vec<Fold>,
}

impl ScanAggregation<'_> {
    /// The groups that statistics tell of, and what is left. Calls that seek their own rows get none.
    pub(super) async fn consult_statistics(
        &self,
        whole: &ReadPlan,
    ) -> Result<(Vec<Group>, Unserved)> {
        let snapshot = &self.scan.snapshot;
        let io = &self.scan.metrics.io;
        let calls = self.shortcuts.len();
        let mut of_calls = Vec::new();
        for (call, shortcut) in self.shortcuts.iter().enumerate() {
            let field = shortcut.as_ref().and_then(|shortcut| shortcut.field.as_ref());
            of_calls.push(match field.filter(|_| self.seeks(call).is_none()) {
                Some(field) => Some(snapshot.field_zones(field, io).await?),
                None => None,
            });
        }
        let mut of_keys = Vec::new();
        for bounds in self.key_bounds().unwrap_or_default() {
            let open = bounds.fields.iter().map(|field| snapshot.field_zones(field, io));
            of_keys.push((bounds, try_join_all(open).await?));
        }

        // A fragment that is certain as a whole, and not grouped, needs only its roll-up.
        let needs_zones = |plan: &&FragmentPlan| {
            !plan.certain.is_empty()
                && (!of_keys.is_empty() || plan.certain.len() < plan.shape.rows.into())
        };
        let stored = of_calls.iter().flatten().chain(of_keys.iter().flat_map(|(_, fields)| fields));
        let reads = stored.map(|zones| {
            zones.read_ahead(whole.0.iter().filter(needs_zones).map(|plan| plan.shape.place))
        });
        try_join_all(Vec::from_iter(reads.take_while(|_| snapshot.is_remote()))).await?;

        let mut groups = Vec::<Group>::new();
        // With no call at all, the groups themselves are what is needed.
        let mut needs = vec![Vec::new(); calls.max(1)];
        for plan in &whole.0 {
            let usable = self.key_bounds().is_some() && !plan.certain.is_empty();
            let mut runs = if usable { runs(plan, &of_keys).await? } else { Vec::new() };
            runs.retain(|(rows, _)| plan.certain.count_in(rows.clone()) > 0);
            let mut places = Vec::new();
            for (_, keys) in &runs {
                if groups.last().is_none_or(|last| last.keys != *keys) {
                    groups.push(Group { keys: keys.clone(), folds: vec![Fold::default(); calls] });
                }
                places.push(groups.len() - 1);
            }
            for (call, (shortcut, zones)) in self.shortcuts.iter().zip(&of_calls).enumerate() {
                needs[call].push(match shortcut {
                    _ if self.seeks(call).is_some() => RowSet::new(),
                    Some(shortcut) if !runs.is_empty() => {
                        let add = |run: usize, fold| {
                            groups[places[run]].folds[call].add(fold, shortcut.kind);
                        };
                        let served = serve(shortcut, zones.as_ref(), plan, &runs, add).await?;
                        &plan.candidates - &served
                    }
                    _ => plan.candidates.clone(),
                });
            }
            if calls == 0 {
                needs[0].push(&plan.candidates - &ranges(runs.into_iter().map(|(rows, _)| rows)));
            }
        }
        Ok((groups, needs))
    }

    /// Gives `groups` to `sink`, for the calls that statistics can serve.
    pub(super) fn merge(&self, sink: &AggregateSink, groups: &[Group]) -> Result<()> {
        let shortcuts: Vec<_> = self.shortcuts.iter().map(Option::as_ref).collect();
        merge(sink, self.aggregation, &shortcuts, groups)
    }
}

/// Gives `groups` to `sink`, for the calls that have `shortcuts`.
pub(super) fn merge(
    sink: &AggregateSink,
    aggregation: &Aggregation,
    shortcuts: &[Option<&Shortcut>],
    groups: &[Group],
) -> Result<()> {
    for groups in groups.chunks(BATCH_GROUPS) {
        let mut keys = Vec::new();
        for (nth, field) in aggregation.key_schema.fields().iter().enumerate() {
            let values = groups.iter().map(|group| group.keys[nth].as_ref());
            let values = Keys::collect(KeyType::of(field.data_type()), values);
            keys.push(values.to_array(field.data_type())?);
        }
        let mut states = Vec::new();
        for (nth, call) in aggregation.calls.iter().enumerate() {
            let folds: Vec<_> = groups.iter().map(|group| &group.folds[nth]).collect();
            let state = |shortcut: &Shortcut| shortcut.states(&folds, &call.state_fields()?);
            states.push(shortcuts[nth].map(state).transpose()?);
        }
        sink.merge(&Chunk::of_arrays(keys, groups.len()), &states)?;
    }
    Ok(())
}

pub(super) fn ranges(ranges: impl Iterator<Item = Range<u32>>) -> RowSet {
    let mut rows = RowSetBuilder::default();
    ranges.for_each(|range| rows.push_run(range));
    rows.finish()
}

/// The runs of zones in which every key is constant.
pub(super) async fn runs(
    plan: &FragmentPlan,
    keys: &[(&ExprBounds, Vec<FieldZones>)],
) -> Result<Vec<Run>> {
    let mut runs = vec![(0..plan.shape.rows, GroupKey::new())];
    for (bounds, fields) in keys {
        let mut zones = Vec::new();
        for field in fields {
            zones.extend(field.zones(plan.shape.place).await?);
        }
        let cuts = |nth: usize| zones[nth].iter().map(|(rows, _)| rows);
        if zones.len() < fields.len() || (1..zones.len()).any(|nth| cuts(nth).ne(cuts(0))) {
            return Ok(Vec::new());
        }
        let mut finer: Vec<Run> = Vec::new();
        for (rows, value) in cuts(0).zip(bounds.constants(&zones)) {
            let Some(value) = value else { continue };
            for (run, key) in &runs[overlapping(&runs, &rows)] {
                let shared = run.start.max(rows.start)..run.end.min(rows.end);
                let key = [&key[..], std::slice::from_ref(&value)].concat();
                match finer.last_mut() {
                    Some(last) if last.0.end == shared.start && last.1 == key => {
                        last.0.end = shared.end
                    }
                    _ => finer.push((shared, key)),
                }
            }
        }
        runs = finer;
    }
    Ok(runs)
}

fn overlapping(runs: &[Run], rows: &Range<u32>) -> Range<usize> {
    runs.partition_point(|(run, _)| run.end <= rows.start)
        ..runs.partition_point(|(run, _)| run.start < rows.end)
}

/// Adds to each run what statistics know of its certain rows, and gives the rows so served.
async fn serve(
    shortcut: &Shortcut,
    stored: Option<&FieldZones>,
    plan: &FragmentPlan,
    runs: &[Run],
    mut add: impl FnMut(usize, Fold),
) -> Result<RowSet> {
    let Some(stored) = stored else {
        let count = |(run, (rows, _)): (usize, &Run)| {
            add(run, Fold::of_rows(plan.certain.count_in(rows.clone())))
        };
        runs.iter().enumerate().for_each(count);
        return Ok(&plan.certain & &ranges(runs.iter().map(|(rows, _)| rows.clone())));
    };
    let mut serve_zone = |rows: Range<u32>, zone: &Zone| {
        let run = overlapping(runs, &rows).next()?;
        let is_inside = runs[run].0.start <= rows.start && rows.end <= runs[run].0.end;
        add(run, shortcut.fold(zone, plan.certain.count_in(rows.clone())).filter(|_| is_inside)?);
        Some(rows)
    };
    let place = plan.shape.place;
    if stored.rollup(place).and_then(|rollup| serve_zone(0..plan.shape.rows, rollup)).is_some() {
        return Ok(plan.certain.clone());
    }
    let zones = stored.zones(place).await?;
    let served = zones
        .iter()
        .flat_map(|zones| zones.iter())
        .filter_map(|(rows, zone)| serve_zone(rows, zone));
    Ok(&plan.certain & &ranges(served))
}
