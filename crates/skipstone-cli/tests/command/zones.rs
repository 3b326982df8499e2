//! Looking at a column's zones.

use crate::support::{Folder, assert_has, stdout};

#[test]
fn text_lists_the_zones_and_ends_with_the_range() {
    let folder = Folder::with_numbers(150);
    let text = stdout(&folder.run(&["zones", "table", "id"]));
    assert_has(&text, &["fragment_id | first_row | rows", "4950", "6225"]);
    assert!(text.ends_with("(2 rows)\nvalue range: 0 to 149\n"), "{text}");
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
