//! Queries built from parts, without writing a statement.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use datafusion::common::plan_datafusion_err;
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;
use skipstone_sql::{Binder, Output, Typed, parse_expression};

use super::full_text;
use crate::api::query::Source;
use crate::planner::{Planner, TABLE, field};
use crate::scan::{ROW_ID, ScanOptions, address_name, is_address, mentions_address};
use crate::{Dataset, FullTextQuery, Query, Result, SearchResult};

const SCORE: &str = "_score";

/// Chooses columns and rows of a table. The rows come in table order, unless another is asked for.
#[derive(Debug, Clone)]
#[must_use = "a scanner does nothing until its query is run"]
pub struct Scanner {
    pub(crate) dataset: Dataset,
    /// Each name, with the SQL that computes it unless it is a column's.
    columns: Option<Vec<(String, Option<String>)>>,
    with_row_id: bool,
    with_row_address: bool,
    filter: Option<String>,
    full_text_query: Option<FullTextQuery>,
    with_score: bool,
    order_by: Vec<ColumnOrdering>,
    offset: usize,
    limit: Option<usize>,
    interval: Option<RecordBatch>,
}

/// One key of an order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnOrdering {
    /// A column, or a struct's field as `parent.field`.
    pub column_name: String,
    /// Whether small values come first.
    pub ascending: bool,
    /// Whether NULL comes before the values.
    pub nulls_first: bool,
}

impl Dataset {
    /// A scanner of every column and row.
    pub fn scanner(&self) -> Scanner {
        Scanner {
            dataset: self.clone(),
            columns: None,
            with_row_id: false,
            with_row_address: false,
            filter: None,
            full_text_query: None,
            with_score: true,
            order_by: Vec::new(),
            offset: 0,
            limit: None,
            interval: None,
        }
    }

    /// How many rows match `filter`, which is what would follow WHERE.
    pub async fn count_rows(&self, filter: Option<&str>) -> Result<u64> {
        if filter.is_none() && self.table.is_pruned() {
            return Ok(self.table.rows());
        }
        let scanner =
            Scanner { columns: Some(Vec::new()), filter: filter.map(Into::into), ..self.scanner() };
        let add = |rows, batch: RecordBatch| async move { Ok(rows + batch.num_rows() as u64) };
        scanner.query()?.to_batches().await?.try_fold(0, add).await
    }
}

impl Scanner {
    /// Returns these columns, after any chosen before. Each is an exact name, or `parent.field`.
    pub fn columns(mut self, names: &[impl AsRef<str>]) -> Self {
        self.columns
            .get_or_insert_default()
            .extend(names.iter().map(|name| (name.as_ref().into(), None)));
        self
    }

    /// Returns the SQL expression `sql` as the column `name`, after any chosen before.
    pub fn computed(mut self, name: &str, sql: &str) -> Self {
        self.columns.get_or_insert_default().push((name.into(), Some(sql.into())));
        self
    }

    /// Whether to give each row its address by Lance's other name too, as `_rowid`.
    pub fn with_row_id(mut self, yes: bool) -> Self {
        self.with_row_id = yes;
        self
    }

    /// Whether to end each row with its address, as `_rowaddr`.
    pub fn with_row_address(mut self, yes: bool) -> Self {
        self.with_row_address = yes;
        self
    }

    /// Returns only the rows that match `filter`, which is what would follow WHERE.
    pub fn filter(mut self, filter: &str) -> Self {
        self.filter = Some(filter.into());
        self
    }

    /// Returns only the rows that match `query`, best first unless another order is asked for. Their
    /// score is the column `_score`, which a filter, an order and computed columns may name too.
    pub fn full_text_query(mut self, query: impl Into<FullTextQuery>) -> Self {
        let mut query = query.into();
        // One that is wrong fails when it is run.
        if query.check().is_ok() {
            full_text::name_columns(&mut query, &|| self.dataset.table.searchable_fields());
        }
        self.full_text_query = Some(query);
        self
    }

    /// Whether a full-text query adds `_score` where the columns do not name it, as is the default.
    pub fn with_score(mut self, yes: bool) -> Self {
        self.with_score = yes;
        self
    }

    /// Sorts the rows. Those that tie come in the order of their addresses.
    pub fn order_by(mut self, keys: impl IntoIterator<Item = ColumnOrdering>) -> Self {
        self.order_by = keys.into_iter().collect();
        self
    }

    /// Passes over this many rows first.
    pub fn offset(mut self, rows: usize) -> Self {
        self.offset = rows;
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
        let options = self.interval.as_ref().map(decode).transpose()?;
        Ok(self.query_with(options.unwrap_or_default()))
    }

    pub(crate) fn query_with(self, options: ScanOptions) -> Query {
        Query::new(&self.dataset.clone(), Source::Scanner(Box::new(self)), options)
    }

