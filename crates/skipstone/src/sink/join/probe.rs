//! Looks the rows of the probe side up in a build side that is in memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures::{StreamExt, stream};

use super::build::JoinTable;
use super::{BuildSide, HashJoin, Keep, Side};
use crate::Result;
use crate::keys::NO_KEY;
use crate::pipeline::{CHUNK_ROWS, Chunk, Context, Indices, Pipeline, Vector, true_rows};

/// A probe side that is too small for workers still gets them if each row finds this many.
const FAN_OUT_FOR_WORKERS: usize = 64;

struct Running {
    join: Arc<HashJoin>,
    build: Arc<BuildSide>,
    table: JoinTable,
    /// Which rows of the build side have matched, if that matters.
    matched: Vec<AtomicBool>,
    /// The most pairs in a chunk.
    most_pairs: usize,
}

pub(super) fn run(
    join: Arc<HashJoin>,
    build: Arc<BuildSide>,
    mut probe: Pipeline,
    context: &Context,
) -> Result<Pipeline> {
    let table = JoinTable::new(build.index(&join.build.own_keys(), &join.nulls_match)?);
    let most_pairs = context.budget.batch_rows().min(CHUNK_ROWS);
    if probe.workers == 0 && table.fan_out() >= FAN_OUT_FOR_WORKERS {
        let pieces = probe.sliced((16 * most_pairs).div_ceil(table.fan_out()));
        probe = Pipeline::of_chunks(pieces.into_morsel(), context.workers());
    }
    let marks = if join.build.keep == Keep::None { 0 } else { build.rows.rows };
    let matched = (0..marks).map(|_| AtomicBool::new(false)).collect();
    let running = Arc::new(Running { join, build, table, matched, most_pairs });
    let for_probes = running.clone();
    let pairs = probe.flat_map(move |chunk| Probe::new(for_probes.clone(), chunk));
    if marks == 0 {
        return Ok(pairs);
    }
    // The rows of the build side may be many, though those of the probe side were few.
    let mut all = pairs.then(move || running.kept_build_rows());
    if marks > 2 * CHUNK_ROWS {
        all.workers = all.workers.max(context.workers());
    }
    Ok(all)
}

impl Running {
    fn kept_build_rows(self: Arc<Self>) -> Pipeline {
        let starts = (0..self.matched.len()).step_by(self.most_pairs);
        let kept = move |start: usize| {
            let join = &self.join;
            let rows = start..self.matched.len().min(start + self.most_pairs);
            let kept = rows.filter(|&row| join.build.keep.wants(self.matched[row].load(Relaxed)));
            let kept = self.build.rows.select(&kept.map(|row| row as u32).collect());
            Ok(self.alone(kept.placed(&join.build.columns, join.width()), &join.probe))
        };
        Pipeline::of_chunks(stream::iter(starts).map(kept), 0)
    }

    /// `rows` of one side as rows of the result, with NULL for the `other`.
    fn alone(&self, mut rows: Chunk, other: &Side) -> Chunk {
        for &column in other.columns.iter().filter(|&&column| self.join.is_output[column]) {
            let data_type = self.join.schema.field(column).data_type();
            rows.columns[column] = Vector::nulls(data_type, rows.rows);
        }
        self.only(rows, |column| self.join.is_output[column])
    }

    fn only(&self, mut rows: Chunk, is_wanted: impl Fn(usize) -> bool) -> Chunk {
        for (_, column) in rows.columns.iter_mut().enumerate().filter(|(nth, _)| !is_wanted(*nth)) {
            *column = Vector::Absent;
        }
        rows
    }

    #[inline]
    fn is_matched(&self, build_row: u32) -> bool {
        self.matched[build_row as usize].load(Relaxed)
    }

    /// It writes only what changes, so that cores do not fight over a line of their caches.
    #[inline]
    fn mark(&self, build_row: u32) {
        if !self.is_matched(build_row) {
            self.matched[build_row as usize].store(true, Relaxed);
        }
    }
}

/// A row of each side.
struct Pairs {
    probe: Indices,
    build: Indices,
    /// Whether `probe` has each row once, in order.
    has_every_row: bool,
}

/// The result for one chunk, a piece at a time.
struct Probe {
    running: Arc<Running>,
    chunk: Chunk,
    keys: Vec<u32>,
    /// Which of the rows have matched, if that matters.
    matched: Vec<bool>,
    /// The row at hand, and how many of its key's rows it has been paired with.
    row: usize,
    paired: usize,
    is_done: bool,
}

