//! Searches from the roll-ups down, loading zones and strays only where they can tell more.

use std::sync::Arc;

use skipstone_mask::{FragmentId, NullableIndexExprResult, RowAddrMask};

use super::answer::Answer;
use super::format::{load_strays, load_zones};
use super::judgement::Judgement;
use super::{StoredZones, Verdict, ZoneRule};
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
        let mut answer = Answer::default();
        for segment in &self.segments {
            match &segment.fields {
                Some(fields) => self.descend(segment, fields, rule, open, &mut answer).await?,
                None => (segment.fragments.iter().flatten())
                    .for_each(|&id| answer.add_run(id, 0..u32::MAX, Verdict::UNKNOWN)),
            }
        }
        answer.finish()
    }

    async fn descend(
        &self,
        segment: &ZoneSegment,
        stored: &[StoredZones],
        rule: &dyn ZoneRule,
        open: &RowAddrMask,
        answer: &mut Answer,
    ) -> Result<()> {
        let (source, roots) =
            (&*stored[0].source, Vec::from_iter(stored.iter().map(|field| &*field.root)));
        if roots.iter().any(|root| root.entries.len() != segment.fragments.len()) {
            return Err(source.damaged("it covers other fragments than the table says"));
        }
        let bands: Vec<_> = roots.iter().map(|root| &root.rollups.bands[..]).collect();
        let rollups = Judgement::new(rule, &bands);
        let has_strays = |at: usize| roots.iter().all(|root| root.entries[at].strays.is_some());

        let (mut to_split, mut to_refine) = (Vec::new(), Vec::new());
        for (position, id) in segment.fragments.iter().enumerate() {
            let Some(id) = *id else { continue };
            let (rows, hull) = (roots[0].rollups.zones[position].rows, rollups.hull(position));
            if hull.is_exact() || open.rows_in(id, rows).is_empty() {
                answer.add_run(id, 0..rows, hull);
            } else if has_strays(position)
                && rollups.is_mixed(position)
                && rollups.verdicts(position).all(Verdict::is_exact)
            {
                let judgement = rollups.only(position);
                to_split.push(Undecided { id, position, judgement, ends: vec![rows] });
            } else {
                to_refine.push((id, position));
            }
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
