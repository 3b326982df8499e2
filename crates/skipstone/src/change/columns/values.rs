//! Where the values of new columns come from: SQL, a function, a reader or a join.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::{Field, SchemaRef};
use datafusion::logical_expr::JoinType;
use skipstone_json::{is_json, json_field};
use skipstone_sql::{Output, ast, parse_expression};
use skipstone_table::{FieldPath, Rows};

use super::compute::{Function, Once, calling, invalid, zipping};
use super::fill::Compute;
use super::{Alteration, ColumnPlan, Fill, Workers};
use crate::batches::Batches;
use crate::change::keyed_merge::{SOURCE, are_equal};
use crate::change::target::new_value;
use crate::error::from_datafusion;
use crate::planner::{StoredRows, TABLE, field};
use crate::scan::{is_address, mentions_address};
use crate::{Progress, Result};

/// The values of some new columns.
pub struct ColumnValues(Source);

enum Source {
    Sql(Vec<(String, String)>),
    Function { reads: Option<Vec<String>>, schema: SchemaRef, function: Function },
    Reader(Arc<Once>),
    Join { keys: [String; 2], source: Once, stored: OnceLock<Arc<StoredRows>> },
}

/// How to fill columns.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct FillOptions {
    /// Lets a column that the table has take new values. It keeps its type.
    pub replace: bool,
    /// How many rows a function is given at a time.
    pub batch_size: Option<NonZeroUsize>,
    /// The bytes that a join or a sort may hold before it spills.
    pub memory_limit: Option<u64>,
    /// Hears how many rows are read.
    pub progress: Progress,
    /// What `now()` gives, which all workers must agree on.
    #[doc(hidden)]
    pub now: Option<std::time::SystemTime>,
    #[doc(hidden)]
    pub workers: Option<Workers>,
}

impl ColumnValues {
    /// Each column has a name, and the SQL of its values. A constant writes no data.
    pub fn sql(columns: &[(&str, &str)]) -> Self {
        Self(Source::Sql(columns.iter().map(|&(name, sql)| (name.into(), sql.into())).collect()))
    }

    /// `function` is given batches of the columns that it `reads`, or else of all, and returns as
    /// many rows of `schema`. It may block.
    pub fn function(
        reads: Option<&[&str]>,
        schema: SchemaRef,
        function: impl Fn(&RecordBatch) -> Result<RecordBatch> + Send + Sync + 'static,
    ) -> Self {
        let reads = reads.map(|names| names.iter().map(|&name| name.into()).collect());
        Self(Source::Function { reads, schema, function: Arc::new(function) })
    }

    /// `reader` has one row for each of the table's, in table order.
    pub fn reader(reader: impl RecordBatchReader + Send + 'static) -> Self {
        Self(Source::Reader(Arc::new(Once::new(reader))))
    }

    /// Each row takes the other columns of the row of `source` whose `right_on` equals its
    /// `left_on`. They are NULL if there is none, and several are an error.
    pub fn join(
        source: impl RecordBatchReader + Send + 'static,
        left_on: &str,
        right_on: &str,
    ) -> Self {
        let keys = [left_on.into(), right_on.into()];
        Self(Source::Join { keys, source: Once::new(source), stored: OnceLock::new() })
    }

    /// The SQL in it.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        let columns = if let Source::Sql(columns) = &self.0 { &columns[..] } else { &[] };
        columns.iter().map(|(_, sql)| sql.as_str())
    }

    /// Whether they go by position or address, and so mean something else in another version.
    pub(crate) fn are_by_position(&self) -> bool {
        match &self.0 {
            Source::Sql(_) => self.texts().any(mentions_address),
            Source::Function { reads, .. } => reads.iter().flatten().any(|name| is_address(name)),
            Source::Reader(_) => true,
            Source::Join { keys: [left_on, _], .. } => is_address(left_on),
        }
    }

    pub(crate) async fn plan(
        &self,
        mut alteration: Alteration<'_>,
        options: &FillOptions,
    ) -> Result<ColumnPlan> {
        let (fields, fill) = match &self.0 {
            Source::Sql(columns) => return from_sql(alteration, columns, options.replace),
            Source::Function { reads, schema, function } => {
                let compute = calling(function.clone(), schema.clone(), options.batch_size);
                (fields_of(schema), reading(&mut alteration, reads.as_deref(), compute)?)
            }
            Source::Reader(reader) => {
                let fill = reading(&mut alteration, Some(&[]), zipping(reader.clone()))?;
                (fields_of(&reader.schema), fill.by_position())
            }
            Source::Join { keys, source, stored } => {
                let rows = match stored.get() {
                    Some(rows) => rows.clone(),
                    None => {
                        let rows = Batches::from_blocking(source.schema.clone(), source.take());
                        alteration.planner.store(rows).await?
                    }
                };
                let mut fields = fields_of(&source.schema);
                fields.retain(|field| *field.name() != keys[1]);
                (fields, joining(&mut alteration, stored.get_or_init(|| rows), keys)?)
            }
        };
        let names = Vec::from_iter(fields.iter().map(|field| field.name().clone()));
        require_distinct(&names)?;
        for field in &fields {
            alteration.make_room(field, options.replace)?;
        }
        alteration.finish_with(&names, Some(fill))
    }
}

