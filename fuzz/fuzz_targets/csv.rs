//! Detecting the layout and the types of a CSV file, and reading it.
//!
//! The first byte picks one of [`OPTIONS`], or else none. The rest is the file.

#![no_main]

use std::sync::{Arc, LazyLock};

use libfuzzer_sys::fuzz_target;
use skipstone_formats::ReadOptions;
use tempfile::TempDir;

const OPTIONS: [(&str, &str); 16] = [
    ("null", "NA"),
    ("column-type", "a=decimal(10,2)"),
    ("column-type", "a=timestamptz"),
    ("column-type", "a=int"),
    ("encoding", "shift_jis"),
    ("delimiter", " "),
    ("quote", "'"),
    ("quote", "none"),
    ("escape", "\\"),
    ("trim", "false"),
    ("skip-rows", "2"),
    ("header-rows", "2"),
    ("footer-rows", "1"),
    ("empty-rows", "keep"),
    ("decimal", "comma"),
    ("date-order", "mdy"),
];

const FILES: [&str; 8] = [
    "a,b,c\n1,2.5,x\n-3,1e9,\"y,\"\"z\"\"\nw\"\n,NaN,\n",
    "\u{feff}a;b;c;\r\n1.234,5;13.02.2024;TRUE;\r\n7,25;01.03.2024;false;\r\n",
    "Report\n\na\tb\n007\t2024-02-29 23:59:59.123456789+01:00\n010\t2024-03-01T00:00Z\n\n",
    "a | b | c\r 18446744073709551615 | 12:30:01 | 1,000.50\r 2 | 1:05 PM | NULL\r",
    "sep=;\na;a;\n02/13/2024 10:00;5 Jan 2024;é\n1/2/24 9:00;March 3, 2021;N/A\n",
    "a\n123456789012345678901234567890.123456\n-0.5\n",
    "1,2,3\n4,5,6\n",
    "# note\na,b\n'x\\'y',$1.50\n\"p\\\"q\",20%\nTotal\n",
];

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

fuzz_target!(init: skipstone_fuzz::start(samples()), |input: &[u8]| {
    let [option, bytes @ ..] = input else { return };
    // The other formats are their libraries' to decode, whatever the file's name.
    let (mut options, path) = (ReadOptions::default(), FOLDER.path().join("t.csv"));
    options.set("input-format", "csv").unwrap();
    if let Some((name, value)) = OPTIONS.get(usize::from(*option)) {
        options.set(name, value).unwrap();
    }
    std::fs::write(&path, bytes).unwrap();
    let files = skipstone_formats::Listing::new(&[path], &options);
    let Ok(input) = files.and_then(|files| files.open(None, Arc::new(|_, _| {}))) else {
        return;
    };
    let schema = input.schema();
    for batch in input.flatten() {
        assert!(batch.schema() == schema && batch.num_rows() > 0);
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
    }
});

fn samples() -> Vec<Vec<u8>> {
    let wide = FILES[1].encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = FILES.map(Vec::from).into_iter().chain([wide, b"a,b\n\xe9t\xe9,\x80\n".into()]);
    let plain = files.map(|file| [&[u8::MAX], &file[..]].concat());
    let told = (0..OPTIONS.len()).map(|nth| [&[nth as u8], FILES[nth % 8].as_bytes()].concat());
    plain.chain(told).collect()
}
