//! The interval as a product: searching without reading data, and sending the answer elsewhere.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, RecordBatch};
use chrono::{DateTime, Utc};
use skipstone_index::storage::{Decoder, Encoder, Malformed};
use skipstone_mask::{IndexExprResult, RowAddr, RowAddrMask, RowSet};
use skipstone_table::{Io, Snapshot, even_shares};

use crate::error::from_datafusion;
use crate::scan::ScanOptions;
use crate::{Dataset, Error, ErrorKind, Result};

const COLUMNS: [&str; 3] = ["lower", "upper", "fragments_covered"];
const WIRE_VERSION: u8 = 1;

/// A candidate is taken to cost a page of this many rows.
const PAGE_ROWS: u32 = 1024;

/// What the indexes know of a filter on one version: rows that match, and rows that may.
///
/// A row's address is `fragment id << 32 | offset in the fragment`.
#[derive(Debug, Clone)]
pub struct SearchResult {
    /// Both ends are lists of rows that exist.
    interval: IndexExprResult,
    covered: RowAddrMask,
    filter: String,
    version: (u64, String),
    /// What `now()` was. A scan that trusts the interval must use the same.
    now: DateTime<Utc>,
    /// Absent in one that only a scan uses.
    snapshot: Option<Arc<Snapshot>>,
}

impl Dataset {
    /// Asks the indexes about `filter`, which is what would follow WHERE. No data is read.
    pub async fn search(&self, filter: &str) -> Result<SearchResult> {
        skipstone_sql::Stack::for_all([filter]).run(Box::pin(self.find(filter))).await
    }

    async fn find(&self, filter: &str) -> Result<SearchResult> {
        let now = Utc::now();
        let options = ScanOptions { now: Some(now), ..Default::default() };
        let planner = self.session(options).planner();
        let plan = self.scanner().filter(filter).plan(&planner, None).map_err(from_datafusion)?;
        let interval = planner.physical(&plan).await?.interval().await?;
        let io = Io::default();
        let snapshot = self.table.snapshot(&io).await?;
        snapshot.check_adopted_files().await?;
        let live = snapshot.live_rows(interval.upper(), &io).await?
            & fragments(&snapshot, |rows| (0..rows).into());
        Ok(SearchResult {
            interval: interval & IndexExprResult::exact(live),
            covered: fragments(&snapshot, |_| RowSet::full()),
            filter: filter.into(),
            version: (self.version(), self.table.commit_id().into()),
            now,
            snapshot: Some(snapshot),
        })
    }
}

fn fragments(snapshot: &Snapshot, rows: impl Fn(u32) -> RowSet) -> RowAddrMask {
    RowAddrMask::allow(
        snapshot.fragments().iter().map(|one| (one.id(), rows(one.rows()))).collect(),
    )
}

fn addresses(mask: &RowAddrMask) -> impl Iterator<Item = u64> + '_ {
    let fragments = mask.allow_list().into_iter().flat_map(|rows| rows.iter());
    fragments.flat_map(|(id, rows)| rows.iter().map(move |offset| RowAddr::new(id, offset).into()))
}

impl SearchResult {
    /// Cuts the candidates into at most `count` parts, in table order, with about the same bytes to
    /// read. A scan that is given a part as its interval returns the matching rows of that part.
    pub fn split(&self, count: usize) -> Vec<Self> {
        let snapshot = self.snapshot.iter().flat_map(|snapshot| snapshot.fragments());
        let mut pieces = Vec::new();
        for fragment in snapshot {
            let rows = self.interval.upper().rows_in(fragment.id(), fragment.rows());
            let all = fragment.rows();
            let step = (all / 64).max(1).next_multiple_of(PAGE_ROWS);
            let mut end = 0;
            while let Some(row) = rows.next_from(end) {
                end = all.min((row - row % step).saturating_add(step));
                let pages = std::iter::successors(Some(row), |row| {
                    rows.next_from((row - row % PAGE_ROWS).saturating_add(PAGE_ROWS))
                });
                let read = (pages.take_while(|&row| row < end).count() as u64
                    * u64::from(PAGE_ROWS))
                .min(all.into());
                pieces.push((
                    fragment.id(),
                    row..end,
                    (fragment.size() as f64 * read as f64 / f64::from(all)) as u64,
                ));
            }
        }
        let part = |pieces: Vec<(_, Range<u32>, u64)>| {
            let rows = RowAddrMask::allow(
                pieces.into_iter().map(|(id, rows, _)| (id, rows.into())).collect(),
            );
            Self {
                interval: &self.interval & &IndexExprResult::exact(rows),
                covered: RowAddrMask::all_rows(),
                ..self.clone()
            }
        };
        even_shares(pieces, count, |piece| piece.2).into_iter().map(part).collect()
    }

    /// Both bounds, as masks that can be combined.
    pub fn interval(&self) -> &IndexExprResult {
        &self.interval
    }

