//! The result of a search.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt64Array};
use pyo3::prelude::*;
use pyo3_arrow::PyRecordBatch;
use skipstone::SearchResult;
use skipstone::mask::RowAddrMask;

use crate::runtime::raise;

#[pyclass(frozen)]
pub(crate) struct Found(pub(crate) SearchResult);

#[pymethods]
impl Found {
    fn addresses(&self, py: Python, certain: bool) -> PyResult<PyRecordBatch> {
        let addresses = py.detach(|| {
            if certain {
                UInt64Array::from_iter_values(self.0.certain())
            } else {
                UInt64Array::from_iter_values(self.0.candidates())
            }
        });
        RecordBatch::try_from_iter([("address", Arc::new(addresses) as _)])
            .map(Into::into)
            .map_err(raise)
    }

    /// The wire form of each part, with how many rows it has at least and at most.
    fn split(&self, py: Python, count: usize) -> PyResult<Vec<(PyRecordBatch, u64, u64)>> {
        let len = |rows: &RowAddrMask| rows.allow_list().map_or(0, |rows| rows.len());
        let part = |part: SearchResult| {
            Ok((
                part.to_arrow()?.into(),
                len(part.interval().lower()),
                len(part.interval().upper()),
            ))
        };
        py.detach(|| self.0.split(count))
            .into_iter()
            .map(part)
            .collect::<skipstone::Result<_>>()
            .map_err(raise)
    }

    fn to_arrow(&self) -> PyResult<PyRecordBatch> {
        self.0.to_arrow().map(Into::into).map_err(raise)
    }
}
