//! Windows over rows in memory: partitions are found by hashing, and each is sorted on its own.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, RecordBatch, new_null_array};
use arrow::compute::{SortColumn, concat, concat_batches, lexsort_to_indices};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::float_semantics::normalize_floats;
use futures::{StreamExt, stream};

use super::frames::Layout;
use super::{COPIES, Window};
use crate::Result;
use crate::error::from_datafusion;
use crate::expr::{ExprRef, plain};
use crate::keys::{Grouper, sort_keys};
use crate::pipeline::{Buffer, CHUNK_ROWS, Chunk, Context, Indices, Pipeline, Vector, gather};

/// All rows go into one batch, and an array of text holds 2 GiB at most.
pub(super) const MOST_BYTES: usize = COPIES << 30;

/// Beside the copies, each row has its partition, its place and its frame.
pub(super) fn cost(bytes: usize, rows: usize) -> usize {
    COPIES * bytes + 96 * rows
}

/// The rows of a window's input, by partition.
struct Partitions {
    rows: RecordBatch,
    order_by: Vec<SortColumn>,
    /// The places of the rows of each partition in turn.
    members: Indices,
    /// Where each partition starts among those, and where the last ends.
    starts: Vec<usize>,
}

impl Window {
    /// Whether that gains, and it has only columns whose batches can always be joined into one.
    pub(super) fn can_hash(&self) -> bool {
        let first = &self.calls[0].expr;
        // Without keys or a need for all rows, the first results can come at once.
        let is_streamed = first.order_by().is_empty()
            && self.calls.iter().all(|call| call.expr.uses_bounded_memory());
        let has_kernels = self.calls.iter().all(|call| call.kernel.is_some());
        let gains = !first.partition_by().is_empty()
            || self.calls.iter().any(|call| call.collects)
            || has_kernels && !is_streamed;
        gains && self.input.schema.fields().iter().all(|field| !field.data_type().is_nested())
    }

    pub(super) fn run_in_memory(&self, buffer: Buffer, context: &Context) -> Result<Pipeline> {
        let rows = concat_batches(&self.input.schema, &buffer.batches)?;
        drop(buffer.batches);
        let workers = context.workers_for(rows.num_rows());
        let partitions = Arc::new(self.partition(rows, context)?);
        let collected = context.reserve("the lists or texts that a window collects", false);
        collected.try_grow(self.collected_bytes(&partitions)?).map_err(from_datafusion)?;
        let pieces = partitions.pieces();
        let window = self.clone();
        let morsel = move |piece| {
            let window = window.clone();
            let partitions = partitions.clone();
            Ok(stream::once(async move { window.run_piece(&partitions, piece) }).boxed())
        };
        let results = Pipeline::new(stream::iter(pieces).map(morsel), workers);
        Ok(results.sliced(CHUNK_ROWS).holding((buffer.reservation, collected)))
    }

    /// At most what the collectors make of one piece, if their values are of average size.
    fn collected_bytes(&self, partitions: &Partitions) -> Result<usize> {
        let mut value_bytes = 0;
        for call in self.calls.iter().filter(|call| call.collects) {
            let arguments = call.expr.evaluate_args(&partitions.rows);
            let arguments = arguments.map_err(from_datafusion)?;
            value_bytes += Chunk::of_arrays(arguments, partitions.rows.num_rows()).row_bytes();
        }
        let values = |piece: Range<usize>| -> usize {
            let sizes = piece.map(|nth| partitions.starts[nth + 1] - partitions.starts[nth]);
            sizes.map(|rows| rows * rows).sum()
        };
        let most = partitions.pieces().into_iter().map(values).max().unwrap_or(0);
        Ok(most.saturating_mul(COPIES * value_bytes))
    }

    fn partition(&self, rows: RecordBatch, context: &Context) -> Result<Partitions> {
        let values = |expr: &ExprRef| {
            let values = expr.evaluate(&rows).and_then(|it| it.into_array(rows.num_rows()));
            Result::<_>::Ok(normalize_floats(&values.map_err(from_datafusion)?))
        };
        let call = &self.calls[0].expr;
        let mut keys: Vec<_> = call.partition_by().iter().map(values).collect::<Result<_>>()?;
        if keys.is_empty() {
            keys.push(new_null_array(&DataType::Int32, rows.num_rows()));
        }
        let fields = keys.iter().map(|key| Field::new("", plain(key.data_type()).clone(), true));
        let schema = Schema::new(Vec::from_iter(fields));
        let mut grouper = Grouper::new(&schema, context.budget.limit / 32)?;
        let mut of_rows = Vec::with_capacity(rows.num_rows());
        for keys in Chunk::of_arrays(keys, rows.num_rows()).slices(CHUNK_ROWS) {
            of_rows.extend(grouper.groups(&keys)?);
        }

        let mut starts = vec![0; grouper.len() + 1];
        of_rows.iter().for_each(|&partition| starts[partition + 1] += 1);
        (1..starts.len()).for_each(|nth| starts[nth] += starts[nth - 1]);
        let mut next = starts.clone();
        let mut members = vec![0; of_rows.len()];
        for (row, partition) in (0_u32..).zip(of_rows) {
            members[next[partition]] = row;
            next[partition] += 1;
        }

        let mut order_by = Vec::new();
        for key in call.order_by() {
            order_by.push(SortColumn { values: values(&key.expr)?, options: Some(key.options) });
        }
        Ok(Partitions { rows, order_by, members: members.into(), starts })
    }

