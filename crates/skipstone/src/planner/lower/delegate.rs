//! The nodes that DataFusion's operators run.

use std::sync::Arc;

use datafusion::common::{DFSchema, Result, internal_err};
use datafusion::logical_expr::{self as logical, Expr, LogicalPlan};
use datafusion::physical_expr::create_physical_expr;
use datafusion::physical_plan::joins::AsOfMatchExpr;
use datafusion::physical_plan::unnest::ListUnnest;

use super::expr::{Columns, Needed};
use super::{Lowering, nullable, pick};
use crate::expr::ExprRef;
use crate::operator::{AsOfJoin, Plan, Unnest};

/// The columns of `input` that are `needed` or that `exprs` read, and their schema.
fn narrowed<'e>(
    input: &LogicalPlan,
    needed: impl Iterator<Item = usize>,
    exprs: impl IntoIterator<Item = &'e Expr>,
) -> Result<(Needed, DFSchema)> {
    let columns = Columns::of(input.schema());
    let read = Needed::new(columns.read_by(exprs)?.iter().copied().chain(needed).collect());
    let schema = columns.narrowed(&read)?;
    Ok((read, schema))
}

impl Lowering<'_> {
    /// The elements of each list take its place.
    pub(super) fn unnest(&mut self, node: &logical::Unnest, needed: &[usize]) -> Result<Plan> {
        let width = node.input.schema().fields().len();
        if !node.dependency_indices.iter().copied().eq(0..width) {
            return internal_err!("the binder unnests only lists, and each of them once");
        }
        let lists = node.list_type_columns.iter();
        let read =
            Needed::new(lists.clone().map(|list| list.0).chain(needed.iter().copied()).collect());
        let list = |(column, list): &(usize, logical::ColumnUnnestList)| ListUnnest {
            index_in_input_schema: read.place(*column),
            depth: list.depth,
        };
        let unnest = Unnest {
            input: self.input(&node.input, &read)?,
            lists: lists.map(list).collect(),
            options: node.options.clone(),
            schema: nullable(&node.schema, &read),
        };
        Ok(pick(Arc::new(unnest), read.len(), read.places(needed)))
    }

    pub(super) fn as_of_join(
        &mut self,
        node: &logical::AsOfJoin,
        needed: &[usize],
    ) -> Result<Plan> {
        let width = node.left.schema().fields().len();
        let nearest = &node.match_condition;
        let of_left = needed.iter().copied().filter(|&column| column < width);
        let of_right = needed.iter().filter_map(|column| column.checked_sub(width));
        let left_keys = node.on.iter().map(|key| &key.0).chain([&nearest.left]);
        let right_keys = node.on.iter().map(|key| &key.1).chain([&nearest.right]);
        let (left, left_schema) = narrowed(&node.left, of_left, left_keys)?;
        let (right, right_schema) = narrowed(&node.right, of_right, right_keys)?;

        let mut pair = |left: &Expr, right: &Expr| {
            Result::<_>::Ok((self.on(left, &left_schema)?, self.on(right, &right_schema)?))
        };
        let keys = node.on.iter().map(|(left, right)| pair(left, right)).collect::<Result<_>>()?;
        let (earlier, later) = pair(&nearest.left, &nearest.right)?;
        let join = AsOfJoin {
            sides: [self.input(&node.left, &left)?, self.input(&node.right, &right)?],
            keys,
            nearest: AsOfMatchExpr::new(earlier, nearest.op, later),
        };
        let given = left.iter().copied().chain(right.iter().map(|column| column + width));
        let given = Needed::new(given.collect());
        Ok(pick(Arc::new(join), given.len(), given.places(needed)))
    }

    fn on(&mut self, expr: &Expr, schema: &DFSchema) -> Result<ExprRef> {
        create_physical_expr(expr, schema, self.props(), &self.subqueries_of(expr)?)
    }
}
