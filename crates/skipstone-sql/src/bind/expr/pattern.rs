//! LIKE and SIMILAR TO.

use arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::Like;
use datafusion::sql::sqlparser::ast;
use skipstone_exact::{Typed, cast};

use crate::bind::Binder;
use crate::bind::scope::Scope;
use crate::error::refuse;
use crate::types::{plain, type_name};

impl Binder<'_> {
    pub(super) fn like(
        &mut self,
        text: &ast::Expr,
        pattern: &ast::Expr,
        escape: Option<&ast::Expr>,
        scope: &Scope,
    ) -> Result<Like> {
        let text = self.expr(text, scope)?;
        let mut pattern = self.expr(pattern, scope)?;
        if let Some(escape) = escape {
            let escape = self.constant(escape, &DataType::Utf8, "ESCAPE")?;
            let escape = escape.try_as_str().flatten().filter(|escape| escape.chars().count() <= 1);
            let Some(escape) = escape else {
                return plan_err!("ESCAPE needs one character, or none");
            };
            if escape != "\\" {
                pattern = self.fold(pattern);
                match pattern.expr.as_literal().and_then(|pattern| pattern.try_as_str()) {
                    Some(Some(own)) => {
                        pattern = Typed::literal(with_backslashes(own, escape.chars().next())?)
                    }
                    _ if pattern.expr.as_literal().is_some() => {}
                    _ => return refuse("ESCAPE with a pattern that is not a constant"),
                }
            }
        }
        like(text, pattern)
    }
}

pub(super) fn like(text: Typed, pattern: Typed) -> Result<Like> {
    for operand in [plain(&text.data_type), plain(&pattern.data_type)] {
        if !operand.is_string() && !operand.is_binary() && !operand.is_null() {
            return plan_err!(
                "a pattern is matched as text, not as {}; add a CAST",
                type_name(operand)
            );
        }
    }
    let text = with_utf8_entries(as_text(text)?)?;
    let pattern = cast(as_text(pattern)?, plain(&text.data_type))?;
    Ok(Like::new(false, Box::new(text.expr), Box::new(pattern.expr), None, false))
}

/// DataFusion matches a dictionary only if its entries are `Utf8`, and pandas gives `LargeUtf8`.
fn with_utf8_entries(text: Typed) -> Result<Typed> {
    match text.data_type.clone() {
        DataType::Dictionary(keys, _) => {
            cast(text, &DataType::Dictionary(keys, DataType::Utf8.into()))
        }
        _ => Ok(text),
    }
}

/// A blob is matched by its own bytes, which SQL's cast would escape.
fn as_text(value: Typed) -> Result<Typed> {
    let data_type = DataType::Utf8;
    match plain(&value.data_type) {
        DataType::Null => cast(value, &data_type),
        text if text.is_string() => Ok(value),
        _ => Ok(Typed {
            expr: datafusion::logical_expr::cast(value.expr, data_type.clone()),
            data_type,
        }),
    }
}

/// The same pattern with a backslash for its escape, which is the only one that Arrow knows.
fn with_backslashes(pattern: &str, escape: Option<char>) -> Result<String> {
    let mut rewritten = String::new();
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        let is_escape = Some(letter) == escape;
        let Some(letter) = (if is_escape { letters.next() } else { Some(letter) }) else {
            return plan_err!("a pattern cannot end with its escape character");
        };
        if letter == '\\' || is_escape && "%_|*+?{}()[]".contains(letter) {
            rewritten.push('\\');
        }
        rewritten.push(letter);
    }
    Ok(rewritten)
}
