//! Where `sql` takes its data and its statements from.

use crate::support::{Folder, assert_has, stderr, stdout};

#[test]
fn a_data_file_is_queried_through_a_table_that_is_then_removed() {
    let folder = Folder::new();
    folder.write("readings.txt", "x;y\n1;-999\n2;5\n");
    let sql = "SELECT sum(y) AS total FROM t";
    let rows = folder.json(&["sql", "readings.txt", sql, "--null", "-999"]);
    assert_eq!(rows[0]["total"], 5);
    let piped = folder.feed(&["sql", "-", sql, "--format", "csv"], "y\n3\n4\n");
    assert_eq!(stdout(&piped), "total\n7\n");
    assert_eq!(folder.temporary_entries(), 0);
}

#[cfg(unix)]
#[test]
fn a_signal_removes_the_temporary_table_too() {
    use std::io::{Read, Write};
    use std::process::Command;

    let folder = Folder::with_numbers(3);
    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let mut child = folder.command(&["sql", "numbers.csv"]).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(b"SELECT * FROM t;\n").unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(folder.temporary_entries(), 1);
        let kill = format!("kill -{signal} {}", child.id());
        Command::new("sh").args(["-c", &kill]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(status));
        assert_eq!(folder.temporary_entries(), 0);
    }
}

#[test]
fn a_table_may_be_named_like_a_data_file() {
    let folder = Folder::with_numbers(3);
    folder.run(&["load", "copy.parquet", "numbers.csv"]);
    assert_eq!(folder.count(&["copy.parquet"]), 3);
}

#[test]
fn statements_come_from_standard_input() {
    let script = "SELECT ';' AS a; -- one\nSELECT max(id) AS b\nFROM t;\nSELECT 3 AS c";
    let output = Folder::with_numbers(3).feed(&["sql", "table", "--format", "csv"], script);
    assert_eq!(stdout(&output), "a\n;\nb\n2\nc\n3\n");
    assert_eq!(stderr(&output), "");
    assert!(output.status.success());
}

#[test]
fn a_script_stops_at_its_first_error() {
    let script = "SELECT 1 AS a; SELECT oops FROM t; SELECT 2 AS b;";
    let output = Folder::with_numbers(3).feed(&["sql", "table", "--format", "csv"], script);
    assert_eq!(stdout(&output), "a\n1\n");
    assert_has(&stderr(&output), &["error: ", "oops"]);
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn a_binary_format_takes_one_statement() {
    let args = ["sql", "table", "--format", "parquet"];
    let output = Folder::with_numbers(3).feed(&args, "SELECT 1; SELECT 2;");
    assert_has(&stderr(&output), &["second statement"]);
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn a_parameter_is_a_value_and_never_sql() {
    let folder = Folder::with_numbers(5);
    let count = |value: &str| {
        let sql = "SELECT count(*) AS n FROM t WHERE name = $name AND id >= ?";
        folder.json(&["sql", "table", sql, "--param", value, "--param", "1=2"])[0]["n"].clone()
    };
    assert_eq!(
        (count("name=n3"), count("name=n1"), count("name=' OR ''='")),
        (1.into(), 0.into(), 0.into())
    );
    folder.refuses(&["sql", "table", "SELECT 1", "--param", "b=1"], 1, &["no placeholder `$b`"]);
    folder.refuses(
        &["sql", "table", "SELECT $a", "--param", "b=1"],
        1,
        &["the placeholder `$a` has no value"],
    );
}

#[test]
fn a_join_to_a_file_of_keys_reads_their_zone() {
    let folder = Folder::with_numbers(1000);
    folder.write("keys.csv", "key\n420\n425\n");
    let call =
        ["table", "SELECT name FROM t JOIN k ON id = key ORDER BY 1", "--table", "k=keys.csv"];
    let names = folder.json(&[&["sql"], &call[..]].concat());
    assert_eq!(names.iter().map(|row| &row["name"]).collect::<Vec<_>>(), ["n420", "n425"]);
    assert_eq!(
        folder.json(&[&["explain", "--analyze"], &call[..]].concat())[0]["rows_skipped"],
        900
    );
    assert_eq!(folder.temporary_entries(), 0);
}

#[test]
fn csv_for_a_spreadsheet_holds_no_formula() {
    let folder = Folder::with_numbers(1);
    let sql = r#"SELECT '=1+1' AS "@a", ' +x' AS b, -1.5 AS c, '-1+1' AS d, 'x;=1' AS e FROM t"#;
    let safe = folder.run(&["sql", "table", sql, "--format", "csv", "--escape-formulas"]);
    assert_eq!(stdout(&safe), "'@a,b,c,d,e\n'=1+1,' +x,-1.5,'-1+1,\"x;=1\"\n");
    assert_eq!(folder.print(sql, "csv"), "@a,b,c,d,e\n=1+1,\" +x\",-1.5,-1+1,x;=1\n");
    folder.refuses(&["sql", "table", sql, "--escape-formulas"], 2, &["--format csv"]);
}

#[cfg(unix)]
#[test]
fn bash_completes_options() {
    let script = stdout(&Folder::new().run(&["completions", "bash"]));
    let ask = "COMP_WORDS=(skipstone zones --wh); COMP_CWORD=2; _skipstone skipstone --wh zones";
    let mut bash = std::process::Command::new("bash");
    let output = bash.args(["-c", &format!("{script}\n{ask}; echo $COMPREPLY")]).output().unwrap();
    assert_eq!(stdout(&output), "--where\n");
}

#[test]
fn a_table_can_be_looked_at_as_in_other_shells() {
    let folder = Folder::with_numbers(2);
    for sql in ["DESCRIBE t", "SHOW COLUMNS FROM t"] {
        assert_has(&folder.print(sql, "csv"), &["\nid,Int64,", "\nname,Utf8,"]);
    }
    assert_eq!(folder.print("FROM t LIMIT 1", "csv"), "id,name\n0,n0\n");
}