    /// The SQL in it.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        let computed = self.columns.iter().flatten().filter_map(|(_, sql)| sql.as_deref());
        computed.chain(self.filter.as_deref())
    }

    /// Whether every row comes, in table order.
    pub(crate) fn has_every_row(&self) -> bool {
        self.filter.is_none()
            && self.full_text_query.is_none()
            && self.order_by.is_empty()
            && self.offset == 0
            && self.limit.is_none()
    }

    /// The same columns of every row, and the addresses of the rows that it has.
    pub(super) fn split(self) -> (Self, Self) {
        let Self { columns, with_row_id, with_row_address, .. } = self.clone();
        let addresses = Self {
            columns: Some(Vec::new()),
            with_row_id: false,
            with_row_address: true,
            with_score: false,
            ..self
        };
        (Self { columns, with_row_id, with_row_address, ..addresses.dataset.scanner() }, addresses)
    }

    /// Whether its result has no column, so that no order could show.
    fn only_counts(&self) -> bool {
        let has_extras = self.with_score || self.with_row_id || self.with_row_address;
        !has_extras && self.columns.as_ref().is_some_and(Vec::is_empty)
    }

    fn needs_address(&self) -> bool {
        self.with_row_id
            || self.with_row_address
            || !self.order_by.is_empty()
            || self.full_text_query.is_some()
            || self.columns.iter().flatten().any(|(name, _)| is_address(name))
            || self.texts().any(mentions_address)
    }

    /// All that its plan depends on.
    pub(crate) fn text(&self) -> String {
        let Self {
            dataset: _,
            columns,
            with_row_id,
            with_row_address,
            filter,
            full_text_query,
            with_score,
            order_by,
            offset,
            limit,
            interval: _,
        } = self;
        let addresses = (with_row_id, with_row_address);
        let search = full_text_query.as_ref().map(|query| (query, with_score));
        format!("scanner {:?}", (columns, addresses, filter, search, order_by, offset, limit))
    }

    /// Its normalised plan, which is kept under `text`.
    pub(crate) fn plan(
        &self,
        planner: &Planner,
        text: Option<&str>,
    ) -> datafusion::error::Result<Arc<LogicalPlan>> {
        planner.query(text, |binder| self.bind(planner, binder))
    }

    fn bind(
        &self,
        planner: &Planner,
        binder: &mut Binder,
    ) -> datafusion::error::Result<LogicalPlan> {
        let has_address = self.needs_address();
        let mut rows = if has_address {
            planner.addressed_rows(binder, TABLE)?
        } else {
            binder.scan(TABLE, planner.source(false))?
        };
        let schema = self.dataset.table.schema();
        let mut columns = rows.outputs();
        let address = columns.last().cloned().filter(|_| has_address);

        let mut score = None;
        if let Some(query) = &self.full_text_query {
            query.check().map_err(|error| plan_datafusion_err!("{error}"))?;
            let bound =
                full_text::bind(query.clone(), &mut |name| field(binder, schema, &columns, name))?;
            let value = Typed { expr: bound.score, data_type: DataType::Float32 };
            rows = binder.filter_by(rows, bound.matches)?;
            rows = binder.with_column(rows, &address_name(SCORE, schema), value)?;
            score = rows.outputs().pop();
        }
        let named = |binder: &mut Binder, name: &str| match &score {
            Some(score) if score.name == name => Ok(score.value.clone()),
            _ => field(binder, schema, &columns, name),
        };
        if let Some(filter) = &self.filter {
            rows = binder.filter(rows, &parse_expression(filter)?)?;
        }
        let mut keys = Vec::new();
        for key in &self.order_by {
            keys.push(named(binder, &key.column_name)?.expr.sort(key.ascending, key.nulls_first));
        }
        if keys.is_empty() && !self.only_counts() {
            keys.extend(score.clone().map(|score| score.value.expr.sort(false, false)));
        }
        if !keys.is_empty() {
            keys.extend(address.clone().map(|address| address.value.expr.sort(true, false)));
            rows = rows.order_by(keys);
        }
        rows = rows.limit(self.offset, self.limit)?;

        let mut outputs = Vec::new();
        for (name, sql) in self.columns.iter().flatten() {
            let value = match sql {
                Some(sql) => binder.value(&parse_expression(sql)?, &rows)?,
                None => named(binder, name)?,
            };
            outputs.push(Output { name: name.clone(), value });
        }
        if self.columns.is_none() {
            columns.truncate(schema.fields().len());
            outputs = columns;
        }
        let id =
            address.clone().map(|address| Output { name: address_name(ROW_ID, schema), ..address });
        let extras =
            [(self.with_score, score), (self.with_row_id, id), (self.with_row_address, address)];
        for (is_wanted, output) in extras {
            let is_new = |new: &Output| outputs.iter().all(|old| old.name != new.name);
            outputs.extend(output.filter(|output| is_wanted && is_new(output)));
        }
        binder.finish(&rows, outputs)
    }
}
