//! GROUP BY, and the aggregates of the groups.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, Result, plan_err};
use datafusion::logical_expr::{Expr, GroupingSet, LogicalPlan};
use datafusion::sql::sqlparser::ast::{self, GroupByExpr, GroupByWithModifier};

use super::Binder;
use super::expr::{forbid_aggregates, forbid_windows, has_aggregate};
use super::relation::NamedColumn;
use super::scope::Scope;
use crate::error::refuse;
use crate::parse::past_limit;
use crate::plan::{self, contains, localize};

const MOST_SETS: usize = 4096;

/// The places of some keys.
type KeySet = Vec<usize>;

pub(super) struct Grouping {
    keys: Vec<Expr>,
    /// The rows are grouped once by each.
    sets: Vec<KeySet>,
}

/// An aggregate of an outer query's columns alone, which therefore is of that query's rows.
pub(super) struct OuterAggregate {
    pub(super) call: Expr,
    /// What the subquery knows its value as.
    pub(super) column: Column,
}

impl Default for Grouping {
    /// All rows as one group.
    fn default() -> Self {
        Self { keys: Vec::new(), sets: vec![Vec::new()] }
    }
}

impl Grouping {
    pub(super) fn keys(&self) -> &[Expr] {
        &self.keys
    }

    fn place(&mut self, key: Expr) -> usize {
        self.keys.iter().position(|known| *known == key).unwrap_or_else(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }
}

/// Each of `sets` with each of `more`.
fn product(sets: &[KeySet], more: &[KeySet]) -> Result<Vec<KeySet>> {
    if sets.len() * more.len() > MOST_SETS {
        return past_limit(MOST_SETS, "grouping sets");
    }
    Ok(sets.iter().flat_map(|set| more.iter().map(move |more| [&set[..], more].concat())).collect())
}

fn rollup(parts: &[KeySet]) -> Vec<KeySet> {
    (0..=parts.len()).rev().map(|count| parts[..count].concat()).collect()
}

fn cube(parts: &[KeySet]) -> Result<Vec<KeySet>> {
    parts
        .iter()
        .try_fold(vec![Vec::new()], |sets, part| product(&sets, &[part.clone(), Vec::new()]))
}

impl Binder<'_> {
    /// `None` if there is no GROUP BY.
    pub(super) fn group_by(
        &mut self,
        sql: &GroupByExpr,
        scope: &Scope,
    ) -> Result<Option<Grouping>> {
        let mut grouping = Grouping::default();
        let modifiers = match sql {
            GroupByExpr::Expressions(keys, modifiers)
                if keys.is_empty() && modifiers.is_empty() =>
            {
                return Ok(None);
            }
            GroupByExpr::Expressions(keys, modifiers) => {
                for key in keys {
                    let sets = self.grouping_sets(key, &mut grouping, scope)?;
                    grouping.sets = product(&grouping.sets, &sets)?;
                }
                modifiers
            }
            GroupByExpr::All(modifiers) => {
                let has_totals =
                    scope.aliases.iter().any(|output| has_aggregate(&output.value.expr));
                for value in scope.aliases.iter().map(|output| &output.value.expr) {
                    let is_constant = has_totals && value.as_literal().is_some();
                    if !has_aggregate(value) && forbid_windows(value, "").is_ok() && !is_constant {
                        let place = grouping.place(value.clone());
                        grouping.sets[0].push(place);
                    }
                }
                modifiers
            }
        };
        for modifier in modifiers {
            let [set] = &grouping.sets[..] else { return refuse("a modifier on grouping sets") };
            let parts: Vec<_> = set.iter().map(|&place| vec![place]).collect();
            grouping.sets = match modifier {
                GroupByWithModifier::Rollup => rollup(&parts),
                GroupByWithModifier::Cube => cube(&parts)?,
                GroupByWithModifier::Totals => return refuse("WITH TOTALS"),
                GroupByWithModifier::GroupingSets(_) => {
                    return refuse("GROUPING SETS without a comma before it");
                }
            };
        }
        Ok(Some(grouping))
    }

