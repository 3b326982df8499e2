use arrow::array::Int32Array;
use skipstone_formats::ErrorKind;

use crate::support::{Case, assert_has, batch, csv, file, parquet};

/// Reads `path`, which is in the case's folder, in place of its files.
fn at(mut case: Case, path: &str) -> Case {
    case.paths = vec![case.folder.path().join(path)];
    case
}

/// A file in each of `folders`, whose `x` counts from 0.
fn under(folders: &[&str]) -> Case {
    let add = |case: Case, (x, folder)| case.and(&format!("{folder}/a.csv"), format!("x\n{x}\n"));
    folders.iter().enumerate().fold(file("_SUCCESS", ""), add).whole_folder()
}

fn one_number() -> Vec<u8> {
    parquet(&batch([("x", &Int32Array::from(vec![1]))]))
}

#[test]
fn a_folder_stands_for_its_data_files_in_name_order() {
    let case = file("b/z.csv", "x\n2\n")
        .and("c.jsonl", "{\"x\":3}")
        .and("a.csv", "x\n1\n")
        .and("_SUCCESS", "")
        .and(".a.csv", "x\n8\n")
        .and("_temporary/a.csv", "x\n9\n")
        .and("README.md", "Hello")
        .whole_folder();
    assert_eq!(case.columns(), ["x Int64: 1|2|3"]);
    assert_has(case.notes(), &["passed over 1 file", "`README.md`"]);
    assert_eq!(file("_SUCCESS", "").whole_folder().open().unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn the_folder_of_a_table_is_refused() {
    for (log, kind) in [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_versions/1", "Skipstone"),
    ] {
        assert_has(csv("x\n1\n").and(log, "{}").whole_folder().error(), &[kind, "wrong rows"]);
    }
}

#[test]
fn a_path_or_a_glob_that_reaches_into_a_table_is_refused() {
    for (log, kind) in [("_delta_log/0.json", "Delta"), ("metadata/1.metadata.json", "Iceberg")] {
        let lake = || {
            file("t/data/k=1/a.parquet", one_number())
                .and(&format!("t/{log}"), "{}")
                .and("beside.csv", "x\n2\n")
        };
        for path in ["t/data", "t/data/k=1/a.parquet", "t/data/*/*", "**/*.parquet", "*"] {
            assert_has(at(lake(), path).error(), &["`t` is", kind, "wrong rows"]);
        }
        assert_eq!(at(lake(), "**/*.csv").columns(), ["x Int64: 2"]);
    }
}

#[test]
fn globs_choose_files_and_folders() {
    let names = ["a1.csv", "a2.csv", "b/a1.csv", "b/c/d.log", "b/e.csv", "[x].csv", "x.csv"];
    let files = || {
        let hidden = file("_tmp/a1.csv", "x\n-1\n").and(".a1.csv", "x\n-2\n");
        names.iter().enumerate().fold(hidden, |case, (x, name)| case.and(name, format!("x\n{x}\n")))
    };
    for (glob, expected) in [
        ("a?.csv", "0|1"),
        ("a[!1].csv", "1"),
        ("**/a1.csv", "0|2"),
        ("**/*.log", "3"),
        ("b/**", "2|4"),
        ("b/*", "2|4"),
        ("[b]", "2|4"),
        ("*/*.csv", "2|4"),
        ("[x].csv", "5"),
        ("_t*/*.csv", "-1"),
    ] {
        assert_eq!(at(files(), glob).columns(), [format!("x Int64: {expected}")], "{glob}");
    }
    for glob in ["*.json", "none/*.csv", "a[.csv"] {
        assert_eq!(at(files(), glob).open().unwrap_err().kind(), ErrorKind::NotFound, "{glob}");
    }
}

#[test]
fn hive_folders_become_typed_columns() {
    for (folders, expected) in [
        (["k=-1", "k=20"], "k Int64: -1|20"),
        (["k=01", "k=12"], "k Utf8: 01|12"),
        (["k=1", "k=99999999999999999999"], "k Utf8: 1|99999999999999999999"),
        (["k=2026-01-05", "k=__HIVE_DEFAULT_PARTITION__"], "k Date32: 2026-01-05|∅"),
        (["k=2026-01-05", "k=2026-02-30"], "k Utf8: 2026-01-05|2026-02-30"),
        (["k=False", "k=true"], "k Boolean: false|true"),
        (["k=1", "k=NULL"], "k Int64: 1|∅"),
        (["k=", "k=NULL"], "k Utf8: |NULL"),
        (["k=100%", "k=a%20b%2Fc+=%C3%A9"], "k Utf8: 100%|a b/c+=é"),
        (["K=1/more", "k=2"], "K Int64: 1|2"),
        (["_k=1", "plain"], "_k Int64: 1|∅"),
    ] {
        assert_eq!(under(&folders).columns(), ["x Int64: 0|1", expected]);
    }
    let case = under(&["a=1/b=x"]);
    assert_eq!(case.columns(), ["x Int64: 0", "a Int64: 1", "b Utf8: x"]);
    assert_has(case.notes(), &["column `a` from the names of folders, as Int64", "--hive-part"]);
    assert_eq!(under(&["k=1"]).with("column-type", "k=text").columns()[1], "k Utf8: 1");
    assert_eq!(under(&["k=1"]).with("hive_partitioning", "False").columns(), ["x Int64: 0"]);
    assert_has(under(&["k=1/k=2"]).error(), &["`k` two values", "--hive-partitioning"]);
}

#[test]
fn folders_above_the_given_path_make_columns_only_if_it_ends_in_them() {
    let case = |path| at(under(&["run=7/sales/day=5"]), path);
    for path in ["run=7/sales", "run=7/sales/day=5", "run=7/sales/day=5/a.csv", "run=7/sales/*/*"] {
        assert_eq!(case(path).columns(), ["x Int64: 0", "day Int64: 5"], "{path}");
    }
    let table = [("x", "Int64"), ("day", "Int8"), ("RUN", "Utf8")];
    assert_eq!(case("run=7/sales").onto(&table).columns()[1..], ["day Int8: 5", "RUN Utf8: 7"]);
}

#[test]
fn a_column_of_the_file_outweighs_its_folder() {
    let case = file("k=1/a.csv", "x,K\n0,1.5\n").and("k=2/a.csv", "x\n1\n").whole_folder();
    assert_eq!(case.columns(), ["x Int64: 0|1", "K Float64: 1.5|2.0"]);
    assert_has(case.notes(), &["files that have column `k` keep its values"]);
}

#[test]
fn an_append_parses_folders_as_the_columns_of_the_table() {
    let onto = |folder, data_type| under(&[folder]).onto(&[("x", "Int64"), ("k", data_type)]);
    assert_eq!(onto("k=01", "Int64").columns()[1], "k Int64: 1");
    assert_has(onto("k=01", "Int64").notes(), &["with `01` as 1"]);
    for (folder, data_type) in [
        ("k=x", "Int64"),
        ("k=300", "UInt8"),
        ("k=1.25", "Decimal128(5, 1)"),
        ("k=2026-01-05T10%3A00%3A00", "Date32"),
        ("other=1", "Int64"),
    ] {
        assert_has(onto(folder, data_type).error(), &["its folder", "--hive-partitioning false"]);
    }
}

#[test]
fn parquet_without_an_extension_is_known_by_its_start() {
    let case = file("k=5/000000_0", one_number()).and("README", "Hello").whole_folder();
    assert_eq!(case.columns(), ["x Int32: 1", "k Int64: 5"]);
}
