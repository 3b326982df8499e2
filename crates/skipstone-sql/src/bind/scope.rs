//! What a name in an expression stands for.

use arrow::datatypes::DataType::{Map, Struct};
use arrow::datatypes::FieldRef;
use datafusion::common::{Column, Result, plan_err};
use datafusion::logical_expr::expr::LambdaVariable;
use datafusion::logical_expr::{Expr, SortExpr};
use datafusion::sql::sqlparser::ast::{Ident, NamedWindowDefinition, ObjectName};
use skipstone_exact::Typed;

use super::relation::{NamedColumn, Visibility};
use super::{Binder, Output, Relation};
use crate::error::{did_you_mean, nearest, quote, refuse};
use crate::plan::contains;

#[derive(Clone, Copy, Default)]
pub(super) struct Scope<'a> {
    pub(super) columns: &'a [NamedColumn],
    /// The select list, whose names serve where no column has them.
    pub(super) aliases: &'a [Output],
    /// The keys, if the rows have been grouped. A column that is in none gives way to an alias.
    pub(super) group_keys: Option<&'a [Expr]>,
    /// The order of the rows, for calls that depend on one and state none.
    pub(super) order: &'a [SortExpr],
    pub(super) windows: &'a [NamedWindowDefinition],
    pub(super) lambda_variables: &'a [FieldRef],
    pub(super) outer: Option<&'a Scope<'a>>,
}

/// The name that `ident` gives to something new: in lower case, unless it is quoted.
pub fn identifier(ident: &Ident) -> String {
    match ident.quote_style {
        Some(_) => ident.value.clone(),
        None => ident.value.to_ascii_lowercase(),
    }
}

/// SQL for exactly that `name`.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The one part of `name`, which is the name of `what`.
pub(super) fn simple_name<'a>(name: &'a ObjectName, what: &str) -> Result<&'a Ident> {
    match &name.0[..] {
        [part] if let Some(ident) = part.as_ident() => Ok(ident),
        _ => refuse(format_args!("{what} with a name of several parts, as {},", quote(name))),
    }
}

/// Those of `items` that `wanted` names. Without quotes any letter case will do, and the best is
/// lower case, and then the case as typed.
pub(super) fn named<'a, T>(
    wanted: &Ident,
    items: impl IntoIterator<Item = &'a T>,
    name: impl Fn(&T) -> &str,
) -> Vec<&'a T> {
    let is_quoted = wanted.quote_style.is_some();
    let fits = |item: &&T| {
        name(item).eq_ignore_ascii_case(&wanted.value) && (!is_quoted || name(item) == wanted.value)
    };
    let mut found: Vec<_> = items.into_iter().filter(fits).collect();
    if found.len() > 1 {
        for spelling in [&identifier(wanted), &wanted.value] {
            if found.iter().any(|item| name(item) == spelling) {
                found.retain(|item| name(item) == spelling);
            }
        }
    }
    found
}

/// The one of `found`, which are all that the name `wanted` fits.
pub(super) fn only<'a>(
    found: Vec<&'a NamedColumn>,
    wanted: &Ident,
) -> Result<Option<&'a NamedColumn>> {
    let Some(first) = found.first() else { return Ok(None) };
    match found.iter().find(|other| other.column != first.column) {
        None => Ok(Some(first)),
        Some(other) => {
            plan_err!("`{wanted}` could be `{}` or `{}`", spelled(first), spelled(other))
        }
    }
}

fn spelled(column: &NamedColumn) -> String {
    let table = column.table.clone().map(datafusion::common::TableReference::bare);
    Column::new(table, &column.name).quoted_flat_name()
}

impl<'a> Scope<'a> {
    pub(super) fn of(rows: &'a Relation, outer: Option<&'a Scope<'a>>) -> Self {
        Self { columns: &rows.columns, order: &rows.order, outer, ..Self::default() }
    }

