//! The pieces of a pattern.

#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Literal(&'a str),
    /// Padded with zeros to `width`, unless `padded` is off.
    Number {
        field: Field,
        width: usize,
        padded: bool,
    },
    /// Padded with spaces to `width`.
    Word {
        word: Word,
        case: Case,
        width: usize,
    },
    /// The "st" or "th" after the number before it.
    Ordinal(Case),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    /// It is 0 in 1 BC.
    Year,
    YearOfEra,
    /// So many of the last digits of the year.
    YearDigits(u32),
    IsoYear,
    IsoYearDigits(u32),
    Century,
    Quarter,
    Month,
    IsoWeek,
    /// Weeks that start on the first day of the year, or of the month.
    WeekOfYear,
    WeekOfMonth,
    /// Week 1 starts on the first Sunday, or Monday.
    SundayWeek,
    MondayWeek,
    Day,
    DayOfYear,
    IsoDayOfYear,
    /// Sunday is this number.
    Weekday(i64),
    IsoWeekday,
    Julian,
    Hour,
    Hour12,
    Minute,
    Second,
    SecondOfDay,
    /// So many digits of the fraction of the second.
    Fraction(u32),
    OffsetMinutes,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Word {
    Month,
    ShortMonth,
    RomanMonth,
    Weekday,
    ShortWeekday,
    Meridiem,
    DottedMeridiem,
    Era,
    DottedEra,
    /// `+02`, or `+05:30`.
    Offset,
    OffsetHours,
    ZoneName,
    ZoneAbbreviation,
}

#[derive(Clone, Copy)]
pub(super) enum Case {
    Upper,
    Lower,
    /// As in the lists of words.
    Usual,
}

impl Word {
    /// All that it can be, in order.
    pub(super) fn choices(self) -> &'static [&'static str] {
        match self {
            Self::Month => &[
                "January",
                "February",
                "March",
                "April",
                "May",
                "June",
                "July",
                "August",
                "September",
                "October",
                "November",
                "December",
            ],
            Self::ShortMonth => &[
                "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
            ],
            Self::RomanMonth => {
                &["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"]
            }
            Self::Weekday => {
                &["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
            }
            Self::ShortWeekday => &["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"],
            Self::Meridiem => &["AM", "PM"],
            Self::DottedMeridiem => &["A.M.", "P.M."],
            Self::Era => &["BC", "AD"],
            Self::DottedEra => &["B.C.", "A.D."],
            Self::Offset | Self::OffsetHours | Self::ZoneName | Self::ZoneAbbreviation => &[],
        }
    }
}
