//! What is known of one run of rows.

use std::cmp::Ordering;

use arrow::datatypes::i256;

use crate::key::Key;

/// One end of a zone's ordinary values, and how far it can be trusted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Bound {
    /// Some row holds exactly this value.
    Attained(Key),
    /// No row passes this value, and none need hold it.
    Loose(Key),
    /// Nothing is known, or there is no ordinary value to bound.
    Unknown,
}

impl Bound {
    /// The key that no value passes.
    pub fn key(&self) -> Option<&Key> {
        match self {
            Self::Attained(key) | Self::Loose(key) => Some(key),
            Self::Unknown => None,
        }
    }

    /// The bound that covers both, where `outward` is the direction in which bounds widen.
    fn widest(&self, other: &Self, outward: Ordering) -> Self {
        let (Some(ours), Some(theirs)) = (self.key(), other.key()) else {
            return Self::Unknown;
        };
        let keep_ours = match ours.cmp(theirs) {
            Ordering::Equal => matches!(self, Self::Attained(_)),
            order => order == outward,
        };
        if keep_ours { self } else { other }.clone()
    }
}

/// The NaNs of one sign in a zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NanRange {
    /// How many there are; at least one.
    pub count: u32,
    /// The least of their keys. NaNs with different bits are different values.
    pub min: i64,
    /// The greatest of their keys.
    pub max: i64,
}

impl NanRange {
    pub(super) fn merge(ours: Option<Self>, theirs: Option<Self>) -> Option<Self> {
        [ours, theirs].into_iter().flatten().reduce(|a, b| Self {
            count: a.count + b.count,
            min: a.min.min(b.min),
            max: a.max.max(b.max),
        })
    }
}

/// What is known of a zone's NaNs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nans {
    /// Counted by sign.
    Signed {
        /// Those below every number.
        negative: Option<NanRange>,
        /// Those above every number.
        positive: Option<NanRange>,
    },
    /// Counted, at least one, but each may have either sign.
    Unsigned(u32),
    /// Any row may be one.
    Uncounted,
}

impl Nans {
    /// There is no NaN.
    pub const NONE: Self = Self::Signed { negative: None, positive: None };

    /// How many there are, if that is known.
    pub fn count(&self) -> Option<u32> {
        match *self {
            Self::Signed { negative, positive } => {
                Some([negative, positive].iter().flatten().map(|nans| nans.count).sum())
            }
            Self::Unsigned(count) => Some(count),
            Self::Uncounted => None,
        }
    }

    /// How many have the sign bit set, if that is known.
    pub fn negative_count(&self) -> Option<u32> {
        match self {
            Self::Signed { negative, .. } => Some(negative.map_or(0, |nans| nans.count)),
            _ => None,
        }
    }

    fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Signed { negative, positive }, Self::Signed { negative: n, positive: p }) => {
                Self::Signed {
                    negative: NanRange::merge(negative, n),
                    positive: NanRange::merge(positive, p),
                }
            }
            _ => match self.count().zip(other.count()) {
                Some((ours, theirs)) => Self::Unsigned(ours + theirs),
                None => Self::Uncounted,
            },
        }
    }
}

/// The statistics of a run of physical rows. A value is *ordinary* if it is neither NULL nor NaN.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Zone {
    /// How many rows there are.
    pub rows: u32,
    /// How many are NULL, if that is known.
    pub nulls: Option<u32>,
    /// What is known of the NaNs.
    pub nans: Nans,
    /// The low end of the ordinary values.
    pub min: Bound,
    /// The high end of the ordinary values.
    pub max: Bound,
    /// For numbers, the exact sum, wide enough that its user chooses where to wrap. That of floats
    /// is read with [`super::float_of_sum`].
    pub sum: Option<i256>,
}

impl Zone {
    pub(super) fn of_nulls(rows: u32) -> Self {
        let min = Bound::Unknown;
        let max = Bound::Unknown;
        Self { rows, nulls: Some(rows), nans: Nans::NONE, min, max, sum: None }
    }

    /// Whether these statistics are true of rows whose own, complete ones are `actual`.
    pub fn admits(&self, actual: &Self) -> bool {
        let holds = |ours: &Bound, theirs: &Bound, outward| match (ours, theirs) {
            (Bound::Attained(ours), Bound::Attained(theirs)) => ours == theirs,
            (Bound::Loose(ours), Bound::Attained(theirs)) => theirs.cmp(ours) != outward,
            _ => true,
        };
        self.rows == actual.rows
            && self.nulls.is_none_or(|nulls| Some(nulls) == actual.nulls)
            && self.nans.count().is_none_or(|nans| Some(nans) == actual.nans.count())
            && holds(&self.min, &actual.min, Ordering::Less)
            && holds(&self.max, &actual.max, Ordering::Greater)
    }

    /// Whether some row may hold an ordinary value.
    pub fn may_hold_ordinary(&self) -> bool {
        self.nulls.unwrap_or(0) + self.nans.count().unwrap_or(0) < self.rows
    }

    /// The greatest or least value in total order, if the zone has a value and that one is known.
    pub fn extreme(&self, greatest: bool) -> Option<Key> {
        let Nans::Signed { negative, positive } = self.nans else { return None };
        let (outer, bound, inner) = if greatest {
            (positive, &self.max, negative)
        } else {
            (negative, &self.min, positive)
        };
        let end = |nans: NanRange| Key::Narrow(if greatest { nans.max } else { nans.min });
        match (outer, bound) {
            (Some(nans), _) => Some(end(nans)),
            _ if !self.may_hold_ordinary() => inner.map(end),
            (None, Bound::Attained(key)) => Some(key.clone()),
            _ => None,
        }
    }

    /// The statistics of the rows of both.
    pub fn merge(&self, other: &Self) -> Self {
        let (min, max) = match (self.may_hold_ordinary(), other.may_hold_ordinary()) {
            (_, false) => (self.min.clone(), self.max.clone()),
            (false, true) => (other.min.clone(), other.max.clone()),
            (true, true) => (
                self.min.widest(&other.min, Ordering::Less),
                self.max.widest(&other.max, Ordering::Greater),
            ),
        };
        Self {
            rows: self.rows + other.rows,
            nulls: self.nulls.zip(other.nulls).map(|(a, b)| a + b),
            nans: self.nans.merge(other.nans),
            min,
            max,
            sum: self.sum.zip(other.sum).map(|(a, b)| a.wrapping_add(b)),
        }
    }
}
