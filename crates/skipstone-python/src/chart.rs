//! A picture of a column's zones.

use pyo3::prelude::*;
use pyo3_arrow::PyRecordBatch;
use skipstone::ZoneChart;

use crate::runtime::raise;

#[pyclass(frozen)]
pub(crate) struct Chart(pub(crate) ZoneChart);

#[pymethods]
impl Chart {
    fn text(&self) -> String {
        self.0.to_string()
    }

    fn svg(&self) -> String {
        self.0.to_svg()
    }

    fn table(&self) -> PyResult<PyRecordBatch> {
        self.0.to_table().map(Into::into).map_err(raise)
    }
}
