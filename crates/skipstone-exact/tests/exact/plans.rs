//! Which expressions are planned, and with which types.

use arrow::datatypes::DataType::*;
use datafusion::logical_expr::Operator::*;
use skipstone_exact::{Typed, arithmetic, cast, try_cast};

use crate::column;

#[test]
fn a_check_is_planned_only_where_the_types_leave_a_doubt() {
    let plan = |data_type, op, literal: i64| {
        let result = arithmetic(column("a", &data_type), op, Typed::literal(literal)).unwrap();
        format!("{}: {}", result.expr, result.data_type)
    };
    assert_eq!(plan(Int32, Plus, 1), "CAST(a AS Int64) + Int64(1): Int64");
    assert_eq!(plan(Int64, Plus, 1), "+(a, Int64(1)): Int64");
    assert_eq!(plan(Int64, Divide, 2), "a / Int64(2): Int64");
    assert_eq!(plan(Int64, Divide, -1), "/(a, Int64(-1)): Int64");
    assert_eq!(plan(UInt64, Plus, 1), "+(a, UInt64(1)): UInt64");
    assert_eq!(plan(Float32, Multiply, 2), "a * Float32(2): Float32");
}

#[test]
fn different_casts_are_not_equal() {
    let a = || column("a", &Float64);
    let casts = [cast(a(), &Int8), cast(a(), &Int16), try_cast(a(), &Int8)];
    let [first, second, third] = casts.map(|cast| cast.unwrap().expr);
    assert_eq!(first, cast(a(), &Int8).unwrap().expr);
    assert!(first != second && first != third);
    assert_eq!(third.schema_name().to_string(), "TRY_CAST(a AS Int8)");
}
