//! Division of many integers by one, with a multiplication in place of the slow instruction.

use skipstone_machine::cpu::{map, range};

/// Doubles divide whole numbers below this without an error that would show.
const EXACT_BITS: u32 = 50;

/// From this double on, the low bits of the next ones count the whole numbers.
const WHOLE: f64 = (1_u64 << 52) as f64;

/// A positive divisor.
#[derive(Debug, Clone, Copy)]
pub struct Divisor {
    value: u64,
    reciprocal: u64,
}

impl Divisor {
    /// `None` unless `value` is positive.
    pub fn new(value: i64) -> Option<Self> {
        let value = u64::try_from(value).ok()?;
        Some(Self { value, reciprocal: u64::MAX.checked_div(value)? })
    }

    #[inline]
    fn unsigned_quotient(self, dividend: u64) -> u64 {
        // The estimate is at most one too low.
        let estimate = ((u128::from(dividend) * u128::from(self.reciprocal)) >> 64) as u64;
        estimate + u64::from(dividend - estimate * self.value >= self.value)
    }

    /// The quotient, rounded down.
    #[inline]
    pub fn floor(self, dividend: i64) -> i64 {
        let sign = dividend >> 63;
        self.unsigned_quotient((dividend ^ sign) as u64) as i64 ^ sign
    }

    /// What `make` gives for the quotient, rounded down, and the remainder of each of `dividends`.
    #[inline(always)]
    pub fn each<T>(self, dividends: &[i64], make: impl Fn(i64, i64) -> T) -> Vec<T> {
        let divisor = self.value as i64;
        let (low, high) = range(dividends).unwrap_or_default();
        let first = self.floor(low);
        let is_near = |&base: &i64| high.abs_diff(base).max(self.value) >> EXACT_BITS == 0;
        let Some(base) = first.checked_mul(divisor).filter(is_near) else {
            let rest = |it: i64| it.wrapping_sub(self.floor(it).wrapping_mul(divisor));
            return dividends.iter().map(|&it| make(self.floor(it), rest(it))).collect();
        };
        // Doubles are divided many at a time, and integers only one by one.
        let to_double = |whole: i64| f64::from_bits(WHOLE.to_bits() | whole as u64) - WHOLE;
        let to_whole = |double: f64| ((double + WHOLE).to_bits() ^ WHOLE.to_bits()) as i64;
        let divisor = divisor as f64;
        let reciprocal = 1.0 / divisor;
        map(
            dividends,
            #[inline(always)]
            move |dividend| {
                let beyond = to_double(dividend - base);
                let quotient = ((beyond + 0.5) * reciprocal).floor();
                make(first + to_whole(quotient), to_whole(beyond - quotient * divisor))
            },
        )
    }

    /// The quotient, rounded toward zero.
    #[inline]
    pub fn truncate(self, dividend: i64) -> i64 {
        let sign = dividend >> 63;
        (self.unsigned_quotient(dividend.unsigned_abs()) as i64 ^ sign).wrapping_sub(sign)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotients_are_those_of_the_processor() {
        let divisors = [1, 2, 3, 7, 1000, 86_400_000_000, 1 << 32, (1 << 62) + 1, i64::MAX];
        for value in divisors {
            let divisor = Divisor::new(value).unwrap();
            let multiples = [0, value, -value, i64::MAX / value * value, i64::MIN / value * value];
            for near in multiples.into_iter().chain([i64::MIN, i64::MAX]) {
                for dividend in [near.wrapping_sub(1), near, near.wrapping_add(1)] {
                    assert_eq!(divisor.floor(dividend), dividend.div_euclid(value));
                    assert_eq!(divisor.truncate(dividend), dividend / value);
                    for distance in [0, 5 * (value / 8), 1 << 49, (1 << 50) - 1, 1 << 53] {
                        let both = [dividend, dividend.saturating_sub(distance)];
                        let expected = both.map(|it| (it.div_euclid(value), it.rem_euclid(value)));
                        assert_eq!(divisor.each(&both, |whole, rest| (whole, rest)), expected);
                    }
                }
            }
        }
        assert!(Divisor::new(0).is_none() && Divisor::new(-1).is_none());
    }
}
