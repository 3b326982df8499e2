//! Rows above, within and below a table that are not its data.

use crate::csv_layout::{CLEAN, COLUMNS};
use crate::support::{assert_has, csv};

fn under_header(row: &str) -> String {
    CLEAN.replacen('\n', &format!("\n{row}\n"), 1)
}

#[test]
fn what_is_plainly_no_data_is_passed_over_with_a_note() {
    for (text, note) in [
        (under_header("no.,,EUR"), "line 2, which has units"),
        (under_header("-,,$"), "line 2, which has units"),
        (under_header("[-],[-],[EUR/kg]"), "line 2, which has units"),
        (under_header("-,,-"), "line 2, which has units"),
        (under_header("--,----,-----"), "line 2, which has units"),
        (format!("Who,What,\n{CLEAN}"), "line 2 as the header"),
        (format!("{CLEAN}Total,,24.5\n\n"), "line 5, which has the totals"),
        (format!("{CLEAN},,\n,Sum:,$24.50\n"), "line 6, which has the totals"),
        (format!("{CLEAN}Total,,24.5\n\nSource: us\n"), "line 5, which has the totals"),
        (format!("{CLEAN}\nSource: us\nPrinted today\n"), "remarks from line 6"),
        (format!("{CLEAN},,\nSource: us,,\n"), "remarks from line 6"),
        (format!("{CLEAN}(3 rows)\n"), "remarks from line 5"),
        (format!("{CLEAN}\x1a"), "remarks from line 5"),
        (CLEAN.replace("2,Bob", "\u{feff}id,name,price\n2,Bob"), "repeat the header, as on line 3"),
    ] {
        let case = csv(&text);
        assert_eq!(case.columns(), COLUMNS, "{text:?}");
        assert_has(case.notes(), &[note, "(--"]);
    }
}

#[test]
fn an_option_loads_what_was_passed_over() {
    let units = csv(under_header(",,EUR")).with("header-rows", "1");
    assert_eq!(units.columns()[2], "price Utf8: EUR|1.5|20|3");
    let total = csv(format!("{CLEAN}Total,,24.5\n")).with("footer-rows", "0");
    assert_eq!(total.columns()[2], "price Float64: 1.5|20.0|3.0|24.5");
    assert_eq!(csv("a,b\nx,y\na,b\n").with("header-rows", "1").columns()[0], "a Utf8: x|a");
}

#[test]
fn what_may_be_data_is_refused() {
    let words = csv(under_header("number,,net"));
    assert_has(words.error(), &["line 2", "--header-rows 2"]);
    assert_eq!(words.with("header-rows", "2").columns(), COLUMNS);
    for footer in ["Total,,99\n\n", "3 rows\n", "4\n"] {
        let case = csv(format!("{CLEAN}{footer}"));
        assert_has(case.error(), &["line 5", "--footer-rows 1"]);
        assert_eq!(case.with("footer-rows", "1").columns(), COLUMNS);
    }
}

#[test]
fn data_that_resembles_them_is_kept() {
    for (text, first_column) in [
        ("sex,n\nF,1\nTotal,1\nF,2\nTotal,2\n", "sex Utf8: F|Total|F|Total"),
        ("item,size\nshirt,M\nshoe,42\nhat,57\n", "item Utf8: shirt|shoe|hat"),
        ("unit,n\nkg,1\nm,2\n", "unit Utf8: kg|m"),
        ("unit,n\nkg,\nm,2\n", "unit Utf8: kg|m"),
        ("a,b\n-,-\n1,-\n2,3\n", "a Int64: ∅|1|2"),
        ("size\nL\n42\n", "size Utf8: L|42"),
        ("a\n-\n1\n", "a Int64: ∅|1"),
        ("name,n\nBo,1\nMary Ann Lee,\n", "name Utf8: Bo|Mary Ann Lee"),
        ("name,n\n\nBo,1\n\nMary Ann Lee,\n", "name Utf8: Bo|Mary Ann Lee"),
        ("word\nx\nword\n", "word Utf8: x|word"),
        ("# of cats\n1\n2\n", "# of cats Int64: 1|2"),
        ("city\n\nOslo\nLima\n", "city Utf8: ∅|Oslo|Lima"),
    ] {
        assert_eq!(csv(text).columns()[0], first_column);
    }
}

#[test]
fn titles_above_text_or_one_column() {
    assert_eq!(csv("People,,\nname,city,role\nAnn,Oslo,cook\n").columns()[1], "city Utf8: Oslo");
    for title in ["Report\n\n", "Report\n\"\"\n", "# By: Ann\n"] {
        assert_eq!(csv(format!("{title}n\n1\n2\n")).columns(), ["n Int64: 1|2"], "{title}");
    }
    assert_eq!(csv("# By: Ann\n# On: Monday\ncity\nOslo\n").columns(), ["city Utf8: Oslo"]);
    let doubtful = csv("Our cities\n\ncity\nOslo\n");
    assert_has(doubtful.notes(), &["line 1 as the header", "--skip-rows"]);
    assert_eq!(doubtful.with("skip-rows", "2").columns(), ["city Utf8: Oslo"]);
}

#[test]
fn ragged_rows_are_padded_on_request() {
    let case = csv("a,b\n1,x\n2\n3,z,,\n");
    assert_has(case.error(), &["line 3", "--ragged-rows pad"]);
    assert_eq!(case.with("ragged-rows", "pad").columns(), ["a Int64: 1|2|3", "b Utf8: x|∅|z"]);
    assert_has(csv("a,b\n1,x\n2,y,z\n").with("ragged-rows", "pad").error(), &["line 3", "3 cells"]);
}
