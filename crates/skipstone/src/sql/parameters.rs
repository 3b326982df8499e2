//! Values for placeholders.

use std::ops::ControlFlow;

use arrow::array::RecordBatch;
use arrow::datatypes::FieldRef;
use datafusion::common::{ParamValues, Result, ScalarValue, plan_err};
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::planner::PlannerContext;
use datafusion::sql::sqlparser::ast::{self, Value, VisitMut, VisitorMut};
use datafusion::sql::sqlparser::tokenizer::Location;

/// In the order of their numbers, with the named ones last.
#[derive(Debug, Clone, Default)]
pub(crate) struct Parameters(Vec<(FieldRef, ScalarValue)>);

impl Parameters {
    /// `row` has a column named for each placeholder.
    pub(crate) fn new(row: &RecordBatch) -> Result<Self> {
        if row.num_rows() != 1 {
            return plan_err!("parameters need one row, not {}", row.num_rows());
        }
        let mut all = Vec::new();
        for (field, column) in row.schema_ref().fields().iter().zip(row.columns()) {
            all.push((field.clone(), ScalarValue::try_from_array(column, 0)?));
        }
        all.sort_by_key(|(field, _)| field.name().parse().unwrap_or(usize::MAX));
        match (1..).zip(&all).find(|(nth, (field, _))| {
            field.name().parse().is_ok_and(|number: usize| number != *nth)
        }) {
            Some((nth, _)) => plan_err!("the parameter ${nth} is missing or repeated"),
            None => Ok(Self(all)),
        }
    }

    /// Tells the planner the types, which it needs to choose among functions.
    pub(super) fn context(&self) -> PlannerContext {
        PlannerContext::new().with_prepare_param_data_types(
            self.0.iter().map(|(field, _)| Some(field.clone())).collect(),
        )
    }

    /// Fails if `plans` have no placeholder for one of them.
    pub(crate) fn require_use<'a>(
        &self,
        plans: impl IntoIterator<Item = &'a LogicalPlan>,
    ) -> Result<()> {
        let mut unused: std::collections::BTreeMap<_, _> =
            (1..).map(|nth| format!("${nth}")).zip(&self.0).collect();
        for plan in plans.into_iter().filter(|_| !self.0.is_empty()) {
            let used = plan.get_parameter_names()?;
            unused.retain(|name, _| !used.contains(name));
        }
        unused.values().next().map_or(Ok(()), |(field, _)| {
            plan_err!("the query has no placeholder `${}`", field.name())
        })
    }

    pub(crate) fn bind(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        match self.0.is_empty() {
            true => Ok(plan),
            false => plan.with_param_values(ParamValues::from(Vec::from_iter(
                self.0.iter().map(|(_, value)| value.clone()),
            ))),
        }
    }
}

/// Turns each `?` into `$1`, `$2` and so on, in the order of the text.
pub(super) fn number_placeholders(statement: &mut impl VisitMut) {
    struct EachMark<F>(F);
    impl<F: FnMut(Location, &mut String)> VisitorMut for EachMark<F> {
        type Break = ();

        fn pre_visit_value(&mut self, value: &mut ast::ValueWithSpan) -> ControlFlow<()> {
            match &mut value.value {
                Value::Placeholder(mark) if mark == "?" => self.0(value.span.start, mark),
                _ => {}
            }
            ControlFlow::Continue(())
        }
    }
    let mut places = Vec::new();
    let _ = statement.visit(&mut EachMark(|place, _: &mut String| places.push(place)));
    places.sort_unstable();
    let _ = statement.visit(&mut EachMark(|place, mark: &mut String| {
        *mark = format!("${}", places.partition_point(|other| *other <= place));
    }));
}
