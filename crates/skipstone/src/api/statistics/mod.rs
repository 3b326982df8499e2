//! Zones, as users see them.

mod legacy;

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BooleanArray, Decimal256Array, RecordBatch, UInt32Array, new_null_array,
};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use futures::{StreamExt, TryStreamExt};
use skipstone_index::key::{Key, KeyType, Keys};
use skipstone_index::zone_map::{Bound, Nans, Zone};
use skipstone_table::{FieldPath, Io};

use crate::sink::zones::sum_that_fits;
use crate::{Dataset, Result};

/// How many fragments' zones are read at once.
const READS_IN_FLIGHT: usize = 16;

impl Dataset {
    /// The zones of `column`, a row each, in table order. A struct's field is `parent.field`.
    ///
    /// The columns are `fragment_id`, `first_row` (in the fragment), `rows`, `min`, `max`,
    /// `min_attained`, `max_attained`, `null_count`, `nan_count`, `negative_nan_count` and `sum`.
    /// The bounds leave out NULL and NaN. Whatever is absent or unknown is NULL.
    ///
    /// With `legacy` they are `min`, `max`, `null_count` and `nan_count`, for readers that look
    /// only at the bounds: `max` is +NaN wherever a NaN of either sign may be, `min` is never NaN,
    /// and an unknown bound is the end of the type's range. Strings and binaries have no greatest
    /// value, so for them an unknown `max` is an error.
    pub async fn zone_statistics(&self, column: &str, legacy: bool) -> Result<RecordBatch> {
        let zones = self.column_zones(column).await?;
        let batch = if legacy { zones.legacy() } else { zones.full() };
        batch.map_err(|error| error.context(format_args!("cannot list the zones of `{column}`")))
    }

    /// A low and a high value, each an array of one row, that enclose every value of `column`
    /// that is not NULL. No row need hold either, and no data is read.
    ///
    /// `None` if the type has no order, there is no value, there may be a NaN, or some zone with
    /// values lacks a bound.
    pub async fn column_value_range(&self, column: &str) -> Result<Option<(ArrayRef, ArrayRef)>> {
        self.column_zones(column).await?.range()
    }

    pub(crate) async fn column_zones(&self, column: &str) -> Result<ColumnZones> {
        let schema = self.schema();
        let io = Io::default();
        let field = FieldPath::find(&schema, column)?;
        let snapshot = self.table.snapshot(&io).await?;
        snapshot.check_adopted_files().await?;
        let stored = snapshot.field_zones(&field, &io).await?;
        let read: Vec<_> = futures::stream::iter(0..snapshot.fragments().len())
            .map(|place| stored.zones(place))
            .buffered(READS_IN_FLIGHT)
            .try_collect()
            .await?;

        let mut all = ColumnZones::new(field.data_type(&schema));
        for (fragment, zones) in snapshot.fragments().iter().zip(read) {
            let unknown = zones.is_none().then(|| all.unknown_zone(fragment.rows()));
            let known = zones.iter().flat_map(|zones| zones.iter());
            for (rows, zone) in known.chain(unknown.iter().map(|zone| (0..zone.rows, zone))) {
                all.starts.push((fragment.id().0, rows.start));
                all.zones.push(zone.clone());
            }
        }
        Ok(all)
    }
}

/// The zones of one field in every fragment.
pub(crate) struct ColumnZones {
    /// For a dictionary, the type of its values: its keys may be too narrow to number the zones.
    value_type: DataType,
    pub(crate) key_type: KeyType,
    /// The fragment and first row of each zone.
    pub(crate) starts: Vec<(u32, u32)>,
    pub(crate) zones: Vec<Zone>,
}

impl ColumnZones {
    fn new(data_type: &DataType) -> Self {
        match data_type {
            DataType::Dictionary(_, values) => Self::new(values),
            _ => Self {
                value_type: data_type.clone(),
                key_type: KeyType::of(data_type),
                starts: Vec::new(),
                zones: Vec::new(),
            },
        }
    }

    fn unknown_zone(&self, rows: u32) -> Zone {
        let is_float = self.key_type.is_float();
        Zone {
            rows,
            nulls: None,
            nans: if is_float { Nans::Uncounted } else { Nans::NONE },
            min: Bound::Unknown,
            max: Bound::Unknown,
            sum: None,
        }
    }

