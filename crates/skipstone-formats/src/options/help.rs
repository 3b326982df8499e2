//! The list of options, with their help.

use super::ReadOptions;

/// One option of [`ReadOptions::set`], described for a command line.
#[derive(Debug, Clone, Copy)]
pub struct OptionInfo {
    /// The flag's name without its leading dashes.
    pub name: &'static str,
    /// What stands for the value in help.
    pub value_name: &'static str,
    /// One line of help.
    pub help: &'static str,
    /// Whether each use adds to the earlier ones.
    pub repeats: bool,
}

const fn once(name: &'static str, value_name: &'static str, help: &'static str) -> OptionInfo {
    OptionInfo { name, value_name, help, repeats: false }
}

const fn many(name: &'static str, value_name: &'static str, help: &'static str) -> OptionInfo {
    OptionInfo { repeats: true, ..once(name, value_name, help) }
}

impl ReadOptions {
    /// Every option, for the command's flags and help and for Python's keywords.
    #[doc(hidden)]
    pub const ALL: &[OptionInfo] = &[
        many("null", "TEXT", "Text that means NULL, in place of the detected markers; '' for none"),
        many(
            "column-type",
            "COLUMN=TYPE",
            "Type of a CSV or JSON column: text, json, boolean, int, float, decimal(P,S), date, time, timestamp, timestamptz or an Arrow type",
        ),
        once(
            "input-format",
            "FORMAT",
            "Read the files as csv, tsv, json, arrow or parquet, whatever their names",
        ),
        once(
            "encoding",
            "NAME",
            "Encoding of text files, such as utf-8, utf-16le, windows-1252 or shift_jis",
        ),
        once("delimiter", "CHAR", "Character between CSV cells, or 'tab'"),
        once("quote", "CHAR", "Character that quotes CSV cells, or 'none'"),
        once(
            "escape",
            "CHAR",
            "Character that escapes a quote in a quoted cell, if not a second quote",
        ),
        once("trim", "true|false", "Whether to drop the spaces round unquoted CSV cells"),
        once("skip-rows", "N", "Lines to pass over above the CSV header"),
        once(
            "header-rows",
            "N",
            "Rows of the CSV header, of which the first names the columns; 0 for none",
        ),
        once("repeated-headers", "keep|skip", "Whether a CSV row that repeats the header is data"),
        once("footer-rows", "N", "Rows to pass over at the end of a CSV file"),
        once("empty-rows", "keep|skip", "Whether a CSV row of empty cells is a row of NULLs"),
        once(
            "ragged-rows",
            "refuse|pad",
            "Whether a CSV row may lack cells at its end, or have more empty ones",
        ),
        once(
            "decimal",
            "point|comma",
            "Decimal mark of CSV numbers; the other one groups thousands",
        ),
        once(
            "date-order",
            "dmy|mdy",
            "Whether the day or the month comes first in dates like 01/02/2024",
        ),
        once(
            "hive-partitioning",
            "true|false",
            "Whether folders such as day=2026-01-05 give columns",
        ),
        once(
            "bad-lines",
            "FILE",
            "Add the CSV and JSON rows that cannot be read to this file, and load the others",
        ),
    ];
}
