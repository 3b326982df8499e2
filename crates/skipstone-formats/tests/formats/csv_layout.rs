use std::io::Write;

use crate::support::{assert_has, csv, file};

pub(crate) const CLEAN: &str = "id,name,price\n1,Zoë,1.5\n2,Bob,20\n3,Al,3\n";
pub(crate) const COLUMNS: [&str; 3] =
    ["id Int64: 1|2|3", "name Utf8: Zoë|Bob|Al", "price Float64: 1.5|20.0|3.0"];

#[test]
fn ways_to_write_the_same_table() {
    for (text, note) in [
        (CLEAN.to_owned(), ""),
        (CLEAN.replace('\n', "\r\n"), ""),
        (CLEAN.replace('\n', "\r"), ""),
        (CLEAN.replace('\n', "\n\n  \n"), ""),
        (CLEAN.trim_end().to_owned(), ""),
        (format!("\u{feff}{CLEAN}"), ""),
        (CLEAN.replace('\n', ",\n"), ""),
        (CLEAN.replace('\n', ",\n").replacen(",\n", "\n", 1), ""),
        (CLEAN.replace('\n', ",,,\n").replacen(",,,\n", "\n", 1), ""),
        (CLEAN.replace("name", "\" name \"").replace("20", "\" 20 \""), ""),
        (CLEAN.replace("name", "name\u{a0}").replace("20", "20\u{a0}"), ""),
        (CLEAN.replace("Bob", " \"Bob\" "), ""),
        (CLEAN.replace(',', " , "), "--trim"),
        (CLEAN.replace(',', "\t"), "a tab"),
        (CLEAN.replace(',', "|"), "`|`"),
        (CLEAN.replace(',', ";").replace('.', ","), "decimal comma"),
        (format!("sep=:\n{}", CLEAN.replace(',', ":")), "`:`"),
        (format!("Sales report\n\n{CLEAN}"), "line 3 as the header"),
        (format!("Sales report,,\n,,\n{CLEAN}"), "line 3 as the header"),
        (format!("By,Ann\nOn,2024-01-31\n{CLEAN}"), "line 3 as the header"),
        (format!("# a, b, c, d\n{CLEAN}"), "line 2 as the header"),
    ] {
        let case = csv(&text);
        assert_eq!(case.columns(), COLUMNS, "{text:?}");
        assert_eq!(case.notes().is_empty(), note.is_empty(), "{text:?}");
        assert_has(case.notes(), &[note]);
    }
}

#[test]
fn encodings() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let marked = format!("\u{feff}{CLEAN}");
    for bytes in [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
    ] {
        assert_eq!(csv(bytes).columns(), COLUMNS);
    }
    let western = csv(encoding_rs::WINDOWS_1252.encode(CLEAN).0);
    assert_eq!(western.columns(), COLUMNS);
    assert_has(western.notes(), &["windows-1252", "--encoding"]);

    let late = format!("name\n{}Zoë\n", "Ann\n".repeat(50_000));
    assert!(csv(encoding_rs::WINDOWS_1252.encode(&late).0).columns()[0].ends_with("|Zoë"));

    let cities = "city\nМосква\nНижний Новгород\n";
    let cyrillic = csv(encoding_rs::WINDOWS_1251.encode(cities).0);
    assert_eq!(cyrillic.columns(), ["city Utf8: Москва|Нижний Новгород"]);
    assert_has(cyrillic.with("encoding", "utf-8").error(), &["line 2", "not UTF-8", "--encoding"]);
    assert_has(csv(b"name\nZo\xc3\xab\nZo\xeb\n").error(), &["line 3", "not UTF-8"]);
}

#[test]
fn compressed_files() {
    let gzip = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let members = [gzip(&CLEAN[..14]), gzip(&CLEAN[14..])].concat();
    let zstd = zstd::encode_all(CLEAN.as_bytes(), 1).unwrap();
    for (name, bytes) in [("t.csv.gz", members), ("t.CSV.zst", zstd)] {
        assert_eq!(file(name, &bytes).columns(), COLUMNS);
        assert_has(file(name, &bytes[..bytes.len() - 5]).error(), &[name, "damaged or cut short"]);
    }
}

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_zip_archive_is_read_as_a_folder() {
    let one = zip(&[("t.csv", CLEAN.as_bytes()), ("__MACOSX/._t.csv", b"\0"), ("README", b"hi")]);
    let case = file("t.csv.zip", &one);
    assert_eq!(case.columns(), COLUMNS);
    assert_has(case.notes(), &["passed over 1 file", "`t.csv.zip/README`"]);
    let keyed = file("year=2026/t.zip", zip(&[("day=5/a.csv", b"n\n1\n")]));
    assert_eq!(keyed.columns(), ["n Int64: 1", "year Int64: 2026", "day Int64: 5"]);

    let delta = zip(&[("a.csv", b"n\n1\n"), ("_delta_log/0.json", b"{}")]);
    for (bytes, problem) in [
        (one[..one.len() - 30].to_vec(), "cannot be unpacked"),
        (zip(&[("../t.csv", b"n\n1\n")]), "leads outside it"),
        (zip(&[("t.csv", b"a,b\n1\n1,2\n")]), "`t.zip/t.csv`: line 2"),
        (delta, "a Delta table"),
    ] {
        assert_has(file("t.zip", bytes).error(), &[problem]);
    }
}

