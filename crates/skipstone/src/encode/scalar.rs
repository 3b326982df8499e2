//! The text of one value that is not nested. Arrow's, except where that loses something.

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Float16Type, Float32Type, Float64Type, Int64Type};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};

/// `NaN`, `-NaN`, `Infinity` or `-Infinity`, if the value is a float and not finite.
pub(super) fn non_finite(array: &dyn Array, row: usize) -> Option<&'static str> {
    // Each width is asked for itself, since a conversion need not keep the sign of a NaN.
    macro_rules! classify {
        ($type:ty) => {{
            let value = array.as_primitive::<$type>().value(row);
            (!value.is_finite()).then(|| (value.is_nan(), value.is_sign_negative()))?
        }};
    }
    let (nan, negative) = match array.data_type() {
        DataType::Float16 => classify!(Float16Type),
        DataType::Float32 => classify!(Float32Type),
        DataType::Float64 => classify!(Float64Type),
        _ => return None,
    };
    Some(match (nan, negative) {
        (true, false) => "NaN",
        (true, true) => "-NaN",
        (false, false) => "Infinity",
        (false, true) => "-Infinity",
    })
}

pub(super) fn is_uuid(field: &Field) -> bool {
    field.extension_type_name() == Some("arrow.uuid")
        && *field.data_type() == DataType::FixedSizeBinary(16)
}

pub(super) fn uuid_text(array: &dyn Array, row: usize) -> String {
    uuid::Uuid::from_slice(array.as_fixed_size_binary().value(row)).unwrap_or_default().to_string()
}

pub(super) struct Scalars<'a> {
    array: &'a dyn Array,
    formatter: ArrayFormatter<'a>,
}

impl<'a> Scalars<'a> {
    pub(super) fn new(array: &'a dyn Array) -> Result<Self, ArrowError> {
        let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
        Ok(Self { array, formatter })
    }

    /// Replaces `text` with the value in `row`, which is not NULL.
    pub(super) fn write(&self, row: usize, text: &mut String) {
        text.clear();
        if let Some(name) = non_finite(self.array, row) {
            text.push_str(name);
        } else if let Err(error) = self.formatter.value(row).write(text) {
            // A time beyond the calendar, which is how some databases store `infinity`.
            *text = match cast(&self.array.slice(row, 1), &DataType::Int64) {
                Ok(stored) => stored.as_primitive::<Int64Type>().value(0).to_string(),
                Err(_) => error.to_string(),
            };
        }
    }
}
