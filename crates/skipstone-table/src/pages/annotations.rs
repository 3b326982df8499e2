//! Drops the annotations that the Parquet library reads past but cannot write.

use std::sync::Arc;

use parquet::basic::LogicalType;
use parquet::schema::types::{Type, TypePtr};

use crate::Result;

/// `stored` without logical types from a later version of the format. Its values decode the same.
pub(super) fn without_unknown(stored: &TypePtr) -> Result<TypePtr> {
    let info = stored.get_basic_info();
    let is_unknown = matches!(info.logical_type_ref(), Some(LogicalType::_Unknown { .. }));
    let id = info.has_id().then(|| info.id());
    let known = match &**stored {
        Type::PrimitiveType { .. } if !is_unknown => return Ok(stored.clone()),
        Type::PrimitiveType { physical_type, type_length, .. } => {
            Type::primitive_type_builder(info.name(), *physical_type)
                .with_repetition(info.repetition())
                .with_length(*type_length)
                .with_id(id)
                .build()?
        }
        Type::GroupType { fields, .. } => Type::group_type_builder(info.name())
            .with_repetition(info.repetition())
            .with_converted_type(info.converted_type())
            .with_logical_type(info.logical_type_ref().filter(|_| !is_unknown).cloned())
            .with_fields(fields.iter().map(without_unknown).collect::<Result<_>>()?)
            .with_id(id)
            .build()?,
    };
    Ok(Arc::new(known))
}
