//! Which columns of other tables a change puts in the table's columns, or compares with them.

use std::ops::ControlFlow;

use arrow::datatypes::{Field, FieldRef, Schema};
use skipstone_sql::ast::{
    self, AssignmentTarget, BinaryOperator, Expr, MergeAction, MergeInsertKind, MergeUpdateKind,
    SelectItem, SetExpr, Statement, TableFactor,
};
use skipstone_sql::{Parsed, identifier, table_name};

/// The types to parse a data file's text as, if `sql` changes a table with this `schema`.
///
/// Each column takes the type of the one that it feeds, or else that of its namesake, so that
/// `1.10` does not become `1.1` on its way to a column of text. `*` stands for `file_columns`.
pub(crate) fn source_types(sql: &str, schema: &Schema, file_columns: &[&str]) -> Schema {
    let mut feeds = Feeds { schema, alias: String::new(), file_columns, found: Vec::new() };
    if let Ok(parsed) = Parsed::new(sql) {
        feeds.alias =
            parsed.changed_table().and_then(|name| table_name(name).ok()).unwrap_or_default();
        feeds.statement(&parsed.statement);
    }
    let mut fed = feeds.found;
    // Of several types, text loses nothing.
    fed.sort_by_key(|field| !field.data_type().is_string());
    let mut fields = Vec::<Field>::new();
    for field in fed {
        if fields.iter().all(|known| !known.name().eq_ignore_ascii_case(field.name())) {
            fields.push(field);
        }
    }
    let is_free = |own: &&FieldRef| fields.iter().all(|fed| fed.name() != own.name());
    let own: Vec<_> = schema.fields().iter().filter(is_free).map(|own| Field::clone(own)).collect();
    Schema::new([own, fields].concat())
}

struct Feeds<'a> {
    schema: &'a Schema,
    /// What the statement calls the table.
    alias: String,
    file_columns: &'a [&'a str],
    /// Each has the name of the column that feeds, and the type of the one that is fed.
    found: Vec<Field>,
}

/// The table, if one is given, and the name of a plain column.
fn column(sql: &Expr) -> Option<(Option<String>, String)> {
    match sql {
        Expr::Identifier(name) => Some((None, identifier(name))),
        Expr::CompoundIdentifier(names) => match &names[..] {
            [table, name] => Some((Some(identifier(table)), identifier(name))),
            _ => None,
        },
        Expr::Nested(inner) => column(inner),
        _ => None,
    }
}

impl<'a> Feeds<'a> {
    fn field(&self, name: &str) -> Option<&'a Field> {
        let mut fields = self.schema.fields().iter().map(|field| &**field);
        let exact = fields.clone().find(|field| field.name() == name);
        exact.or_else(|| fields.find(|field| field.name().eq_ignore_ascii_case(name)))
    }

    fn named(&self, name: &ast::ObjectName) -> Option<&'a Field> {
        self.field(&identifier(name.0.last()?.as_ident()?))
    }

    /// The table's column that `sql` is.
    fn own(&self, sql: &Expr) -> Option<&'a Field> {
        let (table, name) = column(sql)?;
        self.field(&name).filter(|_| table.is_none_or(|it| it.eq_ignore_ascii_case(&self.alias)))
    }

    fn feed(&mut self, name: Option<String>, fed: Option<&Field>) {
        let field = |(name, fed): (String, &Field)| Field::new(name, fed.data_type().clone(), true);
        self.found.extend(name.zip(fed).map(field));
    }

    /// As [`Self::feed`], where `sql` could also be one of the table's columns.
    fn feed_if_other(&mut self, sql: &Expr, fed: Option<&Field>) {
        let name = column(sql).filter(|_| self.own(sql).is_none());
        self.feed(name.map(|(_, name)| name), fed);
    }

    fn feed_all(&mut self, names: Vec<Option<String>>, listed: &[ast::ObjectName]) {
        for (nth, name) in names.into_iter().enumerate() {
            let fed = match listed.get(nth) {
                Some(listed) => self.named(listed),
                None => self.schema.fields().get(nth).map(|field| &**field),
            };
            self.feed(name, fed);
        }
    }

    /// The column that each item of `query` is, if it is one.
    fn selected(&self, query: &ast::Query) -> Vec<Option<String>> {
        let SetExpr::Select(select) = &*query.body else { return Vec::new() };
        let mut names = Vec::new();
        for item in &select.projection {
            match item {
                SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => {
                    names.push(column(expr).map(|(_, name)| name));
                }
                _ if self.file_columns.is_empty() || !item.to_string().ends_with('*') => break,
                _ => names.extend(self.file_columns.iter().map(|&name| Some(name.into()))),
            }
        }
        names
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Insert(ast::Insert { source: Some(query), columns, .. }) => {
                self.feed_all(self.selected(query), columns);
            }
            Statement::Merge(merge) => self.merge(merge),
            _ => {}
        }
        let _: ControlFlow<()> = ast::visit_expressions(statement, |sql| {
            match sql {
                Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
                    self.feed_if_other(left, self.own(right));
                    self.feed_if_other(right, self.own(left));
                }
                Expr::InSubquery { expr, subquery, .. } => {
                    self.feed(self.selected(subquery).pop().flatten(), self.own(expr));
                }
                _ => {}
            }
            ControlFlow::Continue(())
        });
    }

    fn merge(&mut self, merge: &ast::Merge) {
        if let TableFactor::Table { alias: Some(alias), .. } = &merge.table {
            self.alias = identifier(&alias.name);
        }
        for clause in &merge.clauses {
            if let MergeAction::Update(update) = &clause.action
                && let MergeUpdateKind::Set(assignments) = &update.kind
            {
                for ast::Assignment { target, value } in assignments {
                    if let AssignmentTarget::ColumnName(name) = target {
                        self.feed_if_other(value, self.named(name));
                    }
                }
            } else if let MergeAction::Insert(insert) = &clause.action
                && let MergeInsertKind::Values(values) = &insert.kind
            {
                let row = values.rows.iter().flat_map(|row| row.iter());
                self.feed_all(row.map(|sql| Some(column(sql)?.1)).collect(), &insert.columns);
            }
        }
    }
}
