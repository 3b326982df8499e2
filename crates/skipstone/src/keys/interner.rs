//! Gives each distinct text of a key an id, so that groups compare only integers.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, Int32Array};
use arrow::buffer::{BooleanBuffer, OffsetBuffer};
use arrow::datatypes::DataType;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::error::from_datafusion;
use crate::pipeline::{Vector, conform, gather};
use crate::{Error, ErrorKind, Result};

/// Each row pays for so many entries of a vector to be given a slot for their id.
const ENTRIES_PER_ROW: usize = 16;

const UNKNOWN: i32 = -1;

/// Ids count from 0, in the order in which texts first come. NULL has one too.
pub(super) struct Interner {
    data_type: DataType,
    /// The texts one after another, and where each ends.
    bytes: Vec<u8>,
    offsets: Vec<i32>,
    /// Half of each text's hash, and its id.
    table: HashTable<(u32, i32)>,
    null: Option<i32>,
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

fn whole_hash(half: u32) -> u64 {
    u64::from(half) << 32 | u64::from(half)
}

impl Interner {
    pub(super) const ID: DataType = DataType::Int32;

    /// `None` unless `data_type` is text or binary.
    pub(super) fn new(data_type: &DataType) -> Option<Self> {
        matches!(data_type, DataType::Utf8 | DataType::Binary).then(|| Self {
            data_type: data_type.clone(),
            bytes: Vec::new(),
            offsets: vec![0],
            table: HashTable::new(),
            null: None,
            last: None,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(super) fn bytes(&self) -> usize {
        let of_entries = self.last.as_ref().map_or(0, |last| size_of_val(&last.ids[..]));
        let of_texts = self.bytes.capacity() + size_of::<i32>() * self.offsets.capacity();
        of_entries + of_texts + self.table.allocation_size()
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
        let mut ids = Vec::with_capacity(texts.len());
        for (text, hash) in texts.as_binary::<i32>().iter().zip(hashes) {
            ids.push(match (text, self.null) {
                (Some(text), _) => self.id(text, (hash >> 32) as u32)?,
                (None, Some(id)) => id,
                (None, None) => {
                    let id = self.len() as i32;
                    self.offsets.push(self.bytes.len() as i32);
                    *self.null.insert(id)
                }
            });
        }
        Ok(ids)
    }

    #[inline]
    fn id(&mut self, text: &[u8], hash: u32) -> Result<i32> {
        let Self { bytes, offsets, table, .. } = self;
        let text_of = |id: usize| &bytes[offsets[id] as usize..offsets[id + 1] as usize];
        let is_same = |&(other, id): &(u32, i32)| other == hash && text_of(id as usize) == text;
        let slot = match table.entry(whole_hash(hash), is_same, |it| whole_hash(it.0)) {
            Entry::Occupied(known) => return Ok(known.get().1),
            Entry::Vacant(slot) => slot,
        };
        let end = i32::try_from(bytes.len() + text.len())
            .map_err(|_| Error::new(ErrorKind::TooLarge, "the keys of the groups are too large"))?;
        let id = offsets.len() as i32 - 1;
        slot.insert((hash, id));
        bytes.extend_from_slice(text);
        offsets.push(end);
        Ok(id)
    }

    /// The text of each id.
    pub(super) fn finish(self) -> Result<ArrayRef> {
        let valid = |null| BooleanBuffer::collect_bool(self.len(), |id| id as i32 != null).into();
        let nulls = self.null.map(valid);
        let offsets = OffsetBuffer::new(self.offsets.into());
        let texts: ArrayRef = Arc::new(BinaryArray::try_new(offsets, self.bytes.into(), nulls)?);
        conform(&texts, &self.data_type)
    }
}
