use arrow::array::AsArray;
use arrow::datatypes::Float64Type;

use crate::support::{Case, assert_has, csv};

/// One column `x` of these cells, separated by `|`.
fn column(cells: &str) -> Case {
    csv(format!("x\n{}\n", cells.replace('|', "\n")))
        .with("delimiter", "tab")
        .with("header-rows", "1")
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (cells, expected) in cases {
        assert_eq!(column(cells).columns(), [format!("x {expected}")], "{cells}");
    }
}

#[test]
fn numbers_stay_exact() {
    check(&[
        ("1|-2|+3", "Int64: 1|-2|3"),
        ("1|2.5|1e3|.5", "Float64: 1.0|2.5|1000.0|0.5"),
        (
            "-9223372036854775808|9223372036854775807",
            "Int64: -9223372036854775808|9223372036854775807",
        ),
        ("1|18446744073709551615", "UInt64: 1|18446744073709551615"),
        ("-1|18446744073709551615", "Decimal128(38, 0): -1|18446744073709551615"),
        ("0.5|9007199254740993", "Decimal128(38, 1): 0.5|9007199254740993.0"),
        ("1.0|9007199254740993.0", "Decimal128(38, 1): 1.0|9007199254740993.0"),
        ("12345678901234567.89", "Decimal128(38, 2): 12345678901234567.89"),
        ("0.5|10000000000000000.0", "Float64: 0.5|1e16"),
        ("0.5|100000000000000000000", "Float64: 0.5|1e20"),
        ("NaN|9007199254740993", "Utf8: NaN|9007199254740993"),
        (
            "1234567890123456789012345678901234567890",
            "Utf8: 1234567890123456789012345678901234567890",
        ),
        ("True|FALSE", "Boolean: true|false"),
    ]);
}

#[test]
fn codes_stay_text() {
    check(&[
        ("10001|00501", "Utf8: 10001|00501"),
        ("+4915112345678", "Utf8: +4915112345678"),
        ("12e345|1", "Utf8: 12e345|1"),
        ("10.200.100.100", "Utf8: 10.200.100.100"),
        ("1.2.24|3.4.11", "Utf8: 1.2.24|3.4.11"),
        ("612 345 678|699 000 111", "Utf8: 612 345 678|699 000 111"),
        ("(1)|(2)", "Utf8: (1)|(2)"),
        ("1:30|2:15", "Utf8: 1:30|2:15"),
        ("2024-02-30", "Utf8: 2024-02-30"),
    ]);
}

#[test]
fn special_floats_keep_their_bits() {
    let batch = column("NaN|-NaN|-nan|inf|-Infinity|-0.0").read().unwrap();
    let values = batch.column(0).as_primitive::<Float64Type>();
    let bits: Vec<_> = values.iter().map(|value| value.unwrap().to_bits()).collect();
    let expected = [f64::NAN, -f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0];
    assert_eq!(bits, expected.map(f64::to_bits));
}

#[test]
fn numbers_as_people_write_them() {
    check(&[
        ("1,234.5|12|1,00,000", "Float64: 1234.5|12.0|100000.0"),
        ("1.234,5|0,25|1.000", "Float64: 1234.5|0.25|1000.0"),
        ("1\u{a0}234,5|−7,25", "Float64: 1234.5|-7.25"),
        ("1 234,567|12 000", "Float64: 1234.567|12000.0"),
        ("(7.25)|1.5-|3", "Float64: -7.25|-1.5|3.0"),
        ("1.234|2.500", "Float64: 1.234|2.5"),
    ]);
    assert_has(column("7.5 kg|80 kg").notes(), &["`7.5 kg`, a number with a unit"]);
    assert_has(column("1,234,567").notes(), &["took `,` to group thousands"]);
    assert_has(column("$1.50|$2").notes(), &["is text", "`$1.50`, a number with a unit"]);
}

#[test]
fn a_doubtful_decimal_mark_is_refused_unless_another_column_shows_it() {
    let doubtful = || csv("a;b\nx;1.234\n");
    assert_has(doubtful().error(), &["line 2", "`b`", "`1.234`", "--decimal"]);
    assert_eq!(doubtful().with("decimal", "comma").columns()[1], "b Int64: 1234");
    assert_eq!(doubtful().with("decimal", "point").columns()[1], "b Float64: 1.234");
    assert_has(column("1,234").error(), &["--decimal"]);
    let shown = csv("a;b\n0,5;1.234\n");
    assert_eq!(shown.columns(), ["a Float64: 0.5", "b Int64: 1234"]);
    assert_has(shown.notes(), &["decimal comma", "`a`"]);
}

