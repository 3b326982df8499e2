//! The label list: a btree of the items of lists, each with the row of its list.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, Dictionary, FixedSizeList, LargeList, List};
use async_trait::async_trait;

use crate::btree::build::TreeBuilder;
use crate::btree::search::{ranges, rows};
use crate::key::{Key, KeySet, KeyType, Keys};
use crate::secondary::{
    Builder, Hits, Index, Kind, Lookup, Options, Place, Question, Search, Segment, Settings, Term,
    ordered_key,
};
use crate::storage::BlockSpool;
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct LabelList;

impl Kind for LabelList {
    fn name(&self) -> &'static str {
        "label-list"
    }

    fn purpose(&self) -> &'static str {
        "`array_has`, `array_has_any` and `array_has_all` of values other than NULL and zero floats"
    }

    fn index(&self, keys: &[DataType], options: &Options) -> Result<Arc<dyn Index>> {
        let [List(item) | LargeList(item) | FixedSizeList(item, _)] = keys else {
            return Err(Error::Misfit);
        };
        let key_type = ordered_key(std::slice::from_ref(item.data_type()))?;
        options.allow_only(self.name(), &[])?;
        Ok(Arc::new(LabelIndex { key_type, item_type: item.data_type().clone() }))
    }
}

#[derive(Debug)]
struct LabelIndex {
    key_type: KeyType,
    item_type: DataType,
}

impl LabelIndex {
    /// The keys of `wanted`. The functions have rules of their own for NULL, the zeros and an empty
    /// list, so those give `None`.
    fn keys(&self, wanted: &ArrayRef) -> Option<Vec<Key>> {
        let [ours, theirs] = [&self.item_type, wanted.data_type()]
            .map(|of| if let Dictionary(_, values) = of { values } else { of });
        // A cast that keeps keys may stand between the lists and the call.
        let are_alike = ours == theirs
            || ours.is_string() && theirs.is_string()
            || ours.is_integer() && theirs.is_integer() && KeyType::of(theirs) == self.key_type;
        let keys = Keys::from_array(wanted).ok().filter(|_| are_alike && !wanted.is_empty())?;
        let is_plain = |key: &Key| self.key_type.equal_keys(key) == (key.clone(), key.clone());
        (0..wanted.len()).map(|nth| keys.get(nth).filter(is_plain)).collect()
    }
}

/// The items of a literal list.
fn items(list: &Term) -> Option<ArrayRef> {
    let list = list.value()?;
    match list.data_type() {
        List(_) => Some(list.as_list::<i32>().value(0)),
        LargeList(_) => Some(list.as_list::<i64>().value(0)),
        FixedSizeList(..) => Some(list.as_fixed_size_list().value(0)),
        _ => None,
    }
}

impl Index for LabelIndex {
    fn key_type(&self) -> KeyType {
        self.key_type
    }

    fn builder(&self, settings: &Settings) -> Box<dyn Builder> {
        Box::new(Labels(TreeBuilder::new(settings)))
    }

    fn search(&self, question: &Question) -> Option<Box<dyn Search>> {
        let any_of = |keys| KeySet::any_of(self.key_type, keys);
        let sets = match question.condition()? {
            ("array_has", [Term::Key, label]) => vec![any_of(self.keys(label.value()?)?)],
            ("array_has_any", [Term::Key, labels] | [labels, Term::Key]) => {
                vec![any_of(self.keys(&items(labels)?)?)]
            }
            ("array_has_all", [Term::Key, labels]) => {
                self.keys(&items(labels)?)?.into_iter().map(|key| any_of(vec![key])).collect()
            }
            _ => return None,
        };
        Some(Box::new(OneOfEach(sets)))
    }
}

/// A list must have a label from each of these sets.
struct OneOfEach(Vec<KeySet>);

#[async_trait]
impl Search for OneOfEach {
    async fn run(&self, segment: &Segment, lookup: Lookup) -> Result<Option<Hits>> {
        let mut in_all: Option<Vec<u32>> = None;
        for keys in &self.0 {
            // Checking a list costs more than finding a label here.
            let most = lookup.worth.saturating_mul(4);
            let Some(mut found) = rows(segment, &ranges(keys), most).await? else {
                return Ok(None);
            };
            found.retain(|row| in_all.as_ref().is_none_or(|rows| rows.binary_search(row).is_ok()));
            in_all = Some(found);
        }
        Ok(in_all.map(|rows| Hits::exactly(segment.locate_each(rows))))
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
        self.0.finish(out)
    }
}
