//! From SQL text to syntax trees that are safe to recurse over.

use std::ops::ControlFlow;

use datafusion::common::{Result, plan_err};
use datafusion::error::DataFusionError;
use datafusion::sql::parser::{DFParser, DFParserBuilder, Statement};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, VisitMut, VisitorMut};

use super::limits;
use super::parameters::number_placeholders;

/// A shorter chain of ANDs or ORs stays as it is written.
const LONG_CHAIN: usize = 16;

/// The stack that it takes to drop one link of a chain, with room to spare.
const STACK_PER_TERM: usize = 1 << 10;

/// One statement, parsed.
pub(crate) struct Parsed {
    pub(crate) statement: ast::Statement,
    /// The EXPLAIN around it, if there is one, and whether that has ANALYZE.
    pub(crate) explain: Option<bool>,
}

impl Parsed {
    pub(crate) fn new(sql: &str) -> Result<Self> {
        let mut explain = None;
        let statement = parse(sql, |mut parser| {
            let mut all = parser.parse_statements()?;
            let (Some(mut parsed), true) = (all.pop_front(), all.is_empty()) else {
                return plan_err!("expected exactly one statement");
            };
            if let Statement::Explain(outer) = parsed {
                (explain, parsed) = (Some(outer.options.analyze), *outer.statement);
            }
            match parsed {
                Statement::Statement(statement) => Ok(*statement),
                _ => Err(unknown_statement()),
            }
        })?;
        Ok(Self { statement, explain })
    }

    /// Whether the statement itself, whatever EXPLAIN is around it, changes a table.
    pub(crate) fn is_change(&self) -> bool {
        use ast::Statement::*;
        matches!(self.statement, Insert(_) | Delete(_) | Update(_) | Merge(_) | AlterTable(_))
    }
}

pub(super) fn expression(sql: &str) -> Result<ast::Expr> {
    parse(sql, |mut parser| {
        let parsed = parser.parse_into_expr()?;
        match parsed.alias {
            Some(alias) => plan_err!("expected the end of the expression, and found `{alias}`"),
            None => Ok(parsed.expr),
        }
    })
}

pub(super) fn unknown_statement() -> DataFusionError {
    let message = "only queries, INSERT, DELETE, UPDATE, MERGE and ALTER TABLE are supported";
    super::external(crate::Error::new(crate::ErrorKind::Unsupported, message))
}

fn parse<T: VisitMut>(sql: &str, take: impl FnOnce(DFParser) -> Result<T>) -> Result<T> {
    let terms = if sql.len() > limits::SHORT { limits::check(sql)? } else { 0 };
    let run = || {
        // The parser takes several steps for one of our levels.
        let parser = DFParserBuilder::new(sql).with_recursion_limit(4 * limits::MOST_DEPTH);
        let mut tree = take(parser.build()?)?;
        if terms > LONG_CHAIN {
            let _ = tree.visit(&mut Balance);
        }
        if sql.contains('?') {
            number_placeholders(&mut tree);
        }
        Ok(tree)
    };
    // A syntax error drops a chain as it was parsed, which recurses once a term.
    stacker::maybe_grow(terms * STACK_PER_TERM, (1 << 20) + terms * STACK_PER_TERM, run)
}

/// Regroups long chains of AND or OR by halves, in the same order. DataFusion looks at all that
/// is below each link, so a chain as written costs the square of its length.
struct Balance;

impl VisitorMut for Balance {
    type Break = ();

    fn pre_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<()> {
        if let ast::Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } =
            expr
            && let op = op.clone()
            && std::iter::successors(Some(&*expr), |link| left_of(link, &op))
                .nth(LONG_CHAIN)
                .is_some()
        {
            let (mut terms, mut rest) = (Vec::new(), std::mem::replace(expr, null()));
            while let ast::Expr::BinaryOp { left, op: link, right } = &mut rest
                && *link == op
            {
                terms.push(std::mem::replace(&mut **right, null()));
                rest = std::mem::replace(&mut **left, null());
            }
            terms.push(rest);
            terms.reverse();
            let join = |left, right| ast::Expr::BinaryOp {
                left: Box::new(left),
                op: op.clone(),
                right: Box::new(right),
            };
            *expr = crate::filter::by_halves(terms, &join).unwrap_or_else(null);
        }
        ControlFlow::Continue(())
    }
}

fn left_of<'a>(link: &'a ast::Expr, chain: &BinaryOperator) -> Option<&'a ast::Expr> {
    match link {
        ast::Expr::BinaryOp { left, op, .. } if op == chain => Some(left),
        _ => None,
    }
}

fn null() -> ast::Expr {
    ast::Expr::value(ast::Value::Null)
}
