//! A table that has adopted a Delta or an Iceberg table has that one's rows, and no others.

use super::{Change, Operation};
use crate::{Error, ErrorKind, Result, Table};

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
    /// Fails unless it leaves the rows of `base` to their owner.
    pub(super) fn respect_owner(&self, read: Option<&Table>, base: &Table) -> Result<()> {
        use Operation::*;
        match self.operation {
            Optimize | Index | Configure => Ok(()),
            Restore if read.and_then(Table::source) == base.source() => Ok(()),
            _ if self.source_table.is_some() => Ok(()),
            _ => base.require_own_rows(),
        }
    }
}
