//! Aggregates straight on a scan.
//!
//! Each call takes what it can from the statistics of certain rows, and reads only its own columns
//! of the rest.

mod constant_keys;
mod extremes;
mod shortcut;
mod stand_ins;
mod statistics;
mod value_counts;

use std::sync::Arc;

use arrow::compute::SortOptions;
use futures::future::try_join_all;
use skipstone_index::key::KeyType;
use skipstone_mask::RowSet;
use skipstone_table::FieldPath;

use super::aggregate::{AggregateSink, Aggregation, Call};
use crate::Result;
use crate::bounds::ExprBounds;
use crate::expr::{TableExpr, describe};
use crate::keys::KeyFilter;
use crate::scan::{FragmentPlan, ReadPlan, Scan, ScanOutput};
use shortcut::Shortcut;
pub(crate) use shortcut::sum_that_fits;

/// For each call, the rows that it needs of each of the plan's fragments; `None` for all rows.
type Needs = Vec<Option<Arc<Vec<RowSet>>>>;

pub(crate) struct ScanAggregation<'a> {
    scan: &'a Arc<Scan>,
    output: &'a ScanOutput,
    aggregation: &'a Aggregation,
    /// The keys in terms of the table, unless one has no such form.
    keys: Option<Vec<TableExpr>>,
    /// For each key, unless zones can tell nothing of it.
    bounds_of_keys: Vec<Option<ExprBounds>>,
    shortcuts: Vec<Option<Shortcut>>,
}

impl<'a> ScanAggregation<'a> {
    /// `aggregation` runs on the `output` of `scan`. It has one set of keys, and takes its rows in
    /// any order.
    pub(crate) fn new(
        scan: &'a Arc<Scan>,
        output: &'a ScanOutput,
        aggregation: &'a Aggregation,
    ) -> Self {
        let table = scan.table.schema();
        let on_table = |exprs: &[TableExpr]| -> Option<Vec<_>> {
            exprs.iter().map(|expr| output.on_table(expr)).collect()
        };
        let shortcut = |call: &Call| {
            let is_plain = call.filter.is_none() && !call.function.is_distinct();
            let arguments = on_table(&call.arguments).filter(|_| is_plain)?;
            Shortcut::new(call.function.fun().name(), &arguments, table)
        };
        let bounds = |key: &TableExpr| {
            let is_ordered = KeyType::of(&key.data_type().ok()?) != KeyType::Unordered;
            ExprBounds::new(&key.expr, key, table).filter(|_| is_ordered)
        };
        let keys = on_table(&aggregation.keys);
        let bounds_of_keys =
            aggregation.keys.iter().map(|key| bounds(&output.on_table(key)?)).collect();
        let shortcuts = aggregation.calls.iter().map(shortcut).collect();
        Self { scan, output, aggregation, keys, bounds_of_keys, shortcuts }
    }

    /// Those of all keys, if each has any.
    fn key_bounds(&self) -> Option<Vec<&ExprBounds>> {
        self.bounds_of_keys.iter().map(Option::as_ref).collect()
    }

