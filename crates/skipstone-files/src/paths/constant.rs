//! The one value that a column has in all rows of a file, which is kept as text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StringArray, UInt32Array};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Field};
use arrow::error::ArrowError;
use arrow::json::ReaderBuilder;
use arrow::json::writer::{EncoderOptions, make_encoder};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::types::{conform, plain};

/// Comes before bytes in base 64. Without it, the bytes of a binary value are those of its text.
const BYTES_MARK: &str = "\0base64:";

/// `text` as one value of `data_type`.
pub fn constant(text: &str, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    if data_type.is_nested() {
        return of_json(text, data_type);
    }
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
    let text = if data_type.is_nested() { json_text(value)? } else { scalar_text(value)? };
    if text != "NaN" && constant(&text, data_type)? != value.clone() {
        return Err(ArrowError::CastError(format!(
            "`{text}` is not exactly the value of {data_type}"
        )));
    }
    Ok(Some(text))
}

fn scalar_text(value: &ArrayRef) -> Result<String, ArrowError> {
    let data_type = value.data_type();
    // `0.1` is another number once the column is `Float64`.
    let widest = if data_type.is_floating() { &DataType::Float64 } else { data_type };
    let texts = cast(&conform(value, widest)?, &DataType::Utf8)?;
    Ok(texts.as_string::<i32>().value(0).into())
}

fn json_text(value: &ArrayRef) -> Result<String, ArrowError> {
    let field = Arc::new(Field::new("", value.data_type().clone(), true));
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let mut text = Vec::new();
    make_encoder(&field, value, &options)?.encode(0, &mut text);
    Ok(String::from_utf8_lossy(&text).into())
}

fn of_json(text: &str, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    let field = Field::new("", data_type.clone(), true);
    let batch = ReaderBuilder::new_with_field(field).build(text.as_bytes())?.next();
    let batch = batch.ok_or_else(|| ArrowError::JsonError("a value is missing".into()))??;
    Ok(batch.column(0).slice(0, 1))
}

/// The one value of `constant` in each of `rows` rows.
pub fn repeated(constant: &ArrayRef, rows: usize) -> Result<ArrayRef, ArrowError> {
    take(constant, &UInt32Array::from(vec![0; rows]), None)
}