    /// The rows of some partitions, with the value of each call.
    fn run_piece(&self, partitions: &Partitions, piece: Range<usize>) -> Result<Chunk> {
        let starts = &partitions.starts[piece.start..=piece.end];
        let range = |pair: &[usize]| pair[0] - starts[0]..pair[1] - starts[0];
        let ranges: Vec<_> = starts.windows(2).map(range).collect();
        let members = partitions.members.slice(starts[0], starts[piece.len()] - starts[0]);
        let sorted = partitions.sorted(members, &ranges)?;
        let keys = partitions.order_by.iter().map(|key| gather(&key.values, &sorted));
        let layout = Layout::new(ranges, keys.collect::<Result<_>>()?);
        let mut rows = Chunk::from(partitions.rows.clone()).select(&sorted);
        let mut each = Vec::new();
        if self.calls.iter().any(|call| call.kernel.is_none()) {
            let all = rows.to_batch(&self.input.schema)?;
            each.extend(layout.partitions.iter().map(|rows| all.slice(rows.start, rows.len())));
            rows = all.into();
        }
        for call in &self.calls {
            let values = match call.kernel {
                Some(kernel) => kernel.run(&rows, &layout)?,
                None => {
                    let values = each.iter().map(|partition| call.expr.evaluate(partition));
                    let values: Vec<_> =
                        values.collect::<Result<_, _>>().map_err(from_datafusion)?;
                    Vector::Flat(concat(&Vec::from_iter(values.iter().map(AsRef::as_ref)))?)
                }
            };
            rows.columns.push(values);
        }
        Ok(rows)
    }
}

impl Partitions {
    /// Ranges of partitions that are each worth a morsel.
    fn pieces(&self) -> Vec<Range<usize>> {
        let mut pieces = Vec::new();
        let mut first = 0;
        for end in 1..self.starts.len() {
            if self.starts[end] - self.starts[first] >= CHUNK_ROWS / 4
                || end + 1 == self.starts.len()
            {
                pieces.push(first..end);
                first = end;
            }
        }
        pieces
    }

    /// `members`, with those in each of `ranges` in order.
    fn sorted(&self, members: Indices, ranges: &[Range<usize>]) -> Result<Indices> {
        if self.order_by.is_empty() {
            return Ok(members);
        }
        let keys = self.order_by.iter().map(|key| gather(&key.values, &members));
        let keys: Vec<_> = keys.collect::<Result<_>>()?;
        let as_integers = |(values, key): (_, &SortColumn)| sort_keys(values, key.options?);
        let integers: Option<Vec<_>> = keys.iter().zip(&self.order_by).map(as_integers).collect();
        if let Some(keys) = integers {
            return Ok(by_integers(&keys, ranges).map(|nth| members[nth]).collect());
        }
        let mut sorted = members.to_vec();
        for range in ranges.iter().filter(|range| range.len() > 1) {
            let own = keys.iter().zip(&self.order_by).map(|(values, key)| SortColumn {
                values: values.slice(range.start, range.len()),
                options: key.options,
            });
            let order = lexsort_to_indices(&Vec::from_iter(own), None)?;
            for (row, &nth) in sorted[range.clone()].iter_mut().zip(order.values()) {
                *row = members[range.start + nth as usize];
            }
        }
        Ok(sorted.into())
    }
}

/// The places of all rows, with those in each of `ranges` in the order of their `keys`.
fn by_integers(keys: &[Vec<i64>], ranges: &[Range<usize>]) -> impl Iterator<Item = usize> {
    let mut rows: Vec<_> = keys[0].iter().copied().zip(0_usize..).collect();
    let later_keys = |row: usize| keys[1..].iter().map(move |keys| keys[row]);
    for range in ranges {
        let rows = &mut rows[range.clone()];
        rows.sort_unstable_by_key(|row| row.0);
        for ties in rows.chunk_by_mut(|a, b| a.0 == b.0).filter(|ties| ties.len() > 1) {
            ties.sort_unstable_by(|a, b| later_keys(a.1).cmp(later_keys(b.1)).then(a.1.cmp(&b.1)));
        }
    }
    rows.into_iter().map(|(_, row)| row)
}
