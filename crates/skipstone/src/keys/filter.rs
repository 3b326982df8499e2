//! What one side of a join tells the other before that is read.
//!
//! The join still tests its own condition, so a step may use a filter on some rows, or on none.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{max, min};
use skipstone_index::key::{Comparison, Key, KeySet, KeyType, Keys};

use super::KeyIndex;
use crate::Result;
use crate::pipeline::{Chunk, Vector, gather};

/// Only rows whose value in `column` is wanted can find a match.
#[derive(Debug, Clone)]
pub(crate) struct KeyFilter {
    pub(crate) column: usize,
    pub(crate) wanted: Wanted,
}

/// NULL is never wanted.
#[derive(Debug, Clone)]
pub(crate) enum Wanted {
    /// The keys of some rows, which are this `share` of what their table has.
    Among {
        keys: Arc<KeyIndex>,
        share: f64,
        /// A row must find its values for all filters of one origin in one of those rows.
        origin: Option<Origin>,
    },
    Range(KeySet),
}

/// Equal only to its own clones.
#[derive(Debug, Clone, Default)]
pub(crate) struct Origin(Arc<u8>);

impl KeyFilter {
    /// The same filter, which says nothing together with others.
    pub(crate) fn alone(mut self) -> Self {
        if let Wanted::Among { origin, .. } = &mut self.wanted {
            *origin = None;
        }
        self
    }

    /// The combinations of values that are wanted in the first of `columns`, if several of those
    /// have `filters` of one origin, which has at most `most` rows.
    pub(crate) fn tuples(
        filters: &[Self],
        columns: &[usize],
        most: usize,
    ) -> Result<Option<Vec<Vec<Key>>>> {
        let on = |column: usize| {
            filters.iter().filter_map(move |filter| match &filter.wanted {
                Wanted::Among { keys, origin: Some(origin), .. } if filter.column == column => {
                    Some((&keys.columns[0], origin))
                }
                _ => None,
            })
        };
        for (first, origin) in columns.iter().take(1).flat_map(|&column| on(column)) {
            let of_origin =
                |&column| on(column).find(|(_, other)| Arc::ptr_eq(&origin.0, &other.0));
            let values: Vec<_> = columns.iter().map_while(of_origin).collect();
            if values.len() > 1 && first.len() <= most {
                let keys = values.iter().map(|(values, _)| Keys::from_array(values));
                let keys = keys.collect::<Result<Vec<_>, _>>()?;
                let tuple = |row| keys.iter().map(|keys| keys.get(row)).collect();
                return Ok(Some((0..first.len()).filter_map(tuple).collect()));
            }
        }
        Ok(None)
    }

    /// Those of `filters` whose column has a `source` in an operator's input, in terms of that.
    pub(crate) fn through(filters: &[Self], source: impl Fn(usize) -> Option<usize>) -> Vec<Self> {
        let moved = |filter: &Self| {
            Some(Self { column: source(filter.column)?, wanted: filter.wanted.clone() })
        };
        filters.iter().filter_map(moved).collect()
    }

    /// The rows of `chunk` that pass all of `filters`.
    pub(crate) fn apply(filters: &[Self], mut chunk: Chunk) -> Result<Chunk> {
        for filter in filters {
            let truths = filter.wanted.test(&chunk.columns[filter.column])?;
            chunk = chunk.keep(&truths);
        }
        Ok(chunk)
    }
}

impl Wanted {
    /// The values `x` for which `x comparison bound` may hold for one of `bounds`. `None` unless
    /// those are numbers or times.
    pub(crate) fn beyond(bounds: &ArrayRef, comparison: Comparison) -> Option<Self> {
        let key_type = KeyType::of(bounds.data_type());
        let Ok(Keys::Narrow(keys)) = Keys::from_array(bounds) else { return None };
        let bound = match comparison {
            _ if key_type == KeyType::Unordered => return None,
            Comparison::Greater | Comparison::GreaterOrEqual => min(&keys),
            Comparison::Less | Comparison::LessOrEqual => max(&keys),
            Comparison::Equal | Comparison::NotEqual => return None,
        };
        Some(Self::Range(match bound {
            Some(bound) => KeySet::compare(key_type, comparison, &Key::Narrow(bound)),
            None => KeySet::any_of(key_type, []),
        }))
    }

    /// Whether each of `values` may be wanted. A value always gets the same answer.
    pub(crate) fn test(&self, values: &Vector) -> Result<BooleanArray> {
        values.test(|values| match self {
            Self::Among { keys, .. } => keys.contains(values),
            Self::Range(keys) => {
                let all = || BooleanBuffer::new_set(values.len()).into();
                Ok(keys.contains(values).unwrap_or_else(all))
            }
        })
    }

    /// What to ask of indexes: each key if there are at most `most`, and else their range.
    pub(crate) fn key_set(&self, most: usize) -> Result<Option<KeySet>> {
        let index = match self {
            Self::Among { keys, .. } => keys,
            Self::Range(keys) => return Ok(Some(keys.clone())),
        };
        let column = &index.columns[0];
        let key_type = KeyType::of(column.data_type());
        if key_type == KeyType::Unordered {
            return Ok(None);
        }
        if index.len() <= most {
            let keys = Keys::from_array(&gather(column, &index.key_rows.clone().into())?)?;
            return Ok(Some(KeySet::any_of(
                key_type,
                (0..index.len()).flat_map(|it| keys.get(it)),
            )));
        }
        let ends = [Comparison::GreaterOrEqual, Comparison::LessOrEqual];
        Ok(match ends.map(|comparison| Self::beyond(column, comparison)) {
            [Some(Self::Range(from)), Some(Self::Range(to))] => Some(from.intersect(&to)),
            _ => None,
        })
    }

    /// How many keys are wanted, if they are listed.
    pub(crate) fn count(&self) -> Option<usize> {
        if let Self::Among { keys, .. } = self { Some(keys.len()) } else { None }
    }

    /// About what share of a column's rows are wanted, if it has so many `distinct` values.
    pub(crate) fn share(&self, distinct: Option<f64>) -> f64 {
        let Self::Among { keys, share, .. } = self else { return 0.3 };
        let by_count = distinct.map(|distinct| (keys.len() as f64 / distinct).min(1.0));
        // The first is too low for sparse keys, and the second if few of the table's are in use.
        match by_count {
            Some(by_count) if *share < 1.0 => by_count.max(*share),
            Some(by_count) => by_count,
            None => *share,
        }
    }
}
