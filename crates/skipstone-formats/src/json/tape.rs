//! Parses one JSON value into a flat list of nodes that borrow its text.
//!
//! `serde_json` and `arrow-json` refuse the `NaN` and `Infinity` that Python writes, and the
//! first rounds integers beyond 64 bits.

use std::borrow::Cow;

use crate::error::shown;

/// Keeps recursion, here and in whatever reads the arrays, well within a thread's stack.
const MAX_DEPTH: usize = 32;

/// A node takes sixteen times the bytes of a `0,`, so the limit on a row's size is not enough.
const MAX_NODES: usize = 4_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Token {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

/// A value. Its items, or its keys and values in turn, follow it on the tape.
pub(super) struct Node<'a> {
    pub(super) token: Token,
    /// A string's content, or the source of any other value.
    pub(super) text: Cow<'a, str>,
    /// How many nodes it spans, itself included.
    span: u32,
}

/// The nodes of one value.
#[derive(Clone, Copy)]
pub(super) struct Value<'t>(&'t [Node<'t>]);

impl<'t> Value<'t> {
    pub(super) fn node(self) -> &'t Node<'t> {
        &self.0[0]
    }

    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || {
            let item;
            (item, rest) = rest.split_at(rest.first()?.span as usize);
            Some(Self(item))
        })
    }

    pub(super) fn entries(self) -> impl Iterator<Item = (&'t str, Self)> {
        let mut items = self.items();
        std::iter::from_fn(move || Some((&*items.next()?.node().text, items.next()?)))
    }
}

pub(super) struct Parser<'a> {
    text: &'a str,
    at: usize,
    tape: Vec<Node<'a>>,
    pub(super) line: u64,
    /// Whether a value may span lines.
    multiline: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str, line: u64, multiline: bool) -> Self {
        Self { text, at: 0, tape: Vec::new(), line, multiline }
    }

    /// The next byte that is not white space, passing line ends only if `across_lines`.
    #[inline]
    pub(super) fn peek(&mut self, across_lines: bool) -> Option<u8> {
        let bytes = self.text.as_bytes();
        loop {
            match *bytes.get(self.at)? {
                b' ' | b'\t' => {}
                b'\r' if across_lines && bytes.get(self.at + 1) == Some(&b'\n') => {}
                b'\r' | b'\n' if across_lines => self.line += 1,
                byte => return Some(byte),
            }
            self.at += 1;
        }
    }

    #[inline]
    pub(super) fn take(&mut self, byte: u8) -> bool {
        let found = self.peek(self.multiline) == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// All that has not been parsed.
    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Goes on from the start of `rest`, which ends its text.
    pub(super) fn resume_at(&mut self, rest: &str) {
        self.at = self.text.len() - rest.len();
    }

    pub(super) fn expected(&self, what: &str) -> String {
        let found = match self.text[self.at..].split(['\r', '\n']).next() {
            _ if self.at == self.text.len() => "the end of the file".to_owned(),
            Some("") | None => "the end of the line".to_owned(),
            Some(rest) => shown(rest),
        };
        format!("it is not valid JSON: expected {what}, found {found}")
    }

    /// Parses the next value, which stays on the tape until the one after it.
    pub(super) fn parse(&mut self) -> Result<(), String> {
        self.tape.clear();
        self.value(0)
    }

    pub(super) fn parsed(&self) -> Value<'_> {
        Value(&self.tape)
    }

    fn value(&mut self, depth: usize) -> Result<(), String> {
        match self.peek(self.multiline) {
            _ if self.tape.len() >= MAX_NODES => {
                Err("the row has more keys and values than the limit of 4,000,000".to_owned())
            }
            Some(b'"') => self.string(),
            Some(b'{' | b'[') if depth == MAX_DEPTH => {
                Err(format!("its values are nested deeper than the limit of {MAX_DEPTH}"))
            }
            Some(b'{') => self.container(Token::Object, b'}', depth),
            Some(b'[') => self.container(Token::Array, b']', depth),
            _ => self.literal(),
        }
    }

    fn container(&mut self, token: Token, close: u8, depth: usize) -> Result<(), String> {
        let start = self.at;
        let index = self.tape.len();
        self.tape.push(Node { token, text: Cow::Borrowed(""), span: 1 });
        self.at += 1;
        let mut more = !self.take(close);
        while more {
            if token == Token::Object {
                if self.peek(self.multiline) != Some(b'"') {
                    return Err(self.expected("a key in double quotes"));
                }
                self.string()?;
                if !self.take(b':') {
                    return Err(self.expected("`:`"));
                }
            }
            self.value(depth + 1)?;
            more = self.take(b',');
            if !more && !self.take(close) {
                return Err(self.expected(&format!("`,` or `{}`", char::from(close))));
            }
        }
        self.tape[index] = Node {
            token,
            text: Cow::Borrowed(&self.text[start..self.at]),
            span: (self.tape.len() - index) as u32,
        };
        Ok(())
    }

    fn string(&mut self) -> Result<(), String> {
        let bytes = self.text.as_bytes();
        let start = self.at;
        let mut at = start + 1;
        let mut escaped = false;
        loop {
            match bytes.get(at) {
                Some(b'"') => break,
                Some(b'\\') => (at, escaped) = (at + 2, true),
                Some(b'\r' | b'\n') | None => {
                    return Err("it is not valid JSON: a string is not closed".to_owned());
                }
                Some(_) => at += 1,
            }
        }
        let text = if escaped {
            let unescaped = serde_json::from_str(&self.text[start..=at]);
            Cow::Owned(unescaped.map_err(|_| self.expected("a string with valid escapes"))?)
        } else {
            Cow::Borrowed(&self.text[start + 1..at])
        };
        self.at = at + 1;
        self.tape.push(Node { token: Token::String, text, span: 1 });
        Ok(())
    }

    fn literal(&mut self) -> Result<(), String> {
        let rest = &self.text[self.at..];
        let length = rest
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.'))
            .count();
        let text = &rest[..length];
        let token = match text {
            "null" => Token::Null,
            "true" | "false" => Token::Boolean,
            "NaN" | "-NaN" | "Infinity" | "-Infinity" => Token::Number,
            _ if is_number(text.as_bytes()) => Token::Number,
            _ => return Err(self.expected("a value")),
        };
        self.at += length;
        self.tape.push(Node { token, text: Cow::Borrowed(text), span: 1 });
        Ok(())
    }
}

fn is_number(text: &[u8]) -> bool {
    fn after_digits(bytes: &[u8]) -> Option<&[u8]> {
        let count = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &bytes[count..])
    }
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let rest = unsigned.strip_prefix(b"0").or_else(|| after_digits(unsigned));
    let rest = rest.and_then(|rest| rest.strip_prefix(b".").map_or(Some(rest), after_digits));
    match rest {
        Some([b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..]) => {
            after_digits(exponent) == Some(&[])
        }
        _ => rest == Some(&[]),
    }
}
