//! `COLUMNS(...)`, which repeats the expression around it for each of some columns.

use std::ops::ControlFlow;

use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::lit;
use datafusion::sql::sqlparser::ast::{
    self, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, SelectItem, Visit,
    VisitMut, Visitor, VisitorMut,
};
use skipstone_exact::Typed;

use super::Binder;
use super::relation::{NamedColumn, Visibility};
use super::scope::{Scope, named, simple_name};
use crate::error::{quote, refuse};

fn argument(sql: &Expr) -> Option<&FunctionArgExpr> {
    let Expr::Function(ast::Function {
        name,
        args: FunctionArguments::List(list),
        over: None,
        filter: None,
        ..
    }) = sql
    else {
        return None;
    };
    let [FunctionArg::Unnamed(argument)] = &list.args[..] else { return None };
    simple_name(name, "a function").ok()?.value.eq_ignore_ascii_case("columns").then_some(argument)
}

/// Stops at the first call that is in no subquery.
#[derive(Default)]
struct Search {
    queries: usize,
    /// As the value of the break, it would make each frame of the visit huge.
    found: Option<FunctionArgExpr>,
}

impl Visitor for Search {
    type Break = ();

    fn pre_visit_query(&mut self, _: &ast::Query) -> ControlFlow<Self::Break> {
        self.queries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<Self::Break> {
        self.queries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, sql: &Expr) -> ControlFlow<Self::Break> {
        self.found = argument(sql).filter(|_| self.queries == 0).cloned();
        if self.found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// Puts `column` in the place of each call that has the `argument`.
struct Replace<'a> {
    argument: &'a FunctionArgExpr,
    column: Expr,
    queries: usize,
}

impl VisitorMut for Replace<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<()> {
        self.queries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<()> {
        self.queries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, sql: &mut Expr) -> ControlFlow<()> {
        if self.queries == 0 && argument(sql) == Some(self.argument) {
            *sql = self.column.clone();
        }
        ControlFlow::Continue(())
    }
}

impl Binder<'_> {
    /// If `sql` has such a call, the name of each of its columns, with `sql` for that one.
    pub(super) fn for_each_column(
        &mut self,
        sql: &Expr,
        scope: &Scope,
    ) -> Result<Option<Vec<(String, Expr)>>> {
        let mut search = Search::default();
        let _ = Visit::visit(sql, &mut search);
        let Some(argument) = search.found else { return Ok(None) };
        let columns = self.chosen_columns(&argument, scope)?;
        if columns.is_empty() {
            return plan_err!("COLUMNS finds no column for {}", quote(&argument));
        }
        self.count_copied(columns.len() * sql.to_string().len() / 8)?;
        let each = |chosen: &NamedColumn| {
            let path = chosen.table.as_deref().into_iter().chain([chosen.name.as_str()]);
            let column =
                Expr::CompoundIdentifier(path.map(|it| Ident::with_quote('"', it)).collect());
            let mut sql = sql.clone();
            let _ =
                VisitMut::visit(&mut sql, &mut Replace { argument: &argument, column, queries: 0 });
            (chosen.name.clone(), sql)
        };
        Ok(Some(columns.into_iter().map(each).collect()))
    }

    fn chosen_columns<'s>(
        &mut self,
        argument: &FunctionArgExpr,
        scope: &Scope<'s>,
    ) -> Result<Vec<&'s NamedColumn>> {
        let visible = scope.columns.iter().filter(|it| it.visibility == Visibility::Visible);
        let mut chosen = Vec::new();
        match argument {
            FunctionArgExpr::Wildcard => chosen.extend(visible),
            FunctionArgExpr::WildcardWithOptions(options)
                if options.opt_replace.is_none() && options.opt_rename.is_none() =>
            {
                let outputs = self.select_list(&[SelectItem::Wildcard(options.clone())], scope)?;
                chosen.extend(
                    visible.filter(|column| outputs.iter().any(|it| it.value == column.value())),
                );
            }
            FunctionArgExpr::Expr(names @ Expr::Array(_)) => {
                for name in self.texts(names, "the name of a column")? {
                    let name = Ident::new(name);
                    match named(&name, visible.clone(), |column| &column.name)[..] {
                        [] => return scope.no_such_column(&[&name]),
                        ref found => chosen.extend(found),
                    }
                }
            }
            FunctionArgExpr::Expr(pattern @ Expr::Value(_)) => {
                let pattern = Typed::literal(self.texts(pattern, "a pattern")?.concat());
                for column in visible {
                    let name = Typed::literal(column.name.clone());
                    let matches = self.call("regexp_matches", vec![name, pattern.clone()])?;
                    chosen.extend((self.fold(matches).expr == lit(true)).then_some(column));
                }
            }
            other => return refuse(format_args!("{} in COLUMNS", quote(other))),
        }
        Ok(chosen)
    }
}
