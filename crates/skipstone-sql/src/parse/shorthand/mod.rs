//! DuckDB's short forms, rewritten as tokens that the parser takes.
//!
//! Where the parser's tree has no place for one, it becomes a call or a name in quoted capitals, which
//! the binder knows by the constants here.

mod queries;
mod tables;
mod tree;

use datafusion::common::Result;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::dialect::is_word;
use tree::Node;

/// `"PIVOT"(rows, ON, USING, GROUP BY)`. Each clause is the select list of a subquery, or NULL.
pub(crate) const PIVOT: &str = "PIVOT";
/// `"UNPIVOT"(rows, ON, name, value)`.
pub(crate) const UNPIVOT: &str = "UNPIVOT";
/// `"SUMMARIZE"(rows)`.
pub(crate) const SUMMARIZE: &str = "SUMMARIZE";
/// `"DESCRIBE"(rows)`, where that stands in brackets.
pub(crate) const DESCRIBE: &str = "DESCRIBE";
/// The first table after FROM, whose sample is that of the others together.
pub(crate) const USING_SAMPLE: &str = "USING SAMPLE";
/// The only column that an INSERT lists.
pub const BY_NAME: &str = "BY NAME";

const SET_OPERATORS: &str = "UNION INTERSECT EXCEPT";

/// A bracket after one of these may hold a whole query.
const BEFORE_A_QUERY: &str =
    "FROM JOIN AS IN EXISTS USING LATERAL DESCRIBE UNION ALL INTERSECT EXCEPT";

pub(super) fn rewrite(
    tokens: Vec<TokenWithSpan>,
    is_statement: bool,
) -> Result<Vec<TokenWithSpan>> {
    if !may_have_some(&tokens) || !tree::is_balanced(&tokens) {
        return Ok(tokens);
    }
    let mut nodes = tree::nodes(tokens);
    while is_statement && nodes.pop_if(|last| last.token() == &Token::SemiColon).is_some() {}
    if is_statement {
        queries::statement(&mut nodes);
    }
    let mut rewritten = Vec::new();
    tree::flatten(level(nodes, is_statement)?, &mut rewritten);
    Ok(rewritten)
}

/// Most queries have none, and keep their tokens.
fn may_have_some(tokens: &[TokenWithSpan]) -> bool {
    use Keyword::{
        ASOF, AT, DESCRIBE, EXCEPT, FROM, GLOBAL, INSERT, INTERSECT, PIVOT, SAMPLE, SELECT, SHOW,
        TABLE, TABLESAMPLE, TRUNCATE, UNION, UNPIVOT, WITH,
    };
    let mut open_selects = 0;
    let mut before = &Token::EOF;
    for TokenWithSpan { token, span: _ } in tokens {
        match token {
            Token::Whitespace(_) => continue,
            Token::Word(word) => match word.keyword {
                SELECT => open_selects += 1,
                FROM if open_selects > 0 && *before != Token::LParen => open_selects -= 1,
                ASOF | AT | DESCRIBE | FROM | GLOBAL | INSERT | PIVOT | SAMPLE | SHOW | TABLE
                | TABLESAMPLE | TRUNCATE | UNION | INTERSECT | EXCEPT | UNPIVOT | WITH => {
                    return true;
                }
                _ if is_word(token, SUMMARIZE) => return true,
                _ => {}
            },
            _ => {}
        }
        before = token;
    }
    false
}

/// Rewrites what stands in one pair of brackets, or outside all.
fn level(mut nodes: Vec<Node>, may_be_query: bool) -> Result<Vec<Node>> {
    if may_be_query {
        queries::whole(&mut nodes);
    }
    let mut rewritten: Vec<Node> = Vec::new();
    let mut start = 0;
    for mut node in nodes {
        let before = rewritten.last();
        if let Some(inner) = node.inner_mut() {
            let may_be_query = before.map_or(may_be_query, |before| before.is(BEFORE_A_QUERY));
            if may_be_query {
                queries::inner_description(inner);
            }
            *inner = level(std::mem::take(inner), may_be_query)?;
        }
        let follows_star = before.is_some_and(|before| before.token() == &Token::Mul);
        if node.is(SET_OPERATORS) && !follows_star {
            operand(&mut rewritten, start)?;
            start = rewritten.len() + 1;
        }
        rewritten.push(node);
    }
    operand(&mut rewritten, start)?;
    Ok(rewritten)
}

/// Rewrites `nodes` from `start` on, where they have no set operator.
fn operand(nodes: &mut Vec<Node>, start: usize) -> Result<()> {
    let mut operand = nodes.split_off(start);
    queries::select_all(&mut operand);
    tables::versions(&mut operand);
    tables::as_of_joins(&mut operand)?;
    tables::samples(&mut operand);
    nodes.append(&mut operand);
    Ok(())
}
