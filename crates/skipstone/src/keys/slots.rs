//! A hash table of ids, whose keys are kept elsewhere. It looks up many rows at a time, so that the
//! waits for memory overlap.

use arrow::buffer::BooleanBuffer;
use skipstone_machine::cpu::{prefetch, test_each};

/// Room is made for so many rows at a time.
const BLOCK_ROWS: usize = 512;

/// The slot of the row so far ahead is fetched early.
const LOOK_AHEAD: usize = 12;

const SMALL_SLOTS: usize = 1 << 19;

const EMPTY: u64 = 0;

/// What the ids stand for.
pub(super) trait KeyStore {
    /// Whether `row` has the key with that `id`.
    fn is_same(&self, id: usize, row: usize) -> bool;

    /// Keeps the key of `row` under the next id.
    fn push(&mut self, row: usize);
}

/// A slot has a hash above an id plus one. Slots are in the order of their hashes, so growing goes
/// through memory in order and needs no key.
#[derive(Default)]
pub(super) struct Slots {
    slots: Vec<u64>,
    len: usize,
}

impl Slots {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    #[inline]
    fn home(slots: &[u64], hash: u32) -> usize {
        ((u64::from(hash) * slots.len() as u64) >> 32) as usize
    }

    fn reserve(&mut self, more: usize) {
        let needed = 2 * (self.len + more);
        if needed <= self.slots.len() {
            return;
        }
        // Growing costs more than the room does, while the table is small.
        let spare = if self.len > 0 && needed < SMALL_SLOTS { 2 } else { 1 };
        let wanted = (spare * needed).next_power_of_two();
        let mut grown = vec![EMPTY; wanted];
        let is_filled = test_each(&self.slots, |slot| slot != EMPTY);
        for filled in BooleanBuffer::new(is_filled.into(), 0, self.slots.len()).set_indices() {
            let slot = self.slots[filled];
            let mut place = Self::home(&grown, (slot >> 32) as u32);
            while grown[place] != EMPTY {
                place = (place + 1) & (wanted - 1);
            }
            grown[place] = slot;
        }
        self.slots = grown;
    }

    /// The id of each row, whose `hashes` these are. Ids count from 0 in the order in which keys come.
    #[inline]
    pub(super) fn ids(&mut self, hashes: &[u32], keys: &mut impl KeyStore) -> Vec<usize> {
        let mut ids = Vec::with_capacity(hashes.len());
        for start in (0..hashes.len()).step_by(BLOCK_ROWS) {
            let rows = start..hashes.len().min(start + BLOCK_ROWS);
            self.reserve(rows.len());
            let slots = &mut self.slots[..];
            ids.extend(rows.map(|row| {
                if let Some(&later) = hashes.get(row + LOOK_AHEAD) {
                    prefetch(&slots[Self::home(slots, later)]);
                }
                let hash = hashes[row];
                let mut place = Self::home(slots, hash);
                while slots[place] != EMPTY {
                    let id = slots[place] as u32 as usize - 1;
                    if (slots[place] >> 32) as u32 == hash && keys.is_same(id, row) {
                        return id;
                    }
                    place = (place + 1) & (slots.len() - 1);
                }
                keys.push(row);
                self.len += 1;
                slots[place] = u64::from(hash) << 32 | self.len as u64;
                self.len - 1
            }));
        }
        ids
    }
}
