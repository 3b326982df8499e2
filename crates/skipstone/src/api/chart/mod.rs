//! A picture of a column's zones, and of what a filter makes of each.

mod axis;
mod svg;
mod text;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use skipstone_index::Predicate;
use skipstone_index::key::{Comparison, Key, KeySet, KeyType};
use skipstone_mask::{FragmentId, IndexExprResult, RowAddrMask, RowSet};
use skipstone_table::{FieldPath, Io, Snapshot};

use crate::wording::{counted, escape, grouped, shortened};
use crate::{Dataset, Result};
use axis::Axis;

/// The values that stand outside a zone's bounds, as they are labelled.
const STRAYS: [&str; 3] = ["-NaN", "NaN", "NULL"];

/// What a query does with some rows. Where they differ, the later one here is drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Skipped,
    Certain,
    Rechecked,
}

const FATES: [Fate; 3] = [Fate::Skipped, Fate::Certain, Fate::Rechecked];

impl Fate {
    fn name(self) -> &'static str {
        ["skipped", "certain", "rechecked"][self as usize]
    }
}

/// One zone, or several that must share a place in the picture.
#[derive(Debug, Clone, Default)]
struct Strip {
    zones: Range<usize>,
    /// The live rows of each fate.
    rows: [u64; 3],
    /// For each fate, the part of the axis that its zones span, from 0 to 1.
    spans: [Option<(f64, f64)>; 3],
    /// The fate of each of [`STRAYS`] that it holds.
    strays: [Option<Fate>; 3],
}

impl Strip {
    fn merge(mut self, next: &Self) -> Self {
        self.zones.end = next.zones.end;
        for nth in 0..3 {
            self.rows[nth] += next.rows[nth];
            let spans = [self.spans[nth], next.spans[nth]].into_iter().flatten();
            self.spans[nth] = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
            self.strays[nth] = self.strays[nth].max(next.strays[nth]);
        }
        self
    }

    /// In the order in which to draw them, so that one zone to read shows among many skipped.
    fn spans(&self) -> impl Iterator<Item = (Fate, (f64, f64))> {
        FATES.into_iter().zip(self.spans).filter_map(|(fate, span)| Some((fate, span?)))
    }

    /// Counts from 1.
    fn label(&self) -> String {
        let [first, last] = [self.zones.start + 1, self.zones.end].map(|nth| grouped(nth as u64));
        if self.zones.len() > 1 { format!("{first}-{last}") } else { first }
    }
}

/// Each zone's range of a column, with its NULLs and NaNs, and whether a filter skips it, is
/// certain of it or rechecks it. It displays as text without colour.
#[derive(Debug, Clone)]
pub struct ZoneChart {
    column: String,
    filter: Option<String>,
    axis: Axis,
    zones: Vec<Strip>,
    statistics: RecordBatch,
}

impl Dataset {
    /// Draws the zones of `column`, under a `filter` on any columns. No data is read.
    pub async fn zones(&self, column: &str, filter: Option<&str>) -> Result<ZoneChart> {
        let all = self.column_zones(column).await?;
        let io = Io::default();
        let (axis, spans) = Axis::new(&all)?;
        let snapshot = self.table.snapshot(&io).await?;
        let live = snapshot.live_rows(&RowAddrMask::all_rows(), &io).await?;
        let interval = match filter {
            Some(filter) => self.search(filter).await?.interval().clone(),
            None => IndexExprResult::exact(live.clone()),
        };
        let by_fate = [&live & &!interval.upper(), interval.lower().clone(), interval.to_recheck()];
        let field = FieldPath::find(self.table.schema(), column)?;
        let strays = strays(&snapshot, field, all.key_type).await?;

        let mut zones = Vec::with_capacity(all.zones.len());
        for starts in all.starts.chunk_by(|a, b| a.0 == b.0) {
            let in_fragment = |mask: &RowAddrMask| mask.rows_in(FragmentId(starts[0].0), u32::MAX);
            let by_fate = by_fate.each_ref().map(in_fragment);
            let strays = strays.each_ref().map(in_fragment);
            let stray_by_fate = strays.map(|strays| by_fate.each_ref().map(|rows| rows & &strays));
            for &(_, start) in starts {
                let nth = zones.len();
                let zone = &all.zones[zones.len()];
                let count = |rows: &RowSet| rows.count_in(start..start + zone.rows);
                let rows = by_fate.each_ref().map(count);
                let stray = stray_by_fate.each_ref().map(|sets| sets.each_ref().map(count));
                let ordinary = [0, 1, 2]
                    .map(|fate| rows[fate] - stray.iter().map(|rows| rows[fate]).sum::<u64>());
                let negative = zone.nans.negative_count().unwrap_or(0);
                let held =
                    [negative, zone.nans.count().unwrap_or(0) - negative, zone.nulls.unwrap_or(0)];
                let mut strip = Strip { zones: nth..nth + 1, rows, ..Strip::default() };
                // Footers count strays and do not place them, so there they share the zone's fate.
                strip.strays = [0, 1, 2]
                    .map(|class| fate(stray[class]).or(fate(rows).filter(|_| held[class] > 0)));
                if let Some(fate) = fate(ordinary) {
                    strip.spans[fate as usize] = spans[nth];
                }
                zones.push(strip);
            }
        }
        let column = column.into();
        let filter = filter.map(Into::into);
        Ok(ZoneChart { column, filter, axis, zones, statistics: all.full()? })
    }
}

