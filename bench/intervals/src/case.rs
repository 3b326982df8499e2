//! The expressions that are timed.

use std::fmt;

/// Which bounds a result has.
#[derive(Clone, Copy)]
pub enum Kind {
    Exact,
    AtMost,
    AtLeast,
    Refined,
}

/// An operator and the kinds of its operands.
#[derive(Clone, Copy)]
pub enum Case {
    Not(Kind),
    And(Kind, Kind),
    Or(Kind, Kind),
}

impl Case {
    /// `!` on every kind, then `&` and `|` on every ordered pair.
    pub fn all() -> impl Iterator<Item = Self> {
        let kinds = || [Kind::Exact, Kind::AtMost, Kind::AtLeast, Kind::Refined].into_iter();
        let pairs = move || kinds().flat_map(move |a| kinds().map(move |b| (a, b)));
        kinds()
            .map(Self::Not)
            .chain(pairs().map(|(a, b)| Self::And(a, b)))
            .chain(pairs().map(|(a, b)| Self::Or(a, b)))
    }

    pub fn operator(self) -> char {
        match self {
            Self::Not(..) => '!',
            Self::And(..) => '&',
            Self::Or(..) => '|',
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exact => "exact",
            Self::AtMost => "at-most",
            Self::AtLeast => "at-least",
            Self::Refined => "refined",
        })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Not(a) => write!(f, "!{a}"),
            Self::And(a, b) | Self::Or(a, b) => write!(f, "{a} {} {b}", self.operator()),
        }
    }
}
