//! The loops that apply an operator to two operands, of which one may be a single value.

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::ArrowPrimitiveType;
use arrow::error::ArrowError;
use datafusion::common::DataFusionError;

pub(super) enum Failure {
    /// The operator has no result for this row.
    Row(usize),
    Other(DataFusionError),
}

impl From<DataFusionError> for Failure {
    fn from(error: DataFusionError) -> Self {
        Self::Other(error)
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        Self::Other(error.into())
    }
}

/// Two arrays of one length, or one of which has a single value, not NULL, for every row.
pub(super) struct Operands {
    pub(super) left: ArrayRef,
    pub(super) right: ArrayRef,
}

impl Operands {
    fn len(&self) -> usize {
        self.left.len().max(self.right.len())
    }

    pub(super) fn nulls(&self) -> Option<NullBuffer> {
        let of = |side: &ArrayRef| side.nulls().filter(|nulls| nulls.len() == self.len()).cloned();
        NullBuffer::union(of(&self.left).as_ref(), of(&self.right).as_ref())
    }

    /// Applies `exact` to each row that is not NULL.
    pub(super) fn try_each<L, R, O>(
        &self,
        exact: impl Fn(L::Native, R::Native) -> Option<O::Native>,
    ) -> Result<PrimitiveArray<O>, Failure>
    where
        L: ArrowPrimitiveType,
        R: ArrowPrimitiveType,
        O: ArrowPrimitiveType,
    {
        let left = self.left.as_primitive::<L>().values();
        let right = self.right.as_primitive::<R>().values();
        let nulls = self.nulls();
        let mut values = vec![O::Native::default(); self.len()];
        for (row, value) in values.iter_mut().enumerate() {
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                let a = left[row.min(left.len() - 1)];
                let b = right[row.min(right.len() - 1)];
                *value = exact(a, b).ok_or(Failure::Row(row))?;
            }
        }
        Ok(PrimitiveArray::new(values.into(), nulls))
    }

    /// Applies `quick` to every slot without a branch, so that the loop is vectorised. It gives a
    /// result and whether that is in doubt. If any is, `exact` decides.
    pub(super) fn quick_or_exact<T: ArrowPrimitiveType>(
        &self,
        quick: impl Fn(T::Native, T::Native) -> (T::Native, bool),
        exact: impl Fn(T::Native, T::Native) -> Option<T::Native>,
    ) -> Result<PrimitiveArray<T>, Failure> {
        let left: &[T::Native] = self.left.as_primitive::<T>().values();
        let right: &[T::Native] = self.right.as_primitive::<T>().values();
        let values = match (left, right) {
            (_, &[b]) => without_doubt(left.iter().map(|&a| quick(a, b))),
            (&[a], _) => without_doubt(right.iter().map(|&b| quick(a, b))),
            _ => without_doubt(left.iter().zip(right).map(|(&a, &b)| quick(a, b))),
        };
        match values {
            Some(values) => Ok(PrimitiveArray::new(values.into(), self.nulls())),
            None => self.try_each::<T, T, T>(exact),
        }
    }
}

#[inline]
fn without_doubt<N: Copy + Default>(
    results: impl ExactSizeIterator<Item = (N, bool)>,
) -> Option<Vec<N>> {
    let mut values = vec![N::default(); results.len()];
    let mut any_doubt = false;
    for (slot, (value, in_doubt)) in values.iter_mut().zip(results) {
        *slot = value;
        any_doubt |= in_doubt;
    }
    (!any_doubt).then_some(values)
}
