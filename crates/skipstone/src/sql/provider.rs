//! A table as DataFusion plans with it.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use skipstone_table::Table;

use super::exec::ScanExec;
use super::external;
use crate::filter::Filter;
use crate::scan::{self, Scan, ScanOptions};

/// What one query tells its scans, and what they tell it.
#[derive(Debug)]
pub(crate) struct QueryContext {
    options: ScanOptions,
    scans: Mutex<Vec<Arc<Scan>>>,
}

impl QueryContext {
    pub(super) fn new(options: ScanOptions) -> Self {
        Self { options, scans: Mutex::default() }
    }

    pub(crate) fn scans(&self) -> Vec<Arc<Scan>> {
        self.scans.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn add(&self, scan: Arc<Scan>) {
        self.scans.lock().unwrap_or_else(PoisonError::into_inner).push(scan);
    }
}

#[derive(Debug)]
pub(super) struct Provider {
    table: Table,
    query: Arc<QueryContext>,
    schema: SchemaRef,
}

impl Provider {
    pub(super) fn new(
        table: &Table,
        query: &Arc<QueryContext>,
        with_address: bool,
    ) -> Result<Self> {
        let schema = match with_address {
            true => scan::with_address(table.schema()).map_err(external)?,
            false => table.schema().clone(),
        };
        Ok(Self { table: table.clone(), query: query.clone(), schema })
    }
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// The scan runs whole filters, whether or not an index understands them. It cannot run a
    /// subquery, and a conjunct that can fail must not move ahead of one that stays behind.
    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        let mut overtakes = false;
        let mut support = Vec::new();
        for filter in filters {
            let stays = filter.exists(|expr| Ok(needs_a_plan(expr)))?
                || overtakes && filter.exists(|expr| Ok(can_fail(expr)))?;
            overtakes |= stays;
            support.push(match stays {
                true => TableProviderFilterPushDown::Unsupported,
                false => TableProviderFilterPushDown::Exact,
            });
        }
        Ok(support)
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (query, schema) = (&self.query, &self.schema);
        let columns =
            projection.map_or_else(|| (0..schema.fields().len()).collect(), <[_]>::to_vec);
        let filter = Filter::new(state, schema, filters)?;
        let scan = Scan::plan(&self.table, schema, columns, filter, limit, &query.options).await;
        let scan = Arc::new(scan.map_err(external)?);
        query.add(scan.clone());
        Ok(Arc::new(ScanExec::new(scan)))
    }
}

fn needs_a_plan(expr: &Expr) -> bool {
    use Expr::*;
    matches!(
        expr,
        ScalarSubquery(_) | Exists(_) | InSubquery(_) | SetComparison(_) | OuterReferenceColumn(..)
    )
}

fn can_fail(expr: &Expr) -> bool {
    use Expr::*;
    match expr {
        BinaryExpr(binary) => !binary.op.is_logic_operator() && binary.op.negate().is_none(),
        Column(_) | Literal(..) | Not(_) | IsNull(_) | IsNotNull(_) | Between(_) | InList(_) => {
            false
        }
        _ => true,
    }
}
