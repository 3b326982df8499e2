//! Joins. Inner joins that stand on one another become one operator, which chooses their order.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::common::{JoinType, NullEquality, Result, internal_err};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Join, LogicalPlan, Operator};
use skipstone_sql::needs_guard;

use super::expr::{Columns, bare_column};
use super::{Lowering, nullable};
use crate::error::to_datafusion;
use crate::expr::{TableExpr, describe};
use crate::operator::{Condition, Equality, InnerJoin, Input, Joined, OuterJoin, Plan, Relation};
use crate::pipeline::Output;

/// A relation, and one of the values that it is asked for.
type Slot = (usize, usize);

/// A relation, and a place in its schema.
type Origin = (usize, usize);

/// The relations of a join, while they are being found.
#[derive(Default)]
struct Graph<'a> {
    relations: Vec<Member<'a>>,
    equalities: Vec<([Slot; 2], bool)>,
    /// Each with the slots of its columns, and the relations that it must wait for.
    conditions: Vec<(TableExpr, Vec<Slot>, Vec<usize>)>,
}

struct Member<'a> {
    plan: &'a LogicalPlan,
    values: Vec<Output>,
    /// For each of its columns, which of `values` that is, once it has been asked for.
    slots: Vec<Option<usize>>,
}

impl<'a> Graph<'a> {
    /// Where each column of `plan` is from, when that is a relation of its own.
    fn add(&mut self, plan: &'a LogicalPlan) -> Vec<Origin> {
        let width = plan.schema().fields().len();
        self.relations.push(Member { plan, values: Vec::new(), slots: vec![None; width] });
        (0..width).map(|column| (self.relations.len() - 1, column)).collect()
    }

    fn column(&mut self, (relation, column): Origin) -> Slot {
        let Member { values, slots, .. } = &mut self.relations[relation];
        let nth = slots[column].get_or_insert_with(|| {
            values.push(Output::Column(column));
            values.len() - 1
        });
        (relation, *nth)
    }

    /// `key` reads the columns of one relation, which are at its places among `origins`.
    fn key(&mut self, key: &TableExpr, origins: &[Origin]) -> Slot {
        if let Some(column) = key.as_column() {
            return self.column(origins[column]);
        }
        let relation = key.columns.first().map_or(origins[0].0, |&column| origins[column].0);
        let values = &mut self.relations[relation].values;
        values.push(Output::Computed(key.renumbered(|column| origins[column].1)));
        (relation, values.len() - 1)
    }
}

/// Two expressions that must be equal, the first of the left side and the second of the right.
struct Key<'e> {
    sides: [&'e Expr; 2],
    nulls_match: bool,
}

/// The keys of `join`, and the rest of its condition.
fn keys_and_conditions(join: &Join) -> (Vec<Key<'_>>, Vec<&Expr>) {
    let nulls_match = join.null_equality == NullEquality::NullEqualsNull;
    let mut keys: Vec<_> =
        join.on.iter().map(|(a, b)| Key { sides: [a, b], nulls_match }).collect();
    let is_of = |side: &LogicalPlan, expr: &Expr| {
        let columns = expr.column_refs();
        !columns.is_empty() && columns.iter().all(|column| side.schema().has_column(column))
    };
    let mut conditions = Vec::new();
    for conjunct in join.filter.iter().flat_map(split_conjunction) {
        // A key runs on every row, so one that others may guard is a key only if nothing else is.
        if let Expr::BinaryExpr(BinaryExpr { left, op: Operator::IsNotDistinctFrom, right }) =
            conjunct
            && !conjunct.is_volatile()
            && (join.on.is_empty() || !needs_guard(conjunct))
            && let Some(sides) = [[&**left, &**right], [&**right, &**left]]
                .into_iter()
                .find(|[a, b]| is_of(&join.left, a) && is_of(&join.right, b))
        {
            keys.push(Key { sides, nulls_match: true });
        } else {
            conditions.push(conjunct);
        }
    }
    (keys, conditions)
}

/// Whether `plan` is an inner join, under projections that only choose columns.
fn is_inner_join(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Join(join) => join.join_type == JoinType::Inner,
        LogicalPlan::Projection(node) => {
            node.expr.iter().all(|expr| bare_column(expr).is_some()) && is_inner_join(&node.input)
        }
        _ => false,
    }
}

