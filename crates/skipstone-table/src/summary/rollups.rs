//! Rolling up all the fragments of a segment.

use skipstone_index::key::KeyForm;
use skipstone_index::zone_map::{Hull, StoredZones};

use super::{Summary, SummaryFile};
use crate::field::nested_fields;
use crate::manifest::{Columns, RollupKey, Rollups};
use crate::{FieldPath, Io, Result};

/// Each field, and which of its column's [`nested_fields`] it is.
fn fields(columns: &Columns) -> Vec<(FieldPath, usize)> {
    let mut all = Vec::new();
    for (column, field) in columns.schema.fields().iter().enumerate() {
        let nested = nested_fields(field.data_type()).into_iter().enumerate();
        all.extend(nested.map(|(nth, (children, _))| (FieldPath { column, children }, nth)));
    }
    all
}

fn merged(hulls: impl Iterator<Item = Hull>) -> Option<Hull> {
    hulls.reduce(|all, one| all.merge(&one))
}

pub(crate) fn rollups_of(columns: &Columns, summaries: &[Summary]) -> Rollups {
    let rollup = |(field, nth): (FieldPath, usize)| {
        let hulls = summaries.iter().map(|one| one.columns[field.column].zones[nth].hull());
        Some((RollupKey::new(columns, &field), merged(hulls)?))
    };
    Rollups::new(fields(columns).into_iter().filter_map(rollup))
}

impl SummaryFile {
    /// Those of the fields that it has in their present form.
    pub(crate) async fn rollups(&self, columns: &Columns, io: &Io) -> Result<Rollups> {
        let contents = self.contents(io).await?;
        let positions = || 0..contents.rows.len();
        if positions().any(|position| contents.is_doubted(position)) {
            return Ok(Rollups::default());
        }
        let mut hulls = Vec::new();
        for (field, _) in fields(columns) {
            let form = KeyForm::of(field.data_type(&columns.schema));
            let gained = columns.digits_gained(columns.ids[field.column], &field.children);
            if let Some((scale, root)) = contents.zones(columns, &field)
                && scale == form.scale + gained
                && let Some(zones) = StoredZones::open(self.source(io), root, form.key_type).await?
            {
                let hull = |position| zones.hull(position).unwrap_or(Hull::unknown(form.key_type));
                let whole = merged(positions().map(hull));
                hulls.extend(whole.map(|whole| (RollupKey::new(columns, &field), whole)));
            }
        }
        Ok(Rollups::new(hulls))
    }
}
