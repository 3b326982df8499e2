//! A query: its WITH, its body, and the order and limit of the whole.

use datafusion::common::Result;
use datafusion::sql::sqlparser::ast::{self, SetExpr};

use super::scope::Scope;
use super::select::Clauses;
use super::{Binder, Relation};
use crate::error::{refuse, refuse_any};

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query, outer: Option<&Scope>) -> Result<Relation> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        refuse_any(&[
            ("FOR UPDATE or FOR SHARE", !locks.is_empty()),
            ("FOR XML, FOR JSON or FOR BROWSE", for_clause.is_some()),
            ("SETTINGS", settings.is_some()),
            ("FORMAT", format_clause.is_some()),
        ])?;
        let outer_ctes = self.ctes.len();
        if let Some(with) = with {
            self.with(with, query, outer)?;
        }
        let order_by = order_by.as_ref();
        let rows = match &**body {
            SetExpr::Select(select) => self.select(select, order_by, outer)?,
            body if order_by.is_some() => {
                let rows = self.body(body, outer)?;
                self.select_from(rows, Clauses { order_by, ..Clauses::default() }, outer)?
            }
            body => self.body(body, outer)?,
        };
        let mut rows = self.limit(rows, limit_clause.as_ref(), fetch.as_ref())?;
        for operator in pipe_operators {
            rows = self.pipe(rows, operator, outer)?;
        }
        self.ctes.truncate(outer_ctes);
        Ok(rows)
    }

    pub(super) fn body(&mut self, body: &SetExpr, outer: Option<&Scope>) -> Result<Relation> {
        match body {
            SetExpr::Select(select) => self.select(select, None, outer),
            SetExpr::Query(query) => self.query(query, outer),
            SetExpr::Values(values) => self.values(values, None, outer),
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let left = self.body(left, outer)?;
                let right = self.body(right, outer)?;
                self.set_operation(left, *op, *set_quantifier, right)
            }
            SetExpr::Table(_) => refuse("TABLE here"),
            SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_) => {
                refuse("a change inside a query, or after WITH,")
            }
        }
    }
}
