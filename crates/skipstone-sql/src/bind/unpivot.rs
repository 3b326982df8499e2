//! UNPIVOT: a row for each of some columns.

use std::collections::HashSet;

use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::ast::{Expr, ExprWithAlias, Ident, SelectItem};
use skipstone_exact::Typed;

use super::{Binder, Output, Relation, identifier};
use crate::error::{quote, refuse};
use crate::types::unify;

impl Binder<'_> {
    /// `rows UNPIVOT (value FOR name IN (columns))`.
    pub(super) fn standard_unpivot(
        &mut self,
        rows: Relation,
        columns: &[ExprWithAlias],
        name: &Ident,
        value: &Expr,
        keeps_nulls: bool,
    ) -> Result<Relation> {
        let item = |ExprWithAlias { expr, alias }: &ExprWithAlias| match alias.clone() {
            Some(alias) => SelectItem::ExprWithAlias { expr: expr.clone(), alias },
            None => SelectItem::UnnamedExpr(expr.clone()),
        };
        let items = Vec::from_iter(columns.iter().map(item));
        self.unpivot(rows, &items, &Expr::Identifier(name.clone()), value, keeps_nulls)
    }

    /// The names and values of `items` go to two new columns.
    pub(super) fn unpivot(
        &mut self,
        rows: Relation,
        items: &[SelectItem],
        name: &Expr,
        value: &Expr,
        keeps_nulls: bool,
    ) -> Result<Relation> {
        let folded = self.row_outputs(items, &rows)?;
        if folded.is_empty() {
            return plan_err!("UNPIVOT needs ON, and the columns that become rows");
        }
        let used: HashSet<_> = folded.iter().flat_map(|it| it.value.expr.column_refs()).collect();
        let kept = rows.visible().filter(|it| !used.contains(&it.column));
        let mut outputs = Vec::from_iter(kept.map(|column| column.output()));
        let (names, values): (Vec<_>, Vec<_>) =
            folded.into_iter().map(|it| (Typed::literal(it.name), it.value)).unzip();
        for (new, values) in [(name, names), (value, unify(values, "UNPIVOT")?)] {
            let Expr::Identifier(new) = new else {
                return refuse(format_args!("{} as a new column of UNPIVOT", quote(new)));
            };
            let list = self.call("make_array", values)?;
            outputs.push(Output { name: identifier(new), value: self.call("unnest", vec![list])? });
        }
        let rows = self.computed(&rows, outputs, "unpivot")?;
        match rows.columns.last().filter(|_| !keeps_nulls).map(|value| value.value().expr) {
            Some(value) => self.filter_by(rows, value.is_not_null()),
            None => Ok(rows),
        }
    }
}
