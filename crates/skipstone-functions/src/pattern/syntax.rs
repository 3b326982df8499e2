//! Turns the patterns and flags of DuckDB and PostgreSQL into those of the `regex` crate.

use std::collections::HashMap;

use datafusion::common::Result;
use regex::Regex;

use crate::function::{Argument, Call, TextArray};

/// Which of the two has the function, and so decides the details.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// `\w`, `\s` and `\b` know only ASCII.
    DuckDb,
    /// A dot matches a line break.
    Postgres,
    Both,
}

/// The most patterns that one call keeps compiled.
const CACHED: usize = 64;

/// The pattern of each row, compiled when it is first needed.
pub(super) struct Patterns<'a> {
    call: &'a Call<'a>,
    dialect: Dialect,
    pattern: Argument<TextArray>,
    flags: Argument<TextArray>,
    /// Whether a match must span the text.
    pub(super) whole: bool,
    compiled: Vec<Regex>,
    positions: HashMap<(String, String), usize>,
    /// The row last asked for, and where its pattern is.
    last: Option<(usize, usize)>,
}

impl<'a> Patterns<'a> {
    /// The pattern is the second argument, and `flags` is the position of the flags.
    pub(super) fn new(call: &'a Call, dialect: Dialect, flags: usize) -> Result<Self> {
        Ok(Self {
            call,
            dialect,
            pattern: call.text(1)?,
            flags: call.text(flags)?,
            whole: false,
            compiled: Vec::new(),
            positions: HashMap::new(),
            last: None,
        })
    }

    pub(super) fn at(&mut self, row: usize) -> Result<&Regex> {
        let source = |row| (self.pattern.at(row), self.flags.at(row));
        let position = match self.last {
            Some((last, position)) if source(last) == source(row) => position,
            _ => self.compile(row)?,
        };
        self.last = Some((row, position));
        Ok(&self.compiled[position])
    }

    fn compile(&mut self, row: usize) -> Result<usize> {
        let pattern = self.pattern.at(row);
        let flags = self.flags.at(row);
        let key = (pattern.to_string(), flags.to_string());
        if let Some(position) = self.positions.get(&key) {
            return Ok(*position);
        }
        let mut translated = translate(pattern, flags, self.dialect)
            .ok_or_else(|| self.call.error(format!("cannot use the flags '{flags}'")))?;
        if self.whole {
            translated = format!(r"\A(?:{translated})\z");
        }
        let regex = Regex::new(&translated).map_err(|error| {
            let error = error.to_string();
            let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            self.call.error(format!("cannot use the pattern '{pattern}': {reason}"))
        })?;
        if self.compiled.len() == CACHED {
            self.compiled.clear();
            self.positions.clear();
        }
        self.positions.insert(key, self.compiled.len());
        self.compiled.push(regex);
        Ok(self.compiled.len() - 1)
    }
}

/// `None` if a flag is unknown. Of two flags that conflict, the later holds.
pub(super) fn translate(pattern: &str, flags: &str, dialect: Dialect) -> Option<String> {
    let mut ignores_case = false;
    let mut dot_matches_break = dialect == Dialect::Postgres;
    let mut anchors_lines = false;
    let mut is_literal = false;
    let mut modes = String::new();
    for flag in flags.chars() {
        match flag {
            'i' | 'c' => ignores_case = flag == 'i',
            'l' | 'q' => is_literal = true,
            's' | 'p' | 'w' | 'm' | 'n' => {
                dot_matches_break = matches!(flag, 's' | 'w');
                anchors_lines = match dialect {
                    Dialect::DuckDb => false,
                    Dialect::Postgres => matches!(flag, 'w' | 'm' | 'n'),
                    Dialect::Both => matches!(flag, 'w' | 'm'),
                };
            }
            'x' | 'U' | 'R' if !modes.contains(flag) => modes.push(flag),
            'g' if dialect == Dialect::Both => {}
            _ => return None,
        }
    }
    modes.extend(ignores_case.then_some('i'));
    modes.extend((dot_matches_break && pattern.contains('.')).then_some('s'));
    modes.extend(anchors_lines.then_some('m'));
    let pattern =
        if is_literal { regex::escape(pattern) } else { translate_escapes(pattern, dialect) };
    Some(if modes.is_empty() { pattern } else { format!("(?{modes}){pattern}") })
}

fn translate_escapes(pattern: &str, dialect: Dialect) -> String {
    let mut result = String::new();
    // Where the members of the open bracket start in the result.
    let mut bracket = None;
    let mut rest = pattern;
    while let Some(letter) = rest.chars().next() {
        let mut taken = letter.len_utf8();
        match (letter, bracket) {
            ('\\', _) => {
                taken += rest[1..].chars().next().map_or(0, char::len_utf8);
                // The braces of `\p{Greek}` and `\x{41}` belong to the escape.
                if rest[1..].starts_with(['p', 'P', 'x']) && rest[taken..].starts_with('{') {
                    taken = rest.find('}').map_or(taken, |end| end + 1);
                }
                result.push_str(translate_escape(&rest[..taken], dialect));
            }
            ('[', None) => {
                taken += usize::from(rest.starts_with("[^"));
                result.push_str(&rest[..taken]);
                bracket = Some(result.len());
            }
            ('[', Some(_)) if rest.starts_with("[:") => {
                taken = rest.find(":]").map_or(1, |end| end + 2);
                result.push_str(&rest[..taken]);
            }
            (']', Some(start)) if result.len() > start => {
                result.push(letter);
                bracket = None;
            }
            // The `regex` crate alone reads these as operations on sets.
            ('[' | '&' | '~', Some(_)) => result.extend(['\\', letter]),
            // A brace that starts no count stands for itself.
            ('{', None) if !rest[1..].starts_with(|next: char| next.is_ascii_digit()) => {
                result.push_str(r"\{")
            }
            _ => result.push(letter),
        }
        rest = &rest[taken..];
    }
    result
}

fn translate_escape(escape: &str, dialect: Dialect) -> &str {
    match (escape, dialect) {
        (r"\<" | r"\>", _) => &escape[1..],
        (r"\d", _) => "[0-9]",
        (r"\D", _) => "[^0-9]",
        (r"\w", Dialect::DuckDb) => "[0-9A-Za-z_]",
        (r"\W", Dialect::DuckDb) => "[^0-9A-Za-z_]",
        (r"\s", Dialect::DuckDb) => r"[\t\n\f\r\x20]",
        (r"\S", Dialect::DuckDb) => r"[^\t\n\f\r\x20]",
        (r"\b", Dialect::DuckDb | Dialect::Both) => r"(?-u:\b)",
        (r"\y", Dialect::Postgres) => r"\b",
        (r"\Y", Dialect::Postgres) => r"\B",
        (r"\m", Dialect::Postgres) => r"\<",
        (r"\M", Dialect::Postgres) => r"\>",
        (r"\Z", Dialect::Postgres) => r"\z",
        _ => escape,
    }
}
