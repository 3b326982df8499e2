//! Casts and arithmetic, planned and then run by DataFusion.

#![allow(clippy::unwrap_used, clippy::panic)]

mod cases;
mod hidden;
mod plans;
mod random;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::col;
use datafusion::prelude::SessionContext;
use skipstone_exact::{Typed, cast_array};

fn column(name: &str, data_type: &DataType) -> Typed {
    Typed { expr: col(name), data_type: data_type.clone() }
}

/// The values of `value` over columns named `a` and `b`, which must have the type it claims.
fn run(value: Typed, columns: &[&ArrayRef]) -> Result<ArrayRef> {
    thread_local!(static CONTEXT: SessionContext = SessionContext::new());
    let columns = ["a", "b"].into_iter().zip(columns.iter().copied().cloned());
    let batch = RecordBatch::try_from_iter(columns)?;
    let schema = DFSchema::try_from(batch.schema())?;
    let physical = CONTEXT.with(|context| context.create_physical_expr(value.expr, &schema))?;
    let values = physical.evaluate(&batch)?.into_array(batch.num_rows())?;
    assert_eq!(*values.data_type(), value.data_type);
    Ok(values)
}

fn parsed(texts: &[Option<&str>], data_type: &DataType) -> ArrayRef {
    let texts: ArrayRef = Arc::new(StringArray::from(texts.to_vec()));
    cast_array(&texts, data_type).unwrap()
}

fn printed(values: &ArrayRef) -> Vec<String> {
    let texts = cast_array(values, &DataType::Utf8).unwrap();
    texts.as_string::<i32>().iter().map(|text| text.unwrap_or("NULL").into()).collect()
}
