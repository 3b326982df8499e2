//! The exact sum of floats, as an integer. It is the same in any order, and adds up like other sums.

use arrow::array::Float64Array;
use arrow::datatypes::i256;

/// The sum counts in units of two to the minus this.
const FRACTION_BITS: usize = 128;

/// Values must be below two to this, so that the sum of any number of them fits.
const WHOLE_BITS: usize = 64;

const MANTISSA_BITS: usize = f64::MANTISSA_DIGITS as usize;

/// The stored exponent of the floats whose last bit is one unit.
const LEAST_EXPONENT: usize = 1075 - FRACTION_BITS;
const EXPONENTS: usize = FRACTION_BITS + WHOLE_BITS - MANTISSA_BITS + 1;

/// `None` if a value is NaN, too large, or too small but not zero.
pub(super) fn exact_sum(values: &Float64Array) -> Option<i256> {
    let mut by_exponent = [0_i128; EXPONENTS];
    for value in values.iter().flatten().filter(|value| *value != 0.0) {
        let bits = value.to_bits();
        let exponent = (bits << 1 >> MANTISSA_BITS) as usize;
        let leading_one = 1 << (MANTISSA_BITS - 1);
        let mantissa = (bits % leading_one + leading_one) as i64;
        let sign = bits as i64 >> 63;
        let sum = by_exponent.get_mut(exponent.wrapping_sub(LEAST_EXPONENT))?;
        *sum += i128::from((mantissa ^ sign) - sign);
    }
    let sums = (0_u8..).zip(by_exponent).filter(|(_, sum)| *sum != 0);
    Some(
        sums.map(|(shift, sum)| i256::from_i128(sum) << shift).fold(i256::ZERO, i256::wrapping_add),
    )
}

/// The value of the `sum` of some zones of floats.
pub fn float_of_sum(sum: i256) -> f64 {
    let (fraction, whole) = sum.wrapping_abs().to_parts();
    let magnitude = whole as f64 + fraction as f64 / 2_f64.powi(FRACTION_BITS as i32);
    if sum.is_negative() { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(values: &[f64]) -> Option<f64> {
        exact_sum(&Float64Array::from(values.to_vec())).map(float_of_sum)
    }

    #[test]
    fn nothing_is_lost_on_the_way() {
        assert_eq!(sum(&[1e18, 0.1, -1e18, -0.0]), Some(0.1));
        assert_eq!(sum(&[-0.6]), Some(-0.6));
        assert_eq!(sum(&[]), Some(0.0));
        let least = 2_f64.powi(-76);
        let greatest = 2_f64.powi(64).next_down();
        assert_eq!(sum(&[greatest, least, -greatest]), Some(least));
        assert_eq!(sum(&[greatest; 4]), Some(4.0 * greatest));
        for beyond in [least.next_down(), 5e-324, greatest.next_up(), f64::INFINITY, -f64::NAN] {
            assert_eq!(sum(&[1.0, beyond]), None, "{beyond}");
        }
    }
}
