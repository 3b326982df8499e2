//! Matches the fields of a column to its Parquet leaves, which alone have statistics.

use std::ops::Range;

use arrow::datatypes::DataType;
use parquet::basic::{LogicalType, Repetition};
use parquet::schema::types::Type;
use skipstone_index::key::KeyType;
use skipstone_index::zone_map::{FragmentZones, Zone};

use super::Column;
use super::leaf::Leaf;
use crate::field::nested_fields;
use crate::summary::unbounded;

/// The zones of each of the column's [`nested_fields`].
pub(super) fn zones(column: &Column, data_type: &DataType) -> Vec<FragmentZones> {
    let of_field = |(path, field): (Vec<usize>, &DataType)| {
        let key_type = KeyType::of(field);
        let node = Node::at(column, data_type, &path);
        let node = node.filter(|_| column.credible);
        let groups = column.group_rows().enumerate();
        let zones: Vec<Zone> = match node {
            Some(node) if node.is_untyped() => {
                let zone = |(_, rows)| unbounded(key_type, rows, Some(rows));
                groups.map(zone).collect()
            }
            Some(node) if node.is_flat_leaf() && !field.is_null() => {
                let leaf = Leaf::new(column, node.leaves.start, field);
                let zones = groups.flat_map(|(group, rows)| leaf.zones(group, rows));
                zones.collect()
            }
            _ => {
                let nulls = |group, rows| match field {
                    DataType::Null => Some(rows),
                    _ => node.as_ref()?.nulls(column, group, rows),
                };
                let zone = |(group, rows)| unbounded(key_type, rows, nulls(group, rows));
                groups.map(zone).collect()
            }
        };
        FragmentZones::from_statistics(key_type, zones)
    };
    nested_fields(data_type).into_iter().map(of_field).collect()
}

/// A field's place in the Parquet schema.
struct Node<'a> {
    stored: &'a Type,
    leaves: Range<usize>,
    /// The definition level below which the field is NULL.
    level: usize,
}

impl<'a> Node<'a> {
    /// The field at `path`, unless a struct on the way has another shape in the file.
    fn at(column: &'a Column, mut data_type: &DataType, path: &[usize]) -> Option<Self> {
        let root = Self {
            stored: column.directory.schema().root_schema(),
            leaves: 0..column.directory.leaves.len(),
            level: 0,
        };
        path.iter().try_fold(root.child(0)?, |node, &child| {
            let DataType::Struct(fields) = data_type else {
                return None;
            };
            data_type = fields[child].data_type();
            let alike = fields.len() == children(node.stored).len();
            let node = node.child(child)?;
            (alike && node.stored.name() == fields[child].name()).then_some(node)
        })
    }

    fn child(&self, nth: usize) -> Option<Self> {
        let (stored, before) = children(self.stored).get(..=nth)?.split_last()?;
        let start = self.leaves.start + before.iter().map(|one| leaves(one)).sum::<usize>();
        Some(Self {
            stored,
            leaves: start..start + leaves(stored),
            level: self.level + usize::from(stored.is_optional()),
        })
    }

    /// Whether the file gives the field the Null type, whatever type the table gives it.
    fn is_untyped(&self) -> bool {
        let logical = self.stored.get_basic_info().logical_type_ref();
        self.is_flat_leaf() && logical == Some(&LogicalType::Unknown)
    }

    fn is_flat_leaf(&self) -> bool {
        self.stored.is_primitive()
            && self.stored.get_basic_info().repetition() != Repetition::REPEATED
    }

    /// The NULLs of a struct, list or map in a row group, if the leaves that tell of them agree.
    fn nulls(&self, column: &Column, group: usize, rows: u32) -> Option<u32> {
        if self.level == 0 {
            return Some(0);
        }
        let mut counts = Vec::new();
        for leaf in self.leaves.clone() {
            let chunk = column.chunk(leaf, group);
            let stored = chunk.column_descr();
            let top = stored.max_def_level() as usize;
            if let Some(histogram) = chunk.definition_level_histogram()
                && histogram.len() == top + 1
                && total(histogram.values()) == total(&[chunk.num_values()])
            {
                counts.extend(total(&histogram.values()[..self.level]));
            }
            // A leaf's count includes its own NULLs, and writers count those in lists differently.
            let nulls = chunk.statistics().and_then(|stats| stats.null_count_opt());
            if stored.max_rep_level() == 0 && (nulls == Some(0) || top == self.level) {
                counts.extend(nulls);
            }
        }
        counts.dedup();
        match counts[..] {
            [nulls] if nulls <= rows.into() => Some(nulls as u32),
            _ => None,
        }
    }
}

fn total(counts: &[i64]) -> Option<u64> {
    let add = |sum: u64, &count: &i64| sum.checked_add(count.try_into().ok()?);
    counts.iter().try_fold(0, add)
}

fn children(stored: &Type) -> &[parquet::schema::types::TypePtr] {
    match stored {
        Type::GroupType { fields, .. } => fields,
        Type::PrimitiveType { .. } => &[],
    }
}

fn leaves(stored: &Type) -> usize {
    let below = children(stored).iter().map(|child| leaves(child));
    usize::from(stored.is_primitive()) + below.sum::<usize>()
}