    pub(crate) fn full(&self) -> Result<RecordBatch> {
        let (fragments, first_rows): (Vec<_>, Vec<_>) = self.starts.iter().copied().unzip();
        let min = self.bounds(|zone| &zone.min)?;
        let max = self.bounds(|zone| &zone.max)?;
        let attained = |values: &ArrayRef, end: fn(&Zone) -> &Bound| -> ArrayRef {
            let is_attained = |row| matches!(end(&self.zones[row]), Bound::Attained(_));
            let flags = (0..values.len()).map(|row| values.is_valid(row).then(|| is_attained(row)));
            Arc::new(flags.collect::<BooleanArray>())
        };
        let negative_nans = self.counts(|zone| zone.nans.negative_count());
        Ok(RecordBatch::try_from_iter_with_nullable([
            ("fragment_id", Arc::new(UInt32Array::from(fragments)) as _, false),
            ("first_row", Arc::new(UInt32Array::from(first_rows)) as _, false),
            ("rows", self.counts(|zone| Some(zone.rows)), false),
            ("min", min.clone(), true),
            ("max", max.clone(), true),
            ("min_attained", attained(&min, |zone| &zone.min), true),
            ("max_attained", attained(&max, |zone| &zone.max), true),
            ("null_count", self.counts(|zone| zone.nulls), true),
            ("nan_count", self.counts(|zone| zone.nans.count()), true),
            ("negative_nan_count", negative_nans, true),
            ("sum", self.sums()?, true),
        ])?)
    }

    fn range(&self) -> Result<Option<(ArrayRef, ArrayRef)>> {
        if self.zones.iter().any(may_hold_nan) {
            return Ok(None);
        }
        let with_values = self.zones.iter().filter(|zone| zone.may_hold_ordinary());
        let ends = with_values.map(|zone| zone.min.key().zip(zone.max.key()));
        let widest = ends.reduce(|all, zone| {
            let ((low, high), (min, max)) = all.zip(zone)?;
            Some((low.min(min), high.max(max)))
        });
        let Some((low, high)) = widest.flatten() else {
            return Ok(None);
        };
        let ends = self.values([Some(low), Some(high)].into_iter())?;
        Ok((ends.logical_null_count() == 0).then(|| (ends.slice(0, 1), ends.slice(1, 1))))
    }

    fn counts(&self, count: impl Fn(&Zone) -> Option<u32>) -> ArrayRef {
        Arc::new(self.zones.iter().map(count).collect::<UInt32Array>())
    }

    fn bounds(&self, end: fn(&Zone) -> &Bound) -> Result<ArrayRef> {
        self.values(self.zones.iter().map(|zone| end(zone).key()))
    }

    pub(crate) fn values<'a>(
        &self,
        keys: impl Iterator<Item = Option<&'a Key>>,
    ) -> Result<ArrayRef> {
        // A shortened bound is no value of a fixed size. Padded with zeros it is one, and holds.
        let padded = |key: &Key| match (key, &self.value_type) {
            (Key::Bytes(bytes), DataType::FixedSizeBinary(size)) => {
                let mut bytes = bytes.clone();
                bytes.resize(bytes.len().max(*size as usize), 0);
                Key::Bytes(bytes)
            }
            _ => key.clone(),
        };
        let keys: Vec<_> = keys.map(|key| key.map(padded)).collect();
        let keys = Keys::collect(self.key_type, keys.iter().map(Option::as_ref));
        Ok(keys.to_array(&self.value_type)?)
    }

    fn sums(&self) -> Result<ArrayRef> {
        let (is_long, scale) = match self.value_type {
            DataType::Decimal128(_, scale) | DataType::Decimal256(_, scale) => (true, scale),
            DataType::Decimal32(_, scale) | DataType::Decimal64(_, scale) => (false, scale),
            ref other if other.is_integer() => (false, 0),
            _ => {
                return Ok(new_null_array(&DataType::Decimal128(38, 0), self.zones.len()));
            }
        };
        let exact_sum = |zone: &Zone| sum_that_fits(zone, zone.rows.into());
        let sums: Decimal256Array = self.zones.iter().map(exact_sum).collect();
        let sums = sums.with_precision_and_scale(76, scale)?;
        Ok(if is_long {
            Arc::new(sums.null_if_overflow_precision(76))
        } else {
            cast(&sums, &DataType::Decimal128(38, scale))?
        })
    }
}

fn may_hold_nan(zone: &Zone) -> bool {
    zone.nans.count() != Some(0) && zone.nulls != Some(zone.rows)
}
