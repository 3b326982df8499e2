//! SELECT: its clauses are bound first, and then planned in the order in which they take effect.

use std::collections::HashMap;

use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr, lit};
use datafusion::sql::sqlparser::ast::{self, Distinct, SelectFlavor};

use super::expr::{forbid_windows, has_aggregate};
use super::group::Grouping;
use super::relation::NamedColumn;
use super::scope::Scope;
use super::{Binder, Output, Relation};
use crate::error::refuse_any;
use crate::parse::unknown_statement;
use crate::plan::{self, contains};

/// All of a SELECT but its FROM.
#[derive(Default)]
pub(super) struct Clauses<'a> {
    /// `None` is `*`.
    pub(super) items: Option<&'a [ast::SelectItem]>,
    pub(super) distinct: Option<&'a Distinct>,
    pub(super) filter: Option<&'a ast::Expr>,
    pub(super) group_by: Option<&'a ast::GroupByExpr>,
    pub(super) having: Option<&'a ast::Expr>,
    pub(super) windows: &'a [ast::NamedWindowDefinition],
    pub(super) qualify: Option<&'a ast::Expr>,
    pub(super) order_by: Option<&'a ast::OrderBy>,
}

/// The clauses that come after WHERE, bound.
struct Bound {
    outputs: Vec<Output>,
    grouping: Option<Grouping>,
    having: Option<Expr>,
    qualify: Option<Expr>,
    order_by: Vec<SortExpr>,
    distinct_on: Vec<Expr>,
}

impl Bound {
    /// Those that are computed after any grouping.
    fn exprs(&mut self) -> Vec<&mut Expr> {
        let outputs = self.outputs.iter_mut().map(|output| &mut output.value.expr);
        let keys = self.order_by.iter_mut().map(|key| &mut key.expr).chain(&mut self.distinct_on);
        outputs.chain(keys).chain(&mut self.having).chain(&mut self.qualify).collect()
    }
}

