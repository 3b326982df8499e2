//! Zones in the four-field shape, for readers that look only at the bounds.

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use skipstone_index::key::{Key, KeyType};

use super::{ColumnZones, may_hold_nan};
use crate::{Error, ErrorKind, Result};

impl ColumnZones {
    pub(super) fn legacy(&self) -> Result<RecordBatch> {
        let (least, greatest) = self.extremes();
        let min = self.or_extreme(self.bounds(|zone| &zone.min)?, least)?;
        let mut max = self.or_extreme(self.bounds(|zone| &zone.max)?, greatest)?;
        if let Some(nans) = self.key_type.positive_nans() {
            let quiet = Key::Narrow(nans.start().midpoint(*nans.end()));
            let marked: Vec<_> = self.zones.iter().map(may_hold_nan).collect();
            let nans = self.values(marked.iter().map(|_| Some(&quiet)))?;
            max = zip(&marked.into(), &nans, &max)?;
        }
        Ok(RecordBatch::try_from_iter_with_nullable([
            ("min", min, true),
            ("max", max, true),
            ("null_count", self.counts(|zone| zone.nulls), true),
            ("nan_count", self.counts(|zone| zone.nans.count()), true),
        ])?)
    }

    /// A legacy reader takes a NULL bound for a zone without values, and would skip it.
    fn or_extreme(&self, bounds: ArrayRef, extreme: Option<ScalarValue>) -> Result<ArrayRef> {
        let is_missing = |row| bounds.is_null(row) && self.zones[row].may_hold_ordinary();
        let missing: Vec<_> = (0..bounds.len()).map(is_missing).collect();
        if self.key_type == KeyType::Unordered || !missing.contains(&true) {
            return Ok(bounds);
        }
        let Some(extreme) = extreme.and_then(|extreme| extreme.to_scalar().ok()) else {
            let message = "a zone lacks a bound, which the legacy shape cannot express";
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        Ok(zip(&missing.into(), &extreme, &bounds)?)
    }

    /// The least and greatest ordinary value of the type, where it has them.
    fn extremes(&self) -> (Option<ScalarValue>, Option<ScalarValue>) {
        let value = |key| {
            let values = self.values([Some(&key)].into_iter()).ok()?;
            ScalarValue::try_from_array(&values, 0).ok()
        };
        if let Some(nans) = self.key_type.positive_nans() {
            let infinity = nans.start() - 1;
            return (value(Key::Narrow(!infinity)), value(Key::Narrow(infinity)));
        }
        let empty = || value(Key::Bytes(Vec::new()));
        match (&self.value_type, self.key_type) {
            (DataType::Boolean, _) => (Some(false.into()), Some(true.into())),
            (DataType::FixedSizeBinary(size), _) => {
                (empty(), value(Key::Bytes(vec![u8::MAX; *size as usize])))
            }
            (_, KeyType::Text | KeyType::Binary) => (empty(), None),
            (DataType::Decimal32(digits, _) | DataType::Decimal64(digits, _), _) => {
                let most = 10_i64.saturating_pow((*digits).into()) - 1;
                (value(Key::Narrow(-most)), value(Key::Narrow(most)))
            }
            (other, _) => (ScalarValue::min(other), ScalarValue::max(other)),
        }
    }
}
