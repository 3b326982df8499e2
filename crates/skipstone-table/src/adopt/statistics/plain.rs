//! Numeric bounds to keys. They pose as a data page and go through the decoder that reads the
//! column, so their units and types cannot differ from those of its values.

use std::sync::Arc;

use arrow::datatypes::DataType;
use parquet::basic::{Encoding, Repetition, Type as Physical};
use parquet::column::page::Page;
use parquet::schema::types::{ColumnDescPtr, Type};
use skipstone_files::without_panic;
use skipstone_index::key::{Key, Keys};

use crate::pages::{ColumnDecoder, ColumnPages, single_page};
use crate::{Error, Result};

pub(super) struct PlainDecoder {
    leaf: ColumnDescPtr,
    data_type: DataType,
    decoder: ColumnDecoder,
}

impl PlainDecoder {
    /// Decodes values of `leaf` as `data_type`, which is no dictionary.
    pub(super) fn new(leaf: &ColumnDescPtr, data_type: &DataType) -> Result<Self> {
        let required = Type::primitive_type_builder(leaf.name(), leaf.physical_type())
            .with_repetition(Repetition::REQUIRED)
            .with_logical_type(leaf.logical_type_ref().cloned())
            .with_converted_type(leaf.converted_type())
            .with_length(leaf.type_length())
            .with_precision(leaf.type_precision())
            .with_scale(leaf.type_scale());
        let column = ColumnPages::new(Arc::new(required.build()?))?;
        Ok(Self {
            leaf: leaf.clone(),
            data_type: data_type.clone(),
            decoder: without_panic(|| ColumnDecoder::new(&column, data_type))?,
        })
    }

    /// The key of each of `values`, where it is a value of the type.
    pub(super) fn keys(&self, values: &[Option<&[u8]>]) -> Vec<Option<Key>> {
        let fit = |value: &Option<_>| value.filter(|value: &&[u8]| self.fits(value));
        let values: Vec<_> = values.iter().map(fit).collect();
        let present: Vec<_> = values.iter().flatten().copied().collect();
        let mut keys = without_panic(|| self.decode(&present)).unwrap_or_default().into_iter();
        let key = |value: &Option<_>| value.and_then(|_| keys.next()?);
        values.iter().map(key).collect()
    }

    /// Whether `value` is whole, and decoding would not wrap it and so lose its order.
    fn fits(&self, value: &[u8]) -> bool {
        let mut low_first = value.to_vec();
        match self.leaf.physical_type() {
            Physical::FIXED_LEN_BYTE_ARRAY if value.len() != self.leaf.type_length() as usize => {
                return false;
            }
            Physical::BYTE_ARRAY if value.is_empty() => return false,
            Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY => low_first.reverse(),
            _ => {}
        }
        let width = self.data_type.primitive_width().unwrap_or(usize::MAX);
        let (kept, dropped) = low_first.split_at(width.min(value.len()));
        let negative = !self.data_type.is_unsigned_integer() && kept.last() >= Some(&0x80);
        let extension = if negative { 0xff } else { 0 };
        dropped.iter().all(|&byte| byte == extension)
    }

    fn decode(&self, values: &[&[u8]]) -> Result<Vec<Option<Key>>> {
        if values.is_empty() {
            return Ok(Vec::new());
        }
        let mut bytes = Vec::new();
        match self.leaf.physical_type() {
            Physical::BOOLEAN => bytes.extend(values.chunks(8).map(|eight| {
                let bits = eight.iter().rev();
                bits.fold(0, |byte, &value| byte << 1 | u8::from(value != [0]))
            })),
            Physical::BYTE_ARRAY => values.iter().for_each(|value| {
                bytes.extend((value.len() as u32).to_le_bytes());
                bytes.extend(*value);
            }),
            _ => bytes = values.concat(),
        }
        let rows = 0..values.len() as u32;
        let page = single_page(Page::DataPage {
            buf: bytes.into(),
            num_values: rows.end,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        });
        let mut arrays = self.decoder.decode(vec![page], &[rows], values.len())?;
        let array = arrays.next().transpose()?;
        let array = array.filter(|array| array.len() == values.len());
        let array = array.ok_or_else(|| Error::internal("bounds went missing"))?;
        let keys = Keys::from_array(&self.decoder.conform(array)?)?;
        Ok((0..values.len()).map(|nth| keys.get(nth)).collect())
    }
}
