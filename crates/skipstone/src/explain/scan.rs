//! What the indexes made of one scan's filter, part by part.

use std::fmt::{self, Display};

use serde::Serialize;
use skipstone_mask::{IndexExprResult, RowAddrMask};

use crate::filter::FilterPart;
use crate::scan::{Scan, names_in_table_order};
use crate::wording::{counted, escape, grouped, shortened};

/// The text has at most this many parts of a filter, and this many characters of each.
const MOST_PARTS: usize = 40;
const MOST_CHARACTERS: usize = 400;

/// A reason may name several indexes that come near.
const MOST_REASON_CHARACTERS: usize = 1000;

#[derive(Debug, Clone, Serialize)]
pub(super) struct ScanReport {
    columns: Vec<String>,
    filter: Option<String>,
    #[serde(flatten)]
    shares: Shares,
    predicates: Vec<PartReport>,
    /// How work is saved, beyond the filter.
    notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
struct PartReport {
    predicate: String,
    /// The kinds of index that answered, if any did.
    index: Option<String>,
    /// Rows that other parts settle may be in none of the three.
    #[serde(flatten)]
    shares: Shares,
    answers: Vec<Answer>,
    /// Why there are rows to recheck.
    reason: Option<String>,
}

/// What one index added to those before it.
#[derive(Debug, Clone, Serialize)]
struct Answer {
    index: &'static str,
    ruled_out: u64,
    certain: u64,
}

/// How an interval divides a table's rows.
#[derive(Debug, Clone, Copy, Serialize)]
struct Shares {
    ruled_out: u64,
    certain: u64,
    to_recheck: u64,
}

impl Shares {
    fn new(scan: &Scan, interval: &IndexExprResult, live: &RowAddrMask) -> Self {
        let checked = &scan.found.interval.to_recheck() & live;
        Self {
            ruled_out: scan.table.rows() - scan.count(&(interval.upper() & live)),
            certain: scan.count(&(interval.lower() & live)),
            to_recheck: scan.count(&(interval.to_recheck() & checked)),
        }
    }
}

impl PartReport {
    fn new(scan: &Scan, part: &FilterPart, live: &RowAddrMask) -> Self {
        let mut shares = Shares::new(scan, &IndexExprResult::unknown(), live);
        let mut answers = Vec::<Answer>::new();
        for (index, known) in part.answers() {
            let before = std::mem::replace(&mut shares, Shares::new(scan, &known, live));
            let answer = match answers.iter().position(|answer| answer.index == index) {
                Some(nth) => &mut answers[nth],
                None => answers.push_mut(Answer { index, ruled_out: 0, certain: 0 }),
            };
            answer.ruled_out += shares.ruled_out - before.ruled_out;
            answer.certain += shares.certain - before.certain;
        }
        let kinds: Vec<_> = answers.iter().map(|answer| answer.index).collect();
        Self {
            predicate: part.text(),
            index: (!kinds.is_empty()).then(|| kinds.join(", ")),
            reason: (shares.to_recheck > 0).then(|| part.why_in_doubt(&scan.snapshot)),
            shares,
            answers,
        }
    }
}

impl ScanReport {
    pub(super) fn new(scan: &Scan, live: &RowAddrMask) -> Self {
        let parts = scan.found.parts(scan.table.schema());
        let off = scan.options.ignore_indexes.then(|| "indexes are turned off".into());
        Self {
            columns: names_in_table_order(&scan.schema, &scan.table),
            filter: scan.filter.text(),
            notes: off
                .into_iter()
                .chain(scan.describe_limit())
                .chain(scan.metrics.notes())
                .collect(),
            shares: Shares::new(scan, &scan.found.interval, live),
            predicates: parts.iter().map(|part| PartReport::new(scan, part, live)).collect(),
        }
    }
}

pub(super) fn shown(text: &str) -> String {
    shortened(&escape(text), MOST_CHARACTERS)
}

impl Display for ScanReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns =
            if self.columns.is_empty() { "no column".into() } else { self.columns.join(", ") };
        writeln!(f, "Scan of {}", shown(&columns))?;
        writeln!(f, "  where {}", shown(self.filter.as_deref().unwrap_or("true")))?;
        let Shares { ruled_out, certain, to_recheck } = self.shares;
        let [out, certain, unsure] = [ruled_out, certain, to_recheck].map(grouped);
        writeln!(f, "  rows: {out} ruled out, {certain} certain, {unsure} to recheck")?;
        self.predicates.iter().take(MOST_PARTS).try_for_each(|part| part.fmt(f))?;
        if let more @ 1.. = self.predicates.len().saturating_sub(MOST_PARTS) {
            writeln!(f, "    and {}", counted(more as u64, "more part"))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "  {}", shown(note)))
    }
}

impl Display for PartReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "    {}", shown(&self.predicate))?;
        for Answer { index, ruled_out, certain } in &self.answers {
            let [out, certain] = [*ruled_out, *certain].map(grouped);
            writeln!(f, "      {index}: {out} ruled out, {certain} certain")?;
        }
        match &self.reason {
            Some(reason) => {
                writeln!(
                    f,
                    "      {} to recheck: {}",
                    grouped(self.shares.to_recheck),
                    shortened(&escape(reason), MOST_REASON_CHARACTERS)
                )
            }
            None if self.answers.is_empty() => writeln!(f, "      the other parts settle its rows"),
            None => Ok(()),
        }
    }
}
