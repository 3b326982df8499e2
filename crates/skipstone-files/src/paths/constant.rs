//! The one value that a column has in all rows of a file, which is kept as text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StringArray, UInt32Array};
use arrow::compute::{cast, take};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::types::{conform, plain};

/// Comes before bytes in base 64. Without it, the bytes of a binary value are those of its text.
const BYTES_MARK: &str = "\0base64:";

/// `text` as one value of `data_type`.
pub fn constant(text: &str, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    let encoded = text.strip_prefix(BYTES_MARK).filter(|_| is_bytes(data_type));
    let value: ArrayRef = match encoded.and_then(|text| BASE64_STANDARD.decode(text).ok()) {
        Some(bytes) => Arc::new(BinaryArray::from(vec![&*bytes])),
        None => Arc::new(StringArray::from(vec![text])),
    };
    conform(&conform(&value, plain(data_type))?, data_type)
}

fn is_bytes(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Binary | DataType::FixedSizeBinary(_))
}

/// The text that [`constant`] reads as the one `value`, also in a wider type. NULL has none.
pub fn constant_text(value: &ArrayRef) -> Result<Option<String>, ArrowError> {
    let data_type = value.data_type();
    if value.logical_null_count() > 0 {
        return Ok(None);
    }
    if is_bytes(data_type) {
        let bytes = cast(value, &DataType::Binary)?;
        return Ok(Some(
            BYTES_MARK.to_owned() + &BASE64_STANDARD.encode(bytes.as_binary::<i32>().value(0)),
        ));
    }
    // `0.1` is another number once the column is `Float64`.
    let widest = if data_type.is_floating() { &DataType::Float64 } else { data_type };
    let texts = cast(&conform(value, widest)?, &DataType::Utf8)?;
    let text = texts.as_string::<i32>().value(0);
    if text != "NaN" && constant(text, data_type)? != value.clone() {
        return Err(ArrowError::CastError(format!(
            "`{text}` is not exactly the value of {data_type}"
        )));
    }
    Ok(Some(text.into()))
}

/// The one value of `constant` in each of `rows` rows.
pub fn repeated(constant: &ArrayRef, rows: usize) -> Result<ArrayRef, ArrowError> {
    take(constant, &UInt32Array::from(vec![0; rows]), None)
}
