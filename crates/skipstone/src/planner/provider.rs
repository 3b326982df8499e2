//! A table as DataFusion plans with it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{ScanArgs, ScanResult, Session, TableProvider};
use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use skipstone_table::Table;

use crate::error::to_datafusion;
use crate::filter::Filter;
use crate::operator::{Operator, ScanExec};
use crate::scan::{self, RowLimit, Scan, ScanOptions};

/// What one query tells its scans, and what they tell it.
#[derive(Debug)]
pub(crate) struct QueryContext {
    options: ScanOptions,
    scans: Mutex<Vec<Arc<Scan>>>,
    reservations: Mutex<Vec<MemoryReservation>>,
    /// The rows of the largest table named. With no scan, the planner has ruled them all out.
    pub(crate) rows_named: AtomicU64,
}

impl QueryContext {
    pub(super) fn new(options: ScanOptions) -> Self {
        Self {
            options,
            scans: Mutex::default(),
            reservations: Mutex::default(),
            rows_named: AtomicU64::new(0),
        }
    }

    /// Keeps `reservation` until the statement ends.
    pub(super) fn hold(&self, reservation: Option<MemoryReservation>) {
        self.reservations.lock().unwrap_or_else(PoisonError::into_inner).extend(reservation);
    }

    pub(crate) fn scans(&self) -> Vec<Arc<Scan>> {
        self.scans.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[derive(Debug)]
pub(super) struct Provider {
    table: Table,
    query: Arc<QueryContext>,
    schema: SchemaRef,
}

impl Provider {
    pub(super) fn new(table: &Table, query: &Arc<QueryContext>, with_address: bool) -> Self {
        query.rows_named.fetch_max(table.rows(), Relaxed);
        let schema =
            if with_address { scan::with_address(table.schema()) } else { table.schema().clone() };
        Self { table: table.clone(), query: query.clone(), schema }
    }

    pub(super) fn uses_indexes(&self) -> bool {
        !self.query.options.ignore_indexes
    }

    /// Searches the indexes.
    pub(super) async fn plan(
        &self,
        state: &dyn Session,
        columns: Vec<usize>,
        filters: &[Expr],
        row_limit: RowLimit,
    ) -> Result<Arc<Scan>> {
        let (schema, options) = (&self.schema, &self.query.options);
        let filter = Filter::new(state, schema, filters)?;
        let scan = Scan::plan(&self.table, schema, columns, filter, row_limit, options).await;
        scan.map(Arc::new).map_err(to_datafusion)
    }

    /// Tells `explain` of a scan that will be run.
    pub(super) fn record(&self, scan: &Arc<Scan>) {
        self.query.scans.lock().unwrap_or_else(PoisonError::into_inner).push(scan.clone());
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

    /// The scan runs whole filters, whether or not an index understands them.
    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Exact; filters.len()])
    }

    fn supports_skip_pushdown(&self) -> bool {
        true
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let args = ScanArgs::default()
            .with_projection(projection)
            .with_filters(Some(filters))
            .with_limit(limit);
        Ok(self.scan_with_args(state, args).await?.into_inner())
    }

    async fn scan_with_args<'a>(
        &self,
        state: &dyn Session,
        args: ScanArgs<'a>,
    ) -> Result<ScanResult> {
        let schema = &self.schema;
        let columns =
            args.projection().map_or_else(|| (0..schema.fields().len()).collect(), <[_]>::to_vec);
        let row_limit = RowLimit {
            offset: args.skip().unwrap_or(0) as u64,
            limit: args.limit().map(|rows| rows as u64),
        };
        let scan = self.plan(state, columns, args.filters().unwrap_or_default(), row_limit).await?;
        self.record(&scan);
        Ok(ScanExec::of(Operator::Rows(scan, Vec::new())).into())
    }
}
