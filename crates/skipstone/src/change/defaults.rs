//! DEFAULT: the value of a column in new rows that have none for it.

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_plan::PhysicalExpr;
use skipstone_files::paths::constant;
use skipstone_sql::{Binder, Relation, Typed, ast, parse_expression};
use skipstone_table::{ColumnDefault, Fit, Rows, SchemaMode, Table, convert};

use super::target::stored_as;
use crate::error::from_datafusion;
use crate::planner::{Database, Planner, Session};

/// The value of `DEFAULT sql` for `field`, and what the table stores of it unless that is NULL.
pub(super) fn declare(
    planner: &Planner,
    binder: &mut Binder,
    sql: &ast::Expr,
    field: &Field,
) -> Result<(Typed, Option<ColumnDefault>)> {
    use ast::Expr::{Exists, Function, Identifier, InSubquery, Subquery, Value};
    let name = field.name();
    if has_part(sql, |part| matches!(part, Subquery(_) | InSubquery { .. } | Exists { .. })) {
        return plan_err!("the DEFAULT of `{name}` cannot have a subquery");
    }
    let value = stored_as(binder.value(sql, &Relation::one_row())?, field)?;
    let value = binder.fold(value);
    // Folding leaves alone what fails, and that must not wait for the first new row.
    if value.expr.as_literal().is_none() {
        let one_row = RecordBatchOptions::new().with_row_count(Some(1));
        let row = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), vec![], &one_row)?;
        compiled(planner, value.clone())?.evaluate(&row)?;
    }
    // `now()` is a literal by now, and must be another in the next statement.
    let may_vary = has_part(sql, |part| matches!(part, Function(_) | Identifier(_)));
    let literal = value.expr.as_literal().filter(|_| !may_vary);
    if literal.is_some_and(ScalarValue::is_null) {
        return Ok((value, None));
    }
    let default = ColumnDefault { sql: sql.to_string(), constant: literal.and_then(as_text) };
    let is_parameter = |part: &ast::Expr| matches!(part, Value(value) if matches!(value.value, ast::Value::Placeholder(_)));
    let can_be_repeated = default.constant.is_some()
        || !has_part(sql, is_parameter)
            && parse_expression(&default.sql).is_ok_and(|it| it == *sql);
    if !can_be_repeated {
        return plan_err!("the DEFAULT of `{name}` cannot be stored: write it with plain values");
    }
    Ok((value, Some(default)))
}

fn has_part(sql: &ast::Expr, is_it: impl Fn(&ast::Expr) -> bool) -> bool {
    let visit =
        |part: &_| if is_it(part) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    ast::visit_expressions(sql, visit).is_break()
}

/// The text that [`constant`] reads back as `value`, if there is one.
pub(super) fn as_text(value: &ScalarValue) -> Option<String> {
    let array = value.to_array().ok()?;
    let texts = cast(&array, &DataType::Utf8).ok()?;
    let text = texts.as_string::<i32>().iter().next()??;
    (constant(text, array.data_type()).ok()?.as_ref() == array.as_ref()).then(|| text.into())
}

/// The default of the column at `place`, which is NULL unless it has another.
pub(super) fn value(binder: &mut Binder, table: &Table, place: usize) -> Result<Typed> {
    let field = table.schema().field(place);
    match table.column_default(place) {
        None => Ok(Typed::literal(ScalarValue::try_from(field.data_type())?)),
        Some(ColumnDefault { constant: Some(text), .. }) => {
            Ok(Typed::literal(ScalarValue::try_from_array(&constant(text, field.data_type())?, 0)?))
        }
        Some(ColumnDefault { sql, .. }) => {
            stored_as(binder.value(&parse_expression(sql)?, &Relation::one_row())?, field)
        }
    }
}

fn compiled(planner: &Planner, value: Typed) -> Result<Arc<dyn PhysicalExpr>> {
    let start = planner.state().execution_props().query_execution_start_time;
    let context = SimplifyContext::builder().with_query_execution_start_time(start).build();
    // Simplifying gives `now()` its value.
    let expr = ExprSimplifier::new(context).simplify(value.expr)?;
    planner.state().create_physical_expr(expr, &DFSchema::empty())
}

/// Rows on their way to a table.
pub(crate) struct Incoming {
    pub(crate) batch: RecordBatch,
    /// The columns that are NULL only because the batch's own file lacks them.
    pub(crate) lacking: Vec<String>,
}

impl From<RecordBatch> for Incoming {
    fn from(batch: RecordBatch) -> Self {
        Self { batch, lacking: Vec::new() }
    }
}

/// The `rows` of `schema`, with the defaults of the `table` that they are appended to, if any.
pub(crate) fn with_defaults(
    database: &Database,
    table: Option<&Table>,
    mode: SchemaMode,
    schema: SchemaRef,
    rows: impl Iterator<Item = crate::Result<Incoming>> + Send + 'static,
) -> crate::Result<(SchemaRef, Rows)> {
    let has_defaults = |table: &&Table| {
        (0..table.schema().fields().len()).any(|place| table.column_default(place).is_some())
    };
    let Some(table) = table.filter(has_defaults) else {
        return Ok((schema, Box::new(rows.map(|rows| Ok(rows?.batch)))));
    };
    let columns = table.schema_for(&schema, mode)?;
    let fit = Fit::partly(&schema, &columns).map_err(|error| {
        error.context(format_args!("cannot append to `{}`", table.store().uri()))
    })?;
    let filler = Filler::new(database, table, &columns, fit).map_err(from_datafusion)?;
    Ok((filler.schema.clone(), Box::new(rows.map(move |rows| filler.fill(&rows?)))))
}

struct Filler {
    fit: Fit,
    /// The table's columns that the rows have, or that have a default.
    schema: SchemaRef,
    defaults: Vec<Option<Arc<dyn PhysicalExpr>>>,
}

impl Filler {
    /// `columns` are those that the table will have.
    fn new(database: &Database, table: &Table, columns: &Schema, fit: Fit) -> Result<Self> {
        let planner = Session::new(database, table, Default::default()).planner();
        let mut fields = Vec::new();
        let mut defaults = Vec::new();
        for (place, field) in columns.fields().iter().enumerate() {
            let mut default = None;
            if table.column_default(place).is_some() {
                default = Some(compiled(&planner, value(&mut planner.binder(), table, place)?)?);
            }
            if default.is_some() || fit.schema().fields().find(field.name()).is_some() {
                fields.push(Field::clone(field).with_nullable(true));
                defaults.push(default);
            }
        }
        Ok(Self { fit, schema: Arc::new(Schema::new(fields)), defaults })
    }

    fn fill(&self, Incoming { batch, lacking }: &Incoming) -> crate::Result<RecordBatch> {
        let batch = self.fit.apply(batch)?;
        let mut columns = Vec::new();
        for (field, default) in self.schema.fields().iter().zip(&self.defaults) {
            let given = batch.column_by_name(field.name());
            match default {
                Some(default) if given.is_none() || lacking.contains(field.name()) => {
                    let values =
                        default.evaluate(&batch).and_then(|it| it.into_array(batch.num_rows()));
                    columns.push(convert(&values.map_err(from_datafusion)?, field)?);
                }
                _ => columns.extend(given.cloned()),
            }
        }
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}