impl Probe {
    fn new(running: Arc<Running>, chunk: Chunk) -> Result<Self> {
        let join = &running.join;
        let keys = running.table.index.find(&chunk.pick(&join.probe.keys))?;
        let marks = if join.probe.keep == Keep::None { 0 } else { chunk.rows };
        let matched = vec![false; marks];
        let mut probe = Self { running, chunk, keys, matched, row: 0, paired: 0, is_done: false };
        if !probe.running.join.gives_pairs && probe.running.join.conditions.is_empty() {
            probe.mark_by_keys();
        }
        Ok(probe)
    }

    /// Where the keys alone decide, no pair need be made.
    fn mark_by_keys(&mut self) {
        let running = &self.running;
        for (matched, &key) in self.matched.iter_mut().zip(&self.keys) {
            *matched = key != NO_KEY;
        }
        if !running.matched.is_empty() {
            for &key in self.keys.iter().filter(|&&key| key != NO_KEY) {
                let rows = running.table.rows(key);
                if !running.is_matched(rows[0]) {
                    rows.iter().for_each(|&row| running.mark(row));
                }
            }
        }
        self.row = self.keys.len();
    }

    /// The next pairs that have equal keys.
    fn candidates(&mut self) -> Pairs {
        let Running { table, join, most_pairs, .. } = &*self.running;
        if table.is_unique() {
            self.row = self.keys.len();
            return unique_pairs(&self.keys, &table.index.key_rows);
        }
        let one_is_enough = !join.gives_pairs && join.build.keep == Keep::None;
        let mut probe = Vec::with_capacity(*most_pairs);
        let mut build = Vec::with_capacity(*most_pairs);
        while let Some(&key) = self.keys.get(self.row) {
            if key != NO_KEY && !(one_is_enough && self.matched[self.row]) {
                let rows = &table.rows(key)[self.paired..];
                let taken = rows.len().min(most_pairs - build.len());
                build.extend(rows[..taken].iter().copied());
                probe.resize(build.len(), self.row as u32);
                if taken < rows.len() {
                    self.paired += taken;
                    break;
                }
            }
            self.row += 1;
            self.paired = 0;
        }
        Pairs { probe: probe.into(), build: build.into(), has_every_row: false }
    }

    /// The columns of `pairs` that are wanted.
    fn rows(&self, pairs: &Pairs, is_wanted: impl Fn(usize) -> bool) -> Chunk {
        let running = &self.running;
        let mut rows = running.only(self.chunk.clone(), &is_wanted);
        if !pairs.has_every_row {
            rows = rows.select(&pairs.probe);
        }
        rows.fill(&running.join.build.columns, running.build.rows.select(&pairs.build));
        running.only(rows, is_wanted)
    }

    fn matches(&mut self) -> Result<Chunk> {
        let mut pairs = self.candidates();
        let running = self.running.clone();
        for condition in &running.join.conditions {
            let rows = self.rows(&pairs, |column| condition.columns.contains(&column));
            let passing = true_rows(&rows.check(condition)?);
            let kept = |rows: &Indices| passing.iter().map(|&nth| rows[nth as usize]).collect();
            if passing.len() < pairs.build.len() {
                let probe = kept(&pairs.probe);
                pairs = Pairs { probe, build: kept(&pairs.build), has_every_row: false };
            }
        }
        if !self.matched.is_empty() {
            pairs.probe.iter().for_each(|&row| self.matched[row as usize] = true);
        }
        if !running.matched.is_empty() {
            pairs.build.iter().for_each(|&row| running.mark(row));
        }
        if !running.join.gives_pairs {
            return Ok(self.chunk.slice(0, 0));
        }
        Ok(self.rows(&pairs, |column| running.join.is_output[column]))
    }

    fn kept_rows(&self) -> Chunk {
        let running = &self.running;
        let rows = (0_u32..).zip(&self.matched);
        let kept = rows.filter(|(_, is_matched)| running.join.probe.keep.wants(**is_matched));
        let outputs = running.only(self.chunk.clone(), |column| running.join.is_output[column]);
        running.alone(outputs.select(&kept.map(|(row, _)| row).collect()), &running.join.build)
    }
}

impl Iterator for Probe {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.row < self.keys.len() {
            return Some(self.matches());
        }
        let was_done = std::mem::replace(&mut self.is_done, true);
        (!was_done).then(|| Ok(self.kept_rows()))
    }
}

/// Without a branch for each row, since those that match come at random.
fn unique_pairs(keys: &[u32], key_rows: &[u32]) -> Pairs {
    let mut probe = vec![0; keys.len()];
    let mut count = 0;
    for (row, &key) in (0_u32..).zip(keys) {
        probe[count] = row;
        count += usize::from(key != NO_KEY);
    }
    probe.truncate(count);
    let build = probe.iter().map(|&row| key_rows[keys[row as usize] as usize]).collect();
    Pairs { probe: probe.into(), build, has_every_row: count == keys.len() }
}
