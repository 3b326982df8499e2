//! Functions of lists.

mod items;
mod series;

use arrow::array::ArrayRef;
use arrow::compute::kernels::zip::zip;
use arrow::compute::{is_null, nullif};
use arrow::datatypes::DataType::{self, Int64, Utf8};
use datafusion::common::{Result, plan_err};
use datafusion::functions_nested::array_compact::array_compact_udf;
use datafusion::functions_nested::array_has::{
    array_has_all_udf, array_has_any_udf, array_has_udf,
};
use datafusion::functions_nested::cardinality::cardinality_udf;
use datafusion::functions_nested::distance::array_distance_udf;
use datafusion::functions_nested::extract::array_element_udf;
use datafusion::functions_nested::inner_product::inner_product_udf;
use datafusion::functions_nested::length::array_length_udf;
use datafusion::functions_nested::make_array::make_array_udf;
use datafusion::functions_nested::map::map_udf;
use datafusion::functions_nested::min_max::array_min_udf;
use datafusion::functions_nested::position::array_position_udf;
use datafusion::functions_nested::remove::{array_remove_all_udf, array_remove_udf};
use datafusion::functions_nested::replace::{array_replace_all_udf, array_replace_udf};
use datafusion::functions_nested::set_ops::{array_distinct_udf, array_intersect_udf};
use datafusion::functions_nested::sort::array_sort_udf;
use datafusion::functions_nested::string::array_to_string_udf;
use datafusion::logical_expr::ColumnarValue;
use skipstone_exact::Typed;

use crate::function::parameter::{LIST_OR_NULL, Parameter, TEXT, UTF8, item_type};
use crate::function::{
    Call, Form, Udf, apply, constant_text, convert, define, replace, with_aliases,
};
use crate::growth::{bounded, one_for_each_item};

/// A list whose items, at any depth, are as a cast to text prints them.
const PRINTED_LIST: Parameter = Parameter::new("list", |given| {
    (given.is_null() || item_type(given).is_some()).then(|| printed_list(given))
});

/// A list in the layout with 32-bit offsets.
const SMALL_LIST: Parameter = Parameter::new("list", |given| match given {
    DataType::List(_) => Some(given.clone()),
    _ => Some(DataType::new_list(item_type(given)?.clone(), true)),
});

const DOUBLES: Parameter = Parameter::new("list of numbers", |given| {
    let item = item_type(given).or(given.is_null().then_some(given))?;
    (item.is_numeric() || item.is_null()).then(|| DataType::new_list(DataType::Float64, true))
});

pub(crate) fn functions() -> Vec<Udf> {
    let mut functions = vec![
        array_has(),
        array_to_string(),
        signed(array_length_udf()),
        signed(cardinality_udf()),
        signed(array_position_udf()),
        ignoring_nulls(array_has_all_udf(), 1),
        ignoring_nulls(array_has_any_udf(), 1),
        ignoring_nulls(array_distinct_udf(), 0),
        ignoring_nulls(array_intersect_udf(), 0),
        replace(array_sort_udf(), [Form::expanding(&[LIST_OR_NULL, UTF8, UTF8], sort).optional(2)]),
        define(
            &["list_reverse_sort", "array_reverse_sort"],
            [Form::expanding(&[LIST_OR_NULL, UTF8], reverse_sort).optional(1)],
        ),
        // PostgreSQL's act on every occurrence. Their aliases are only DataFusion's, and stay.
        define(
            &["array_remove"],
            [Form::typed_like(array_remove_all_udf(), remove).seeing_nulls()],
        ),
        define(&["list_remove"], [Form::unchanged(array_remove_udf())]),
        define(&["array_replace"], [bounded(array_replace_all_udf(), one_for_each_item)]),
        define(&["list_replace"], [Form::unchanged(array_replace_udf())]),
        define(&["list_last"], [Form::expanding(&[LIST_OR_NULL], last)]),
        // DataFusion's panic or fail on some mixtures of layouts.
        replace(map_udf(), [Form::delegating(&[SMALL_LIST, SMALL_LIST], map_udf())]),
        replace(
            array_distance_udf(),
            [Form::delegating(&[DOUBLES, DOUBLES], array_distance_udf())],
        ),
        with_aliases(array_min_udf(), &["list_min"]),
        with_aliases(make_array_udf(), &["list_value", "list_pack"]),
        with_aliases(inner_product_udf(), &["list_inner_product", "list_dot_product"]),
    ];
    functions.extend(items::functions());
    functions.extend(series::functions());
    functions
}

