//! Input at each limit loads, and input past it is refused.

use crate::support::{assert_has, csv, file, json};

fn joined(count: usize, separator: &str, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect::<Vec<_>>().join(separator)
}

#[test]
fn columns() {
    let wide = |count, delimiter| {
        let names = joined(count, delimiter, |column| format!("c{column}"));
        csv(format!("{names}\n{}\n", joined(count, delimiter, |_| "1".into())))
    };
    assert_eq!(wide(10_000, ",").read().unwrap().num_columns(), 10_000);
    for (count, delimiter) in [(10_001, ","), (50_000, ","), (50_000, ";")] {
        assert_has(wide(count, delimiter).error(), &["line 1", "limit of 10,000 columns"]);
    }
    let late = csv(format!("a,b\n1,2\n{}\n", "1,".repeat(50_000)));
    assert_has(late.error(), &["line 3", "limit of 10,000 columns"]);
}

#[test]
fn a_spreadsheets_padding_is_no_column() {
    let padding = ",".repeat(16_382);
    assert_eq!(
        csv(format!("a,b{padding}\n1,2{padding}\n")).columns(),
        ["a Int64: 1", "b Int64: 2"]
    );
}

#[test]
fn nested_fields_count_together() {
    let object = |count, value: &str| {
        format!("{{{}}}", joined(count, ",", |key| format!("\"k{key}\":{value}")))
    };
    assert_eq!(json(object(100, &object(99, "1"))).read().unwrap().num_columns(), 100);
    assert_has(json(object(100, &object(100, "1"))).error(), &["line 1", "limit of 10,000"]);
}

#[test]
fn the_keys_of_the_rows_themselves_meet_a_limit() {
    let case = json((0..10_001).map(|key| format!("{{\"k{key}\":1}}\n")).collect::<String>());
    assert_has(case.error(), &["line 10001", "limit of 10,000"]);
}

#[test]
fn nesting() {
    let nested = |depth| json(format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth)));
    assert_eq!(nested(32).read().unwrap().num_rows(), 1);
    assert_has(nested(33).error(), &["line 1", "limit of 32"]);
}

#[test]
fn values_in_one_object() {
    let case = json(format!("{{\"a\":[{}0]}}", "0,".repeat(4_000_000)));
    assert_has(case.error(), &["line 1", "limit of 4,000,000"]);
}

#[test]
fn a_long_line_is_named_though_it_is_compressed() {
    let text = format!("a,b\n1,{}", "x".repeat(33 << 20));
    let case = file("t.csv.zst", zstd::encode_all(text.as_bytes(), 1).unwrap());
    assert_has(case.error(), &["line 2", "limit of 32 MiB"]);
}
