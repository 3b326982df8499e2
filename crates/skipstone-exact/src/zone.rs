//! Converts between instants and local times, both counted in ticks from 1970.

use arrow::array::timezone::Tz;
use arrow::datatypes::DataType;
use chrono::{DateTime, NaiveDateTime, Offset, TimeDelta, TimeZone};
use datafusion::common::Result;

use crate::ticks::{SECOND, tick};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Zone {
    /// `None` for UTC, and for a type without a zone.
    rules: Option<Tz>,
    ticks_per_second: i64,
}

impl Zone {
    pub(crate) fn of(data_type: &DataType) -> Result<Self> {
        let rules = match data_type {
            DataType::Timestamp(_, Some(name)) if !matches!(&**name, "UTC" | "+00:00") => {
                Some(name.parse()?)
            }
            _ => None,
        };
        Ok(Self { rules, ticks_per_second: SECOND / tick(data_type) })
    }

    /// A zone by its name, for times in seconds.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(Self { rules: Some(name.parse().ok()?), ticks_per_second: 1 })
    }

    pub(crate) fn in_seconds(self) -> Self {
        Self { ticks_per_second: 1, ..self }
    }

    pub(crate) fn is_utc(&self) -> bool {
        self.rules.is_none()
    }

    /// The seconds by which local time is ahead of UTC.
    pub(crate) fn offset(&self, instant: i64) -> Option<i64> {
        let Some(rules) = &self.rules else { return Some(0) };
        Some(rules.offset_from_utc_datetime(&self.civil(instant)?).fix().local_minus_utc().into())
    }

    pub(crate) fn local(&self, instant: i64) -> Option<i64> {
        instant.checked_add(self.offset(instant)? * self.ticks_per_second)
    }

    /// A time that occurs twice is the later one. One that the clocks skip has the offset from
    /// before they did.
    pub(crate) fn instant(&self, local: i64) -> Option<i64> {
        let Some(rules) = &self.rules else { return Some(local) };
        let civil = self.civil(local)?;
        let offset = match rules.offset_from_local_datetime(&civil).latest() {
            Some(offset) => offset,
            None => rules.offset_from_utc_datetime(&civil.checked_sub_signed(TimeDelta::days(1))?),
        };
        local.checked_sub(i64::from(offset.fix().local_minus_utc()) * self.ticks_per_second)
    }

    fn civil(&self, ticks: i64) -> Option<NaiveDateTime> {
        Some(DateTime::from_timestamp(ticks.div_euclid(self.ticks_per_second), 0)?.naive_utc())
    }
}
