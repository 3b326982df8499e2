//! What a query would read, or did.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde::Serialize;
use skipstone_mask::{IndexExprResult, RowAddrMask};
use skipstone_table::Io;

use crate::Result;
use crate::scan::Scan;
use crate::sql::QueryContext;

/// The work that a query did, summed over its scans.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counters {
    /// Rows of the table: the sum of the next three.
    pub rows_live: u64,
    /// Rows ruled out, or never reached.
    pub rows_skipped: u64,
    /// Rows returned or aggregated without running the filter.
    pub rows_certain: u64,
    /// Rows that the filter ran on.
    pub rows_rechecked: u64,
    /// Bytes of data and dictionary pages read.
    pub data_bytes_read: u64,
    /// Bytes of everything else read.
    pub index_bytes_read: u64,
    /// Reads sent to storage.
    pub requests: u64,
}

/// How a query is answered. It displays as text, and serialises as one object.
#[derive(Debug, Clone, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    run: Option<Run>,
    scans: Vec<ScanReport>,
    plan: String,
}

#[derive(Debug, Clone, Serialize)]
struct Run {
    #[serde(flatten)]
    counters: Counters,
    rows_returned: u64,
    seconds: f64,
}

#[derive(Debug, Clone, Serialize)]
struct ScanReport {
    columns: Vec<String>,
    filter: Option<String>,
    #[serde(flatten)]
    shares: Shares,
    predicates: Vec<PredicateReport>,
    /// How work is saved, beyond the filter.
    notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
struct PredicateReport {
    predicate: String,
    /// The kinds of index that answered, if any did.
    index: Option<String>,
    #[serde(flatten)]
    shares: Shares,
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
        let (certain, candidates) =
            (scan.count(&(interval.lower() & live)), scan.count(&(interval.upper() & live)));
        Self {
            ruled_out: scan.table.rows() - candidates,
            certain,
            to_recheck: candidates - certain,
        }
    }
}

impl Explanation {
    pub(crate) async fn new(
        plan: String,
        query: &QueryContext,
        ran: Option<(u64, Duration)>,
    ) -> Result<Self> {
        let (scans, mut live) = (query.scans(), Vec::new());
        for scan in &scans {
            live.push(scan.catalog.live_rows(&RowAddrMask::all_rows(), &Io::default()).await?);
        }
        let run = ran.map(|(rows_returned, time)| {
            let unscanned = if scans.is_empty() { query.rows_named.load(Relaxed) } else { 0 };
            let mut counters =
                Counters { rows_live: unscanned, rows_skipped: unscanned, ..Default::default() };
            scans.iter().for_each(|scan| scan.work.add_to(&mut counters, scan.table.rows()));
            Run { counters, rows_returned, seconds: time.as_secs_f64() }
        });
        let report = |(scan, live): (&Arc<Scan>, &RowAddrMask)| ScanReport {
            columns: scan.schema.fields().iter().map(|field| field.name().clone()).collect(),
            filter: scan.filter.text(),
            notes: scan.describe_window().into_iter().chain(scan.work.notes()).collect(),
            shares: Shares::new(scan, &scan.found.interval, live),
            predicates: (scan.found.leaves.iter())
                .map(|leaf| PredicateReport {
                    predicate: crate::filter::describe(&leaf.expr),
                    index: (!leaf.indexes.is_empty()).then(|| leaf.indexes.join(", ")),
                    shares: Shares::new(scan, &leaf.answer.drop_nulls(), live),
                })
                .collect(),
        };
        Ok(Self { run, scans: scans.iter().zip(&live).map(report).collect(), plan })
    }

    /// The work done, if the query was run.
    pub fn counters(&self) -> Option<&Counters> {
        self.run.as_ref().map(|run| &run.counters)
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for scan in &self.scans {
            let columns =
                if scan.columns.is_empty() { "no column".into() } else { scan.columns.join(", ") };
            writeln!(f, "Scan of {columns}")?;
            writeln!(f, "  where {}", scan.filter.as_deref().unwrap_or("true"))?;
            writeln!(f, "  rows: {}", scan.shares)?;
            for PredicateReport { predicate, index, shares } in &scan.predicates {
                match index {
                    Some(index) => writeln!(f, "    {predicate}: {index}; {shares}")?,
                    None => writeln!(f, "    {predicate}: no index")?,
                }
            }
            scan.notes.iter().try_for_each(|note| writeln!(f, "  {note}"))?;
            writeln!(f)?;
        }
        writeln!(f, "Plan")?;
        self.plan.lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        let Some(Run { counters: done, rows_returned, seconds }) = &self.run else {
            return Ok(());
        };
        writeln!(f, "\nReturned {} row(s) in {:.1} ms", Grouped(*rows_returned), seconds * 1e3)?;
        let mut line = |name, count, is_share: bool| {
            write!(f, "  {name:<17}{:>15}", Grouped(count).to_string())?;
            if is_share && done.rows_live > 0 {
                write!(f, "{:>7.1}%", 100.0 * count as f64 / done.rows_live as f64)?;
            }
            writeln!(f)
        };
        line("rows_live", done.rows_live, false)?;
        line("rows_skipped", done.rows_skipped, true)?;
        line("rows_certain", done.rows_certain, true)?;
        line("rows_rechecked", done.rows_rechecked, true)?;
        line("data_bytes_read", done.data_bytes_read, false)?;
        line("index_bytes_read", done.index_bytes_read, false)?;
        line("requests", done.requests, false)
    }
}

impl Display for Shares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [out, certain, unsure] = [self.ruled_out, self.certain, self.to_recheck].map(Grouped);
        write!(f, "{out} ruled out, {certain} certain, {unsure} to recheck")
    }
}

/// A number with its thousands apart.
struct Grouped(u64);

impl Display for Grouped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0..1000 => write!(f, "{}", self.0),
            number => write!(f, "{},{:03}", Self(number / 1000), number % 1000),
        }
    }
}