    /// The sets that one item of GROUP BY stands for.
    fn grouping_sets(
        &mut self,
        sql: &ast::Expr,
        grouping: &mut Grouping,
        scope: &Scope,
    ) -> Result<Vec<KeySet>> {
        let mut parts = |parts: &[Vec<ast::Expr>]| -> Result<Vec<KeySet>> {
            parts.iter().map(|part| self.key_set(part, grouping, scope)).collect()
        };
        match sql {
            ast::Expr::Rollup(listed) => Ok(rollup(&parts(listed)?)),
            ast::Expr::Cube(listed) => cube(&parts(listed)?),
            ast::Expr::GroupingSets(listed) => parts(listed),
            key => Ok(vec![self.key_set(std::slice::from_ref(key), grouping, scope)?]),
        }
    }

    fn key_set(
        &mut self,
        keys: &[ast::Expr],
        grouping: &mut Grouping,
        scope: &Scope,
    ) -> Result<KeySet> {
        let mut set = Vec::new();
        for sql in keys {
            if let ast::Expr::Tuple(keys) = sql {
                set.extend(self.key_set(keys, grouping, scope)?);
                continue;
            }
            // A name is a column first, then an output, and only then an outer column.
            let key = match sql {
                ast::Expr::Identifier(name) if !matches!(scope.column(&[name]), Ok(Some(_))) => {
                    self.output_or_expr(sql, scope, "GROUP BY")?.expr
                }
                _ => self.place_or_expr(sql, scope, "GROUP BY")?.expr,
            };
            forbid_aggregates(&key, "GROUP BY")?;
            forbid_windows(&key, "GROUP BY")?;
            set.push(grouping.place(key));
        }
        Ok(set)
    }

    /// The aggregates in subqueries that are of the rows of `input`, each under its name.
    pub(super) fn take_outer_aggregates(&mut self, input: &LogicalPlan) -> Result<Vec<Expr>> {
        let schema = input.schema();
        let ours = self
            .outer_aggregates
            .extract_if(.., |aggregate| plan::refers_to(&aggregate.call, schema));
        ours.map(|aggregate| Ok(localize(aggregate.call, schema)?.alias(aggregate.column.name)))
            .collect()
    }

    /// Groups `input`, and has `exprs` read the keys and aggregates of the groups.
    pub(super) fn group(
        &mut self,
        input: LogicalPlan,
        grouping: Grouping,
        mut calls: Vec<Expr>,
        mut exprs: Vec<&mut Expr>,
        names: &[NamedColumn],
    ) -> Result<LogicalPlan> {
        let rows = input.schema().clone();
        let (input, keys) = self.key_columns(input, &grouping)?;
        let key_column = |part: &Expr| {
            grouping.keys.iter().position(|key| key == part).map(|place| keys[place].clone())
        };

        let mut known: Vec<(Expr, Column)> = Vec::new();
        plan::replace_in(exprs.iter_mut().map(|expr| &mut **expr), |part| {
            let Expr::AggregateFunction(call) = part else { return Ok(key_column(part)) };
            if let Some((_, column)) = known.iter().find(|(other, _)| other == part) {
                return Ok(Some(column.clone().into()));
            }
            let mut call = call.clone();
            if call.func.name() == "grouping" {
                let Some(keys) = call.params.args.iter().map(key_column).collect() else {
                    return plan_err!("the arguments of `grouping` must be keys of GROUP BY");
                };
                call.params.args = keys;
            }
            let hint = call.func.name().to_owned();
            let (named, column) = self.plans.named(Expr::AggregateFunction(call), &hint);
            calls.push(named);
            known.push((part.clone(), column.clone()));
            Ok(Some(column.into()))
        })?;

        // DataFusion needs something to compute.
        if calls.iter().all(is_grouping_call) && grouping.sets.iter().any(Vec::is_empty) {
            let count = self.plans.count_rows()?;
            calls.push(self.plans.named(count, "count").0);
        }
        let input = self.plans.join_subqueries(input, &mut calls)?;
        let input = self.compute_distinct_keys(input, &mut calls)?;
        let groups = self.aggregate_sets(input, &keys, grouping.sets, calls)?;

        let is_lost =
            |column: &Column| rows.has_column(column) && !groups.schema().has_column(column);
        for expr in exprs {
            if let Some(lost) = columns_read(expr, &rows)?.into_iter().find(is_lost) {
                let name = names
                    .iter()
                    .find(|named| named.column == lost)
                    .map_or(&lost.name, |named| &named.name);
                return plan_err!("column `{name}` must be in GROUP BY, or inside an aggregate");
            }
        }
        Ok(groups)
    }

