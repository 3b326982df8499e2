//! From a normalised plan to operators.
//!
//! Each node is asked for the columns that are `needed` of it, by their places in its schema, and
//! gives just those, in that order. So nothing unused is read or computed, and a projection that
//! only chooses or renames columns leaves no trace.

mod aggregate;
mod delegate;
mod expr;
mod join;
mod scan;
mod window;
mod with;

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::{FieldRef, Schema, SchemaRef};
use datafusion::common::{DFSchema, Result, internal_err};
use datafusion::logical_expr::{self as logical, FetchType, LogicalPlan, SkipType};
use skipstone_table::Io;

use super::Planner;
use crate::filter::Filter;
use crate::operator::{
    Empty, FilterOperator, Input, Leaf, Plan, Sort, Union, limited, projected, scan_mut,
};
use crate::pipeline::{Output, Projection};
use crate::scan::{Form, RowLimit};
use expr::{Columns, Needed, Subqueries};

struct Lowering<'a> {
    planner: &'a Planner,
    /// Those of the query at hand.
    subqueries: Subqueries,
    ctes: with::Ctes,
    /// What planning has read, which counts towards the first scan.
    io: Option<Io>,
}

pub(super) fn lower(planner: &Planner, plan: &LogicalPlan, io: Io) -> Result<Plan> {
    let mut lowering = Lowering {
        planner,
        subqueries: Subqueries::default(),
        ctes: Default::default(),
        io: Some(io),
    };
    let mut root = lowering.query(plan, &all(plan))?;
    if let Some(scan) = scan_mut(&mut root).filter(|scan| scan.output.projections.is_empty()) {
        scan.form = Form::Flat;
    }
    Ok(root)
}

fn all(plan: &LogicalPlan) -> Vec<usize> {
    (0..plan.schema().fields().len()).collect()
}

/// Those `columns` of `schema`, each of which may be NULL.
fn nullable(schema: &DFSchema, columns: &[usize]) -> SchemaRef {
    let field = |&column: &usize| -> FieldRef {
        let field = schema.field(column);
        if field.is_nullable() {
            field.clone()
        } else {
            Arc::new((**field).clone().with_nullable(true))
        }
    };
    Arc::new(Schema::new(Vec::from_iter(columns.iter().map(field))))
}

/// The columns at `places` of `plan`, which has `width` of them.
fn pick(plan: Plan, width: usize, places: Vec<usize>) -> Plan {
    if places.iter().copied().eq(0..width) {
        return plan;
    }
    projected(plan, Projection { outputs: places.into_iter().map(Output::Column).collect() })
}

