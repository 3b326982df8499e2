//! Which of a leaf's claimed bounds are in the order of its values, and their keys.

use arrow::datatypes::DataType;
use parquet::basic::{ColumnOrder, SortOrder, Type as Physical};
use parquet::schema::types::ColumnDescPtr;
use skipstone_index::key::{Key, KeyType};
use skipstone_index::zone_map::Bound;

use super::claim::{Claim, End};
use super::plain::PlainDecoder;
use super::writer::Writer;

pub(super) struct Bounds {
    key_type: KeyType,
    /// For all but strings and binaries, which are their own keys.
    decoder: Option<PlainDecoder>,
    trusts_current: bool,
    trusts_deprecated: bool,
    /// A decimal of varying length that was cut short is another number, not a bound.
    needs_exact: bool,
    has_precise_ends: bool,
}

impl Bounds {
    pub(super) fn new(
        leaf: &ColumnDescPtr,
        data_type: &DataType,
        order: ColumnOrder,
        writer: Writer,
    ) -> Self {
        let data_type = match data_type {
            DataType::Dictionary(_, values) => values,
            other => other,
        };
        let key_type = KeyType::of(data_type);
        let physical = leaf.physical_type();
        let is_bytes = matches!(key_type, KeyType::Text | KeyType::Binary);
        let is_unsigned = is_bytes || data_type.is_unsigned_integer();
        let in_bytes = matches!(physical, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
        let unusable = match key_type {
            KeyType::Unordered => true,
            _ if physical == Physical::INT96 => true,
            KeyType::Text if writer.misstates_text() => true,
            _ if key_type.is_float() => writer.misorders_floats(),
            _ if is_unsigned => writer.misorders_unsigned(),
            _ => in_bytes && writer.misorders_decimals(),
        };
        let ordered = match order {
            ColumnOrder::IEEE_754_TOTAL_ORDER => key_type.is_float(),
            ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::SIGNED) => !is_unsigned,
            ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::UNSIGNED) => {
                is_unsigned || physical == Physical::BOOLEAN
            }
            _ => false,
        };
        let decoder = (!is_bytes && !unusable).then(|| PlainDecoder::new(leaf, data_type).ok());
        Self {
            key_type,
            decoder: decoder.flatten(),
            trusts_current: !unusable && ordered,
            trusts_deprecated: !unusable && !is_unsigned && !in_bytes,
            needs_exact: physical == Physical::BYTE_ARRAY && !is_bytes,
            has_precise_ends: writer.has_precise_ends(),
        }
    }

    /// The low and high end of each of `claims`. They may still be NaN, or the wrong way round.
    pub(super) fn of(&self, claims: &[Claim]) -> Vec<[Bound; 2]> {
        let ends: Vec<_> = claims.iter().flat_map(|claim| self.ends(claim)).collect();
        let bounds: Vec<_> = match (&self.decoder, self.key_type) {
            (Some(decoder), _) => {
                let values: Vec<_> = ends.iter().map(|end| end.map(|end| end.bytes)).collect();
                // Numbers are never `Attained`: the format lets a writer round them outwards.
                let keys = decoder.keys(&values).into_iter();
                keys.map(|key| key.map(Bound::Loose)).collect()
            }
            (None, KeyType::Text | KeyType::Binary) => {
                (ends.iter().zip([false, true].repeat(claims.len())))
                    .map(|(end, is_max)| self.of_bytes((*end)?, is_max))
                    .collect()
            }
            (None, _) => vec![None; ends.len()],
        };
        let mut bounds = bounds.into_iter();
        let mut next = || bounds.next().flatten().unwrap_or(Bound::Unknown);
        claims.iter().map(|_| [next(), next()]).collect()
    }

    fn ends<'a>(&self, claim: &Claim<'a>) -> [Option<End<'a>>; 2] {
        let trusted = if claim.deprecated { self.trusts_deprecated } else { self.trusts_current };
        let usable = |end: &End| trusted && (end.exact || !self.needs_exact);
        claim.ends.map(|end| end.filter(usable))
    }

    fn of_bytes(&self, End { bytes, exact }: End, is_max: bool) -> Option<Bound> {
        let is_text = self.key_type == KeyType::Text;
        // Truncation can split a character, and a bound of text must be text.
        let whole = match bytes.utf8_chunks().next() {
            Some(chunk) if is_text => chunk.valid().as_bytes(),
            _ => bytes,
        };
        let was_split = whole.len() < bytes.len();
        if exact && !was_split && self.has_precise_ends {
            return Some(Bound::Attained(Key::Bytes(whole.into())));
        }
        let key = match (is_max && (was_split || !self.has_precise_ends), is_text) {
            (false, _) => whole.into(),
            (true, true) => text_above(str::from_utf8(whole).ok()?)?,
            (true, false) => bytes_above(whole)?,
        };
        Some(Bound::Loose(Key::Bytes(key)))
    }
}

/// A string above every string that starts with `prefix`.
fn text_above(prefix: &str) -> Option<Vec<u8>> {
    prefix.char_indices().rev().find_map(|(at, last)| {
        let next = (last..=char::MAX).nth(1)?;
        Some(format!("{}{next}", &prefix[..at]).into_bytes())
    })
}

fn bytes_above(prefix: &[u8]) -> Option<Vec<u8>> {
    let at = prefix.iter().rposition(|&byte| byte < u8::MAX)?;
    Some([&prefix[..at], &[prefix[at] + 1]].concat())
}
