//! A column that can be searched: of text, or of lists of text.

use arrow::array::{Array, AsArray, StringViewArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;

/// The texts of some rows.
pub struct Texts {
    items: StringViewArray,
    /// Where the items of each row start, if the rows are lists.
    offsets: Option<OffsetBuffer<i64>>,
    nulls: Option<NullBuffer>,
    rows: usize,
}

fn item_type(data_type: &DataType) -> Option<&DataType> {
    use DataType::{FixedSizeList, LargeList, List};
    match data_type {
        List(item) | LargeList(item) | FixedSizeList(item, _) => Some(item.data_type()),
        _ => None,
    }
}

impl Texts {
    /// Whether values of `data_type` are such.
    pub fn fits(data_type: &DataType) -> bool {
        match item_type(data_type).unwrap_or(data_type) {
            DataType::Dictionary(_, values) => values.is_string(),
            other => other.is_string(),
        }
    }

    /// The type of `values` must [fit](Self::fits).
    pub fn new(values: &dyn Array) -> Result<Self, ArrowError> {
        let nulls = values.logical_nulls();
        let rows = values.len();
        let Some(item) = item_type(values.data_type()) else {
            let items = cast(values, &DataType::Utf8View)?.as_string_view().clone();
            return Ok(Self { items, offsets: None, nulls, rows });
        };
        let lists = cast(values, &DataType::new_large_list(item.clone(), true))?;
        let lists = lists.as_list::<i64>();
        // A slice of a list still has all the items.
        let start = lists.offsets()[0];
        let items = lists.values().slice(start as usize, (lists.offsets()[rows] - start) as usize);
        let items = cast(&items, &DataType::Utf8View)?.as_string_view().clone();
        let offsets = OffsetBuffer::from_lengths(lists.offsets().lengths());
        Ok(Self { items, offsets: Some(offsets), nulls, rows })
    }

    /// How many rows there are.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Whether `row` is NULL.
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// The text of `row`, or the items of its list that are not NULL.
    pub fn at(&self, row: usize) -> impl Iterator<Item = &str> {
        let items = match &self.offsets {
            _ if self.is_null(row) => 0..0,
            Some(offsets) => offsets[row] as usize..offsets[row + 1] as usize,
            None => row..row + 1,
        };
        items.filter(|&item| self.items.is_valid(item)).map(|item| self.items.value(item))
    }
}