fn last(args: &[Typed]) -> Result<Typed> {
    apply(&array_element_udf(), &[args[0].clone(), Typed::literal(-1_i64)])
}

fn printed_list(list: &DataType) -> DataType {
    let inner_list = item_type(list).filter(|item| item_type(item).is_some());
    DataType::new_list(inner_list.map_or(Utf8, printed_list), true)
}

/// DataFusion gives false for a NULL in a column, if the list is empty.
pub(crate) fn array_has() -> Udf {
    let kernel = |call: &Call| {
        let found = call.delegate(&array_has_udf())?;
        if call.constant(1).is_some() {
            return Ok(found);
        }
        Ok(nullif(&found, &is_null(&call.array(1)?)?)?)
    };
    let form = Form::typed_like(array_has_udf(), kernel);
    replace(array_has_udf(), [form.rewritten_like(array_has_udf())])
}

pub(crate) fn array_to_string() -> Udf {
    let kernel = |call: &Call| {
        call.check_size(one_for_each_item(call)?)?;
        call.delegate(&array_to_string_udf())
    };
    let form =
        Form::delegating(&[PRINTED_LIST, TEXT, TEXT], array_to_string_udf()).with_kernel(kernel);
    replace(array_to_string_udf(), [form.optional(1)])
}

/// DataFusion's result is unsigned, so that a difference of two could not be negative.
fn signed(original: Udf) -> Udf {
    replace(original.clone(), [Form::unchanged(original).returning(Int64)])
}

fn without_nulls(call: &Call, position: usize) -> Result<ArrayRef> {
    let list = call.array(position)?;
    if list.data_type().is_null() {
        return Ok(list);
    }
    let variable = match list.data_type() {
        DataType::FixedSizeList(item, _) => convert(&list, &DataType::List(item.clone()))?,
        _ => list,
    };
    call.delegate_with(&array_compact_udf(), vec![ColumnarValue::Array(variable)])
}

/// The NULLs of the list at `position` count for nothing.
fn ignoring_nulls(original: Udf, position: usize) -> Udf {
    let delegate = original.clone();
    let kernel = move |call: &Call| {
        let mut args = call.values().to_vec();
        if items::has_null_item(&args[position])? {
            args[position] = ColumnarValue::Array(without_nulls(call, position)?);
        }
        let result = call.delegate_with(&delegate, args)?;
        // Beside an empty list, DataFusion overlooks that a list is itself NULL.
        let is_present = call.booleans(|_| Ok(true))?;
        Ok(nullif(&result, &is_null(&is_present)?)?)
    };
    replace(original.clone(), [Form::typed_like(original, kernel)])
}

/// To remove NULL is to remove the NULLs.
fn remove(call: &Call) -> Result<ArrayRef> {
    let removed = call.delegate(&array_remove_all_udf())?;
    let removes_nulls = is_null(&call.array(1)?)?;
    if removes_nulls.true_count() == 0 {
        return Ok(removed);
    }
    let compacted = convert(&without_nulls(call, 0)?, removed.data_type())?;
    Ok(zip(&removes_nulls, &compacted, &removed)?)
}

/// NULL is the greatest value unless told otherwise, as in ORDER BY.
fn sort(args: &[Typed]) -> Result<Typed> {
    let mut args = args.to_vec();
    if args.len() == 1 {
        args.push(Typed::literal("ASC"));
    }
    if args.len() == 2 {
        let Some(order) = constant_text(&args[1]) else {
            return plan_err!("the order of a list must be the constant 'ASC' or 'DESC'");
        };
        let descends = order.eq_ignore_ascii_case("DESC");
        args.push(Typed::literal(if descends { "NULLS FIRST" } else { "NULLS LAST" }));
    }
    apply(&array_sort_udf(), &args)
}

fn reverse_sort(args: &[Typed]) -> Result<Typed> {
    let mut args = args.to_vec();
    args.insert(1, Typed::literal("DESC"));
    sort(&args)
}
