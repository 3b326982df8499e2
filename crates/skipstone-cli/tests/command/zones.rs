//! Looking at a column's zones.

use crate::support::{Folder, assert_has, stdout};

#[test]
fn each_format_shows_what_the_filter_skips() {
    let folder = Folder::with_numbers(150);
    let zones = |format| {
        stdout(&folder.run(&["zones", "table", "id", "--where", "id > 120", "--format", format]))
    };
    assert_has(&zones("text"), &["skipped 100 rows", "▒▒|", "\nvalue range: 0 to 149\n"]);
    assert_has(&zones("svg"), &["<svg ", "where id &gt; 120", "rechecked 50 rows"]);
    assert_has(&zones("csv"), &[",rows_rechecked\n", ",4950,100,0,0\n", ",6225,0,0,50\n"]);
    folder.refuses(&["zones", "table", "id", "--where", "idd > 1"], 1, &["did you mean"]);
    folder.refuses(&["zones", "table", "id", "--legacy"], 2, &["--format csv"]);
    folder.refuses(&["zones", "table", "nmae"], 1, &["did you mean `name`?"]);
    folder.refuses(&["zones", "table", "id", "--format", "xml"], 2, &["xml"]);
}

#[test]
fn a_nan_is_counted_apart_and_leaves_no_range() {
    let folder = Folder::with_numbers(3);
    let x = "CASE id WHEN 0 THEN CAST('-NaN' AS DOUBLE) ELSE id + 0.5 END";
    folder.export("x.parquet", &format!("SELECT {x} AS x FROM t"));
    folder.run(&["load", "floats", "x.parquet"]);
    let zones =
        |options: &[&str]| stdout(&folder.run(&[&["zones", "floats", "x"], options].concat()));
    assert_eq!(
        zones(&["--format", "csv"]),
        "fragment_id,first_row,rows,min,max,min_attained,max_attained,\
         null_count,nan_count,negative_nan_count,sum\n0,0,3,1.5,2.5,true,true,0,1,1,\n"
    );
    assert_eq!(
        zones(&["--format", "csv", "--legacy"]),
        "min,max,null_count,nan_count\n1.5,NaN,0,1\n"
    );
    assert!(zones(&[]).ends_with("value range: none\n"));
}
