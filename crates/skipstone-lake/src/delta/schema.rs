//! A Delta table's columns.

use std::collections::HashMap;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType as ArrowType;
use delta_kernel::Snapshot as Log;
use delta_kernel::engine::arrow_conversion::TryIntoArrow;
use delta_kernel::schema::{DataType, PrimitiveType, StructField};
use delta_kernel::table_features::ColumnMappingMode;
use skipstone_files::paths::constant;
use skipstone_files::types::conform;
use skipstone_files::{Error, Result};
use skipstone_table::source::{PartitionValues, StoredAs};

use crate::column::{Column, Shape};
use crate::unsupported;

pub(super) struct Columns {
    pub(super) all: Vec<Column>,
    partitions: Vec<Partition>,
    mode: ColumnMappingMode,
}

/// A column whose values the log has, and no file.
struct Partition {
    /// Its place among the columns.
    place: usize,
    key: String,
    of: PrimitiveType,
}

impl Columns {
    pub(super) fn of(log: &Log) -> Result<Self> {
        let table = log.table_configuration();
        let mode = table.column_mapping_mode();
        let mut columns = Self { all: Vec::new(), partitions: Vec::new(), mode };
        for (place, field) in log.schema().fields().enumerate() {
            let mut column = columns.field(field)?;
            if table.logical_partition_columns().contains(field.name()) {
                let DataType::Primitive(of) = field.data_type().clone() else {
                    return Err(unsupported(format_args!(
                        "`{}` is a nested partition",
                        field.name()
                    )));
                };
                let key = field.physical_name(mode).into();
                columns.partitions.push(Partition { place, key, of });
                column.stored_as = StoredAs::default();
            }
            columns.all.push(column);
        }
        Ok(columns)
    }

    fn field(&self, field: &StructField) -> Result<Column> {
        let mut column = self.column(field.name(), field.data_type())?;
        column.key = field.physical_name(self.mode).into();
        column.stored_as.names = vec![column.key.clone()];
        if let Some(id) = field.column_mapping_id().filter(|_| self.mode == ColumnMappingMode::Id) {
            column.stored_as.field_id = Some(id.try_into().map_err(Error::input)?);
        }
        Ok(column)
    }

    fn column(&self, name: &str, of: &DataType) -> Result<Column> {
        let shape = match of {
            DataType::Primitive(_) => Shape::Primitive(of.try_into_arrow()?),
            DataType::Struct(fields) => {
                Shape::Struct(fields.fields().map(|it| self.field(it)).collect::<Result<_>>()?)
            }
            DataType::Array(list) => Shape::List(self.column("item", list.element_type())?.into()),
            DataType::Map(map) => {
                let key = self.column("key", map.key_type())?;
                Shape::Map([key, self.column("value", map.value_type())?].into())
            }
            DataType::Variant(_) => return Err(unsupported(format_args!("`{name}` is a variant"))),
        };
        Ok(Column::new(name, name.into(), shape))
    }

    /// From the `texts` that the log has for a file.
    pub(super) fn partition_values(
        &self,
        texts: &HashMap<String, String>,
    ) -> Result<PartitionValues> {
        let mut values = PartitionValues::new();
        for Partition { place, key, of } in &self.partitions {
            let Some(text) = texts.get(key) else { continue };
            let column = &self.all[*place];
            let data_type = column.field.data_type();
            let name = column.field.name();
            let wrong = |_| Error::input(format_args!("a partition has `{text}` for `{name}`"));
            let value = match of.parse_scalar(text).and_then(|it| it.to_array(1)) {
                Ok(value) => conform(&value, data_type)?,
                // The log keeps the text of the type that the column had then.
                Err(_) => exactly(text, data_type).map_err(wrong)?,
            };
            values.insert(column.key.clone(), column.text_of(&value)?);
        }
        Ok(values)
    }
}

/// A narrower number's or a date's `text`, as a value of `data_type`.
fn exactly(text: &str, data_type: &ArrowType) -> Result<ArrayRef> {
    let narrower = match data_type {
        ArrowType::Timestamp(..) => ArrowType::Date32,
        ArrowType::Decimal128(..) => ArrowType::Decimal256(76, 38),
        other => other.clone(),
    };
    let read = constant(text, &narrower)?;
    let value = conform(&read, data_type)?;
    let has_time = narrower == ArrowType::Date32 && text.contains(':');
    if has_time || conform(&value, &narrower)? != read {
        return Err(Error::input("it would be rounded"));
    }
    Ok(value)
}