#[test]
fn dates_and_times() {
    check(&[
        (
            "2024-01-31|2024/2/1|31 Jan 2024|1-FEB-2024|March 5, 2024",
            "Date32: 2024-01-31|2024-02-01|2024-01-31|2024-02-01|2024-03-05",
        ),
        (
            "Wednesday, January 31, 2024|Jan 31st 2024|31st Jan 2024|31JAN2024|Jan-31-2024|Sept. 3, 2024",
            "Date32: 2024-01-31|2024-01-31|2024-01-31|2024-01-31|2024-01-31|2024-09-03",
        ),
        (
            "Wed, 31 Jan 2024 08:05:30 GMT|31/Jan/2024:09:05:30 +0100|20240131T080530Z|Wed Jan 31 08:05:30 UTC 2024",
            "Timestamp(µs, \"UTC\"): 2024-01-31T08:05:30Z|2024-01-31T08:05:30Z|2024-01-31T08:05:30Z|2024-01-31T08:05:30Z",
        ),
        (
            "1/31/2024, 1:05\u{202f}PM|Thu Feb  1 08:05:30 2024",
            "Timestamp(µs): 2024-01-31T13:05:00|2024-02-01T08:05:30",
        ),
        ("9:30|10:30", "Time64(µs): 09:30:00|10:30:00"),
        ("08:05|1:02:03.5|12:15 am|1:00 PM", "Time64(µs): 08:05:00|01:02:03.500|00:15:00|13:00:00"),
        (
            "2024-01-31|1969-12-31 23:59:59.25",
            "Timestamp(µs): 2024-01-31T00:00:00|1969-12-31T23:59:59.250",
        ),
        ("2024-01-31T01:02:03.000000001", "Timestamp(ns): 2024-01-31T01:02:03.000000001"),
        ("2024-01-31T01:02:03.000001000", "Timestamp(µs): 2024-01-31T01:02:03.000001"),
        (
            "2024-01-31T12:00:00Z|2024-01-31 12:00+05:30|2024-01-31 12:00:00 -0800|2024-01-31 12:00:00 UTC",
            "Timestamp(µs, \"UTC\"): 2024-01-31T12:00:00Z|2024-01-31T06:30:00Z|2024-01-31T20:00:00Z|2024-01-31T12:00:00Z",
        ),
        ("2024-01-31T12:00Z|2024-01-31T12:00", "Utf8: 2024-01-31T12:00Z|2024-01-31T12:00"),
    ]);
}

#[test]
fn day_and_month_order_needs_evidence() {
    check(&[
        ("01/02/2024|31/01/2024", "Date32: 2024-02-01|2024-01-31"),
        ("01/02/2024|1/31/2024", "Date32: 2024-01-02|2024-01-31"),
        ("31/01/2024|1/31/2024", "Utf8: 31/01/2024|1/31/2024"),
    ]);
    assert_has(column("01.02.2024|31.01.2024").notes(), &["day first", "line 3"]);
    assert_has(column("1/31/24|2/1/24").notes(), &["is text", "`1/31/24`", "--date-order"]);
    assert_has(column("01/02/2024").error(), &["line 2", "`01/02/2024`", "--date-order"]);
    assert_eq!(
        column("01/02/2024|1/3/99").with("date-order", "mdy").columns(),
        ["x Date32: 2024-01-02|1999-01-03"]
    );
    assert_eq!(
        column("01/02/2024").and("u.csv", "x\n13/02/2024\n").columns(),
        ["x Date32: 2024-02-01|2024-02-13"]
    );
}

#[test]
fn a_stray_value_makes_text_and_is_named() {
    let case = column("1|2|#DIV/0!|4");
    assert_eq!(case.columns(), ["x Utf8: 1|2|#DIV/0!|4"]);
    assert_eq!(
        case.notes(),
        "`t.csv`: column `x` is text, because line 4 has `#DIV/0!` among its numbers"
    );
}

#[test]
fn an_append_parses_as_the_table_does() {
    for (cells, data_type, expected) in [
        ("007|12", "Utf8", "007|12"),
        ("007|12.0|1e2|NA", "Int8", "7|12|100|∅"),
        ("1|0.1", "Float32", "1.0|0.1"),
        ("1.50|-2", "Decimal128(5, 1)", "1.5|-2.0"),
        ("1|no", "Boolean", "true|false"),
        ("a|b", "Dictionary(Int32, Utf8)", "a|b"),
        ("a|b", "Utf8View", "a|b"),
        ("10:00:01", "Time32(s)", "10:00:01"),
        ("2024-01-31", "Timestamp(ms)", "2024-01-31T00:00:00"),
        (
            "2024-07-01 12:00|2024-07-01 12:00Z",
            "Timestamp(s, \"Europe/Paris\")",
            "2024-07-01T12:00:00+02:00|2024-07-01T14:00:00+02:00",
        ),
    ] {
        assert_eq!(
            column(cells).onto(&[("X", data_type)]).columns(),
            [format!("X {data_type}: {expected}")]
        );
    }
}

#[test]
fn an_append_refuses_a_value_that_would_change() {
    for (cell, data_type) in [
        ("abc", "Int64"),
        ("1.5", "Int64"),
        ("300", "UInt8"),
        ("1e60", "Float32"),
        ("1.25", "Decimal128(5, 1)"),
        ("10000", "Decimal128(5, 1)"),
        ("2024-01-31 10:00", "Date32"),
        ("2024-01-31 10:00:00.5", "Timestamp(s)"),
        ("2024-01-31 10:00+01:00", "Timestamp(µs)"),
    ] {
        let message = column(cell).onto(&[("x", data_type)]).error();
        assert_eq!(
            message.split("; --add-columns").next().unwrap(),
            format!(
                "cannot read `t.csv`: line 2: column `x` has `{cell}`, which is not a value of its type, {data_type}"
            )
        );
    }
}

#[test]
fn the_user_can_give_a_type() {
    let case = csv("zip,price\n10001,1.5\n")
        .with("column-type", "zip=text")
        .with("column_type", "price=decimal(6,2)");
    assert_eq!(case.columns(), ["zip Utf8: 10001", "price Decimal128(6, 2): 1.50"]);
    assert_has(case.with("column-type", "zap=int").error(), &["--column-type", "`zap`"]);
}
