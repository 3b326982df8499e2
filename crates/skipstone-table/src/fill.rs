//! Filling columns: new values for the rows that a table has, in a column file for each fragment.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::take_record_batch;
use arrow::datatypes::{Field, Schema, SchemaRef, UInt64Type};
use futures::future::BoxFuture;
use skipstone_mask::RowAddr;

use crate::commit::{Action, Change};
use crate::manifest::{ColumnFile, Origin};
use crate::write::fit::convert;
use crate::write::json::require_valid_json;
use crate::write::write_exactly;
use crate::{Error, Fragment, Io, Result, Rows, Snapshot, Table};

/// The most NULLs that are made at a time, for rows that have no values.
const GAP_ROWS: u64 = 8192;

/// Gives the values for the fragments of a version at some places, in table order. Each batch has
/// the new columns, and then the rows' addresses. A row that it leaves out is NULL.
pub type Filler = Arc<dyn Fn(Table, Vec<usize>) -> BoxFuture<'static, Result<Rows>> + Send + Sync>;

/// The columns that a change fills.
pub(crate) struct Filling {
    pub(crate) ids: Vec<u32>,
    /// For the fragments that others add before the change lands. Without it they are a conflict.
    pub(crate) filler: Option<Filler>,
}

impl Change {
    /// The places of the fragments that have rows and no column file of this change.
    pub(crate) fn unfilled(&self, snapshot: &Snapshot) -> Vec<usize> {
        let filled: HashSet<_> = self.attachments().map(|(id, _)| id).collect();
        let fragments = snapshot.fragments();
        let is_unfilled =
            |&it: &usize| fragments[it].rows > 0 && !filled.contains(&fragments[it].id);
        (0..fragments.len()).filter(is_unfilled).collect()
    }

    /// Fills the fragments that `base` has gained, so that steady appends starve no new column.
    pub(crate) async fn fill_added_fragments(&mut self, read: &Table, base: &Table) -> Result<()> {
        let Some(filler) = self.filling.as_ref().and_then(|filling| filling.filler.clone()) else {
            return Ok(());
        };
        if base.manifest.epoch != read.manifest.epoch
            || base.manifest.columns != read.manifest.columns
        {
            return Ok(());
        }
        let places = self.unfilled(&*base.snapshot(&Io::default()).await?);
        if places.is_empty() {
            return Ok(());
        }
        let rows = filler(base.clone(), places.clone()).await?;
        self.fill(base, &places, rows).await
    }

    /// Writes a column file for each of the fragments at `places`, from `rows` as a [`Filler`] gives them.
    pub(crate) async fn fill(&mut self, table: &Table, places: &[usize], rows: Rows) -> Result<()> {
        let ids = self.filling.as_ref().map_or(&[][..], |filling| &filling.ids);
        let find =
            |id| self.columns.iter().find(|(other, _)| other == id).map(|(_, it)| it.clone());
        let fields = Vec::from_iter(ids.iter().filter_map(find));
        // Deleted rows are NULL, whatever the column allows.
        let optional = fields.iter().map(|field| Arc::new(Field::clone(field).with_nullable(true)));
        let columns = self.columns.part(ids.iter().copied().zip(optional).collect());

        let snapshot = table.snapshot(&Io::default()).await?;
        let fragments = Vec::from_iter(places.iter().map(|&place| &snapshot.fragments()[place]));
        let mut starts = HashMap::new();
        let mut total = 0;
        for fragment in &fragments {
            starts.insert(fragment.id, total);
            total += u64::from(fragment.rows);
        }
        let schema = columns.schema.clone();
        let padded = Padded {
            rows: Box::new(rows.fuse()),
            wanted: Schema::new(fields),
            schema,
            starts,
            total,
            next: 0,
            rest: None,
        };
        let sizes = fragments.iter().map(|fragment| fragment.rows).collect();
        let files = write_exactly(&table.store, self, &columns, Box::new(padded), sizes).await?;
        for (fragment, file) in fragments.iter().zip(files) {
            let Origin::Written { seed, checksums } = file.origin else { continue };
            let Fragment { path, size, row_bytes, columns, .. } = file;
            let file = ColumnFile { path, size, row_bytes, columns, seed, checksums };
            self.push(Action::Attach(fragment.id, file));
        }
        Ok(())
    }
}

/// The values with a row for each of the fragments' rows, deleted or not.
struct Padded {
    rows: Rows,
    wanted: Schema,
    schema: SchemaRef,
    /// By its id, the position of each fragment's first row among the `total`.
    starts: HashMap<u32, u64>,
    total: u64,
    next: u64,
    /// Values that are still to come, and their positions.
    rest: Option<(RecordBatch, Vec<u64>)>,
}

impl Padded {
    fn read(&mut self) -> Result<Option<(RecordBatch, Vec<u64>)>> {
        let has_rows = |batch: &Result<RecordBatch>| !matches!(batch, Ok(it) if it.num_rows() == 0);
        let Some(mut batch) = self.rows.find(has_rows).transpose()? else { return Ok(None) };
        let addresses = batch.remove_column(batch.num_columns() - 1);
        let position = |&address: &u64| {
            let address = RowAddr::from(address);
            let start = self.starts.get(&address.fragment().0);
            start
                .map(|start| start + u64::from(address.offset()))
                .ok_or_else(|| Error::internal("a stray row"))
        };
        let positions = addresses.as_primitive::<UInt64Type>().values().iter().map(position);
        let positions: Vec<_> = positions.collect::<Result<_>>()?;
        if positions[0] < self.next || !positions.is_sorted_by(|a, b| a < b) {
            let message =
                "a row of the table matches several rows of the source, so nothing was changed";
            return Err(Error::input(message));
        }
        let pairs = batch.columns().iter().zip(self.wanted.fields());
        let columns = pairs.map(|(values, field)| convert(values, field)).collect::<Result<_>>()?;
        let batch = RecordBatch::try_new(self.schema.clone(), columns)?;
        require_valid_json(&batch)?;
        Ok(Some((batch, positions)))
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        if self.rest.is_none() {
            self.rest = self.read()?;
        }
        let first = self.rest.as_ref().map_or(self.total, |(_, positions)| positions[0]);
        let Some((batch, mut positions)) = self.rest.take_if(|_| first == self.next) else {
            let gap = (first - self.next).min(GAP_ROWS) as usize;
            self.next += gap as u64;
            let nulls = self.schema.fields().iter().map(|it| new_null_array(it.data_type(), gap));
            return Ok(Some(RecordBatch::try_new(self.schema.clone(), nulls.collect())?)
                .filter(|_| gap > 0));
        };
        let most = self.next + positions.len() as u64 + GAP_ROWS;
        let later = positions.split_off(positions.partition_point(|&position| position < most));
        let count = positions.len();
        self.rest = (!later.is_empty()).then(|| (batch.slice(count, later.len()), later));
        self.next = positions[count - 1] + 1;
        if self.next - first == count as u64 {
            return Ok(Some(batch.slice(0, count)));
        }
        let mut picks = vec![None; (self.next - first) as usize];
        for (nth, position) in (0..).zip(positions) {
            picks[(position - first) as usize] = Some(nth);
        }
        Ok(Some(take_record_batch(&batch, &UInt32Array::from(picks))?))
    }
}

impl Iterator for Padded {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}
