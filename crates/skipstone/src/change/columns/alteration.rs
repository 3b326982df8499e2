//! Gathers changes to columns, and finds which of them need no writing.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{RecordBatch, new_empty_array};
use arrow::datatypes::{DataType, Field, SchemaRef};
use datafusion::common::ScalarValue;
use skipstone_files::types::{is_widening, with_nulls_typed};
use skipstone_sql::{Binder, Output, Relation, Typed};
use skipstone_table::{
    ColumnChange, FieldPath, Operation, Rows, Table, Transaction, count_json_fields,
};

use super::nested::{FieldEdit, must_be_exact};
use super::{ColumnPlan, Fill};
use crate::batches::Batches;
use crate::change::defaults::as_text;
use crate::change::target::stored_as;
use crate::error::from_datafusion;
use crate::planner::{Planner, TABLE};
use crate::{Error, ErrorKind, Result};

/// The record of each fragment holds a constant, so a longer one is written as a column.
const MOST_CONSTANT_BYTES: usize = 1 << 10;

/// Names are those that the changes so far have left.
pub(crate) struct Alteration<'a> {
    pub(super) planner: &'a Planner,
    pub(super) binder: Binder<'a>,
    /// The table's columns as they were, and then each row's address.
    pub(super) rows: Relation,
    pub(super) table: Table,
    transaction: Transaction,
    /// The place that each of the old columns had.
    origins: HashMap<String, usize>,
    filled: Vec<Filled>,
}

/// A column that gets new values.
struct Filled {
    name: String,
    value: Typed,
    edits: Vec<FieldEdit>,
}

impl<'a> Alteration<'a> {
    pub(crate) fn new(planner: &'a Planner, table: &Table) -> Result<Self> {
        let mut binder = planner.binder();
        let rows = planner.addressed_rows(&mut binder, TABLE).map_err(from_datafusion)?;
        let names = table.schema().fields().iter().map(|field| field.name().clone());
        Ok(Self {
            planner,
            binder,
            rows,
            table: table.clone(),
            transaction: Transaction::new(table, Operation::Alter),
            origins: names.zip(0..).collect(),
            filled: Vec::new(),
        })
    }

    pub(crate) fn schema(&self) -> SchemaRef {
        self.transaction.schema()
    }

    /// Makes a change that leaves the names and values of the other columns alone.
    pub(crate) fn apply(&mut self, change: ColumnChange) -> Result<()> {
        self.transaction.alter(&change)
    }

