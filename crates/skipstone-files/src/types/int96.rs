//! The unit of INT96 timestamps, which count nanoseconds over more years than 64 bits hold.

use arrow::datatypes::{DataType, Schema, TimeUnit};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::basic::Type as Physical;
use parquet::column::page::PageReader;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::Int96Type;
use parquet::file::metadata::ParquetMetaData;

use super::{leaves, map_leaves, retyped};
use crate::{Error, ErrorKind, Result};

/// The Julian days of the years 1678 to 2261.
const NEAR_DAYS: std::ops::Range<u32> = 2_333_938..2_547_239;

/// Spark has microseconds, and names itself in such keys.
const SPARK_KEYS: &str = "org.apache.spark.";

/// A column of a file whose INT96 values all fit in nanoseconds.
#[derive(Debug, Clone)]
pub struct NearTimes {
    /// Its place in the file.
    pub column: usize,
    /// Whether microseconds would change one of them.
    pub needs_nanoseconds: bool,
    /// Which of its leaves are INT96.
    is_int96: Vec<bool>,
}

impl NearTimes {
    /// Reads the INT96 columns of a file whose unit nothing else shows. `pages` opens a leaf of a
    /// row group, given in that order.
    pub fn find(
        file: &ParquetMetaData,
        mut pages: impl FnMut(usize, usize) -> Result<Box<dyn PageReader>>,
    ) -> Result<Vec<Self>> {
        let mut keys = file.file_metadata().key_value_metadata().into_iter().flatten();
        if keys.any(|pair| pair.key == ARROW_SCHEMA_META_KEY || pair.key.starts_with(SPARK_KEYS)) {
            return Ok(Vec::new());
        }
        let stored = file.file_metadata().schema_descr();
        let is_int96 = |leaf: &usize| stored.column(*leaf).physical_type() == Physical::INT96;
        let all_leaves = Vec::from_iter(0..stored.num_columns());
        let root = |leaf: &usize| stored.get_column_root_idx(*leaf);
        let mut found = Vec::new();
        for column in all_leaves.chunk_by(|a, b| root(a) == root(b)) {
            let mut seen = Seen::default();
            for &leaf in column.iter().filter(|leaf| is_int96(leaf)) {
                for group in
                    (0..file.num_row_groups()).filter(|&nth| file.row_group(nth).num_rows() > 0)
                {
                    seen.read(ColumnReaderImpl::new(stored.column(leaf), pages(leaf, group)?))?;
                }
            }
            if seen.has_nanoseconds && seen.has_far_day {
                let name = stored.get_column_root(column[0]).name();
                let message = format!(
                    "column `{name}` has both nanoseconds and a year outside 1678 to 2261, which no \
                     timestamp holds: write it in microseconds"
                );
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            if column.iter().any(is_int96) && !seen.has_far_day {
                found.push(Self {
                    column: root(&column[0]),
                    needs_nanoseconds: seen.has_nanoseconds,
                    is_int96: column.iter().map(is_int96).collect(),
                });
            }
        }
        Ok(found)
    }

    /// Gives the column nanoseconds in its file's `schema`.
    pub fn use_nanoseconds(&self, schema: &mut Schema) {
        let mut fields = schema.fields().to_vec();
        let Some(field) = fields.get_mut(self.column) else { return };
        let mut is_int96 = self.is_int96.iter();
        let change = &mut |leaf: &DataType| match is_int96.next() {
            Some(true) => NANOSECONDS,
            _ => leaf.clone(),
        };
        *field = retyped(field, map_leaves(field.data_type(), change));
        schema.fields = fields.into();
    }
}

const NANOSECONDS: DataType = DataType::Timestamp(TimeUnit::Nanosecond, None);

/// Whether a column of this type would take INT96 values in nanoseconds.
pub fn has_nanoseconds(data_type: &DataType) -> bool {
    leaves(data_type).contains(&NANOSECONDS)
}

#[derive(Default)]
struct Seen {
    has_nanoseconds: bool,
    has_far_day: bool,
}

impl Seen {
    fn read(&mut self, mut reader: ColumnReaderImpl<Int96Type>) -> Result<()> {
        loop {
            let (mut definitions, mut repetitions, mut values) = Default::default();
            let (_, _, levels) = reader.read_records(
                8192,
                Some(&mut definitions),
                Some(&mut repetitions),
                &mut values,
            )?;
            if levels == 0 {
                return Ok(());
            }
            for value in values {
                let &[low, high, day] = value.data() else { continue };
                self.has_nanoseconds |= (i64::from(high) << 32 | i64::from(low)) % 1000 != 0;
                self.has_far_day |= !NEAR_DAYS.contains(&day);
            }
        }
    }
}
