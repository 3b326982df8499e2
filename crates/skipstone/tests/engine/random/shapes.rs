//! Random aggregates, groups, pages, orders and joins, and how each is held against the reference.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{DataType, Float64Type};
use rand::prelude::*;
use skipstone::Dataset;

use super::filters::Filters;
use super::values::Family;
use crate::support::{Reference, ids, rows, show};

pub enum Shape {
    /// The rows are fixed, in any order.
    Rows(String),
    /// One row of floats, right to rounding.
    Averages(String),
    /// The ids of a query that is read in pages of a size, and its ORDER BY if it has one.
    Pages { filter: String, order: Option<String>, size: usize },
}

impl Shape {
    pub fn draw(filters: &mut Filters) -> Self {
        let filter = if filters.rng.random_bool(0.25) { "true".into() } else { filters.filter(1) };
        let filter = match filters.rng.random_range(0..3) {
            0 => format!("id >= {}", filters.rng.random_range(0..20)),
            _ => filter,
        };
        let size = filters.rng.random_range(1..30);
        match filters.rng.random_range(0..12) {
            0..3 => Self::Rows(format!("SELECT {} FROM t WHERE {filter}", calls(filters))),
            3 | 4 => {
                let keys: Vec<_> = (0..filters.rng.random_range(1..3))
                    .map(|nth| format!("{} AS k{nth}", key(filters)))
                    .collect();
                Self::Rows(match filters.rng.random_bool(0.2) {
                    true => format!("SELECT DISTINCT {} FROM t WHERE {filter}", keys.join(", ")),
                    false => format!(
                        "SELECT {}, {} FROM t WHERE {filter} GROUP BY ALL",
                        keys.join(", "),
                        calls(filters)
                    ),
                })
            }
            5 => {
                let small = filters.fields.iter().find(|(_, kind)| {
                    kind.family == Family::Integer && kind.data_type.primitive_width() < Some(8)
                });
                let name = small
                    .filter(|(_, kind)| kind.data_type.is_integer())
                    .map_or("id", |(name, _)| name);
                Self::Averages(format!(
                    "SELECT avg({name}), avg(id + 0), sum(id * 5e-1) FROM t WHERE {filter}"
                ))
            }
            6 => Self::Pages { filter, order: None, size },
            7..10 => {
                let mut order = Vec::new();
                for _ in 0..filters.rng.random_range(1..3) {
                    let way = ["ASC", "DESC", "ASC NULLS FIRST", "DESC NULLS LAST"]
                        .choose(filters.rng)
                        .unwrap();
                    order.push(format!("{} {way}", key(filters)));
                }
                Self::Pages { filter, order: Some(order.join(", ")), size }
            }
            _ => {
                let (name, _) = filters.fields.choose(filters.rng).unwrap();
                let few = format!(
                    "(SELECT id AS i, {name} AS k FROM t WHERE {filter} ORDER BY id LIMIT {})",
                    size % 6 + 1
                );
                Self::Rows(match filters.rng.random_range(0..7) {
                    0 => format!("SELECT id FROM t WHERE {name} IN (SELECT k FROM {few})"),
                    1 => format!("SELECT id FROM t WHERE {name} NOT IN (SELECT k FROM {few})"),
                    2 => format!("SELECT id FROM t WHERE {name} >= (SELECT max(k) FROM {few})"),
                    3 => {
                        format!("SELECT id, i FROM {few} JOIN t ON (k IS NOT DISTINCT FROM {name})")
                    }
                    _ => {
                        let join = ["JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
                            .choose(filters.rng)
                            .unwrap();
                        format!("SELECT id, i FROM {few} {join} t ON k = {name}")
                    }
                })
            }
        }
    }

    /// Says whether the reference could run it.
    pub async fn check(&self, table: &Dataset, reference: &Reference) -> Result<bool, String> {
        let run = async |sql: &str| {
            table.sql(sql).to_table().await.map_err(|error| format!("{sql}\n  {error}"))
        };
        match self {
            Self::Rows(sql) | Self::Averages(sql) => {
                let Ok(expected) = reference.run(sql).await else { return Ok(false) };
                let found = run(sql).await?;
                let agree = if matches!(self, Self::Rows(_)) {
                    rows(&found) == rows(&expected)
                } else {
                    close(&found, &expected)
                };
                agree
                    .then_some(true)
                    .ok_or_else(|| format!("{sql}\n{}\n{}", show(&found), show(&expected)))
            }
            Self::Pages { filter, order, size } => {
                let Ok(all) = reference.run(&format!("SELECT id FROM t WHERE {filter}")).await
                else {
                    return Ok(false);
                };
                let ordered =
                    order.as_ref().map(|order| format!("ORDER BY {order}")).unwrap_or_default();
                let sql = format!("SELECT id FROM t WHERE {filter} {ordered}");
                let Ok(sorted) = reference
                    .run(&format!("{sql}{}", if order.is_some() { ", id" } else { "" }))
                    .await
                else {
                    return Ok(false);
                };
                let (mut all, sorted, mut seen) = (ids(&all), ids(&sorted), Vec::new());
                for offset in (0..=all.len()).step_by(*size) {
                    let sql = format!("{sql} LIMIT {size} OFFSET {offset}");
                    let mut page = ids(&run(&sql).await?);
                    let mut expected = sorted[offset..all.len().min(offset + size)].to_vec();
                    // Ties go to the lower address, which is the lower id.
                    page.sort_unstable();
                    expected.sort_unstable();
                    if page.len() != expected.len() || order.is_some() && page != expected {
                        return Err(format!("{sql}\n  {page:?} are not {expected:?}"));
                    }
                    seen.extend(page);
                }
                seen.sort_unstable();
                all.sort_unstable();
                (seen == all)
                    .then_some(true)
                    .ok_or_else(|| format!("pages of {size} of {sql} give {seen:?}"))
            }
        }
    }
}

fn key(filters: &mut Filters) -> String {
    let (name, kind) = filters.fields.choose(filters.rng).unwrap();
    match filters.rng.random_range(0..8) {
        0 => format!("id / {}", filters.rng.random_range(1..20)),
        1 => filters.expression(name, kind, 1),
        _ => (*name).into(),
    }
}

fn calls(filters: &mut Filters) -> String {
    let count = filters.rng.random_range(1..5);
    let call = |nth| {
        let (name, kind) = filters.fields.choose(filters.rng).unwrap();
        let is_exact = matches!(kind.family, Family::Integer | Family::Decimal);
        let call = match filters.rng.random_range(0..12) {
            0 => "count(*)".into(),
            1 => format!("count({name})"),
            2 | 3 if is_exact => format!("sum({name})"),
            4 if kind.family == Family::Decimal => format!("avg({name})"),
            2..5 => "sum(id)".into(),
            5 => format!("count(DISTINCT {name})"),
            6 => format!("max(id) FILTER (WHERE {name} IS NOT NULL)"),
            7 => "bit_xor(id)".into(),
            8 | 9 => format!("min({name})"),
            _ => format!("max({name})"),
        };
        format!("{call} AS v{nth}")
    };
    (0..count).map(call).collect::<Vec<_>>().join(", ")
}

fn close(found: &[RecordBatch], expected: &[RecordBatch]) -> bool {
    found[0].columns().iter().zip(expected[0].columns()).all(|(ours, theirs)| {
        assert_eq!(*ours.data_type(), DataType::Float64);
        let [ours, theirs] = [ours, theirs]
            .map(|values| values.as_primitive::<Float64Type>().iter().next().flatten());
        ours == theirs
            || ours.zip(theirs).is_some_and(|(ours, theirs)| (ours - theirs).abs() < 1e-6)
    })
}
