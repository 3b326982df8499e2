//! Unread rows, best bound first.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use arrow::compute::SortOptions;
use skipstone_index::key::{Key, KeyType};
use skipstone_index::zone_map::{Class, Zone};
use skipstone_mask::{RowAddr, RowSet};
use skipstone_table::{FieldPath, FieldZones};

use crate::Result;
use crate::scan::{ReadPlan, Scan};

/// A value's place in an order, best first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    NullFirst,
    /// A bound that is not known, and so is ahead of every value.
    Unknown,
    Ascending(Key),
    Descending(Reverse<Key>),
    NullLast,
}

impl Rank {
    /// The rank of a value; NULL has no key.
    pub(crate) fn of(key: Option<Key>, order: SortOptions) -> Self {
        match key {
            Some(key) if order.descending => Self::Descending(Reverse(key)),
            Some(key) => Self::Ascending(key),
            None if order.nulls_first => Self::NullFirst,
            None => Self::NullLast,
        }
    }

    pub(crate) fn key(&self) -> Option<&Key> {
        match self {
            Self::Ascending(key) | Self::Descending(Reverse(key)) => Some(key),
            _ => None,
        }
    }
}

/// Candidates of one fragment, none of which is better than `rank`.
pub(crate) struct Piece {
    pub(crate) rank: Rank,
    /// None has a lower address.
    pub(crate) first: RowAddr,
    /// Whether a certain row among them has that very rank.
    pub(crate) is_attained: bool,
    /// Which of the plan's fragments they are in.
    pub(crate) nth: usize,
    /// They are those of `among` that lie in `range`.
    among: Arc<RowSet>,
    range: Range<u32>,
    /// Their one class, if they have been split by class.
    class: Option<Class>,
    is_zone: bool,
}

impl Piece {
    pub(crate) fn rows(&self) -> RowSet {
        &*self.among & &self.range.clone().into()
    }
}

impl Ord for Piece {
    fn cmp(&self, other: &Self) -> Ordering {
        (&other.rank, other.first).cmp(&(&self.rank, self.first))
    }
}

impl PartialOrd for Piece {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Piece {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Piece {}

/// A scan's candidates, ordered by one field. A fragment is split by class and then by zone only
/// when it comes to the front, so a stray NULL or NaN does not bring its zone forward.
pub(crate) struct Frontier<'a> {
    plan: &'a ReadPlan,
    zones: Option<FieldZones>,
    order: SortOptions,
    pieces: BinaryHeap<Piece>,
}

impl<'a> Frontier<'a> {
    /// Those of `plan`. Without a `field`, nothing is known of any row.
    pub(crate) async fn new(
        scan: &Scan,
        plan: &'a ReadPlan,
        field: Option<&FieldPath>,
        order: SortOptions,
    ) -> Result<Self> {
        let zones = match field {
            Some(field) => Some(scan.snapshot.field_zones(field, &scan.metrics.io).await?),
            None => None,
        };
        let zones = zones.filter(|zones| zones.key_type != KeyType::Unordered);
        let mut frontier = Self { plan, zones, order, pieces: BinaryHeap::new() };
        let whole = plan.0.iter().enumerate().filter_map(|(nth, plan)| {
            let rollup = frontier.zones.as_ref().and_then(|zones| zones.rollup(plan.shape.place));
            frontier.piece(
                nth,
                &Arc::new(plan.candidates.clone()),
                0..plan.shape.rows,
                None,
                rollup,
            )
        });
        frontier.pieces = whole.collect();
        Ok(frontier)
    }

    /// The best piece, unless `may_matter` is false of it. It is no wider than a zone, unless
    /// `suffices` is true of it or nothing finer is known.
    pub(crate) async fn next(
        &mut self,
        may_matter: impl Fn(&Piece) -> bool,
        suffices: impl Fn(&Piece) -> bool,
    ) -> Result<Option<Piece>> {
        while let Some(piece) = self.pieces.pop().filter(&may_matter) {
            if piece.is_zone || suffices(&piece) {
                return Ok(Some(piece));
            }
            let parts = self.split(&piece).await?;
            self.pieces.extend(parts);
        }
        self.pieces.clear();
        Ok(None)
    }

    async fn split(&self, piece: &Piece) -> Result<Vec<Piece>> {
        let nth = piece.nth;
        let place = self.plan.0[piece.nth].shape.place;
        if let Some(stored) = &self.zones {
            if piece.class.is_none()
                && let Some(strays) = stored.strays(place).await?
            {
                let of_class = |class| {
                    let among = Arc::new(strays.select(class, &piece.among));
                    self.piece(nth, &among, piece.range.clone(), Some(class), stored.rollup(place))
                };
                return Ok(Class::ALL.into_iter().filter_map(of_class).collect());
            }
            if let Some(zones) = stored.zones(place).await? {
                let of_zone =
                    |(range, zone)| self.piece(nth, &piece.among, range, piece.class, Some(zone));
                return Ok(zones
                    .iter()
                    .filter_map(of_zone)
                    .map(|zone| Piece { is_zone: true, ..zone })
                    .collect());
            }
        }
        let rank = piece.rank.clone();
        let among = piece.among.clone();
        let range = piece.range.clone();
        Ok(vec![Piece { rank, among, range, is_zone: true, ..*piece }])
    }

    /// Those of `among` in `range`, which `zone` describes, unless there are none.
    fn piece(
        &self,
        nth: usize,
        among: &Arc<RowSet>,
        range: Range<u32>,
        class: Option<Class>,
        zone: Option<&Zone>,
    ) -> Option<Piece> {
        let plan = &self.plan.0[nth];
        let first = among.next_from(range.start).filter(|first| range.contains(first))?;
        let mut rank = Rank::Unknown.min(Rank::of(None, self.order));
        let mut is_attained = false;
        if let Some((zone, stored)) = zone.zip(self.zones.as_ref()) {
            let classes =
                Class::ALL.into_iter().filter(|&one| class.is_none_or(|class| class == one));
            rank = classes.filter_map(|class| self.best(stored.key_type, zone, class)).min()?;
            // Whichever row holds the extreme is certain, if all are.
            is_attained = rank.key().is_some()
                && plan.certain.count_in(range.clone()) == u64::from(zone.rows)
                && zone.extreme(self.order.descending).as_ref() == rank.key();
        }
        let first = RowAddr::new(plan.shape.id, first);
        let among = among.clone();
        Some(Piece { rank, first, is_attained, nth, among, range, class, is_zone: false })
    }

    fn best(&self, key_type: KeyType, zone: &Zone, class: Class) -> Option<Rank> {
        let [min, max] = class.ends(key_type, zone)?;
        Some(match if self.order.descending { max } else { min } {
            None if class != Class::Null => Rank::Unknown,
            key => Rank::of(key, self.order),
        })
    }
}
