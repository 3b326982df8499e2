//! The structure of a pickled pyarrow expression.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// An expression pickles as an Arrow file whose schema's metadata lists its nodes in prefix order.
/// The keys repeat, and pyarrow shows only one of each.
#[pyfunction]
pub(crate) fn expression_tokens(file: &[u8]) -> PyResult<Vec<(String, String)>> {
    let tokens = || {
        let (rest, tail) = file.split_last_chunk()?;
        let start = rest.len().checked_sub(arrow::ipc::reader::read_footer_length(*tail).ok()?)?;
        let pairs = arrow::ipc::root_as_footer(&rest[start..]).ok()?.schema()?.custom_metadata()?;
        pairs
            .iter()
            .map(|pair| Some((pair.key()?.into(), pair.value()?.into())))
            .collect::<Option<_>>()
    };
    tokens().ok_or_else(|| PyValueError::new_err("not a pickled expression"))
}