fn fields_of(schema: &SchemaRef) -> Vec<Field> {
    schema.fields().iter().map(|field| Field::clone(field)).collect()
}

fn require_distinct(names: &[String]) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match names.iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(invalid(format_args!("two new columns are named `{name}`"))),
        None if names.is_empty() => Err(invalid("there is no column to add")),
        None => Ok(()),
    }
}

fn from_sql(
    mut alteration: Alteration,
    columns: &[(String, String)],
    replaces: bool,
) -> Result<ColumnPlan> {
    for (name, sql) in columns {
        let sql = parse_expression(sql).map_err(from_datafusion)?;
        let value =
            new_value(&mut alteration.binder, &sql, &alteration.rows).map_err(from_datafusion)?;
        let mut field = Field::new(name, value.data_type.clone(), true);
        let mut columns = alteration.table.schema().fields().iter().zip(alteration.rows.outputs());
        let copies_json = columns.any(|(it, output)| is_json(it) && output.value == value);
        if copies_json || matches!(sql, ast::Expr::Cast { data_type: ast::DataType::JSON, .. }) {
            field = json_field(field);
        }
        let field = alteration.make_room(&field, replaces)?;
        alteration.fill(&field, value)?;
    }
    alteration.finish()
}

/// Gives `compute` the columns `names`, or else all.
fn reading(
    alteration: &mut Alteration,
    names: Option<&[String]>,
    compute: Compute,
) -> Result<Fill> {
    let Alteration { planner, binder, rows, table, .. } = alteration;
    let mut outputs = rows.outputs();
    if let Some(names) = names {
        let all = std::mem::take(&mut outputs);
        for name in names {
            let value = field(binder, table.schema(), &all, name);
            outputs.push(Output { name: name.clone(), value: value.map_err(from_datafusion)? });
        }
        outputs.extend(all.last().cloned());
    }
    Fill::new(planner, binder, rows, outputs, compute).map_err(from_datafusion)
}

fn joining(
    alteration: &mut Alteration,
    source: &Arc<StoredRows>,
    [left_on, right_on]: &[String; 2],
) -> Result<Fill> {
    let Alteration { planner, binder, rows, table, .. } = alteration;
    let schema = datafusion::logical_expr::TableSource::schema(&**source);
    if !is_address(left_on) {
        FieldPath::find(table.schema(), left_on)?;
    }
    FieldPath::find(&schema, right_on)
        .map_err(|error| error.context("the source lacks its key"))?;
    let mut plan = || {
        let new_rows = binder.scan(SOURCE, source.clone())?;
        let mut outputs = new_rows.outputs();
        outputs.retain(|output| output.name != *right_on);
        outputs.extend(rows.outputs().pop());
        let on = are_equal([TABLE, left_on], [SOURCE, right_on]);
        // The source is on the left, so that its keys narrow the scan of the table.
        let pairs = binder.join_on(new_rows, rows.clone(), JoinType::Inner, &on)?;
        let compute = Arc::new(|batches: Batches| Box::new(batches.blocking()) as Rows);
        Fill::new(planner, binder, &pairs, outputs, compute)
    };
    plan().map_err(from_datafusion)
}

impl fmt::Debug for ColumnValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ColumnValues").finish_non_exhaustive()
    }
}

impl fmt::Debug for FillOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FillOptions").field("replace", &self.replace).finish_non_exhaustive()
    }
}
