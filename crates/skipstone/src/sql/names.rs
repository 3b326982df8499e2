//! Finding the column that a user means.

use std::collections::HashMap;
use std::ops::ControlFlow;

use arrow::datatypes::Schema;
use datafusion::common::Column;
use datafusion::functions::core::expr_fn::get_field;
use datafusion::logical_expr::Expr;
use datafusion::sql::sqlparser::ast::{self, Ident, SelectItem, VisitMut, VisitorMut};
use skipstone_table::FieldPath;

use crate::Result;

/// The values of what [`FieldPath::find`] finds.
pub(crate) fn field_expr(schema: &Schema, name: &str) -> Result<Expr> {
    let path = FieldPath::find(schema, name)?;
    let column = Expr::Column(Column::new(Some(super::TABLE), schema.field(path.column).name()));
    Ok(path
        .fields(schema)
        .skip(1)
        .fold(column, |parent, field| get_field(parent, field.name().as_str())))
}

/// Names with capitals, by their lower case. SQL folds a name without quotes to that, so a query
/// that fails is tried again with these spellings.
pub(super) struct Spellings {
    /// `None` where the lower case is itself a name, or fits several.
    names: HashMap<String, Option<String>>,
    changed: bool,
}

impl Spellings {
    pub(super) fn of<'a>(schemas: impl Iterator<Item = &'a Schema>) -> Self {
        let mut names = HashMap::new();
        for field in schemas.flat_map(Schema::flattened_fields) {
            let (name, folded) = (field.name(), field.name().to_ascii_lowercase());
            let spelling = Some(name.clone()).filter(|name| *name != folded);
            let known = names.entry(folded).or_insert(spelling);
            known.take_if(|known| known != name);
        }
        Self { names, changed: false }
    }

    /// Says whether anything changed.
    pub(super) fn respell(mut self, node: &mut impl VisitMut) -> bool {
        let _ = node.visit(&mut self);
        self.changed
    }

    fn name(&mut self, ident: &mut Ident) {
        if ident.quote_style.is_none()
            && let Some(Some(name)) = self.names.get(&ident.value.to_ascii_lowercase())
        {
            *ident = Ident::with_quote('"', name);
            self.changed = true;
        }
    }
}

impl VisitorMut for Spellings {
    type Break = ();

    fn pre_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<()> {
        match expr {
            ast::Expr::Identifier(ident) => self.name(ident),
            ast::Expr::CompoundIdentifier(idents) => {
                idents
                    .iter_mut()
                    .filter(|ident| ident.value != super::TABLE)
                    .for_each(|ident| self.name(ident));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    /// An alias is respelled with the names that refer to it.
    fn pre_visit_select(&mut self, select: &mut ast::Select) -> ControlFlow<()> {
        for item in &mut select.projection {
            if let SelectItem::ExprWithAlias { alias, .. } = item {
                self.name(alias);
            }
        }
        ControlFlow::Continue(())
    }
}

/// `name` as SQL that means exactly it.
pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
