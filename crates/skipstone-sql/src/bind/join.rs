//! JOIN, with ON, USING or NATURAL.

use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlanBuilder, Operator};
use datafusion::sql::sqlparser::ast::{self, Ident, JoinConstraint, JoinOperator};

use super::relation::{NamedColumn, Visibility};
use super::scope::{Scope, named, only, simple_name};
use super::{Binder, Relation};
use crate::error::refuse;
use crate::plan::or_else;
use crate::types::{compare, unify, with_wide_keys};

/// A column of each side, which USING or NATURAL makes one.
struct SharedKey {
    left: NamedColumn,
    right: NamedColumn,
}

impl Binder<'_> {
    pub(super) fn join(
        &mut self,
        left: Relation,
        join: &ast::Join,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        use JoinOperator::*;
        let ast::Join { relation, global, join_operator } = join;
        let right = self.table_factor(relation, Some(&Scope::of(&left, outer)))?;
        let (kind, constraint) = match join_operator {
            CrossJoin(JoinConstraint::None) => {
                return self.join_relations(
                    left,
                    right,
                    JoinType::Inner,
                    &JoinConstraint::None,
                    outer,
                );
            }
            AsOf { match_condition, constraint } => {
                return self.as_of_join(left, right, match_condition, constraint, outer);
            }
            Join(constraint) | Inner(constraint) => (JoinType::Inner, constraint),
            Left(constraint) | LeftOuter(constraint) => (JoinType::Left, constraint),
            Right(constraint) | RightOuter(constraint) => (JoinType::Right, constraint),
            FullOuter(constraint) => (JoinType::Full, constraint),
            Semi(constraint) | LeftSemi(constraint) => (JoinType::LeftSemi, constraint),
            Anti(constraint) | LeftAnti(constraint) => (JoinType::LeftAnti, constraint),
            RightSemi(constraint) => (JoinType::RightSemi, constraint),
            RightAnti(constraint) => (JoinType::RightAnti, constraint),
            CrossJoin(_) => return refuse("a condition on CROSS JOIN"),
            CrossApply | OuterApply => return refuse("APPLY in place of LATERAL"),
            StraightJoin(_) => return refuse("STRAIGHT_JOIN"),
            ArrayJoin | LeftArrayJoin | InnerArrayJoin => return refuse("ARRAY JOIN"),
        };
        if *constraint == JoinConstraint::None {
            return plan_err!("a JOIN needs ON or USING; for every pair of rows, write CROSS JOIN");
        }
        // That is how the parser is given an ASOF join.
        if *global {
            return self.short_as_of_join(left, right, kind, constraint, outer);
        }
        self.join_relations(left, right, kind, constraint, outer)
    }

    pub(super) fn join_relations(
        &mut self,
        left: Relation,
        right: Relation,
        kind: JoinType,
        constraint: &JoinConstraint,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        let both = [&left.columns[..], &right.columns].concat();
        let keys = shared_keys(&left, &right, constraint)?;
        let on = self.join_condition(
            constraint,
            &keys,
            &Scope { columns: &both, outer, ..Scope::default() },
        )?;
        let plan = self.plans.join(left.plan, right.plan, kind, on)?;
        match kind {
            JoinType::LeftSemi | JoinType::LeftAnti => Ok(Relation::new(plan, left.columns)),
            JoinType::RightSemi | JoinType::RightAnti => Ok(Relation::new(plan, right.columns)),
            _ => self.merge_keys(Relation::new(plan, both), keys, kind),
        }
    }

    fn as_of_join(
        &mut self,
        left: Relation,
        right: Relation,
        nearest: &ast::Expr,
        constraint: &JoinConstraint,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        let left = self.ready_to_gather(left)?;
        let right = self.ready_to_gather(right)?;
        let both = [&left.columns[..], &right.columns].concat();
        let scope = Scope { columns: &both, outer, ..Scope::default() };
        let keys = shared_keys(&left, &right, constraint)?;
        let on = self.join_condition(constraint, &keys, &scope)?;
        let nearest = self.row_condition(nearest, &scope, "MATCH_CONDITION")?;
        let plan =
            LogicalPlanBuilder::new(left.plan).asof_join_on(right.plan, on, nearest)?.build()?;
        self.merge_keys(Relation::new(plan, both), keys, JoinType::Left)
    }

    /// The nearest row is that of the one inequality after ON, or of the last key after USING.
    fn short_as_of_join(
        &mut self,
        left: Relation,
        right: Relation,
        kind: JoinType,
        constraint: &JoinConstraint,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        if !matches!(kind, JoinType::Inner | JoinType::Left) {
            return refuse("an ASOF join that is neither inner nor left");
        }
        let left = self.ready_to_gather(left)?;
        let right = self.ready_to_gather(right)?;
        let both = [&left.columns[..], &right.columns].concat();
        let scope = Scope { columns: &both, outer, ..Scope::default() };
        let keys = shared_keys(&left, &right, constraint)?;
        let (nearest, on) = match keys.split_last() {
            Some((last, others)) => (
                compare(last.left.value(), Operator::GtEq, last.right.value())?,
                self.join_condition(constraint, others, &scope)?,
            ),
            None => {
                let terms =
                    self.join_condition(constraint, &[], &scope)?.map(split_conjunction_owned);
                let is_inequality = |term: &Expr| {
                    use Operator::{Gt, GtEq, Lt, LtEq};
                    matches!(term, Expr::BinaryExpr(it) if matches!(it.op, Lt | LtEq | Gt | GtEq))
                };
                let (nearest, on): (Vec<_>, Vec<_>) =
                    terms.into_iter().flatten().partition(is_inequality);
                let Ok([Expr::BinaryExpr(mut nearest)]) = <[_; 1]>::try_from(nearest) else {
                    return plan_err!("an ASOF join needs exactly one of <, <=, > and >= after ON");
                };
                if nearest.left.column_refs().iter().any(|it| right.plan.schema().has_column(it)) {
                    std::mem::swap(&mut nearest.left, &mut nearest.right);
                    nearest.op = nearest.op.swap().unwrap_or(nearest.op);
                }
                (Expr::BinaryExpr(nearest), on.into_iter().reduce(Expr::and))
            }
        };
        let mut plan = LogicalPlanBuilder::new(left.plan)
            .asof_join_on(right.plan, on, nearest.clone())?
            .build()?;
        if kind == JoinType::Inner {
            // It is NULL where no row was found.
            plan = self.plans.filter(plan, nearest)?;
        }
        self.merge_keys(Relation::new(plan, both), keys, JoinType::Left)
    }

    /// An as-of join puts rows from many batches into one.
    fn ready_to_gather(&mut self, mut rows: Relation) -> Result<Relation> {
        for place in 0..rows.columns.len() {
            let narrow = rows.columns[place].clone();
            let wide = with_wide_keys(narrow.value())?;
            if wide.data_type == narrow.data_type {
                continue;
            }
            let (plan, added) = self.plans.extend(rows.plan, vec![wide.expr], &narrow.name)?;
            rows.plan = plan;
            // A key of USING has several names.
            for named in rows.columns.iter_mut().filter(|it| it.column == narrow.column) {
                named.column = added[0].clone();
                named.data_type = wide.data_type.clone();
            }
        }
        Ok(rows)
    }

    fn join_condition(
        &mut self,
        constraint: &JoinConstraint,
        keys: &[SharedKey],
        scope: &Scope,
    ) -> Result<Option<Expr>> {
        if let JoinConstraint::On(sql) = constraint {
            return self.row_condition(sql, scope, "ON").map(Some);
        }
        let equal =
            keys.iter().map(|key| compare(key.left.value(), Operator::Eq, key.right.value()));
        Ok(equal.collect::<Result<Vec<_>>>()?.into_iter().reduce(Expr::and))
    }

    /// Shows each key once, in the left one's place, with the value of whichever side has a row.
    fn merge_keys(
        &mut self,
        mut rows: Relation,
        keys: Vec<SharedKey>,
        kind: JoinType,
    ) -> Result<Relation> {
        for SharedKey { left, right } in keys {
            let (column, data_type) = match kind {
                JoinType::Right => (right.column.clone(), right.data_type.clone()),
                JoinType::Full => {
                    let sides = unify(vec![left.value(), right.value()], "USING")?;
                    let either = or_else(sides[0].expr.clone(), sides[1].expr.clone());
                    let (plan, mut columns) =
                        self.plans.extend(rows.plan, vec![either], &left.name)?;
                    rows.plan = plan;
                    (columns.remove(0), sides[0].data_type.clone())
                }
                _ => (left.column.clone(), left.data_type.clone()),
            };
            let hide = |columns: &mut [NamedColumn], side: &NamedColumn| {
                let place = columns.iter().position(|other| {
                    other.visibility == Visibility::Visible
                        && other.column == side.column
                        && other.name == side.name
                })?;
                columns[place].visibility = Visibility::Qualified;
                Some(place)
            };
            let (Some(place), Some(_)) =
                (hide(&mut rows.columns, &left), hide(&mut rows.columns, &right))
            else {
                return plan_err!("USING has `{}` twice", left.name);
            };
            rows.columns.insert(place, NamedColumn::new(left.name, column, data_type));
        }
        Ok(rows)
    }
}

fn shared_keys(
    left: &Relation,
    right: &Relation,
    constraint: &JoinConstraint,
) -> Result<Vec<SharedKey>> {
    let find = |side: &Relation, name: &Ident| {
        Ok::<_, datafusion::error::DataFusionError>(
            only(named(name, side.visible(), |column| &column.name), name)?.cloned(),
        )
    };
    let mut keys = Vec::new();
    match constraint {
        JoinConstraint::On(_) | JoinConstraint::None => {}
        JoinConstraint::Using(names) => {
            for name in names {
                let name = simple_name(name, "a key of USING")?;
                let (Some(left), Some(right)) = (find(left, name)?, find(right, name)?) else {
                    return plan_err!("USING needs a column `{name}` on both sides");
                };
                keys.push(SharedKey { left, right });
            }
        }
        JoinConstraint::Natural => {
            for column in left.visible() {
                if let Some(right) = find(right, &Ident::new(&column.name))? {
                    keys.push(SharedKey { left: column.clone(), right });
                }
            }
        }
    }
    Ok(keys)
}
