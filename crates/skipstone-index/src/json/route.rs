//! Paths as the index names them.

use skipstone_json::{Position, Step};

/// Longer routes, and the items of an array after so many, are not kept.
pub(super) const MOST_ROUTE_BYTES: usize = 512;
pub(super) const MOST_POSITIONS: usize = 16;

/// A path with more keys that may be positions is not looked up.
const MOST_ROUTES: usize = 8;

/// One step of a route.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hop {
    Key(Vec<u8>),
    Item(usize),
    /// To every item of an array, so that a row may have several values there.
    Items,
}

/// A path that takes each step in one way.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Route(pub(super) Vec<Hop>);

/// 255 ends a key, which as UTF-8 cannot hold that byte. A map's key may, and no hop follows it.
pub(super) fn push_key(route: &mut Vec<u8>, key: &[u8]) {
    route.push(1);
    route.extend_from_slice(key);
    route.push(u8::MAX);
}

pub(super) fn push_item(route: &mut Vec<u8>, position: usize) {
    route.extend([2, position as u8]);
}

pub(super) fn push_items(route: &mut Vec<u8>) {
    route.push(3);
}

impl Route {
    /// Each way to take `steps`, if each leads to one place from the start. A document has a value on one at most.
    pub(super) fn all_of(steps: &[Step]) -> Option<Vec<Self>> {
        let mut routes = vec![Self::default()];
        for step in steps {
            let key = |key: &str| Hop::Key(key.into());
            let hops = match step {
                Step::Key(name) => vec![key(name)],
                Step::Item(Position::FromStart(place)) => vec![Hop::Item(*place)],
                Step::KeyOrItem(name, place) => vec![key(name), Hop::Item(*place)],
                _ => return None,
            };
            let longer =
                |route: &Self| Vec::from_iter(hops.iter().map(|hop| route.then(hop.clone())));
            routes = routes.iter().flat_map(longer).collect();
            (routes.len() <= MOST_ROUTES).then_some(())?;
        }
        Some(routes)
    }

    pub(super) fn then(&self, hop: Hop) -> Self {
        Self(self.0.iter().cloned().chain([hop]).collect())
    }

    /// The first item on the way that is not kept: the route to its array, and its position.
    pub(super) fn overlong_array(&self) -> Option<(Self, usize)> {
        self.0.iter().enumerate().find_map(|(nth, hop)| match hop {
            Hop::Item(place @ MOST_POSITIONS..) => Some((Self(self.0[..nth].to_vec()), *place)),
            _ => None,
        })
    }

    /// The bytes of a longer route start with these.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for hop in &self.0 {
            match hop {
                Hop::Key(key) => push_key(&mut bytes, key),
                // No route that is kept has the last position.
                Hop::Item(place) => push_item(&mut bytes, MOST_POSITIONS.min(*place)),
                Hop::Items => push_items(&mut bytes),
            }
        }
        bytes
    }
}

/// Whether an index of this `scope` keeps `route`.
pub(super) fn is_kept(route: &[u8], scope: &[u8]) -> bool {
    route.len() <= MOST_ROUTE_BYTES && (route.starts_with(scope) || scope.starts_with(route))
}
