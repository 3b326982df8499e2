//! A wrapper that gives an aggregate what it lacks.

mod distinct;
mod frames;
mod recipe;
mod retyped;
mod zeros;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue};
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::logical_expr::expr::NullTreatment;
use datafusion::logical_expr::function::{
    AccumulatorArgs, AggregateFunctionSimplification, StateFieldsArgs,
};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, DistinctHandling, Documentation, Expr,
    GroupsAccumulator, ReversedUDAF, SetMonotonicity, Signature, StatisticsArgs,
};

use self::distinct::Distinct;
use self::frames::{MergedFrame, RecomputedFrame};
use self::recipe::Recipe;
use self::retyped::Retyped;
use self::zeros::OneZero;

/// How an aggregate follows a window frame that rows leave.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sliding {
    /// With its own sliding accumulator.
    Own,
    /// By merging partial states, in constant time a row. For a state of a fixed size.
    Merge,
    /// By aggregating each frame anew.
    Recompute,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Adapted {
    inner: Arc<AggregateUDF>,
    aliases: Vec<String>,
    sliding: Sliding,
    adds_distinct: bool,
    result_type: Option<DataType>,
    sorts_its_own_rows: bool,
    is_first_value_if_ordered: bool,
}

impl Adapted {
    pub(super) fn new(inner: Arc<AggregateUDF>, sliding: Sliding) -> Self {
        Self {
            aliases: inner.aliases().to_vec(),
            inner,
            sliding,
            adds_distinct: false,
            result_type: None,
            sorts_its_own_rows: false,
            is_first_value_if_ordered: false,
        }
    }

    pub(super) fn with_aliases(mut self, aliases: &[&str]) -> Self {
        self.aliases.extend(aliases.iter().map(|alias| alias.to_string()));
        self
    }

    /// Handles DISTINCT for an aggregate that reads only its first argument, and skips NULLs.
    pub(super) fn with_distinct(self) -> Self {
        Self { adds_distinct: true, ..self }
    }

    /// Casts the result.
    pub(super) fn with_result_type(self, data_type: DataType) -> Self {
        Self { result_type: Some(data_type), ..self }
    }

    /// Lets calls with different ORDER BY stand in one query.
    pub(super) fn sorting_its_own_rows(self) -> Self {
        Self { sorts_its_own_rows: true, ..self }
    }

    /// With an ORDER BY, the call becomes `first_value(... IGNORE NULLS)`.
    pub(super) fn becoming_first_value_if_ordered(self) -> Self {
        Self { is_first_value_if_ordered: true, ..self }
    }

    fn removes_duplicates(&self, is_distinct: bool) -> bool {
        self.adds_distinct && is_distinct
    }
}

fn is_of_distinct_floats(args: &AccumulatorArgs) -> bool {
    args.is_distinct && Distinct::item_type(args.expr_fields).is_floating()
}

impl AggregateUDFImpl for Adapted {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn signature(&self) -> &Signature {
        self.inner.signature()
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        self.inner.coerce_types(arguments)
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        let field = |data_type: &DataType| Arc::new(Field::new("", data_type.clone(), true));
        let fields: Vec<_> = arguments.iter().map(field).collect();
        Ok(self.return_field(&fields)?.data_type().clone())
    }

    fn return_field(&self, arguments: &[FieldRef]) -> Result<FieldRef> {
        let field = self.inner.return_field(arguments)?;
        let Some(data_type) = &self.result_type else { return Ok(field) };
        Ok(Arc::new(Arc::unwrap_or_clone(field).with_data_type(data_type.clone())))
    }

