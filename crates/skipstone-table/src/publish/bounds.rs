//! A fragment's zones as the counts and bounds by which Iceberg's readers skip its file.

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Decimal128Type, Field};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use skipstone_files::types::{conform, plain};
use skipstone_index::key::{KeyType, Keys};
use skipstone_index::zone_map::{Bound, Zone};

use super::publication::Publisher;
use super::schema::id_of;
use crate::field::nested_fields;
use crate::{FieldPath, Io, Result};

/// Iceberg's own writers stop here too, to keep manifests small.
const MOST_COLUMNS: usize = 100;

/// Of one column of one file. Whatever is absent is unknown.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Metrics {
    pub(super) id: i32,
    pub(super) nulls: Option<u32>,
    pub(super) nans: Option<u32>,
    /// The low end and the high end, in Iceberg's bytes.
    pub(super) bounds: Option<(Vec<u8>, Vec<u8>)>,
}

impl Publisher<'_> {
    /// Whether a column or a struct's field of the fragment at `place` may have a NaN.
    pub(super) async fn may_have_nan(&self, place: usize) -> Result<bool> {
        let (home, position) = self.snapshot.homes[place];
        for (column, own) in self.snapshot.columns.schema.fields().iter().enumerate() {
            let mut floats = nested_fields(own.data_type());
            floats.retain(|(_, of)| plain(of).is_floating());
            for (children, _) in floats {
                let path = FieldPath { column, children };
                let zones = self.snapshot.zones_in(home, &path, &Io::default()).await?;
                let zone = zones.as_ref().and_then(|zones| zones.rollup(position));
                if zone.and_then(|zone| zone.nans.count()) != Some(0) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    pub(super) async fn metrics(&self, place: usize) -> Result<Vec<Metrics>> {
        let (home, position) = self.snapshot.homes[place];
        let of_column = |column: usize| async move {
            let own = self.snapshot.columns.schema.field(column).data_type();
            let path = FieldPath::column(column);
            let zones = self.snapshot.zones_in(home, &path, &Io::default()).await?;
            let zone = zones.as_ref().and_then(|zones| zones.rollup(position));
            Result::<_>::Ok(
                zone.and_then(|it| metrics(it, plain(own), &self.schema.fields[column])),
            )
        };
        let is_flat = |&column: &usize| !self.schema.fields[column].data_type().is_nested();
        let columns = (0..self.schema.fields.len()).filter(is_flat).take(MOST_COLUMNS);
        let all = try_join_all(Vec::from_iter(columns.map(of_column))).await?;
        Ok(all.into_iter().flatten().collect())
    }
}

fn metrics(zone: &Zone, own: &DataType, published: &Field) -> Option<Metrics> {
    let nans = zone.nans.count();
    let encoded = |bound: &Bound| {
        // Some engines give a number's bound as its minimum or maximum.
        let may_be_loose = matches!(published.data_type(), DataType::LargeUtf8);
        let key = bound.key().filter(|_| may_be_loose || matches!(bound, Bound::Attained(_)))?;
        let value = Keys::collect(KeyType::of(own), [Some(key)].into_iter()).to_array(own).ok()?;
        bytes_of(&conform(&value, published.data_type()).ok()?)
    };
    // Bounds leave NaN out, and a reader that orders it would skip its file.
    let bounds = encoded(&zone.min).zip(encoded(&zone.max)).filter(|_| nans == Some(0));
    let nans = nans.filter(|_| own.is_floating());
    Some(Metrics { id: id_of(published)?, nulls: zone.nulls, nans, bounds })
}

/// Of the only value of `value`.
fn bytes_of(value: &dyn Array) -> Option<Vec<u8>> {
    use DataType::*;
    value.is_valid(0).then_some(())?;
    match value.data_type() {
        Boolean => Some(vec![value.as_boolean().value(0).into()]),
        LargeUtf8 => Some(value.as_string::<i64>().value(0).into()),
        Decimal128(..) => {
            let number = value.as_primitive::<Decimal128Type>().value(0);
            // The fewest bytes that keep the sign.
            let spare_bits = number.leading_zeros().max(number.leading_ones()) - 1;
            Some(number.to_be_bytes()[spare_bits as usize / 8..].into())
        }
        Int32 | Int64 | Float32 | Float64 | Date32 | Time64(_) | Timestamp(..) => {
            let width = value.data_type().primitive_width()?;
            Some(value.to_data().buffers()[0][..width].into())
        }
        _ => None,
    }
}
