//! Groups that are found by hashing their keys.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Field, Int32Type, Schema, SchemaRef};
use datafusion::logical_expr::EmitTo;
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupClustering;

use super::interner::Interner;
use super::packed::PackedGroups;
use crate::Result;
use crate::error::from_datafusion;
use crate::pipeline::{Chunk, Vector, conform};

pub(super) enum HashedGroups {
    /// The only key is text, and its ids are the groups.
    Text(Box<Interner>),
    Keys {
        /// For each key, if it is text.
        interners: Vec<Option<Interner>>,
        /// With ids in place of texts.
        schema: SchemaRef,
        values: Values,
    },
}

pub(super) enum Values {
    Packed(PackedGroups),
    /// DataFusion's, for keys of any type.
    Other(Box<dyn GroupValues>),
}

impl HashedGroups {
    pub(super) fn new(schema: &Schema) -> Result<Self> {
        let types = || schema.fields().iter().map(|field| field.data_type());
        let mut interners: Vec<_> = types().map(Interner::new).collect();
        if let [only] = &mut interners[..]
            && let Some(interner) = only.take()
        {
            return Ok(Self::Text(Box::new(interner)));
        }
        let fields = types().zip(&interners).map(|(data_type, interner)| {
            Field::new("", interner.as_ref().map_or(data_type.clone(), |_| Interner::ID), true)
        });
        let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
        let values = match PackedGroups::new(&schema) {
            Some(packed) => Values::Packed(packed),
            None => {
                let other = new_group_values(schema.clone(), &GroupClustering::None);
                Values::Other(other.map_err(from_datafusion)?)
            }
        };
        Ok(Self::Keys { interners, schema, values })
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Text(interner) => interner.len(),
            Self::Keys { values: Values::Packed(packed), .. } => packed.len(),
            Self::Keys { values: Values::Other(other), .. } => other.len(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Text(interner) => interner.bytes(),
            Self::Keys { interners, values, .. } => {
                let of_values = match values {
                    Values::Packed(packed) => packed.bytes(),
                    Values::Other(other) => other.size(),
                };
                of_values + interners.iter().flatten().map(Interner::bytes).sum::<usize>()
            }
        }
    }

    /// The group of each row. Groups are numbered in the order in which they first come.
    pub(super) fn groups(&mut self, keys: &Chunk) -> Result<Vec<usize>> {
        let (interners, schema, values) = match self {
            Self::Text(interner) => {
                let ids = interner.ids(&keys.columns[0])?;
                return Ok(ids.values().iter().map(|&id| id as usize).collect());
            }
            Self::Keys { interners, schema, values } => (interners, schema, values),
        };
        let mut columns = Vec::new();
        for ((key, interner), field) in keys.columns.iter().zip(interners).zip(schema.fields()) {
            columns.push(match interner {
                Some(interner) => Arc::new(interner.ids(key)?),
                None => conform(&key.flat()?, field.data_type())?,
            });
        }
        match values {
            Values::Packed(packed) => packed.groups(&columns, keys.rows),
            Values::Other(other) => {
                let mut groups = Vec::with_capacity(keys.rows);
                other.intern(&columns, &mut groups).map_err(from_datafusion)?;
                Ok(groups)
            }
        }
    }

    /// The keys of each group.
    pub(super) fn finish(self) -> Result<Vec<Vector>> {
        let (interners, values) = match self {
            Self::Text(interner) => return Ok(vec![Vector::Flat(interner.finish()?)]),
            Self::Keys { interners, values, .. } => (interners, values),
        };
        let key = |(column, interner): (ArrayRef, Option<Interner>)| {
            let Some(interner) = interner else { return Ok(Vector::Flat(column)) };
            let codes = column.as_primitive::<Int32Type>().values().inner().clone().into();
            Ok(Vector::Coded { entries: interner.finish()?, codes })
        };
        let columns = match values {
            Values::Packed(packed) => packed.finish()?,
            Values::Other(mut other) => other.emit(EmitTo::All).map_err(from_datafusion)?,
        };
        columns.into_iter().zip(interners).map(key).collect()
    }
}
