//! What may follow a table: a version, an ASOF join, or a sample.

use datafusion::common::Result;
use datafusion::sql::sqlparser::tokenizer::Token;

use super::USING_SAMPLE;
use super::tree::{Node, find, words};
use crate::error::refuse;

const METHODS: &str = "RESERVOIR BERNOULLI SYSTEM";

/// `t AS a AT (VERSION => 3)` becomes `t(VERSION => 3) AS a`.
pub(super) fn versions(nodes: &mut Vec<Node>) {
    let is_version = |pair: &[Node]| {
        pair[0].is("AT")
            && matches!(pair[1].inner(), Some([_, arrow, ..]) if arrow.token() == &Token::RArrow)
    };
    while let Some(place) = nodes.windows(2).rposition(is_version) {
        let precedes_table =
            |node: &Node| node.is("FROM JOIN USING UPDATE INTO") || node.token() == &Token::Comma;
        let mut end =
            nodes[..place].iter().rposition(precedes_table).map_or(1, |before| before + 2);
        while end < place && nodes[end].token() == &Token::Period {
            end += 2;
        }
        if end > place {
            return;
        }
        nodes.remove(place);
        nodes[end..=place].rotate_right(1);
    }
}

/// One without MATCH_CONDITION becomes a GLOBAL join, which users cannot write.
pub(super) fn as_of_joins(nodes: &mut [Node]) -> Result<()> {
    for place in 0..nodes.len() {
        let [word, rest @ ..] = &nodes[place..] else { break };
        let kinds = "JOIN LEFT RIGHT FULL INNER OUTER CROSS NATURAL SEMI ANTI ASOF STRAIGHT_JOIN";
        if !word.is("ASOF GLOBAL") || !rest.first().is_some_and(|next| next.is(kinds)) {
            continue;
        }
        if word.is("GLOBAL") {
            return refuse("GLOBAL JOIN");
        }
        if find(rest, "ON USING MATCH_CONDITION").is_some_and(|next| rest[next].is("ON USING")) {
            nodes[place] = Token::make_keyword("GLOBAL").into();
        }
    }
    Ok(())
}

/// Each becomes `TABLESAMPLE (size unit) REPEATABLE (seed)`.
pub(super) fn samples(nodes: &mut Vec<Node>) {
    for place in (0..nodes.len()).rev() {
        match &nodes[place..] {
            [word, rest @ ..] if word.is("TABLESAMPLE") => {
                let Some((length, sample)) = sample(rest) else { continue };
                nodes.splice(place..=place + length, sample);
            }
            [using, word, rest @ ..] if using.is("USING") && word.is("SAMPLE") => {
                let is_from = |&at: &usize| {
                    nodes[at].is("FROM") && (at == 0 || !nodes[at - 1].is("DISTINCT"))
                };
                let Some(((length, sample), from)) = sample(rest).zip((0..place).find(is_from))
                else {
                    continue;
                };
                nodes.drain(place..place + 2 + length);
                let table = [vec![Node::quoted(USING_SAMPLE)], sample, vec![Token::Comma.into()]];
                nodes.splice(from + 1..from + 1, table.concat());
                return samples(nodes);
            }
            _ => {}
        }
    }
}

/// How many of `nodes` describe a sample, and its plain form.
fn sample(nodes: &[Node]) -> Option<(usize, Vec<Node>)> {
    let mut method = nodes.first().filter(|first| first.is(METHODS));
    let mut length = usize::from(method.is_some());
    let given = nodes.get(length)?.inner();
    let [size, after @ ..] = given.unwrap_or(&nodes[length..]) else { return None };
    let unit = match after.first() {
        Some(sign) if sign.token() == &Token::Mod => words("PERCENT"),
        Some(word) if word.is("PERCENT ROWS") => vec![word.clone()],
        _ => Vec::new(),
    };
    let is_size = matches!(size.token(), Token::Number(..) | Token::Placeholder(_));
    if !is_size || given.is_some() && after.len() > unit.len() {
        return None;
    }
    length += if given.is_some() { 1 } else { 1 + unit.len() };
    let mut seed = None;
    if let Some([name, rest @ ..]) = nodes.get(length).and_then(Node::inner)
        && name.is(METHODS)
    {
        method = Some(name);
        seed = rest.get(1..).map(|seed| Node::group(seed.to_vec()));
        length += 1;
    }
    if let Some([word, given]) = nodes.get(length..length + 2)
        && word.is("REPEATABLE")
    {
        seed = Some(given.clone());
        length += 2;
    }
    let mut sample = words("TABLESAMPLE");
    sample.extend(method.filter(|method| !method.is("RESERVOIR")).cloned());
    sample.push(Node::group([vec![size.clone()], unit].concat()));
    sample.extend(seed.into_iter().flat_map(|seed| [words("REPEATABLE"), vec![seed]].concat()));
    Some((length, sample))
}
