use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use skipstone_mask::RowSet;
use skipstone_table::{
    AdoptOptions, FragmentReader, Io, Result, Selection, Store, Table, WriteMode, WriteOptions,
};

pub fn store(path: impl AsRef<Path>) -> Store {
    Store::at(path.as_ref().to_str().unwrap()).unwrap()
}

pub fn batch(name: &str, values: ArrayRef) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([(name, values, true)]).unwrap()
}

pub fn numbers(values: impl IntoIterator<Item = i64>) -> RecordBatch {
    batch("n", Arc::new(Int64Array::from_iter_values(values)))
}

/// Writes with zones of 4 rows.
pub async fn write(store: &Store, mode: WriteMode, batches: Vec<RecordBatch>) -> Result<Table> {
    let mut options = WriteOptions::default();
    (options.mode, options.zone_rows) = (mode, NonZeroU32::new(4));
    let open = move |_| Ok((batches[0].schema(), batches.into_iter().map(Ok)));
    Ok(skipstone_table::write(store, &options, open, None).await?.table)
}

/// Adopts with zones of 4 rows.
pub async fn adopt(table: &Path, source: &Path, io: &Io) -> Result<Table> {
    let mut options = AdoptOptions::default();
    options.zone_rows = NonZeroU32::new(4);
    Ok(skipstone_table::adopt(&store(table), &[store(source)], &options, io).await?.table)
}

pub fn write_parquet(path: &Path, batch: &RecordBatch, properties: Option<WriterProperties>) {
    let file = std::fs::File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), properties).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

/// The first column of `rows` of the fragment at `place`.
pub async fn read(table: &Table, place: usize, rows: &RowSet, io: &Io) -> Result<ArrayRef> {
    let snapshot = table.snapshot(io).await?;
    let whole = 0..snapshot.fragments()[place].rows();
    let reader = FragmentReader::new(snapshot, place, [0].into(), io.clone());
    reader.read(0, &Selection::new(&[whole], rows)).await
}

/// Every value of a table of [`numbers`], in table order.
pub async fn all_numbers(table: &Table) -> Vec<i64> {
    let (io, mut all) = (Io::default(), Vec::new());
    for place in 0..table.snapshot(&io).await.unwrap().fragments().len() {
        let values = read(table, place, &RowSet::full(), &io).await.unwrap();
        all.extend(values.as_any().downcast_ref::<Int64Array>().unwrap().values());
    }
    all
}
