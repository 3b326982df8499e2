use arrow::array::{
    Float32Array, Float64Array, Int32Array, Int64Array, StringArray, UInt32Array, UInt64Array,
};
use skipstone_formats::is_data_file;

use crate::support::{assert_has, batch, csv, file, json, parquet};

#[test]
fn mixed_formats_give_one_schema() {
    let stored =
        batch([("id", &Int32Array::from(vec![1])), ("zip", &StringArray::from(vec!["007"]))]);
    let case = file("a.parquet", parquet(&stored))
        .and("b.csv", "price,ID,zip\n1,2,10001\n")
        .and("c.jsonl", "{\"price\":2.5,\"id\":3}");
    assert_eq!(
        case.columns(),
        ["id Int64: 1|2|3", "zip Utf8: 007|10001|∅", "price Float64: ∅|1.0|2.5"]
    );
    assert_has(
        case.notes(),
        &["`a.parquet`: it lacks column `price`", "`c.jsonl`: it lacks column `zip`"],
    );
}

#[test]
fn text_is_inferred_across_files() {
    let case = csv("a,b,A\n1.50,,x\n").and("u.csv", "a,b\nx,2024-01-31\n");
    assert_eq!(case.columns(), ["a Utf8: 1.50|x", "b Date32: ∅|2024-01-31", "A Utf8: x|∅"]);
    assert_has(case.notes(), &["`t.csv`: column `a` is text"]);
}

#[test]
fn numbers_widen_without_loss() {
    let pair = |a, b| {
        file("a.parquet", parquet(&batch([("x", a)]))).and("b.parquet", parquet(&batch([("x", b)])))
    };
    let (small, large) = (Int32Array::from(vec![-1]), Int64Array::from(vec![(1 << 53) + 1]));
    let (u32s, u64s) = (UInt32Array::from(vec![u32::MAX]), UInt64Array::from(vec![u64::MAX]));
    let (f32s, f64s) = (Float32Array::from(vec![0.5]), Float64Array::from(vec![0.5]));
    assert_eq!(pair(&small, &u32s).columns(), ["x Int64: -1|4294967295"]);
    assert_eq!(pair(&small, &u64s).columns(), ["x Decimal128(20, 0): -1|18446744073709551615"]);
    assert_eq!(pair(&small, &f32s).columns(), ["x Float64: -1.0|0.5"]);
    assert_has(
        pair(&large, &f64s).error(),
        &["`a.parquet`", "`x`", "9007199254740993 would be rounded"],
    );
    let text =
        file("a.parquet", parquet(&batch([("x", &f64s)]))).and("b.csv", "x\n9007199254740993\n");
    assert_has(text.error(), &["`a.parquet`", "`b.csv`", "`x`"]);
}

#[test]
fn structs_merge_by_field_name() {
    let stored = json("{\"s\":[{\"x\":1,\"y\":\"a\"}]}").read().unwrap();
    let case =
        file("a.parquet", parquet(&stored)).and("b.jsonl", "{\"s\":[{\"z\":true,\"x\":0.5}]}");
    assert_eq!(
        case.columns(),
        [
            "s List(Struct(\"x\": Float64, \"y\": Utf8, \"z\": Boolean)): [{x: 1.0, y: a, z: ∅}]|[{x: 0.5, y: ∅, z: true}]"
        ]
    );
}

#[test]
fn a_conflict_names_both_files_and_the_column() {
    let numbers = parquet(&batch([("x", &Int32Array::from(vec![1]))]));
    let case = file("a.parquet", numbers).and("b.csv", "x\n2\n").and("c.csv", "x\nword\n");
    assert_eq!(
        case.error(),
        "cannot read the files together: column `x` is Int32 in `a.parquet`, but Utf8 in `c.csv`"
    );
    assert_has(
        json("{\"x\":[1]}").and("u.csv", "x\n1\n").error(),
        &["`x`", "`t.jsonl`", "`u.csv`"],
    );
}

#[test]
fn data_files_are_known_by_name() {
    let names = [
        "a.CSV",
        "d/a.jsonl.zst",
        "a.snappy.parquet",
        "a.feather",
        "a.txt",
        "a.gz",
        "csv",
        "a.parquet.crc",
    ];
    assert_eq!(
        names.map(|name| is_data_file(name.as_ref())),
        [true, true, true, true, false, false, false, false]
    );
}
