//! Rows above, within and below a table that are not its data.

use crate::csv_layout::{CLEAN, COLUMNS};
use crate::support::{assert_has, csv};

fn under_header(row: &str) -> String {
    CLEAN.replacen('\n', &format!("\n{row}\n"), 1)
}

#[test]
fn what_can_be_no_row_is_passed_over_with_a_note() {
    for (text, note) in [
        (format!("{CLEAN}\n# Source: us\n# Printed today\n"), "end from line 6"),
        (format!("{CLEAN}(3 rows)\n"), "end from line 5"),
        (format!("{CLEAN}\x1a"), "end from line 5"),
        (CLEAN.replace("2,Bob", "\u{feff}id,name,price\n2,Bob"), "repeat the header, as on line 3"),
    ] {
        let case = csv(&text);
        assert_eq!(case.columns(), COLUMNS, "{text:?}");
        assert_has(case.notes(), &[note, "(--"]);
    }
}

#[test]
fn what_may_be_a_row_stops_the_load_and_names_the_option() {
    for (text, line, option, value) in [
        (under_header("no.,,EUR"), 2, "header-rows", "2"),
        (under_header("-,,$"), 2, "header-rows", "2"),
        (under_header("[-],[-],[EUR/kg]"), 2, "header-rows", "2"),
        (under_header("--,----,-----"), 2, "header-rows", "2"),
        (format!("Who,What,\n{CLEAN}"), 2, "skip-rows", "1"),
        (format!("{CLEAN}Total,,24.5\n\n"), 5, "footer-rows", "1"),
        (format!("{CLEAN},Sum:,99\n"), 5, "footer-rows", "1"),
        (format!("{CLEAN}Total,,24.5\n\n# Source: us\n"), 5, "footer-rows", "2"),
        (format!("{CLEAN}\nMary Ann\n"), 6, "footer-rows", "1"),
        (format!("{CLEAN}Source: us,,\n"), 5, "footer-rows", "1"),
        (format!("{CLEAN}3 rows\n"), 5, "footer-rows", "1"),
        (format!("{CLEAN}4\n"), 5, "footer-rows", "1"),
    ] {
        let case = csv(&text);
        assert_has(case.error(), &[&format!("line {line}"), &format!("--{option} {value}")]);
        assert_eq!(case.with(option, value).columns(), COLUMNS, "{text:?}");
    }
}

#[test]
fn an_option_loads_it() {
    let units = csv(under_header(",,EUR")).with("header-rows", "1");
    assert_eq!(units.columns()[2], "price Utf8: EUR|1.5|20|3");
    let firms = csv("firm,rank\nShell,1\nBP,2\nTotal,3\n").with("footer-rows", "0");
    assert_eq!(firms.columns()[0], "firm Utf8: Shell|BP|Total");
    for text in ["a,b\nx,y\na,b\n", "2020,2021\n1,2\n2020,2021\n"] {
        assert_has(csv(text).error(), &["line 3", "--repeated-headers"]);
        assert_eq!(csv(text).with("repeated-headers", "keep").read().unwrap().num_rows(), 2);
        assert_eq!(csv(text).with("repeated-headers", "skip").read().unwrap().num_rows(), 1);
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
        ("a,,c\nx,y,absent\nq,r,1\n", "a Utf8: x|q"),
        ("word\nx\nword\n", "word Utf8: x|word"),
        ("# of cats\n1\n2\n", "# of cats Int64: 1|2"),
        ("city\n\nOslo\nLima\n", "city Utf8: ∅|Oslo|Lima"),
    ] {
        assert_eq!(csv(text).columns()[0], first_column);
    }
}

#[test]
fn a_title_that_may_be_a_header_stops_the_load() {
    for (text, lines, column) in [
        ("People,,\nname,city,role\nAnn,Oslo,cook\n", "1", "name Utf8: Ann"),
        ("id,\nname,n\nAnn,1\n", "1", "name Utf8: Ann"),
        ("a,b\nname,city,n\nAnn,Oslo,1\n", "1", "name Utf8: Ann"),
        ("Report\n\nn\n1\n2\n", "2", "n Int64: 1|2"),
        ("# By: Ann\nn\n1\n2\n", "1", "n Int64: 1|2"),
        ("# By: Ann\n# On: Monday\ncity\nOslo\n", "2", "city Utf8: Oslo"),
    ] {
        assert_has(csv(text).error(), &[&format!("--skip-rows {lines} if"), "--skip-rows 0"]);
        assert_eq!(csv(text).with("skip-rows", lines).columns()[0], column);
    }
    let kept = csv("People,,\nAnn,Oslo,cook\nBo,Rome,nurse\n").with("skip-rows", "0");
    assert_eq!(kept.columns()[0], "People Utf8: Ann|Bo");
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
