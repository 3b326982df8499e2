//! The keys by which a compaction sorts or clusters.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::Schema;
use skipstone_index::key::KeyType;
use skipstone_table::{FieldPath, RowOrder};

use super::CompactOptions;
use super::curve::{Curve, MOST_COLUMNS};
use crate::{Error, ErrorKind, Result};

pub(crate) type Keys = Box<dyn Fn(&RecordBatch) -> Result<Vec<ArrayRef>> + Send + Sync>;

/// The order that `options` ask for, if any, of rows of `schema`.
pub(crate) fn asked_order(
    CompactOptions { sort_by, cluster_by, forget_order, .. }: &CompactOptions,
    schema: &Schema,
) -> Result<Option<RowOrder>> {
    let wrong_call = |message: String| Err(Error::new(ErrorKind::InvalidArgument, message));
    let fields = sort_by.iter().chain(cluster_by).map(|name| FieldPath::find(schema, name));
    let fields: Vec<_> = fields.collect::<Result<_>>()?;
    for field in &fields {
        let name = field.name(schema);
        let data_type = field.data_type(schema);
        if KeyType::of(data_type) == KeyType::Unordered {
            return wrong_call(format!("`{name}` is {data_type}, which has no order"));
        }
    }
    match (sort_by.len(), cluster_by.len()) {
        (0, 0) => Ok(None),
        _ if *forget_order => wrong_call("give an order or forget it, not both".into()),
        (_, 0) | (0, 1) => Ok(Some(RowOrder { fields, is_clustering: false })),
        (0, ..=MOST_COLUMNS) => Ok(Some(RowOrder { fields, is_clustering: true })),
        (0, _) => wrong_call(format!("at most {MOST_COLUMNS} columns can be clustered")),
        _ => wrong_call("sort or cluster, not both".into()),
    }
}

/// For rows of `schema`. A clustering takes its ranks from `sample`, which needs only its columns.
pub(crate) fn order_keys(order: &RowOrder, schema: &Schema, sample: &RecordBatch) -> Result<Keys> {
    let fields = order.fields.clone();
    if !order.is_clustering {
        return Ok(Box::new(move |batch| values(&fields, batch)));
    }
    let in_sample = |field: &FieldPath| FieldPath::find(sample.schema_ref(), &field.name(schema));
    let sampled: Vec<_> = fields.iter().map(in_sample).collect::<Result<_>>()?;
    let curve = Curve::new(&values(&sampled, sample)?)?;
    Ok(Box::new(move |batch| Ok(vec![curve.distances(&values(&fields, batch)?)?])))
}

fn values(fields: &[FieldPath], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    fields.iter().map(|field| field.values(batch.column(field.column))).collect()
}

/// `count` ascending positions among `rows`, one from each of as many equal stretches. Their
/// places in those keep in step with no period of the data.
pub(crate) fn spread(rows: u64, count: u64) -> Vec<u64> {
    let start = |nth: u64| (u128::from(nth) * u128::from(rows) / u128::from(count)) as u64;
    let scramble = |nth: u64| nth.wrapping_mul(nth + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24;
    (0..count).map(|nth| start(nth) + scramble(nth) % (start(nth + 1) - start(nth))).collect()
}
