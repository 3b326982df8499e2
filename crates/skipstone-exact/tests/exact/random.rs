//! Seeded operands, held against arithmetic in 256 bits.

use arrow::array::{Array, ArrayRef};
use arrow::compute::concat;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::i256;
use datafusion::logical_expr::Operator::*;
use rand::prelude::*;
use skipstone_exact::{arithmetic, cast_array};

use crate::{column, parsed, printed, run};

const INTEGERS: [DataType; 8] = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];

fn any_type(random: &mut StdRng) -> DataType {
    if random.random() {
        return INTEGERS.choose(random).unwrap().clone();
    }
    let precision = random.random_range(1..=38);
    let scale = random.random_range(0..=precision.min(19)) as i8;
    match precision {
        ..=9 if random.random() => Decimal32(precision, scale),
        ..=18 if random.random() => Decimal64(precision, scale),
        _ => Decimal128(precision, scale),
    }
}

/// The least and the greatest stored value, and the scale.
fn limits(data_type: &DataType) -> (i128, i128, u32) {
    let bits = 8 * data_type.primitive_width().unwrap();
    match *data_type {
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale) => {
            let greatest = 10_i128.pow(precision.into()) - 1;
            (-greatest, greatest, scale as u32)
        }
        _ if data_type.is_signed_integer() => (-1 << (bits - 1), (1 << (bits - 1)) - 1, 0),
        _ => (0, (1 << bits) - 1, 0),
    }
}

fn any_value(random: &mut StdRng, data_type: &DataType) -> (i256, ArrayRef) {
    let (least, greatest, scale) = limits(data_type);
    let stored = match random.random_range(0..6) {
        0 => least,
        1 => greatest,
        2 => random.random_range(least..=greatest),
        _ => random.random_range(least..=greatest) >> random.random_range(0..=greatest.ilog2() + 1),
    };
    (i256::from_i128(stored), parsed(&[Some(&format!("{stored}e-{scale}"))], data_type))
}

fn ten_to(exponent: u32) -> i256 {
    i256::from(10).wrapping_pow(exponent)
}

fn fits(value: &i256, data_type: &DataType) -> bool {
    let (least, greatest, _) = limits(data_type);
    (i256::from_i128(least)..=i256::from_i128(greatest)).contains(value)
}

fn stored(values: &ArrayRef) -> i256 {
    i256::from_string(&printed(values)[0].replace('.', "")).unwrap()
}

#[test]
fn arithmetic_is_exact_or_fails() {
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..10_000 {
        let types = [any_type(&mut random), any_type(&mut random)];
        let op = *[Plus, Minus, Multiply, Divide, Modulo].choose(&mut random).unwrap();
        let (a, left) = any_value(&mut random, &types[0]);
        let (b, right) = any_value(&mut random, &types[1]);
        let plan = arithmetic(column("a", &types[0]), op, column("b", &types[1])).unwrap();
        if plan.data_type == Float64 {
            continue;
        }
        let scale = limits(&plan.data_type).2;
        let aligned = [(a, &types[0]), (b, &types[1])]
            .map(|(value, data_type)| value * ten_to(scale - limits(data_type).2));
        let expected = match op {
            Multiply => Some(a * b),
            _ if !aligned.iter().all(|value| fits(value, &Decimal128(38, 0))) => None,
            Plus => Some(aligned[0] + aligned[1]),
            Minus => Some(aligned[0] - aligned[1]),
            Divide => a.checked_div(b),
            _ => aligned[0].checked_rem(aligned[1]),
        };
        let expected = expected.filter(|value| fits(value, &plan.data_type));
        let twice = |values: &dyn Array| concat(&[values, values]).unwrap();
        let found = run(plan, &[&twice(&left), &twice(&right)]).ok();
        assert_eq!(found.as_ref().map(stored), expected, "{a} {op} {b} of {types:?}");
    }
}

#[test]
fn casts_round_or_fail() {
    let mut random = StdRng::seed_from_u64(2);
    for _ in 0..20_000 {
        let (from, to) = (any_type(&mut random), any_type(&mut random));
        let (value, values) = any_value(&mut random, &from);
        let divisor = ten_to(limits(&from).2);
        let half = value.signum() * (divisor / i256::from(2));
        let expected = (value * ten_to(limits(&to).2) + half) / divisor;
        let expected = Some(expected).filter(|value| fits(value, &to));
        let found = cast_array(&values, &to).ok();
        assert_eq!(found.as_ref().map(stored), expected, "{value} from {from} to {to}");

        for float in [Float32, Float64] {
            let nearest = parsed(&[Some(&printed(&values)[0])], &float);
            assert_eq!(&cast_array(&values, &float).unwrap(), &nearest, "{value} from {from}");
        }
    }
}
