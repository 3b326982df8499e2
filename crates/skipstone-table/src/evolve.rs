//! Columns that widen: which types new rows need, and whether the old rows fit those.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::Array;
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use parquet::arrow::parquet_to_arrow_schema;
use skipstone_files::types::{
    changes_unit, evolved, has_seconds, item, may_not_hold, plain, retyped, time_digits,
    with_nulls_typed, with_wide_keys,
};
use skipstone_index::key::Key;
use skipstone_index::zone_map::Zone;

use crate::commit::Change;
use crate::field::nested_fields;
use crate::harvest::Harvest;
use crate::manifest::{Columns, History};
use crate::write::fit::{Names, convert, table_schema};
use crate::{Error, FieldPath, FragmentReader, Io, Result, Snapshot, Table, indexes};

/// What an append does about columns and types that the table lacks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum SchemaMode {
    /// Refuses them. Only a column that has had nothing but NULLs takes a type.
    #[default]
    Keep,
    /// Adds columns and struct fields, and widens types without loss.
    Merge,
}

/// The fields that a table of `ours` needs for rows of `incoming`, the new ones last.
pub(crate) fn fields_for(
    ours: &Schema,
    incoming: &Schema,
    mode: SchemaMode,
) -> Result<Vec<FieldRef>> {
    let mut fields = ours.fields().to_vec();
    let names = Names::new(ours);
    for found in incoming.fields() {
        let theirs = found.data_type();
        match (names.find(found.name())?, mode) {
            (Some(place), _) if fields[place].data_type() == theirs => {}
            (Some(place), SchemaMode::Keep) => {
                fields[place] =
                    retyped(&fields[place], with_nulls_typed(fields[place].data_type(), theirs));
            }
            (Some(place), SchemaMode::Merge) => {
                fields[place] = retyped(&fields[place], evolved(fields[place].data_type(), theirs));
            }
            (None, SchemaMode::Keep) => {}
            (None, SchemaMode::Merge) => {
                let field = Field::clone(found).with_nullable(true);
                fields.push(retyped(&field, with_wide_keys(theirs)));
            }
        }
    }
    Ok(fields)
}

impl Columns {
    /// Those that a table needs for rows of `incoming`.
    pub(crate) fn evolved(&self, incoming: &Schema, mode: SchemaMode) -> Result<Self> {
        skipstone_files::types::require_within_limits(incoming)?;
        let fields = fields_for(&self.schema, incoming, mode)?;
        if fields == self.schema.fields()[..] {
            return Ok(self.clone());
        }
        let first = self.history.next_id;
        let next_id = first + (fields.len() - self.ids.len()) as u32;
        let ids = self.ids.iter().copied().chain(first..next_id);
        let new =
            self.with(ids.zip(fields).collect(), History { next_id, ..(*self.history).clone() });
        table_schema(&new.schema).map(|_| new)
    }
}

impl Table {
    /// The columns that it will have once it has taken rows of `incoming`.
    pub fn schema_for(&self, incoming: &Schema, mode: SchemaMode) -> Result<Arc<Schema>> {
        Ok(self.manifest.columns.evolved(incoming, mode)?.schema)
    }
}

/// Each column of `old`, by its place, that may have rows which its field in `new` does not take.
fn tightened<'a>(old: &'a Columns, new: &'a Columns) -> Vec<(usize, &'a FieldRef)> {
    let new: HashMap<_, _> = new.iter().collect();
    let tightened = |(place, (id, was)): (usize, (u32, &FieldRef))| {
        let now = *new.get(&id)?;
        let narrow = was.data_type();
        let wide = now.data_type();
        let is_retyped =
            narrow != wide && (may_not_hold(narrow, wide) || changes_unit(narrow, wide));
        (is_retyped || was.is_nullable() && !now.is_nullable()).then_some((place, now))
    };
    old.iter().enumerate().filter_map(tightened).collect()
}

pub(crate) fn needs_check(old: &Columns, new: &Columns) -> bool {
    !tightened(old, new).is_empty()
}

/// Why the files of the fragments at `places` cannot be read with the `new` columns, if they cannot.
pub(crate) async fn misfit(
    snapshot: &Arc<Snapshot>,
    places: &[usize],
    new: &Columns,
) -> Result<Option<Error>> {
    for (column, wide) in tightened(&snapshot.columns, new) {
        let check = Check { snapshot, column, was: snapshot.columns.schema.field(column), wide };
        for place in check.in_doubt(places).await? {
            if let Some(error) = check.read(place).await? {
                return Ok(Some(error));
            }
        }
        if check.has_bare_times(places).await? {
            let name = wide.name();
            let message =
                format!("column `{name}` is stored without its unit: change its type first");
            return Ok(Some(Error::input(message)));
        }
    }
    Ok(None)
}

struct Check<'a> {
    snapshot: &'a Arc<Snapshot>,
    column: usize,
    was: &'a Field,
    wide: &'a Field,
}