    fn default_value(&self, data_type: &DataType) -> Result<ScalarValue> {
        self.inner.default_value(data_type)?.cast_to(data_type)
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        if !self.removes_duplicates(args.is_distinct) {
            return self.inner.state_fields(args);
        }
        let values = DataType::new_list(Distinct::item_type(args.input_fields), true);
        Ok(vec![Arc::new(Field::new(format_state_name(args.name, "distinct"), values, true))])
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let mut accumulator = if self.removes_duplicates(args.is_distinct) {
            let inner =
                self.inner.accumulator(AccumulatorArgs { is_distinct: false, ..args.clone() })?;
            Box::new(Distinct::new(inner, Distinct::item_type(args.expr_fields)))
        } else {
            self.inner.accumulator(args.clone())?
        };
        if is_of_distinct_floats(&args) {
            accumulator = Box::new(OneZero(accumulator));
        }
        if let Some(data_type) = &self.result_type {
            accumulator = Box::new(Retyped::new(accumulator, data_type));
        }
        Ok(accumulator)
    }

    fn create_sliding_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let is_wrapped = self.removes_duplicates(args.is_distinct) || is_of_distinct_floats(&args);
        if self.sliding == Sliding::Own && !is_wrapped {
            let own = self.inner.create_sliding_accumulator(args.clone())?;
            if own.supports_retract_batch() {
                return Ok(own);
            }
        }
        if self.sliding == Sliding::Merge && !args.is_distinct {
            return Ok(Box::new(MergedFrame::new(Recipe::new(self, args))));
        }
        Ok(Box::new(RecomputedFrame::new(Recipe::new(self, args))))
    }

    fn groups_accumulator_supported(&self, args: AccumulatorArgs) -> bool {
        let is_wrapped = self.removes_duplicates(args.is_distinct) || is_of_distinct_floats(&args);
        !is_wrapped && self.inner.groups_accumulator_supported(args)
    }

    fn groups_accumulator_supported_for_types(
        &self,
        arguments: &[DataType],
        is_distinct: bool,
    ) -> Option<bool> {
        self.inner.groups_accumulator_supported_for_types(arguments, is_distinct)
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        let inner = self.inner.create_groups_accumulator(args)?;
        Ok(match &self.result_type {
            Some(data_type) => Box::new(Retyped::new(inner, data_type)),
            None => inner,
        })
    }

    fn simplify(&self) -> Option<AggregateFunctionSimplification> {
        if !self.is_first_value_if_ordered {
            return None;
        }
        Some(Box::new(|mut call, _| {
            if !call.params.order_by.is_empty() {
                call.func = first_value_udaf();
                call.params.null_treatment = Some(NullTreatment::IgnoreNulls);
            }
            Ok(Expr::AggregateFunction(call))
        }))
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        if self.sorts_its_own_rows {
            return AggregateOrderSensitivity::SoftRequirement;
        }
        self.inner.order_sensitivity()
    }

    /// The claim is not passed on: to a function that cannot be reversed, DataFusion makes it
    /// also of rows that come in the opposite order.
    fn with_beneficial_ordering(
        self: Arc<Self>,
        _is_sorted: bool,
    ) -> Result<Option<Arc<dyn AggregateUDFImpl>>> {
        Ok(Some(self))
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        match self.inner.reverse_udf() {
            ReversedUDAF::Identical => ReversedUDAF::Identical,
            // To save a sort DataFusion runs a window backwards, and its lists then come out so.
            _ => ReversedUDAF::NotSupported,
        }
    }

    fn distinct_handling(&self) -> DistinctHandling {
        if self.adds_distinct {
            DistinctHandling::Sensitive
        } else {
            self.inner.distinct_handling()
        }
    }

    fn supports_null_handling_clause(&self) -> bool {
        self.inner.supports_null_handling_clause()
    }

    fn supports_within_group_clause(&self) -> bool {
        self.inner.supports_within_group_clause()
    }

    fn value_from_stats(&self, statistics: &StatisticsArgs) -> Option<ScalarValue> {
        self.inner.value_from_stats(statistics)
    }

    fn set_monotonicity(&self, data_type: &DataType) -> SetMonotonicity {
        self.inner.inner().set_monotonicity(data_type)
    }

    fn documentation(&self) -> Option<&Documentation> {
        self.inner.documentation()
    }
}
