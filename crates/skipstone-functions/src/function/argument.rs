//! One argument of a call, read row by row.

use arrow::array::{Array, LargeStringArray, PrimitiveArray, StringArray, StringViewArray};
use arrow::datatypes::ArrowPrimitiveType;

/// An argument, which has a single row if it is constant.
pub(crate) struct Argument<A> {
    pub(super) array: A,
    /// Zero for a constant, and else one.
    pub(super) stride: usize,
}

pub(crate) enum TextArray {
    Small(StringArray),
    Large(LargeStringArray),
    View(StringViewArray),
}

impl<T: ArrowPrimitiveType> Argument<PrimitiveArray<T>> {
    pub(crate) fn get(&self, row: usize) -> Option<T::Native> {
        self.array.is_valid(row * self.stride).then(|| self.at(row))
    }

    pub(crate) fn at(&self, row: usize) -> T::Native {
        self.array.value(row * self.stride)
    }
}

impl Argument<TextArray> {
    pub(crate) fn get(&self, row: usize) -> Option<&str> {
        let row = row * self.stride;
        match &self.array {
            TextArray::Small(array) => array.is_valid(row).then(|| array.value(row)),
            TextArray::Large(array) => array.is_valid(row).then(|| array.value(row)),
            TextArray::View(array) => array.is_valid(row).then(|| array.value(row)),
        }
    }

    pub(crate) fn at(&self, row: usize) -> &str {
        self.get(row).unwrap_or_default()
    }
}
