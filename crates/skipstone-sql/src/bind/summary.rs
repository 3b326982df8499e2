//! SUMMARIZE, and DESCRIBE as a subquery: a row about each column.

use datafusion::common::{ExprSchema, Result};
use datafusion::sql::sqlparser::ast::{Ident, SelectItem};
use skipstone_exact::Typed;

use super::select::Clauses;
use super::{Binder, Relation};
use crate::parse_expression;
use crate::types::{plain, type_name};

/// Which columns have a statistic.
#[derive(Clone, Copy, PartialEq)]
enum Of {
    All,
    Flat,
    Numbers,
}

/// The name of each, and its SQL for the column `@`.
const STATISTICS: [(&str, Of, &str); 10] = [
    ("min", Of::Flat, "CAST(min(@) AS VARCHAR)"),
    ("max", Of::Flat, "CAST(max(@) AS VARCHAR)"),
    ("approx_unique", Of::Flat, "approx_count_distinct(CAST(@ AS VARCHAR))"),
    ("avg", Of::Numbers, "avg(CAST(@ AS DOUBLE))"),
    ("std", Of::Numbers, "stddev(CAST(@ AS DOUBLE))"),
    ("q25", Of::Numbers, "approx_quantile(@, 0.25)"),
    ("q50", Of::Numbers, "approx_quantile(@, 0.5)"),
    ("q75", Of::Numbers, "approx_quantile(@, 0.75)"),
    ("count", Of::All, "count(*)"),
    ("null_percentage", Of::All, "round(1e2 * count_if(@ IS NULL) / nullif(count(*), 0), 2)"),
];

impl Binder<'_> {
    pub(super) fn description(&mut self, rows: &Relation) -> Result<Relation> {
        let mut lists = [const { Vec::new() }; 3];
        for column in rows.visible() {
            let is_nullable = rows.plan.schema().field_from_column(&column.column)?.is_nullable();
            lists[0].push(Typed::literal(column.name.clone()));
            lists[1].push(Typed::literal(column.data_type.to_string()));
            lists[2].push(Typed::literal(if is_nullable { "YES" } else { "NO" }));
        }
        let lists =
            lists.into_iter().map(|texts| self.call("make_array", texts)).collect::<Result<_>>()?;
        let mut rows = self.elements(lists, false)?;
        for (column, name) in
            rows.columns.iter_mut().zip(["column_name", "data_type", "is_nullable"])
        {
            column.name = name.into();
        }
        Ok(rows)
    }

    /// From one pass over the `rows`.
    pub(super) fn summary(&mut self, rows: Relation) -> Result<Relation> {
        let mut columns = Vec::from_iter(rows.visible().cloned());
        let text = |text: &str| format!("'{}'", text.replace('\'', "''"));
        let mut lists = vec![
            ("column_name", Vec::from_iter(columns.iter().map(|it| text(&it.name)))),
            (
                "column_type",
                Vec::from_iter(columns.iter().map(|it| text(&type_name(&it.data_type)))),
            ),
        ];
        // Two may share a name.
        for (nth, column) in columns.iter_mut().enumerate() {
            column.name = format!("c{nth}");
        }
        for (name, of, sql) in STATISTICS {
            let values = columns.iter().map(|column| {
                let data_type = plain(&column.data_type);
                let applies = match of {
                    Of::All => true,
                    Of::Flat => !data_type.is_nested() && !data_type.is_null(),
                    Of::Numbers => data_type.is_numeric(),
                };
                if applies { sql.replace('@', &column.name) } else { "NULL".into() }
            });
            lists.push((name, values.collect()));
        }
        let mut items = Vec::new();
        for (name, values) in lists {
            let expr = parse_expression(&format!("unnest([{}])", values.join(", ")))?;
            items.push(SelectItem::ExprWithAlias { expr, alias: Ident::new(name) });
        }
        let clauses = Clauses { items: Some(&items), ..Clauses::default() };
        self.select_from(Relation::new(rows.plan, columns), clauses, None)
    }
}
