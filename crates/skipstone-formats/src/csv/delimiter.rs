//! Finds the character between a CSV file's cells.

use super::dialect::Dialect;
use super::records::TOO_WIDE;
use super::sample::Sample;
use crate::error::{Error, Result, shown};
use crate::text::{Chunk, Request};

pub(super) fn describe(delimiter: u8) -> String {
    match delimiter {
        b'\t' => "a tab".to_owned(),
        _ => shown(&char::from(delimiter).to_string()),
    }
}

/// Excel's `sep=;` on a first line of its own.
pub(super) fn declared(text: &str) -> Option<u8> {
    match text.as_bytes().strip_prefix(b"sep=")? {
        [delimiter, b'\r' | b'\n', ..] if delimiter.is_ascii() => Some(*delimiter),
        _ => None,
    }
}

/// The sample under the delimiter that splits the header, and most rows into as many cells.
pub(super) fn choose<'a>(
    head: &'a Chunk,
    told: Option<u8>,
    usual: u8,
    request: &Request,
    find_header: impl Fn(&Sample) -> usize,
) -> Result<Sample<'a>> {
    let options = &request.options;
    let text = head.text()?;
    let quote = options.quote.unwrap_or(Some(b'"'));
    if told.is_some() && (told == quote || told == options.escape) {
        return Err(Error::option("--delimiter must differ from --quote and --escape"));
    }
    let sample = |delimiter| {
        Sample::new(
            text,
            head.line,
            Dialect {
                delimiter,
                quote,
                escape: options.escape,
                trim: options.trim.unwrap_or(true),
            },
        )
    };
    if let Some(delimiter) = told {
        return Ok(sample(delimiter));
    }
    let mut scored = Vec::new();
    let mut too_wide = None;
    for &delimiter in b",;\t|" {
        if Some(delimiter) == quote || !text.as_bytes().contains(&delimiter) {
            continue;
        }
        let sample = sample(delimiter);
        match sample.records.get(find_header(&sample)).map_or(0, |header| header.cells.len()) {
            0 | 1 => {
                too_wide = too_wide.or(sample.malformed.filter(|(_, problem)| *problem == TOO_WIDE))
            }
            // A tab is seldom part of a value, so it wins a tie.
            width => scored.push(((sample.count_of(width), delimiter == b'\t', width), sample)),
        }
    }
    scored.sort_by_key(|(score, _)| *score);
    match (scored.pop(), scored.pop()) {
        (Some((best, a)), Some((second, b))) if best == second => {
            let a = describe(a.dialect.delimiter);
            let b = describe(b.dialect.delimiter);
            Err(head.error(
                head.line,
                format_args!("either {b} or {a} could separate the cells; give --delimiter"),
            ))
        }
        (Some((_, best)), _) => Ok(best),
        (None, _) => too_wide.map_or_else(
            || Ok(sample(usual)),
            |(line, problem)| {
                Err(head.error(
                    line,
                    format_args!("{problem}; if they are one value, give --delimiter"),
                ))
            },
        ),
    }
}
