//! Types, and the values at their edges.

use std::sync::LazyLock;

use arrow::datatypes::DataType;

/// Which types an expression may mix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Integer,
    Float,
    Decimal,
    Moment,
    Text,
    Other,
}

impl Family {
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Float | Self::Decimal)
    }
}

#[derive(Debug, Clone)]
pub struct Kind {
    pub data_type: DataType,
    pub family: Family,
    /// Ascending, so that neighbours make narrow zones.
    pub values: Vec<String>,
}

pub static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(kinds);

fn kinds() -> Vec<Kind> {
    let mut kinds = Vec::new();
    let mut add = |family, types: &str, values: &str| {
        let values: Vec<_> = values.split('|').map(String::from).collect();
        let kind =
            |name: &str| Kind { data_type: name.parse().unwrap(), family, values: values.clone() };
        kinds.extend(types.split('|').map(kind));
    };
    for (name, max) in
        [("Int8", 127), ("Int16", 32767), ("Int32", i32::MAX.into()), ("Int64", i64::MAX)]
    {
        add(
            Family::Integer,
            name,
            &format!("{}|{}|-100|-3|-1|0|1|2|3|5|100|{}|{max}", -max - 1, -max, max - 1),
        );
    }
    for (name, max) in
        [("UInt8", 255), ("UInt16", 65535), ("UInt32", u32::MAX.into()), ("UInt64", u64::MAX)]
    {
        add(Family::Integer, name, &format!("0|1|2|3|5|100|{}|{}|{max}", max / 2, max / 2 + 1));
    }
    add(
        Family::Integer,
        "Int64|Dictionary(Int8, Int64)",
        "-9007199254740993|-5|0|1|7|16777217|9007199254740992|9007199254740993",
    );
    let floats = |max: &str, tiny: &str| {
        format!(
            "-NaN|-inf|-{max}|-5|-2.5|-1|-0.5|-{tiny}|-0.0|0.0|{tiny}|0.5|1|1.5|2.5|5|100|2048|{max}|inf|NaN"
        )
    };
    add(Family::Float, "Float16", &floats("65504", "6e-8"));
    add(Family::Float, "Float32|Float32", &floats("3.4e38", "1e-45"));
    add(
        Family::Float,
        "Float64|Float64|Float64|Dictionary(Int32, Float64)",
        &floats("1.7e308", "5e-324"),
    );
    let decimals =
        "-9999999.99|-100.50|-2.50|-1.00|-0.01|0.00|0.01|0.50|1.00|1.49|2.50|5.00|9999999.99";
    add(
        Family::Decimal,
        "Decimal32(9, 2)|Decimal64(15, 3)|Decimal128(9, 2)|Decimal128(38, 10)",
        decimals,
    );
    add(Family::Decimal, "Decimal256(70, 2)", &format!("-{0}|{decimals}|{0}", "9".repeat(60)));
    add(
        Family::Moment,
        "Date32|Date64",
        "1700-01-01|1969-12-31|1970-01-01|2023-12-31|2024-01-01|2024-01-31|2024-02-29|2024-03-10|2024-11-03|2250-01-01",
    );
    // Around the epoch, the ends of months, and both changes of the clock in New York.
    let moments = "1700-01-01T00:00:00Z|1969-12-31T23:59:58.5Z|1969-12-31T23:59:59.999999999Z|1970-01-01T00:00:00Z|\
        2023-12-31T23:59:59.9995Z|2024-01-01T00:00:00Z|2024-01-01T04:59:59Z|2024-01-30T23:00:00Z|2024-01-31T01:00:00Z|\
        2024-01-31T12:00:00Z|2024-03-10T06:59:59Z|2024-03-10T07:00:00Z|2024-11-03T05:10:00Z|2024-11-03T05:50:00Z|\
        2024-11-03T06:20:00Z|2250-01-01T00:00:00Z";
    add(Family::Moment, "Timestamp(s)|Timestamp(ms)|Timestamp(µs)|Timestamp(ns)", moments);
    add(
        Family::Moment,
        r#"Timestamp(µs, "UTC")|Timestamp(ms, "America/New_York")|Timestamp(ns, "+05:30")"#,
        moments,
    );
    add(
        Family::Other,
        "Time32(s)|Time32(ms)|Time64(µs)|Time64(ns)",
        "00:00:00|00:00:01|12:00:00|23:59:59",
    );
    add(
        Family::Other,
        "Duration(s)|Duration(ns)",
        "-9223372036854775807|-1|0|1|5|9223372036854775807",
    );
    add(Family::Other, "Boolean|Boolean", "false|true");
    add(Family::Other, "FixedSizeBinary(2)", "00|aa|ab|é");
    let long = "p".repeat(63);
    let texts = format!(
        "| |10|9|A|a|a%|a%b|a\\|a_b|ab|abc|b|{long}p|{long}pa|{long}pb|{long}é|z|é|\u{ffff}|😀|{}",
        "\u{10ffff}".repeat(17)
    );
    add(Family::Text, "Utf8|Utf8|LargeUtf8|Utf8View|Dictionary(Int8, Utf8)", &texts);
    add(Family::Other, "Binary|LargeBinary|BinaryView", &texts);
    kinds
}
