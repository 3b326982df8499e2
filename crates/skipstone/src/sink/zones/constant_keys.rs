//! Where zones show that a key is constant over many rows, its columns are not read.

use std::collections::{BTreeMap, HashMap};

use futures::future::try_join_all;
use skipstone_index::key::{Key, KeyType, Keys};
use skipstone_mask::{RowSet, RowSetBuilder};

use super::ScanAggregation;
use super::statistics::runs;
use crate::Result;
use crate::bounds::ExprBounds;
use crate::scan::ReadPlan;
use crate::sink::aggregate::KnownKey;

/// Fewer rows are not worth a scan of their own.
const LEAST_ROWS: u64 = 32 << 10;

/// The rows of each value of a key, by the place of their fragment.
type RowsByValue = BTreeMap<Option<Key>, HashMap<usize, RowSet>>;

impl ScanAggregation<'_> {
    /// `rows` in parts. In each but the last, a key is known.
    pub(super) async fn by_constant_key(
        &self,
        rows: ReadPlan,
    ) -> Result<Vec<(ReadPlan, Option<KnownKey>)>> {
        let mut parts = Vec::new();
        let mut rest = rows;
        for (key, bounds) in self.bounds_of_keys.iter().enumerate() {
            let Some(bounds) = bounds.as_ref().filter(|_| rest.candidates() >= LEAST_ROWS) else {
                continue;
            };
            let data_type = self.aggregation.key_schema.field(key).data_type();
            let mut taken = HashMap::<usize, RowSet>::new();
            for (value, rows) in self.rows_by_value(&rest, bounds).await? {
                let mut plans: Vec<_> = rows
                    .iter()
                    .map(|(&place, rows)| rest.0[rest.nth_of(place)].only(rows))
                    .collect();
                plans.sort_by_key(|plan| plan.shape.place);
                let part = ReadPlan::from_iter(plans);
                if part.candidates() < LEAST_ROWS {
                    continue;
                }
                for (place, rows) in rows {
                    let taken = taken.entry(place).or_default();
                    *taken = &*taken | &rows;
                }
                let value = Keys::collect(KeyType::of(data_type), std::iter::once(value.as_ref()));
                parts.push((part, Some(KnownKey { key, value: value.to_array(data_type)? })));
            }
            rest = rest.only(|plan| match taken.get(&plan.shape.place) {
                Some(taken) => &plan.candidates - taken,
                None => plan.candidates.clone(),
            });
        }
        parts.push((rest, None));
        Ok(parts)
    }

    async fn rows_by_value(&self, rows: &ReadPlan, bounds: &ExprBounds) -> Result<RowsByValue> {
        let snapshot = &self.scan.snapshot;
        let io = &self.scan.metrics.io;
        let open = bounds.fields.iter().map(|field| snapshot.field_zones(field, io));
        let key = [(bounds, try_join_all(open).await?)];
        let plans = || rows.0.iter().filter(|plan| plan.candidates.len() >= LEAST_ROWS);
        if snapshot.is_remote() {
            let places = || plans().map(|plan| plan.shape.place);
            let reads: Vec<_> = key[0].1.iter().map(|zones| zones.read_ahead(places())).collect();
            try_join_all(reads).await?;
        }
        let mut by_value = RowsByValue::new();
        for plan in Vec::from_iter(plans()) {
            let mut builders = BTreeMap::<_, RowSetBuilder>::new();
            for (run, mut value) in runs(plan, &key).await? {
                builders.entry(value.pop().flatten()).or_default().push_run(run);
            }
            for (value, rows) in builders {
                by_value.entry(value).or_default().insert(plan.shape.place, rows.finish());
            }
        }
        Ok(by_value)
    }
}
