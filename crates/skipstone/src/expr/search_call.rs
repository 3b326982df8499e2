//! Calls of the full-text functions.

use std::sync::Arc;

use datafusion::physical_expr::ScalarFunctionExpr;
use skipstone_functions::{SearchFunction, SearchKind};
use skipstone_text::Matcher;

use super::ExprRef;

/// One whose query is prepared.
pub(crate) struct SearchCall<'a> {
    pub(crate) kind: SearchKind,
    pub(crate) text: &'a ExprRef,
    pub(crate) matcher: &'a Arc<Matcher>,
}

impl<'a> SearchCall<'a> {
    pub(crate) fn of(expr: &'a ExprRef) -> Option<Self> {
        let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
        let function = SearchFunction::of(call.fun())?;
        Some(Self {
            kind: function.kind,
            text: call.args().first()?,
            matcher: function.matcher.as_ref()?,
        })
    }
}