    /// Tells `explain` how each call is answered.
    pub(crate) fn describe(&self) {
        let list = |is_chosen: &dyn Fn(usize) -> bool| {
            let calls =
                self.aggregation.calls.iter().enumerate().filter(|(nth, _)| is_chosen(*nth));
            let names = calls.map(|(_, call)| call.text());
            Some(names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
        };
        let is_served = |call: usize| self.shortcuts[call].is_some() && self.key_bounds().is_some();
        let keys: Vec<_> = self.keys.iter().flatten().map(|key| describe(&key.expr)).collect();
        let notes = [
            list(&is_served).map(|names| {
                format!("{names}: from the statistics of certain zones, and a scan of the rest")
            }),
            list(&|call| self.seeks(call).is_some()).map(|names| {
                format!("{names}: zones that cannot improve on the best so far are skipped")
            }),
            list(&|call| !is_served(call))
                .map(|names| format!("{names}: read from every matching row")),
            (self.key_bounds().is_some() && !keys.is_empty()).then(|| {
                format!("a zone is grouped by its statistics where {} is constant", keys.join(", "))
            }),
        ];
        let notes = notes.into_iter().flatten().chain(self.describe_stand_ins());
        notes.for_each(|note| self.scan.metrics.note(note));
        if let Some(index) = self.lacking_supplier() {
            self.scan.metrics.lacking_supplier.get_or_init(|| index);
        }
    }

    /// The field and order of a call that seeks one best value in the whole scan.
    fn seeks(&self, call: usize) -> Option<(&FieldPath, SortOptions)> {
        let shortcut =
            self.shortcuts[call].as_ref().filter(|_| self.aggregation.keys.is_empty())?;
        shortcut.field.as_ref().zip(shortcut.order())
    }

    /// Gives `sink` every row, or what statistics say of it. `filters` are on the table's columns.
    pub(crate) async fn feed(
        &self,
        sink: &Arc<AggregateSink>,
        filters: &[KeyFilter],
    ) -> Result<()> {
        let scan = self.scan;
        let calls = 0..self.shortcuts.len();
        let seekers = calls.clone().filter(|&call| self.seeks(call).is_some()).count();
        scan.metrics.start();
        let mut plan = scan.narrowed(filters).await?;
        if calls.is_empty() || seekers < calls.len() {
            scan.metrics.trust(plan.certain());
        }
        if seekers == 0 {
            plan = self.count_values(sink, plan).await?;
            plan = self.feed_stand_ins(sink, plan, filters).await?;
        }
        let (groups, needs) = self.consult_statistics(&plan).await?;
        self.merge(sink, &groups)?;
        let needs: Needs = needs.into_iter().map(Arc::new).map(Some).collect();
        let mut unread = plan.clone();
        if seekers > 0 {
            unread = self.seek_extremes(sink, &needs).await?;
        }
        self.read(sink, &plan, unread, &needs, filters).await
    }

    /// Reads those of `rows` that a call `needs`, which is by the fragments of the `whole` plan.
    /// Rows that the same calls need are read together.
    async fn read(
        &self,
        sink: &Arc<AggregateSink>,
        whole: &ReadPlan,
        rows: ReadPlan,
        needs: &Needs,
        filters: &[KeyFilter],
    ) -> Result<()> {
        let mut classes = vec![(Vec::new(), rows)];
        for needs in needs {
            let needed = |plan: &FragmentPlan| match needs {
                Some(needs) => needs[whole.nth_of(plan.shape.place)].clone(),
                None => plan.candidates.clone(),
            };
            let split = |(calls, rows): (Vec<bool>, ReadPlan)| {
                let others = rows.only(|plan| &plan.candidates - &needed(plan));
                [(true, rows.only(needed)), (false, others)]
                    .map(|(is_needed, rows)| ([&calls[..], &[is_needed]].concat(), rows))
            };
            classes = classes.into_iter().flat_map(split).collect();
            classes.retain(|(_, rows)| !rows.0.is_empty());
        }
        let read = |(chosen, rows)| self.read_for(sink, chosen, rows, filters);
        classes.retain(|(chosen, _)| chosen.contains(&true));
        try_join_all(Vec::from_iter(classes.into_iter().map(read))).await.map(drop)
    }

    /// Reads `rows` for those of the calls that are `chosen`.
    async fn read_for(
        &self,
        sink: &Arc<AggregateSink>,
        chosen: Vec<bool>,
        rows: ReadPlan,
        filters: &[KeyFilter],
    ) -> Result<()> {
        let Aggregation { keys, calls, .. } = self.aggregation;
        let mut parts = Vec::new();
        for (rows, known) in self.by_constant_key(rows).await? {
            let mut columns = Vec::new();
            for (call, _) in calls.iter().zip(&chosen).filter(|(_, is_chosen)| **is_chosen) {
                columns.extend(call.columns());
            }
            for (nth, key) in keys.iter().enumerate() {
                if known.as_ref().is_none_or(|known| known.key != nth) {
                    columns.extend(&key.columns);
                }
            }
            let chunks =
                self.scan.untrusted_chunks(rows, self.output.table_columns(columns), filters);
            parts.push((self.output.project(chunks), known));
        }
        sink.consume_parts(parts, chosen).await
    }
}
