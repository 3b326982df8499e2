//! Set operations that consume a set, and so can change its bitmap instead of copying it.

use std::sync::Arc;

use roaring::RoaringBitmap;

use super::{RowSet, Storage};

impl RowSet {
    pub(crate) fn into_intersection(self, other: &Self) -> Self {
        self.change(other, |a, b| a & b, |a, b| a & b)
    }

    pub(crate) fn into_union(self, other: &Self) -> Self {
        self.change(other, |a, b| a | b, |a, b| a | b)
    }

    pub(crate) fn into_difference(self, other: &Self) -> Self {
        self.change(other, |a, b| a - b, |a, b| a - b)
    }

    /// Uses `in_place` if both sets are bitmaps and ours has no other owner.
    #[inline]
    fn change(
        self,
        other: &Self,
        in_place: impl FnOnce(RoaringBitmap, &RoaringBitmap) -> RoaringBitmap,
        copying: impl FnOnce(&Self, &Self) -> Self,
    ) -> Self {
        match (self.0, &other.0) {
            (Storage::Bitmap(ours), Storage::Bitmap(theirs)) => match Arc::try_unwrap(ours) {
                Ok(ours) => Self::from_bitmap(in_place(ours, theirs)),
                Err(shared) => copying(&Self(Storage::Bitmap(shared)), other),
            },
            (ours, _) => copying(&Self(ours), other),
        }
    }
}