impl Lowering<'_> {
    pub(super) fn join(&mut self, node: &Join, needed: &[usize]) -> Result<Plan> {
        if node.null_aware {
            return internal_err!("the binder makes no join that is aware of NULL");
        }
        let mut graph = Graph::default();
        let origins = self.add_join(node, &mut graph)?;
        let skipped = match node.join_type {
            JoinType::RightSemi | JoinType::RightAnti => node.left.schema().fields().len(),
            _ => 0,
        };
        let outputs = needed.iter().map(|column| graph.column(origins[skipped + column])).collect();
        let joined = self.joined(graph, outputs)?;
        Ok(match node.join_type {
            JoinType::Inner => Arc::new(InnerJoin::new(joined)),
            kind => Arc::new(OuterJoin::new(joined, kind).map_err(to_datafusion)?),
        })
    }

    /// Adds the relations below `join`. Says where the columns of its two sides are from.
    fn add_join<'p>(&mut self, join: &'p Join, graph: &mut Graph<'p>) -> Result<Vec<Origin>> {
        let first = graph.relations.len();
        let (keys, conditions) = keys_and_conditions(join);
        let mut origins = Vec::new();
        let mut key_slots = Vec::new();
        for (nth, side) in [&*join.left, &*join.right].into_iter().enumerate() {
            let exprs = || keys.iter().map(|key| key.sides[nth]);
            // A key is computed on all rows of its own relation, and not only on those that join.
            let is_simple = |key: &Expr| key.column_refs().len() == 1 && !needs_guard(key);
            let of_side = if join.join_type == JoinType::Inner && exprs().all(is_simple) {
                self.add_flattened(side, graph)?
            } else {
                graph.add(side)
            };
            let compiled = self.compile_all(exprs(), &Columns::of(side.schema()))?;
            key_slots.push(Vec::from_iter(compiled.iter().map(|key| graph.key(key, &of_side))));
            origins.extend(of_side);
        }
        for (nth, key) in keys.iter().enumerate() {
            graph.equalities.push(([key_slots[0][nth], key_slots[1][nth]], key.nulls_match));
        }
        if !conditions.is_empty() {
            let both = join.left.schema().join(join.right.schema())?;
            let columns = Columns::of(&both);
            for condition in conditions {
                let expr = self.compile(condition, &columns)?;
                let slots: Vec<_> =
                    expr.columns.iter().map(|&it| graph.column(origins[it])).collect();
                // What can fail, or differs each time, must see just the rows that SQL gives it.
                let after = if needs_guard(condition) || condition.is_volatile() {
                    (first..graph.relations.len()).collect()
                } else {
                    slots.iter().map(|(relation, _)| *relation).collect()
                };
                graph.conditions.push((expr, slots, after));
            }
        }
        Ok(origins)
    }

    fn add_flattened<'p>(
        &mut self,
        plan: &'p LogicalPlan,
        graph: &mut Graph<'p>,
    ) -> Result<Vec<Origin>> {
        match plan {
            LogicalPlan::Join(join) if is_inner_join(plan) => self.add_join(join, graph),
            LogicalPlan::Projection(node) if is_inner_join(plan) => {
                let origins = self.add_flattened(&node.input, graph)?;
                let columns = Columns::of(node.input.schema());
                let chosen = node.expr.iter().filter_map(bare_column);
                chosen.map(|column| Ok(origins[columns.place(column)?])).collect()
            }
            _ => Ok(graph.add(plan)),
        }
    }

    fn joined(&mut self, graph: Graph, outputs: Vec<Slot>) -> Result<Joined> {
        let mut fields = Vec::new();
        let mut relations = Vec::new();
        for Member { plan, values, .. } in graph.relations {
            let start = fields.len();
            for value in &values {
                fields.push(match value {
                    Output::Column(column) => {
                        nullable(plan.schema(), &[*column]).fields()[0].clone()
                    }
                    Output::Computed(key) => {
                        let data_type = key.data_type().map_err(to_datafusion)?;
                        Arc::new(Field::new(describe(&key.expr), data_type, true))
                    }
                });
            }
            let schema = Arc::new(Schema::new(&fields[start..]));
            let input = Input { plan: self.project(plan, values)?, schema };
            relations.push(Relation { input, columns: start..fields.len() });
        }
        let place = |(relation, nth): Slot| relations[relation].columns.start + nth;
        let equality = |(slots, nulls_match): ([Slot; 2], _)| Equality {
            columns: slots.map(place),
            nulls_match,
        };
        let condition = |(expr, slots, after): (TableExpr, Vec<Slot>, _)| {
            let columns = slots.into_iter().map(place).collect();
            Condition { expr: TableExpr { columns, ..expr }, after }
        };
        Ok(Joined {
            schema: Arc::new(Schema::new(fields)),
            equalities: graph.equalities.into_iter().map(equality).collect(),
            conditions: graph.conditions.into_iter().map(condition).collect(),
            outputs: outputs.into_iter().map(place).collect(),
            relations,
        })
    }
}
