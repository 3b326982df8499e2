//! Calls every function with edge values: as constants, in columns, and in an empty batch.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};
use arrow::compute::concat;
use arrow::datatypes::{DataType, Field, FieldRef, IntervalMonthDayNano};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, Volatility,
};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const DRAWS: usize = 1000;

fn list(items: &[ScalarValue], item_type: &DataType) -> ScalarValue {
    ScalarValue::List(ScalarValue::new_list_nullable(items, item_type))
}

/// Values in groups of a kind, so that no kind is drawn seldom.
fn edge_values() -> Vec<Vec<ScalarValue>> {
    use ScalarValue::*;
    let texts = [
        "",
        "a",
        "é,b",
        "(é)|x*",
        "year",
        "hour",
        "UTC",
        "Europe/Paris",
        "%Y %d",
        "%é",
        "YYYY-MM",
        "2020-01",
        "base64",
        "g",
    ];
    let mut texts = texts.map(ScalarValue::from).to_vec();
    texts.extend([
        Utf8View(Some("ÉÉ and more than twelve".into())),
        LargeUtf8(Some("a".into())),
        Utf8(None),
    ]);
    texts.push(Dictionary(Box::new(DataType::Int8), Box::new("É".into())));
    let mut integers = [0, 1, 2, -1, -3, 40, i64::MIN, i64::MAX].map(ScalarValue::from).to_vec();
    integers.extend([Int8(Some(i8::MIN)), Int32(Some(-1)), UInt64(Some(u64::MAX)), Int64(None)]);
    integers.push(Dictionary(Box::new(DataType::Int8), Box::new(2_i64.into())));
    let mut fractions =
        [0.5, -0.0, f64::NAN, f64::INFINITY, f64::MIN].map(ScalarValue::from).to_vec();
    fractions.extend([
        Float32(Some(1.5)),
        Decimal128(Some(-995), 3, 1),
        Decimal32(Some(5), 1, 1),
        Decimal128(Some(5), 2, -2),
    ]);
    fractions.extend([
        Decimal128(Some(10_i128.pow(38) - 1), 38, 38),
        Decimal256(Some(15.into()), 76, 1),
    ]);
    let paris = || Some("Europe/Paris".into());
    let times = vec![
        Date32(Some(-1)),
        Date32(Some(i32::MAX)),
        Date64(Some(0)),
        Time32Second(Some(61)),
        Time64Nanosecond(Some(1)),
        TimestampSecond(Some(i64::MIN), paris()),
        TimestampMillisecond(Some(-1), paris()),
        TimestampMicrosecond(Some(253_402_300_799_999_999), None),
        TimestampMicrosecond(Some(i64::MAX), None),
        TimestampNanosecond(Some(i64::MIN), Some("UTC".into())),
    ];
    let spans = vec![
        IntervalMonthDayNano(Some(self::IntervalMonthDayNano::new(120_000, 0, 0))),
        IntervalMonthDayNano(Some(self::IntervalMonthDayNano::MIN)),
        IntervalMonthDayNano(Some(self::IntervalMonthDayNano::ZERO)),
        IntervalYearMonth(Some(-1200)),
        DurationSecond(Some(i64::MIN)),
        DurationMicrosecond(Some(-1)),
    ];
    let numbers = list(&[1_i64.into(), Int64(None), i64::MAX.into()], &DataType::Int64);
    let lists = vec![
        list(&[], &DataType::Int64),
        list(&[Null], &DataType::Null),
        list(&["a".into()], &DataType::Utf8),
        list(std::slice::from_ref(&numbers), &numbers.data_type()),
        numbers.cast_to(&DataType::new_large_list(DataType::Int64, true)).unwrap(),
        numbers.cast_to(&DataType::new_fixed_size_list(DataType::Int64, 3, true)).unwrap(),
        numbers,
    ];
    let others =
        vec![Null, Boolean(Some(true)), Binary(Some(vec![255])), BinaryView(Some(vec![b'a']))];
    vec![texts.clone(), texts, integers, fractions, times, spans, lists, others]
}

