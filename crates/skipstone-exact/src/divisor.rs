//! Division of many integers by one, with a multiplication in place of the slow instruction.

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
                }
            }
        }
        assert!(Divisor::new(0).is_none() && Divisor::new(-1).is_none());
    }
}