    /// The addresses of the rows that certainly match, ascending: `lower`.
    pub fn certain(&self) -> impl Iterator<Item = u64> + '_ {
        addresses(self.interval.lower())
    }

    /// The addresses of all rows that may match, the certain ones included, ascending: `upper`.
    pub fn candidates(&self) -> impl Iterator<Item = u64> + '_ {
        addresses(self.interval.upper())
    }

    /// One row of `(lower, upper, fragments_covered)`, for [`Scanner::interval`].
    ///
    /// The last cell also holds the filter, the version, the time of the search, and a checksum of all three.
    ///
    /// [`Scanner::interval`]: crate::Scanner::interval
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        let lower = self.interval.lower().to_bytes();
        let upper = self.interval.upper().to_bytes();
        let mut out = Encoder::default();
        out.number(WIRE_VERSION);
        out.number(self.version.0);
        out.bytes(self.version.1.as_bytes());
        out.signed(self.now.timestamp_nanos_opt().unwrap_or_default());
        out.bytes(self.filter.as_bytes());
        out.bytes(&self.covered.to_bytes());
        let mut covered = out.finish();
        covered.extend(checksum([&lower, &upper, &covered]));
        let cell = |bytes: Vec<u8>| Arc::new(BinaryArray::from_vec(vec![&bytes])) as ArrayRef;
        Ok(RecordBatch::try_from_iter(COLUMNS.into_iter().zip([lower, upper, covered].map(cell)))?)
    }

    /// What [`Self::to_arrow`] gave for `filter` on this very version.
    pub async fn from_arrow(batch: &RecordBatch, dataset: &Dataset, filter: &str) -> Result<Self> {
        let snapshot = Some(dataset.table.snapshot(&Io::default()).await?);
        Ok(Self { snapshot, ..Self::check(batch, dataset, filter)? })
    }

    /// The interval in `batch`, if it is whole and was found for `filter` on this very version.
    /// It is unknown on the fragments that it does not cover.
    pub(crate) fn decode(
        batch: &RecordBatch,
        dataset: &Dataset,
        filter: &str,
    ) -> Result<ScanOptions> {
        let sent = Self::check(batch, dataset, filter)?;
        let interval = sent.interval | IndexExprResult::at_most(!sent.covered);
        Ok(ScanOptions { interval: Some(interval), now: Some(sent.now), ..Default::default() })
    }

    fn check(batch: &RecordBatch, dataset: &Dataset, filter: &str) -> Result<Self> {
        let refuse = |reason: String| {
            Error::new(ErrorKind::InvalidInput, format_args!("cannot use the interval: {reason}"))
        };
        let sent = Self::parse(batch).map_err(|reason| refuse(reason.to_string()))?;
        if sent.version.1 != dataset.table.commit_id() {
            let theirs = sent.version.0;
            let ours = dataset.version();
            return Err(refuse(if theirs == ours && dataset.source().is_some() {
                "it is of another table, or of another version of its source".into()
            } else if theirs == ours {
                "it is of another table".into()
            } else {
                format!("it is of version {theirs}, and this is version {ours}")
            }));
        }
        if sent.filter != filter {
            return Err(refuse(format!("it is for the filter `{}`", sent.filter)));
        }
        Ok(sent)
    }

    fn parse(batch: &RecordBatch) -> Result<Self, Malformed> {
        let cell = |name| {
            let cells = batch.column_by_name(name).and_then(|cells| cells.as_binary_opt::<i32>());
            let cells = cells.filter(|cells| cells.len() == 1 && cells.is_valid(0));
            cells
                .map(|cells| cells.value(0))
                .ok_or_else(|| Malformed::new(format!("it needs one Binary `{name}`")))
        };
        let [lower, upper, covered] = COLUMNS.map(cell);
        let lower = lower?;
        let upper = upper?;
        let covered = covered?
            .split_last_chunk()
            .filter(|(rest, sum)| **sum == checksum([lower, upper, rest]));
        let mut input = Decoder::new(covered.ok_or_else(|| Malformed::new("it is damaged"))?.0);
        if input.number::<u8>()? != WIRE_VERSION {
            return Err(Malformed::new("another release of Skipstone wrote it"));
        }
        let mask = |bytes| RowAddrMask::from_bytes(bytes).map_err(Malformed::new);
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ok(Self {
            interval: IndexExprResult::new(mask(lower)?, mask(upper)?).map_err(Malformed::new)?,
            version: (input.number()?, text(input.bytes()?)),
            now: DateTime::from_timestamp_nanos(input.signed()?),
            filter: text(input.bytes()?),
            covered: mask(input.bytes()?)?,
            snapshot: None,
        })
    }
}

fn checksum(cells: [&[u8]; 3]) -> [u8; 4] {
    let mut checksum = crc32fast::Hasher::new();
    for cell in cells {
        checksum.update(&(cell.len() as u64).to_le_bytes());
        checksum.update(cell);
    }
    checksum.finalize().to_le_bytes()
}
