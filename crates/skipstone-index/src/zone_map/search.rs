//! Searches from the roll-ups down, loading zones and strays only where they can tell more.

use std::ops::Range;
use std::sync::Arc;

use futures::future::try_join_all;
use skipstone_mask::{FragmentId, NullableIndexExprResult, RowAddrMask, Truth};

use super::answer::Answer;
use super::format::{GROUP_FRAGMENTS, Root, load_strays, load_zones};
use super::judgement::Judgement;
use super::{Band, StoredZones, Verdict, ZoneRule};
use crate::Result;

/// The stored zone maps of some fragments.
pub struct ZoneSegment {
    /// Those of each field; `None` if the segment lacks any of them.
    pub fields: Option<Vec<StoredZones>>,
    /// The id of each stored fragment; `None` for one that this segment no longer answers for.
    pub fragments: Arc<[Option<FragmentId>]>,
}

/// The zone maps of one or more fields, over a whole table.
pub struct ZoneMap {
    segments: Vec<ZoneSegment>,
}

/// A fragment that its roll-up did not settle.
struct Undecided {
    id: FragmentId,
    position: usize,
    judgement: Judgement,
    ends: Vec<u32>,
}

impl ZoneMap {
    /// The name that users know a zone map by.
    pub const KIND: &'static str = "zonemap";

    /// Every fragment of the table must be named by exactly one of `segments`.
    pub fn new(segments: Vec<ZoneSegment>) -> Self {
        Self { segments }
    }

    /// Bounds the truth of `rule` on every row. Rows outside `open` may be left unknown.
    pub async fn search(
        &self,
        rule: &dyn ZoneRule,
        open: &RowAddrMask,
    ) -> Result<NullableIndexExprResult> {
        let descents = self.segments.iter().map(|segment| async move {
            let mut answer = Answer::default();
            match &segment.fields {
                Some(fields) => Self::descend(segment, fields, rule, open, &mut answer).await?,
                None => (segment.fragments.iter().flatten())
                    .for_each(|&id| answer.add_run(id, 0..u32::MAX, Verdict::UNKNOWN)),
            }
            Result::<_>::Ok(answer)
        });
        try_join_all(descents).await?.into_iter().reduce(Answer::join).unwrap_or_default().finish()
    }

    async fn descend(
        segment: &ZoneSegment,
        stored: &[StoredZones],
        rule: &dyn ZoneRule,
        open: &RowAddrMask,
        answer: &mut Answer,
    ) -> Result<()> {
        let source = &*stored[0].source;
        let roots = Vec::from_iter(stored.iter().map(|field| &*field.root));
        if roots.iter().any(|root| root.entries.len() != segment.fragments.len()) {
            return Err(source.damaged("it covers other fragments than the table says"));
        }
        let has_strays = |at: usize| roots.iter().all(|root| root.entries[at].strays.is_some());

        let mut to_split = Vec::new();
        let mut to_refine = Vec::new();
        for (positions, rollups) in judge_rollups(rule, &roots) {
            for (nth, position) in positions.enumerate() {
                let Some(id) = segment.fragments[position] else { continue };
                let rows = roots[0].rollups.zones[position].rows;
                let hull = rollups.hull(nth);
                if hull.is_exact() || open.rows_in(id, rows).is_empty() {
                    answer.add_run(id, 0..rows, hull);
                } else if has_strays(position)
                    && rollups.is_mixed(nth)
                    && rollups.verdicts(nth).all(Verdict::is_exact)
                {
                    let judgement = rollups.only(nth);
                    to_split.push(Undecided { id, position, judgement, ends: vec![rows] });
                } else {
                    to_refine.push((id, position));
                }
            }
        }
        if to_refine.is_empty() && to_split.is_empty() {
            return Ok(());
        }

        let mut zones = Vec::new();
        for StoredZones { source, root, key_type } in stored {
            let blocks: Vec<_> = to_refine.iter().map(|&(_, at)| root.entries[at].zones).collect();
            zones.push(load_zones(&**source, &blocks, *key_type).await?);
        }
        for (nth, (id, position)) in to_refine.into_iter().enumerate() {
            let fields: Vec<_> = zones.iter().map(|zones| &zones[nth]).collect();
            let (judgement, ends) = Judgement::of_fragment(rule, &fields)?;
            if ends.last() != Some(&roots[0].rollups.zones[position].rows) {
                return Err(source.damaged("zones do not add up to their fragment"));
            }
            if has_strays(position) && (0..ends.len()).any(|zone| judgement.is_mixed(zone)) {
                to_split.push(Undecided { id, position, judgement, ends });
            } else {
                answer.add_zones(id, &ends, &judgement, None);
            }
        }

        let mut strays = Vec::new();
        for StoredZones { source, root, .. } in stored {
            let entries: Vec<_> =
                to_split.iter().map(|fragment| &root.entries[fragment.position]).collect();
            strays.push(load_strays(&**source, &entries).await?.into_iter());
        }
        for fragment in &to_split {
            let strays: Option<Vec<_>> =
                strays.iter_mut().map(|field| field.next().flatten()).collect();
            answer.add_zones(fragment.id, &fragment.ends, &fragment.judgement, strays.as_deref());
        }
        Ok(())
    }
}

/// Judges the roll-ups, but for whole groups of them that are FALSE.
fn judge_rollups(rule: &dyn ZoneRule, roots: &[&Root]) -> Vec<(Range<usize>, Judgement)> {
    let judge = |bands: fn(&Root) -> &[Band]| {
        Judgement::new(rule, &Vec::from_iter(roots.iter().map(|root| bands(root))))
    };
    let count = roots[0].entries.len();
    if count <= GROUP_FRAGMENTS {
        return vec![(0..count, judge(|root| &root.rollups.bands))];
    }
    let groups = judge(|root| &root.groups);
    let mut left = Vec::<Range<usize>>::new();
    for (group, start) in (0..count).step_by(GROUP_FRAGMENTS).enumerate() {
        let end = count.min(start + GROUP_FRAGMENTS);
        match left.last_mut() {
            _ if groups.hull(group) == Verdict::exactly(Truth::False) => {}
            Some(last) if last.end == start => last.end = end,
            _ => left.push(start..end),
        }
    }
    let judge = |positions: Range<usize>| {
        let slices = |root: &&Root| {
            Vec::from_iter(root.rollups.bands.iter().map(|band| band.slice(positions.clone())))
        };
        let bands: Vec<_> = roots.iter().map(slices).collect();
        let judgement = Judgement::new(rule, &Vec::from_iter(bands.iter().map(Vec::as_slice)));
        (positions, judgement)
    };
    left.into_iter().map(judge).collect()
}
