//! Gives each distinct text of a key an id, so that groups of several keys compare only integers.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int32Array};
use arrow::datatypes::{DataType, Field, Int32Type, Schema};
use datafusion::logical_expr::EmitTo;
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupClustering;

use crate::Result;
use crate::error::from_datafusion;
use crate::pipeline::{Vector, conform};

pub(super) struct Interner {
    data_type: DataType,
    texts: Box<dyn GroupValues>,
    last: Option<Entries>,
}

/// Those of a coded vector, which the next chunks may have too.
struct Entries {
    entries: ArrayRef,
    /// How many rows have come with them.
    rows: usize,
    ids: Option<ArrayRef>,
}

impl Interner {
    pub(super) const ID: DataType = DataType::Int32;

    pub(super) fn new(data_type: &DataType) -> Result<Self> {
        let schema = Arc::new(Schema::new([Arc::new(Field::new("", data_type.clone(), true))]));
        let texts = new_group_values(schema, &GroupClustering::None).map_err(from_datafusion)?;
        Ok(Self { data_type: data_type.clone(), texts, last: None })
    }

    pub(super) fn bytes(&self) -> usize {
        self.texts.size()
    }

    /// The id of each of `texts`. NULL has one too.
    pub(super) fn ids(&mut self, texts: &Vector) -> Result<Vector> {
        let Vector::Coded { entries, codes } = texts else {
            return self.intern(&texts.flat()?).map(Vector::Flat);
        };
        // A constant comes between the chunks of a dictionary, and must not push that out.
        if entries.len() == 1 {
            return Ok(Vector::Coded { entries: self.intern(entries)?, codes: codes.clone() });
        }
        let last = self.last.take().filter(|last| Arc::ptr_eq(&last.entries, entries));
        let mut last = last.unwrap_or(Entries { entries: entries.clone(), rows: 0, ids: None });
        last.rows += codes.len();
        if last.ids.is_none() && 4 * last.rows > entries.len() {
            last.ids = Some(self.intern(entries)?);
        }
        match self.last.insert(last).ids.clone() {
            Some(ids) => Ok(Vector::Coded { entries: ids, codes: codes.clone() }),
            None => self.intern(&texts.flat()?).map(Vector::Flat),
        }
    }

    fn intern(&mut self, texts: &ArrayRef) -> Result<ArrayRef> {
        let mut ids = Vec::with_capacity(texts.len());
        self.texts
            .intern(&[conform(texts, &self.data_type)?], &mut ids)
            .map_err(from_datafusion)?;
        Ok(Arc::new(Int32Array::from_iter_values(ids.into_iter().map(|id| id as i32))))
    }

    /// The text of each of `ids`.
    pub(super) fn into_texts(mut self, ids: &ArrayRef) -> Result<Vector> {
        let entries = self.texts.emit(EmitTo::All).map_err(from_datafusion)?.swap_remove(0);
        let codes = ids.as_primitive::<Int32Type>().values().inner().clone().into();
        Ok(Vector::Coded { entries, codes })
    }
}
