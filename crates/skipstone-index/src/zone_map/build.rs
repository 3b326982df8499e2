//! Computes zones from values.

use std::num::NonZeroU32;
use std::ops::Range;

use arrow::array::{Array, AsArray, Int64Array};
use arrow::buffer::NullBuffer;
use arrow::compute::{cast, max, max_binary_view, min, min_binary_view};
use arrow::datatypes::{DataType, i256};
use skipstone_mask::RowSetBuilder;

use super::float_sum::exact_sum;
use super::shorten::{head, shorten};
use super::{Bound, FragmentZones, NanRange, Nans, Strays, Zone};
use crate::Result;
use crate::key::{Key, KeyType, Keys};

/// Builds the zones of one field over consecutive rows of a fragment.
///
/// The result depends on the rows alone: not on their batches, nor on how many builders shared them.
#[derive(Debug)]
pub struct ZoneBuilder {
    key_type: KeyType,
    summed: bool,
    zone_rows: NonZeroU32,
    rows: Range<u32>,
    zones: Vec<Zone>,
    /// The rows that are NULL, -NaN and NaN.
    strays: [Vec<Range<u32>>; 3],
}

pub(super) fn is_summed(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_summed(values),
        plain => plain.is_numeric(),
    }
}

impl ZoneBuilder {
    /// A builder whose first value is that of `first_row`.
    pub fn new(data_type: &DataType, zone_rows: NonZeroU32, first_row: u32) -> Self {
        Self {
            key_type: KeyType::of(data_type),
            summed: is_summed(data_type),
            zone_rows,
            rows: first_row..first_row,
            zones: Vec::new(),
            strays: Default::default(),
        }
    }

    /// Takes the next rows.
    pub fn push(&mut self, values: &dyn Array) -> Result<()> {
        let keys = Keys::from_array(values)?;
        let nulls = values.logical_nulls();
        let floats = self.key_type.is_float().then(|| cast(values, &DataType::Float64));
        let floats = floats.transpose()?;
        let mut done = 0;
        while done < values.len() {
            let room = self.zone_rows.get() - self.rows.end % self.zone_rows;
            let len = (room as usize).min(values.len() - done);
            let nulls = nulls.as_ref().map(|nulls| nulls.slice(done, len));
            let keys = keys.slice(done, len);
            let sum = match &floats {
                Some(floats) => exact_sum(floats.slice(done, len).as_primitive()),
                None => self.summed.then(|| self.sum(&keys)),
            };
            let zone = Zone { sum, ..self.measure(&keys, nulls.as_ref()) };
            self.add(zone);
            done += len;
        }
        Ok(())
    }

    /// Takes over a builder that started where this one stands.
    pub fn append(&mut self, next: Self) {
        debug_assert_eq!(self.rows.end, next.rows.start);
        next.zones.into_iter().for_each(|zone| self.add(zone));
        for (ours, theirs) in self.strays.iter_mut().zip(next.strays) {
            ours.extend(theirs);
        }
    }

    /// The zones of a fragment whose every row was given.
    pub fn finish(mut self) -> FragmentZones {
        for zone in &mut self.zones {
            shorten(zone, self.key_type);
        }
        let strays = self.strays.map(|runs| {
            let mut rows = RowSetBuilder::default();
            runs.into_iter().for_each(|run| rows.push_run(run));
            rows.finish()
        });
        FragmentZones { key_type: self.key_type, zones: self.zones, strays: Some(Strays(strays)) }
    }

    fn add(&mut self, zone: Zone) {
        let continues = self.rows.end % self.zone_rows != 0;
        self.rows.end += zone.rows;
        match self.zones.last_mut() {
            Some(last) if continues => *last = last.merge(&zone),
            _ => self.zones.push(zone),
        }
    }

    fn measure(&mut self, keys: &Keys, nulls: Option<&NullBuffer>) -> Zone {
        let first = self.rows.end;
        if let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) {
            let null_rows = !nulls.inner();
            let runs = null_rows.set_slices();
            self.strays[0].extend(runs.map(|(from, to)| first + from as u32..first + to as u32));
        }
        let mut nans = Nans::NONE;
        let (min, max) = match keys {
            Keys::Narrow(keys) => {
                let mut ends = (min(keys), max(keys));
                if let (Some(positive), (Some(low), Some(high))) =
                    (self.key_type.positive_nans(), ends)
                    && high.max(!low) >= *positive.start()
                {
                    (ends, nans) = self.set_nans_aside(keys, *positive.start());
                }
                (ends.0.map(Key::Narrow), ends.1.map(Key::Narrow))
            }
            Keys::Wide(keys) => (min(keys).map(Key::Wide), max(keys).map(Key::Wide)),
            Keys::Bytes(keys) => (min_binary_view(keys).map(head), max_binary_view(keys).map(head)),
        };
        Zone {
            rows: keys.as_array().len() as u32,
            nulls: Some(nulls.map_or(0, |nulls| nulls.null_count() as u32)),
            nans,
            min: min.map_or(Bound::Unknown, Bound::Attained),
            max: max.map_or(Bound::Unknown, Bound::Attained),
            sum: None,
        }
    }

    /// Records the NaNs, and returns the ends of the other values.
    fn set_nans_aside(
        &mut self,
        keys: &Int64Array,
        first_nan: i64,
    ) -> ((Option<i64>, Option<i64>), Nans) {
        let mut low = i64::MAX;
        let mut high = i64::MIN;
        let mut by_sign = [None; 2];
        for (row, key) in (self.rows.end..).zip(keys) {
            let Some(key) = key else { continue };
            if key.max(!key) < first_nan {
                (low, high) = (low.min(key), high.max(key));
                continue;
            }
            let sign = usize::from(key > 0);
            let nan = NanRange { count: 1, min: key, max: key };
            by_sign[sign] = NanRange::merge(by_sign[sign], Some(nan));
            match self.strays[1 + sign].last_mut() {
                Some(run) if run.end == row => run.end += 1,
                _ => self.strays[1 + sign].push(row..row + 1),
            }
        }
        let [negative, positive] = by_sign;
        ((low <= high).then_some((low, high)).unzip(), Nans::Signed { negative, positive })
    }

    fn sum(&self, keys: &Keys) -> i256 {
        match keys {
            Keys::Narrow(keys) => {
                let sum: i128 = match keys.null_count() {
                    0 => keys.values().iter().map(|&key| i128::from(key)).sum(),
                    _ => keys.iter().flatten().map(i128::from).sum(),
                };
                let values = (keys.len() - keys.null_count()) as i128;
                let bias = if self.key_type == KeyType::Unsigned { values << 63 } else { 0 };
                i256::from_i128(sum + bias)
            }
            Keys::Wide(keys) => keys.iter().flatten().fold(i256::ZERO, i256::wrapping_add),
            Keys::Bytes(_) => i256::ZERO,
        }
    }
}
