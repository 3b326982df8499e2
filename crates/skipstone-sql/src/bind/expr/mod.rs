//! Expressions: each kind of node in the parser's tree is bound here, or refused.

mod aggregate;
mod call;
mod choice;
mod comparison;
mod constant;
mod function;
mod lambda;
mod literal;
mod macros;
mod nested;
mod operator;
mod pattern;
mod placement;
mod shift;
mod subquery;
mod window_call;

use arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, Operator};
use datafusion::sql::sqlparser::ast::{
    self, CastKind, CeilFloorKind, DateTimeField, TrimWhereField,
};
use skipstone_exact::{Typed, cast, try_cast};

use super::Binder;
use super::scope::Scope;
use crate::error::{quote, refuse};
use crate::plan;
use crate::types::{boolean, cast_target, plain, type_name, untyped_text};
pub use call::functions;
pub(super) use comparison::without_case;
pub(super) use nested::STRUCT_TO_SPREAD;
pub(super) use placement::{forbid_aggregates, forbid_calls, forbid_windows, has_aggregate};
use subquery::Quantifier;

impl Binder<'_> {
    pub(super) fn expr(&mut self, sql: &ast::Expr, scope: &Scope) -> Result<Typed> {
        use ast::Expr::*;
        match sql {
            Identifier(name) => self.path(&[name], scope),
            CompoundIdentifier(path) => self.path(&Vec::from_iter(path), scope),
            CompoundFieldAccess { root, access_chain } => self.access(root, access_chain, scope),
            Nested(inner) => self.expr(inner, scope),
            Value(value) => self.literal(value),
            TypedString(typed) => self.typed_literal(typed),
            Interval(interval) => self.interval(interval, scope),
            UnaryOp { op, expr } => self.unary(op, expr, scope),
            BinaryOp { left, op, right } => self.binary(left, op, right, scope),
            Cast { kind, expr, data_type, format: None } => self.cast(kind, expr, data_type, scope),
            Function(call) => self.function(call, scope),
            Case { case_token: _, end_token: _, operand, conditions, else_result } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref(), scope)
            }
            Subquery(query) => self.scalar_subquery(query, scope),
            Tuple(values) => self.row(values, scope),
            Struct { values, fields } if fields.is_empty() => self.row(values, scope),
            Dictionary(fields) => self.struct_literal(fields, scope),
            Map(ast::Map { entries }) => self.map_literal(entries, scope),
            Array(ast::Array { elem, named: _ }) => self.call_with("make_array", elem, scope),

            AtTimeZone { timestamp, time_zone } => {
                self.call_with("timezone", [&**time_zone, timestamp], scope)
            }
            Extract { field, syntax: _, expr } => self.extract(field, expr, scope),
            Ceil { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                self.call_with("ceil", [&**expr], scope)
            }
            Floor { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                self.call_with("floor", [&**expr], scope)
            }
            Position { expr, r#in } => self.call_with("strpos", [&**r#in, expr], scope),
            Substring { expr, substring_from, substring_for, special: _, shorthand: _ } => {
                self.substring(expr, substring_from.as_deref(), substring_for.as_deref(), scope)
            }
            Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    None | Some(TrimWhereField::Both) => "btrim",
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                };
                let characters =
                    trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                self.call_with(name, [&**expr].into_iter().chain(characters), scope)
            }
            Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                let arguments = [expr, overlay_what, overlay_from].into_iter().chain(overlay_for);
                self.call_with("overlay", arguments.map(|argument| &**argument), scope)
            }
            _ => self.test(sql, scope).map(boolean),
        }
    }

    /// The nodes that are TRUE, FALSE or NULL, and those that are refused.
    fn test(&mut self, sql: &ast::Expr, scope: &Scope) -> Result<Expr> {
        use ast::Expr::*;
        let not_if = |negated: &bool, test: Expr| if *negated { plan::not(test) } else { test };
        Ok(match sql {
            IsNull(value) => self.expr(value, scope)?.expr.is_null(),
            IsNotNull(value) => self.expr(value, scope)?.expr.is_not_null(),
            IsTrue(test) => self.condition(test, scope, "IS TRUE")?.is_true(),
            IsNotTrue(test) => self.condition(test, scope, "IS NOT TRUE")?.is_not_true(),
            IsFalse(test) => self.condition(test, scope, "IS FALSE")?.is_false(),
            IsNotFalse(test) => self.condition(test, scope, "IS NOT FALSE")?.is_not_false(),
            IsUnknown(test) => self.condition(test, scope, "IS UNKNOWN")?.is_null(),
            IsNotUnknown(test) => self.condition(test, scope, "IS NOT UNKNOWN")?.is_not_null(),
            IsDistinctFrom(left, right) => self.comparison(left, Operator::IsDistinctFrom, right, scope)?,
            IsNotDistinctFrom(left, right) => self.comparison(left, Operator::IsNotDistinctFrom, right, scope)?,
            Between { expr, negated, low, high } => not_if(negated, self.between(expr, low, high, scope)?),
            InList { expr, list, negated } => not_if(negated, self.in_list(expr, list, scope)?),
            InSubquery { expr, subquery, negated } => not_if(negated, self.any_row(expr, Operator::Eq, subquery, scope)?),
            InUnnest { expr, array_expr, negated } => {
                not_if(negated, self.any_element(expr, Operator::Eq, array_expr, scope)?)
            }
            AnyOp { left, compare_op, right, is_some: _ } => self.quantified(left, compare_op, Quantifier::Any, right, scope)?,
            AllOp { left, compare_op, right } => self.quantified(left, compare_op, Quantifier::All, right, scope)?,
            Exists { subquery, negated } => not_if(negated, self.exists(subquery, scope)?),
            Like { negated, any: false, expr, pattern, escape_char }
            | ILike { negated, any: false, expr, pattern, escape_char } => {
                let like = self.like(expr, pattern, escape_char.as_deref(), scope)?;
                Expr::Like(datafusion::logical_expr::Like { negated: *negated, case_insensitive: matches!(sql, ILike { .. }), ..like })
            }
            SimilarTo { negated, expr, pattern, escape_char } => {
                let like = self.like(expr, pattern, escape_char.as_deref(), scope)?;
                Expr::SimilarTo(datafusion::logical_expr::Like { negated: *negated, ..like })
            }
            Collate { .. } => return refuse("COLLATE, but for NOCASE in a comparison or in ORDER BY,"),
            Lambda(_) => return refuse("`->`, or a lambda outside a function that takes one,"),
            // The forms of these that are supported have been taken already.
            Like { .. } | ILike { .. } | Cast { .. } | Struct { .. } | Ceil { .. } | Floor { .. }
            | Identifier(_) | CompoundIdentifier(_) | CompoundFieldAccess { .. } | Nested(_)
            | Value(_) | TypedString(_) | Interval(_) | UnaryOp { .. } | BinaryOp { .. }
            | Function(_) | Case { .. } | Subquery(_) | Tuple(_) | Dictionary(_) | Map(_) | Array(_)
            | AtTimeZone { .. } | Extract { .. } | Position { .. } | Substring { .. } | Trim { .. }
            | Overlay { .. }
            // These are supported in no form, or only in other places.
            | JsonAccess { .. } | IsJson { .. } | IsNormalized { .. } | RLike { .. } | Convert { .. }
            | Prefixed { .. } | GroupingSets(_) | Cube(_) | Rollup(_) | Named { .. }
            | MatchAgainst { .. } | Wildcard(_) | QualifiedWildcard(..) | OuterJoin(_) | Prior(_)
            | MemberOf(_) => return refuse(quote(sql)),
        })
    }

    /// A value that must be a BOOLEAN, as the operand of `place`.
    pub(super) fn condition(
        &mut self,
        sql: &ast::Expr,
        scope: &Scope,
        place: &str,
    ) -> Result<Expr> {
        as_condition(self.expr(sql, scope)?, place)
    }

    /// A condition on one row at a time.
    pub(super) fn row_condition(
        &mut self,
        sql: &ast::Expr,
        scope: &Scope,
        clause: &str,
    ) -> Result<Expr> {
        let condition = self.condition(sql, scope, clause)?;
        forbid_calls(&condition, clause)?;
        Ok(condition)
    }

    fn exprs<'s>(
        &mut self,
        sql: impl IntoIterator<Item = &'s ast::Expr>,
        scope: &Scope,
    ) -> Result<Vec<Typed>> {
        sql.into_iter().map(|sql| self.expr(sql, scope)).collect()
    }

    fn call_with<'s>(
        &mut self,
        name: &str,
        arguments: impl IntoIterator<Item = &'s ast::Expr>,
        scope: &Scope,
    ) -> Result<Typed> {
        let arguments = self.exprs(arguments, scope)?;
        self.call(name, arguments)
    }

    fn cast(
        &mut self,
        kind: &CastKind,
        value: &ast::Expr,
        to: &ast::DataType,
        scope: &Scope,
    ) -> Result<Typed> {
        let value = self.expr(value, scope)?;
        let to = cast_target(&value, to)?;
        match kind {
            CastKind::Cast | CastKind::DoubleColon => cast(value, &to),
            CastKind::TryCast | CastKind::SafeCast => try_cast(value, &to),
        }
    }

    fn extract(
        &mut self,
        field: &DateTimeField,
        value: &ast::Expr,
        scope: &Scope,
    ) -> Result<Typed> {
        let field = match field {
            DateTimeField::Custom(name) => name.value.to_lowercase(),
            field => field.to_string().to_lowercase(),
        };
        let value = self.expr(value, scope)?;
        self.call("date_part", vec![Typed::literal(field), value])
    }

    fn substring(
        &mut self,
        text: &ast::Expr,
        start: Option<&ast::Expr>,
        length: Option<&ast::Expr>,
        scope: &Scope,
    ) -> Result<Typed> {
        let mut arguments = self.exprs([text].into_iter().chain(start).chain(length), scope)?;
        if start.is_none() && length.is_some() {
            arguments.insert(1, Typed::literal(1_i64));
        }
        self.call("substr", arguments)
    }
}

fn as_condition(value: Typed, place: &str) -> Result<Expr> {
    match plain(&value.data_type) {
        DataType::Boolean | DataType::Null => {}
        _ if untyped_text(&value).is_some() => {}
        other => return plan_err!("{place} needs a BOOLEAN, not {}", type_name(other)),
    }
    Ok(cast(value, &DataType::Boolean)?.expr)
}
