//! Aggregates that replace DataFusion's or add to them.
//!
//! `sum`, `ordered` and `arg_extreme` hold our own. `adapt` gives any aggregate, ours or
//! DataFusion's, what it lacks: other names, DISTINCT, or a sliding window frame.

mod adapt;
mod arg_extreme;
mod ordered;
mod regression;
mod sum;

use std::sync::Arc;

use arrow::array::{Array, BooleanArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use datafusion::functions_aggregate as builtin;
use datafusion::logical_expr::AggregateUDF;

use self::adapt::{Adapted, Sliding};
use self::arg_extreme::ArgExtreme;
use self::ordered::{Ordered, Statistic};
pub use self::sum::{KnownSum, states_of_float_sums, states_of_sums, sums_of_frames};
use self::sum::{Sum, SumKind};

/// The aggregates that replace DataFusion's of the same name, or add to them.
pub fn aggregates() -> Vec<Arc<AggregateUDF>> {
    let adapted = own().into_iter().chain(spreads()).chain(others());
    adapted.map(|function| Arc::new(function.into())).collect()
}

fn own() -> Vec<Adapted> {
    let sum = |kind| Adapted::new(Arc::new(Sum::new(kind).into()), Sliding::Own).with_distinct();
    let ordered = |statistic| {
        Adapted::new(Arc::new(Ordered::new(statistic).into()), Sliding::Recompute).with_distinct()
    };
    let arg_extreme =
        |function: ArgExtreme| Adapted::new(Arc::new(function.into()), Sliding::Merge);
    vec![
        sum(SumKind::Sum),
        sum(SumKind::Average).with_aliases(&["mean"]),
        sum(SumKind::CountIf).with_aliases(&["countif"]),
        ordered(Statistic::Median),
        ordered(Statistic::Continuous).with_aliases(&["percentile_cont"]),
        ordered(Statistic::Discrete).with_aliases(&["percentile_disc", "quantile"]),
        ordered(Statistic::Mode),
        arg_extreme(ArgExtreme::greatest()).with_aliases(&["argmax", "max_by"]),
        arg_extreme(ArgExtreme::least()).with_aliases(&["argmin", "min_by"]),
    ]
}

/// DataFusion slides these by subtraction, which keeps the rounding error of rows long gone.
fn spreads() -> Vec<Adapted> {
    let merged = |function| Adapted::new(function, Sliding::Merge);
    vec![
        merged(builtin::variance::var_samp_udaf()).with_distinct().with_aliases(&["variance"]),
        merged(builtin::variance::var_pop_udaf()).with_distinct(),
        merged(builtin::stddev::stddev_udaf()).with_distinct(),
        merged(builtin::stddev::stddev_pop_udaf()).with_distinct(),
        merged(builtin::covariance::covar_samp_udaf()),
        merged(builtin::covariance::covar_pop_udaf()),
        merged(builtin::correlation::corr_udaf()),
        merged(builtin::regr::regr_avgx_udaf()),
        merged(builtin::regr::regr_avgy_udaf()),
        merged(builtin::regr::regr_count_udaf()).with_result_type(DataType::Int64),
        merged(builtin::regr::regr_intercept_udaf()),
        merged(Arc::new(regression::RSquared::new().into())),
        merged(builtin::regr::regr_slope_udaf()),
        merged(builtin::regr::regr_sxx_udaf()),
        merged(builtin::regr::regr_sxy_udaf()),
        merged(builtin::regr::regr_syy_udaf()),
    ]
}

fn others() -> Vec<Adapted> {
    let merged = |function| Adapted::new(function, Sliding::Merge);
    let recomputed = |function| Adapted::new(function, Sliding::Recompute);
    vec![
        Adapted::new(builtin::count::count_udaf(), Sliding::Own),
        merged(builtin::bit_and_or_xor::bit_and_udaf()),
        merged(builtin::bit_and_or_xor::bit_or_udaf()),
        merged(builtin::bit_and_or_xor::bit_xor_udaf()),
        merged(builtin::bool_and_or::bool_and_udaf()).with_aliases(&["every"]),
        merged(builtin::bool_and_or::bool_or_udaf()),
        merged(builtin::any_value::any_value_udaf()).becoming_first_value_if_ordered(),
        merged(builtin::first_last::first_value_udaf()).with_aliases(&["first"]),
        merged(builtin::first_last::last_value_udaf()).with_aliases(&["last"]),
        Adapted::new(builtin::array_agg::array_agg_udaf(), Sliding::Own).with_aliases(&["list"]),
        recomputed(builtin::string_agg::string_agg_udaf())
            .sorting_its_own_rows()
            .with_aliases(&["group_concat", "listagg"]),
        recomputed(builtin::approx_distinct::approx_distinct_udaf())
            .with_result_type(DataType::Int64)
            .with_aliases(&["approx_count_distinct"]),
    ]
}

/// The type of the values of a dictionary, and any other type as it is.
fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => value_type(values),
        _ => data_type,
    }
}

/// The rows of `values` that are not NULL and pass `filter`; `None` if that is all of them.
fn counted_rows(values: &dyn Array, filter: Option<&BooleanArray>) -> Option<NullBuffer> {
    let passing = filter.and_then(|filter| {
        NullBuffer::union(Some(&NullBuffer::new(filter.values().clone())), filter.nulls())
    });
    let rows = NullBuffer::union(values.logical_nulls().as_ref(), passing.as_ref());
    rows.filter(|rows| rows.null_count() > 0)
}
