//! Zones that are worked out without reading rows.

use std::num::NonZeroU32;

use arrow::array::Array;
use arrow::datatypes::{DataType, i256};

use super::build::is_summed;
use super::{Bound, FragmentZones, NanRange, Nans, Strays, Zone, ZoneBuilder};
use crate::Result;
use crate::key::{Key, KeyForm, KeyType};

impl FragmentZones {
    /// One zone of `rows` rows, which all hold the first of `values`.
    pub fn of_constant(values: &dyn Array, rows: u32) -> Result<Self> {
        let mut builder = ZoneBuilder::new(values.data_type(), NonZeroU32::MIN, 0);
        builder.push(&values.slice(0, rows.min(1) as usize))?;
        let mut all = builder.finish();
        for zone in &mut all.zones {
            (zone.rows, zone.nulls) = (rows, zone.nulls.map(|nulls| nulls * rows));
            zone.sum = zone.sum.map(|sum| sum.wrapping_mul(i256::from(i64::from(rows))));
            nan_ranges(zone).for_each(|nans| nans.count = rows);
        }
        let classes = all.strays.iter_mut().flat_map(|Strays(classes)| classes);
        classes.filter(|class| !class.is_empty()).for_each(|class| *class = (0..rows).into());
        Ok(all)
    }

    /// The zones that the same values, which had this `scale`, have as the type `to`. That type
    /// must hold every value of theirs.
    pub fn widened(mut self, scale: i8, to: &DataType) -> Self {
        let from = KeyForm { key_type: self.key_type, scale };
        // The sums of floats count in another unit.
        let summed = is_summed(to) && KeyType::of(to).is_float() == self.key_type.is_float();
        let to = KeyForm::of(to);
        if from == to {
            return self;
        }
        let bound = |bound: &Bound| match (bound, bound.key().and_then(|key| from.widen(key, to))) {
            (Bound::Attained(_), Some(key)) => Bound::Attained(key),
            (_, key) => key.map_or(Bound::Unknown, Bound::Loose),
        };
        for zone in &mut self.zones {
            (zone.min, zone.max) = (bound(&zone.min), bound(&zone.max));
            let sum = zone.sum.zip(from.factor(to)).filter(|_| summed);
            zone.sum = sum.map(|(sum, factor)| sum.wrapping_mul(factor));
            for end in nan_ranges(zone).flat_map(|nans| [&mut nans.min, &mut nans.max]) {
                if let Some(Key::Narrow(key)) = from.widen(&Key::Narrow(*end), to) {
                    *end = key;
                }
            }
        }
        Self { key_type: to.key_type, ..self }
    }
}

fn nan_ranges(zone: &mut Zone) -> impl Iterator<Item = &mut NanRange> {
    let signs = match &mut zone.nans {
        Nans::Signed { negative, positive } => [negative.as_mut(), positive.as_mut()],
        _ => [None, None],
    };
    signs.into_iter().flatten()
}
