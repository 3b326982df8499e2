//! The general way to decorrelate a subquery: it runs once, for all the outer values together.
//!
//! The domain is the distinct values of the outer columns that the subquery refers to. It is joined
//! in where the correlation ends, and each node above keeps the domain's values apart, as one more
//! key of its groups, windows or joins. The method is Neumann and Kemper's.

use datafusion::common::{Column, DFSchemaRef, Result};
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{
    Aggregate, Expr, FetchType, GroupingSet, Join, JoinType, Limit, LogicalPlan, SkipType, Union,
    lit,
};

use super::correlation::{depends_on, references};
use super::pull_up::Decorrelated;
use super::totals::join_groups;
use super::{
    PlanBuilder, aggregate, all, as_outer, columns_of, distinct, filter, join, or_else, project,
    replace, replace_in, union, unnest, window,
};
use crate::error::refuse;
use crate::types::not_distinct;

struct Domain {
    plan: LogicalPlan,
    /// The outer columns, under their own names.
    schema: DFSchemaRef,
}

/// A part of the subquery, for every value of the domain.
struct Flat {
    plan: LogicalPlan,
    /// Its copy of each of the domain's columns.
    keys: Vec<Expr>,
}

impl Domain {
    /// `expr`, with its outer references read from `keys`.
    fn bind(&self, expr: &Expr, keys: &[Expr]) -> Result<Expr> {
        replace(expr.clone(), |part| match part {
            Expr::OuterReferenceColumn(_, column) => {
                Ok(self.schema.maybe_index_of_column(column).map(|place| keys[place].clone()))
            }
            _ => Ok(None),
        })
    }

    fn bind_all(&self, exprs: &[Expr], keys: &[Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.bind(expr, keys)).collect()
    }

    fn conditions(&self, keys: &[Expr]) -> Result<Vec<Expr>> {
        let outer = columns_of(&self.plan).into_iter().map(|column| as_outer(column, &self.schema));
        self.same_values(&outer.collect::<Result<Vec<_>>>()?, keys)
    }

    /// The conditions on which two copies of the domain's columns agree.
    fn same_values(&self, left: &[Expr], right: &[Expr]) -> Result<Vec<Expr>> {
        let mut conditions = Vec::new();
        for ((left, right), field) in left.iter().zip(right).zip(self.plan.schema().fields()) {
            conditions.push(not_distinct(left.clone(), right.clone(), field.data_type())?);
        }
        Ok(conditions)
    }
}

