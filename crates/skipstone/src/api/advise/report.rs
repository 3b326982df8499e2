//! The advice, as data and as text.

use std::fmt::{self, Display};

use serde::Serialize;

use super::choose::Action;
use super::workload::Measured;
use crate::Dataset;
use crate::filter::Server;
use crate::wording::{counted, escape, grouped, shortened};

/// What some queries read, and what would make that less. It displays as text, and serialises as
/// one object. The rows that a query *reads* are its `rows_live` less its `rows_skipped`.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// The rows of the table.
    pub rows_live: u64,
    /// The rows that the queries read now, together.
    pub rows_read: u64,
    /// What to do, in order. It is empty if nothing would gain enough.
    pub steps: Vec<Step>,
    queries: Vec<QueryReport>,
}

/// One change that is advised.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// `sort` or `cluster` for a compaction, or else the kind of index to create.
    pub kind: String,
    /// The columns of the order, or the keys of the index.
    pub columns: Vec<String>,
    /// The command that does it, for a POSIX shell.
    pub command: String,
    /// About how many rows the queries would read after this step and those before it.
    pub estimated_rows_read: u64,
    /// How many times fewer that is than now.
    pub estimated_gain: f64,
    /// Whether its gain is that a column is not read, which the counts of rows do not show.
    #[serde(skip)]
    spares_column: bool,
}

#[derive(Debug, Clone, Serialize)]
struct QueryReport {
    sql: String,
    rows_read: u64,
    /// After all steps.
    estimated_rows_read: u64,
}

impl Advice {
    pub(super) fn new(
        dataset: &Dataset,
        queries: Vec<Measured>,
        steps: Vec<(Action, Vec<u64>)>,
        has_adopted_files: bool,
    ) -> Self {
        let rows_read = queries.iter().map(|query| query.rows_read).sum::<u64>();
        let report = |(nth, Measured { sql, rows_read, .. })| QueryReport {
            sql,
            rows_read,
            estimated_rows_read: steps
                .last()
                .map_or(rows_read, |(_, rows): &(_, Vec<_>)| rows[nth]),
        };
        let queries = queries.into_iter().enumerate().map(report).collect();
        let table = word(dataset.table.store().uri());
        let step = |(action, rows): (Action, Vec<u64>)| {
            let compact = |kind, columns: Vec<String>| {
                let copy = if has_adopted_files { " --copy-adopted" } else { "" };
                let command =
                    format!("compact {table} --{kind}-by={}{copy}", word(&columns.join(",")));
                (kind, command, columns)
            };
            let spares_column = matches!(action, Action::Supply(_));
            let (kind, command, columns) = match action {
                Action::Sort(columns) => compact("sort", columns),
                Action::Cluster(columns) => compact("cluster", columns),
                Action::Index(Server { keys, kind }) | Action::Supply(Server { keys, kind }) => {
                    let kind = kind.name();
                    let end = if keys.iter().any(|key| key.starts_with('-')) { " --" } else { "" };
                    let words = Vec::from_iter(keys.iter().map(|key| word(key))).join(" ");
                    (kind, format!("index create {table} --type {kind}{end} {words}"), keys)
                }
            };
            let estimated_rows_read = rows.iter().sum::<u64>();
            Step {
                kind: kind.into(),
                columns,
                command: format!("skipstone {command}"),
                estimated_rows_read,
                estimated_gain: rows_read as f64 / estimated_rows_read.max(1) as f64,
                spares_column,
            }
        };
        let steps = steps.into_iter().map(step).collect();
        Self { rows_live: dataset.table.rows(), rows_read, steps, queries }
    }
}

/// `text` as one word of a shell.
fn word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./:,=@+".contains(c)) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

impl Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "The table has {}.\n", counted(self.rows_live, "row"))?;
        writeln!(f, "{:>13}  {:>13}  query", "rows read", "after advice")?;
        for QueryReport { sql, rows_read, estimated_rows_read } in &self.queries {
            let lines = sql.lines().filter(|line| !line.trim_start().starts_with("--"));
            let sql = lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
            let [now, after] = [*rows_read, *estimated_rows_read].map(grouped);
            writeln!(f, "{now:>13}  {after:>13}  {}", shortened(&escape(&sql), 90))?;
        }
        if self.steps.is_empty() {
            return writeln!(
                f,
                "\nNo order or index on the filters' columns would save much. The keys of joins are not tried."
            );
        }
        writeln!(f, "\nThey read {} now. Run these in order:", counted(self.rows_read, "row"))?;
        for Step { command, estimated_rows_read, estimated_gain, spares_column, .. } in &self.steps
        {
            let rows = counted(*estimated_rows_read, "row");
            let gain = match estimated_gain {
                _ if *spares_column => "whose values come from the index".into(),
                ..1.0 => "which the next steps make up for".into(),
                gain => format!("a gain of {gain:.1}"),
            };
            writeln!(f, "\n  {}\n  # then about {rows}, {gain}", escape(command))?;
        }
        Ok(())
    }
}
