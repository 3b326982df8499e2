//! The column of row addresses.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use skipstone_mask::{FragmentId, IndexExprResult, RowAddrMask, RowSet};

const ROW_ADDRESS: &str = "_rowaddr";

/// Lance's name for it, where row ids are not stable.
pub(crate) const ROW_ID: &str = "_rowid";

pub(crate) fn is_address(name: &str) -> bool {
    [ROW_ADDRESS, ROW_ID].contains(&name)
}

/// Whether `sql` may name it.
pub(crate) fn mentions_address(sql: &str) -> bool {
    let mut words = sql.split(|letter: char| letter != '_' && !letter.is_alphanumeric());
    words.any(|word| word.starts_with('_') && is_address(&word.to_ascii_lowercase()))
}

/// All the rows of some fragments, and no other.
pub(crate) fn whole_fragments(ids: &[FragmentId]) -> IndexExprResult {
    IndexExprResult::exact(RowAddrMask::allow(ids.iter().map(|&id| (id, RowSet::full())).collect()))
}

/// What the column of addresses is called beside those of `schema`, which may have its `usual` name.
pub(crate) fn address_name(usual: &str, schema: &Schema) -> String {
    let mut name = String::from(usual);
    while schema.fields().find(&name).is_some() {
        name.push('_');
    }
    name
}

/// `schema` with one more column, for each row's address.
pub(crate) fn with_address(schema: &Schema) -> SchemaRef {
    let address = Arc::new(Field::new(address_name(ROW_ADDRESS, schema), DataType::UInt64, false));
    let fields: Vec<_> = schema.fields().iter().cloned().chain([address]).collect();
    Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
}
