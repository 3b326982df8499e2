//! Sets an option from its name and the text of its value.

use arrow::array::timezone::Tz;
use arrow::datatypes::{DataType, Field, TimeUnit};
use encoding_rs::Encoding;

use super::{DateOrder, DecimalMark, ReadOptions};
use crate::error::{Error, Result, shown};
use crate::format::Format;

impl ReadOptions {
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
                let field = column_type(value)
                    .ok_or_else(|| bad("COLUMN=TYPE, such as zip=text or price=decimal(10,2)"))?;
                self.column_types.retain(|other| other.name() != field.name());
                self.column_types.push(field);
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
            ("hive-partitioning", "true" | "false") => {
                self.hive_partitioning = Some(word == "true")
            }
            ("trim" | "hive-partitioning", _) => return Err(bad("true or false")),
            ("bad-lines", "") => return Err(bad("the path of a file")),
            ("bad-lines", _) => self.bad_lines = Some(value.into()),
            ("skip-rows", _) => self.skip_rows = Some(count()?),
            ("header-rows", _) => self.header_rows = Some(count()?),
            ("footer-rows", _) => self.footer_rows = Some(count()?),
            ("empty-rows", "keep" | "skip") => self.keep_empty_rows = Some(word == "keep"),
            ("repeated-headers", "keep" | "skip") => {
                self.skip_repeated_headers = Some(word == "skip")
            }
            ("empty-rows" | "repeated-headers", _) => return Err(bad("keep or skip")),
            ("ragged-rows", "refuse" | "pad") => self.pad_rows = word == "pad",
            ("ragged-rows", _) => return Err(bad("refuse or pad")),
            ("decimal", "point" | ".") => self.decimal = Some(DecimalMark::Point),
            ("decimal", "comma" | ",") => self.decimal = Some(DecimalMark::Comma),
            ("decimal", _) => return Err(bad("point or comma")),
            ("date-order", "dmy") => self.date_order = Some(DateOrder::DayFirst),
            ("date-order", "mdy") => self.date_order = Some(DateOrder::MonthFirst),
            ("date-order", _) => return Err(bad("dmy or mdy")),
            _ => {
                let known: Vec<_> = Self::ALL.iter().map(|option| option.name).collect();
                let name = shown(&name);
                let known = known.join(", ");
                return Err(Error::option(format!(
                    "unknown option {name}: the options are {known}"
                )));
            }
        }
        Ok(())
    }
}

fn column_type(setting: &str) -> Option<Field> {
    let (column, name) = setting.rsplit_once('=')?;
    let data_type = match name.trim().to_ascii_lowercase().as_str() {
        "text" | "string" | "varchar" => DataType::Utf8,
        "json" => {
            return Some(skipstone_json::json_field(Field::new(column, DataType::Utf8, true)));
        }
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
        _ => Some(Field::new(column, data_type, true)),
    }
}
