//! A roll-up over any number of fragments: which classes of row they have, and the bounds of each.

use super::bands::bands;
use super::format::{decode_zone, encode_zone};
use super::judgement::Judgement;
use super::{Bound, Class, NanRange, Nans, Verdict, Zone, ZoneRule};
use crate::key::KeyType;
use crate::storage::{Decoder, Encoder, Malformed};

/// True counts would overflow, so its zone counts one row for each class.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hull {
    key_type: KeyType,
    zone: Zone,
}

impl Hull {
    /// That of the rows of `zone`.
    pub fn new(key_type: KeyType, zone: &Zone) -> Self {
        let one = |nans: Option<NanRange>| nans.map(|nans| NanRange { count: 1, ..nans });
        let nans = match zone.nans {
            Nans::Signed { negative, positive } => {
                Nans::Signed { negative: one(negative), positive: one(positive) }
            }
            Nans::Unsigned(_) => Nans::Unsigned(1),
            Nans::Uncounted => Nans::Uncounted,
        };
        let nulls = zone.nulls.map(|nulls| nulls.min(1));
        let strays = nulls.unwrap_or(0) + nans.count().unwrap_or(0);
        let rows = strays + u32::from(zone.may_hold_ordinary());
        let zone = Zone { rows, nulls, nans, sum: None, ..zone.clone() };
        Self { key_type, zone }
    }

    /// That of rows of which nothing is known.
    pub fn unknown(key_type: KeyType) -> Self {
        let min = Bound::Unknown;
        let max = Bound::Unknown;
        let zone = Zone { rows: 1, nulls: None, nans: Nans::Uncounted, min, max, sum: None };
        Self { key_type, zone }
    }

    /// How the values became keys.
    pub fn key_type(&self) -> KeyType {
        self.key_type
    }

    /// That of the rows of both, which have one key type.
    #[must_use]
    pub fn merge(&self, other: &Self) -> Self {
        Self::new(self.key_type, &self.zone.merge(&other.zone))
    }

    /// Whether every row that `other` allows lies within this.
    pub fn covers(&self, other: &Self) -> bool {
        let covers_class = |class: &Class| {
            let ours = class.ends(self.key_type, &self.zone);
            let Some([low, high]) = class.ends(other.key_type, &other.zone) else { return true };
            let reaches = |max| high.is_some_and(|high| high <= max);
            ours.is_some_and(|[min, max]| min <= low && max.is_none_or(reaches))
        };
        self.key_type == other.key_type && Class::ALL.iter().all(covers_class)
    }

    /// What holds for all rows of each of `count` runs, given the hulls of each field in them.
    pub fn judge(rule: &dyn ZoneRule, fields: Vec<Vec<Self>>, count: usize) -> Vec<Verdict> {
        let bands_of = |hulls: Vec<Self>| {
            let key_type = hulls.first().map(Self::key_type);
            let zones = Vec::from_iter(hulls.into_iter().map(|hull| hull.zone));
            key_type.map_or_else(Vec::new, |key_type| bands(key_type, &zones, 1))
        };
        let bands = Vec::from_iter(fields.into_iter().map(bands_of));
        let judgement = Judgement::new(rule, &Vec::from_iter(bands.iter().map(Vec::as_slice)));
        (0..count).map(|run| judgement.hull(run)).collect()
    }

    /// Its stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Encoder::default();
        out.number(self.key_type as u8);
        encode_zone(&mut out, &self.zone);
        out.finish()
    }

    /// Reads what [`Self::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut input = Decoder::new(bytes);
        let key_type = KeyType::from_number(input.number()?);
        let key_type = key_type.ok_or_else(|| Malformed::new("an unknown key type"))?;
        Ok(Self::new(key_type, &decode_zone(&mut input, key_type)?))
    }
}
