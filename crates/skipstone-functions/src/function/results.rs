//! Makes the result of a call row by row.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, ListBuilder, PrimitiveArray, StringBuilder};
use arrow::buffer::NullBuffer;
use arrow::datatypes::ArrowPrimitiveType;
use datafusion::common::Result;
use datafusion::logical_expr::ColumnarValue;

use super::Call;

impl Call<'_> {
    /// Calls `compute` for each row, but not if a NULL argument decides the result.
    pub(crate) fn each_row<T>(
        &self,
        mut compute: impl FnMut(usize) -> Result<Option<T>>,
    ) -> impl Iterator<Item = Result<Option<T>>> {
        let mut nulls = None;
        if self.strict {
            for value in self.values() {
                if let ColumnarValue::Array(array) = value {
                    nulls = NullBuffer::union(nulls.as_ref(), array.logical_nulls().as_ref());
                }
            }
        }
        (0..self.rows).map(move |row| {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                Ok(None)
            } else {
                compute(row)
            }
        })
    }

    pub(crate) fn primitives<T: ArrowPrimitiveType>(
        &self,
        mut compute: impl FnMut(usize) -> Result<T::Native>,
    ) -> Result<ArrayRef> {
        let values = self.each_row(|row| compute(row).map(Some));
        Ok(Arc::new(values.collect::<Result<PrimitiveArray<T>>>()?))
    }

    pub(crate) fn booleans(
        &self,
        mut compute: impl FnMut(usize) -> Result<bool>,
    ) -> Result<ArrayRef> {
        let values = self.each_row(|row| compute(row).map(Some));
        Ok(Arc::new(values.collect::<Result<BooleanArray>>()?))
    }

    pub(crate) fn texts<S: AsRef<str>>(
        &self,
        compute: impl FnMut(usize) -> Result<Option<S>>,
    ) -> Result<ArrayRef> {
        let mut builder = StringBuilder::new();
        for text in self.each_row(compute) {
            self.append_text(&mut builder, text?)?;
        }
        Ok(Arc::new(builder.finish()))
    }

    pub(crate) fn text_lists<'t>(
        &self,
        compute: impl FnMut(usize) -> Result<Option<Vec<Option<&'t str>>>>,
    ) -> Result<ArrayRef> {
        let mut builder = ListBuilder::new(StringBuilder::new());
        for list in self.each_row(compute) {
            let list = list?;
            for text in list.iter().flatten() {
                self.append_text(builder.values(), *text)?;
            }
            builder.append(list.is_some());
        }
        Ok(Arc::new(builder.finish()))
    }

    fn append_text(
        &self,
        builder: &mut StringBuilder,
        text: Option<impl AsRef<str>>,
    ) -> Result<()> {
        let added = text.as_ref().map_or(0, |text| text.as_ref().len());
        let held = builder.values_slice().len() + size_of_val(builder.offsets_slice());
        self.check_size(held + added)?;
        builder.append_option(text);
        Ok(())
    }
}