    /// The columns of the table called `table`.
    pub(super) fn table(&self, table: &Ident) -> Vec<&'a NamedColumn> {
        named(table, self.columns, |column| column.table.as_deref().unwrap_or_default())
    }

    /// The column that the first names of `path` stand for, and how many names that takes.
    pub(super) fn column(&self, path: &[&Ident]) -> Result<Option<(&'a NamedColumn, usize)>> {
        if let [table, name, ..] = path {
            let found = named(name, self.table(table), |column| &column.name);
            if let Some(column) = only(found, name)? {
                return Ok(Some((column, 2)));
            }
        }
        let has_fields = |column: &NamedColumn| matches!(column.data_type, Struct(_) | Map(..));
        for visibility in [Visibility::Visible, Visibility::Synonym] {
            let columns = self.columns.iter().filter(|column| column.visibility == visibility);
            let columns = columns.filter(|column| path.len() == 1 || has_fields(column));
            if let Some(column) = only(named(path[0], columns, |column| &column.name), path[0])? {
                return Ok(Some((column, 1)));
            }
        }
        Ok(None)
    }

    fn is_grouped_away(&self, column: &Column) -> bool {
        let is_in = |key: &Expr| contains(key, |part| part.try_as_col() == Some(column));
        self.group_keys.is_some_and(|keys| !keys.iter().any(is_in))
    }

    fn and_outer(&self) -> impl Iterator<Item = &Scope<'a>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    pub(super) fn no_such_column<T>(&self, path: &[&Ident]) -> Result<T> {
        let typed = path.iter().map(|ident| ident.value.as_str()).collect::<Vec<_>>().join(".");
        let columns = || self.and_outer().flat_map(|scope| scope.columns);
        let name = &path[usize::from(path.len() > 1)].value;
        let near = nearest(name, columns().map(|column| column.name.as_str()));
        let near = columns().find(|column| Some(column.name.as_str()) == near).map(|column| {
            let needs_table = path.len() > 1 || column.visibility == Visibility::Qualified;
            spelled(&NamedColumn {
                table: column.table.clone().filter(|_| needs_table),
                ..column.clone()
            })
        });
        plan_err!("there is no column {}{}", quote(&typed), did_you_mean(near))
    }
}

impl Binder<'_> {
    /// A column, an alias or a table's whole row, and then any fields of it.
    pub(super) fn path(&mut self, path: &[&Ident], scope: &Scope) -> Result<Typed> {
        let (mut value, names_used) = self.start_of_path(path, scope)?;
        for name in &path[names_used..] {
            value = self.field(value, name)?;
        }
        Ok(value)
    }

    /// In order of precedence: a lambda's variable, a column, an outer column, an alias, a table.
    fn start_of_path(&mut self, path: &[&Ident], scope: &Scope) -> Result<(Typed, usize)> {
        if let Some(&field) = named(path[0], scope.lambda_variables, |field| field.name()).last() {
            let variable = LambdaVariable::new(field.name().clone(), Some(field.clone()));
            let data_type = field.data_type().clone();
            return Ok((Typed { expr: Expr::LambdaVariable(variable), data_type }, 1));
        }
        let alias = named(path[0], scope.aliases, |output| &output.name).pop();
        let own = match (scope.column(path), alias) {
            // An alias stands in for a column that is ambiguous, or that grouping has removed.
            (Err(_), Some(_)) => None,
            (Ok(Some((column, 1))), Some(_)) if scope.is_grouped_away(&column.column) => None,
            (found, _) => found?,
        };
        if let Some((column, names_used)) = own {
            return Ok((column.value(), names_used));
        }
        for outer in scope.and_outer().skip(1) {
            if let Some((column, names_used)) = outer.column(path)? {
                return Ok((column.outer_value(), names_used));
            }
        }
        if let Some(alias) = alias {
            if alias.value.expr.is_volatile() {
                return refuse(format_args!(
                    "using `{}` again, which is different each time,",
                    path[0]
                ));
            }
            return Ok((self.copy(&alias.value)?, 1));
        }
        // It has no fields, which is for the caller to say.
        if let Ok(Some((column, _))) = scope.column(&path[..1])
            && scope.and_outer().all(|scope| scope.table(path[0]).is_empty())
        {
            return Ok((column.value(), 1));
        }
        let mut row = scope.table(path[0]);
        row.retain(|column| column.visibility != Visibility::Synonym);
        if path.len() > 1 || row.is_empty() {
            return scope.no_such_column(path);
        }
        Ok((self.named_struct(row.into_iter().map(NamedColumn::output).collect())?, 1))
    }
}
