//! What becomes of a key when its column takes a wider type.

use arrow::datatypes::{DataType, i256};
use half::f16;

use super::array::total_order;
use super::{Key, KeyType};

/// All that a stored key depends on. Types of one form, such as `Int32` and `Int64`, share indexes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KeyForm {
    /// How values become keys.
    pub key_type: KeyType,
    /// The digits after a decimal's point, and 0 for other types.
    pub scale: i8,
}

impl KeyForm {
    /// The form of the keys of `data_type`.
    pub fn of(data_type: &DataType) -> Self {
        use DataType::*;
        let scale = match data_type {
            Dictionary(_, values) => return Self::of(values),
            Decimal32(_, s) | Decimal64(_, s) | Decimal128(_, s) | Decimal256(_, s) => *s,
            _ => 0,
        };
        Self { key_type: KeyType::of(data_type), scale }
    }

    /// The key of the same value in the form `to`, if it has one. This keeps the order of keys.
    pub(crate) fn widen(self, key: &Key, to: Self) -> Option<Key> {
        use KeyType::*;
        let of_f32 = |x: f32| total_order((x.to_bits() as i32).into(), i32::MAX.into());
        let of_f64 = |x: f64| total_order(x.to_bits() as i64, i64::MAX);
        let unscaled = match (self.key_type, key) {
            (Float16 | Float32, &Key::Narrow(key)) => {
                let single = match self.key_type {
                    Float16 => widen_f16(f16::from_bits(total_order(key, i16::MAX.into()) as u16)),
                    _ => f32::from_bits(total_order(key, i32::MAX.into()) as u32),
                };
                return match to.key_type {
                    Float32 => Some(Key::Narrow(of_f32(single))),
                    Float64 => Some(Key::Narrow(of_f64(widen_f32(single)))),
                    _ => None,
                };
            }
            (Integer, &Key::Narrow(key)) => i256::from(key),
            (Unsigned, &Key::Narrow(key)) => i256::from_i128(((key ^ i64::MIN) as u64).into()),
            (Wide, &Key::Wide(key)) => key,
            _ => return None,
        };
        let unscaled = unscaled.checked_mul(self.factor(to)?)?;
        Some(Key::Narrow(match to.key_type {
            Wide => return Some(Key::Wide(unscaled)),
            Integer => unscaled.to_i128()?.try_into().ok()?,
            Unsigned => u64::try_from(unscaled.to_i128()?).ok()? as i64 ^ i64::MIN,
            Float32 => of_f32(unscaled.to_i128()? as f32),
            Float64 => of_f64(unscaled.to_i128()? as f64),
            _ => return None,
        }))
    }

    /// What an unscaled value is multiplied by to have the scale of `to`.
    pub(crate) fn factor(self, to: Self) -> Option<i256> {
        let digits = u32::try_from(i32::from(to.scale) - i32::from(self.scale)).ok()?;
        i256::from(10).checked_pow(digits)
    }
}

/// As [`widen_f32`], for half precision.
pub fn widen_f16(x: f16) -> f32 {
    let bits = u32::from(x.to_bits());
    let nan = f32::from_bits(bits >> 15 << 31 | 0xff << 23 | (bits & 0x3ff) << 13);
    if x.is_nan() { nan } else { x.to_f32() }
}

/// The same value. A processor's own cast sets the quiet bit of a NaN, which would merge some NaNs
/// and reorder others; this keeps their bits.
pub fn widen_f32(x: f32) -> f64 {
    let bits = u64::from(x.to_bits());
    let nan = f64::from_bits(bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29);
    if x.is_nan() { nan } else { x.into() }
}
