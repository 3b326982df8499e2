//! Refuses SQL that is too large or too deep, before the parser spends memory or stack on it.

use datafusion::common::{Result, plan_err};

use super::Stack;
use super::tokens::code;

pub(super) const MOST_BYTES: usize = 16 << 20;
const MOST_VALUES: usize = 500_000;
const MOST_TERMS: usize = 20_000;
const MOST_TABLES: usize = 256;
pub(crate) const MOST_DEPTH: usize = 256;

/// A thread of any size has the stack for so many levels, terms and tables together.
const SHALLOW: usize = 40;

/// An operator or a bracket is one level of depth. These take DataFusion more stack or time.
const CALL: usize = 4;
/// It writes these out with their operand twice, so each that is nested doubles the work.
const DOUBLING: usize = 16;

/// What stands in one pair of brackets, or between CASE and END.
#[derive(Default)]
struct Group {
    is_case: bool,
    /// The levels of the group itself, and of all that is around it so far.
    own: usize,
    around: usize,
    /// The levels of the operators of the item at hand, each of which may nest those before it.
    operators: usize,
    /// The depth of its last operand, with any casts and subscripts, and of the deepest before that.
    operand: usize,
    inner: usize,
    /// The depth of the deepest item before it.
    earlier: usize,
    /// Whether the next AND belongs to a BETWEEN.
    in_between: bool,
}

impl Group {
    fn depth(&self) -> usize {
        self.own + self.earlier.max(self.operators + self.inner.max(self.operand))
    }

    fn end_item(&mut self) {
        self.earlier = self.depth() - self.own;
        (self.operators, self.operand, self.inner, self.in_between) = (0, 0, 0, false);
    }
}

fn is_symbol(token: &str) -> bool {
    token.len() == 1 && "+-*/%<>=!|&^@#".contains(token)
}

/// The levels of a bracket that follows `word`.
fn bracket_levels(word: &str) -> usize {
    match word {
        "coalesce" | "nvl" | "nvl2" | "ifnull" => DOUBLING,
        "and" | "or" | "not" | "in" => 1,
        _ if word.starts_with(char::is_alphabetic) => CALL,
        _ => 1,
    }
}

pub(crate) fn past_limit<T>(most: usize, what: &str) -> Result<T> {
    let mut digits = most.to_string();
    for thousands in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(thousands, ',');
    }
    plan_err!("the SQL is past a limit: it has more than {digits} {what}")
}

/// Gives the stack that `sql` needs, if it is within the limits.
pub(super) fn check(sql: &str) -> Result<Stack> {
    Ok(measure(sql)?.1)
}

/// Its levels of nesting, if it is within the limits.
pub(crate) fn depth(sql: &str) -> Result<usize> {
    Ok(measure(sql)?.0)
}

fn measure(sql: &str) -> Result<(usize, Stack)> {
    if sql.len() > MOST_BYTES {
        return past_limit(MOST_BYTES, "bytes");
    }
    let mut values = 1;
    let mut terms = 1;
    let mut tables = 1;
    let mut outer = Vec::new();
    let mut group = Group::default();
    let sql = sql.to_ascii_lowercase();
    let mut before = "";
    let mut opener = "";
    for (_, token) in code(&sql) {
        match token {
            "(" | "[" | "{" | "case" => {
                let own = if token == "(" { bracket_levels(before) } else { CALL };
                let around = group.around + group.own + group.operators;
                let inner = Group { is_case: token == "case", own, around, ..Group::default() };
                outer.push(std::mem::replace(&mut group, inner));
                opener = before;
            }
            ")" | "]" | "}" | "end" if group.is_case || token != "end" => {
                let depth = group.depth();
                group = outer.pop().unwrap_or_default();
                // A subscript nests what it follows.
                group.operand = depth.max(group.operand + if token == "]" { CALL } else { 0 });
            }
            "select"
                if before == "(" && !["from", "join", "as", "all", "union"].contains(&opener) =>
            {
                group.own += DOUBLING;
            }
            "and" if group.in_between => group.in_between = false,
            "," | "and" | "or" | "when" | "then" | "else" | "union" | "intersect" | "except"
            | "join" => {
                match token {
                    "," => values += 1,
                    "and" | "or" => terms += 1,
                    "when" | "then" | "else" => {}
                    _ => tables += 1,
                }
                group.end_item();
            }
            "between" => (group.in_between, group.operators) = (true, group.operators + DOUBLING),
            "in" if before == ")" => group.operators += DOUBLING,
            "not" | "is" | "in" | "like" | "ilike" | "similar" | "at" | "collate" | "~" => {
                group.operators += CALL;
            }
            ":" => group.operand += CALL / 2,
            _ if is_symbol(token) => {
                group.inner = group.inner.max(std::mem::take(&mut group.operand));
                // After another symbol, it is a sign, or else a part of the same operator.
                group.operators += match (is_symbol(before), token) {
                    (false, _) => 1,
                    (true, "+" | "-") => CALL,
                    (true, _) => 0,
                };
            }
            _ => {}
        }
        for (count, most, what) in [
            (group.around + group.depth(), MOST_DEPTH, "levels of nesting in one expression"),
            (values, MOST_VALUES, "listed values; load them as a table, and join that"),
            (terms, MOST_TERMS, "terms joined by AND and OR; use IN, or a join"),
            (tables, MOST_TABLES, "parts joined by JOIN, UNION, INTERSECT and EXCEPT"),
        ] {
            if count > most {
                return past_limit(most, what);
            }
        }
        before = token;
    }
    let depth = group.around + group.depth();
    let is_deep = depth + terms + CALL * tables > SHALLOW;
    Ok((depth, if is_deep { Stack::Large } else { Stack::Own }))
}
