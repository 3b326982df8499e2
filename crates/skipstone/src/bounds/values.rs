//! What an expression may be on some rows.

use datafusion::common::ScalarValue;
use skipstone_index::key::{Key, KeyType, Keys};
use skipstone_index::zone_map::{Band, Class, Verdict};
use skipstone_mask::Truth;

/// Past this many spans, values are not worth following.
const MOST_SPANS: usize = 16;

/// The keys from `min` to `max`. Of floats, either none is a NaN or all are, with one sign.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub(super) min: Key,
    pub(super) max: Key,
}

impl Span {
    pub(super) fn point(key: Key) -> Self {
        Self { min: key.clone(), max: key }
    }

    pub(super) fn narrow(min: i64, max: i64) -> Self {
        Self { min: Key::Narrow(min), max: Key::Narrow(max) }
    }

    /// Every NaN of one sign.
    pub(super) fn nans(key_type: KeyType, negative: bool) -> Option<Self> {
        let (min, max) = key_type.positive_nans()?.into_inner();
        Some(if negative { Self::narrow(!max, !min) } else { Self::narrow(min, max) })
    }

    pub(super) fn is_point(&self) -> bool {
        self.min == self.max
    }

    pub(super) fn narrow_ends(&self) -> Option<(i64, i64)> {
        match (&self.min, &self.max) {
            (Key::Narrow(min), Key::Narrow(max)) => Some((*min, *max)),
            _ => None,
        }
    }
}

/// If `key` is a NaN, whether it is a negative one.
pub(super) fn nan_sign(key_type: KeyType, key: &Key) -> Option<bool> {
    let Key::Narrow(key) = *key else { return None };
    key_type.positive_nans()?.contains(&key.max(!key)).then_some(key < 0)
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Values {
    /// Anything, NULL and NaN included.
    Unknown,
    /// NULL if `null`, and otherwise in one of `spans`.
    Among { null: bool, spans: Vec<Span> },
}

impl Values {
    /// There is no such row.
    pub(super) const NONE: Self = Self::Among { null: false, spans: Vec::new() };
    pub(super) const NULL: Self = Self::Among { null: true, spans: Vec::new() };

    pub(super) fn within(span: Span) -> Self {
        Self::Among { null: false, spans: vec![span] }
    }

    /// TRUE, FALSE, or either of them.
    pub(super) fn boolean(answer: Option<bool>) -> Self {
        Self::within(Span::narrow(answer.unwrap_or(false).into(), answer.unwrap_or(true).into()))
    }

    pub(super) fn of_band(band: &Band) -> Vec<Self> {
        let zone =
            |(zone, &present): (usize, &bool)| match band.min.get(zone).zip(band.max.get(zone)) {
                _ if !present => Self::NONE,
                _ if band.class == Class::Null => Self::NULL,
                Some((min, max)) => Self::within(Span { min, max }),
                None => Self::Unknown,
            };
        band.present.iter().enumerate().map(zone).collect()
    }

    pub(super) fn of_scalar(value: &ScalarValue) -> Self {
        let key = value.to_array().ok().and_then(|array| Keys::from_array(&array).ok()?.get(0));
        match key {
            _ if value.is_null() => Self::NULL,
            Some(key) => Self::within(Span::point(key)),
            None => Self::Unknown,
        }
    }

    /// Each thing that a row may be, with `None` for NULL, unless that is unknown.
    pub(super) fn choices(&self) -> Option<impl Iterator<Item = Option<&Span>> + Clone> {
        let Self::Among { null, spans } = self else {
            return None;
        };
        Some(spans.iter().map(Some).chain(null.then_some(None)))
    }

    /// The one thing that every row is, if there is one; NULL has no key.
    pub(super) fn into_constant(self) -> Option<Option<Key>> {
        match self {
            Self::Among { null: true, spans } if spans.is_empty() => Some(None),
            Self::Among { null: false, mut spans } if spans.len() == 1 => {
                spans.pop().filter(Span::is_point).map(|span| Some(span.min))
            }
            _ => None,
        }
    }

    /// Admits `more` too.
    pub(super) fn add(&mut self, more: Self) {
        let (Self::Among { null, spans }, Self::Among { null: more_null, spans: more }) =
            (&mut *self, more)
        else {
            return *self = Self::Unknown;
        };
        *null |= more_null;
        spans.extend(more);
        spans.sort_unstable();
        // Spans that overlap are of one class, so joining them mixes no NaN with numbers.
        spans.dedup_by(|next, last| {
            let overlaps = next.min <= last.max;
            if overlaps && next.max > last.max {
                last.max = next.max.clone();
            }
            overlaps
        });
        if spans.len() > MOST_SPANS {
            *self = Self::Unknown;
        }
    }

    /// The least and greatest truth of boolean values.
    pub(super) fn verdict(&self) -> Verdict {
        let truth = |key: &Key| {
            if *key == Key::Narrow(0) { Truth::False } else { Truth::True }
        };
        let verdict = |choice: Option<&Span>| match choice {
            Some(span) => Verdict { lower: truth(&span.min), upper: truth(&span.max) },
            None => Verdict::exactly(Truth::Null),
        };
        self.choices()
            .and_then(|all| all.map(verdict).reduce(Verdict::hull))
            .unwrap_or(Verdict::UNKNOWN)
    }
}