#[test]
fn spaces_round_text_go_only_if_the_file_pads_other_cells() {
    assert_eq!(csv("n,s\n1, x\n2, \n").columns()[1], "s Utf8:  x| ");
    assert_eq!(csv("n,s\n1, x\n").with("trim", "true").columns()[1], "s Utf8: x");
    assert_eq!(csv("n, s\n1, x\n").columns()[1], "s Utf8: x");
    assert_eq!(csv("s,n\nx , 1\n").columns()[0], "s Utf8: x");
}

#[test]
fn habits_combine() {
    let text = format!("\u{feff}Report\n\n{CLEAN}\n# Source: us\n").replace(',', "\t");
    let text = text.replace('.', ",").replace('\n', "\r\n");
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(file("export", zstd::encode_all(&utf16[..], 1).unwrap()).columns(), COLUMNS);
}

#[test]
fn quotes() {
    assert_eq!(
        csv("a,b\n\"x, \"\"y\"\"\r\nz\",5\" disk\n").columns(),
        ["a Utf8: x, \"y\"\r\nz", "b Utf8: 5\" disk"]
    );
    let backslashes = csv("a\n\"say \\\"hi\\\" \\\\\"\n");
    assert_has(backslashes.error(), &["line 2", "--escape"]);
    assert_eq!(backslashes.with("escape", "\\").columns(), ["a Utf8: say \"hi\" \\"]);
    let prose = file("t.tsv", "a\tb\n\"Hi\" she said\t1\n");
    assert_has(prose.error(), &["line 2", "--quote none"]);
    assert_eq!(prose.with("quote", "none").columns()[0], "a Utf8: \"Hi\" she said");
    assert_eq!(csv("a,b\n x ,1\n").with("trim", "false").columns()[0], "a Utf8:  x ");
}

#[test]
fn separators_within_values_do_not_mislead() {
    assert_eq!(csv("tags\na|b\nc|d\n").columns(), ["tags Utf8: a|b|c|d"]);
    assert_eq!(csv("id,tags\n1,a;b;c\n2,d;e;f\n").columns()[1], "tags Utf8: a;b;c|d;e;f");
    let either = csv("a,b;c\nx,y;z\n");
    assert_has(either.error(), &["either", "--delimiter"]);
    assert_eq!(either.with("delimiter", ";").columns(), ["a,b Utf8: x,y", "c Utf8: z"]);
}

#[test]
fn headers() {
    assert_eq!(csv("a,b").columns(), ["a Null: ", "b Null: "]);
    assert_eq!(csv(",a\n0,x\n").columns(), ["column_1 Int64: 0", "a Utf8: x"]);
    assert_eq!(csv("land,2020,2021\nx,5,6\n").columns()[1], "2020 Int64: 5");
    assert_eq!(csv("a,,c\nx,y,z\nq,r,s\n").columns()[1], "column_2 Utf8: y|r");
    assert_eq!(csv(format!("\"Title\n{CLEAN}")).with("skip-rows", "1").columns(), COLUMNS);
    let headless = csv("1,x\n2,y\n");
    assert_has(headless.error(), &["line 1", "--header-rows 0"]);
    assert_eq!(
        headless.with("header-rows", "0").columns(),
        ["column_1 Int64: 1|2", "column_2 Utf8: x|y"]
    );
}

#[test]
fn a_header_that_could_be_data_is_noted() {
    assert_has(csv("Ann,Oslo\nBob,Rome\n").notes(), &["every column is text", "--header-rows 0"]);
}

#[test]
fn a_few_bytes_outside_ascii_are_never_taken_for_another_script() {
    for (bytes, text) in [(&b"\xa35"[..], "£5"), (b"\xb5g", "µg")] {
        let case = file("t.csv", [b"item,note\nx,", bytes, b"\n"].concat());
        assert_has(case.error(), &["windows-1252", "--encoding"]);
        assert_eq!(
            case.with("encoding", "windows-1252").columns()[1],
            format!("note Utf8: {text}")
        );
    }
}

#[test]
fn a_name_that_resembles_nan_stays_text() {
    assert_eq!(csv("name,n\nNan,1\nNan,2\n").columns()[0], "name Utf8: Nan|Nan");
}
