//! What the keys of a join tell of a scan before it reads: which rows to skip, and how many are left.

use skipstone_index::key::Key;
use skipstone_table::{FieldPath, IndexKey};

use super::{ReadPlan, Scan};
use crate::Result;
use crate::filter::{WantedKeys, search_keys};
use crate::keys::KeyFilter;
use crate::wording::grouped;

/// Each key is looked up if there is at most one for so many rows, and else their range is.
const ROWS_PER_KEY: u64 = 16;
const ALWAYS_KEYS: u64 = 64;

/// More keys than this seldom miss a zone, so only a secondary index is asked for them.
const ZONE_MAP_KEYS: u64 = 1024;
const MOST_KEYS: u64 = 20_000;

/// The bounds of a column are guessed from so many fragments.
const SAMPLE_FRAGMENTS: usize = 64;

impl Scan {
    /// The plan without the rows that the indexes show to fail `filters`, which are on the table's
    /// columns. Only `upper` shrinks, since the join still tests its own condition.
    pub(crate) async fn narrowed(&self, filters: &[KeyFilter]) -> Result<ReadPlan> {
        let table = self.table.schema();
        let indexes = self.snapshot.secondaries();
        let mut wanted = Vec::new();
        let mut names = Vec::new();
        for (place, index) in indexes.iter().enumerate() {
            let fields = index.definition.keys.iter().map_while(IndexKey::field);
            let columns =
                fields.map_while(|field| field.children.is_empty().then_some(field.column));
            let tuples = KeyFilter::tuples(filters, &Vec::from_iter(columns), MOST_KEYS as usize)?;
            wanted.extend(tuples.map(|tuples| WantedKeys::Tuples(place, tuples)));
        }
        for filter in filters.iter().filter(|filter| filter.column < table.fields().len()) {
            let field = FieldPath::column(filter.column);
            let is_indexed = indexes.iter().any(|it| it.definition.keys[0].field() == Some(&field));
            let most = if is_indexed { MOST_KEYS } else { ZONE_MAP_KEYS };
            let most = (self.candidates / ROWS_PER_KEY).clamp(ALWAYS_KEYS, most);
            if let Some(keys) = filter.wanted.key_set(most as usize)? {
                names.push(field.name(table));
                wanted.push(WantedKeys::Field(field, keys));
            }
        }
        if wanted.is_empty() || self.candidates == 0 {
            return Ok(self.plan.clone());
        }
        let open = self.found.interval.upper().clone();
        let upper = search_keys(wanted, table, &self.snapshot, open, &self.metrics.io).await?;
        let plan = self.plan.only(|plan| upper.rows_in(plan.shape.id, plan.shape.rows));
        if self.metrics.runs() <= 1 {
            self.metrics.note(format!(
                "a join's keys for {} ruled out {} more row(s)",
                names.join(", "),
                grouped(self.candidates - plan.candidates())
            ));
        }
        Ok(plan)
    }

    /// About how many rows pass the scan's own filter and `filters`.
    pub(crate) async fn estimate(&self, filters: &[KeyFilter]) -> Result<f64> {
        let certain = self.plan.certain();
        let doubtful = (self.candidates - certain) as f64;
        let mut rows = certain as f64 + doubtful * self.filter.selectivity();
        for filter in filters {
            rows *= filter.wanted.share(self.most_distinct(filter.column).await?);
        }
        Ok(rows)
    }

    /// How many values a column of integers or dates can have, by its bounds.
    async fn most_distinct(&self, column: usize) -> Result<Option<f64>> {
        if column >= self.table.schema().fields().len() {
            return Ok(None);
        }
        let zones = self.snapshot.field_zones(&FieldPath::column(column), &self.metrics.io).await?;
        let sample = self.plan.0.iter().step_by(self.plan.0.len() / SAMPLE_FRAGMENTS + 1);
        let rollups = sample.filter_map(|plan| zones.rollup(plan.shape.place));
        let ends = rollups.flat_map(|zone| [zone.min.key(), zone.max.key()]);
        let ends =
            ends.filter_map(|key| if let Some(Key::Narrow(key)) = key { Some(*key) } else { None });
        let span = ends.clone().max().zip(ends.min()).map(|(high, low)| high.abs_diff(low));
        Ok(span.map(|span| span.min(self.table.rows()) as f64 + 1.0))
    }
}
