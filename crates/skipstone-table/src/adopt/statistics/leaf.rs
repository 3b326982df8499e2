//! The zones of a leaf that has one value a row: its claims, checked against one another.

use arrow::datatypes::DataType;
use skipstone_index::key::{Key, KeyType};
use skipstone_index::zone_map::{Bound, Nans, Zone};

use super::Column;
use super::bounds::Bounds;
use super::claim::Claim;
use crate::summary::unbounded;

pub(super) struct Leaf<'a> {
    column: &'a Column<'a>,
    leaf: usize,
    key_type: KeyType,
    nullable: bool,
    bounds: Bounds,
}

impl<'a> Leaf<'a> {
    pub(super) fn new(column: &'a Column<'a>, leaf: usize, data_type: &DataType) -> Self {
        let file = column.footer.metadata.file_metadata();
        let stored = file.schema_descr().column(column.first_leaf + leaf);
        let order = file.column_order(column.first_leaf + leaf);
        Self {
            column,
            leaf,
            key_type: KeyType::of(data_type),
            nullable: stored.max_def_level() > 0,
            bounds: Bounds::new(&stored, data_type, order, column.writer),
        }
    }

    /// The zones of a row group of `rows` rows: one for each page, or else one for them all.
    pub(super) fn zones(&self, group: usize, rows: u32) -> Vec<Zone> {
        let column = self.column;
        let chunk = Claim::of_chunk(rows, column.chunk(self.leaf, group).statistics());
        let metadata = &column.footer.metadata;
        let index = metadata.page_index_for_row_group(column.footer.groups[group].0);
        let pages = (index.column_index(column.first_leaf + self.leaf))
            .zip(self.page_rows(group))
            .and_then(|(index, rows)| Claim::of_pages(&rows, index));
        let mut pages = pages.unwrap_or_default();

        let nothing = || vec![self.unknown(rows)];
        let disagree = |count: fn(&Claim) -> Option<u64>| {
            let add = |sum: u64, page| Some(sum.saturating_add(count(page)?));
            let both = pages.iter().try_fold(0, add).zip(count(&chunk));
            !pages.is_empty() && both.is_some_and(|(of_pages, of_chunk)| of_pages != of_chunk)
        };
        if disagree(|claim| claim.nulls) || disagree(|claim| claim.nans) {
            return nothing();
        }
        if chunk.nans == Some(0) {
            (pages.iter_mut()).for_each(|page| page.nans = page.nans.or(Some(0)));
        }
        let whole = self.believe(&[chunk]).unwrap_or_else(nothing);
        let bounded = |zones: &[Zone]| zones.iter().any(|zone| zone.max != Bound::Unknown);
        match self.believe(&pages) {
            Some(pages) if !pages.is_empty() && (bounded(&pages) || !bounded(&whole)) => pages,
            _ => whole,
        }
    }

    fn page_rows(&self, group: usize) -> Option<Vec<u32>> {
        let chunk = &self.column.directory.leaves[self.leaf][group];
        let starts = chunk.pages.get()?.runs.iter().map(|run| run.first_row);
        let ends = starts.clone().skip(1).chain([chunk.rows.end]);
        Some(starts.zip(ends).map(|(start, end)| end - start).collect())
    }

    /// A zone for each of `claims`, unless one of them cannot be true.
    fn believe(&self, claims: &[Claim]) -> Option<Vec<Zone>> {
        let claims = claims.iter().zip(self.bounds.of(claims));
        claims.map(|(claim, ends)| self.zone(claim, ends)).collect()
    }

    fn zone(&self, claim: &Claim, [min, max]: [Bound; 2]) -> Option<Zone> {
        let nans = claim.nans.filter(|_| self.key_type.is_float());
        let strays = claim.nulls.unwrap_or(0).saturating_add(nans.unwrap_or(0));
        if strays > claim.rows.into() || (claim.nulls > Some(0) && !self.nullable) {
            return None;
        }
        let mut zone = self.unknown(claim.rows);
        zone.nulls = zone.nulls.or(claim.nulls.map(|nulls| nulls as u32));
        let all_null = zone.nulls == Some(zone.rows);
        zone.nans = match nans {
            Some(count @ 1..) => Nans::Unsigned(count as u32),
            Some(0) => Nans::NONE,
            _ if all_null => Nans::NONE,
            _ => zone.nans,
        };
        if self.is_nan(&min) || self.is_nan(&max) {
            // Every comparison with that NaN failed, so the other end may be wrong too.
            return (zone.nans != Nans::NONE).then_some(zone);
        }
        // Writers that ignore the sign of zero give either zero for both.
        let widen = |bound, pick: fn((Key, Key)) -> Key| match bound {
            Bound::Loose(key) => Bound::Loose(pick(self.key_type.equal_keys(&key))),
            other => other,
        };
        (zone.min, zone.max) = (widen(min, |keys| keys.0), widen(max, |keys| keys.1));
        let possible = match (zone.min.key(), zone.max.key()) {
            (None, None) => true,
            (Some(min), Some(max)) if min > max => false,
            _ => zone.may_hold_ordinary(),
        };
        possible.then_some(zone)
    }

    fn is_nan(&self, bound: &Bound) -> bool {
        match (bound.key(), self.key_type.positive_nans()) {
            (Some(Key::Narrow(key)), Some(nans)) => nans.contains(key) || nans.contains(&!key),
            _ => false,
        }
    }

    fn unknown(&self, rows: u32) -> Zone {
        unbounded(self.key_type, rows, (!self.nullable).then_some(0))
    }
}