impl Check<'_> {
    /// Those of `places` whose roll-ups do not show that they fit.
    async fn in_doubt(&self, places: &[usize]) -> Result<Vec<usize>> {
        let wide = nested_fields(self.wide.data_type());
        let mut doubted = Vec::new();
        for (children, narrow) in nested_fields(self.was.data_type()) {
            let Some((_, wide)) = wide.iter().find(|(path, _)| *path == children) else { continue };
            let forbids_nulls =
                children.is_empty() && self.was.is_nullable() && !self.wide.is_nullable();
            let may_change = !matches!(narrow, DataType::Struct(_)) && may_not_hold(narrow, wide);
            if !forbids_nulls && !may_change {
                continue;
            }
            let field = FieldPath { column: self.column, children };
            let zones = self.snapshot.field_zones(&field, &Io::default()).await?;
            let fits = |zone: &Zone| {
                (!forbids_nulls || zone.nulls == Some(0))
                    && (!may_change || is_within(zone, narrow, wide))
            };
            doubted.extend(places.iter().filter(|&&place| !zones.rollup(place).is_some_and(fits)));
        }
        doubted.sort_unstable();
        doubted.dedup();
        Ok(doubted)
    }

    /// Deleted rows must convert too, since they are decoded with their neighbours.
    async fn read(&self, place: usize) -> Result<Option<Error>> {
        let io = Io::default();
        let deleted = self.snapshot.deleted(place, &io).await?;
        let reader = FragmentReader::new(self.snapshot.clone(), place, [self.column].into(), io);
        let optional = self.wide.clone().with_nullable(true);
        let name = self.wide.name();
        for rows in reader.slices() {
            let mut offsets = rows.offsets();
            for values in reader.read_in_pieces(self.column, rows.clone()).await? {
                if convert(&values, &optional).is_err() {
                    let wide = self.wide.data_type();
                    let message = format!("column `{name}` has a value that {wide} cannot hold");
                    return Ok(Some(Error::input(message)));
                }
                let nulls = values.logical_nulls().filter(|_| !self.wide.is_nullable());
                for (nth, offset) in offsets.by_ref().take(values.len()).enumerate() {
                    if nulls.as_ref().is_some_and(|it| it.is_null(nth)) && !deleted.contains(offset)
                    {
                        return Ok(Some(Error::input(format_args!(
                            "column `{name}` holds a NULL"
                        ))));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Parquet has no seconds, so a file may hold them as plain integers, which would then be taken
    /// for the new unit.
    async fn has_bare_times(&self, places: &[usize]) -> Result<bool> {
        let was = self.was.data_type();
        if !has_seconds(was) || !changes_unit(was, self.wide.data_type()) {
            return Ok(false);
        }
        for &place in places {
            let directories =
                self.snapshot.directories(place, &[self.column], &Io::default()).await?;
            for directory in directories.iter().flatten() {
                let stored = parquet_to_arrow_schema(directory.schema(), None)?;
                if stored.fields().iter().any(|field| is_bare(was, field.data_type())) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// Whether some time of the type `ours` is an integer as it is `stored`.
fn is_bare(ours: &DataType, stored: &DataType) -> bool {
    match (ours, stored) {
        (DataType::Struct(ours), DataType::Struct(stored)) => stored.iter().any(|stored| {
            let ours = ours.find(stored.name());
            ours.is_some_and(|(_, ours)| is_bare(ours.data_type(), stored.data_type()))
        }),
        _ => match item(ours).zip(item(stored)) {
            Some((ours, stored)) => is_bare(ours.data_type(), stored.data_type()),
            None => plain(ours).is_temporal() && stored.is_integer(),
        },
    }
}

/// Whether the bounds of `zone` show that `wide` holds each of its values.
fn is_within(zone: &Zone, narrow: &DataType, wide: &DataType) -> bool {
    let most = match plain(narrow) {
        DataType::Int64 => 1 << f64::MANTISSA_DIGITS,
        DataType::Timestamp(..) => {
            i64::MAX / 10_i64.pow((time_digits(wide) - time_digits(narrow)).unsigned_abs().into())
        }
        _ => return zone.nulls == Some(zone.rows),
    };
    let is_small = |key| matches!(key, Some(&Key::Narrow(key)) if (-most..=most).contains(&key));
    !zone.may_hold_ordinary() || is_small(zone.min.key()) && is_small(zone.max.key())
}

/// Fails unless the rows of `base` that stay fit the columns of `change`.
pub(crate) async fn require_fit(base: &Table, change: &Change) -> Result<()> {
    if !needs_check(&base.manifest.columns, &change.columns) {
        return Ok(());
    }
    let snapshot = base.snapshot(&Io::default()).await?;
    let staying = change.staying(&snapshot);
    let stays = |&place: &usize| staying.contains(&snapshot.fragments()[place].id);
    let places = Vec::from_iter((0..snapshot.fragments().len()).filter(stays));
    misfit(&snapshot, &places, &change.columns).await?.map_or(Ok(()), Err)
}

/// Adds to `change` what the older fragments of `base` need under its columns, and says whether
/// keys have changed. Their zones are converted, and only a secondary index reads a column again.
pub(crate) async fn carry_indexes_over(base: &Table, change: &mut Change) -> Result<bool> {
    if base.manifest.columns == change.columns {
        return Ok(false);
    }
    let is_rekeyed = !change.columns.rekeyed_since(&base.manifest.columns).is_empty();
    if is_rekeyed {
        Harvest::new(&base.store, change).absorb_all(base).await?;
    }
    Box::pin(indexes::build_again(base, change)).await?;
    Ok(is_rekeyed)
}
