//! Reads chosen rows of a fragment, fetching only the pages that hold them.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, BooleanBufferBuilder, new_null_array};
use tokio::sync::OnceCell;

use super::fetch::{fetch_leaf, readers};
use super::{ChunkPages, ColumnDecoder, ColumnPages, Halves, Selection, Walk};
use crate::io::OpenFile;
use crate::task::without_panic;
use crate::{Catalog, Error, Io, Result, blocking};

/// Picking out one more run of a page costs about as much as decoding this many rows. A page with
/// runs closer than that is decoded whole and filtered.
const ROWS_PER_RUN: usize = 64;

/// Reads one fragment for one query. It does nothing until the first read.
#[derive(Debug)]
pub struct FragmentReader {
    catalog: Arc<Catalog>,
    place: usize,
    /// The columns that may be read, ascending.
    columns: Arc<[usize]>,
    io: Io,
    opened: OnceCell<(OpenFile, Vec<Option<Arc<ColumnPages>>>)>,
}

impl FragmentReader {
    /// A reader for the fragment at `place`, and for the table's `columns`, which ascend.
    pub fn new(catalog: Arc<Catalog>, place: usize, columns: Arc<[usize]>, io: Io) -> Self {
        Self { catalog, place, columns, io, opened: OnceCell::new() }
    }

    /// The values of `column` in `rows`.
    pub async fn read(&self, column: usize, rows: &Selection) -> Result<ArrayRef> {
        let field = self.catalog.columns.schema.field(column);
        if rows.is_empty()
            || !self.catalog.fragments()[self.place].has_column(self.catalog.columns.ids[column])
        {
            return Ok(new_null_array(field.data_type(), rows.len()));
        }
        let (file, directories) = self.opened.get_or_try_init(|| self.open()).await?;
        let nth = self
            .columns
            .binary_search(&column)
            .map_err(|_| Error::internal("an unplanned read"))?;
        let lacks = || self.catalog.summaries[self.catalog.homes[self.place].0].lacks();
        let directory = directories[nth].as_ref().ok_or_else(lacks)?;
        let read = async {
            let decoder = match directory.decoder.get() {
                Some(decoder) => decoder,
                None => {
                    let decoder =
                        without_panic(|| ColumnDecoder::new(directory, field.data_type()))?;
                    directory.decoder.get_or_init(|| decoder)
                }
            };
            read_column(file, directory, decoder, rows).await
        };
        read.await.map_err(|error| {
            error.context(format_args!(
                "cannot read column `{}` of `{}`",
                field.name(),
                file.file.name
            ))
        })
    }

    /// Every row, deleted or not, in slices that are small enough to hold.
    pub(crate) fn slices(&self) -> impl Iterator<Item = Selection> + use<> {
        let fragment = &self.catalog.fragments()[self.place];
        let (rows, step) = (
            fragment.rows,
            1_u32
                << ((32 << 20) / fragment.row_bytes.max(1))
                    .clamp(Selection::ALIGNMENT.into(), 1 << 17)
                    .ilog2(),
        );
        (0..rows).step_by(step as usize).map(move |start| {
            let span = start..rows.min(start.saturating_add(step));
            Selection::new([span].into(), &skipstone_mask::RowSet::full())
        })
    }

    /// As [`Self::read`], in several arrays if one cannot hold the values.
    pub(crate) async fn read_in_pieces(
        &self,
        column: usize,
        rows: Selection,
    ) -> Result<Vec<ArrayRef>> {
        let mut halves = Halves::new(rows);
        while let Some(rows) = halves.next() {
            halves.settle(self.read(column, &rows).await)?;
        }
        Ok(halves.finish())
    }

    async fn open(&self) -> Result<(OpenFile, Vec<Option<Arc<ColumnPages>>>)> {
        let (catalog, io) = (&self.catalog, &self.io);
        let (home, position) = catalog.homes[self.place];
        let pages = catalog.summaries[home].pages(&catalog.columns, &self.columns, position, io);
        futures::try_join!(catalog.files[self.place].open(io), pages)
    }
}

