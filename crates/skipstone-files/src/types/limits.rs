//! How wide and how deep a table's columns may be.

use arrow::datatypes::{DataType, Schema};

use crate::{Error, ErrorKind, Result};

const MOST_FIELDS: usize = 10_000;
const MOST_DEPTH: usize = 32;

/// Call this before anything that recurses over the types.
pub fn require_within_limits(schema: &Schema) -> Result<()> {
    let refuse = |message: String| Err(Error::new(ErrorKind::InvalidInput, message));
    let mut count = 0;
    for column in schema.fields() {
        let mut pending = vec![(column.data_type(), 0)];
        while let Some((data_type, depth)) = pending.pop() {
            if depth > MOST_DEPTH {
                let name = column.name();
                return refuse(format!(
                    "column `{name}` is past the limit of {MOST_DEPTH} levels of nesting"
                ));
            }
            match (data_type, super::item(data_type)) {
                (DataType::Struct(fields), _) => {
                    pending.extend(fields.iter().map(|field| (field.data_type(), depth + 1)));
                }
                (_, Some(item)) => pending.push((item.data_type(), depth + 1)),
                _ => count += 1,
            }
        }
    }
    match count {
        ..=MOST_FIELDS => Ok(()),
        _ => {
            refuse(format!("{count} columns and struct fields are past the limit of {MOST_FIELDS}"))
        }
    }
}
