//! The select list: its wildcards, and the names of its columns.

use std::ops::ControlFlow;

use arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::Expr;
use datafusion::sql::sqlparser::ast::{
    self, ExceptSelectItem, ExcludeSelectItem, Ident, IdentWithAlias, ObjectName, ObjectNamePart,
    RenameSelectItem, ReplaceSelectElement, ReplaceSelectItem, SelectItem,
    SelectItemQualifiedWildcardKind, WildcardAdditionalOptions, visit_expressions_mut,
};
use skipstone_exact::Typed;

use super::expr::STRUCT_TO_SPREAD;
use super::relation::Visibility;
use super::scope::{Scope, named, simple_name};
use super::{Binder, Output, identifier};
use crate::error::{quote, refuse, refuse_any};
use crate::plan::GROUP;
use crate::types::type_name;

impl Binder<'_> {
    pub(super) fn select_list(
        &mut self,
        items: &[SelectItem],
        scope: &Scope,
    ) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        for item in items {
            let scope = Scope { aliases: &outputs, ..*scope };
            let more = match item {
                SelectItem::UnnamedExpr(sql)
                    if let Some(each) = self.for_each_column(sql, &scope)? =>
                {
                    let output = |(name, sql)| Ok(Output { name, value: self.expr(&sql, &scope)? });
                    each.into_iter().map(output).collect::<Result<_>>()?
                }
                SelectItem::UnnamedExpr(sql) => self.unnamed_item(sql, &scope)?,
                SelectItem::ExprWithAlias { expr, alias } => {
                    if alias.quote_style == Some('\'') && matches!(expr, ast::Expr::Value(_)) {
                        return plan_err!(
                            "put a comma or `||` before {alias}, or write it as a name in double quotes"
                        );
                    }
                    vec![Output { name: identifier(alias), value: self.expr(expr, &scope)? }]
                }
                SelectItem::ExprWithAliases { .. } => return refuse("several names for one value"),
                SelectItem::Wildcard(options) => {
                    if scope.columns.is_empty() {
                        return plan_err!("`*` needs a table with columns");
                    }
                    let visible = scope
                        .columns
                        .iter()
                        .filter(|column| column.visibility == Visibility::Visible);
                    self.wildcard(visible.map(|column| column.output()).collect(), options, &scope)?
                }
                SelectItem::QualifiedWildcard(owner, options) => {
                    let outputs = self.columns_or_fields(owner, &scope)?;
                    self.wildcard(outputs, options, &scope)?
                }
            };
            outputs.extend(more);
        }
        Ok(outputs)
    }

    fn unnamed_item(&mut self, sql: &ast::Expr, scope: &Scope) -> Result<Vec<Output>> {
        let value = self.expr(sql, scope)?;
        match value.expr {
            Expr::Alias(row) if row.name == STRUCT_TO_SPREAD => {
                self.fields(Typed { expr: *row.expr, data_type: value.data_type })
            }
            _ => Ok(vec![Output { name: column_name(sql, &value, scope), value }]),
        }
    }

    fn columns_or_fields(
        &mut self,
        owner: &SelectItemQualifiedWildcardKind,
        scope: &Scope,
    ) -> Result<Vec<Output>> {
        let name = match owner {
            SelectItemQualifiedWildcardKind::ObjectName(name) => name,
            SelectItemQualifiedWildcardKind::Expr(sql) => {
                let row = self.expr(sql, scope)?;
                return self.fields(row);
            }
        };
        let path = path_of(name)?;
        let mut columns = if path.len() == 1 { scope.table(path[0]) } else { Vec::new() };
        columns.retain(|column| column.visibility != Visibility::Synonym);
        if columns.is_empty() {
            let Ok(row) = self.path(&path, scope) else {
                return plan_err!("there is no table or struct {}", quote(name));
            };
            return self.fields(row);
        }
        Ok(columns.into_iter().map(|column| column.output()).collect())
    }

    fn fields(&mut self, row: Typed) -> Result<Vec<Output>> {
        let DataType::Struct(fields) = &row.data_type else {
            return plan_err!("expected a struct, and found {}", type_name(&row.data_type));
        };
        let mut outputs = Vec::new();
        for field in fields {
            let row = self.copy(&row)?;
            let value = self.field(row, &Ident::with_quote('"', field.name()))?;
            outputs.push(Output { name: field.name().clone(), value });
        }
        Ok(outputs)
    }

    fn wildcard(
        &mut self,
        mut outputs: Vec<Output>,
        options: &WildcardAdditionalOptions,
        scope: &Scope,
    ) -> Result<Vec<Output>> {
        let WildcardAdditionalOptions {
            wildcard_token: _,
            opt_ilike,
            opt_exclude,
            opt_except,
            opt_replace,
            opt_rename,
            opt_alias,
        } = options;
        refuse_any(&[
            ("ILIKE after `*`", opt_ilike.is_some()),
            ("a name for `*`", opt_alias.is_some()),
        ])?;

        let mut left_out = match opt_exclude {
            None => Vec::new(),
            Some(ExcludeSelectItem::Single(name)) => vec![path_of(name)?],
            Some(ExcludeSelectItem::Multiple(names)) => {
                names.iter().map(path_of).collect::<Result<_>>()?
            }
        };
        if let Some(ExceptSelectItem { first_element, additional_elements }) = opt_except {
            left_out.extend(
                [first_element].into_iter().chain(additional_elements).map(|name| vec![name]),
            );
        }
        for path in left_out {
            if let [name] = path[..] {
                let name = spelling(name, &outputs)?;
                outputs.retain(|output| output.name != name);
            } else {
                let value = self.path(&path, scope)?;
                outputs.retain(|output| output.value != value);
            }
        }

        for replacement in opt_replace.iter().flat_map(|ReplaceSelectItem { items }| items) {
            let ReplaceSelectElement { expr, column_name, as_keyword: _ } = &**replacement;
            let name = spelling(column_name, &outputs)?;
            let value = self.expr(expr, scope)?;
            outputs
                .iter_mut()
                .filter(|output| output.name == name)
                .for_each(|output| output.value = value.clone());
        }

        let renames = match opt_rename {
            None => &[],
            Some(RenameSelectItem::Single(rename)) => std::slice::from_ref(rename),
            Some(RenameSelectItem::Multiple(renames)) => &renames[..],
        };
        let original = if renames.is_empty() { Vec::new() } else { outputs.clone() };
        for IdentWithAlias { ident, alias } in renames {
            let name = spelling(ident, &original)?;
            let renamed =
                outputs.iter_mut().zip(&original).filter(|(_, original)| original.name == name);
            renamed.for_each(|(output, _)| output.name = identifier(alias));
        }
        Ok(outputs)
    }
}

