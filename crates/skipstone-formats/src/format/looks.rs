//! What a file looks like from its first bytes.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::Format;

/// The encoding that a byte-order mark shows, or the zero bytes of ASCII written as UTF-16.
pub(crate) fn evident_encoding(head: &[u8]) -> Option<&'static Encoding> {
    match head {
        [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => Encoding::for_bom(head).map(|(encoding, _)| encoding),
    }
}

pub(super) enum Looks {
    Like(Format),
    /// Blank, or either malformed JSON or CSV with brackets in it.
    Unsure,
    OtherText(&'static str),
    OtherBinary(&'static str),
}

const BINARY_SIGNATURES: &[(&[u8], &str)] = &[
    (b"PARE", "encrypted Parquet"),
    (b"PK\x03\x04", "an Excel workbook, or a zip archive that is not named `.zip`"),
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

pub(super) fn look(head: &[u8], encoding: Option<&'static Encoding>) -> Looks {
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
