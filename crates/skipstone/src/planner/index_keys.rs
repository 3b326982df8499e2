//! The SQL of an index's keys, for the table crate, which knows none.

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::logical_expr::builder::LogicalTableSource;
use datafusion::logical_expr::{Expr, TableSource, Volatility};
use skipstone_sql::ast::{self, AccessExpr, Ident};
use skipstone_sql::{Binder, Catalog, Parameters, Relation, Stack, parse_expression};
use skipstone_table::{Compiler, Expression, FieldPath, KeyPart};

use super::search::search_call;
use super::{Database, TABLE};
use crate::error::from_datafusion;
use crate::expr::IndexedExpr;

/// Stands on both sides of a field's number, while the rest of a key is printed.
const MARK: char = '\0';

struct NoTables;

impl Catalog for NoTables {
    fn table(&self, _: &str) -> Result<Arc<dyn TableSource>> {
        plan_err!("it has a subquery")
    }
}

impl Database {
    /// What `work` does with a binder, and a table of `schema`.
    fn binding<T>(
        &self,
        sql: &str,
        schema: &Schema,
        work: impl FnOnce(&mut Binder, &Relation, ast::Expr) -> Result<T>,
    ) -> crate::Result<T> {
        let bind = || {
            let parameters = Parameters::default();
            let mut binder = Binder::new(self.state(), &NoTables, &parameters);
            let rows =
                binder.scan(TABLE, Arc::new(LogicalTableSource::new(Arc::new(schema.clone()))))?;
            work(&mut binder, &rows, parse_expression(sql)?)
        };
        Stack::for_all([sql]).call(bind).map_err(from_datafusion)
    }
}

impl Compiler for Database {
    fn parse(&self, sql: &str, schema: &Schema) -> crate::Result<Vec<KeyPart<FieldPath>>> {
        let parsed = self.binding(sql, schema, |binder, rows, mut tree| {
            while let ast::Expr::Nested(inner) = tree {
                tree = *inner;
            }
            let bound = binder.value(&tree, rows)?.expr;
            require_deterministic(&bound)?;
            let parts = set_fields_apart(tree, &mut |name| {
                field_of(&binder.value(name, rows).ok()?.expr, rows, schema)
            });
            if !parts.iter().any(|part| matches!(part, KeyPart::Field(_))) {
                return plan_err!("it reads no column");
            }
            // The parser does not print all that it reads.
            let text = |part: &KeyPart<FieldPath>| match part {
                KeyPart::Sql(sql) => sql.clone(),
                KeyPart::Field(field) => quoted(field, schema),
            };
            let again = parse_expression(&parts.iter().map(text).collect::<String>());
            if !again.and_then(|it| binder.value(&it, rows)).is_ok_and(|it| it.expr == bound) {
                return plan_err!("it cannot be stored: write it with plain calls and operators");
            }
            Ok(parts)
        });
        parsed.map_err(|error| error.context(format_args!("`{sql}` is no key of an index")))
    }

    fn compile(&self, sql: &str, inputs: &Schema) -> crate::Result<Arc<dyn Expression>> {
        let compiled = self.binding(sql, inputs, |binder, rows, tree| {
            let bound = binder.value(&tree, rows)?.expr;
            require_deterministic(&bound)?;
            IndexedExpr::new(bound, Arc::new(DFSchema::try_from_qualified_schema(TABLE, inputs)?))
        });
        Ok(Arc::new(
            compiled.map_err(|error| error.context("an expression is no key of an index"))?,
        ))
    }
}

fn require_deterministic(expr: &Expr) -> Result<()> {
    let check = |part: &Expr| match part {
        _ if search_call(part).is_some() => plan_err!("a search depends on the table's indexes"),
        Expr::ScalarFunction(call) => {
            // Two of these see a column's name and metadata.
            let is_steady = call.func.signature().volatility == Volatility::Immutable
                && !["arrow_field", "arrow_metadata"].contains(&call.name());
            if is_steady {
                Ok(false)
            } else {
                plan_err!("`{}` may give another value next time", call.name())
            }
        }
        Expr::ScalarSubquery(_)
        | Expr::Exists(_)
        | Expr::InSubquery(_)
        | Expr::SetComparison(_) => {
            plan_err!("it has a subquery")
        }
        Expr::HigherOrderFunction(_) => plan_err!("it has a lambda"),
        Expr::Unnest(_) => plan_err!("`unnest` gives a row several values"),
        _ => Ok(false),
    };
    expr.exists(check).map(drop)
}

