//! Statements and queries that start with another word than the parser expects.

use datafusion::sql::sqlparser::tokenizer::Token;

use super::tree::{Node, find, words};
use super::{BY_NAME, DESCRIBE, PIVOT, SUMMARIZE, UNPIVOT};

const QUERY_STARTS: &str = "SELECT FROM VALUES PIVOT UNPIVOT SUMMARIZE";

pub(super) fn statement(nodes: &mut Vec<Node>) {
    let start = nodes.iter().take_while(|node| node.is("EXPLAIN ANALYZE")).count();
    match &nodes[start..] {
        [show, all @ .., tables]
            if show.is("SHOW") && all.iter().all(|it| it.is("ALL")) && tables.is("TABLES") =>
        {
            let query = "SELECT table_name AS name FROM information_schema . tables ORDER BY name";
            nodes.splice(start.., words(query));
        }
        [truncate, rest @ ..] if truncate.is("TRUNCATE") => {
            let skipped = usize::from(rest.len() > 1 && rest[0].is("TABLE"));
            if rest[skipped..].iter().skip(1).step_by(2).all(|node| node.token() == &Token::Period)
            {
                nodes.splice(start..=start + skipped, words("DELETE FROM"));
            }
        }
        [insert, rest @ ..] if insert.is("INSERT") => {
            let head = &rest[..find(rest, QUERY_STARTS).unwrap_or(rest.len())];
            let is_order = |pair: &[Node]| pair[0].is("BY") && pair[1].is("NAME POSITION");
            if let Some(place) = head.windows(2).position(is_order) {
                let marker =
                    head[place + 1].is("NAME").then(|| Node::group(vec![Node::quoted(BY_NAME)]));
                let place = start + 1 + place;
                nodes.splice(place..place + 2, marker);
            }
        }
        _ => {}
    }
}

/// Where the query starts, after any words that lead to it.
fn body_start(nodes: &[Node]) -> usize {
    let mut start =
        nodes.iter().take_while(|node| node.is("EXPLAIN ANALYZE DESCRIBE ALL DISTINCT")).count();
    if matches!(&nodes[start..], [by, name, ..] if by.is("BY") && name.is("NAME")) {
        start += 2;
    }
    if !nodes.get(start).is_some_and(|node| node.is("WITH INSERT")) {
        return start;
    }
    // One of these words may also be the name of a table.
    let is_body = |&place: &usize| {
        (nodes[place].is(QUERY_STARTS) || nodes[place].is("UPDATE DELETE MERGE"))
            && !nodes[place - 1].is("WITH INTO RECURSIVE")
            && nodes[place - 1].token() != &Token::Comma
    };
    (start + 1..nodes.len()).find(is_body).unwrap_or(nodes.len())
}

/// PIVOT, UNPIVOT and SUMMARIZE.
pub(super) fn whole(nodes: &mut Vec<Node>) {
    let start = body_start(nodes);
    let [verb, rest @ ..] = &nodes[start..] else { return };
    if !verb.is("PIVOT UNPIVOT SUMMARIZE") || !rest.first().is_some_and(Node::may_be_table) {
        return;
    }
    let mut rest = rest.to_vec();
    let (name, arguments, tail) = if verb.is(SUMMARIZE) {
        (SUMMARIZE, vec![table_or_query(rest)], Vec::new())
    } else {
        let tail = rest.split_off(find(&rest, "ORDER LIMIT OFFSET").unwrap_or(rest.len()));
        if verb.is(PIVOT) { (PIVOT, pivot(rest), tail) } else { (UNPIVOT, unpivot(rest), tail) }
    };
    let arguments = Vec::from_iter(arguments.into_iter().map(|argument| vec![argument]));
    let call = vec![Node::quoted(name), Node::group(arguments.join(&Node::from(Token::Comma)))];
    nodes.splice(start.., [words("SELECT * FROM"), call, tail].concat());
}

/// The parser takes DESCRIBE only as a whole statement.
pub(super) fn inner_description(nodes: &mut Vec<Node>) {
    if matches!(&nodes[..], [verb, first, ..] if verb.is(DESCRIBE) && first.may_be_table()) {
        let call =
            vec![Node::quoted(DESCRIBE), Node::group(vec![table_or_query(nodes.split_off(1))])];
        *nodes = [words("SELECT * FROM"), call].concat();
    }
}

fn table_or_query(nodes: Vec<Node>) -> Node {
    let is_query = nodes[0].is(QUERY_STARTS) || nodes[0].is("WITH");
    all_of(if is_query { vec![Node::group(nodes)] } else { nodes })
}

fn all_of(table: Vec<Node>) -> Node {
    Node::group([words("SELECT * FROM"), table].concat())
}

/// Takes the last clause off `nodes`, if it starts with the words `opening`.
fn take_clause(nodes: &mut Vec<Node>, opening: &str) -> Option<Vec<Node>> {
    let count = opening.split(' ').count();
    let is_opening =
        |found: &[Node]| found.iter().zip(opening.split(' ')).all(|(it, word)| it.is(word));
    let place = nodes.windows(count).rposition(is_opening)?;
    Some(nodes.split_off(place).split_off(count))
}

fn as_select_list(clause: Option<Vec<Node>>) -> Node {
    let null = || Token::make_keyword("NULL").into();
    clause.map_or_else(null, |items| Node::group([words("SELECT"), items].concat()))
}

fn pivot(mut nodes: Vec<Node>) -> Vec<Node> {
    let [groups, using, on] =
        ["GROUP BY", "USING", "ON"].map(|opening| as_select_list(take_clause(&mut nodes, opening)));
    vec![all_of(nodes), on, using, groups]
}

fn unpivot(mut nodes: Vec<Node>) -> Vec<Node> {
    let mut names = words("name value");
    if let [.., into, first, name, second, value] = &nodes[..]
        && into.is("INTO")
        && first.is("NAME")
        && second.is("VALUE")
    {
        names = vec![name.clone(), value.clone()];
        nodes.truncate(nodes.len() - 5);
    }
    let on = as_select_list(take_clause(&mut nodes, "ON"));
    [vec![all_of(nodes), on], names].concat()
}

/// `TABLE t`, and a FROM with no SELECT, after which the parser takes no WHERE.
pub(super) fn select_all(nodes: &mut Vec<Node>) {
    let start = body_start(nodes);
    let [first, rest @ ..] = &nodes[start..] else { return };
    let follows_describe = start > 0 && nodes[start - 1].is("DESCRIBE");
    let is_table = first.is("TABLE") && !follows_describe;
    if (is_table || first.is("FROM"))
        && rest.first().is_some_and(Node::may_be_table)
        && find(rest, "SELECT").is_none()
    {
        nodes.splice(start..=start, words("SELECT * FROM"));
    }
}