fn fate(rows: [u64; 3]) -> Option<Fate> {
    FATES.into_iter().rfind(|&fate| rows[fate as usize] > 0)
}

/// The rows that are known to be each of [`STRAYS`].
async fn strays(snapshot: &Snapshot, field: FieldPath, keys: KeyType) -> Result<[RowAddrMask; 3]> {
    let infinity = keys.positive_nans().map(|nans| nans.start() - 1);
    let beyond = |side, key| Predicate::In(KeySet::compare(keys, side, &Key::Narrow(key)));
    let tests = [
        infinity.map(|infinity| beyond(Comparison::Less, !infinity)),
        infinity.map(|infinity| beyond(Comparison::Greater, infinity)),
        Some(Predicate::IsNull),
    ];
    let zones = snapshot.zone_map(&[field], &Io::default()).await?;
    let mut found = [(); 3].map(|()| RowAddrMask::allow_nothing());
    for (found, test) in found.iter_mut().zip(tests) {
        if let Some(test) = test {
            *found =
                zones.search(&test, &RowAddrMask::all_rows()).await?.lower().true_rows().clone();
        }
    }
    Ok(found)
}

impl ZoneChart {
    /// What [`Dataset::zone_statistics`] gives. Under a filter, each zone also has its
    /// `rows_skipped`, `rows_certain` and `rows_rechecked`.
    pub fn to_table(&self) -> Result<RecordBatch> {
        let schema = self.statistics.schema();
        let stored = (schema.fields().iter().zip(self.statistics.columns()))
            .map(|(field, values)| (field.name().clone(), values.clone(), field.is_nullable()));
        let counts = FATES.into_iter().filter(|_| self.filter.is_some()).map(|fate| {
            let rows = self.zones.iter().map(|zone| zone.rows[fate as usize]);
            let rows: ArrayRef = Arc::new(UInt64Array::from_iter_values(rows));
            (format!("rows_{}", fate.name()), rows, false)
        });
        Ok(RecordBatch::try_from_iter_with_nullable(stored.chain(counts))?)
    }

    /// The zones, in at most `most` strips.
    fn strips(&self, most: usize) -> Vec<Strip> {
        let groups = self.zones.chunks(self.zones.len().div_ceil(most).max(1));
        groups.map(|group| group[1..].iter().fold(group[0].clone(), Strip::merge)).collect()
    }

    /// Which of [`STRAYS`] some zone holds.
    fn stray_classes(&self) -> Vec<usize> {
        (0..3).filter(|&class| self.zones.iter().any(|zone| zone.strays[class].is_some())).collect()
    }

    fn title(&self, characters: usize) -> String {
        let filter = self.filter.iter().flat_map(|filter| filter.split_whitespace());
        let filter = filter.fold(String::new(), |all, word| {
            if all.is_empty() { format!(", where {word}") } else { all + " " + word }
        });
        let zones = counted(self.zones.len() as u64, "zone");
        shortened(&escape(&format!("{zones} of {}{filter}", self.column)), characters)
    }

    /// The key to the picture, which needs none without a filter.
    fn legend(&self) -> Vec<(Fate, String)> {
        let rows = |fate| self.zones.iter().map(|zone| zone.rows[fate as usize]).sum::<u64>();
        let all = FATES.map(rows).iter().sum::<u64>().max(1);
        let entry = |fate: Fate| {
            let share = 100.0 * rows(fate) as f64 / all as f64;
            (fate, format!("{} {} ({share:.1}%)", fate.name(), counted(rows(fate), "row")))
        };
        FATES.into_iter().filter(|_| self.filter.is_some()).map(entry).collect()
    }
}
