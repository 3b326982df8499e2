//! The five forms of a result.

use std::fs::File;
use std::io::Read;

use arrow::array::{AsArray, RecordBatch, RecordBatchReader};
use arrow::compute::concat_batches;
use arrow::datatypes::Float64Type;
use arrow::ipc::reader::StreamReader;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::json;

use crate::support::{Folder, stderr};

const ALL: &str = "SELECT * FROM t ORDER BY id";

fn awkward() -> Folder {
    let folder = Folder::new();
    let rows =
        "1,1.5,\"a,\"\"b\"\"\"\n2,NaN,\"\"\n3,-NaN,\n4,inf,\"NULL\"\n5,-inf,日本\n6,,\" x\ny\"\n";
    folder.write("awkward.csv", format!("id,x,s\n{rows}"));
    folder.run(&["load", "table", "awkward.csv"]);
    folder
}

fn binary(folder: &Folder, sql: &str, format: &str) -> RecordBatch {
    let output = folder.run(&["sql", "table", sql, "--format", format]);
    folder.write("result", output.stdout);
    let file = File::open(folder.path("result")).unwrap();
    let reader: Box<dyn RecordBatchReader> = if format == "arrow" {
        Box::new(StreamReader::try_new(file, None).unwrap())
    } else {
        let builder = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
        Box::new(builder.build().unwrap())
    };
    let schema = reader.schema();
    concat_batches(&schema, &reader.map(Result::unwrap).collect::<Vec<_>>()).unwrap()
}

fn names(batch: &RecordBatch) -> Vec<&str> {
    let fields = batch.schema_ref().fields().iter();
    fields.map(|field| field.name().as_str()).collect()
}

#[test]
fn table_aligns_and_shows_null() {
    let expected = r#"
s      |         x
-------+----------
a,"b"  |       1.5
       |       NaN
NULL   |      -NaN
"NULL" |  Infinity
日本   | -Infinity
 x\ny  |      NULL
(6 rows)
"#;
    let printed = awkward().print("SELECT s, x FROM t ORDER BY id", "table");
    assert_eq!(printed, expected.trim_start());
}

#[test]
fn a_long_table_repeats_its_header_where_a_column_grows() {
    let printed = Folder::with_numbers(30_000)
        .print("SELECT id, repeat('x', 5 + id / 29000) AS s FROM t ORDER BY id", "table");
    let headers = printed.lines().filter(|line| line.starts_with("   id"));
    assert_eq!(headers.count(), 2);
    assert_eq!(printed.lines().count(), 30_005);
    assert!(printed.ends_with("29999 | xxxxxx\n(30,000 rows)\n"));
}

#[test]
fn csv_keeps_null_apart_from_the_empty_string() {
    assert_eq!(
        awkward().print(ALL, "csv"),
        "id,x,s\n1,1.5,\"a,\"\"b\"\"\"\n2,NaN,\"\"\n3,-NaN,\n4,Infinity,\"NULL\"\n5,-Infinity,日本\n6,,\" x\ny\"\n"
    );
}

#[test]
fn json_keeps_null_apart_from_nan() {
    assert_eq!(
        awkward().json(&["sql", "table", ALL]),
        [
            json!({"id": 1, "x": 1.5, "s": "a,\"b\""}),
            json!({"id": 2, "x": "NaN", "s": ""}),
            json!({"id": 3, "x": "-NaN", "s": null}),
            json!({"id": 4, "x": "Infinity", "s": "NULL"}),
            json!({"id": 5, "x": "-Infinity", "s": "日本"}),
            json!({"id": 6, "x": null, "s": " x\ny"}),
        ]
    );
}

#[test]
fn every_format_loads_again_as_the_same_rows() {
    let folder = awkward();
    let expected = folder.json(&["sql", "table", ALL]);
    for format in ["csv", "json", "arrow", "parquet"] {
        let file = format!("copy.{format}");
        let output = folder.run(&["sql", "table", ALL, "--format", format]);
        folder.write(&file, output.stdout);
        assert_eq!(folder.json(&["sql", &file, ALL]), expected, "{format}");
    }
}