impl PlanBuilder<'_> {
    /// `outer` is read again for the domain.
    pub(super) fn join_domain(
        &mut self,
        plan: &LogicalPlan,
        outer: &LogicalPlan,
    ) -> Result<Decorrelated> {
        let domain = domain(plan, outer)?;
        let flat = self.flatten(plan, &domain)?;
        Ok(Decorrelated { plan: flat.plan, conditions: domain.conditions(&flat.keys)? })
    }

    /// As [`Self::join_domain`], for an aggregate without keys. It lacks the groups of no rows.
    pub(super) fn group_by_domain(
        &mut self,
        node: &Aggregate,
        outer: &LogicalPlan,
    ) -> Result<Decorrelated> {
        let domain = domain(&LogicalPlan::Aggregate(node.clone()), outer)?;
        let flat = self.flatten_groups(node, &domain)?;
        Ok(Decorrelated { plan: flat.plan, conditions: domain.conditions(&flat.keys)? })
    }

    fn copy_domain(&mut self, domain: &Domain) -> Result<Flat> {
        self.with_new_keys(domain.plan.clone(), Vec::new(), columns_of(&domain.plan))
    }

    /// Projects `plan` to `outputs`, and `keys` under new names.
    fn with_new_keys(
        &mut self,
        plan: LogicalPlan,
        mut outputs: Vec<Expr>,
        keys: Vec<Expr>,
    ) -> Result<Flat> {
        let named = keys.into_iter().map(|key| self.named(key, "outer"));
        let (aliased, columns): (Vec<_>, Vec<Column>) = named.unzip();
        outputs.extend(aliased);
        Ok(Flat {
            plan: project(plan, outputs)?,
            keys: columns.into_iter().map(Expr::Column).collect(),
        })
    }

    fn flatten(&mut self, plan: &LogicalPlan, domain: &Domain) -> Result<Flat> {
        if !depends_on(plan, &domain.schema) {
            let values = self.copy_domain(domain)?;
            let plan = join(values.plan, plan.clone(), JoinType::Inner, Vec::new())?;
            return Ok(Flat { plan, keys: values.keys });
        }
        match plan {
            LogicalPlan::Filter(node) => {
                let Flat { plan, keys } = self.flatten(&node.input, domain)?;
                Ok(Flat { plan: filter(plan, vec![domain.bind(&node.predicate, &keys)?])?, keys })
            }
            LogicalPlan::Projection(node) => {
                let Flat { plan, keys } = self.flatten(&node.input, domain)?;
                let outputs = [domain.bind_all(&node.expr, &keys)?, keys.clone()].concat();
                Ok(Flat { plan: project(plan, outputs)?, keys })
            }
            LogicalPlan::Unnest(node) => {
                let Flat { plan, keys } = self.flatten(&node.input, domain)?;
                Ok(Flat { plan: unnest(plan, node.exec_columns.clone())?, keys })
            }
            LogicalPlan::Window(node) => {
                let Flat { plan, keys } = self.flatten(&node.input, domain)?;
                let mut calls = domain.bind_all(&node.window_expr, &keys)?;
                replace_in(&mut calls, |part| {
                    let Expr::WindowFunction(call) = part else { return Ok(None) };
                    let mut call = WindowFunction::clone(call);
                    call.params.partition_by.extend(keys.clone());
                    Ok(Some(call.into()))
                })?;
                Ok(Flat { plan: window(plan, calls)?, keys })
            }
            LogicalPlan::Aggregate(node) if node.group_expr.is_empty() => {
                let values = self.copy_domain(domain)?;
                let groups = self.flatten_groups(node, domain)?;
                let conditions = domain.same_values(&values.keys, &groups.keys)?;
                let plan = join_groups(values.plan, groups.plan, conditions, &node.aggr_expr)?;
                Ok(Flat { plan, keys: values.keys })
            }
            LogicalPlan::Aggregate(node) => self.flatten_groups(node, domain),
            LogicalPlan::Limit(node) => self.flatten_limit(node, domain),
            LogicalPlan::Union(node) => self.flatten_union(node, domain),
            LogicalPlan::Join(node) => self.flatten_join(node, domain),
            LogicalPlan::RecursiveQuery(_) => {
                refuse("a recursive query that refers to an outer query")
            }
            _ => refuse("this reference to an outer query"),
        }
    }

    fn flatten_groups(&mut self, node: &Aggregate, domain: &Domain) -> Result<Flat> {
        let rows = self.flatten(&node.input, domain)?;
        let group_by = match &node.group_expr[..] {
            [Expr::GroupingSet(GroupingSet::GroupingSets(sets))] => {
                if sets.iter().any(Vec::is_empty) {
                    return self.flatten_grand_totals(node, sets, rows, domain);
                }
                sets_within(sets, &rows.keys)
            }
            own => [own, &rows.keys].concat(),
        };
        let calls = domain.bind_all(&node.aggr_expr, &rows.keys)?;
        Ok(Flat { plan: aggregate(rows.plan, group_by, calls)?, keys: rows.keys })
    }

    /// A value of the domain that has no rows still has a grand total. So it gets a padded row, which
    /// no aggregate reads and no other set keeps.
    fn flatten_grand_totals(
        &mut self,
        node: &Aggregate,
        sets: &[Vec<Expr>],
        rows: Flat,
        domain: &Domain,
    ) -> Result<Flat> {
        let Flat { plan: values, keys } = self.copy_domain(domain)?;
        let (marked, mut marks) = self.extend(rows.plan, vec![lit(true)], "mark")?;
        let mark = Expr::from(marks.remove(0));
        let padded = join(values, marked, JoinType::Left, domain.same_values(&keys, &rows.keys)?)?;

        let mut calls = domain.bind_all(&node.aggr_expr, &keys)?;
        replace_in(&mut calls, |part| {
            let Expr::AggregateFunction(call) = part else { return Ok(None) };
            let mut call = call.clone();
            if call.func.name() != "grouping" {
                let own = call.params.filter.take().map_or(lit(true), |filter| *filter);
                call.params.filter = Some(Box::new(mark.clone().is_not_null().and(own)));
            }
            Ok(Some(Expr::AggregateFunction(call)))
        })?;
        let (count, real_rows) = self.named(self.aggregate_call("count", mark)?, "rows");
        calls.push(count);
        let mut is_grand_total = Vec::new();
        for key in grouping_set_to_exprlist(&node.group_expr)? {
            let (call, is_left_out) =
                self.named(self.aggregate_call("grouping", key.clone())?, "grouping");
            calls.push(call);
            is_grand_total.push(Expr::from(is_left_out).eq(lit(1_i32)));
        }
        let groups = aggregate(padded, sets_within(sets, &keys), calls)?;
        let is_kept = Expr::from(real_rows).gt(lit(0_i64)).or(all(is_grand_total));
        Ok(Flat { plan: filter(groups, vec![is_kept])?, keys })
    }

    fn flatten_limit(&mut self, node: &Limit, domain: &Domain) -> Result<Flat> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
            (node.get_skip_type()?, node.get_fetch_type()?)
        else {
            return refuse("a LIMIT that is not a constant");
        };
        let (input, order_by) = match &*node.input {
            LogicalPlan::Sort(sort) => (&sort.input, sort.expr.clone()),
            _ => (&node.input, Vec::new()),
        };
        let Flat { plan, keys } = self.flatten(input, domain)?;
        let (plan, number) = self.number_rows(plan, keys.clone(), order_by)?;
        let mut in_range = vec![number.clone().gt(lit(skip as u64))];
        in_range.extend(fetch.map(|fetch| number.lt_eq(lit((skip + fetch) as u64))));
        Ok(Flat { plan: filter(plan, in_range)?, keys })
    }

    fn flatten_union(&mut self, node: &Union, domain: &Domain) -> Result<Flat> {
        let names: Vec<_> = domain.schema.iter().map(|_| self.new_name("outer")).collect();
        let mut inputs = Vec::new();
        for input in &node.inputs {
            let Flat { plan, keys } = self.flatten(input, domain)?;
            let mut outputs = columns_of(input);
            outputs.extend(keys.into_iter().zip(&names).map(|(key, name)| key.alias(name)));
            inputs.push(project(plan, outputs)?);
        }
        let keys = names.into_iter().map(|name| Column::new_unqualified(name).into());
        Ok(Flat { plan: union(inputs)?, keys: keys.collect() })
    }

    fn flatten_join(&mut self, node: &Join, domain: &Domain) -> Result<Flat> {
        let kind = node.join_type;
        let on = Vec::from_iter(node.filter.clone());
        let keeps_right_rows = matches!(kind, JoinType::Right | JoinType::Full);
        if !keeps_right_rows && !depends_on(&node.right, &domain.schema) {
            let Flat { plan, keys } = self.flatten(&node.left, domain)?;
            let plan =
                join(plan, LogicalPlan::clone(&node.right), kind, domain.bind_all(&on, &keys)?)?;
            return Ok(Flat { plan, keys });
        }
        let right = self.flatten(&node.right, domain)?;
        if kind == JoinType::Inner && !depends_on(&node.left, &domain.schema) {
            let on = domain.bind_all(&on, &right.keys)?;
            let plan = join(LogicalPlan::clone(&node.left), right.plan, kind, on)?;
            return Ok(Flat { plan, keys: right.keys });
        }
        let left = self.flatten(&node.left, domain)?;
        let on = [domain.same_values(&left.keys, &right.keys)?, domain.bind_all(&on, &left.keys)?]
            .concat();
        let plan = join(left.plan, right.plan, kind, on)?;
        if !keeps_right_rows {
            return Ok(Flat { plan, keys: left.keys });
        }
        let either =
            left.keys.into_iter().zip(right.keys).map(|(left, right)| or_else(left, right));
        let outputs = node.schema.columns().into_iter().map(Expr::Column).collect();
        self.with_new_keys(plan, outputs, either.collect())
    }
}

/// GROUP BY each of `sets`, for each value of `keys`.
fn sets_within(sets: &[Vec<Expr>], keys: &[Expr]) -> Vec<Expr> {
    let sets = sets.iter().map(|set| [set, keys].concat());
    vec![Expr::GroupingSet(GroupingSet::GroupingSets(sets.collect()))]
}

fn domain(plan: &LogicalPlan, outer: &LogicalPlan) -> Result<Domain> {
    let columns = references(plan, outer.schema())?.into_iter().map(Expr::Column);
    let plan = distinct(project(outer.clone(), columns.collect())?)?;
    Ok(Domain { schema: plan.schema().clone(), plan })
}
