//! Reading whole fragments of the table, to write their rows again.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use futures::future::try_join_all;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use skipstone_mask::{RowAddr, RowAddrSet};

use crate::{FragmentReader, Halves, Io, Result, Selection, Snapshot};

/// The places of the columns for which some of the fragments at `places` have a file or a constant.
pub(super) fn given_columns(snapshot: &Snapshot, places: &[usize]) -> Arc<[usize]> {
    let fragments = places.iter().map(|&place| &snapshot.fragments()[place]);
    let ids = fragments.flat_map(|one| one.stored_ids().chain(one.constants.keys().copied()));
    let ids: HashSet<_> = ids.collect();
    let is_given = |&column: &usize| ids.contains(&snapshot.columns.ids[column]);
    (0..snapshot.columns.ids.len()).filter(is_given).collect()
}

/// The live rows of the fragments at `places`, but for those `left_out`. Each batch has `columns`,
/// and then the rows' addresses.
pub(super) fn live_rows(
    snapshot: &Arc<Snapshot>,
    places: Vec<usize>,
    columns: Arc<[usize]>,
    left_out: RowAddrSet,
    in_flight: usize,
) -> BoxStream<'static, Result<RecordBatch>> {
    let fields = columns.iter().map(|&column| snapshot.columns.schema.fields()[column].clone());
    let address = Arc::new(Field::new("", DataType::UInt64, false));
    let schema = Arc::new(Schema::new(Vec::from_iter(fields.chain([address]))));
    let source = Arc::new(Source { snapshot: snapshot.clone(), columns, schema, left_out });
    let slices = places.into_iter().flat_map(move |place| {
        let Source { snapshot, columns, .. } = &*source;
        let reader =
            Arc::new(FragmentReader::new(snapshot.clone(), place, columns.clone(), Io::default()));
        let source = source.clone();
        reader.slices().map(move |rows| source.clone().read(reader.clone(), place, rows))
    });
    let pieces = futures::stream::iter(slices).buffered(in_flight);
    pieces
        .map_ok(|batches| futures::stream::iter(batches.into_iter().map(Ok)))
        .try_flatten()
        .boxed()
}

struct Source {
    snapshot: Arc<Snapshot>,
    columns: Arc<[usize]>,
    schema: SchemaRef,
    left_out: RowAddrSet,
}

impl Source {
    async fn read(
        self: Arc<Self>,
        reader: Arc<FragmentReader>,
        place: usize,
        rows: Selection,
    ) -> Result<Vec<RecordBatch>> {
        let id = self.snapshot.fragments()[place].id();
        let deleted = self.snapshot.deleted(place, &Io::default()).await?;
        let gone = &*deleted | &self.left_out.get(id).cloned().unwrap_or_default();
        let mut halves = Halves::new(rows.without(&rows.among(&gone)));
        while let Some(rows) = halves.next() {
            let reads =
                Vec::from_iter(self.columns.iter().map(|&column| reader.read(column, &rows)));
            let batch = try_join_all(reads).await.and_then(|mut columns: Vec<ArrayRef>| {
                let addresses = rows.offsets().map(|offset| RowAddr::new(id, offset).into());
                columns.push(Arc::new(UInt64Array::from_iter_values(addresses)));
                Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
            });
            halves.settle(batch)?;
        }
        Ok(halves.finish())
    }
}
