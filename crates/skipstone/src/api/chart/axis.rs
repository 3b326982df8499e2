//! Places values of any type on a line from 0 to 1.

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use arrow::util::display::array_value_to_string;
use skipstone_index::key::{Key, KeyType};

use crate::Result;
use crate::api::statistics::ColumnZones;
use crate::wording::{escape, shortened};

const LABEL_CHARACTERS: usize = 20;

type Span = (f64, f64);

#[derive(Debug, Clone)]
pub(super) struct Axis {
    /// Some of the bounds, ascending, each with its place. The first and last are the extremes.
    pub(super) ticks: Vec<(f64, String)>,
}

impl Axis {
    /// Also gives the span of each zone that may have an ordinary value. Numbers and times are
    /// to scale and text is by rank. Infinities and unknown bounds lie at the ends.
    pub(super) fn new(all: &ColumnZones) -> Result<(Self, Vec<Option<Span>>)> {
        let bounds = all.zones.iter().flat_map(|zone| [zone.min.key(), zone.max.key()]);
        let mut keys: Vec<_> = bounds.flatten().collect();
        keys.sort_unstable();
        keys.dedup();
        let values = all.values(keys.iter().copied().map(Some))?;
        let numbers: Vec<_> = match all.key_type {
            KeyType::Text | KeyType::Binary | KeyType::Unordered => {
                (0..keys.len()).map(|rank| rank as f64).collect()
            }
            _ => {
                let is_time = values.data_type().is_temporal();
                let plain = if is_time { cast(&values, &DataType::Int64)? } else { values.clone() };
                cast(&plain, &DataType::Float64)?.as_primitive::<Float64Type>().values().to_vec()
            }
        };
        let places = scaled(&numbers);

        let place = |key: Option<&Key>, otherwise| {
            key.and_then(|key| keys.binary_search(&key).ok()).map_or(otherwise, |nth| places[nth])
        };
        let spans = all.zones.iter().map(|zone| {
            (zone.may_hold_ordinary())
                .then(|| (place(zone.min.key(), 0.0), place(zone.max.key(), 1.0)))
        });

        let inner = [0.25, 0.5, 0.75].map(|at| (at, places.partition_point(|&place| place < at)));
        let inner = inner
            .into_iter()
            .filter(|&(at, nth)| places.get(nth).is_some_and(|place| *place < at + 0.15));
        let mut marked: Vec<_> = [0]
            .into_iter()
            .chain(inner.map(|(_, nth)| nth))
            .chain(keys.len().checked_sub(1))
            .collect();
        marked.dedup();
        marked.retain(|&nth| nth < keys.len());
        let label = |nth| match array_value_to_string(&values, nth) {
            Ok(text) => shortened(&escape(&text), LABEL_CHARACTERS),
            // A time beyond the calendar.
            Err(_) => numbers[nth].to_string(),
        };
        let ticks = marked.into_iter().map(|nth| (places[nth], label(nth))).collect();
        Ok((Self { ticks }, spans.collect()))
    }
}

/// Ascending `numbers`, from 0 to 1. An infinity stands well apart from the finite ones.
fn scaled(numbers: &[f64]) -> Vec<f64> {
    // Halves, since the distance between two floats can overflow.
    let mut finite = numbers.iter().filter(|number| number.is_finite()).map(|number| number / 2.0);
    let low = finite.next().unwrap_or(0.0);
    let length = finite.next_back().map_or(0.0, |high| high - low);
    let margin =
        |end: Option<&f64>| if end.is_some_and(|end| end.is_infinite()) { 0.15 } else { 0.0 };
    let below = margin(numbers.first());
    let above = margin(numbers.last());
    let place = |number: &f64| match (number / 2.0 - low) / length {
        place if place.is_nan() => 0.5,
        place => (below + place * (1.0 - below - above)).clamp(0.0, 1.0),
    };
    numbers.iter().map(place).collect()
}
