//! Random tables: small, clustered enough to skip, and full of edge values.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StructArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Field, Float64Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use rand::prelude::*;

use super::values::{KINDS, Kind};
use crate::support::{parse, with_ids};

pub struct RandomTable {
    pub batches: Vec<RecordBatch>,
    /// How SQL names each field, and what it holds.
    pub fields: Vec<(&'static str, Kind)>,
    pub zone_rows: u32,
    /// How another writer might have stored it.
    pub properties: WriterProperties,
}

impl RandomTable {
    pub fn new(rng: &mut StdRng) -> Self {
        let kinds = &*KINDS;
        let mut fields =
            ["a", "b", "c", "s.x"].map(|name| (name, kinds.choose(rng).unwrap().clone()));
        // Two columns that can be compared with each other.
        let kin: Vec<_> = kinds.iter().filter(|kind| kind.family == fields[0].1.family).collect();
        fields[1].1 =
            if rng.random() { fields[0].1.clone() } else { (*kin.choose(rng).unwrap()).clone() };

        let rows = rng.random_range(1..70);
        let [a, b, c, x] = fields.each_ref().map(|(_, kind)| column(rng, kind, rows));
        let parents: NullBuffer = (0..rows).map(|_| rng.random_bool(0.9)).collect();
        let s = StructArray::new(
            vec![Field::new("x", x.data_type().clone(), true)].into(),
            vec![x],
            Some(parents),
        );
        let all = with_ids(0, [("a", a), ("b", b), ("c", c), ("s", Arc::new(s) as _)]);
        let mut cuts: Vec<_> =
            (0..rng.random_range(0..3)).map(|_| rng.random_range(0..=rows)).collect();
        cuts.extend([0, rows]);
        cuts.sort_unstable();

        let page_rows = rng.random_range(1..9);
        let statistics =
            [EnabledStatistics::Page, EnabledStatistics::Page, EnabledStatistics::Chunk];
        let properties = WriterProperties::builder()
            .set_max_row_group_row_count(Some(rng.random_range(2..30)))
            .set_data_page_row_count_limit(page_rows)
            .set_write_batch_size(page_rows)
            .set_dictionary_enabled(rng.random())
            .set_dictionary_page_size_limit(*[16, 1 << 20].choose(rng).unwrap())
            .set_statistics_enabled(*statistics.choose(rng).unwrap())
            .set_offset_index_disabled(rng.random())
            .set_statistics_truncate_length(*[None, Some(2)].choose(rng).unwrap())
            .set_writer_version(
                *[WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0].choose(rng).unwrap(),
            );
        Self {
            batches: cuts.windows(2).map(|cut| all.slice(cut[0], cut[1] - cut[0])).collect(),
            fields: fields.into(),
            zone_rows: rng.random_range(1..7),
            properties: properties.build(),
        }
    }
}

/// A walk over the kind's values, with jumps, stray NULLs and runs of NULL.
fn column(rng: &mut StdRng, kind: &Kind, rows: usize) -> ArrayRef {
    let (jumps, nulls) = (*[0.02, 0.2].choose(rng).unwrap(), *[0.0, 0.1, 0.3].choose(rng).unwrap());
    let (count, mut is_null) = (kind.values.len(), false);
    let mut at = rng.random_range(0..count);
    let cell = |_| {
        at = match rng.random_bool(jumps) {
            true => rng.random_range(0..count),
            false => (at + usize::from(rng.random_bool(0.4))) % count,
        };
        is_null = rng.random_bool(if is_null { 0.6 } else { nulls });
        (!is_null).then_some(kind.values[at].as_str())
    };
    let values = parse(&(0..rows).map(cell).collect::<Vec<_>>(), &kind.data_type);
    let Some(floats) = values.as_primitive_opt::<Float64Type>() else {
        return values;
    };
    let with_payload =
        |x: f64| f64::from_bits(x.to_bits() + u64::from(x.is_nan() && rng.random_bool(0.3)));
    let floats = floats.values().iter().copied().map(with_payload).collect();
    Arc::new(arrow::array::Float64Array::new(floats, values.nulls().cloned()))
}
