//! Cuts lines of SQL into statements, at each `;` outside quotes and comments.

/// The text of a statement that has not ended yet.
#[derive(Default)]
pub(super) struct Statements {
    pending: String,
}

impl Statements {
    /// The statements that `line` ends, without their `;`. Those with only comments are left out.
    pub(super) fn push_line(&mut self, line: &str) -> Vec<String> {
        self.pending.push_str(line);
        self.pending.push('\n');
        let mut ended = Vec::new();
        if line.contains(';') {
            let mut start = 0;
            for (end, _) in code(&self.pending).filter(|&(_, token)| token == ";") {
                ended.extend(statement(&self.pending[start..end]));
                start = end + 1;
            }
            self.pending.drain(..start);
        }
        ended
    }

    pub(super) fn is_blank(&self) -> bool {
        code(&self.pending).next().is_none()
    }

    /// The last statement, which needs no `;`.
    pub(super) fn take_unended(self) -> Option<String> {
        statement(&self.pending)
    }
}

fn statement(text: &str) -> Option<String> {
    code(text).next().map(|_| text.trim().to_owned())
}

/// The tokens of `text` with their offsets, less spaces and comments. Whatever is left open is one
/// token that runs to the end.
fn code(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (offset, &text[offset..]);
            let first = rest.chars().next()?;
            let (length, is_code) = match rest.as_bytes() {
                [b'-', b'-', ..] => (rest.find('\n').or(Some(rest.len())), false),
                [b'/', b'*', ..] => (block_comment(rest), false),
                [b'\'' | b'"' | b'`', ..] => (rest[1..].find(first).map(|at| at + 2), true),
                [b'e' | b'E', b'\'', ..] => (escaped_string(rest), true),
                [b'$', ..] => (dollar_string(rest), true),
                _ => (Some(word(rest).max(first.len_utf8())), !first.is_whitespace()),
            };
            offset += length.unwrap_or(rest.len());
            if is_code || length.is_none() {
                return Some((start, &text[start..offset]));
            }
        }
    })
}

// Each of these gives the length of what `text` starts with, or `None` if that is not closed.

fn block_comment(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

/// `E'it\'s'`.
fn escaped_string(text: &str) -> Option<usize> {
    let mut at = 2;
    loop {
        match text.as_bytes().get(at..)? {
            [b'\\', ..] | [b'\'', b'\'', ..] => at += 2,
            [b'\'', ..] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// `$tag$it's$tag$`, or else a `$` alone.
fn dollar_string(text: &str) -> Option<usize> {
    match text.get(..word(&text[1..]) + 2) {
        Some(tag) if tag.ends_with('$') => Some(text[tag.len()..].find(tag)? + 2 * tag.len()),
        _ => Some(1),
    }
}

fn word(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(script: &str) -> Vec<String> {
        let mut statements = Statements::default();
        let lines = script.lines();
        let mut all: Vec<_> = lines.flat_map(|line| statements.push_line(line)).collect();
        all.extend(statements.take_unended());
        all
    }

    #[test]
    fn a_semicolon_in_quotes_or_a_comment_ends_nothing() {
        for sql in [
            "SELECT 'a;''\n;é'",
            "SELECT \"a;\", `b;`",
            "SELECT 1 -- it's; fine\n+ 1",
            "SELECT /* a; /* b; */ é; */ 1",
            r"SELECT E'\';', date'\'",
            "SELECT $$;$$, $é$ $$; $é$, $1",
        ] {
            assert_eq!(split(&format!("{sql}; SELECT 2")), [sql, "SELECT 2"]);
        }
    }

    #[test]
    fn only_statements_with_code_are_kept() {
        assert_eq!(split(";; -- a\n/* b */; SELECT 1; -- c"), ["SELECT 1"]);
    }

    #[test]
    fn what_is_left_open_goes_to_the_parser() {
        for sql in ["SELECT 'a;", "/* SELECT 1;", "SELECT E'\\", "SELECT $$;"] {
            assert_eq!(split(sql), [sql]);
        }
    }
}
