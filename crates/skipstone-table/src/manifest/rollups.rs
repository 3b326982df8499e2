//! The roll-ups of whole segments, and of the branches above them.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use skipstone_index::key::KeyForm;
use skipstone_index::storage::{Decoder, Encoder};
use skipstone_index::zone_map::Hull;

use super::Columns;
use crate::FieldPath;

/// They are read with the manifest, so the later fields of a wide table go without.
const MOST_BYTES: usize = 4 << 10;

/// The hulls of some fields, as they are stored. Nothing is known of any other.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Rollups(Arc<[u8]>);

/// What a hull is stored under. It changes if the field's values get other keys.
#[derive(PartialEq)]
pub(crate) struct RollupKey(Vec<u8>);

impl RollupKey {
    pub(crate) fn new(columns: &Columns, field: &FieldPath) -> Self {
        let id = columns.ids[field.column];
        let form = KeyForm::of(field.data_type(&columns.schema));
        let mut out = Encoder::default();
        out.number(id);
        out.list(&field.children, |out, &child| out.number(child as u64));
        out.number(form.key_type as u8);
        out.signed((form.scale + columns.digits_gained(id, &field.children)).into());
        Self(out.finish())
    }
}

impl Rollups {
    pub(crate) fn new(hulls: impl IntoIterator<Item = (RollupKey, Hull)>) -> Self {
        let mut out = Encoder::default();
        for (key, hull) in hulls {
            if out.size() >= MOST_BYTES {
                break;
            }
            out.bytes(&key.0);
            out.bytes(&hull.to_bytes());
        }
        Self(out.finish().into())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each key and its hull, up to any that is malformed.
    fn entries(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let mut input = Decoder::new(&self.0);
        std::iter::from_fn(move || input.bytes().ok().zip(input.bytes().ok())).fuse()
    }

    pub(crate) fn hull(&self, key: &RollupKey) -> Option<Hull> {
        Hull::from_bytes(self.entries().find(|(found, _)| *found == key.0)?.1).ok()
    }

    fn keys(&self) -> impl Iterator<Item = RollupKey> {
        self.entries().map(|(key, _)| RollupKey(key.into()))
    }

    /// Those of the rows of `all`, for the fields that each of them has.
    pub(crate) fn merge(all: &[&Self]) -> Self {
        let merged = |key: RollupKey| {
            let mut whole = all.first()?.hull(&key)?;
            for one in all {
                let hull = one.hull(&key).filter(|hull| hull.key_type() == whole.key_type())?;
                whole = whole.merge(&hull);
            }
            Some((key, whole))
        };
        Self::new(all.first().into_iter().flat_map(|first| first.keys()).filter_map(merged))
    }

    /// Whether they hold for every row that `inner` allows, as far as it has their fields.
    pub(crate) fn cover(&self, inner: &Self) -> bool {
        let mut pairs = self.keys().filter_map(|key| self.hull(&key).zip(inner.hull(&key)));
        pairs.all(|(ours, theirs)| ours.covers(&theirs))
    }
}

impl TryFrom<String> for Rollups {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(BASE64_STANDARD.decode(text)?.into()))
    }
}

impl From<Rollups> for String {
    fn from(rollups: Rollups) -> Self {
        BASE64_STANDARD.encode(rollups.0)
    }
}
