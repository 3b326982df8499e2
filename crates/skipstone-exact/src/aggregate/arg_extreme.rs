//! `arg_max(value, key)` and `arg_min(value, key)`: the value on the row with the extreme key.
//!
//! Rows where either is NULL are skipped, and of rows with equal keys the first is kept.

use std::sync::Arc;

use arrow::array::{ArrayRef, make_comparator};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::format_state_name;
use datafusion::logical_expr::{
    Accumulator, AggregateUDFImpl, DistinctHandling, Signature, Volatility,
};

use super::value_type;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct ArgExtreme {
    is_greatest: bool,
    signature: Signature,
}

impl ArgExtreme {
    pub(super) fn greatest() -> Self {
        Self { is_greatest: true, signature: Signature::user_defined(Volatility::Immutable) }
    }

    pub(super) fn least() -> Self {
        Self { is_greatest: false, ..Self::greatest() }
    }
}

impl AggregateUDFImpl for ArgExtreme {
    fn name(&self) -> &str {
        if self.is_greatest { "arg_max" } else { "arg_min" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        let [value, key] = arguments else {
            return plan_err!("`{}` takes a value and a key", self.name());
        };
        Ok(vec![value_type(value).clone(), value_type(key).clone()])
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(self.coerce_types(arguments)?.swap_remove(0))
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let field = |(argument, name): (&FieldRef, &str)| {
            let name = format_state_name(args.name, name);
            Arc::new(Field::new(name, argument.data_type().clone(), true))
        };
        Ok(args.input_fields.iter().zip(["value", "key"]).map(field).collect())
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(BestRow {
            order: SortOptions { descending: self.is_greatest, nulls_first: self.is_greatest },
            value: ScalarValue::try_new_null(args.expr_fields[0].data_type())?,
            key: ScalarValue::try_new_null(args.expr_fields[1].data_type())?,
        }))
    }

    fn distinct_handling(&self) -> DistinctHandling {
        DistinctHandling::Insensitive
    }
}

#[derive(Debug)]
struct BestRow {
    /// The order in which the wanted key comes first.
    order: SortOptions,
    value: ScalarValue,
    key: ScalarValue,
}

impl Accumulator for BestRow {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        let values = &arguments[0];
        let keys = &arguments[1];
        let nulls = [values.logical_nulls(), keys.logical_nulls()];
        let has_both = |row: &usize| nulls.iter().flatten().all(|nulls| nulls.is_valid(*row));
        let compare = make_comparator(keys, keys, self.order)?;
        let Some(best) = (0..keys.len()).filter(has_both).min_by(|a, b| compare(*a, *b)) else {
            return Ok(());
        };
        if self.key.is_null()
            || make_comparator(keys, &self.key.to_array()?, self.order)?(best, 0).is_lt()
        {
            self.value = ScalarValue::try_from_array(values, best)?.compacted();
            self.key = ScalarValue::try_from_array(keys, best)?.compacted();
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.value.clone(), self.key.clone()])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.value.clone())
    }

    fn size(&self) -> usize {
        self.value.size() + self.key.size()
    }
}
