//! A rule's verdicts on a list of zones, for each combination of the fields' classes.

use std::sync::Arc;

use arrow::error::ArrowError;

use super::format::Zones;
use super::{Band, Class, Verdict, ZoneRule};

/// Past this many combinations of classes, the rows that have any stray are unknown.
const MOST_CASES: usize = 64;

/// The rows whose fields are of the given classes, where `None` is any.
pub(super) struct Case {
    pub(super) classes: Vec<Option<Class>>,
    /// For each zone; `None` where it has no such row.
    pub(super) verdicts: Vec<Option<Verdict>>,
}

/// Every row of a zone is in a case, and in several only if all of those are unknown.
pub(super) struct Judgement {
    pub(super) cases: Vec<Case>,
    /// For each zone that has a case, what holds for all its rows, and whether its cases differ.
    hulls: Vec<Option<(Verdict, bool)>>,
}

impl Judgement {
    fn of(cases: Vec<Case>) -> Self {
        let mut hulls = vec![None; cases.first().map_or(0, |case| case.verdicts.len())];
        for case in &cases {
            for (hull, verdict) in hulls.iter_mut().zip(&case.verdicts) {
                *hull = match (*hull, *verdict) {
                    (Some((all, is_mixed)), Some(verdict)) => {
                        Some((verdict.hull(all), is_mixed || all != verdict))
                    }
                    (hull, verdict) => hull.or(verdict.map(|verdict| (verdict, false))),
                };
            }
        }
        Self { cases, hulls }
    }

    /// Judges zones that line up across `fields`.
    pub(super) fn new(rule: &dyn ZoneRule, fields: &[&[Band]]) -> Self {
        let mut combinations: Vec<Vec<&Band>> = vec![Vec::new()];
        for bands in fields {
            if combinations.len() * bands.len() > MOST_CASES {
                return Self::of_ordinary_rows(rule, fields);
            }
            let extend =
                |chosen: Vec<_>| bands.iter().map(move |band| [&chosen[..], &[band]].concat());
            combinations = combinations.into_iter().flat_map(extend).collect();
        }
        let case = |bands: Vec<&Band>| {
            let present = |zone: usize| bands.iter().all(|band| band.present[zone]);
            let verdicts = rule.judge(&bands).into_iter().enumerate();
            Case {
                classes: bands.iter().map(|band| Some(band.class)).collect(),
                verdicts: verdicts
                    .map(|(zone, verdict)| present(zone).then_some(verdict))
                    .collect(),
            }
        };
        Self::of(combinations.into_iter().map(case).collect())
    }

    fn of_ordinary_rows(rule: &dyn ZoneRule, fields: &[&[Band]]) -> Self {
        let ordinary =
            fields.iter().map(|bands| bands.iter().find(|band| band.class == Class::Ordinary));
        let ordinary: Option<Vec<_>> =
            ordinary.map(|band| band.map(std::slice::from_ref)).collect();
        let mut cases = ordinary.map_or_else(Vec::new, |fields| Self::new(rule, &fields).cases);
        for (field, bands) in fields.iter().enumerate() {
            cases.extend(bands.iter().filter(|band| band.class != Class::Ordinary).map(|band| {
                Case {
                    classes: (0..fields.len())
                        .map(|nth| (nth == field).then_some(band.class))
                        .collect(),
                    verdicts: band
                        .present
                        .iter()
                        .map(|present| present.then_some(Verdict::UNKNOWN))
                        .collect(),
                }
            }));
        }
        Self::of(cases)
    }

    /// Judges one fragment, and gives the row at which each judged zone ends. Where the fields'
    /// zones differ, as those taken from page statistics do, each is cut at the others' ends.
    pub(super) fn of_fragment(
        rule: &dyn ZoneRule,
        fields: &[&Arc<Zones>],
    ) -> Result<(Self, Vec<u32>), ArrowError> {
        let mut ends: Vec<Vec<u32>> = fields.iter().map(|zones| zone_ends(zones)).collect();
        if ends.windows(2).all(|pair| pair[0] == pair[1]) {
            let bands: Vec<_> = fields.iter().map(|zones| &zones.bands[..]).collect();
            return Ok((Self::new(rule, &bands), ends.pop().unwrap_or_default()));
        }
        let shortest = ends.iter().map(|ends| ends.last()).min().flatten().copied().unwrap_or(0);
        let mut cuts = ends.concat();
        cuts.retain(|&cut| cut <= shortest);
        cuts.sort_unstable();
        cuts.dedup();
        let mut spread = Vec::new();
        for (zones, ends) in fields.iter().zip(&ends) {
            let parent = |&cut: &u32| ends.partition_point(|&end| end < cut) as u32;
            let parents: Vec<_> = cuts.iter().map(parent).collect();
            let bands = zones.bands.iter().map(|band| band.spread(&parents));
            spread.push(bands.collect::<Result<Vec<_>, _>>()?);
        }
        let bands: Vec<_> = spread.iter().map(Vec::as_slice).collect();
        Ok((Self::new(rule, &bands), cuts))
    }

    /// The verdicts of the cases that `zone` may have.
    pub(super) fn verdicts(&self, zone: usize) -> impl Iterator<Item = Verdict> + '_ {
        self.cases.iter().filter_map(move |case| case.verdicts[zone])
    }

    /// What holds for every row of `zone`.
    pub(super) fn hull(&self, zone: usize) -> Verdict {
        self.hulls.get(zone).copied().flatten().map_or(Verdict::UNKNOWN, |hull| hull.0)
    }

    /// Whether knowing each row's class would tell more than the hull does.
    pub(super) fn is_mixed(&self, zone: usize) -> bool {
        matches!(self.hulls.get(zone), Some(Some((_, true))))
    }

    /// The judgement of `zone` alone.
    pub(super) fn only(&self, zone: usize) -> Self {
        let case = |case: &Case| Case {
            classes: case.classes.clone(),
            verdicts: vec![case.verdicts[zone]],
        };
        Self::of(self.cases.iter().map(case).collect())
    }
}

fn zone_ends(zones: &Zones) -> Vec<u32> {
    zones.iter().map(|(rows, _)| rows.end).collect()
}
