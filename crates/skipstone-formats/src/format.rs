//! Tells a file's format from its name, and checks that against its first bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Error, Result};
use crate::options::ReadOptions;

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

fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(b"\x1f\x8b")
}

/// `pzstd` starts its files with a skippable frame.
fn is_zstd(head: &[u8]) -> bool {
    matches!(head, [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

/// The bytes of `raw`, decompressed if they are gzip or zstd, and whether they were.
pub(crate) fn unpacked(
    raw: impl Read + Send + 'static,
) -> io::Result<(Box<dyn Read + Send>, bool)> {
    let mut raw = BufReader::with_capacity(32 << 10, raw);
    let head = raw.fill_buf()?;
    Ok(if is_gzip(head) {
        (Box::new(flate2::bufread::MultiGzDecoder::new(raw)), true)
    } else if is_zstd(head) {
        (Box::new(zstd::Decoder::with_buffer(raw)?), true)
    } else {
        (Box::new(raw), false)
    })
}

/// The encoding that a byte-order mark shows, or the zero bytes of ASCII written as UTF-16.
pub(crate) fn evident_encoding(head: &[u8]) -> Option<&'static Encoding> {
    match head {
        [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => Encoding::for_bom(head).map(|(encoding, _)| encoding),
    }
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

enum Looks {
    Like(Format),
    /// Blank, or either malformed JSON or CSV with brackets in it.
    Unsure,
    OtherText(&'static str),
    OtherBinary(&'static str),
}

const BINARY_SIGNATURES: &[(&[u8], &str)] = &[
    (b"PARE", "encrypted Parquet"),
    (b"PK\x03\x04", "a zip archive or an Excel workbook"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"BZh", "a bzip2 archive"),
    (b"\xfd7zXZ", "an xz archive"),
    (b"7z\xbc\xaf", "a 7z archive"),
    (b"SQLite format 3", "an SQLite database"),
    (b"Obj\x01", "Avro"),
    (b"ORC", "ORC"),
    (b"FEA1", "Feather version 1"),
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"\xff\xfe\0\0", "UTF-32 text"),
];

const TEXT_SIGNATURES: &[(&str, &str)] = &[
    ("<!doctype", "HTML"),
    ("<html", "HTML"),
    ("<?xml", "XML"),
    ("%pdf-", "a PDF document"),
    ("version https://git-lfs", "a Git LFS pointer"),
    ("```", "Markdown with a code fence"),
];

fn look(head: &[u8], encoding: Option<&'static Encoding>) -> Looks {
    let encoding = encoding.or_else(|| evident_encoding(head)).unwrap_or(UTF_8);
    let text = encoding.decode(head).0;
    let is_control = |c: &char| c.is_ascii_control() && !"\t\r\n\x1b".contains(*c);
    // A header may start with the letters of a signature, but holds no control character.
    if text.chars().take(32).any(|c| is_control(&c)) {
        match head {
            [b'P', b'A', b'R', b'1', ..] => return Looks::Like(Format::Parquet),
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
                return Looks::Like(Format::Arrow);
            }
            _ => {}
        }
        if let Some((_, what)) = BINARY_SIGNATURES.iter().find(|(start, _)| head.starts_with(start))
        {
            return Looks::OtherBinary(what);
        }
    }
    if head.get(257..262) == Some(b"ustar") && head.contains(&0) {
        return Looks::OtherBinary("a tar archive");
    }
    let first_line = text.split(['\r', '\n']).next().unwrap_or_default();
    if first_line.chars().any(|c| is_control(&c))
        && text.chars().filter(is_control).count() * 20 > text.len() / 2
    {
        return Looks::OtherText("binary data");
    }
    let start = text.trim_start().to_ascii_lowercase();
    if let Some((_, what)) = TEXT_SIGNATURES.iter().find(|(sign, _)| start.starts_with(sign)) {
        return Looks::OtherText(what);
    }
    let code = start.lines().filter(|line| !line.starts_with("//"));
    let mut marks = code.flat_map(str::chars).filter(|c| !c.is_whitespace());
    match (marks.next(), marks.next()) {
        (Some('{'), Some('"' | '}') | None) | (Some('['), Some('{' | '[' | ']') | None) => {
            Looks::Like(Format::Json)
        }
        (Some('{' | '['), _) | (None, _) => Looks::Unsure,
        _ if start.lines().any(|line| line.starts_with("{\"")) => Looks::Unsure,
        _ => Looks::Like(Format::Csv),
    }
}
