//! Queries built from parts, without writing a statement.

use arrow::array::RecordBatch;
use datafusion::common::Column;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan};
use futures::TryStreamExt;

use crate::query::Source;
use crate::{Dataset, Query, Result, SearchResult, sql};

/// Chooses columns and rows of a table. The rows come in table order.
#[derive(Debug, Clone)]
#[must_use = "a scanner does nothing until its query is run"]
pub struct Scanner {
    dataset: Dataset,
    columns: Option<Vec<String>>,
    filter: Option<String>,
    limit: Option<usize>,
    interval: Option<RecordBatch>,
}

impl Dataset {
    /// A scanner of every column and row.
    pub fn scanner(&self) -> Scanner {
        Scanner { dataset: self.clone(), columns: None, filter: None, limit: None, interval: None }
    }

    /// How many rows match `filter`, which is what would follow WHERE.
    pub async fn count_rows(&self, filter: Option<&str>) -> Result<u64> {
        let scanner =
            Scanner { columns: Some(Vec::new()), filter: filter.map(Into::into), ..self.scanner() };
        let add = |rows, batch: RecordBatch| async move { Ok(rows + batch.num_rows() as u64) };
        scanner.query()?.to_batches().await?.try_fold(0, add).await
    }
}

impl Scanner {
    /// Returns only these columns, named exactly.
    pub fn columns(mut self, names: &[impl AsRef<str>]) -> Self {
        self.columns = Some(names.iter().map(|name| name.as_ref().into()).collect());
        self
    }

    /// Returns only the rows that match `filter`, which is what would follow WHERE.
    pub fn filter(mut self, filter: &str) -> Self {
        self.filter = Some(filter.into());
        self
    }

    /// Returns at most this many rows.
    pub fn limit(mut self, rows: usize) -> Self {
        self.limit = Some(rows);
        self
    }

    /// Uses what [`SearchResult::to_arrow`] gave for this filter and version, and does not search.
    pub fn interval(mut self, batch: RecordBatch) -> Self {
        self.interval = Some(batch);
        self
    }

    /// The query, to run or explain. It fails if the interval is damaged or is not this scan's.
    pub fn query(self) -> Result<Query> {
        let filter = self.filter.as_deref().unwrap_or_default();
        let decode = |batch| SearchResult::decode(batch, &self.dataset, filter);
        let options = self.interval.as_ref().map(decode).transpose()?.unwrap_or_default();
        Ok(Query::new(&self.dataset.clone(), Source::Scanner(Box::new(self)), options))
    }

    pub(crate) fn logical_plan(&self, state: &SessionState) -> Result<LogicalPlan> {
        let build = || {
            let mut plan = sql::whole_table(&self.dataset.table)?;
            if let Some(filter) = &self.filter {
                let filter = state.create_logical_expr(filter, plan.schema())?;
                plan = plan.filter(filter)?;
            }
            if let Some(names) = &self.columns {
                plan = plan.project(
                    names.iter().map(|name| Expr::Column(Column::new_unqualified(name))),
                )?;
            }
            plan.limit(0, self.limit)?.build()
        };
        build().map_err(sql::error)
    }
}