impl Binder<'_> {
    pub(super) fn select(
        &mut self,
        select: &ast::Select,
        order_by: Option<&ast::OrderBy>,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        let ast::Select {
            select_token: _,
            optimizer_hints,
            distinct,
            select_modifiers,
            top,
            top_before_distinct: _,
            projection,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection,
            connect_by,
            group_by,
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify,
            window_before_qualify: _,
            value_table_mode,
            flavor,
        } = select;
        if into.is_some() {
            return unknown_statement();
        }
        refuse_any(&[
            ("a hint for the optimiser", !optimizer_hints.is_empty()),
            ("a modifier after SELECT", select_modifiers.is_some()),
            ("TOP in place of LIMIT", top.is_some()),
            ("EXCLUDE without a `*`", exclude.is_some()),
            ("LATERAL VIEW", !lateral_views.is_empty()),
            ("PREWHERE", prewhere.is_some()),
            ("CONNECT BY", !connect_by.is_empty()),
            ("CLUSTER BY", !cluster_by.is_empty()),
            ("DISTRIBUTE BY", !distribute_by.is_empty()),
            ("SORT BY in place of ORDER BY", !sort_by.is_empty()),
            ("SELECT AS STRUCT or AS VALUE", value_table_mode.is_some()),
        ])?;
        let clauses = Clauses {
            items: match flavor {
                SelectFlavor::Standard | SelectFlavor::FromFirst => Some(projection),
                SelectFlavor::FromFirstNoSelect => None,
            },
            distinct: distinct.as_ref(),
            filter: selection.as_ref(),
            group_by: Some(group_by),
            having: having.as_ref(),
            windows: named_window,
            qualify: qualify.as_ref(),
            order_by,
        };
        let input = self.from(from, outer)?;
        self.select_from(input, clauses, outer)
    }

    pub(super) fn select_from(
        &mut self,
        input: Relation,
        clauses: Clauses,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        let scope = Scope { windows: clauses.windows, ..Scope::of(&input, outer) };
        let outputs = match clauses.items {
            Some(items) => self.select_list(items, &scope)?,
            None => input.outputs(),
        };
        let mut plan = input.plan.clone();
        if let Some(sql) = clauses.filter {
            let scope = Scope { aliases: &outputs, ..scope };
            let predicate = match self.for_each_column(sql, &scope)? {
                Some(each) => {
                    let terms =
                        each.iter().map(|(_, sql)| self.row_condition(sql, &scope, "WHERE"));
                    plan::all(terms.collect::<Result<_>>()?)
                }
                None => self.row_condition(sql, &scope, "WHERE")?,
            };
            plan = self.plans.filter(plan, predicate)?;
        }
        let mut bound = self.bind_clauses(outputs, &clauses, &scope)?;
        let is_distinct = clauses.distinct == Some(&Distinct::Distinct);

        let of_subqueries = self.take_outer_aggregates(&plan)?;
        let is_aggregated = bound.having.is_some()
            || !of_subqueries.is_empty()
            || bound.exprs().into_iter().any(|expr| has_aggregate(expr));
        if let Some(grouping) = bound.grouping.take().or(is_aggregated.then(Grouping::default)) {
            plan = self.group(plan, grouping, of_subqueries, bound.exprs(), &input.columns)?;
        } else if bound.order_by.is_empty() && !is_distinct {
            bound.order_by = input.order.clone();
        }
        if let Some(having) = bound.having.take() {
            plan = self.plans.filter(plan, having)?;
        }
        plan = self.compute_windows(plan, bound.exprs())?;
        if let Some(qualify) = bound.qualify.take() {
            plan = self.plans.filter(plan, qualify)?;
        }
        self.project(plan, bound, is_distinct)
    }

    fn bind_clauses(
        &mut self,
        outputs: Vec<Output>,
        clauses: &Clauses,
        scope: &Scope,
    ) -> Result<Bound> {
        let scope = Scope { aliases: &outputs, ..*scope };
        let grouping = match clauses.group_by {
            Some(sql) => self.group_by(sql, &scope)?,
            None => None,
        };
        let has_totals = clauses.having.is_some()
            || outputs.iter().any(|output| has_aggregate(&output.value.expr));
        let group_keys = grouping.as_ref().map(Grouping::keys).or(has_totals.then_some(&[]));
        let scope = Scope { group_keys, ..scope };
        let having = clauses.having.map(|sql| self.condition(sql, &scope, "HAVING")).transpose()?;
        having.iter().try_for_each(|having| forbid_windows(having, "HAVING"))?;
        let qualify =
            clauses.qualify.map(|sql| self.condition(sql, &scope, "QUALIFY")).transpose()?;
        let order_by = match clauses.order_by {
            Some(sql) => self.order_by(sql, &scope)?,
            None => Vec::new(),
        };
        let mut distinct_on = Vec::new();
        match clauses.distinct {
            None | Some(Distinct::All | Distinct::Distinct) => {}
            Some(Distinct::On(keys)) => {
                for key in keys {
                    distinct_on.push(self.output_or_expr(key, &scope, "DISTINCT ON")?.expr);
                }
            }
        }
        Ok(Bound { outputs, grouping, having, qualify, order_by, distinct_on })
    }

    /// Computes the outputs and the keys of the order, and removes the rows that repeat.
    fn project(&mut self, input: LogicalPlan, bound: Bound, is_distinct: bool) -> Result<Relation> {
        let Bound { outputs, mut order_by, mut distinct_on, .. } = bound;
        let mut values: Vec<_> = outputs.iter().map(|output| output.value.expr.clone()).collect();
        // A key that is an output is computed once, which matters for `random()`.
        let mut places = Vec::new();
        for key in order_by.iter().map(|key| &key.expr).chain(&distinct_on) {
            let place = values.iter().position(|value| value == key).unwrap_or(values.len());
            if place == values.len() {
                if is_distinct && !is_function_of(key, &values[..outputs.len()])? {
                    return plan_err!(
                        "with SELECT DISTINCT, the keys of ORDER BY must be in the select list"
                    );
                }
                values.push(key.clone());
            }
            places.push(place);
        }
        let (mut plan, columns) = self.compute(input, values)?;
        let keys = order_by.iter_mut().map(|key| &mut key.expr).chain(&mut distinct_on);
        keys.zip(places).for_each(|(key, place)| *key = columns[place].clone().into());

        if is_distinct {
            plan = plan::distinct(plan)?;
        } else if !distinct_on.is_empty() {
            let (numbered, number) = self.plans.number_rows(plan, distinct_on, order_by.clone())?;
            plan = plan::filter(numbered, vec![number.eq(lit(1_u64))])?;
        }
        let mut named = Vec::new();
        let mut first_names = HashMap::new();
        for (output, mut column) in outputs.into_iter().zip(columns) {
            // Outputs of one column are still two, and a grouping set may have only one of them.
            if *first_names.entry(column.clone()).or_insert_with(|| output.name.clone())
                != output.name
            {
                let (wider, mut copy) =
                    self.plans.extend(plan, vec![column.into()], &output.name)?;
                (plan, column) = (wider, copy.remove(0));
            }
            named.push(NamedColumn::new(output.name, column, output.value.data_type));
        }
        Ok(Relation::new(plan, named).order_by(order_by))
    }
}

/// Whether rows that agree in `values` agree in `expr`.
fn is_function_of(expr: &Expr, values: &[Expr]) -> Result<bool> {
    let rest = plan::replace(expr.clone(), |part| Ok(values.contains(part).then(|| lit(true))))?;
    Ok(!contains(&rest, |part| part.is_volatile_node() || matches!(part, Expr::Column(_))))
}
