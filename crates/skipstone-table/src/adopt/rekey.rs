//! Carrying a table's indexes over when adopting widens a column so that its keys change.

use crate::commit::Change;
use crate::harvest::Harvest;
use crate::{Result, Table, indexes};

/// Adds to `change` what the older fragments of `base` need under its columns. Their zones are
/// converted, and only a secondary index on such a column has to read it again.
pub(crate) async fn rekey(base: &Table, change: &mut Change) -> Result<()> {
    let columns = change.columns.rekeyed_since(&base.manifest.columns);
    if columns.is_empty() {
        return Ok(());
    }
    Harvest::new(&base.store, change).absorb_all(base).await?;
    indexes::build_again(base, change, &columns).await
}