impl Lowering<'_> {
    fn lower(&mut self, plan: &LogicalPlan, needed: &[usize]) -> Result<Plan> {
        match plan {
            LogicalPlan::TableScan(scan) => self.scan(scan, &[], needed),
            LogicalPlan::Filter(filter) => self.filter(filter, needed),
            LogicalPlan::Projection(projection) => self.projection(projection, needed),
            LogicalPlan::SubqueryAlias(alias) => self.lower(&alias.input, needed),
            LogicalPlan::Aggregate(aggregate) => self.aggregate(aggregate, needed),
            LogicalPlan::Sort(sort) => self.sort(sort, needed),
            LogicalPlan::Limit(limit) => self.limit(limit, needed),
            LogicalPlan::Join(join) => self.join(join, needed),
            LogicalPlan::Union(union) => self.union(union, needed),
            LogicalPlan::Window(window) => self.window(window, needed, &[]),
            LogicalPlan::Unnest(unnest) => self.unnest(unnest, needed),
            LogicalPlan::AsOfJoin(join) => self.as_of_join(join, needed),
            LogicalPlan::MaterializedCte(cte) => self.shared(cte, needed),
            LogicalPlan::RecursiveQuery(query) => self.recursive(query, needed),
            LogicalPlan::EmptyRelation(empty) if !empty.produce_one_row || needed.is_empty() => {
                Ok(Arc::new(Empty { rows: empty.produce_one_row.into() }))
            }
            LogicalPlan::EmptyRelation(_) | LogicalPlan::Values(_) | LogicalPlan::Show(_) => {
                Ok(leaf(plan, needed))
            }
            _ => internal_err!("the binder makes no {}", plan.display()),
        }
    }

    fn input(&mut self, plan: &LogicalPlan, needed: &[usize]) -> Result<Input> {
        Ok(Input { plan: self.lower(plan, needed)?, schema: nullable(plan.schema(), needed) })
    }

    fn projection(&mut self, node: &logical::Projection, needed: &[usize]) -> Result<Plan> {
        let once = Needed::new(needed.to_vec());
        // `random()` must have one value, however often its column is wanted.
        if once.len() < needed.len() && once.iter().any(|&it| node.expr[it].is_volatile()) {
            return Ok(pick(self.projection(node, &once)?, once.len(), once.places(needed)));
        }
        let columns = Columns::of(node.input.schema());
        let mut outputs = Vec::new();
        for &output in needed {
            outputs.push(self.output(&node.expr[output], &columns)?);
        }
        self.project(&node.input, outputs)
    }

    /// `outputs` are in terms of the schema of `input`.
    fn project(&mut self, input: &LogicalPlan, outputs: Vec<Output>) -> Result<Plan> {
        let column =
            |output: &Output| if let Output::Column(it) = output { Some(*it) } else { None };
        if let Some(columns) = outputs.iter().map(column).collect::<Option<Vec<_>>>() {
            return self.lower(input, &columns);
        }
        let projection = Projection { outputs };
        let read = Needed::new(projection.inputs(&Vec::from_iter(0..projection.outputs.len())));
        let moved = |output: &Output| match output {
            Output::Column(column) => Output::Column(read.place(*column)),
            Output::Computed(expr) => Output::Computed(read.moved(expr)),
        };
        let outputs = projection.outputs.iter().map(moved).collect();
        Ok(projected(self.lower(input, &read)?, Projection { outputs }))
    }

    fn filter(&mut self, node: &logical::Filter, needed: &[usize]) -> Result<Plan> {
        let (for_scan, above) = scan::split_filter(node);
        let columns = Columns::of(node.input.schema());
        let conjuncts = self.conjuncts(&above, &columns)?;
        let lower_input = |lowering: &mut Self, needed: &[usize]| match &*node.input {
            LogicalPlan::TableScan(scan) => lowering.scan(scan, &for_scan, needed),
            LogicalPlan::Window(window) => lowering.window(window, needed, &conjuncts),
            input => lowering.lower(input, needed),
        };
        if conjuncts.is_empty() {
            return lower_input(self, needed);
        }
        let read = Needed::with(needed, &conjuncts);
        let filter =
            Arc::new(Filter { conjuncts: conjuncts.iter().map(|it| read.moved(it)).collect() });
        let plan = Arc::new(FilterOperator { input: lower_input(self, &read)?, filter });
        Ok(pick(plan, read.len(), read.places(needed)))
    }

    fn sort(&mut self, node: &logical::Sort, needed: &[usize]) -> Result<Plan> {
        let columns = Columns::of(node.input.schema());
        let keys = self.compile_all(node.expr.iter().map(|key| &key.expr), &columns)?;
        let orders = node.expr.iter().map(|key| SortOptions::new(!key.asc, key.nulls_first));
        let read = Needed::with(needed, &keys);
        Ok(Arc::new(Sort {
            input: self.input(&node.input, &read)?,
            keys: keys.iter().map(|key| read.moved(key)).zip(orders).collect(),
            outputs: read.places(needed),
            limit: RowLimit { offset: 0, limit: node.fetch.map(|rows| rows as u64) },
        }))
    }

    fn limit(&mut self, node: &logical::Limit, needed: &[usize]) -> Result<Plan> {
        let SkipType::Literal(offset) = node.get_skip_type()? else {
            return internal_err!("an OFFSET is no number");
        };
        let FetchType::Literal(limit) = node.get_fetch_type()? else {
            return internal_err!("a LIMIT is no number");
        };
        if limit == Some(0) {
            return Ok(Arc::new(Empty { rows: 0 }));
        }
        let limit = RowLimit { offset: offset as u64, limit: limit.map(|rows| rows as u64) };
        Ok(limited(self.lower(&node.input, needed)?, limit))
    }

    fn union(&mut self, node: &logical::Union, needed: &[usize]) -> Result<Plan> {
        let inputs = node.inputs.iter().map(|input| self.input(input, needed));
        let inputs = inputs.collect::<Result<_>>()?;
        Ok(Arc::new(Union { inputs, schema: nullable(&node.schema, needed) }))
    }
}

fn leaf(plan: &LogicalPlan, needed: &[usize]) -> Plan {
    pick(Arc::new(Leaf::new(plan.clone())), plan.schema().fields().len(), needed.to_vec())
}
