//! Walks each document, and gathers the rows of each value of each route.

use arrow::array::{Array, ArrayRef, AsArray, MapArray};
use hashbrown::HashMap;
use jiter::{Jiter, Peek};
use skipstone_json::Value;

use super::format::{Postings, Writer};
use super::route::{self, MOST_POSITIONS, Route};
use super::token::{self, Class};
use crate::Result;
use crate::key::Keys;
use crate::secondary::{Builder, Place};
use crate::storage::BlockSpool;

/// Nothing is known of a document that is nested deeper.
const MOST_DEPTH: usize = 64;

/// What a new route and a new value take beside their bytes, with the slack of their tables.
const ROUTE_BYTES: usize = 384;
const VALUE_BYTES: usize = 128;

/// A part is cut as if each row took so much, which bounds what a search holds for all its rows.
const LEAST_ROW_BYTES: usize = 16;

#[derive(Default)]
struct Gathered {
    /// The last row that had the route, plus 1.
    seen: u32,
    values: HashMap<Box<[u8]>, Postings>,
}

pub(super) struct JsonBuilder {
    scope: Vec<u8>,
    places: HashMap<Box<[u8]>, usize>,
    routes: Vec<Gathered>,
    /// The rows whose text is no document. What was gathered before the fault is ignored.
    malformed: Postings,
    rows: Option<std::ops::Range<u32>>,
    memory: usize,
    /// The row, the route and the value at hand.
    row: u32,
    route: Vec<u8>,
    token: Vec<u8>,
}

/// A document is malformed, or too deep.
struct Unreadable;

impl<E: std::error::Error> From<E> for Unreadable {
    fn from(_: E) -> Self {
        Self
    }
}

impl JsonBuilder {
    pub(super) fn new(scope: &Route) -> Self {
        Self {
            scope: scope.to_bytes(),
            places: HashMap::new(),
            routes: Vec::new(),
            malformed: Postings::default(),
            rows: None,
            memory: 0,
            row: 0,
            route: Vec::new(),
            token: Vec::new(),
        }
    }

    /// The place of the route at hand, if it is kept.
    fn place(&mut self) -> Option<usize> {
        if let Some(&place) = self.places.get(&self.route[..]) {
            return Some(place);
        }
        route::is_kept(&self.route, &self.scope).then(|| {
            self.memory += ROUTE_BYTES + self.route.len();
            self.places.insert(self.route[..].into(), self.routes.len());
            self.routes.push(Gathered::default());
            self.routes.len() - 1
        })
    }

    /// As [`Self::place`], unless this row has had the route: of two equal keys the first counts.
    fn first_visit(&mut self) -> Option<usize> {
        let place = self.place()?;
        let seen = std::mem::replace(&mut self.routes[place].seen, self.row + 1);
        (seen != self.row + 1).then_some(place)
    }

    /// Gives the row at hand the value at hand, on the route at `place`.
    fn record(&mut self, place: usize) {
        let values = &mut self.routes[place].values;
        let added = match values.get_mut(&self.token[..]) {
            Some(postings) => postings.push(self.row),
            None => {
                let postings = values.entry(self.token[..].into()).or_default();
                VALUE_BYTES + self.token.len() + postings.push(self.row)
            }
        };
        self.memory += added;
    }

    fn document(&mut self, text: &str) -> Result<(), Unreadable> {
        let mut parser = skipstone_json::parser(text);
        let peek = parser.peek()?;
        self.route.clear();
        self.value(text, &mut parser, peek, true, 0)?;
        Ok(parser.finish()?)
    }

