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
    OtherText(String),
    OtherBinary(String),
}

/// Near relatives of what we read, which `infer` does not know.
const DATA_SIGNATURES: &[(&[u8], &str)] = &[
    (b"PARE", "encrypted Parquet"),
    (b"Obj\x01", "Avro"),
    (b"ORC", "ORC"),
    (b"FEA1", "Feather version 1"),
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
        if let Some((_, what)) = DATA_SIGNATURES.iter().find(|(start, _)| head.starts_with(start)) {
            return Looks::OtherBinary((*what).into());
        }
    }
    // Some signatures are two letters, with which a header may start.
    if text.chars().filter(is_control).nth(2).is_some()
        && let Some(kind) = infer::get(head)
        && kind.matcher_type() != infer::MatcherType::Text
    {
        return Looks::OtherBinary(format!("a `.{}` file", kind.extension()));
    }
    let first_line = text.split(['\r', '\n']).next().unwrap_or_default();
    if first_line.chars().any(|c| is_control(&c))
        && text.chars().filter(is_control).count() * 20 > text.len() / 2
    {
        return Looks::OtherText("binary data".into());
    }
    let start = text.trim_start().to_ascii_lowercase();
    if let Some((_, what)) = TEXT_SIGNATURES.iter().find(|(sign, _)| start.starts_with(sign)) {
        return Looks::OtherText((*what).into());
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
