//! How the objects of a JSON file follow one another.

use memchr::{memchr2, memchr3};

use super::tape::{Parser, Token};
use crate::error::{Result, shown};
use crate::progress::Meter;
use crate::text::{BadLine, Chunk, Chunks, Request, Text, last_line_end};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    Lines,
    /// Objects that span lines, one after another, as `jq` prints them.
    Indented,
    Array,
}

impl Framing {
    /// An array may be one line of any length, so only its first bytes are looked at.
    pub(super) fn detect(text: &Text) -> Result<Self> {
        let head = text.first_bytes()?;
        let head = head.trim_ascii_start();
        let line = memchr2(b'\r', b'\n', head).map(|end| head[..end].trim_ascii_end());
        Ok(match (head.first(), line.and_then(<[u8]>::last)) {
            (Some(b'['), _) => Self::Array,
            (_, Some(b'{' | b'[')) => Self::Indented,
            (_, Some(b',')) if line.and_then(last_object_end).is_none() => Self::Indented,
            _ => Self::Lines,
        })
    }

    pub(super) fn chunks(self, text: &Text, meter: Meter) -> Result<Chunks> {
        text.chunks(
            1,
            Some(meter),
            if self == Self::Lines { last_line_end } else { last_object_end },
        )
    }

    pub(super) fn objects<'a>(self, chunk: &'a Chunk, request: &Request) -> Result<Objects<'a>> {
        let parser = Parser::new(chunk.text()?, chunk.line, self != Self::Lines);
        Ok(Objects {
            chunk,
            parser,
            in_array: self == Self::Array,
            started: !chunk.first,
            passes_bad_rows: request.bad_lines.is_some(),
            are_lines: self == Self::Lines,
            from_row: "",
            bad: Vec::new(),
        })
    }
}

/// The offset after the last brace that closes an outermost object.
fn last_object_end(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    let mut depth = 0_usize;
    let mut end = None;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr3(b'{', b'}', b'"', rest)) {
        at += found + 1;
        match bytes[at - 1] {
            b'{' => depth += 1,
            b'}' if depth <= 1 => (depth, end) = (0, Some(at)),
            b'}' => depth -= 1,
            _ => loop {
                let Some(found) = bytes.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest))
                else {
                    return end;
                };
                at += found + 1;
                if bytes[at - 1] == b'"' {
                    break;
                }
                at += 1;
            },
        }
    }
    end
}

/// The objects of one chunk. Chunks of an array end after an object, so the next starts at a comma.
pub(super) struct Objects<'a> {
    chunk: &'a Chunk,
    pub(super) parser: Parser<'a>,
    in_array: bool,
    started: bool,
    passes_bad_rows: bool,
    /// Only then is it known where the row after a malformed one starts.
    are_lines: bool,
    /// The text from the start of the current row on.
    from_row: &'a str,
    /// The rows that were passed over.
    pub(super) bad: Vec<BadLine<'a>>,
}

impl Objects<'_> {
    /// Parses the next object, and returns the line that it starts on.
    pub(super) fn next(&mut self) -> Result<Option<u64>> {
        loop {
            let problem = match self.advance() {
                Ok(line) => return Ok(line),
                Err(problem) if self.are_lines => problem,
                Err(problem) => return Err(self.chunk.error(self.parser.line, problem)),
            };
            let length = self.from_row.find(['\r', '\n']).unwrap_or(self.from_row.len());
            self.parser.resume_at(&self.from_row[length..]);
            self.reject(self.parser.line, problem)?;
        }
    }

    /// Sets the current row aside, or else fails.
    pub(super) fn reject(&mut self, line: u64, problem: String) -> Result<()> {
        if !self.passes_bad_rows {
            return Err(self.chunk.error(line, problem));
        }
        let text = &self.from_row[..self.from_row.len() - self.parser.rest().len()];
        self.bad.push(BadLine { line, problem, text });
        Ok(())
    }

    fn advance(&mut self) -> Result<Option<u64>, String> {
        let parser = &mut self.parser;
        if parser.peek(true).is_none() && !(self.in_array && self.chunk.last) {
            return Ok(None);
        }
        if self.in_array {
            let started = std::mem::replace(&mut self.started, true);
            if !started {
                parser.take(b'[');
            }
            if parser.take(b']') {
                self.in_array = false;
                return match parser.peek(true) {
                    None => Ok(None),
                    Some(_) => Err(parser.expected("nothing after the array")),
                };
            }
            if started && !parser.take(b',') {
                return Err(parser.expected("`,` or `]`"));
            }
            parser.peek(true);
        }
        let line = parser.line;
        self.from_row = parser.rest();
        parser.parse()?;
        match parser.parsed().node() {
            node if node.token == Token::Object => Ok(Some(line)),
            node => Err(format!("each row must be a JSON object, not {}", shown(&node.text))),
        }
    }
}
