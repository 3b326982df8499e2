//! Inner joins of any number of relations, as one operator.
//!
//! The relation that looks smallest is read first, and its keys filter the others. So it goes on
//! until one is left. That one streams, and probes the rest.

use std::sync::Arc;

use async_trait::async_trait;

use super::order::JoinOrder;
use super::{Equality, Joined};
use crate::Result;
use crate::keys::KeyFilter;
use crate::operator::{Estimate, Operator, Plan};
use crate::pipeline::{Context, Pipeline};

pub(crate) struct InnerJoin {
    joined: Joined,
    /// The stated equalities, and then those that follow from them.
    equalities: Vec<Equality>,
}

/// `stated`, and an equality for each other two columns in different relations that they link.
fn closure(joined: &Joined) -> Vec<Equality> {
    let stated = &joined.equalities;
    // Each class of equal columns, and whether they may all be NULL.
    let mut classes: Vec<(Vec<usize>, bool)> = Vec::new();
    for equality in stated {
        let mut class = (equality.columns.to_vec(), equality.nulls_match);
        let is_linked = |(columns, _): &mut (Vec<usize>, bool)| {
            equality.columns.iter().any(|column| columns.contains(column))
        };
        for (columns, nulls_match) in classes.extract_if(.., is_linked) {
            class.0.extend(columns);
            class.1 |= nulls_match;
        }
        class.0.sort_unstable();
        class.0.dedup();
        classes.push(class);
    }
    let mut all = stated.clone();
    for (columns, nulls_match) in classes {
        for (nth, &a) in columns.iter().enumerate() {
            for &b in columns[..nth].iter().filter(|&&b| joined.owner(a) != joined.owner(b)) {
                if !stated.iter().any(|it| it.columns == [a, b] || it.columns == [b, a]) {
                    all.push(Equality { columns: [a, b], nulls_match });
                }
            }
        }
    }
    all
}

impl InnerJoin {
    pub(crate) fn new(joined: Joined) -> Self {
        Self { equalities: closure(&joined), joined }
    }

    /// For each relation, what `filters` on the outputs say of its own columns.
    fn on_relations(&self, filters: &[KeyFilter]) -> Vec<Vec<KeyFilter>> {
        let joined = &self.joined;
        let mut all = vec![Vec::new(); joined.relations.len()];
        for filter in filters {
            let column = joined.outputs[filter.column];
            let equal = self.equalities.iter().filter_map(|equality| equality.other(column));
            for column in equal.chain([column]) {
                let owner = joined.owner(column);
                let column = column - joined.relations[owner].columns.start;
                all[owner].push(KeyFilter { column, wanted: filter.wanted.clone() });
            }
        }
        all
    }

    async fn estimates(
        &self,
        filters: &[Vec<KeyFilter>],
        context: &Arc<Context>,
    ) -> Result<Vec<Estimate>> {
        let mut estimates = Vec::new();
        for (relation, filters) in filters.iter().enumerate() {
            estimates.push(self.joined.estimate(relation, filters, context).await?);
        }
        Ok(estimates)
    }
}

#[async_trait]
impl Operator for InnerJoin {
    fn describe(&self) -> Option<String> {
        Some(self.joined.describe("Inner"))
    }

    fn inputs(&self) -> Vec<&Plan> {
        self.joined.inputs()
    }

    /// Each row of the largest relation is taken to have one match in each of the others.
    async fn estimate(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        let all = self.estimates(&self.on_relations(filters), context).await?;
        let sizes = all.iter().map(|one| one.unfiltered);
        let unfiltered =
            if self.equalities.is_empty() { sizes.product() } else { sizes.fold(0.0, f64::max) };
        let share: f64 = all.iter().map(|one| one.share()).product();
        Ok(Estimate { rows: unfiltered * share, unfiltered })
    }

    async fn start(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let joined = &self.joined;
        let mut filters = self.on_relations(filters);
        let mut estimates = self.estimates(&filters, context).await?;
        let mut waiting = Vec::from_iter(0..joined.relations.len());
        let mut built = Vec::new();
        while waiting.len() > 1 {
            waiting.sort_by(|&a, &b| estimates[a].rows.total_cmp(&estimates[b].rows));
            let next = waiting.remove(0);
            let source = joined.build(next, &filters[next], estimates[next], context).await?;
            if source.rows.rows() == 0 {
                return Ok(Pipeline::empty());
            }
            for &target in &waiting {
                let is_changed =
                    joined.transfer(&source, target, &self.equalities, &mut filters[target])?;
                if is_changed && waiting.len() > 1 {
                    estimates[target] = joined.estimate(target, &filters[target], context).await?;
                }
            }
            built.push(source);
        }
        let streamed = waiting[0];
        let mut rows = joined.stream(streamed, &filters[streamed], context).await?;
        let mut order = JoinOrder::new(joined, &self.equalities, streamed, built);
        while let Some((join, build)) = order.next()? {
            rows = join.run(build, rows, context).await?;
        }
        Ok(joined.output(rows))
    }
}
