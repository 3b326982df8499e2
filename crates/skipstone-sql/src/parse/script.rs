//! Cuts lines of SQL into statements, at each `;` outside quotes and comments.

use super::limits::MOST_BYTES;
use super::tokens::code;

/// The text of a statement that has not ended yet.
#[derive(Debug, Default)]
pub struct Statements {
    pending: String,
    /// Where its last token starts, which a later line may go on with. No `;` is before that.
    scanned: usize,
}

impl Statements {
    /// No more of a line than this is worth reading.
    pub const LONGEST_LINE: usize = MOST_BYTES + 2;

    /// The statements that `line` ends, without their `;`. Those with only comments are left out.
    pub fn push_line(&mut self, line: &str) -> Vec<String> {
        self.pending.push_str(line);
        self.pending.push('\n');
        let mut ended = Vec::new();
        if line.len() < Self::LONGEST_LINE && line.contains(';') {
            let mut start = 0;
            let from = self.scanned;
            for (offset, token) in code(&self.pending[from..]) {
                self.scanned = from + offset;
                if token == ";" {
                    ended.extend(statement(&self.pending[start..self.scanned]));
                    self.scanned += 1;
                    start = self.scanned;
                }
            }
            self.pending.drain(..start);
            self.scanned -= start;
        }
        if self.pending.len() > MOST_BYTES {
            // It will be refused for its length, so its end need not be waited for.
            ended.push(std::mem::take(self).pending);
        }
        ended
    }

    /// Whether no statement has begun.
    pub fn is_blank(&self) -> bool {
        code(&self.pending).next().is_none()
    }

    /// The last statement, which needs no `;`.
    pub fn take_unended(self) -> Option<String> {
        statement(&self.pending)
    }
}

/// The statements of a whole script.
pub fn split(script: &str) -> Vec<String> {
    let mut statements = Statements::default();
    let mut all: Vec<_> = script.lines().flat_map(|line| statements.push_line(line)).collect();
    all.extend(statements.take_unended());
    all
}

fn statement(text: &str) -> Option<String> {
    code(text).next().map(|_| text.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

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
    fn a_statement_past_the_limit_is_never_cut_into_one_that_runs() {
        let line = format!("SELECT 1; DELETE FROM t{}", " ".repeat(Statements::LONGEST_LINE));
        let ended = Statements::default().push_line(&line);
        assert!(matches!(&ended[..], [whole] if whole.len() > MOST_BYTES));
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
