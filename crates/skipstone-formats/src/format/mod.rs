//! Tells a file's format from its name, and checks that against its first bytes.

mod compression;
mod looks;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result};
use crate::options::ReadOptions;
pub(crate) use compression::unpacked;
pub(crate) use looks::evident_encoding;
use looks::{Looks, look};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Csv,
    Tsv,
    Json,
    Arrow,
    Parquet,
}

impl Format {
    pub(crate) fn from_extension(extension: &str) -> Option<Self> {
        match extension {
            "csv" | "psv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "json" | "jsonl" | "ndjson" => Some(Self::Json),
            "arrow" | "arrows" | "feather" | "ipc" => Some(Self::Arrow),
            "parquet" | "parq" | "pq" => Some(Self::Parquet),
            _ => None,
        }
    }

    fn from_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        let packed =
            [".gz", ".gzip", ".zst", ".zstd"].iter().find_map(|end| name.strip_suffix(end));
        Self::from_extension(packed.unwrap_or(&name).rsplit_once('.')?.1)
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Json)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Csv => "CSV",
            Self::Tsv => "TSV",
            Self::Json => "JSON",
            Self::Arrow => "Arrow",
            Self::Parquet => "Parquet",
        }
    }
}

/// Whether the name of `path` ends as that of a CSV, TSV, JSON, Arrow or Parquet file does,
/// compressed or not. The file is not opened.
pub fn is_data_file(path: &Path) -> bool {
    Format::from_name(path).is_some()
}

pub(crate) fn detect(path: &Path, name: &str, file: File, options: &ReadOptions) -> Result<Format> {
    let failed = |error| Error::io(name, &error);
    let (bytes, packed) = unpacked(file).map_err(failed)?;
    let mut head = Vec::new();
    bytes.take(4096).read_to_end(&mut head).map_err(failed)?;
    let claimed = options.format.or_else(|| Format::from_name(path));
    let seen = match (look(&head, options.encoding), options.format) {
        // Text has no signature, so the user's word outweighs its looks.
        (Looks::Like(Format::Csv | Format::Json) | Looks::OtherText(_), Some(told))
            if told.is_text() =>
        {
            told
        }
        (Looks::Like(format), _) => format,
        (Looks::Unsure, _) => claimed.filter(|format| format.is_text()).unwrap_or(Format::Csv),
        (Looks::OtherText(what) | Looks::OtherBinary(what), _) => {
            let wanted = claimed.map_or("CSV, JSON, Arrow or Parquet", Format::name);
            return Err(Error::input(name, format_args!("it looks like {what}, not {wanted}")));
        }
    };
    match (claimed.unwrap_or(seen), seen) {
        (_, Format::Arrow | Format::Parquet) if packed => Err(Error::input(
            name,
            format_args!("it is {} inside gzip or zstd; decompress it first", seen.name()),
        )),
        (Format::Tsv, Format::Csv) => Ok(Format::Tsv),
        (claimed, seen) if claimed == seen => Ok(seen),
        (claimed, Format::Csv) => Err(Error::input(
            name,
            format_args!(
                "it looks like CSV or other text, not {}; if it is CSV, give --input-format csv",
                claimed.name()
            ),
        )),
        (claimed, seen) => {
            let (claimed, seen, option) = (claimed.name(), seen.name(), seen.name().to_lowercase());
            Err(Error::input(
                name,
                format_args!(
                    "it looks like {seen}, not {claimed}; rename it or give --input-format {option}"
                ),
            ))
        }
    }
}