fn quoted(field: &FieldPath, schema: &Schema) -> String {
    let names = field.fields(schema).map(|it| format!("\"{}\"", it.name().replace('"', "\"\"")));
    Vec::from_iter(names).join(".")
}

/// The field that a bound name is.
fn field_of(name: &Expr, rows: &Relation, schema: &Schema) -> Option<FieldPath> {
    match name {
        Expr::ScalarFunction(call) if call.name() == "get_field" => {
            let [parent, child] = &call.args[..] else { return None };
            field_of(parent, rows, schema)?.child(schema, child.as_literal()?.try_as_str()??)
        }
        _ => rows.outputs().iter().position(|it| it.value.expr == *name).map(FieldPath::column),
    }
}

/// The names with which `part` starts, and what follows them.
fn leading_names(part: &ast::Expr) -> Option<(Vec<Ident>, Vec<AccessExpr>)> {
    match part {
        ast::Expr::Identifier(name) => Some((vec![name.clone()], Vec::new())),
        ast::Expr::CompoundIdentifier(names) => Some((names.clone(), Vec::new())),
        // The parser takes a column called `user` for a call.
        ast::Expr::Function(call) if call.args == ast::FunctionArguments::None => {
            Some((vec![call.name.0.first()?.as_ident()?.clone()], Vec::new()))
        }
        ast::Expr::CompoundFieldAccess { root, access_chain } => {
            let (mut names, _) = leading_names(root).filter(|(_, rest)| rest.is_empty())?;
            let mut rest = &access_chain[..];
            while let [AccessExpr::Dot(ast::Expr::Identifier(name)), later @ ..] = rest {
                names.push(name.clone());
                rest = later;
            }
            Some((names, rest.to_vec()))
        }
        _ => None,
    }
}

/// The text of `tree`, cut at the names for which `resolve` finds a field.
fn set_fields_apart(
    mut tree: ast::Expr,
    resolve: &mut dyn FnMut(&ast::Expr) -> Option<FieldPath>,
) -> Vec<KeyPart<FieldPath>> {
    let mut marker = Marker { resolve, fields: Vec::new() };
    let _ = ast::VisitMut::visit(&mut tree, &mut marker);
    let part = |(nth, piece): (usize, &str)| {
        let number = piece.parse::<usize>().ok().filter(|_| nth % 2 == 1);
        match number.and_then(|number| marker.fields.get(number)) {
            Some(field) => Some(KeyPart::Field(field.clone())),
            None => (!piece.is_empty()).then(|| KeyPart::Sql(piece.into())),
        }
    };
    tree.to_string().split(MARK).enumerate().filter_map(part).collect()
}

struct Marker<'a> {
    resolve: &'a mut dyn FnMut(&ast::Expr) -> Option<FieldPath>,
    fields: Vec<FieldPath>,
}

impl ast::VisitorMut for Marker<'_> {
    type Break = ();

    fn pre_visit_expr(&mut self, part: &mut ast::Expr) -> ControlFlow<()> {
        let Some((names, rest)) = leading_names(part) else { return ControlFlow::Continue(()) };
        for count in (1..=names.len()).rev() {
            let name = match &names[..count] {
                [only] => ast::Expr::Identifier(only.clone()),
                several => ast::Expr::CompoundIdentifier(several.to_vec()),
            };
            let Some(field) = (self.resolve)(&name) else { continue };
            let mark = Ident::new(format!("{MARK}{}{MARK}", self.fields.len()));
            self.fields.push(field);
            // A map's keys must not be taken for columns when the visit comes to them.
            let key = |name: &Ident| {
                let index = ast::Expr::value(ast::Value::SingleQuotedString(name.value.clone()));
                AccessExpr::Subscript(ast::Subscript::Index { index })
            };
            let access_chain: Vec<_> = names[count..].iter().map(key).chain(rest).collect();
            *part = ast::Expr::Identifier(mark);
            if !access_chain.is_empty() {
                *part =
                    ast::Expr::CompoundFieldAccess { root: Box::new(part.clone()), access_chain };
            }
            break;
        }
        ControlFlow::Continue(())
    }
}
