//! Reading a nested column whose fields a file has under other names, or lacks.

use arrow::array::{Array, ArrayData};
use arrow::datatypes::{DataType, Field, FieldRef};
use serde::{Deserialize, Serialize};
use skipstone_files::paths::{constant, repeated};
use skipstone_files::types::{item, map_children};

use crate::Result;

/// Where one file has a field and those within it. It knows them by their places in the table's
/// type, so it holds after they are renamed, and after more are added at the end.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Aliases {
    /// `None` if the file lacks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    /// Its value then, unless that is NULL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) default: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) children: Vec<Aliases>,
}

static LACKING: Aliases = Aliases { name: None, default: None, children: Vec::new() };

impl Aliases {
    fn child(&self, place: usize) -> &Self {
        self.children.get(place).unwrap_or(&LACKING)
    }

    pub(crate) fn has_defaults(&self) -> bool {
        self.default.is_some() || self.children.iter().any(Self::has_defaults)
    }

    /// The table's type with the file's names. A field that the file lacks gets one that none has.
    pub(crate) fn stored_type(&self, ours: &DataType) -> DataType {
        let mut place = 0;
        map_children(ours, |field| {
            let child = self.child(place);
            place += 1;
            let name = child.name.clone().unwrap_or_else(|| format!("\0{place}"));
            let data_type = child.stored_type(field.data_type());
            FieldRef::new(Field::clone(field).with_name(name).with_data_type(data_type))
        })
    }

    /// `values` of the [stored type](Self::stored_type), as the table's.
    pub(crate) fn restore(&self, values: ArrayData, ours: &DataType) -> Result<ArrayData> {
        if let Some(text) = &self.default {
            return Ok(repeated(&constant(text, ours)?, values.len())?.to_data());
        }
        let fields = match (ours, item(ours)) {
            (DataType::Struct(fields), _) => &fields[..],
            (_, Some(item)) => std::slice::from_ref(item),
            (_, None) => return Ok(values),
        };
        let mut children = Vec::new();
        for (place, (child, field)) in values.child_data().iter().zip(fields).enumerate() {
            children.push(self.child(place).restore(child.clone(), field.data_type())?);
        }
        Ok(values.into_builder().data_type(ours.clone()).child_data(children).build()?)
    }
}
