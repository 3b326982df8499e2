//! Aggregates of a bitmap index's key, from how many rows have each of its values.
//!
//! Each call must read only that. So must each key of the groups, unless zones show it to be constant.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroU32;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::compute::{cast, nullif};
use arrow::datatypes::DataType;
use futures::future::try_join_all;
use skipstone_index::key::{Key, KeyType, Keys};
use skipstone_index::zone_map::ZoneBuilder;
use skipstone_mask::RowSet;
use skipstone_table::Secondary;

use super::ScanAggregation;
use super::shortcut::{Fold, Kind, Shortcut};
use super::statistics::{Group, merge, ranges, runs};
use crate::Result;
use crate::expr::{Operand, TableExpr, plain};
use crate::pipeline::Chunk;
use crate::scan::ReadPlan;
use crate::sink::aggregate::{AggregateSink, Call};

/// Loading the rows of all values pays if one row of the table in so many is certain.
const TABLE_SHARE: u64 = 16;

/// Counting the rows of one value in one run costs as much as reading so many.
const ROWS_PER_COUNT: u64 = 64;

/// A call, in terms of the table.
struct ValueCall {
    shortcut: Shortcut,
    argument: TableExpr,
    filter: Option<TableExpr>,
}

/// An aggregation whose expressions read one column, which is an index's key.
struct OnKey {
    /// For each key of the groups that depends on that alone.
    keys: Vec<Option<TableExpr>>,
    calls: Vec<ValueCall>,
}

/// What one row adds to the result, for each value of the column.
struct ByValue {
    places: BTreeMap<Option<Key>, usize>,
    /// For each key that depends on the column alone.
    keys: Vec<Option<Keys>>,
    /// For each call.
    folds: Vec<Vec<Fold>>,
}

impl ScanAggregation<'_> {
    /// Gives `sink` those of `rows` that a bitmap index can count, and gives back the others.
    pub(super) async fn count_values(
        &self,
        sink: &AggregateSink,
        rows: ReadPlan,
    ) -> Result<ReadPlan> {
        let snapshot = &self.scan.snapshot;
        if snapshot.secondaries().is_empty()
            || rows.certain() * TABLE_SHARE <= self.scan.table.rows()
        {
            return Ok(rows);
        }
        let calls = self.aggregation.calls.iter().map(|call| self.value_call(call));
        let Some(calls) = calls.collect::<Option<Vec<_>>>() else { return Ok(rows) };
        for index in snapshot.secondaries() {
            if let Some(on_key) = self.on_key(index, &calls)
                && let Some(rest) = self.count_with(index, &on_key, sink, &rows).await?
            {
                let kind = index.definition.kind.name();
                self.scan.metrics.note(format!("certain rows are grouped by the {kind} index"));
                return Ok(rest);
            }
        }
        Ok(rows)
    }

    fn value_call(&self, call: &Call) -> Option<ValueCall> {
        let name = call.function.fun().name();
        let kind = Kind::of(if name == "count_if" { "sum" } else { name })?;
        let [argument] = &call.arguments[..] else { return None };
        let data_type = argument.data_type().ok()?;
        let fits = match kind {
            Kind::Count => true,
            Kind::Min | Kind::Max => KeyType::of(&data_type) != KeyType::Unordered,
            Kind::Sum | Kind::Avg => data_type.is_numeric() || data_type == DataType::Boolean,
        };
        let filter = call.filter.as_ref().map(|filter| self.output.on_table(filter).ok_or(()));
        (fits && !call.function.is_distinct()).then_some(ValueCall {
            shortcut: Shortcut { kind, field: None },
            argument: self.output.on_table(argument)?,
            filter: filter.transpose().ok()?,
        })
    }

    /// The aggregation in terms of the key of `index`, if that is all it needs.
    fn on_key(&self, index: &Secondary, calls: &[ValueCall]) -> Option<OnKey> {
        let table = self.scan.table.schema();
        let [key] = &index.definition.keys[..] else { return None };
        let key = Operand::of_key(key, table);
        let of_key = |expr: &TableExpr| key.substituted_in(&Operand::new(&expr.expr, expr, table));
        let of_key_or_none = |expr: &TableExpr| {
            if expr.columns.is_empty() { Some(expr.clone()) } else { of_key(expr) }
        };
        let mut on_key = OnKey { keys: Vec::new(), calls: Vec::new() };
        for ValueCall { shortcut, argument, filter } in calls {
            on_key.calls.push(ValueCall {
                shortcut: Shortcut { kind: shortcut.kind, field: None },
                argument: of_key_or_none(argument)?,
                filter: filter.as_ref().map(|it| of_key_or_none(it).ok_or(())).transpose().ok()?,
            });
        }
        for (group, bounds) in self.keys.as_ref()?.iter().zip(&self.bounds_of_keys) {
            let is_ordered = KeyType::of(&group.data_type().ok()?) != KeyType::Unordered;
            let group = of_key(group).filter(|_| is_ordered);
            (group.is_some() || bounds.is_some()).then_some(())?;
            on_key.keys.push(group);
        }
        let of_calls =
            on_key.calls.iter().flat_map(|call| call.filter.iter().chain([&call.argument]));
        let is_read =
            on_key.keys.iter().flatten().chain(of_calls).any(|expr| !expr.columns.is_empty());
        is_read.then_some(on_key)
    }

    /// The rows that are left, or `None` if `index` serves none.
    async fn count_with(
        &self,
        index: &Secondary,
        on_key: &OnKey,
        sink: &AggregateSink,
        rows: &ReadPlan,
    ) -> Result<Option<ReadPlan>> {
        let snapshot = &self.scan.snapshot;
        let io = &self.scan.metrics.io;
        let fragments = index.groups(io).await?;
        let values = fragments.values().flatten().map(|(value, _)| value);
        // An expression may fail on a value that no matching row has.
        let Some(by_value) = on_key.by_value(&index.definition.keys[0].data_type, values) else {
            return Ok(None);
        };
        let mut constant_keys = Vec::new();
        for (bounds, of_value) in self.bounds_of_keys.iter().zip(&by_value.keys) {
            if let Some(bounds) = bounds.as_ref().filter(|_| of_value.is_none()) {
                let open = bounds.fields.iter().map(|field| snapshot.field_zones(field, io));
                constant_keys.push((bounds, try_join_all(open).await?));
            }
        }
        let stored = constant_keys.iter().flat_map(|(_, fields)| fields);
        let reads = stored.map(|zones| zones.read_ahead(rows.0.iter().map(|it| it.shape.place)));
        try_join_all(Vec::from_iter(reads.take_while(|_| snapshot.is_remote()))).await?;

        let mut counts = BTreeMap::<_, BTreeMap<usize, u64>>::new();
        let mut served = HashMap::<usize, RowSet>::new();
        for plan in &rows.0 {
            let Some(values) = fragments.get(&plan.shape.id) else { continue };
            let runs = runs(plan, &constant_keys).await?;
            let extra_counts = (values.len() * runs.len().saturating_sub(1)) as u64;
            if extra_counts * ROWS_PER_COUNT > plan.certain.len() {
                continue;
            }
            let is_whole = plan.certain.len() == u64::from(plan.shape.rows);
            let certain =
                |rows: &RowSet| if is_whole { rows.clone() } else { rows & &plan.certain };
            let values = values.iter().map(|(value, rows)| (by_value.places[value], certain(rows)));
            let values: Vec<_> = values.collect();
            let counted = ranges(runs.iter().map(|(run, _)| run.clone()));
            served.insert(plan.shape.place, &plan.certain & &counted);
            for (run, constants) in runs {
                let counts = counts.entry(constants).or_default();
                for (value, rows) in &values {
                    *counts.entry(*value).or_default() += rows.count_in(run.clone());
                }
            }
        }
        let mut groups = Vec::new();
        for (constants, counts) in &counts {
            let present = counts.iter().filter(|(_, rows)| **rows > 0);
            groups.extend(present.map(|(&value, &rows)| by_value.group(constants, value, rows)));
        }
        let shortcuts: Vec<_> = on_key.calls.iter().map(|call| Some(&call.shortcut)).collect();
        merge(sink, self.aggregation, &shortcuts, &groups)?;
        Ok((!groups.is_empty()).then(|| {
            rows.only(|plan| match served.get(&plan.shape.place) {
                Some(served) => &plan.candidates - served,
                None => plan.candidates.clone(),
            })
        }))
    }
}

