//! The tables of a statement, as its logical plan names them.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, TableProviderFilterPushDown, TableSource};
use skipstone_table::Table;

use crate::pipeline::Stored;
use crate::scan::with_address;

/// What a name in SQL can stand for.
#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "nearly all are tables")]
pub(crate) enum Named {
    Table(Table),
    Rows(Arc<StoredRows>),
}

impl Named {
    /// Whether it is that very version of that table.
    pub(crate) fn is(&self, table: &Table) -> bool {
        matches!(self, Self::Table(ours)
            if ours.commit_id() == table.commit_id() && ours.store().uri() == table.store().uri())
    }
}

pub(crate) fn scans_table(node: &LogicalPlan) -> bool {
    matches!(node, LogicalPlan::TableScan(scan) if scan.source.is::<TableSlot>())
}

/// One of the planner's tables. It holds no version, so that a plan can serve any.
#[derive(Debug)]
pub(super) struct TableSlot {
    pub(super) slot: usize,
    pub(super) schema: SchemaRef,
    /// Whether this is the scan that a given interval is for.
    pub(super) takes_interval: bool,
    /// Whether its last column is the address.
    pub(super) has_address: bool,
}

impl TableSlot {
    /// With a column for the address.
    pub(super) fn addressed(&self) -> Self {
        Self { schema: with_address(&self.schema), has_address: true, ..*self }
    }
}

impl TableSource for TableSlot {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The scan runs whole filters, whether or not an index understands them.
    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Exact; filters.len()])
    }
}

/// Rows that are the same each time that they are read.
#[derive(Debug)]
pub(crate) struct StoredRows {
    pub(super) rows: Arc<Stored>,
    pub(super) schema: SchemaRef,
}

impl TableSource for StoredRows {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