fn path_of(name: &ObjectName) -> Result<Vec<&Ident>> {
    match name.0.iter().map(ObjectNamePart::as_ident).collect() {
        Some(path) => Ok(path),
        None => refuse(format_args!("the name {}", quote(name))),
    }
}

/// `name`, as the one of `outputs` that it stands for is spelled.
fn spelling(name: &Ident, outputs: &[Output]) -> Result<String> {
    match named(name, outputs, |output| &output.name).first() {
        Some(output) => Ok(output.name.clone()),
        None => plan_err!("`*` has no column `{name}`"),
    }
}

/// A column or a field keeps its name. Anything else is called by its SQL.
fn column_name(sql: &ast::Expr, value: &Typed, scope: &Scope) -> String {
    let last = match sql {
        ast::Expr::Nested(inner) => return column_name(inner, value, scope),
        ast::Expr::Identifier(name) => Some(name),
        ast::Expr::CompoundIdentifier(path) => path.last(),
        _ => None,
    };
    let Some(last) = last else { return sql_text(sql.clone()) };
    let columns =
        scope.columns.iter().filter(|column| value.expr.try_as_col() == Some(&column.column));
    named(last, columns, |column| &column.name)
        .first()
        .map_or_else(|| last.value.clone(), |column| column.name.clone())
}

/// With functions in lower case, and without the groups that a long chain was cut into.
pub(super) fn sql_text(mut sql: ast::Expr) -> String {
    let _ = visit_expressions_mut(&mut sql, |part| {
        if let ast::Expr::Function(call) = part
            && let Ok(name) = simple_name(&call.name, "a function").map(identifier)
        {
            call.name = Ident::new(&name).into();
            if name == GROUP
                && let ast::FunctionArguments::List(list) = &mut call.args
                && let Some(ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(terms))) =
                    list.args.pop()
            {
                *part = terms;
            }
        }
        ControlFlow::<()>::Continue(())
    });
    sql.to_string()
}
