//! The options that override what would be detected.

use arrow::array::timezone::Tz;
use arrow::datatypes::{DataType, TimeUnit};
use encoding_rs::Encoding;

use crate::error::{Error, Result, shown};
use crate::format::Format;

/// How to read the files. Whatever is not set is detected.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The texts that mean NULL, in place of the detected ones. An empty list or `[""]` means none.
    pub null: Option<Vec<String>>,
    pub(crate) column_types: Vec<(String, DataType)>,
    pub(crate) format: Option<Format>,
    pub(crate) encoding: Option<&'static Encoding>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) quote: Option<Option<u8>>,
    pub(crate) escape: Option<u8>,
    pub(crate) trim: Option<bool>,
    pub(crate) skip_rows: Option<u64>,
    pub(crate) header_rows: Option<u64>,
    pub(crate) footer_rows: Option<u64>,
    pub(crate) keep_empty_rows: Option<bool>,
    pub(crate) decimal: Option<DecimalMark>,
    pub(crate) date_order: Option<DateOrder>,
}

/// The character before a number's fraction. The other of the two groups thousands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum DecimalMark {
    #[default]
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark itself, and the one between thousands.
    pub(crate) fn characters(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }
}

/// How to read `01/02/2024`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum DateOrder {
    #[default]
    DayFirst,
    MonthFirst,
}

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
    pub const ALL: &[OptionInfo] = &[
        many("null", "TEXT", "Text that means NULL, in place of the detected markers; '' for none"),
        many(
            "column-type",
            "COLUMN=TYPE",
            "Type of a CSV or JSON column: text, boolean, int, float, decimal(P,S), date, time, timestamp, timestamptz or an Arrow type",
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
        once("footer-rows", "N", "Rows to pass over at the end of a CSV file"),
        once("empty-rows", "keep|skip", "Whether a CSV row of empty cells is a row of NULLs"),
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
    ];

    /// Sets an option by its command-line name without the leading dashes. `_` may stand for `-`.
    ///
    /// An unknown name or a bad value is an error of kind [`crate::ErrorKind::InvalidOption`].
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let name = name.replace('_', "-");
        let bad = |expected: &str| {
            Error::option(format!("--{name} takes {expected}, not {}", shown(value)))
        };
        let word = value.to_ascii_lowercase();
        let count = || value.parse::<u64>().map_err(|_| bad("a whole number"));
        let character = || match word.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            &[byte] if !byte.is_ascii_alphanumeric() && !b"\r\n".contains(&byte) => Ok(byte),
            _ => Err(bad("one ASCII character that is no letter, digit or line end")),
        };
        match (name.as_str(), word.as_str()) {
            ("null", _) => self.null.get_or_insert_default().push(value.to_owned()),
            ("column-type", _) => {
                let (column, data_type) = column_type(value)
                    .ok_or_else(|| bad("COLUMN=TYPE, such as zip=text or price=decimal(10,2)"))?;
                self.column_types.retain(|(other, _)| *other != column);
                self.column_types.push((column, data_type));
            }
            ("input-format", word) => {
                let format = Format::from_extension(word);
                self.format = Some(format.ok_or_else(|| bad("csv, tsv, json, arrow or parquet"))?);
            }
            ("encoding", word) => {
                let label = word.replace("latin-1", "latin1");
                let encoding = Encoding::for_label_no_replacement(label.as_bytes());
                self.encoding =
                    Some(encoding.ok_or_else(|| bad("a name such as utf-8 or windows-1252"))?);
            }
            ("delimiter", _) => self.delimiter = Some(character()?),
            ("quote", "none" | "") => self.quote = Some(None),
            ("quote", _) => self.quote = Some(Some(character()?)),
            ("escape", _) => self.escape = Some(character()?),
            ("trim", "true" | "false") => self.trim = Some(word == "true"),
            ("trim", _) => return Err(bad("true or false")),
            ("skip-rows", _) => self.skip_rows = Some(count()?),
            ("header-rows", _) => self.header_rows = Some(count()?),
            ("footer-rows", _) => self.footer_rows = Some(count()?),
            ("empty-rows", "keep" | "skip") => self.keep_empty_rows = Some(word == "keep"),
            ("empty-rows", _) => return Err(bad("keep or skip")),
            ("decimal", "point" | ".") => self.decimal = Some(DecimalMark::Point),
            ("decimal", "comma" | ",") => self.decimal = Some(DecimalMark::Comma),
            ("decimal", _) => return Err(bad("point or comma")),
            ("date-order", "dmy") => self.date_order = Some(DateOrder::DayFirst),
            ("date-order", "mdy") => self.date_order = Some(DateOrder::MonthFirst),
            ("date-order", _) => return Err(bad("dmy or mdy")),
            _ => {
                let known: Vec<_> = Self::ALL.iter().map(|option| option.name).collect();
                let (name, known) = (shown(&name), known.join(", "));
                return Err(Error::option(format!(
                    "unknown option {name}: the options are {known}"
                )));
            }
        }
        Ok(())
    }
}

fn column_type(setting: &str) -> Option<(String, DataType)> {
    let (column, name) = setting.rsplit_once('=')?;
    let data_type = match name.trim().to_ascii_lowercase().as_str() {
        "text" | "string" | "varchar" => DataType::Utf8,
        "boolean" | "bool" => DataType::Boolean,
        "int" | "integer" | "bigint" => DataType::Int64,
        "float" | "double" => DataType::Float64,
        "date" => DataType::Date32,
        "time" => DataType::Time64(TimeUnit::Microsecond),
        "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, None),
        "timestamptz" => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        word => match word.strip_prefix("decimal(") {
            Some(rest) => format!("Decimal128({rest}").parse().ok()?,
            None => name.parse().ok()?,
        },
    };
    match &data_type {
        DataType::Timestamp(_, Some(zone)) if zone.parse::<Tz>().is_err() => None,
        DataType::Dictionary(key, _) if !key.is_dictionary_key_type() => None,
        _ => Some((column.to_owned(), data_type)),
    }
}
