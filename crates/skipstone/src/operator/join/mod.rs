//! Joins. Which side is built, and in what order, is decided as they run: from the indexes'
//! intervals at first, and then from the rows that each built side turns out to have.

mod inner;
mod order;
mod outer;
mod transfer;

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use super::{Estimate, Input, Plan};
use crate::Result;
use crate::expr::{TableExpr, describe};
use crate::keys::KeyFilter;
use crate::pipeline::{Context, Pipeline};
use crate::sink::join::Build;
pub(crate) use inner::InnerJoin;
pub(crate) use outer::OuterJoin;

/// What is joined, and on what. Columns are numbered through all relations.
pub(crate) struct Joined {
    pub(crate) relations: Vec<Relation>,
    /// Any column may be NULL.
    pub(crate) schema: SchemaRef,
    pub(crate) equalities: Vec<Equality>,
    /// In the order in which they must run, since one may guard those after it.
    pub(crate) conditions: Vec<Condition>,
    pub(crate) outputs: Vec<usize>,
}

pub(crate) struct Relation {
    pub(crate) input: Input,
    pub(crate) columns: Range<usize>,
}

/// Two columns of one type, in different relations.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Equality {
    pub(crate) columns: [usize; 2],
    pub(crate) nulls_match: bool,
}

impl Equality {
    /// The column that it makes equal to `column`.
    fn other(&self, column: usize) -> Option<usize> {
        let nth = self.columns.iter().position(|&own| own == column)?;
        Some(self.columns[1 - nth])
    }
}

pub(crate) struct Condition {
    pub(crate) expr: TableExpr,
    /// The relations that must be joined before it runs.
    pub(crate) after: Vec<usize>,
}

/// A relation whose rows have been read.
struct Built {
    relation: usize,
    rows: Build,
    /// Of the rows that it would have without any filter.
    share: f64,
}

impl Joined {
    /// The relation that has `column`.
    fn owner(&self, column: usize) -> usize {
        self.relations.partition_point(|relation| relation.columns.end <= column)
    }

    fn inputs(&self) -> Vec<&Plan> {
        self.relations.iter().map(|relation| &relation.input.plan).collect()
    }

    fn describe(&self, kind: &str) -> String {
        let equality = |equality: &Equality| {
            let [left, right] = equality.columns.map(|column| self.schema.field(column).name());
            let operator = if equality.nulls_match { "IS NOT DISTINCT FROM" } else { "=" };
            format!("{left} {operator} {right}")
        };
        let keys: Vec<_> = self.equalities.iter().map(equality).collect();
        let conditions: Vec<_> = self.conditions.iter().map(|it| describe(&it.expr.expr)).collect();
        format!("{kind} join: keys=[{}], conditions=[{}]", keys.join(", "), conditions.join(", "))
    }

    async fn estimate(
        &self,
        relation: usize,
        filters: &[KeyFilter],
        context: &Arc<Context>,
    ) -> Result<Estimate> {
        self.relations[relation].input.plan.estimate(filters, context).await
    }

    async fn build(
        &self,
        relation: usize,
        filters: &[KeyFilter],
        estimate: Estimate,
        context: &Arc<Context>,
    ) -> Result<Built> {
        let Input { plan, schema } = &self.relations[relation].input;
        let rows = Build::collect(plan.start(filters, context).await?, schema, context).await?;
        let share = Estimate { rows: rows.rows() as f64, ..estimate }.share();
        Ok(Built { relation, rows, share })
    }

    /// The rows of `relation`, with the columns of the others absent.
    async fn stream(
        &self,
        relation: usize,
        filters: &[KeyFilter],
        context: &Arc<Context>,
    ) -> Result<Pipeline> {
        let Relation { input, columns } = &self.relations[relation];
        let places = Vec::from_iter(columns.clone());
        let width = self.schema.fields().len();
        let rows = input.plan.start(filters, context).await?;
        Ok(rows.map(move |chunk| Ok(chunk.placed(&places, width))))
    }

    fn output(&self, rows: Pipeline) -> Pipeline {
        let outputs = self.outputs.clone();
        rows.map(move |chunk| Ok(chunk.pick(&outputs)))
    }

    /// For each column, whether it is one of the outputs.
    fn is_output(&self) -> Vec<bool> {
        let mut is_output = vec![false; self.schema.fields().len()];
        self.outputs.iter().for_each(|&column| is_output[column] = true);
        is_output
    }
}
