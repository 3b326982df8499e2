//! Turns the numbers in a timestamp column into local dates and times, and back.

use arrow::array::ArrayRef;
use arrow::array::timezone::Tz;
use arrow::datatypes::{DataType, IntervalMonthDayNano, TimeUnit};
use chrono::{DateTime, MappedLocalTime, Months, NaiveDateTime, Offset, TimeDelta, TimeZone};
use datafusion::common::{Result, exec_err};

use crate::function::convert;

pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

pub(crate) struct Clock {
    data_type: DataType,
    /// The nanoseconds in one step of a value.
    pub(crate) tick: i64,
    /// `None` for UTC too.
    pub(crate) zone: Option<Tz>,
}

pub(crate) fn is_utc(zone: &str) -> bool {
    matches!(zone, "UTC" | "+00:00")
}

impl Clock {
    /// Times and durations count from the start of 1970, like timestamps.
    pub(crate) fn of(data_type: &DataType) -> Result<Self> {
        use DataType::*;
        let tick = match data_type {
            Date32 => DAY,
            Date64 => SECOND / 1000,
            Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => match unit {
                TimeUnit::Second => SECOND,
                TimeUnit::Millisecond => SECOND / 1000,
                TimeUnit::Microsecond => 1000,
                TimeUnit::Nanosecond => 1,
            },
            _ => return exec_err!("expected a date or a time, and found {data_type}"),
        };
        let zone = match data_type {
            Timestamp(_, Some(zone)) if !is_utc(zone) => Some(zone.parse()?),
            _ => None,
        };
        Ok(Self { data_type: data_type.clone(), tick, zone })
    }

    /// Integers as values of the clock's type.
    pub(crate) fn timestamps(&self, values: &ArrayRef) -> Result<ArrayRef> {
        // A cast from integers would take them for local times.
        let data = convert(values, &DataType::Int64)?.to_data();
        Ok(arrow::array::make_array(data.into_builder().data_type(self.data_type.clone()).build()?))
    }

    pub(crate) fn nanos(&self, value: i64) -> i128 {
        i128::from(value) * i128::from(self.tick)
    }

    pub(crate) fn utc(&self, value: i64) -> Option<NaiveDateTime> {
        let moment = if self.tick > SECOND {
            DateTime::from_timestamp(value.checked_mul(self.tick / SECOND)?, 0)
        } else {
            let per_second = SECOND / self.tick;
            let nanos = value.rem_euclid(per_second) * self.tick;
            DateTime::from_timestamp(value.div_euclid(per_second), nanos as u32)
        };
        Some(moment?.naive_utc())
    }

    /// The seconds by which local time is ahead of UTC.
    pub(crate) fn offset(&self, value: i64) -> Option<i64> {
        match &self.zone {
            Some(zone) => Some(offset_at(zone, &self.utc(value)?)),
            None => Some(0),
        }
    }

    pub(crate) fn local(&self, value: i64) -> Option<NaiveDateTime> {
        let utc = self.utc(value)?;
        match &self.zone {
            Some(zone) => utc.checked_add_signed(TimeDelta::seconds(offset_at(zone, &utc))),
            None => Some(utc),
        }
    }

    /// The timestamp of a local time. Of two, it is the later unless the earlier has `offset`.
    pub(crate) fn value(&self, local: NaiveDateTime, offset: Option<i64>) -> Option<i64> {
        let offset = match &self.zone {
            Some(zone) => offset_of_local(zone, &local, offset)?,
            None => 0,
        };
        let moment = local.and_utc();
        let nanos = i128::from(moment.timestamp_subsec_nanos() / self.tick as u32);
        (i128::from(moment.timestamp() - offset) * i128::from(SECOND / self.tick) + nanos)
            .try_into()
            .ok()
    }

    /// Months and days are added to the local time, and the rest to the instant.
    pub(crate) fn add(&self, mut value: i64, interval: IntervalMonthDayNano) -> Option<i64> {
        if interval.months != 0 || interval.days != 0 {
            let months = Months::new(interval.months.unsigned_abs());
            let local = self.local(value)?;
            let local = if interval.months < 0 {
                local.checked_sub_months(months)
            } else {
                local.checked_add_months(months)
            };
            value = self
                .value(local?.checked_add_signed(TimeDelta::days(interval.days.into()))?, None)?;
        }
        value.checked_add(interval.nanoseconds / self.tick)
    }
}

pub(crate) fn offset_at(zone: &Tz, utc: &NaiveDateTime) -> i64 {
    zone.offset_from_utc_datetime(utc).fix().local_minus_utc().into()
}

/// A time that the clocks skip has the offset from before they did.
pub(crate) fn offset_of_local(
    zone: &Tz,
    local: &NaiveDateTime,
    preferred: Option<i64>,
) -> Option<i64> {
    let offsets = zone.offset_from_local_datetime(local);
    Some(match offsets.map(|offset| i64::from(offset.fix().local_minus_utc())) {
        MappedLocalTime::Single(offset) => offset,
        MappedLocalTime::Ambiguous(earlier, _) if preferred == Some(earlier) => earlier,
        MappedLocalTime::Ambiguous(_, later) => later,
        MappedLocalTime::None => offset_at(zone, &local.checked_sub_signed(TimeDelta::days(1))?),
    })
}