impl OnKey {
    /// For the `values` of a key of `data_type`.
    fn by_value<'v>(
        &self,
        data_type: &DataType,
        values: impl Iterator<Item = &'v Option<Key>>,
    ) -> Option<ByValue> {
        let distinct = BTreeSet::from_iter(values);
        let places: BTreeMap<_, _> = distinct.into_iter().cloned().zip(0..).collect();
        let values = Keys::collect(KeyType::of(data_type), places.keys().map(Option::as_ref));
        let values = values.to_array(data_type).ok()?;
        let inputs = |expr: &TableExpr| {
            let columns =
                expr.schema.fields().iter().map(|field| cast(&values, field.data_type()).ok());
            Some(Chunk::of_arrays(columns.collect::<Option<_>>()?, places.len()))
        };
        let evaluate =
            |expr: &TableExpr| inputs(expr)?.evaluate(expr).and_then(|it| it.flat()).ok();

        let mut keys = Vec::new();
        for key in &self.keys {
            keys.push(match key {
                Some(key) => Some(Keys::from_array(&evaluate(key)?).ok()?),
                None => None,
            });
        }
        let mut folds = Vec::new();
        for call in &self.calls {
            let mut arguments = evaluate(&call.argument)?;
            if let Some(filter) = &call.filter {
                let passed = inputs(filter)?.check(filter).ok()?;
                let failed: BooleanArray = passed.iter().map(|it| Some(it != Some(true))).collect();
                arguments = nullif(&arguments, &failed).ok()?;
            }
            folds.push(folds_of_each(&call.shortcut, arguments)?);
        }
        (!places.is_empty()).then_some(ByValue { places, keys, folds })
    }
}

/// Takes each of `arguments` for a zone of one row.
fn folds_of_each(shortcut: &Shortcut, mut arguments: ArrayRef) -> Option<Vec<Fold>> {
    let is_summed = matches!(shortcut.kind, Kind::Sum | Kind::Avg);
    if is_summed && *plain(arguments.data_type()) == DataType::Boolean {
        arguments = cast(&arguments, &DataType::Int8).ok()?;
    }
    let mut zones = ZoneBuilder::new(arguments.data_type(), NonZeroU32::MIN, 0);
    zones.push(&arguments).ok()?;
    zones.finish().zones().iter().map(|zone| shortcut.fold(zone, 1)).collect()
}

impl ByValue {
    /// For so many `rows` of one `value`, in a run whose other keys are `constants`.
    fn group(&self, constants: &[Option<Key>], value: usize, rows: u64) -> Group {
        let mut constants = constants.iter().cloned();
        let key = |keys: &Option<Keys>| match keys {
            Some(keys) => keys.get(value),
            None => constants.next().flatten(),
        };
        let folds = self.folds.iter().map(|folds| folds[value].times(rows));
        Group { keys: self.keys.iter().map(key).collect(), folds: folds.collect() }
    }
}