async fn read_column(
    file: &OpenFile,
    directory: &Arc<ColumnPages>,
    decoder: &ColumnDecoder,
    rows: &Selection,
) -> Result<ArrayRef> {
    let mut cuts = Vec::new();
    for (leaf, chunks) in directory.leaves.iter().enumerate() {
        for (span, bits) in rows.spans_with_bits() {
            let first = chunks.partition_point(|chunk| chunk.rows.end <= span.start);
            for (nth, chunk) in chunks.iter().enumerate().skip(first) {
                let (from, to) = (chunk.rows.start.max(span.start), chunk.rows.end.min(span.end));
                if from >= to {
                    break;
                }
                cuts.extend([from, to]);
                if bits.slice((from - span.start) as usize, (to - from) as usize).count_set_bits()
                    > 0
                {
                    let runs = &pages_of(file, directory, leaf, nth).await?.runs;
                    let inside = runs[runs.partition_point(|run| run.first_row <= from)..].iter();
                    cuts.extend(inside.map(|run| run.first_row).take_while(|&row| row < to));
                }
            }
        }
    }
    cuts.sort_unstable();
    cuts.dedup();
    let (runs, keep) = runs_to_decode(rows, &cuts);

    let mut leaves = Vec::new();
    for (leaf, chunks) in directory.schema().columns().iter().zip(&directory.leaves) {
        let fetched = fetch_leaf(file, chunks, leaf, &runs).await?;
        if let Some(flat) = &decoder.flat
            && let Some(values) = without_panic(|| Ok(flat.decode(&fetched, rows)))?
        {
            return Ok(values);
        }
        leaves.push(readers(&fetched, leaf)?);
    }
    let decoded = without_panic(|| decoder.decode(leaves, &runs, keep.len())?.next().transpose())?;
    let mut decoded = (decoded.filter(|decoded| decoded.len() == keep.len()))
        .ok_or_else(|| Error::input("its pages hold fewer rows than was recorded"))?;
    if decoded.len() != rows.len() {
        decoded = arrow::compute::filter(&decoded, &keep)?;
    }
    without_panic(|| decoder.conform(decoded))
}

async fn pages_of<'a>(
    file: &OpenFile,
    directory: &'a Arc<ColumnPages>,
    leaf: usize,
    nth: usize,
) -> Result<&'a ChunkPages> {
    let walk = || {
        let (file, directory) = (file.clone(), directory.clone());
        blocking(move || {
            let (chunk, leaf) = (&directory.leaves[leaf][nth], directory.schema().column(leaf));
            without_panic(|| Walk::new(&file, chunk, leaf)?.finish())
        })
    };
    directory.leaves[leaf][nth].pages.get_or_try_init(walk).await
}

/// Runs that cover `rows` and touch no page without one, given the rows at which pages start;
/// and for each row of those runs, whether it is wanted.
fn runs_to_decode(rows: &Selection, cuts: &[u32]) -> (Vec<Range<u32>>, BooleanArray) {
    let mut runs: Vec<Range<u32>> = Vec::new();
    let mut keep = BooleanBufferBuilder::new(rows.len());
    let mut push = |run: Range<u32>| match runs.last_mut() {
        Some(last) if last.end == run.start => last.end = run.end,
        _ => runs.push(run),
    };
    for (span, bits) in rows.spans_with_bits() {
        let inside = cuts[cuts.partition_point(|&cut| cut <= span.start)..].iter().copied();
        let mut start = span.start;
        for end in inside.take_while(|&cut| cut < span.end).chain([span.end]) {
            let page = bits.slice((start - span.start) as usize, (end - start) as usize);
            let wanted = page.count_set_bits();
            if wanted > 1 && page.set_slices().nth(1 + page.len() / ROWS_PER_RUN).is_some() {
                push(start..end);
                keep.append_buffer(&page);
            } else if wanted > 0 {
                page.set_slices()
                    .for_each(|(from, to)| push(start + from as u32..start + to as u32));
                keep.append_n(wanted, true);
            }
            start = end;
        }
    }
    (runs, keep.finish().into())
}
