//! Gives each distinct text of a key an id, so that groups compare only integers.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, Int32Array};
use arrow::buffer::{BooleanBuffer, OffsetBuffer};
use arrow::datatypes::DataType;
use datafusion::common::hash_utils::{RandomState, create_hashes};

use super::slots::{KeyStore, Slots};
use crate::error::from_datafusion;
use crate::pipeline::{Vector, conform, gather};
use crate::{Error, ErrorKind, Result};

/// Each row pays for so many entries of a vector to be given a slot for their id.
const ENTRIES_PER_ROW: usize = 16;

const UNKNOWN: i32 = -1;

/// Ids count from 0, in the order in which texts first come. NULL has one too.
pub(super) struct Interner {
    data_type: DataType,
    known: Known,
    slots: Slots,
    last: Option<Entries>,
}

/// Those of a coded vector, which the next chunks may have too.
struct Entries {
    entries: ArrayRef,
    /// How many rows have come with them.
    rows: usize,
    /// Empty until there have been enough rows.
    ids: Vec<i32>,
}

/// The texts one after another, and where each ends.
struct Known {
    bytes: Vec<u8>,
    offsets: Vec<i32>,
    null: Option<usize>,
}

struct Texts<'a> {
    known: &'a mut Known,
    new: &'a BinaryArray,
}

impl KeyStore for Texts<'_> {
    #[inline]
    fn is_same(&self, id: usize, row: usize) -> bool {
        let Known { bytes, offsets, null } = &*self.known;
        if self.new.is_null(row) || *null == Some(id) {
            return self.new.is_null(row) && *null == Some(id);
        }
        bytes[offsets[id] as usize..offsets[id + 1] as usize] == *self.new.value(row)
    }

    #[inline]
    fn push(&mut self, row: usize) {
        let Known { bytes, offsets, null } = &mut *self.known;
        if self.new.is_null(row) {
            *null = Some(offsets.len() - 1);
        } else {
            bytes.extend_from_slice(self.new.value(row));
        }
        offsets.push(bytes.len() as i32);
    }
}

impl Interner {
    pub(super) const ID: DataType = DataType::Int32;

    /// `None` unless `data_type` is text or binary.
    pub(super) fn new(data_type: &DataType) -> Option<Self> {
        matches!(data_type, DataType::Utf8 | DataType::Binary).then(|| Self {
            data_type: data_type.clone(),
            known: Known { bytes: Vec::new(), offsets: vec![0], null: None },
            slots: Slots::default(),
            last: None,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn bytes(&self) -> usize {
        let of_entries = self.last.as_ref().map_or(0, |last| size_of_val(&last.ids[..]));
        let of_texts =
            self.known.bytes.capacity() + size_of::<i32>() * self.known.offsets.capacity();
        of_entries + of_texts + self.slots.bytes()
    }

    /// The id of each of `texts`.
    pub(super) fn ids(&mut self, texts: &Vector) -> Result<Int32Array> {
        let Vector::Coded { entries, codes } = texts else {
            return self.intern(&texts.flat()?).map(Into::into);
        };
        // A constant comes between the chunks of a dictionary, and must not push that out.
        if entries.len() == 1 && !codes.is_empty() {
            return Ok(Int32Array::from_value(self.intern(entries)?[0], codes.len()));
        }
        let last = self.last.take().filter(|last| Arc::ptr_eq(&last.entries, entries));
        let mut last =
            last.unwrap_or(Entries { entries: entries.clone(), rows: 0, ids: Vec::new() });
        last.rows += codes.len();
        if ENTRIES_PER_ROW * last.rows < entries.len() {
            self.last = Some(last);
            return self.intern(&texts.flat()?).map(Into::into);
        }
        last.ids.resize(entries.len(), UNKNOWN);
        let mut new_codes = Vec::new();
        for &code in codes {
            if last.ids[code as usize] == UNKNOWN {
                last.ids[code as usize] = 0;
                new_codes.push(code);
            }
        }
        let new_codes = new_codes.into();
        for (id, &code) in self.intern(&gather(entries, &new_codes)?)?.into_iter().zip(&new_codes) {
            last.ids[code as usize] = id;
        }
        let ids = &self.last.insert(last).ids;
        Ok(Vec::from_iter(codes.iter().map(|&code| ids[code as usize])).into())
    }

    fn intern(&mut self, texts: &ArrayRef) -> Result<Vec<i32>> {
        let texts = conform(&conform(texts, &self.data_type)?, &DataType::Binary)?;
        let mut hashes = vec![0; texts.len()];
        create_hashes([&texts], &RandomState::default(), &mut hashes).map_err(from_datafusion)?;
        let hashes: Vec<_> = hashes.into_iter().map(|hash| (hash >> 32) as u32).collect();
        let mut texts = Texts { known: &mut self.known, new: texts.as_binary() };
        let new_bytes = texts.new.offsets()[hashes.len()] - texts.new.offsets()[0];
        if texts.known.bytes.len() + new_bytes as usize > i32::MAX as usize {
            return Err(Error::new(ErrorKind::TooLarge, "the keys of the groups are too large"));
        }
        Ok(self.slots.ids(&hashes, &mut texts).into_iter().map(|id| id as i32).collect())
    }

    /// The text of each id.
    pub(super) fn finish(self) -> Result<ArrayRef> {
        let valid = |null| BooleanBuffer::collect_bool(self.len(), |id| id != null).into();
        let nulls = self.known.null.map(valid);
        let offsets = OffsetBuffer::new(self.known.offsets.into());
        let texts: ArrayRef =
            Arc::new(BinaryArray::try_new(offsets, self.known.bytes.into(), nulls)?);
        conform(&texts, &self.data_type)
    }
}
