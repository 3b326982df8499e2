//! What a query would read, or did.

mod plan;
mod scan;

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use skipstone_mask::RowAddrMask;
use skipstone_table::Io;

use crate::Result;
use crate::planner::PhysicalPlan;
use crate::scan::Scan;
use crate::wording::{counted, grouped};
use plan::{Unindexed, tree, unindexed};
use scan::{ScanReport, shown};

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

impl Counters {
    fn add(&mut self, scan: &Scan) {
        let metrics = &scan.metrics;
        let live = scan.table.rows() * metrics.runs().max(1);
        let io = metrics.io.counts();
        self.rows_live += live;
        self.rows_skipped += live.saturating_sub(metrics.rows_read());
        self.rows_certain += metrics.rows_certain();
        self.rows_rechecked += metrics.rows_rechecked();
        self.data_bytes_read += io.data_bytes;
        self.index_bytes_read += io.index_bytes;
        self.requests += io.requests;
    }
}

/// How a query is answered. It displays as text, and serialises as one object.
#[derive(Debug, Clone, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    run: Option<Run>,
    scans: Vec<ScanReport>,
    unindexed: Vec<Unindexed>,
    plan: String,
}

#[derive(Debug, Clone, Serialize)]
struct Run {
    #[serde(flatten)]
    counters: Counters,
    rows_returned: u64,
    seconds: f64,
}

impl Explanation {
    /// `heading` comes before the `plans`, whose `scans` those are. If they ran, they gave so many
    /// rows in so much time. Without a scan, the planner ruled out all `rows_named`.
    pub(crate) async fn new(
        heading: String,
        plans: &[PhysicalPlan],
        scans: &[Arc<Scan>],
        rows_named: u64,
        ran: Option<(u64, Duration)>,
    ) -> Result<Self> {
        let plan = plans.iter().fold(heading, |text, plan| text + &tree(&*plan.root));
        let unindexed = plans.iter().flat_map(|plan| unindexed(&*plan.root)).collect();
        let mut live = Vec::new();
        for scan in scans {
            live.push(scan.snapshot.live_rows(&RowAddrMask::all_rows(), &Io::default()).await?);
        }
        let run = ran.map(|(rows_returned, time)| {
            let unscanned = if scans.is_empty() { rows_named } else { 0 };
            let mut counters =
                Counters { rows_live: unscanned, rows_skipped: unscanned, ..Default::default() };
            scans.iter().for_each(|scan| counters.add(scan));
            Run { counters, rows_returned, seconds: time.as_secs_f64() }
        });
        let scans = scans.iter().zip(&live).map(|(scan, live)| ScanReport::new(scan, live));
        Ok(Self { run, scans: scans.collect(), unindexed, plan })
    }

    /// The work done, if the query was run.
    pub fn counters(&self) -> Option<&Counters> {
        self.run.as_ref().map(|run| &run.counters)
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scans.iter().try_for_each(|scan| writeln!(f, "{scan}"))?;
        for Unindexed { predicate, reason } in &self.unindexed {
            writeln!(
                f,
                "Above the scans\n    {}\n      no index is asked: {reason}\n",
                shown(predicate)
            )?;
        }
        writeln!(f, "Plan")?;
        self.plan.lines().try_for_each(|line| writeln!(f, "  {}", shown(line)))?;
        let Some(Run { counters: done, rows_returned, seconds }) = &self.run else {
            return Ok(());
        };
        writeln!(f, "\nReturned {} in {:.1} ms", counted(*rows_returned, "row"), seconds * 1e3)?;
        let mut line = |name, count, is_share: bool| {
            write!(f, "  {name:<17}{:>15}", grouped(count))?;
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
