//! From what is known of a zone's values to what is known of a filter on them.

use skipstone_mask::Truth;

use super::{Band, Class};
use crate::Predicate;

/// Bounds on a filter's truth that hold for each of some rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict {
    /// No row's truth is below this.
    pub lower: Truth,
    /// No row's truth is above this.
    pub upper: Truth,
}

impl Verdict {
    /// Nothing is known.
    pub const UNKNOWN: Self = Self { lower: Truth::False, upper: Truth::True };

    /// Every row has this truth.
    pub fn exactly(truth: Truth) -> Self {
        Self { lower: truth, upper: truth }
    }

    /// Every row is TRUE, every row is FALSE, or nothing is known.
    pub fn decided(answer: Option<bool>) -> Self {
        match answer {
            Some(true) => Self::exactly(Truth::True),
            Some(false) => Self::exactly(Truth::False),
            None => Self::UNKNOWN,
        }
    }

    /// What holds for the rows of both.
    pub fn hull(self, other: Self) -> Self {
        Self { lower: self.lower.min(other.lower), upper: self.upper.max(other.upper) }
    }

    pub(super) fn is_exact(self) -> bool {
        self.lower == self.upper
    }
}

/// A filter, as a zone map sees it.
pub trait ZoneRule: Sync {
    /// A verdict for each zone, on those of its rows that are in all of `bands`: one band for
    /// each field of the map.
    ///
    /// Rows judged TRUE are returned unchecked, so one wrong verdict here is a wrong answer.
    fn judge(&self, bands: &[&Band]) -> Vec<Verdict>;
}

impl ZoneRule for Predicate {
    fn judge(&self, bands: &[&Band]) -> Vec<Verdict> {
        let band = bands[0];
        let everywhere = |verdict| vec![verdict; band.present.len()];
        let is_null = band.class == Class::Null;
        match self {
            Self::IsNull => everywhere(Verdict::decided(Some(is_null))),
            Self::IsNotNull => everywhere(Verdict::decided(Some(!is_null))),
            _ if is_null => everywhere(Verdict::exactly(Truth::Null)),
            Self::In(keys) => {
                keys.decide(&band.min, &band.max).into_iter().map(Verdict::decided).collect()
            }
        }
    }
}

/// `IS TRUE` of a rule. Where nothing tells NULL from FALSE, this spares finding the NULL rows.
pub struct IsTrue<'a>(pub &'a dyn ZoneRule);

impl ZoneRule for IsTrue<'_> {
    fn judge(&self, bands: &[&Band]) -> Vec<Verdict> {
        let is_true = |truth| if truth == Truth::True { truth } else { Truth::False };
        let verdict =
            |Verdict { lower, upper }| Verdict { lower: is_true(lower), upper: is_true(upper) };
        self.0.judge(bands).into_iter().map(verdict).collect()
    }
}

/// For a rule that is costly: judges runs of zones together, and then only those of the runs
/// that this does not settle.
pub struct CoarseFirst<F>(pub F);

impl<F: Fn(&[&Band]) -> Vec<Verdict> + Sync> ZoneRule for CoarseFirst<F> {
    fn judge(&self, bands: &[&Band]) -> Vec<Verdict> {
        const STEP: usize = 12;
        let zones = bands[0].present.len();
        let judge = |bands: Result<Vec<Band>, _>| Some(self.0(&Vec::from_iter(&bands.ok()?)));
        let by_runs = || {
            let runs = (zones >= 4 * STEP)
                .then(|| judge(bands.iter().map(|band| band.coarse(STEP)).collect()))??;
            let mut verdicts: Vec<_> = (0..zones).map(|zone| runs[zone / STEP]).collect();
            let open: Vec<_> =
                (0..zones as u32).filter(|&zone| !verdicts[zone as usize].is_exact()).collect();
            let finer = judge(bands.iter().map(|band| band.spread(&open)).collect())?;
            open.iter().zip(finer).for_each(|(&zone, verdict)| verdicts[zone as usize] = verdict);
            Some(verdicts)
        };
        by_runs().unwrap_or_else(|| self.0(bands))
    }
}
