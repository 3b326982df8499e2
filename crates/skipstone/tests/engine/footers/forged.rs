//! Files whose footers say what a test wants them to.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use parquet::basic::Type;
use parquet::file::metadata::page_index::PageIndexBuilder;
use parquet::file::metadata::{
    ColumnIndexBuilder, FileMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader,
    ParquetMetaDataWriter,
};
use parquet::file::properties::WriterProperties;
use parquet::file::statistics::Statistics;
use parquet::file::writer::TrackedWrite;
use skipstone::{AdoptOptions, Dataset};
use tempfile::TempDir;

use crate::support::{Reference, uri, with_ids, work, write_parquet};

/// A page's entry in the column index of an Int32 column: is it NULL, its bounds, its NULL count.
pub type Page = (bool, i32, i32, i64);

/// The column order to give `x`.
#[derive(Default, Clone, Copy)]
pub enum Order {
    #[default]
    AsWritten,
    TypeDefined,
    Unknown,
    Absent,
}

/// What to say of column `x`, in a file of one row group with pages of two rows.
#[derive(Default)]
pub struct Forgery {
    pub statistics: Option<Statistics>,
    /// Without any, the file has no page index.
    pub pages: Vec<Page>,
    pub writer: Option<&'static str>,
    pub order: Order,
}

/// A table adopted from such a footer.
pub struct Forged {
    pub table: Dataset,
    reference: Reference,
    _folder: TempDir,
}

pub fn paged(group_rows: usize, page_rows: usize) -> WriterProperties {
    WriterProperties::builder()
        .set_max_row_group_row_count(Some(group_rows))
        .set_data_page_row_count_limit(page_rows)
        .set_write_batch_size(page_rows)
        .build()
}

pub async fn from_footer(file: &std::path::Path, folder: &TempDir) -> Dataset {
    let mut options = AdoptOptions::default();
    options.from_footers = true;
    let adopted = skipstone::adopt(&[file.to_str().unwrap()], &uri(folder), &options).await;
    adopted.unwrap().dataset
}

impl Forgery {
    pub fn of(statistics: impl Into<Statistics>) -> Self {
        Self { statistics: Some(statistics.into()), ..Self::default() }
    }

    pub fn by(self, writer: &'static str) -> Self {
        let writer = Some(writer);
        Self { writer, ..self }
    }

    pub fn ordered(self, order: Order) -> Self {
        Self { order, ..self }
    }

    pub async fn adopt(self, x: &ArrayRef) -> Forged {
        self.adopt_batch(with_ids(0, [("x", x.clone())])).await
    }

    pub async fn adopt_batch(self, batch: RecordBatch) -> Forged {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("file.parquet");
        write_parquet(&path, &batch, paged(1000, 2));
        let honest = ParquetMetaDataReader::new()
            .with_page_index_policy(PageIndexPolicy::Required)
            .parse_and_finish(&std::fs::File::open(&path).unwrap())
            .unwrap();
        // The old footer stays behind as padding.
        let mut bytes = Vec::new();
        let mut out = TrackedWrite::new(&mut bytes);
        out.write_all(&std::fs::read(&path).unwrap()).unwrap();
        ParquetMetaDataWriter::new_with_tracked(out, &self.footer(&honest))
            .with_preserve_page_index_locations(false)
            .finish()
            .unwrap();
        self.patch_order(&mut bytes);
        std::fs::write(&path, bytes).unwrap();
        Forged {
            table: from_footer(&path, &folder).await,
            reference: Reference::new(&[batch]),
            _folder: folder,
        }
    }

    fn footer(&self, honest: &ParquetMetaData) -> ParquetMetaData {
        let mut group = honest.row_group(0).clone();
        let mut chunk = group.column(1).clone().into_builder().clear_statistics();
        if let Some(statistics) = &self.statistics {
            chunk = chunk.set_statistics(statistics.clone());
        }
        group.columns_mut()[1] = chunk.build().unwrap();
        let file = honest.file_metadata();
        let file = FileMetaData::new(
            file.version(),
            file.num_rows(),
            self.writer.or(file.created_by()).map(String::from),
            file.key_value_metadata().cloned(),
            file.schema_descr_ptr(),
            None,
        );
        let footer = ParquetMetaData::new(file, vec![group]);
        if self.pages.is_empty() {
            return footer;
        }
        let mut pages = ColumnIndexBuilder::new(Type::INT32);
        for &(is_null, min, max, nulls) in &self.pages {
            let [min, max] = [min, max].map(|end| end.to_le_bytes().to_vec());
            pages.append(is_null, min, max, nulls, None);
        }
        let mut index = PageIndexBuilder::new(1, 2);
        index.try_put_column_index(pages.build().unwrap(), 0, 1).unwrap();
        let offsets = honest.page_index_for_row_group(0);
        index.try_put_offset_index(offsets.offset_index(1).unwrap().clone(), 0, 1).unwrap();
        let index = Arc::new(index.build());
        footer.into_builder().set_page_index(Some(index)).build()
    }

    /// The library always writes its own column orders. They are the footer's last Thrift field.
    fn patch_order(&self, file: &mut Vec<u8>) {
        let orders: &[u8] = match self.order {
            Order::AsWritten => return,
            Order::TypeDefined => &[0x19, 0x2c, 0x1c, 0, 0, 0x1c, 0, 0, 0],
            Order::Unknown => &[0x19, 0x2c, 0x1c, 0, 0, 0x9c, 0, 0, 0],
            Order::Absent => &[0],
        };
        let end = file.split_off(file.len() - 17);
        assert_eq!(end[..5], [0x19, 0x2c, 0x1c, 0, 0]);
        let length = u32::from_le_bytes(end[9..13].try_into().unwrap()) - 9 + orders.len() as u32;
        file.extend([orders, &length.to_le_bytes(), b"PAR1"].concat());
    }
}

impl Forged {
    /// See [`proves`].
    pub async fn proves(&self, cases: &[(&str, u64, u64)]) {
        proves(&self.table, &self.reference, cases).await;
    }
}

/// Asserts for each filter the reference's rows, and how many rows were skipped and were certain.
pub async fn proves(table: &Dataset, reference: &Reference, cases: &[(&str, u64, u64)]) {
    for &(filter, skipped, certain) in cases {
        let sql = format!("SELECT id FROM t WHERE {filter}");
        reference.check(table, &sql).await;
        let negated = format!("SELECT id FROM t WHERE NOT ({filter})");
        reference.check(table, &negated).await;
        let done = work(table, &sql).await;
        let found = (done.rows_skipped, done.rows_certain);
        assert_eq!(found, (skipped, certain), "{filter}");
    }
}
