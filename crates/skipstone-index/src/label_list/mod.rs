//! The label list: a btree of the items of lists, each with the row of its list.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, FixedSizeList, LargeList, List};
use async_trait::async_trait;

use crate::btree::build::TreeBuilder;
use crate::btree::search::rows;
use crate::key::{KeySet, KeyType, Keys};
use crate::secondary::{Builder, Hits, Kind, Place, Segment, Settings};
use crate::storage::BlockSpool;
use crate::{Predicate, Result};

#[derive(Debug)]
pub(crate) struct LabelList;

#[async_trait]
impl Kind for LabelList {
    fn name(&self) -> &'static str {
        "label-list"
    }

    fn key_type(&self, data_type: &DataType) -> Option<KeyType> {
        let (List(item) | LargeList(item) | FixedSizeList(item, _)) = data_type else {
            return None;
        };
        Some(KeyType::of(item.data_type())).filter(|&keys| keys != KeyType::Unordered)
    }

    fn serves(&self, predicate: &Predicate) -> bool {
        matches!(predicate, Predicate::HasAny(_) | Predicate::HasAll(_))
    }

    fn builder(&self, _: &Settings) -> Box<dyn Builder> {
        Box::new(Labels(TreeBuilder::new()))
    }

    async fn search(
        &self,
        segment: &Segment,
        predicate: &Predicate,
        doubted: u64,
    ) -> Result<Option<Hits>> {
        let sets = match predicate {
            Predicate::HasAny(keys) => vec![KeySet::any_of(segment.key_type, keys.iter().cloned())],
            Predicate::HasAll(keys) => {
                keys.iter().map(|key| KeySet::any_of(segment.key_type, [key.clone()])).collect()
            }
            _ => return Ok(None),
        };
        let mut in_all: Option<Vec<u32>> = None;
        for keys in &sets {
            // Checking a list costs more than finding a label here.
            let Some(mut found) = rows(segment, keys, doubted.saturating_mul(4)).await? else {
                return Ok(None);
            };
            found.retain(|row| in_all.as_ref().is_none_or(|rows| rows.binary_search(row).is_ok()));
            in_all = Some(found);
        }
        Ok(in_all.map(|rows| {
            Hits::exactly(segment.locate(rows.into_iter().map(|row| row..row.saturating_add(1))))
        }))
    }
}

struct Labels(TreeBuilder);

impl Builder for Labels {
    fn push(&mut self, first: Place, values: &ArrayRef) -> Result<()> {
        let (List(item) | LargeList(item) | FixedSizeList(item, _)) = values.data_type() else {
            return Ok(());
        };
        let lists = cast(values, &LargeList(item.clone()))?;
        let lists = lists.as_list::<i64>();
        let mut list = 0;
        let offsets = lists.offsets();
        let items =
            lists.values().slice(offsets[0] as usize, (offsets[lists.len()] - offsets[0]) as usize);
        self.0.add(&Keys::from_array(&items)?, |place| {
            while offsets[list + 1] <= offsets[0] + i64::from(place) {
                list += 1;
            }
            lists.is_valid(list).then_some(first.row + list as u32)
        })
    }

    fn finish(self: Box<Self>, out: &mut BlockSpool) -> Result<Vec<u8>> {
        Box::new(self.0).finish(out)
    }
}
