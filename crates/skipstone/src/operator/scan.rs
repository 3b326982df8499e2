//! A scan of a table, with the projections that stand directly on it.

use std::sync::Arc;

use arrow::compute::SortOptions;
use async_trait::async_trait;
use tokio::sync::OnceCell;

use super::{Estimate, Operator, Plan};
use crate::Result;
use crate::expr::TableExpr;
use crate::keys::KeyFilter;
use crate::pipeline::{Context, Pipeline};
use crate::scan::{Form, RowLimit, Scan, ScanOutput, ScanRequest, names_in_table_order};

pub(crate) struct ScanOperator {
    request: ScanRequest,
    pub(crate) output: ScanOutput,
    pub(crate) form: Form,
    searched: OnceCell<Arc<Scan>>,
}

impl ScanOperator {
    pub(crate) fn new(request: ScanRequest, output: ScanOutput) -> Self {
        Self { request, output, form: Form::Coded, searched: OnceCell::new() }
    }

    /// Loads the list of fragments, and fails if an adopted file has changed. Of a large table,
    /// the search chooses what to load.
    pub(crate) async fn open(&self) -> Result<()> {
        if self.request.table.is_pruned() {
            return Ok(());
        }
        self.request.table.snapshot(&self.request.io).await?.check_adopted_files().await
    }

    /// Searches the indexes, the first time. Subqueries that have run by then count as literals.
    pub(crate) async fn searched(&self, context: &Arc<Context>) -> Result<&Arc<Scan>> {
        self.searched_for(None, context).await
    }

    /// As [`Self::searched`], for a reader that may want only the first rows in an `order`.
    pub(super) async fn searched_for(
        &self,
        order: Option<&(TableExpr, SortOptions)>,
        context: &Arc<Context>,
    ) -> Result<&Arc<Scan>> {
        let search = || {
            let request = ScanRequest { order: order.cloned(), ..self.request.clone() };
            let search = request.search(self.output.schema.clone(), context.clone());
            Box::pin(async { search.await.map(Arc::new) })
        };
        self.searched.get_or_try_init(search).await
    }

    /// Whether a sink may choose which of its rows to read.
    pub(super) fn may_skip(&self) -> bool {
        self.request.row_limit.is_all() && !self.request.options.ignore_indexes
    }

    /// Those of `filters` that it can use, on the table's columns.
    pub(super) fn on_table(&self, filters: &[KeyFilter]) -> Vec<KeyFilter> {
        KeyFilter::through(filters, |column| self.output.source(column).filter(|_| self.may_skip()))
    }
}

#[async_trait]
impl Operator for ScanOperator {
    fn describe(&self) -> Option<String> {
        let columns = names_in_table_order(&self.output.schema, &self.request.table);
        let mut text = format!("Scan: columns=[{}]", columns.join(", "));
        text.extend(self.request.filter.text().map(|filter| format!(", filter={filter}")));
        let computed: Vec<_> =
            self.output.projections.iter().flat_map(|it| it.computed()).collect();
        if !computed.is_empty() {
            text += &format!(", computes=[{}]", computed.join(", "));
        }
        Some(text)
    }

    fn inputs(&self) -> Vec<&Plan> {
        Vec::new()
    }

    async fn estimate(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        let rows = self.searched(context).await?.estimate(&self.on_table(filters)).await?;
        let unfiltered = self.request.table.rows() as f64;
        Ok(Estimate { rows: self.request.row_limit.estimate(rows), unfiltered })
    }

    async fn start(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let scan = self.searched(context).await?;
        let rows = scan.rows(&self.output.columns, self.form, &self.on_table(filters)).await?;
        Ok(self.output.project(rows))
    }

    fn take_limit(&mut self, limit: RowLimit) -> bool {
        self.request.row_limit = self.request.row_limit.then(limit);
        true
    }

    fn is_light(&self) -> bool {
        true
    }
}
