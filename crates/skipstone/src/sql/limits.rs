//! Refuses SQL that is too large or too deep, before the parser spends memory or stack on it.

use datafusion::common::{Result, plan_err};

use super::tokens::code;
use crate::wording::grouped;

const MOST_BYTES: usize = 16 << 20;
const MOST_VALUES: usize = 500_000;
const MOST_TERMS: usize = 20_000;
const MOST_TABLES: usize = 256;
pub(super) const MOST_DEPTH: usize = 256;

/// Each level of an expression takes a byte, so nothing shorter can pass a limit.
pub(super) const SHORT: usize = MOST_DEPTH;

/// What stands in one pair of brackets, or between CASE and END.
#[derive(Default)]
struct Group {
    is_case: bool,
    /// The operators of the item at hand, each of which may nest the ones before it.
    operators: usize,
    /// The depth of the deepest group in that item.
    inner: usize,
    /// The depth of the deepest item before it.
    earlier: usize,
    /// Whether the next AND belongs to a BETWEEN.
    in_between: bool,
}

impl Group {
    fn depth(&self) -> usize {
        self.earlier.max(self.operators + self.inner)
    }

    fn end_item(&mut self) {
        *self = Self { is_case: self.is_case, earlier: self.depth(), ..Self::default() };
    }
}

/// Gives the number of terms that AND and OR join, if `sql` is within the limits.
pub(super) fn check(sql: &str) -> Result<usize> {
    let refuse = |most: usize, what: &str| {
        plan_err!("the SQL is past a limit: it has more than {} {what}", grouped(most as u64))
    };
    if sql.len() > MOST_BYTES {
        return refuse(MOST_BYTES, "bytes");
    }
    let (mut values, mut terms, mut tables) = (1, 1, 1);
    let (mut outer, mut group, mut symbol_end) = (Vec::new(), Group::default(), None);
    for (start, token) in code(sql) {
        let is = |words: &[&str]| words.iter().any(|word| token.eq_ignore_ascii_case(word));
        if token == "," {
            values += 1;
            group.end_item();
        } else if is(&["(", "[", "{", "case"]) {
            let inner = Group { is_case: is(&["case"]), ..Group::default() };
            outer.push(std::mem::replace(&mut group, inner));
        } else if is(&[")", "]", "}"]) || group.is_case && is(&["end"]) {
            let depth = group.depth() + 1;
            group = outer.pop().unwrap_or_default();
            group.inner = group.inner.max(depth);
            // As in `a[1][1]`.
            group.operators += usize::from(token == "]");
        } else if is(&["and"]) && group.in_between {
            group.in_between = false;
        } else if is(&["and", "or"]) {
            terms += 1;
            group.end_item();
        } else if is(&["when", "then", "else"]) {
            group.end_item();
        } else if is(&["union", "intersect", "except", "join"]) {
            tables += 1;
            group.end_item();
        } else if is(&["not", "is", "in", "between", "like", "ilike", "similar", "at", "collate"]) {
            group.in_between |= is(&["between"]);
            group.operators += 1;
        } else if token.len() == 1 && "+-*/%<>=!~|&^:@#".contains(token) {
            // `<=` is one operator, and a run of signs is many.
            let continues = symbol_end == Some(start) && !is(&["-", "+", "~"]);
            group.operators += usize::from(!continues);
            symbol_end = (!continues).then_some(start + 1);
        }
        if outer.len() + group.depth() > MOST_DEPTH {
            return refuse(MOST_DEPTH, "levels of brackets and operators in one expression");
        }
    }
    if values > MOST_VALUES {
        refuse(MOST_VALUES, "listed values; load them as a table, and join that")
    } else if terms > MOST_TERMS {
        refuse(MOST_TERMS, "terms joined by AND and OR; use IN, or a join")
    } else if tables > MOST_TABLES {
        refuse(MOST_TABLES, "parts joined by JOIN, UNION, INTERSECT and EXCEPT")
    } else {
        Ok(terms)
    }
}
