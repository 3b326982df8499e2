//! Whether a change may land on what is there: a view, a dropped table, or one whose source owns its rows.

use super::{Change, Operation, already_exists};
use crate::table::not_a_table;
use crate::{Error, ErrorKind, Result, Store, Table};

impl Table {
    /// Fails if a source table owns its rows.
    pub fn require_own_rows(&self) -> Result<()> {
        let Some(source) = self.source() else { return Ok(()) };
        let message = format!(
            "cannot change the rows or columns of `{}`, which belong to the {} table `{}`: change \
             that with its own writer and `refresh`, or `load` it into a new table",
            self.store.uri(),
            source.format,
            source.location
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}

impl Change {
    /// Fails unless the `latest` version is still of the kind that it has `read`.
    pub(super) async fn require_standing(
        &self,
        store: &Store,
        read: Option<&Table>,
        latest: Option<&Table>,
    ) -> Result<()> {
        let Some(latest) = latest else { return Ok(()) };
        match self.operation {
            Operation::Transaction => Ok(()),
            Operation::Restore => latest.require_table(),
            Operation::Undrop if latest.is_dropped() => Ok(()),
            Operation::Undrop => Err(already_exists(store.uri())),
            _ if latest.is_dropped() && read.is_some() => Err(not_a_table(store).await),
            _ if latest.is_dropped() => Ok(()),
            _ => latest.require_table(),
        }
    }

    /// Fails unless it leaves the rows of `base` to their owner.
    pub(super) fn respect_owner(&self, read: Option<&Table>, base: &Table) -> Result<()> {
        use Operation::*;
        match self.operation {
            Optimize | Index | Configure | Transaction => Ok(()),
            Restore if read.and_then(Table::source) == base.source() => Ok(()),
            _ if self.source_table.is_some() => Ok(()),
            _ => base.require_own_rows(),
        }
    }
}
