//! Standard syntax that the parser lacks, rewritten as tokens that it takes.

use datafusion::common::Result;
use datafusion::sql::sqlparser::ast::{Expr, OrderByExpr, Value};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::error::refuse_any;
use crate::plan::Exclusion;

const EXCLUSIONS: [(&str, Option<Exclusion>); 4] = [
    ("EXCLUDE CURRENT ROW", Some(Exclusion::CurrentRow)),
    ("EXCLUDE GROUP", Some(Exclusion::Group)),
    ("EXCLUDE TIES", Some(Exclusion::Ties)),
    ("EXCLUDE NO OTHERS", None),
];

pub(super) fn rewrite(tokens: Vec<TokenWithSpan>) -> Result<Vec<TokenWithSpan>> {
    use Keyword::{EXCLUDE, IGNORE, MATERIALIZED, RESPECT, SYMMETRIC};
    let is_rare = |token: &TokenWithSpan| {
        is_set_operator(token)
            || matches!(keyword(token), EXCLUDE | IGNORE | MATERIALIZED | RESPECT | SYMMETRIC)
    };
    if !tokens.iter().any(is_rare) {
        return Ok(tokens);
    }
    let mut rewritten = Vec::new();
    for token in tokens {
        match token.token {
            Token::Whitespace(_) => continue,
            Token::LParen => drop_materialized(&mut rewritten),
            Token::RParen => move_exclusion(&mut rewritten),
            _ if is_set_operator(&token) => select_from_first_operand(&mut rewritten),
            _ => {}
        }
        rewritten.push(token);
        move_null_treatment(&mut rewritten);
        refuse_any(&[("BETWEEN SYMMETRIC", suffix(&rewritten, "BETWEEN SYMMETRIC").is_some())])?;
    }
    Ok(rewritten)
}

/// The exclusion that `key` stands for, if it is not a key that the user wrote.
pub(crate) fn exclusion(key: &OrderByExpr) -> Option<Exclusion> {
    let Expr::Value(literal) = &key.expr else { return None };
    let Value::Placeholder(words) = &literal.value else { return None };
    EXCLUSIONS.iter().find(|(own, _)| own == words)?.1
}

fn keyword(token: &TokenWithSpan) -> Keyword {
    match &token.token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

fn is_set_operator(token: &TokenWithSpan) -> bool {
    matches!(keyword(token), Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT)
}

/// Where `words` start, if `tokens` end with them.
fn suffix(tokens: &[TokenWithSpan], words: &str) -> Option<usize> {
    let start = tokens.len().checked_sub(words.split(' ').count())?;
    let mut pairs = tokens[start..].iter().zip(words.split(' '));
    pairs.all(|(token, word)| super::dialect::is_word(&token.token, word)).then_some(start)
}

/// Neither hint can change an answer: a WITH query that might differ between uses runs only once.
fn drop_materialized(tokens: &mut Vec<TokenWithSpan>) {
    if let Some(start) = suffix(tokens, "AS MATERIALIZED").or(suffix(tokens, "AS NOT MATERIALIZED"))
    {
        tokens.truncate(start + 1);
    }
}

/// In an expression, the parser ends `((SELECT 1) UNION SELECT 2)` at the first closing bracket.
fn select_from_first_operand(tokens: &mut Vec<TokenWithSpan>) {
    let Some((last, before)) = tokens.split_last() else { return };
    let Some(start @ 1..) = open_bracket(before).filter(|_| last.token == Token::RParen) else {
        return;
    };
    if tokens[start - 1].token == Token::LParen {
        let words = [Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")];
        tokens.splice(start..start, words.map(TokenWithSpan::wrap));
    }
}

/// In `lag(f(x) IGNORE NULLS)`, the parser gives the clause to `f`. It also takes it after `lag(...)`.
fn move_null_treatment(tokens: &mut [TokenWithSpan]) {
    if let [.., inner, verb, nulls, outer] = tokens
        && [&inner.token, &outer.token] == [&Token::RParen; 2]
        && matches!(keyword(verb), Keyword::IGNORE | Keyword::RESPECT)
        && keyword(nulls) == Keyword::NULLS
    {
        let clause = tokens.len() - 3;
        tokens[clause..].rotate_right(1);
    }
}

/// A frame's EXCLUDE becomes the last key of the window's ORDER BY, as a placeholder that no text
/// can spell.
fn move_exclusion(tokens: &mut Vec<TokenWithSpan>) {
    let found = EXCLUSIONS.iter().find_map(|clause| Some((suffix(tokens, clause.0)?, clause)));
    let Some((end, (words, exclusion))) = found else { return };
    let window = || top_level(&tokens[..end]).map(|place| (place, keyword(&tokens[place])));
    let is_unit = |word| matches!(word, Keyword::ROWS | Keyword::RANGE | Keyword::GROUPS);
    let Some((frame, _)) = window().find(|&(_, word)| is_unit(word)) else { return };
    let has_order = window().any(|(_, word)| word == Keyword::ORDER);
    tokens.truncate(end);
    if exclusion.is_none() {
        return;
    }
    let mut key = if has_order {
        vec![Token::Comma]
    } else {
        vec![Token::make_keyword("ORDER"), Token::make_keyword("BY")]
    };
    key.push(Token::Placeholder((*words).into()));
    tokens.splice(frame..frame, key.into_iter().map(TokenWithSpan::wrap));
}

/// The places of the tokens in the bracket that is still open, last first, and then of the bracket.
/// What stands in inner brackets is left out.
fn top_level(tokens: &[TokenWithSpan]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    let with_depths = (0..tokens.len()).rev().map_while(move |place| {
        let own_depth = depth;
        match tokens[place].token {
            Token::RParen => depth += 1,
            Token::LParen => depth -= 1,
            _ => {}
        }
        (own_depth >= 0).then_some((place, own_depth))
    });
    with_depths.filter(|&(_, depth)| depth == 0).map(|(place, _)| place)
}

fn open_bracket(tokens: &[TokenWithSpan]) -> Option<usize> {
    top_level(tokens).last().filter(|&place| tokens[place].token == Token::LParen)
}
