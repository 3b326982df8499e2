//! The order that a table remembers, and which fragments are in it.

use serde::{Deserialize, Serialize};

use super::Columns;
use crate::{FieldPath, Fragment, Table};

/// An order of rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RowOrder {
    /// Its keys.
    pub fields: Vec<FieldPath>,
    /// Whether rows follow a curve over the keys, and are not sorted by one after another.
    pub is_clustering: bool,
}

/// A [`RowOrder`] by the ids of its columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Order {
    /// Each a column's id, and the place of each struct field on the way down.
    keys: Vec<(u32, Vec<usize>)>,
    is_clustering: bool,
}

/// The fragments of one run are in order, each in itself and one after another. It tells a
/// compaction what to leave alone; no query trusts it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    /// The [`Order::checksum`] of the order that they are in.
    pub(crate) order: u32,
    pub(crate) id: u32,
}

impl Order {
    pub(crate) fn new(order: &RowOrder, columns: &Columns) -> Self {
        let key = |field: &FieldPath| (columns.ids[field.column], field.children.clone());
        Self { keys: order.fields.iter().map(key).collect(), is_clustering: order.is_clustering }
    }

    /// The same order among `columns`, up to the first key that they lack.
    pub(crate) fn among(&self, columns: &Columns) -> Option<RowOrder> {
        let find = |(id, children): &(u32, Vec<usize>)| {
            let field = FieldPath { column: columns.place_of(*id)?, children: children.clone() };
            (field.fields(&columns.schema).count() > children.len()).then_some(field)
        };
        let fields: Vec<_> = self.keys.iter().map_while(find).collect();
        let is_clustering = self.is_clustering && fields.len() > 1;
        (!fields.is_empty()).then_some(RowOrder { fields, is_clustering })
    }

    pub(crate) fn checksum(&self) -> u32 {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(&serde_json::to_vec(self).unwrap_or_default());
        checksum.finalize()
    }

    /// A run that no other fragments are in.
    pub(crate) fn new_run(&self) -> Run {
        Run { order: self.checksum(), id: fastrand::u32(..) }
    }
}

impl Table {
    /// The order that a compaction restores.
    pub fn order(&self) -> Option<RowOrder> {
        self.manifest.order.as_ref()?.among(&self.manifest.columns)
    }

    /// For each of `fragments`, the run of `order` that it is in.
    pub fn runs(&self, order: &RowOrder, fragments: &[Fragment]) -> Vec<Option<u32>> {
        let checksum = Order::new(order, &self.manifest.columns).checksum();
        let run = |one: &Fragment| one.run.filter(|run| run.order == checksum).map(|run| run.id);
        fragments.iter().map(run).collect()
    }
}
