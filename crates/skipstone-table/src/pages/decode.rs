//! Pages to Arrow arrays, through the Parquet library's readers.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, make_array};
use arrow::datatypes::{DataType, FieldRef, TimeUnit};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowSelection};
use parquet::arrow::{
    FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema,
};
use parquet::basic::Type as Physical;
use parquet::file::metadata::ParquetMetaData;
use skipstone_files::pages::{LeafPages, Source};
use skipstone_files::types::{conform, decodable, item, map_children, map_leaves, retyped};

use super::flat::FlatDecoder;
use super::{Aliases, ColumnPages};
use crate::{Error, ErrorKind, Result};

/// Decodes one column of one file as the table's type.
#[derive(Debug)]
pub(crate) struct ColumnDecoder {
    metadata: Arc<ParquetMetaData>,
    levels: FieldLevels,
    pub(super) data_type: DataType,
    aliases: Option<Arc<Aliases>>,
    /// `data_type` under the file's names.
    aliased_type: DataType,
    pub(super) flat: Option<FlatDecoder>,
}

impl ColumnDecoder {
    pub(crate) fn new(column: &ColumnPages, data_type: &DataType) -> Result<Self> {
        let stored = parquet_to_arrow_schema(column.schema(), None)?;
        let aliases = column.aliases.clone();
        let aliased_type =
            aliases.as_ref().map_or_else(|| data_type.clone(), |it| it.stored_type(data_type));
        let wanted = decodable(&aliased_type);
        let hint = |stored: &FieldRef| {
            retyped(stored, as_stored(&wanted, &with_int96_marked(stored.data_type(), column)))
        };
        let hint = stored.fields().iter().map(hint).collect();
        let levels =
            parquet_to_arrow_field_levels(column.schema(), ProjectionMask::all(), Some(&hint))?;
        let flat = stored.fields().first().and_then(|stored| {
            let stored = stored.data_type();
            let decoded = before_widening(stored, data_type).unwrap_or_else(|| data_type.clone());
            FlatDecoder::new(column.schema().columns(), stored, &decoded)
        });
        let metadata = column.metadata.clone();
        Ok(Self { metadata, levels, data_type: data_type.clone(), aliases, aliased_type, flat })
    }

    /// Arrays of up to `batch_rows` of the rows in `runs`. They may need [`Self::conform`].
    pub(crate) fn decode(
        &self,
        leaves: Vec<LeafPages>,
        runs: &[Range<u32>],
        batch_rows: usize,
    ) -> Result<impl Iterator<Item = Result<ArrayRef>> + use<>> {
        // Given short runs, the library decodes the gaps too, but their pages were never fetched.
        // It goes by the mean length of a run, so a long skip at the end keeps it from that.
        let rows = runs.last().map_or(0, |run| run.end as usize);
        let ranges = runs.iter().map(|run| run.start as usize..run.end as usize);
        let selection =
            RowSelection::from_consecutive_ranges(ranges, rows + 128 * (runs.len() + 1));
        let source = Source::new(&self.metadata, leaves, rows);
        let reader = ParquetRecordBatchReader::try_new_with_row_groups(
            &self.levels,
            &source,
            batch_rows,
            Some(selection),
        )?;
        Ok(reader.map(|batch| match batch {
            Ok(batch) => {
                batch.columns().first().cloned().ok_or_else(|| Error::input("it has no leaf"))
            }
            Err(error) if error.to_string().contains("overflow") => {
                Err(Error::new(ErrorKind::TooLarge, error))
            }
            Err(error) => Err(error.into()),
        }))
    }

    /// `decoded` as exactly the table's type.
    pub(crate) fn conform(&self, decoded: ArrayRef) -> Result<ArrayRef> {
        let values = conform(&decoded, &self.aliased_type);
        let values = values.map_err(|error| Error::new(ErrorKind::TooLarge, error))?;
        match &self.aliases {
            Some(aliases) => aliases.restore(values.to_data(), &self.data_type).map(make_array),
            None => Ok(values),
        }
    }
}

/// Stands for INT96, which the library decodes in any unit. No other Parquet type is in seconds.
const INT96: DataType = DataType::Timestamp(TimeUnit::Second, None);

/// The library gives INT96 the same type as 64-bit nanoseconds, which need a cast.
fn with_int96_marked(stored: &DataType, column: &ColumnPages) -> DataType {
    let mut physical = column.schema().columns().iter().map(|leaf| leaf.physical_type());
    map_leaves(stored, &mut |leaf| match (physical.next(), leaf) {
        (Some(Physical::INT96), DataType::Timestamp(..)) => INT96,
        _ => leaf.clone(),
    })
}

/// The type that values are decoded as, if they are narrower as `stored` and must then be cast.
fn before_widening(stored: &DataType, wanted: &DataType) -> Option<DataType> {
    use DataType::*;
    let is_narrower = match (stored, wanted) {
        // A cast to another zone would move the values.
        (Timestamp(unit, _), Timestamp(other, zone)) => {
            return (unit != other && *stored != INT96).then(|| Timestamp(*unit, zone.clone()));
        }
        (Date32, Timestamp(..)) => true,
        (Time32(unit) | Time64(unit), Time64(finer)) => unit < finer,
        (Decimal128(p, s), Decimal32(q, t) | Decimal64(q, t) | Decimal256(q, t)) => {
            (p, s) != (q, t)
        }
        _ => stored.is_numeric() && wanted.is_numeric() && stored != wanted,
    };
    is_narrower.then(|| stored.clone())
}

/// `wanted` in the shape that the file has, which the library insists on: with its order of
/// struct fields, its numbers, and untyped where it is.
fn as_stored(wanted: &DataType, stored: &DataType) -> DataType {
    let child = |wanted: &FieldRef, stored: &FieldRef| {
        retyped(wanted, as_stored(wanted.data_type(), stored.data_type()))
    };
    match (wanted, stored) {
        (_, DataType::Null) => DataType::Null,
        _ if let Some(narrow) = before_widening(stored, wanted) => narrow,
        (DataType::Struct(fields), DataType::Struct(_)) => map_children(stored, |stored| {
            let wanted = fields.find(stored.name());
            wanted.map_or_else(|| stored.clone(), |(_, wanted)| child(wanted, stored))
        }),
        _ => match item(stored) {
            Some(stored) => map_children(wanted, |wanted| child(wanted, stored)),
            None => wanted.clone(),
        },
    }
}
