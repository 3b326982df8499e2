//! Intervals, with room for results that Arrow's fields cannot hold.

use arrow::datatypes::IntervalMonthDayNano;

use crate::ticks::{DAY, MICROSECOND};

pub(crate) const DAYS_IN_A_MONTH: i128 = 30;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct WideInterval {
    pub(crate) months: i128,
    pub(crate) days: i128,
    pub(crate) nanos: i128,
}

impl From<IntervalMonthDayNano> for WideInterval {
    fn from(interval: IntervalMonthDayNano) -> Self {
        let IntervalMonthDayNano { months, days, nanoseconds } = interval;
        Self { months: months.into(), days: days.into(), nanos: nanoseconds.into() }
    }
}

impl WideInterval {
    /// Whole days and the rest, which is how SQL gives the difference of two timestamps.
    pub(crate) fn from_nanos(nanos: i128) -> Self {
        Self { months: 0, days: nanos / i128::from(DAY), nanos: nanos % i128::from(DAY) }
    }

    pub(crate) fn total_nanos(self) -> i128 {
        (self.months * DAYS_IN_A_MONTH + self.days) * i128::from(DAY) + self.nanos
    }

    /// Arrow's nanoseconds end at 292 years, so a longer time is carried into the days.
    pub(crate) fn narrow(self) -> Option<IntervalMonthDayNano> {
        let (days, nanos) = match i64::try_from(self.nanos) {
            Ok(nanos) => (self.days, nanos),
            Err(_) => {
                let carried = Self::from_nanos(self.nanos);
                (self.days + carried.days, carried.nanos as i64)
            }
        };
        Some(IntervalMonthDayNano::new(self.months.try_into().ok()?, days.try_into().ok()?, nanos))
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            months: self.months + other.months,
            days: self.days + other.days,
            nanos: self.nanos + other.nanos,
        }
    }

    pub(crate) fn times(self, factor: i64) -> Self {
        let factor = i128::from(factor);
        Self { months: self.months * factor, days: self.days * factor, nanos: self.nanos * factor }
    }

    /// Applies `scale` to each field. A fraction of a month goes to the days, one of a day goes to
    /// the time, and the time is rounded to microseconds.
    pub(crate) fn scaled(self, scale: impl Fn(f64) -> f64) -> Option<Self> {
        const MICROS_IN_A_DAY: f64 = (DAY / MICROSECOND) as f64;
        let months = scale(self.months as f64);
        let days = scale(self.days as f64);
        let micros = scale(self.nanos as f64 / MICROSECOND as f64);
        if ![months, days, micros].iter().all(|field| field.abs() < 1e20) {
            return None;
        }
        // A third of a month is to be 10 days, not a hair less.
        let days_of_months = (months.fract() * DAYS_IN_A_MONTH as f64 * 1e6).round() / 1e6;
        let spilled = ((days.fract() + days_of_months.fract()) * MICROS_IN_A_DAY).round_ties_even();
        let carried_days = (spilled / MICROS_IN_A_DAY).trunc();
        let micros = (micros + spilled % MICROS_IN_A_DAY).round_ties_even();
        Some(Self {
            months: months as i128,
            days: days as i128 + days_of_months as i128 + carried_days as i128,
            nanos: micros as i128 * i128::from(MICROSECOND),
        })
    }
}
