//! UNION, INTERSECT and EXCEPT.

use arrow::datatypes::DataType;
use datafusion::common::{Column, Result, ScalarValue, plan_err};
use datafusion::logical_expr::{JoinType, LogicalPlan};
use datafusion::sql::sqlparser::ast::{SetOperator, SetQuantifier};
use skipstone_exact::{Typed, cast};

use super::relation::NamedColumn;
use super::{Binder, Output, Relation};
use crate::error::refuse;
use crate::plan::{self, columns_of};
use crate::types::{common_type, not_distinct};

impl Binder<'_> {
    pub(super) fn set_operation(
        &mut self,
        left: Relation,
        op: SetOperator,
        quantifier: SetQuantifier,
        right: Relation,
    ) -> Result<Relation> {
        let (keeps_copies, by_name) = match quantifier {
            SetQuantifier::None | SetQuantifier::Distinct => (false, false),
            SetQuantifier::All => (true, false),
            SetQuantifier::ByName | SetQuantifier::DistinctByName => (false, true),
            SetQuantifier::AllByName => (true, true),
        };
        let semi_join = match op {
            SetOperator::Union => None,
            _ if by_name => return refuse(format_args!("{op} BY NAME")),
            SetOperator::Intersect => Some(JoinType::LeftSemi),
            SetOperator::Except | SetOperator::Minus => Some(JoinType::LeftAnti),
        };
        let (left_values, right_values) = if by_name {
            align_by_name(left.outputs(), right.outputs())?
        } else {
            (left.outputs(), right.outputs())
        };
        let mut typed_names = Vec::new();
        for (first, second) in left_values.iter().zip(&right_values) {
            typed_names
                .push((&first.name, common_type([&first.value, &second.value], &op.to_string())?));
        }
        if left_values.len() != right_values.len() {
            let left = left_values.len();
            let right = right_values.len();
            return plan_err!("the two sides of {op} have {left} and {right} column(s)");
        }
        let columns = self.new_columns(typed_names.clone());
        let right_columns =
            if semi_join.is_some() { self.new_columns(typed_names) } else { columns.clone() };
        let left = self.conform(&left, left_values, &columns)?;
        let right = self.conform(&right, right_values, &right_columns)?;

        let plan = match semi_join {
            None if keeps_copies => plan::union(vec![left, right])?,
            None => plan::distinct(plan::union(vec![left, right])?)?,
            // The third copy of a row on the left meets only the third on the right.
            Some(kind) if keeps_copies => {
                let (left, _) =
                    self.plans.number_rows(left.clone(), columns_of(&left), Vec::new())?;
                let (right, _) =
                    self.plans.number_rows(right.clone(), columns_of(&right), Vec::new())?;
                join_whole_rows(left, right, kind)?
            }
            Some(kind) => join_whole_rows(plan::distinct(left)?, right, kind)?,
        };
        Ok(Relation::new(plan, columns))
    }

    pub(super) fn new_columns<'a>(
        &mut self,
        typed_names: impl IntoIterator<Item = (&'a String, DataType)>,
    ) -> Vec<NamedColumn> {
        let column = |(name, data_type): (&String, DataType)| {
            NamedColumn::new(
                name.clone(),
                Column::new_unqualified(self.plans.new_name(name)),
                data_type,
            )
        };
        typed_names.into_iter().map(column).collect()
    }

    /// A plan with just `columns`, which have the `values` of each of `rows`.
    pub(super) fn conform(
        &mut self,
        rows: &Relation,
        values: Vec<Output>,
        columns: &[NamedColumn],
    ) -> Result<LogicalPlan> {
        if values.len() != columns.len() {
            return plan_err!("expected {} column(s), and found {}", columns.len(), values.len());
        }
        let mut outputs = Vec::new();
        for (output, named) in values.into_iter().zip(columns) {
            outputs.push(cast(output.value, &named.data_type)?.expr.alias(&named.column.name));
        }
        let input = self.plans.join_subqueries(rows.plan.clone(), &mut outputs)?;
        plan::project(input, outputs)
    }
}

fn join_whole_rows(left: LogicalPlan, right: LogicalPlan, kind: JoinType) -> Result<LogicalPlan> {
    let pairs = columns_of(&left).into_iter().zip(columns_of(&right));
    let mut conditions = Vec::new();
    for ((first, second), field) in pairs.zip(left.schema().fields()) {
        conditions.push(not_distinct(first, second, field.data_type())?);
    }
    plan::join(left, right, kind, conditions)
}

/// Both sides with all the names of either. What a side lacks is NULL.
fn align_by_name(left: Vec<Output>, right: Vec<Output>) -> Result<(Vec<Output>, Vec<Output>)> {
    let mut names: Vec<&String> = Vec::new();
    for output in left.iter().chain(&right) {
        if !names.iter().any(|name| name.eq_ignore_ascii_case(&output.name)) {
            names.push(&output.name);
        }
    }
    let value = |side: &[Output], name: &String| {
        let mut found = side.iter().filter(|output| output.name.eq_ignore_ascii_case(name));
        let value =
            found.next().map_or(Typed::literal(ScalarValue::Null), |output| output.value.clone());
        match found.next() {
            Some(_) => plan_err!("a side of UNION BY NAME has two columns called `{name}`"),
            None => Ok(Output { name: name.clone(), value }),
        }
    };
    let align = |side| names.iter().map(|name| value(side, name)).collect::<Result<_>>();
    Ok((align(&left)?, align(&right)?))
}