    /// Adds `field` to be filled. If it `replaces`, a column of its name gives way, but not its type.
    pub(super) fn make_room(&mut self, field: &Field, replaces: bool) -> Result<Field> {
        let schema = self.schema();
        let Some((_, old)) = schema.fields().find(field.name()) else {
            self.apply(ColumnChange::Add(field.clone()))?;
            return Ok(field.clone());
        };
        if !replaces {
            let name = field.name();
            let message =
                format!("the table already has a column `{name}`, and `replace` is not set");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let data_type = with_nulls_typed(old.data_type(), field.data_type());
        let new = Field::clone(old).with_data_type(data_type);
        self.apply(ColumnChange::Replace(new.clone()))?;
        Ok(new)
    }

    /// Gives `value` to every row of a column that was just added or replaced.
    pub(super) fn fill(&mut self, field: &Field, value: Typed) -> Result<()> {
        let value = stored_as(value, field).map_err(from_datafusion)?;
        self.filled.retain(|filled| filled.name != *field.name());
        self.filled.push(Filled { name: field.name().clone(), value, edits: Vec::new() });
        Ok(())
    }

    pub(crate) fn drop(&mut self, name: &str) -> Result<()> {
        let path = FieldPath::find(&self.schema(), name)?;
        if !path.children.is_empty() {
            return self.rewrite(&path, None);
        }
        self.origins.remove(name);
        self.filled.retain(|filled| filled.name != name);
        self.apply(ColumnChange::Drop(name.into()))
    }

    pub(crate) fn rename(&mut self, name: &str, new_name: &str) -> Result<()> {
        let (path, field) = self.find(name)?;
        if !path.children.is_empty() {
            // Files know a struct's fields by their names.
            return self.rewrite(&path, Some(field.with_name(new_name)));
        }
        self.apply(ColumnChange::Rename(name.into(), new_name.into()))?;
        if let Some(place) = self.origins.remove(name) {
            self.origins.insert(new_name.into(), place);
        }
        let renamed = self.filled.iter_mut().filter(|filled| filled.name == name);
        renamed.for_each(|filled| filled.name = new_name.into());
        Ok(())
    }

    /// The column or struct field called `name`.
    pub(crate) fn find(&self, name: &str) -> Result<(FieldPath, Field)> {
        let schema = self.schema();
        let path = FieldPath::find(&schema, name)?;
        let field = path.fields(&schema).fold(schema.field(path.column), |_, inner| inner);
        Ok((path, field.clone()))
    }

    /// Gives the field at `path` the type, nullability and metadata of `new`.
    pub(crate) async fn retype(&mut self, path: &FieldPath, new: Field) -> Result<()> {
        let column = self.edited(path, Some(new.clone()))?;
        if self.can_stay(path.column, &column).await? {
            return self.apply(ColumnChange::Widen(column));
        }
        self.rewrite(path, Some(new))
    }

    /// Whether the files of the column at `place` can be read as `new`.
    async fn can_stay(&mut self, place: usize, new: &Field) -> Result<bool> {
        let schema = self.schema();
        // Text that becomes JSON is checked as it is written.
        if count_json_fields(new) > count_json_fields(schema.field(place)) {
            return Ok(false);
        }
        let now = schema.field(place).data_type();
        if now == new.data_type() {
            return Ok(true);
        }
        let is_filled = self.filled.iter().any(|filled| filled.name == *new.name());
        if is_filled || !is_widening(now, new.data_type()) {
            return Ok(false);
        }
        let Some(&origin) = self.origins.get(new.name()) else { return Ok(true) };
        let old = self.table.schema().field(origin).clone();
        let mut trial = Transaction::new(&self.table, Operation::Alter);
        trial.alter(&ColumnChange::Widen(old.with_data_type(new.data_type().clone())))?;
        trial.old_rows_fit().await
    }

    /// The column of `path`, once the field there is `new`.
    fn edited(&self, path: &FieldPath, new: Option<Field>) -> Result<Field> {
        let column = self.schema().field(path.column).clone();
        if let ([], Some(new)) = (&path.children[..], &new) {
            return Ok(new.clone());
        }
        let edit = FieldEdit { children: path.children.clone(), field: new };
        let edited = edit.apply(&new_empty_array(column.data_type()))?;
        Ok(column.with_data_type(edited.data_type().clone()))
    }

    /// Writes the column of `path` again, with the field there as `new`.
    fn rewrite(&mut self, path: &FieldPath, new: Option<Field>) -> Result<()> {
        let column = self.edited(path, new.clone())?;
        let mut filled = self.take_values(column.name())?;
        let is_cast = path.children.is_empty()
            && filled.edits.is_empty()
            && !must_be_exact(&filled.value.data_type, column.data_type());
        if is_cast {
            filled.value = stored_as(filled.value, &column).map_err(from_datafusion)?;
        } else {
            filled.edits.push(FieldEdit { children: path.children.clone(), field: new });
        }
        self.filled.push(filled);
        self.apply(ColumnChange::Replace(column))
    }

    /// Where the values of a column come from so far.
    fn take_values(&mut self, name: &str) -> Result<Filled> {
        if let Some(nth) = self.filled.iter().position(|filled| filled.name == name) {
            return Ok(self.filled.remove(nth));
        }
        let value = match self.origins.get(name) {
            Some(&place) => self.rows.outputs().swap_remove(place).value,
            None => Typed::literal(ScalarValue::Null),
        };
        Ok(Filled { name: name.into(), value, edits: Vec::new() })
    }

    pub(crate) fn finish(mut self) -> Result<ColumnPlan> {
        let mut names = Vec::new();
        let mut outputs = Vec::new();
        let mut edits = Vec::new();
        for mut filled in std::mem::take(&mut self.filled) {
            filled.value = self.binder.fold(filled.value);
            if !self.fill_without_writing(&filled)? {
                names.push(filled.name.clone());
                outputs.push(Output { name: filled.name, value: filled.value });
                edits.push(filled.edits);
            }
        }
        if outputs.is_empty() {
            return self.finish_with(&[], None);
        }
        let edits: Arc<[_]> = edits.into();
        let compute = Arc::new(move |batches: Batches| -> Rows {
            let edits = edits.clone();
            Box::new(batches.blocking().map(move |batch| with_edits(&batch?, &edits)))
        });
        outputs.extend(self.rows.outputs().pop());
        let fill = Fill::new(self.planner, &mut self.binder, &self.rows, outputs, compute);
        self.finish_with(&names, Some(fill.map_err(from_datafusion)?))
    }

    /// `fill` gives the columns `names`.
    pub(super) fn finish_with(
        mut self,
        names: &[String],
        fill: Option<Fill>,
    ) -> Result<ColumnPlan> {
        self.binder.require_all_parameters().map_err(from_datafusion)?;
        if let Some(fill) = &fill {
            fill.begin(&mut self.transaction, &Vec::from_iter(names.iter().map(String::as_str)))?;
        }
        Ok(ColumnPlan { table: self.table, transaction: self.transaction, fill })
    }

    /// Says whether the column has one value, which it has then been given.
    fn fill_without_writing(&mut self, filled: &Filled) -> Result<bool> {
        let value = filled.value.expr.as_literal().filter(|_| filled.edits.is_empty());
        let Some(value) = value else { return Ok(false) };
        if value.is_null() {
            return Ok(self.find(&filled.name)?.1.is_nullable());
        }
        if count_json_fields(&self.find(&filled.name)?.1) > 0 {
            let text = value.try_as_str().flatten();
            if text.is_none_or(|text| skipstone_json::check(text).is_err()) {
                return Ok(false);
            }
        }
        // The short text of a narrow float is another number, once the column has been widened.
        let wide = value.data_type().is_floating().then(|| value.cast_to(&DataType::Float64));
        let wide = wide.transpose().map_err(from_datafusion)?;
        let text = as_text(wide.as_ref().unwrap_or(value));
        match text.filter(|text| text.len() <= MOST_CONSTANT_BYTES) {
            Some(text) => self.transaction.fill_with_constant(&filled.name, text).map(|()| true),
            None => Ok(false),
        }
    }
}

/// `batch` after the `edits` of each of its first columns.
fn with_edits(batch: &RecordBatch, edits: &[Vec<FieldEdit>]) -> Result<RecordBatch> {
    let mut columns = batch.columns().to_vec();
    for (column, edits) in columns.iter_mut().zip(edits) {
        for edit in edits {
            *column = edit.apply(column)?;
        }
    }
    let names = batch.schema_ref().fields().iter().map(|field| field.name());
    Ok(RecordBatch::try_from_iter(names.zip(columns))?)
}
