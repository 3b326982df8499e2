//! Structs, lists and maps: their literals, and reaching into them.

use arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::Unnest;
use datafusion::sql::sqlparser::ast::{
    self, AccessExpr, DictionaryField, Ident, MapEntry, Subscript,
};
use skipstone_exact::{Typed, cast};

use crate::bind::scope::{Scope, named};
use crate::bind::table_function::as_list;
use crate::bind::{Binder, Output, identifier};
use crate::error::{did_you_mean, nearest, quote, refuse};
use crate::types::{element_type, plain, type_name, untyped_text};

/// The alias on the struct of `unnest(struct)`, whose fields the select list makes columns.
pub(crate) const STRUCT_TO_SPREAD: &str = "unnest";

impl Binder<'_> {
    /// `(a, b)` or `STRUCT(a AS x, b)`.
    pub(super) fn row(&mut self, values: &[ast::Expr], scope: &Scope) -> Result<Typed> {
        let mut fields = Vec::new();
        for (nth, sql) in values.iter().enumerate() {
            let (name, sql) = match sql {
                ast::Expr::Named { expr, name } => (identifier(name), &**expr),
                sql => (format!("c{nth}"), sql),
            };
            fields.push(Output { name, value: self.expr(sql, scope)? });
        }
        self.named_struct(fields)
    }

    pub(super) fn struct_literal(
        &mut self,
        fields: &[DictionaryField],
        scope: &Scope,
    ) -> Result<Typed> {
        let mut outputs = Vec::new();
        for DictionaryField { key, value } in fields {
            outputs.push(Output { name: key.value.clone(), value: self.expr(value, scope)? });
        }
        self.named_struct(outputs)
    }

    pub(in crate::bind) fn named_struct(&mut self, fields: Vec<Output>) -> Result<Typed> {
        let arguments =
            fields.into_iter().flat_map(|field| [Typed::literal(field.name), field.value]);
        self.call("named_struct", arguments.collect())
    }

    pub(super) fn map_literal(&mut self, entries: &[MapEntry], scope: &Scope) -> Result<Typed> {
        let pairs = self
            .exprs(entries.iter().flat_map(|MapEntry { key, value }| [&**key, &**value]), scope)?;
        self.map_of_pairs(pairs)
    }

    /// `pairs` is a key, its value, the next key, and so on.
    pub(super) fn map_of_pairs(&mut self, pairs: Vec<Typed>) -> Result<Typed> {
        if !pairs.len().is_multiple_of(2) {
            return plan_err!("a map needs a value for each key");
        }
        let keys = self.call("make_array", pairs.iter().step_by(2).cloned().collect())?;
        let values = self.call("make_array", pairs.into_iter().skip(1).step_by(2).collect())?;
        self.call("map", vec![keys, values])
    }

    /// `root.name[index]`, and so on.
    pub(super) fn access(
        &mut self,
        root: &ast::Expr,
        steps: &[AccessExpr],
        scope: &Scope,
    ) -> Result<Typed> {
        let (mut value, steps) = match root {
            // The first name may be a table's.
            ast::Expr::Identifier(first) => {
                let names = steps.iter().map_while(|step| match step {
                    AccessExpr::Dot(ast::Expr::Identifier(name)) => Some(name),
                    _ => None,
                });
                let path: Vec<_> = [first].into_iter().chain(names).collect();
                (self.path(&path, scope)?, &steps[path.len() - 1..])
            }
            root => (self.expr(root, scope)?, steps),
        };
        for step in steps {
            value = match step {
                AccessExpr::Dot(ast::Expr::Identifier(name)) => self.field(value, name)?,
                AccessExpr::Dot(other) => {
                    return refuse(format_args!("{} after a dot", quote(other)));
                }
                AccessExpr::Subscript(subscript) => self.subscript(value, subscript, scope)?,
            };
        }
        Ok(value)
    }

    /// The field of a struct, or the value of a map, that is called `name`.
    pub fn field(&mut self, value: Typed, name: &Ident) -> Result<Typed> {
        let spelling = match &value.data_type {
            DataType::Map(..) => {
                return self
                    .call("map_extract_value", vec![value, Typed::literal(name.value.clone())]);
            }
            DataType::Struct(fields) => {
                match named(name, fields.iter(), |field| field.name())[..] {
                    [field] => field.name().clone(),
                    _ => {
                        let near = did_you_mean(nearest(
                            &name.value,
                            fields.iter().map(|field| field.name().as_str()),
                        ));
                        return plan_err!("the struct has no field `{}`{near}", name.value);
                    }
                }
            }
            text if text.is_string() => {
                let name = &name.value;
                return plan_err!(
                    "text has no field `{name}`: for a key of JSON, write ->>'{name}'"
                );
            }
            other => return plan_err!("{} has no field `{}`", type_name(other), name.value),
        };
        self.call("get_field", vec![value, Typed::literal(spelling)])
    }

    fn subscript(&mut self, value: Typed, subscript: &Subscript, scope: &Scope) -> Result<Typed> {
        let index = match subscript {
            Subscript::Index { index } => self.expr(index, scope)?,
            Subscript::Slice { lower_bound, upper_bound, stride: None }
                if plain(&value.data_type).is_string() =>
            {
                let mut arguments = vec![value];
                for (bound, default) in [(lower_bound, 1_i64), (upper_bound, -1)] {
                    let bound = bound.as_ref().map(|sql| self.expr(sql, scope)).transpose()?;
                    arguments.push(bound.unwrap_or(Typed::literal(default)));
                }
                return self.call("slice", arguments);
            }
            Subscript::Slice { lower_bound, upper_bound, stride } => {
                let mut arguments = vec![as_list(value)?];
                for (bound, default) in [(lower_bound, 1_i64), (upper_bound, -1), (stride, 1)] {
                    let bound = bound
                        .as_ref()
                        .map_or(Ok(Typed::literal(default)), |sql| self.expr(sql, scope))?;
                    arguments.push(cast(bound, &DataType::Int64)?);
                }
                return self.call("array_slice", arguments);
            }
        };
        match (&value.data_type, untyped_text(&index)) {
            (DataType::Struct(fields), Some(name)) => {
                let is_exact = fields.find(name).is_some();
                let name = if is_exact { Ident::with_quote('"', name) } else { Ident::new(name) };
                self.field(value, &name)
            }
            (DataType::Map(..), _) => self.call("map_extract_value", vec![value, index]),
            (text, None) if plain(text).is_string() => {
                let last = self.copy(&index)?;
                self.call("slice", vec![value, index, last])
            }
            _ => self.call("array_element", vec![as_list(value)?, cast(index, &DataType::Int64)?]),
        }
    }
}

pub(super) fn unnest(value: Typed) -> Result<Typed> {
    if matches!(value.data_type, DataType::Struct(_)) {
        return Ok(Typed { expr: value.expr.alias(STRUCT_TO_SPREAD), ..value });
    }
    let list = as_list(value)?;
    let data_type = element_type(&list.data_type).cloned().unwrap_or(DataType::Null);
    Ok(Typed { expr: Expr::Unnest(Unnest::new(list.expr)), data_type })
}
