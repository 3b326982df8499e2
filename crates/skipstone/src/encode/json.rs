//! One JSON object a line.

use std::sync::{Arc, LazyLock};

use arrow::array::{Array, AsArray, ListLikeArray, RecordBatch, StructArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use arrow::error::ArrowError;
use arrow::json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};

use super::Encode;
use super::scalar::{Scalars, is_uuid, non_finite, uuid_text};
use crate::Error;
use crate::wording::escape_json;

pub(super) struct Json {
    terminal: bool,
}

impl Json {
    pub(super) fn new(terminal: bool) -> Self {
        Self { terminal }
    }
}

impl Encode for Json {
    fn encode(&mut self, batch: &RecordBatch) -> Result<Vec<u8>, Error> {
        let rows = StructArray::from(batch.clone());
        let field = Arc::new(Field::new("row", rows.data_type().clone(), false));
        let mut encoder = encoder(&field, &rows)?;
        let mut out = Vec::new();
        for row in 0..rows.len() {
            encoder.encode(row, &mut out);
            out.push(b'\n');
        }
        if self.terminal {
            out = escape_json(&String::from_utf8_lossy(&out)).into_bytes();
        }
        Ok(out)
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>, Error> {
        Ok(Vec::new())
    }

    fn bytes_to_hold(&self) -> usize {
        "}\n".len()
    }
}

/// Encodes the values of `array` that are not NULL.
pub(super) fn encoder<'a>(
    field: &'a FieldRef,
    array: &'a dyn Array,
) -> Result<NullableEncoder<'a>, ArrowError> {
    static OPTIONS: LazyLock<EncoderOptions> = LazyLock::new(|| {
        EncoderOptions::default().with_explicit_nulls(true).with_encoder_factory(Arc::new(Lossless))
    });
    make_encoder(field, array, &OPTIONS)
}

/// Takes over, at any depth, the types that Arrow's encoders lose values of or refuse.
#[derive(Debug)]
struct Lossless;

impl EncoderFactory for Lossless {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let encode = match array.data_type() {
            data_type if data_type.is_floating() => floats(field, array)?,
            data_type if data_type.is_temporal() => times(array)?,
            DataType::FixedSizeBinary(16) if is_uuid(field) => uuids(array),
            data_type if data_type.is_string() && skipstone_json::is_json(field) => {
                documents(array)?
            }
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                lists(item, array)?
            }
            DataType::Map(..) => maps(array)?,
            DataType::Dictionary(..) => dictionary(field, array)?,
            _ => return Ok(None),
        };
        let nulls = array.logical_nulls();
        Ok(Some(NullableEncoder::new(Box::new(Custom(encode)), nulls)))
    }
}

type EncodeRow<'a> = Box<dyn FnMut(usize, &mut Vec<u8>) + 'a>;

struct Custom<'a>(EncodeRow<'a>);

impl Encoder for Custom<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        (self.0)(row, out);
    }
}

/// JSON stays JSON, and so loads again as it was. Text that only claims to be is a string.
fn documents(array: &dyn Array) -> Result<EncodeRow<'_>, ArrowError> {
    let texts = arrow::compute::cast(array, &DataType::Utf8View)?;
    Ok(Box::new(move |row, out| {
        let text = texts.as_string_view().value(row);
        match skipstone_json::check(text) {
            // In valid JSON, a line end is never inside a string.
            Ok(()) => out.extend(text.bytes().filter(|byte| !b"\r\n".contains(byte))),
            Err(_) => push_string(text, out),
        }
    }))
}

/// Arrow writes NaN and the infinities as `null`.
fn floats<'a>(field: &'a FieldRef, array: &'a dyn Array) -> Result<EncodeRow<'a>, ArrowError> {
    static PLAIN: LazyLock<EncoderOptions> = LazyLock::new(EncoderOptions::default);
    let mut finite = make_encoder(field, array, &PLAIN)?;
    Ok(Box::new(move |row, out| match non_finite(array, row) {
        Some(name) => push_string(name, out),
        None => finite.encode(row, out),
    }))
}

/// Arrow writes an error's text for a time beyond the calendar.
fn times(array: &dyn Array) -> Result<EncodeRow<'_>, ArrowError> {
    let scalars = Scalars::new(array)?;
    let mut text = String::new();
    Ok(Box::new(move |row, out| {
        scalars.write(row, &mut text);
        push_string(&text, out);
    }))
}

/// Arrow leaves out the dashes.
fn uuids(array: &dyn Array) -> EncodeRow<'_> {
    Box::new(move |row, out| push_string(&uuid_text(array, row), out))
}

/// Arrow forgets the field of the items, which says whether they are JSON or UUIDs.
fn lists<'a>(item: &'a FieldRef, array: &'a dyn Array) -> Result<EncodeRow<'a>, ArrowError> {
    let lists: &dyn ListLikeArray = match array.data_type() {
        DataType::List(_) => array.as_list::<i32>(),
        DataType::LargeList(_) => array.as_list::<i64>(),
        _ => array.as_fixed_size_list(),
    };
    let mut items = encoder(item, lists.values().as_ref())?;
    Ok(Box::new(move |row, out| {
        out.push(b'[');
        for (nth, item) in lists.element_range(row).enumerate() {
            if nth > 0 {
                out.push(b',');
            }
            encode_or_null(&mut items, item, out);
        }
        out.push(b']');
    }))
}

fn encode_or_null(values: &mut NullableEncoder, row: usize, out: &mut Vec<u8>) {
    if values.is_null(row) {
        out.extend_from_slice(b"null");
    } else {
        values.encode(row, out);
    }
}

/// Arrow refuses keys that are not strings.
fn maps(array: &dyn Array) -> Result<EncodeRow<'_>, ArrowError> {
    let maps = array.as_map();
    let fields = maps.entries().fields();
    let mut keys = encoder(&fields[0], maps.keys().as_ref())?;
    let mut values = encoder(&fields[1], maps.values().as_ref())?;
    Ok(Box::new(move |row, out| {
        let [start, end] = [row, row + 1].map(|at| maps.value_offsets()[at] as usize);
        out.push(b'{');
        for entry in start..end {
            if entry > start {
                out.push(b',');
            }
            let key_start = out.len();
            keys.encode(entry, out);
            if out.get(key_start) != Some(&b'"') {
                let key = out.split_off(key_start);
                push_string(&String::from_utf8_lossy(&key), out);
            }
            out.push(b':');
            encode_or_null(&mut values, entry, out);
        }
        out.push(b'}');
    }))
}

/// Arrow overlooks a NULL among a dictionary's values.
fn dictionary<'a>(field: &'a FieldRef, array: &'a dyn Array) -> Result<EncodeRow<'a>, ArrowError> {
    let dictionary = array.as_any_dictionary();
    let mut values = encoder(field, dictionary.values().as_ref())?;
    // With no values every row is NULL, and asking for the keys would panic.
    let keys =
        if dictionary.values().is_empty() { Vec::new() } else { dictionary.normalized_keys() };
    Ok(Box::new(move |row, out| values.encode(keys[row], out)))
}

fn push_string(text: &str, out: &mut Vec<u8>) {
    // Writing a string to memory cannot fail.
    let _ = serde_json::to_writer(out, text);
}
