//! Intervals, such as `1 year 2.5 days 03:04:05 ago`.

use arrow::datatypes::IntervalMonthDayNano;

use super::cursor::Cursor;
use crate::interval::{DAYS_IN_A_MONTH, WideInterval};
use crate::ticks::{DAY, HOUR, MICROSECOND, MILLISECOND, MINUTE, SECOND};

const BILLION: i128 = 1_000_000_000;

enum Unit {
    /// A fraction is rounded to months.
    Years(i128),
    Months(i128),
    Days(i128),
    Nanos(i64),
}

pub(crate) fn interval(text: &str) -> Option<IntervalMonthDayNano> {
    let mut cursor = Cursor::new(text);
    cursor.eat("@");
    cursor.skip_spaces();
    let mut total = WideInterval::default();
    loop {
        total = total.plus(term(&mut cursor)?);
        cursor.skip_spaces();
        if cursor.rest.eq_ignore_ascii_case("ago") {
            return total.times(-1).narrow();
        }
        if cursor.is_done() {
            return total.narrow();
        }
    }
}

fn term(cursor: &mut Cursor) -> Option<WideInterval> {
    let sign = cursor.sign();
    let digits = cursor.digits();
    let starts_with_point = digits.is_empty() && cursor.rest.starts_with('.');
    let whole = if starts_with_point { 0 } else { i128::from(digits.parse::<i64>().ok()?) };
    let amount = if cursor.eat(":") {
        let mut rest = cursor.two_digits(60)? * MINUTE;
        if cursor.eat(":") {
            rest += cursor.two_digits(60)? * SECOND + cursor.fraction();
        }
        WideInterval { nanos: whole * i128::from(HOUR) + i128::from(rest), ..Default::default() }
    } else {
        let billionths = whole * BILLION + i128::from(cursor.fraction());
        cursor.skip_spaces();
        let name = cursor.take_while(u8::is_ascii_alphabetic).to_ascii_lowercase();
        let is_bare = name.is_empty() && cursor.is_done();
        amount_of(billionths, if is_bare { Unit::Nanos(SECOND) } else { unit(&name)? })?
    };
    Some(amount.times(sign))
}

fn amount_of(billionths: i128, unit: Unit) -> Option<WideInterval> {
    let days = |billionths: i128| WideInterval {
        months: 0,
        days: billionths / BILLION,
        nanos: billionths % BILLION * i128::from(DAY) / BILLION,
    };
    Some(match unit {
        Unit::Years(years) => {
            let months = (billionths * years * 12 + BILLION / 2) / BILLION;
            WideInterval { months, ..Default::default() }
        }
        Unit::Months(months) => {
            let months = billionths * months;
            WideInterval { months: months / BILLION, ..days(months % BILLION * DAYS_IN_A_MONTH) }
        }
        Unit::Days(count) => days(billionths * count),
        Unit::Nanos(nanos) => {
            let nanos = billionths.checked_mul(nanos.into())? / BILLION;
            WideInterval { nanos, ..Default::default() }
        }
    })
}

fn unit(name: &str) -> Option<Unit> {
    let singular = name.strip_suffix('s').filter(|singular| singular.len() > 1);
    Some(match singular.unwrap_or(name) {
        "millennium" | "millennia" | "millenium" | "mil" => Unit::Years(1000),
        "century" | "centurie" | "cent" | "c" => Unit::Years(100),
        "decade" | "dec" => Unit::Years(10),
        "year" | "yr" | "y" => Unit::Years(1),
        "quarter" => Unit::Months(3),
        "month" | "mon" => Unit::Months(1),
        "week" | "w" => Unit::Days(7),
        "day" | "d" => Unit::Days(1),
        "hour" | "hr" | "h" => Unit::Nanos(HOUR),
        "minute" | "min" | "m" => Unit::Nanos(MINUTE),
        "second" | "sec" | "s" => Unit::Nanos(SECOND),
        "millisecond" | "msecond" | "msec" | "ms" => Unit::Nanos(MILLISECOND),
        "microsecond" | "usecond" | "usec" | "us" => Unit::Nanos(MICROSECOND),
        "nanosecond" | "ns" => Unit::Nanos(1),
        _ => return None,
    })
}
