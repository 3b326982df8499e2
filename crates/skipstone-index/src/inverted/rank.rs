//! The best rows for a query: visits windows best bound first, until none can improve on them.

use std::collections::BinaryHeap;

use futures::future::try_join_all;
use skipstone_mask::RowAddr;
use skipstone_text::{Clause, Matcher};

use super::bits::{Bits, Overlap, WINDOW_ROWS, overlaps, rows_in_window};
use super::ceiling::Ceiling;
use super::has_phrase;
use super::reader::Reader;
use super::window::{ANY_SCORE, Phrases, Row, Window};
use crate::Result;
use crate::secondary::{Candidates, Hit, Segment};

/// Each round reads the blocks of so many times more windows than the one before, up to a limit.
const GROWTH: usize = 8;
const MOST_ROUND_WINDOWS: usize = 256;

/// A window's rows are chosen again after so many, and then after more and more, if the bar has risen.
const FIRST_STRETCH: usize = 64;

/// Sums of bounds are rounded differently from scores, so they are compared with this slack.
const SLACK: f64 = 1.0 - 1e-6;

/// A window, and the best hit that it may have.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Promise {
    best: Hit,
    part: usize,
    window: u32,
}

/// The best hits so far, with the worst of them on top.
struct Best {
    hits: BinaryHeap<Hit>,
    count: usize,
}

impl Best {
    #[inline]
    fn admits(&self, hit: Hit) -> bool {
        self.hits.len() < self.count || self.hits.peek().is_some_and(|worst| hit < *worst)
    }

    fn push(&mut self, hit: Hit) {
        if self.hits.len() == self.count {
            self.hits.pop();
        }
        self.hits.push(hit);
    }

    /// No row with a lower score can enter.
    fn least_score(&self) -> f64 {
        match self.hits.peek() {
            Some(worst)
                if self.hits.len() == self.count
                    && worst.score.is_normal()
                    && worst.score > 0.0 =>
            {
                f64::from(worst.score) * SLACK
            }
            _ => ANY_SCORE,
        }
    }
}

pub(super) async fn best_rows(
    among: &[Candidates],
    matcher: &Matcher,
    count: usize,
) -> Result<Vec<Hit>> {
    let mut opening = Vec::new();
    for candidates in among {
        opening.extend(candidates.segment.parts().map(|part| async move {
            let mut reader = Reader::open(part, matcher).await?;
            let windows = reader.promising_windows().await?;
            Result::<_>::Ok((reader, candidates, windows))
        }));
    }
    let mut parts = Vec::new();
    let mut promises = Vec::new();
    for (reader, candidates, windows) in try_join_all(opening).await? {
        for (window, score) in windows {
            let overlaps = overlaps(&reader.part, window).filter(|it| it.meets(&candidates.rows));
            if let Some(row) = overlaps.map(|it| first_address(&it, candidates)).min() {
                promises.push(Promise {
                    best: Hit { score: score as f32, row },
                    part: parts.len(),
                    window,
                });
            }
        }
        parts.push((reader, candidates));
    }
    promises.sort_unstable();

    let root = &matcher.root;
    let mut ranking = Ranking {
        root,
        ceiling: Ceiling::of(root),
        defers_phrases: has_phrase(matcher) && !root.demotes(),
        best: Best { hits: BinaryHeap::new(), count },
    };
    let mut rest = &promises[..];
    let mut size = 1;
    loop {
        rest = &rest[..rest.partition_point(|promise| ranking.best.admits(promise.best))];
        if rest.is_empty() {
            return Ok(ranking.best.hits.into_sorted_vec());
        }
        let now;
        (now, rest) = rest.split_at(size.min(rest.len()));
        let loads = parts.iter().enumerate().map(|(part, (reader, _))| async move {
            let own = now.iter().filter(|promise| promise.part == part);
            reader.load(&Vec::from_iter(own.map(|promise| promise.window))).await
        });
        let rounds = try_join_all(Vec::from_iter(loads)).await?;
        for promise in now {
            if ranking.best.admits(promise.best) {
                let (reader, candidates) = &parts[promise.part];
                let window = reader.window(&rounds[promise.part], promise.window);
                ranking.visit(promise, &window, &reader.part, candidates);
            }
        }
        size = MOST_ROUND_WINDOWS.min(size * GROWTH);
    }
}

fn first_address(overlap: &Overlap, candidates: &Candidates) -> RowAddr {
    RowAddr::new(candidates.ids[overlap.position], overlap.offsets.start)
}

struct Ranking<'a> {
    root: &'a Clause,
    ceiling: Ceiling,
    /// Whether positions are looked at only for a row that would enter if they fit.
    defers_phrases: bool,
    best: Best,
}

impl Ranking<'_> {
    /// Those of `rows` that may enter.
    fn contenders(&self, window: &Window, rows: &Bits) -> Option<Bits> {
        let least = self.best.least_score();
        let rows = window.rows(self.root, Phrases::Assume, least)?.and(rows)?;
        self.ceiling.narrow(window, rows, least)
    }

    /// Ends early once no row is left that may enter.
    fn visit(
        &mut self,
        promise: &Promise,
        window: &Window,
        part: &Segment,
        candidates: &Candidates,
    ) -> Option<()> {
        let mut least = self.best.least_score();
        let mut contenders =
            self.contenders(window, &rows_in_window(part, promise.window, &candidates.rows)?)?;
        let mut stretch = FIRST_STRETCH;
        let mut rows = Vec::new();
        let mut bounds = Vec::new();
        for overlap in overlaps(part, promise.window).filter(|it| it.meets(&candidates.rows)) {
            let id = candidates.ids[overlap.position];
            let address =
                |row: u32| RowAddr::new(id, overlap.offsets.start + (row - overlap.start));
            let end = overlap.start + overlap.offsets.len() as u32;
            let mut next = overlap.start;
            // Once this fails, the later rows of the fragment could at most tie.
            while next < end && self.best.admits(Hit { row: address(next), ..promise.best }) {
                if self.best.least_score() > least {
                    least = self.best.least_score();
                    contenders = self.contenders(window, &contenders)?;
                }
                rows.clear();
                rows.extend(
                    contenders.iter_from(next).take_while(|&it| u32::from(it) < end).take(stretch),
                );
                self.ceiling.bound(window, &rows, &mut bounds);
                for (&row, _) in rows.iter().zip(&bounds).filter(|(_, bound)| **bound >= least) {
                    self.offer(window, row, address(row.into()));
                }
                next = rows.get(stretch - 1).map_or(end, |&last| u32::from(last) + 1);
                stretch = (WINDOW_ROWS as usize).min(stretch * GROWTH);
            }
        }
        Some(())
    }

    #[inline]
    fn offer(&mut self, window: &Window, row: u16, address: RowAddr) {
        let entering = |checks_phrases| {
            let score = self.root.score(&Row { window, row, checks_phrases })? as f32;
            Some(Hit { score, row: address }).filter(|&hit| self.best.admits(hit))
        };
        if self.defers_phrases && entering(false).is_none() {
            return;
        }
        if let Some(hit) = entering(true) {
            self.best.push(hit);
        }
    }
}
