//! From SQL text to syntax trees that are safe to recurse over.

use datafusion::common::{Result, plan_err};
use datafusion::error::DataFusionError;
use datafusion::sql::parser::{DFParser, DFParserBuilder, Statement};
use datafusion::sql::sqlparser::ast::{self, VisitMut};

use super::parameters::number_placeholders;
use super::{Stack, chains, limits};

/// One statement, parsed.
pub(crate) struct Parsed {
    pub(crate) statement: ast::Statement,
    /// The EXPLAIN around it, if there is one, and whether that has ANALYZE.
    pub(crate) explain: Option<bool>,
}

impl Parsed {
    pub(crate) fn new(sql: &str) -> Result<Self> {
        let mut explain = None;
        let mut statement = parse(sql, |mut parser| {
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
        // DataFusion would look these up in a catalog, where our tables are not.
        let described = match &mut statement {
            ast::Statement::ExplainTable { table_name, .. } => Some(&*table_name),
            ast::Statement::ShowColumns { show_options, .. } => {
                show_options.show_in.as_ref().and_then(|table| table.parent_name.as_ref())
            }
            ast::Statement::ShowTables { .. } => return Err(unknown_statement()),
            ast::Statement::Query(query) => {
                // `FROM t` alone asks for every column.
                if let ast::SetExpr::Select(select) = &mut *query.body
                    && select.flavor == ast::SelectFlavor::FromFirstNoSelect
                {
                    select.flavor = ast::SelectFlavor::Standard;
                    select.projection = vec![ast::SelectItem::Wildcard(Default::default())];
                }
                None
            }
            _ => None,
        };
        match described {
            Some(table) => Self::new(&format!("DESCRIBE SELECT * FROM {table}")),
            None => Ok(Self { statement, explain }),
        }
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
    let stack = limits::check(sql)?;
    stack.call(|| {
        // The parser takes several steps for one of our levels.
        let parser = DFParserBuilder::new(sql).with_recursion_limit(4 * limits::MOST_DEPTH);
        let mut tree = take(parser.build()?)?;
        if stack == Stack::Large {
            chains::regroup(&mut tree);
        }
        if sql.contains('?') {
            number_placeholders(&mut tree);
        }
        Ok(tree)
    })
}
