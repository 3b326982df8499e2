use crate::support::{assert_has, csv};

#[test]
fn a_marker_is_null_in_text_if_each_such_row_has_it_among_its_numbers() {
    let case = csv("a,b,s\nNA,1,NA\n2,NA,NA\nNA,3,None\n");
    assert_eq!(case.columns(), ["a Int64: ∅|2|∅", "b Int64: 1|∅|3", "s Utf8: ∅|∅|None"]);
    assert_has(case.notes(), &["`t.csv`", "took `NA` as NULL in `a`, `b`, `s`", "--null"]);

    let namibia = csv("people,country,tail\n2,NA,x\nNA,NA,NA\n");
    assert_eq!(namibia.columns()[1..], ["country Utf8: NA|NA", "tail Utf8: x|∅"]);
    assert_has(namibia.notes(), &["kept `NA` as text in column `country`", "--null"]);
}

#[test]
fn a_bare_marker_among_quoted_text_is_null() {
    assert_eq!(csv("n,s\n1,NA\nNA,\"x\"\n").columns()[1], "s Utf8: ∅|x");
}

#[test]
fn without_evidence_a_marker_is_text() {
    let case = csv("n,country,all\n1,NA,NA\n2,DE,NA\n");
    assert_eq!(case.columns()[1..], ["country Utf8: NA|DE", "all Utf8: NA|NA"]);
    assert_eq!(case.notes(), "");
}

#[test]
fn a_marker_among_dates_is_null_only_there() {
    let case = csv("d,s\n2024-01-31,NA\nNA,x\n");
    assert_eq!(case.columns(), ["d Date32: 2024-01-31|∅", "s Utf8: NA|x"]);
    assert_has(case.notes(), &["NULL in `d`"]);
}

#[test]
fn each_file_has_its_own_marker() {
    let case = csv("n,s\n1,NA\n").and("u.csv", "n,s\nNA,NA\n");
    assert_eq!(case.columns(), ["n Int64: 1|∅", "s Utf8: NA|∅"]);
}

#[test]
fn a_quoted_marker_is_text_unless_numbers_are_quoted_too() {
    assert_eq!(csv("n,s\n1,\"NA\"\nNA,NA\n").columns()[1], "s Utf8: NA|∅");
    assert_eq!(csv("n,s\n1,a\n\"NA\",b\n").columns()[0], "n Utf8: 1|NA");
    assert_eq!(csv("n,s\n\"1\",\"b\"\n\"NA\",\"NA\"\n").columns(), ["n Int64: 1|∅", "s Utf8: b|∅"]);
}

#[test]
fn empty_cells() {
    assert_eq!(csv("n,s\n1,\n2,\"\"\n\"\",c\n").columns(), ["n Int64: 1|2|∅", "s Utf8: ∅||c"]);
    assert_eq!(csv("n,s\n\"1\",\"\"\n").columns()[1], "s Null: ∅");
    assert_eq!(csv("n,s\n\"1\",\"\"\n\"2\",\n").columns()[1], "s Utf8: |∅");
}

#[test]
fn the_option_overrides_detection() {
    let case = || csv("n,s\n-999,NA\nNA,x\n");
    assert_eq!(case().with("null", "").columns(), ["n Utf8: -999|NA", "s Utf8: NA|x"]);
    assert_eq!(case().with("null", "x").columns(), ["n Utf8: -999|NA", "s Utf8: NA|∅"]);
    assert_eq!(
        case().with("null", "-999").with("null", "NA").columns(),
        ["n Null: ∅|∅", "s Utf8: ∅|x"]
    );
    let mut none = case();
    none.options.null = Some(Vec::new());
    assert_eq!(none.columns()[0], "n Utf8: -999|NA");
}

#[test]
fn rows_of_nulls_are_kept_unless_they_may_be_a_spreadsheets_debris() {
    assert_eq!(csv("a,b\n1,2\n,\n3,4\n").columns()[0], "a Int64: 1|∅|3");
    assert_eq!(csv("a,b\n1,\n,2\n,\n").columns()[0], "a Int64: 1|∅|∅");
    assert_eq!(csv("a\n1\n\n3\n").columns(), ["a Int64: 1|∅|3"]);
    assert_eq!(csv("a\n1\n\n3\n").with("empty-rows", "skip").columns(), ["a Int64: 1|3"]);
    let debris = || csv("a,b\n1,2\n,\n,\n");
    assert_has(debris().error(), &["2 empty rows", "--empty-rows"]);
    assert_eq!(debris().with("empty-rows", "skip").columns()[0], "a Int64: 1");
    assert_eq!(debris().with("empty-rows", "keep").columns()[0], "a Int64: 1|∅|∅");
}