fn fields(values: &[ScalarValue]) -> Vec<FieldRef> {
    values.iter().map(|value| Arc::new(Field::new("", value.data_type(), true))).collect()
}

/// The arguments from `first_column` on are columns of `rows` rows, cut from longer ones.
fn invoke(
    function: &ScalarUDF,
    values: &[ScalarValue],
    first_column: usize,
    rows: usize,
) -> Result<ArrayRef> {
    let mut args = Vec::new();
    let mut constants = Vec::new();
    for (position, value) in values.iter().enumerate() {
        constants.push((position < first_column).then_some(value));
        if position < first_column {
            args.push(ColumnarValue::Scalar(value.clone()));
        } else {
            let column =
                concat(&[&value.to_array_of_size(2)?, &new_null_array(&value.data_type(), 1)])?;
            args.push(ColumnarValue::Array(column.slice(1, rows)));
        }
    }
    let arg_fields = fields(values);
    let return_field = function.return_field_from_args(ReturnFieldArgs {
        arg_fields: &arg_fields,
        scalar_arguments: &constants,
    })?;
    let declared = return_field.data_type().clone();
    let args = ScalarFunctionArgs {
        args,
        arg_fields,
        number_rows: rows,
        return_field,
        config_options: Arc::default(),
    };
    let result = function.invoke_with_args(args)?.into_array(rows)?;
    assert_eq!((result.data_type(), result.len()), (&declared, rows));
    Ok(result)
}

fn check(function: &ScalarUDF, values: &[ScalarValue]) -> Result<()> {
    let coerced = fields_with_udf(&fields(values), function)?;
    let cast = |(value, field): (&ScalarValue, &FieldRef)| value.cast_to(field.data_type());
    let values = values.iter().zip(&coerced).map(cast).collect::<Result<Vec<_>>>()?;
    assert_eq!(fields_with_udf(&coerced, function).unwrap(), coerced, "coerced twice");

    let constant = invoke(function, &values, values.len(), 1);
    for first_column in 0..values.len() {
        let _ = invoke(function, &values, first_column, 0);
        if let (Ok(constant), Ok(column)) = (&constant, invoke(function, &values, first_column, 2))
            && constant.data_type() == column.data_type()
        {
            assert_eq!(constant, &column.slice(0, 1), "with columns from {first_column}");
        }
    }
    constant.map(drop)
}

/// Mostly a small change to arguments that were accepted, since few others are.
fn draw(
    groups: &[Vec<ScalarValue>],
    accepted: &[ScalarValue],
    random: &mut StdRng,
) -> Vec<ScalarValue> {
    let value =
        |random: &mut StdRng| groups.choose(random).unwrap().choose(random).unwrap().clone();
    if accepted.is_empty() || random.random_bool(0.2) {
        return (0..random.random_range(1..=3)).map(|_| value(random)).collect();
    }
    let mut values = accepted.to_vec();
    let position = random.random_range(0..=values.len().min(5));
    match values.get_mut(position) {
        Some(old) => *old = value(random),
        None => values.push(value(random)),
    }
    values
}

#[test]
fn no_function_panics_and_columns_give_what_constants_give() {
    let groups = edge_values();
    let mut random = StdRng::seed_from_u64(1);
    let mut failures = BTreeMap::new();
    for function in skipstone_functions::scalars() {
        if function.signature().volatility != Volatility::Immutable {
            continue;
        }
        let mut accepted = Vec::new();
        for _ in 0..DRAWS {
            let values = draw(&groups, &accepted, &mut random);
            let outcome = catch_unwind(AssertUnwindSafe(|| check(&function, &values)));
            if let Ok(Ok(())) = outcome {
                accepted = values;
            } else if let Err(panic) = outcome {
                let message = panic
                    .downcast_ref::<String>()
                    .cloned()
                    .or(panic.downcast_ref::<&str>().map(|text| text.to_string()));
                let message = message.unwrap_or_default().replace('\n', " ");
                failures.insert(
                    function.name().to_string(),
                    format!("{}{values:?}: {message}", function.name()),
                );
                break;
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.into_values().collect::<Vec<_>>().join("\n"));
}