#[test]
fn nested_values_are_json_in_text_formats() {
    let folder = awkward();
    let sql = "SELECT [x, NULL] AS l, {'k': s} AS o, MAP {7: x} AS m FROM t WHERE id = 3";
    assert_eq!(
        folder.json(&["sql", "table", sql]),
        [json!({"l": ["-NaN", null], "o": {"k": null}, "m": {"7": "-NaN"}})]
    );
    assert_eq!(
        folder.print(sql, "csv").lines().nth(1),
        Some(r#""[""-NaN"",null]","{""k"":null}","{""7"":""-NaN""}""#)
    );
}

#[test]
fn a_time_beyond_the_calendar_prints_as_its_number() {
    let folder = awkward();
    let sql = "SELECT arrow_cast(9223372036854775807, 'Timestamp(Microsecond, None)') AS t";
    assert_eq!(folder.print(sql, "csv"), "t\n9223372036854775807\n");
    assert_eq!(folder.print(sql, "json"), "{\"t\":\"9223372036854775807\"}\n");
}

#[test]
fn binary_formats_keep_the_sign_of_nan() {
    let folder = awkward();
    for format in ["arrow", "parquet"] {
        let batch = binary(&folder, "SELECT x FROM t WHERE id = 3", format);
        let x = batch.column(0).as_primitive::<Float64Type>().value(0);
        assert!(x.is_nan() && x.is_sign_negative(), "{format}");
    }
}

#[test]
fn parquet_has_no_bounds_for_floats() {
    let folder = awkward();
    let sql = "SELECT id, x, [x] AS l, arrow_cast(x, 'Float16') AS h FROM t";
    folder.export("out.parquet", sql);
    let file = File::open(folder.path("out.parquet")).unwrap();
    let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
    let chunks = reader.metadata().row_group(0).columns().iter();
    let bounded = chunks.map(|it| it.statistics().is_some() || it.column_index_offset().is_some());
    assert_eq!(bounded.collect::<Vec<_>>(), [true, false, false, false]);
}

#[test]
fn an_empty_result_keeps_its_columns() {
    let folder = Folder::with_numbers(3);
    let sql = "SELECT * FROM t WHERE id < 0";
    assert_eq!(folder.print(sql, "table"), "id | name\n---+-----\n(0 rows)\n");
    assert_eq!(folder.print(sql, "csv"), "id,name\n");
    assert_eq!(folder.print(sql, "json"), "");
    for format in ["arrow", "parquet"] {
        let batch = binary(&folder, sql, format);
        assert_eq!((names(&batch), batch.num_rows()), (vec!["id", "name"], 0));
    }
}

#[test]
fn columns_of_one_name_are_all_kept() {
    let folder = Folder::with_numbers(2);
    let sql = "SELECT a.id, b.id FROM t a JOIN t b ON a.id + 1 = b.id";
    assert_eq!(folder.print(sql, "csv"), "id,id_1\n0,1\n");
    assert_eq!(folder.print(sql, "json"), "{\"id\":0,\"id_1\":1}\n");
    assert!(folder.print(sql, "table").starts_with("id | id_1\n"));
    for format in ["arrow", "parquet"] {
        assert_eq!(names(&binary(&folder, sql, format)), ["id", "id_1"]);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::with_numbers(30_000);
    // Far more than a pipe holds, however it is compressed.
    let sql = "SELECT id, md5(name) FROM t";
    for format in ["table", "csv", "json", "arrow", "parquet"] {
        let args = ["sql", "table", sql, "--format", format];
        let mut child = folder.command(&args).spawn().unwrap();
        let mut pipe = child.stdout.take().unwrap();
        pipe.read_exact(&mut [0; 4]).unwrap();
        drop(pipe);
        let output = child.wait_with_output().unwrap();
        assert_eq!(stderr(&output), "", "{format}");
        assert_eq!(output.status.code(), Some(0), "{format}");
    }
}
