//! The keys and arguments of some rows, worked out before any group is touched.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;

use super::{Aggregation, Call, KnownKey};
use crate::Result;
use crate::expr::TableExpr;
use crate::pipeline::{Chunk, Indices, Vector, true_rows};

pub(super) struct Inputs {
    pub(super) keys: Chunk,
    /// For each call that is chosen.
    pub(super) calls: Vec<Option<Arguments>>,
}

pub(super) struct Arguments {
    pub(super) values: Vec<ArrayRef>,
    /// The rows that those are of, if the call has a filter.
    pub(super) rows: Option<Indices>,
}

impl Inputs {
    pub(super) fn new(
        aggregation: &Aggregation,
        rows: &Chunk,
        chosen: &[bool],
        known: Option<&KnownKey>,
    ) -> Result<Self> {
        let key = |(nth, key)| match known {
            Some(known) if known.key == nth => Ok(Vector::repeated(known.value.clone(), rows.rows)),
            _ => rows.evaluate(key),
        };
        let keys = aggregation.keys.iter().enumerate().map(key);
        let keys = Chunk { columns: keys.collect::<Result<_>>()?, rows: rows.rows };
        let rows = &with_flat_arguments(rows, &aggregation.calls)?;
        let of_call = |call: &Call| {
            let passing = call.filter.as_ref().map(|filter| rows.check(filter)).transpose()?;
            let passing = passing.as_ref().map(true_rows);
            let passed = passing.as_ref().map(|passing| rows.select(passing));
            Ok(Arguments {
                values: arguments(call, passed.as_ref().unwrap_or(rows))?,
                rows: passing,
            })
        };
        let calls = aggregation.calls.iter().zip(chosen);
        let calls = calls.map(|(call, is_chosen)| is_chosen.then(|| of_call(call)).transpose());
        Ok(Self { keys, calls: calls.collect::<Result<_>>()? })
    }
}

/// A column may be the argument of several `calls`, and should be copied once for all.
fn with_flat_arguments(rows: &Chunk, calls: &[Call]) -> Result<Chunk> {
    let mut rows = rows.clone();
    for call in calls.iter().filter(|call| call.filter.is_none()) {
        for column in call.arguments.iter().filter_map(TableExpr::as_column) {
            let column = &mut rows.columns[column];
            if matches!(column, Vector::Coded { .. }) {
                *column = column.uncoded()?;
            }
        }
    }
    Ok(rows)
}

fn arguments(call: &Call, rows: &Chunk) -> Result<Vec<ArrayRef>> {
    // Of its argument, `count` sees only the length and the NULLs.
    if call.counts_rows() {
        return Ok(vec![Arc::new(BooleanArray::from(BooleanBuffer::new_set(rows.rows)))]);
    }
    let argument = |argument| match rows.evaluate(argument)?.uncoded()? {
        Vector::Short { values, .. } if call.takes_short_decimals() => Ok(values),
        other => other.flat(),
    };
    call.arguments.iter().map(argument).collect()
}
