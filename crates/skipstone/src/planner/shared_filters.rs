//! Keeps out of a shared WITH query the rows that none of its readers wants.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, Result};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Expr, Filter, LogicalPlan, MaterializedCte, MaterializedCtePlan, Operator,
};

/// What a reader asks of each column, by its place.
type Tests = BTreeMap<usize, Expr>;

/// Filters in `plan` must have been pushed down, and the new ones are still to be.
pub(super) fn filter_shared(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    plan.transform_down(|node| {
        let LogicalPlan::MaterializedCte(MaterializedCtePlan::Cte(shared)) = &node else {
            return Ok(Transformed::no(node));
        };
        let readers = readers(shared)?;
        let of_any_reader = |column: &usize| {
            let tests: Option<Vec<_>> = readers.iter().map(|it| it.get(column).cloned()).collect();
            tests?.into_iter().reduce(Expr::or)
        };
        let columns = readers.first().into_iter().flat_map(Tests::keys);
        let Some(wanted) = columns.filter_map(of_any_reader).reduce(Expr::and) else {
            return Ok(Transformed::no(node));
        };
        let cte = Arc::new(LogicalPlan::Filter(Filter::try_new(wanted, shared.cte.clone())?));
        let filtered = MaterializedCtePlan::Cte(MaterializedCte { cte, ..shared.clone() });
        Ok(Transformed::yes(LogicalPlan::MaterializedCte(filtered)))
    })
}

fn readers(shared: &MaterializedCte) -> Result<Vec<Tests>> {
    let is_reader = |node: &LogicalPlan| matches!(node, LogicalPlan::MaterializedCte(MaterializedCtePlan::Scan(it)) if it.id == shared.id);
    let mut readers = Vec::new();
    let mut filtered = 0;
    shared.continuation.apply_with_subqueries(|node| {
        match node {
            LogicalPlan::Filter(filter) if is_reader(&filter.input) => {
                readers.push(tests(filter, shared.cte.schema())?);
                filtered += 1;
            }
            // Each comes right after its filter, if it has one.
            _ if is_reader(node) && filtered > 0 => filtered -= 1,
            _ if is_reader(node) => readers.push(Tests::new()),
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(readers)
}

/// The comparisons with constants in `filter`, in terms of the `shared` plan's own columns.
fn tests(filter: &Filter, shared: &DFSchema) -> Result<Tests> {
    let mut tests = Tests::new();
    for conjunct in split_conjunction(&filter.predicate) {
        let Some(column) = compared_column(conjunct) else { continue };
        let place = filter.input.schema().index_of_column(column)?;
        let renamed = conjunct.clone().transform(|part| match part {
            Expr::Column(_) => Ok(Transformed::yes(Expr::from(shared.qualified_field(place)))),
            _ => Ok(Transformed::no(part)),
        })?;
        let all = tests.remove(&place).into_iter().chain([renamed.data]).reduce(Expr::and);
        tests.extend(all.map(|all| (place, all)));
    }
    Ok(tests)
}

/// The one column that `test` compares with constants. Such a test cannot fail.
fn compared_column(test: &Expr) -> Option<&Column> {
    use Operator::*;
    let is_constant = |expr: &Expr| expr.as_literal().is_some();
    match test {
        Expr::InList(test) if test.list.iter().all(is_constant) => test.expr.try_as_col(),
        Expr::BinaryExpr(test) => match test.op {
            Eq | NotEq | Lt | LtEq | Gt | GtEq if is_constant(&test.right) => {
                test.left.try_as_col()
            }
            And | Or => {
                compared_column(&test.left).filter(|it| Some(*it) == compared_column(&test.right))
            }
            _ => None,
        },
        _ => None,
    }
}
