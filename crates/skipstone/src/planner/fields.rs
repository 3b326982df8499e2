//! Columns and struct fields by their exact names, as the APIs give them.

use arrow::datatypes::Schema;
use skipstone_sql::ast::Ident;
use skipstone_sql::{Binder, Output, Typed};
use skipstone_table::FieldPath;

use crate::error::to_datafusion;
use crate::scan::is_address;

/// The values of the column or struct field called `name`. The `columns` are those of `schema`,
/// and then perhaps the address.
pub(crate) fn field(
    binder: &mut Binder,
    schema: &Schema,
    columns: &[Output],
    name: &str,
) -> datafusion::error::Result<Typed> {
    let path = match (FieldPath::find(schema, name), columns.get(schema.fields().len())) {
        (Err(_), Some(address)) if is_address(name) => return Ok(address.value.clone()),
        (path, _) => path.map_err(to_datafusion)?,
    };
    let mut value = columns[path.column].value.clone();
    for field in path.fields(schema).skip(1) {
        value = binder.field(value, &Ident::with_quote('"', field.name()))?;
    }
    Ok(value)
}