    /// Passes a value, and leaves its token at hand. It is recorded if it `may_be_kept`.
    fn value(
        &mut self,
        text: &str,
        parser: &mut Jiter,
        peek: Peek,
        may_be_kept: bool,
        depth: usize,
    ) -> Result<(), Unreadable> {
        if depth > MOST_DEPTH {
            return Err(Unreadable);
        }
        let place = if may_be_kept { self.first_visit() } else { None };
        let own_route = self.route.len();
        match peek {
            Peek::Object => {
                let mut next = parser.known_object()?;
                while let Some(key) = next {
                    route::push_key(&mut self.route, key.as_bytes());
                    let peek = parser.peek()?;
                    self.value(text, parser, peek, place.is_some(), depth + 1)?;
                    self.route.truncate(own_route);
                    next = parser.next_key()?;
                }
                self.token.clear();
                self.token.push(Class::Object as u8);
            }
            Peek::Array => {
                let length = self.items(text, parser, place.is_some(), depth)?;
                self.token.clear();
                token::write_array(length, &mut self.token);
            }
            _ => {
                self.token.clear();
                token::write(&Value::read(text, parser, peek)?, &mut self.token);
            }
        }
        if let Some(place) = place {
            self.record(place);
        }
        Ok(())
    }

    /// Passes the items of an array, and counts them.
    fn items(
        &mut self,
        text: &str,
        parser: &mut Jiter,
        is_kept: bool,
        depth: usize,
    ) -> Result<usize, Unreadable> {
        let own_route = self.route.len();
        let mut next = parser.known_array()?;
        route::push_items(&mut self.route);
        let all_items = if is_kept && next.is_some() { self.place() } else { None };
        let mut length = 0;
        while let Some(peek) = next {
            self.route.truncate(own_route);
            route::push_item(&mut self.route, length);
            self.value(text, parser, peek, is_kept && length < MOST_POSITIONS, depth + 1)?;
            if let Some(place) = all_items {
                self.record(place);
            }
            length += 1;
            next = parser.array_step()?;
        }
        self.route.truncate(own_route);
        Ok(length)
    }

    fn push_maps(&mut self, first: u32, maps: &MapArray) -> Result<()> {
        let offsets = maps.value_offsets();
        let start = offsets[0] as usize;
        let entries = maps.entries().slice(start, offsets[maps.len()] as usize - start);
        let keys = Keys::from_array(entries.column(0))?;
        let values = Keys::from_array(entries.column(1))?;
        for nth in (0..maps.len()).filter(|&nth| maps.is_valid(nth)) {
            self.row = first + nth as u32;
            for entry in offsets[nth] as usize - start..offsets[nth + 1] as usize - start {
                self.route.clear();
                keys.with_bytes(entry, |key| {
                    route::push_key(&mut self.route, key.unwrap_or_default())
                });
                self.token.clear();
                values.with_bytes(entry, |value| match value {
                    Some(value) => token::write_text(value, &mut self.token),
                    None => self.token.push(Class::Null as u8),
                });
                if let Some(place) = self.first_visit() {
                    self.record(place);
                }
            }
        }
        Ok(())
    }
}

impl Builder for JsonBuilder {
    fn push(&mut self, first: Place, values: &ArrayRef) -> Result<()> {
        self.rows.get_or_insert(first.row..first.row).end += values.len() as u32;
        if let Some(maps) = values.as_map_opt() {
            return self.push_maps(first.row, maps);
        }
        let texts = arrow::compute::cast(values, &arrow::datatypes::DataType::Utf8View)?;
        for (row, text) in (first.row..).zip(texts.as_string_view()) {
            self.row = row;
            if text.is_some_and(|text| self.document(text).is_err()) {
                self.memory += self.malformed.push(row);
            }
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.memory.max(LEAST_ROW_BYTES * self.rows.as_ref().map_or(0, |rows| rows.len()))
    }

    fn finish(mut self: Box<Self>, out: &mut BlockSpool) -> Result<Vec<u8>> {
        let mut writer = Writer::new(out, self.rows.unwrap_or(0..0));
        let mut places = Vec::from_iter(self.places);
        places.sort_unstable();
        for (route, place) in places {
            let mut values = Vec::from_iter(std::mem::take(&mut self.routes[place].values));
            values.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            writer.push_route(&route, &values)?;
        }
        writer.finish(&self.malformed)
    }
}
