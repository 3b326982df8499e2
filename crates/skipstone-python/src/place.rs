//! Where a table is.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use skipstone::Location;

/// A location and its storage options.
#[derive(FromPyObject)]
pub(crate) struct Place(String, BTreeMap<String, String>);

impl From<Place> for Location {
    fn from(Place(uri, options): Place) -> Self {
        Self::from(uri).storage_options(options)
    }
}
