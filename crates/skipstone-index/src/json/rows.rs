//! Unites the rows of some of a route's values.

use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;

use super::format::{Entry, List, Page, Root, load_sets};
use super::route::Route;
use super::token::{Class, Token};
use crate::Result;
use crate::secondary::{Rows, Segment};
use crate::storage::Block;

/// Rows are sorted if they are fewer than one in so many, and else set as bits.
const SPARSE_SHARE: usize = 512;

/// A set costs about as much as one listed row for so many of its own.
const SET_DISCOUNT: u64 = 16;

/// Some values of one route.
#[derive(Default)]
pub(super) struct Chosen<'a> {
    pub(super) pages: Vec<&'a Page>,
    /// The rows of single values of other pages.
    pub(super) listed: Vec<&'a [u32]>,
}

impl Chosen<'_> {
    /// As so many listed rows.
    pub(super) fn cost(&self) -> u64 {
        let of_page = |page: &&Page| {
            u64::from(page.rows).div_ceil(if page.is_set { SET_DISCOUNT } else { 1 })
        };
        let listed = self.listed.iter().map(|rows| rows.len() as u64);
        self.pages.iter().map(of_page).chain(listed).sum()
    }

    pub(super) async fn rows(&self, part: &Segment) -> Result<Rows> {
        let (sets, lists): (Vec<&Page>, Vec<_>) = self.pages.iter().partition(|page| page.is_set);
        let sets: Vec<_> = sets.iter().map(|page| page.block).collect();
        let (sets, lists) = futures::try_join!(united(part, &sets), List::load(part, &lists))?;
        let listed = || lists.iter().map(|list| list.rows()).chain(self.listed.iter().copied());
        let span = part.span();
        if listed().map(<[u32]>::len).sum::<usize>() <= span.len() / SPARSE_SHARE {
            let mut rows: Vec<_> = listed().flatten().copied().collect();
            rows.sort_unstable();
            return Ok(sets + &part.locate_each(rows));
        }
        let mut bits = BooleanBufferBuilder::new(span.len());
        bits.advance(span.len());
        let bytes = bits.as_slice_mut();
        for rows in listed() {
            for row in rows {
                let bit = (row - span.start) as usize;
                bytes[bit / 8] |= 1 << (bit % 8);
            }
        }
        Ok(sets + &part.locate_bits(&bits.finish()))
    }
}

/// The rows of all the sets in `blocks`.
pub(super) async fn united(part: &Segment, blocks: &[Block]) -> Result<Rows> {
    Ok(load_sets(part, blocks).await?.iter().fold(Rows::default(), |all, set| all + &**set))
}

/// The rows that have any value on the route of `entry`.
pub(super) async fn present(part: &Segment, entry: &Entry) -> Result<Rows> {
    match entry.present {
        Some(block) => united(part, &[block]).await,
        None => Chosen { pages: entry.pages.iter().collect(), listed: Vec::new() }.rows(part).await,
    }
}

/// The entries of those of `routes` that any row has, each with its route.
pub(super) async fn entries<'a>(
    part: &Segment,
    root: &Root,
    routes: &'a [Route],
) -> Result<Vec<(&'a Route, Arc<Entry>)>> {
    let mut found = Vec::new();
    for route in routes {
        found.extend(root.find(part, &route.to_bytes()).await?.map(|entry| (route, entry)));
    }
    Ok(found)
}

/// The rows whose values on `routes` are not known: their text is no document, or they may have an
/// item that is not kept.
pub(super) async fn unknown(part: &Segment, root: &Root, routes: &[Route]) -> Result<Rows> {
    let mut rows = united(part, root.malformed.as_slice()).await?;
    for (array, position) in routes.iter().filter_map(Route::overlong_array) {
        let Some(entry) = root.find(part, &array.to_bytes()).await? else { continue };
        let may_reach = |page: &&Page| {
            let longest = Token(&page.last);
            longest.class() == Some(Class::Array)
                && longest.number().is_none_or(|it| it as usize > position)
        };
        let pages = entry.pages.iter().filter(may_reach).collect();
        rows = rows + &Chosen { pages, listed: Vec::new() }.rows(part).await?;
    }
    Ok(rows)
}
