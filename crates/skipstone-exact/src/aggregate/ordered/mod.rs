//! Aggregates that need all of a group's values: `median`, the quantiles and `mode`.

mod collect;
mod continuous;
mod discrete;
mod fractions;

use std::sync::Arc;

use arrow::array::{ArrayRef, LargeListArray};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Field, FieldRef, IntervalUnit, TimeUnit};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDFImpl, GroupsAccumulator, Signature, Volatility,
};

use self::collect::Collected;
use self::fractions::Fractions;
use super::value_type;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Statistic {
    Median,
    /// A quantile that may lie between two values.
    Continuous,
    /// A quantile that is one of the values.
    Discrete,
    Mode,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Ordered {
    statistic: Statistic,
    signature: Signature,
}

/// What one call makes of the values of each group.
#[derive(Debug)]
enum Summary {
    Continuous(Fractions),
    Discrete(Fractions),
    /// A tie goes to the first value in this order, or else to the first that came.
    Mode(Option<SortOptions>),
}

impl Summary {
    /// A result for each list of `groups`, which holds no NULLs.
    fn of(&self, groups: &LargeListArray) -> Result<ArrayRef> {
        match self {
            Self::Continuous(fractions) => {
                fractions.shape(continuous::quantiles(groups, fractions)?, groups)
            }
            Self::Discrete(fractions) => {
                fractions.shape(discrete::quantiles(groups, fractions)?, groups)
            }
            Self::Mode(ties) => discrete::modes(groups, *ties),
        }
    }
}

impl Ordered {
    pub(super) fn new(statistic: Statistic) -> Self {
        Self { statistic, signature: Signature::user_defined(Volatility::Immutable) }
    }

    fn collected(&self, args: &AccumulatorArgs) -> Result<Collected> {
        let data_type = args.expr_fields[0].data_type();
        let summary = match self.statistic {
            Statistic::Median if interpolated_type(data_type).is_some() => {
                Summary::Continuous(Fractions::half())
            }
            Statistic::Median => Summary::Discrete(Fractions::half()),
            Statistic::Continuous => Summary::Continuous(Fractions::of(&args.exprs[1])?),
            Statistic::Discrete => Summary::Discrete(Fractions::of(&args.exprs[1])?),
            Statistic::Mode => match args.order_bys {
                [] => Summary::Mode(None),
                [key] if key.expr.eq(&args.exprs[0]) => Summary::Mode(Some(key.options)),
                _ => return plan_err!("`mode` can be ordered only by its own argument"),
            },
        };
        if self.statistic != Statistic::Mode
            && args.order_bys.iter().any(|key| key.options.descending)
        {
            return plan_err!(
                "`{}` takes no descending ORDER BY: use WITHIN GROUP, or a negative fraction",
                self.name()
            );
        }
        Ok(Collected::new(summary, data_type))
    }
}

/// The type that holds a point between two values of `data_type`, if there are such points.
fn interpolated_type(data_type: &DataType) -> Option<DataType> {
    let finer = |unit: &TimeUnit| TimeUnit::Microsecond.max(*unit);
    Some(match data_type {
        DataType::Float32 | DataType::Decimal128(..) | DataType::Decimal256(..) => {
            data_type.clone()
        }
        DataType::Decimal32(precision, scale) | DataType::Decimal64(precision, scale) => {
            DataType::Decimal128(*precision, *scale)
        }
        DataType::Date32 | DataType::Date64 => DataType::Timestamp(TimeUnit::Microsecond, None),
        DataType::Timestamp(unit, zone) => DataType::Timestamp(finer(unit), zone.clone()),
        DataType::Time32(unit) | DataType::Time64(unit) => DataType::Time64(finer(unit)),
        DataType::Duration(unit) => DataType::Duration(finer(unit)),
        DataType::Interval(_) => DataType::Interval(IntervalUnit::MonthDayNano),
        _ if data_type.is_numeric() || data_type.is_null() => DataType::Float64,
        _ => return None,
    })
}

impl AggregateUDFImpl for Ordered {
    fn name(&self) -> &str {
        match self.statistic {
            Statistic::Median => "median",
            Statistic::Continuous => "quantile_cont",
            Statistic::Discrete => "quantile_disc",
            Statistic::Mode => "mode",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        let as_is = |value| Some(value_type(value).clone());
        let interpolated = |value| interpolated_type(value_type(value));
        let types = match (self.statistic, arguments) {
            (Statistic::Median, [value]) => vec![interpolated(value).or_else(|| as_is(value))],
            (Statistic::Continuous, [value, at]) => {
                vec![interpolated(value), Fractions::coerce(at)]
            }
            (Statistic::Discrete, [value, at]) => vec![as_is(value), Fractions::coerce(at)],
            (Statistic::Mode, [value]) => vec![as_is(value)],
            _ => vec![None],
        };
        match types.into_iter().collect() {
            Some(types) => Ok(types),
            None => plan_err!("`{}` does not take these arguments", self.name()),
        }
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        let mut types = self.coerce_types(arguments)?;
        let is_list = matches!(types.get(1), Some(DataType::List(_)));
        let value = types.swap_remove(0);
        Ok(if is_list { DataType::new_list(value, true) } else { value })
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let values = DataType::new_large_list(args.input_fields[0].data_type().clone(), true);
        Ok(vec![Arc::new(Field::new(format_state_name(args.name, "values"), values, true))])
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(self.collected(&args)?.into_single()))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(self.collected(&args)?))
    }

    /// DataFusion hides the ORDER BY from a function that is insensitive to it.
    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        match self.statistic {
            Statistic::Median => AggregateOrderSensitivity::Insensitive,
            _ => AggregateOrderSensitivity::Beneficial,
        }
    }

    fn supports_within_group_clause(&self) -> bool {
        self.statistic == Statistic::Mode
    }
}
