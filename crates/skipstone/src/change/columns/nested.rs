//! Changes to a field, at any depth of a struct.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StructArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Schema};
use skipstone_files::types::leaves;
use skipstone_table::{FieldPath, Fit, convert};

use crate::{Error, ErrorKind, Result};

#[derive(Clone)]
pub(super) struct FieldEdit {
    /// The place of each field on the way down from the column.
    pub(super) children: Vec<usize>,
    /// What it becomes. Without one, it is dropped.
    pub(super) field: Option<Field>,
}

impl FieldEdit {
    pub(super) fn apply(&self, column: &ArrayRef) -> Result<ArrayRef> {
        self.apply_below(column, &self.children)
    }

    fn apply_below(&self, values: &ArrayRef, children: &[usize]) -> Result<ArrayRef> {
        let Some((&nth, below)) = children.split_first() else {
            return self.field.as_ref().map_or(Ok(values.clone()), |field| retyped(values, field));
        };
        let child = FieldPath { column: 0, children: vec![nth] }.values(values)?;
        let (fields, mut columns, nulls) = values.as_struct().clone().into_parts();
        let mut fields = fields.to_vec();
        columns[nth] = self.apply_below(&child, below)?;
        match (below, &self.field) {
            ([], Some(field)) => fields[nth] = Arc::new(field.clone()),
            ([], None) => {
                fields.remove(nth);
                columns.remove(nth);
            }
            _ => {
                let data_type = columns[nth].data_type().clone();
                fields[nth] = skipstone_files::types::retyped(&fields[nth], data_type);
            }
        }
        if let Some(new) = &self.field
            && fields.iter().filter(|field| field.name() == new.name()).count() > 1
        {
            let message = format!("two fields of a struct would be named `{}`", new.name());
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let edited = StructArray::try_new_with_length(fields.into(), columns, nulls, values.len());
        Ok(Arc::new(edited.map_err(|error| Error::new(ErrorKind::InvalidInput, error))?))
    }
}

/// Whether a change of type must leave every value as it is. It need not between kinds, as from
/// text to numbers, or from fractions to floats, which are near whatever they stand for.
pub(super) fn must_be_exact(from: &DataType, to: &DataType) -> bool {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    let schema = |of: &DataType| Schema::new(vec![Field::new("", of.clone(), true)]);
    let is_fraction = |leaf: &DataType| {
        leaf.is_floating()
            || matches!(
                leaf,
                Decimal32(_, 1..) | Decimal64(_, 1..) | Decimal128(_, 1..) | Decimal256(_, 1..)
            )
    };
    let has_fractions = leaves(from).iter().any(is_fraction);
    let may_round = has_fractions && leaves(to).iter().any(DataType::is_floating);
    Fit::partly(&schema(from), &schema(to)).is_ok() && !may_round
}

fn retyped(values: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    if must_be_exact(values.data_type(), field.data_type()) {
        return convert(values, &field.clone().with_nullable(true));
    }
    let strict = CastOptions { safe: false, ..Default::default() };
    cast_with_options(values, field.data_type(), &strict).map_err(|error| {
        Error::new(
            ErrorKind::InvalidInput,
            format_args!("cannot change `{}`: {error}", field.name()),
        )
    })
}