    /// The key of `f(DISTINCT x ORDER BY x)` must stay the same as its argument, and DataFusion's
    /// optimiser may rewrite one alone. So both become one column.
    fn compute_distinct_keys(
        &mut self,
        mut input: LogicalPlan,
        calls: &mut [Expr],
    ) -> Result<LogicalPlan> {
        plan::replace_in(calls, |part| {
            let Expr::AggregateFunction(call) = part else { return Ok(None) };
            let ([value, ..], [key]) = (&call.params.args[..], &call.params.order_by[..]) else {
                return Ok(None);
            };
            if !call.params.distinct || key.expr != *value || matches!(value, Expr::Column(_)) {
                return Ok(None);
            }
            let (extended, mut columns) =
                self.plans.extend(input.clone(), vec![value.clone()], "value")?;
            input = extended;
            let mut call = call.clone();
            call.params.args[0] = columns.remove(0).into();
            call.params.order_by[0].expr = call.params.args[0].clone();
            Ok(Some(Expr::AggregateFunction(call)))
        })?;
        Ok(input)
    }

    /// `input` with a column for each key.
    fn key_columns(
        &mut self,
        input: LogicalPlan,
        grouping: &Grouping,
    ) -> Result<(LogicalPlan, Vec<Expr>)> {
        if grouping.keys.iter().all(|key| matches!(key, Expr::Column(_))) {
            return Ok((input, grouping.keys.clone()));
        }
        let values = [grouping.keys.clone(), plan::columns_of(&input)].concat();
        let (plan, columns) = self.compute(input, values)?;
        Ok((plan, columns.into_iter().take(grouping.keys.len()).map(Expr::Column).collect()))
    }

    fn aggregate_sets(
        &mut self,
        input: LogicalPlan,
        keys: &[Expr],
        sets: Vec<KeySet>,
        calls: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        if sets.len() == 1 {
            return plan::aggregate(input, keys.to_vec(), calls);
        }
        let mut all = Vec::new();
        for mut set in sets {
            set.sort_unstable();
            set.dedup();
            all.push(set.into_iter().map(|place| keys[place].clone()).collect());
        }
        let groups =
            plan::aggregate(input, vec![Expr::GroupingSet(GroupingSet::GroupingSets(all))], calls)?;
        let mut columns = plan::columns_of(&groups);
        // Every such node has a column of this name, so two of them could not be joined.
        columns.remove(keys.len());
        plan::project(groups, columns)
    }
}

fn is_grouping_call(call: &Expr) -> bool {
    contains(
        call,
        |part| matches!(part, Expr::AggregateFunction(call) if call.func.name() == "grouping"),
    )
}

/// The columns that `expr` reads, and those of `rows` that its subqueries read.
fn columns_read(expr: &Expr, rows: &datafusion::common::DFSchema) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    expr.apply(|part| {
        columns.extend(part.try_as_col().cloned());
        if let Some(subquery) = plan::subquery_of(part) {
            columns.extend(plan::references(subquery, rows)?);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(columns)
}
