//! From SQL text to syntax trees that are safe to recurse over.

mod chains;
mod command;
mod dialect;
mod limits;
mod missing_syntax;
mod placeholders;
mod script;
pub(crate) mod shorthand;
mod stack;
mod tokens;

use datafusion::common::{Result, not_impl_err, plan_datafusion_err, plan_err};
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::ast::{
    self, DescribeAlias, FromTable, Statement, TableFactor, TableObject, VisitMut,
};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};

use crate::error::{refuse, refuse_any};
pub use command::{Command, Content, CopyTo, Create, NewIndex, Object, OldIndex, Options};
pub(crate) use limits::{MOST_DEPTH, depth, past_limit};
pub(crate) use missing_syntax::exclusion;
pub use script::{Statements, split};
pub use stack::Stack;

/// One statement, parsed.
#[derive(Debug)]
pub struct Parsed {
    /// The statement, without any EXPLAIN around it.
    pub statement: Statement,
    /// Whether the EXPLAIN around it has ANALYZE, if there is one.
    pub explain: Option<bool>,
}

impl Parsed {
    /// Parses `sql`, if it is one statement within the limits.
    pub fn new(sql: &str) -> Result<Self> {
        let mut statements = parse(sql, true, &mut 0, |parser| {
            let statements = parser.parse_statements()?;
            // The parser stops without a word at a stray END.
            parser.expect_token(&Token::EOF)?;
            Ok(statements)
        })?;
        match statements.pop() {
            Some(statement) if statements.is_empty() => Self::unwrap_explain(statement),
            _ => plan_err!("expected exactly one statement"),
        }
    }

    fn unwrap_explain(statement: Statement) -> Result<Self> {
        let Statement::Explain {
            describe_alias: DescribeAlias::Explain,
            analyze,
            verbose,
            query_plan,
            estimate,
            statement,
            format,
            options,
        } = statement
        else {
            return Ok(Self { statement, explain: None });
        };
        refuse_any(&[
            ("EXPLAIN VERBOSE", verbose),
            ("EXPLAIN QUERY PLAN", query_plan),
            ("EXPLAIN ESTIMATE", estimate),
            ("EXPLAIN with a FORMAT", format.is_some()),
            ("EXPLAIN with options in brackets", options.is_some()),
        ])?;
        Ok(Self { statement: *statement, explain: Some(analyze) })
    }

    /// Whether the statement itself, whatever EXPLAIN is around it, changes a table.
    pub fn is_change(&self) -> bool {
        use Statement::*;
        matches!(self.statement, Insert(_) | Delete(_) | Update(_) | Merge(_) | AlterTable(_))
    }

    /// The table that it changes, if it names one.
    pub fn changed_table(&self) -> Option<&ast::ObjectName> {
        let factor = match &self.statement {
            Statement::AlterTable(alter) => return Some(&alter.name),
            Statement::Insert(ast::Insert { table: TableObject::TableName(name), .. }) => {
                return Some(name);
            }
            Statement::Delete(ast::Delete {
                from: FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from),
                ..
            }) => &from.first()?.relation,
            Statement::Update(update) => &update.table.relation,
            Statement::Merge(merge) => &merge.table,
            _ => return None,
        };
        if let TableFactor::Table { name, .. } = factor { Some(name) } else { None }
    }
}

/// Parses `sql`, if it is one expression within the limits.
pub fn parse_expression(sql: &str) -> Result<ast::Expr> {
    expression(sql, &mut 0)
}

/// Parses the expressions of one statement. Their `?` are numbered through all of them.
pub fn parse_expressions<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Vec<ast::Expr>> {
    let mut placeholder_count = 0;
    texts.into_iter().map(|sql| expression(sql, &mut placeholder_count)).collect()
}

fn expression(sql: &str, placeholder_count: &mut usize) -> Result<ast::Expr> {
    parse(sql, false, placeholder_count, |parser| {
        let expr = parser.parse_expr()?;
        match parser.peek_token_ref().token {
            Token::EOF => Ok(expr),
            _ => parser.expected_ref("the end of the expression", parser.peek_token_ref()),
        }
    })
}

pub(crate) fn unknown_statement<T>() -> Result<T> {
    not_impl_err!(
        "only queries, INSERT, DELETE, UPDATE, MERGE and ALTER TABLE are supported, and on a connection CREATE, DROP, COPY and transactions"
    )
}

fn parse<T: VisitMut>(
    sql: &str,
    is_statement: bool,
    placeholder_count: &mut usize,
    read: impl FnOnce(&mut Parser) -> Result<T, ParserError>,
) -> Result<T> {
    let stack = limits::check(sql)?;
    stack.call(|| {
        let tokens = Tokenizer::new(&dialect::Skipstone, sql).tokenize_with_location();
        let tokens = tokens.map_err(|error| syntax_error(error.into()))?;
        let tokens = missing_syntax::rewrite(shorthand::rewrite(tokens, is_statement)?)?;
        // The parser takes several steps for one of our levels.
        let parser = Parser::new(&dialect::Skipstone).with_recursion_limit(4 * limits::MOST_DEPTH);
        let mut parser = parser.with_tokens_with_locations(tokens);
        let mut tree = match read(&mut parser) {
            // That message is a dump of the token.
            Err(ParserError::ParserError(message)) if message.starts_with("No infix parser") => {
                return refuse(format_args!("the operator `{}`", parser.get_current_token()));
            }
            tree => tree.map_err(syntax_error)?,
        };
        if stack == Stack::Large {
            chains::regroup(&mut tree);
        }
        if sql.contains('?') {
            placeholders::number(&mut tree, placeholder_count);
        }
        Ok(tree)
    })
}

fn syntax_error(error: ParserError) -> DataFusionError {
    plan_datafusion_err!("{error}")
}
