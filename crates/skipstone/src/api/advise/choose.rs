//! Chooses at most one order, and then indexes.

use skipstone_table::FieldPath;

use super::trial::{Sample, Trial};
use super::workload::Measured;
use crate::filter::Server;
use crate::{CompactOptions, Dataset, Progress, Result};

/// Only so many fields are tried as an order, alone and with others, and so many indexes.
const SORTED: usize = 5;
const COMBINED: usize = 3;
const INDEXES: usize = 16;

/// A row that an index finds costs about this many of a run, since it is alone in its page.
const SCATTERED: u64 = 16;

/// The gains of all queries, multiplied, must reach this for a step to be worth taking, and the
/// second for an order to be preferred to a simpler one.
const WORTH: f64 = 2.0;
const BETTER: f64 = 1.5;

#[derive(Debug, Clone)]
pub(super) enum Action {
    Sort(Vec<String>),
    Cluster(Vec<String>),
    Index(Server),
    /// An index that skips no row, but has the values that an aggregate wants.
    Supply(Server),
}

/// What is expected of each query.
#[derive(Clone)]
struct Outlook {
    rows: Vec<u64>,
    /// As `rows`, with the scattered ones weighed.
    costs: Vec<u64>,
}

impl Outlook {
    fn new(rows: Vec<u64>) -> Self {
        Self { costs: rows.clone(), rows }
    }

    /// With an index under which the queries that it `serves` read `rows`. It is passed over
    /// where it would cost more.
    fn with_index(&self, rows: &[u64], serves: impl Fn(usize) -> bool) -> Self {
        let mut next = self.clone();
        for (nth, &rows) in rows.iter().enumerate() {
            if serves(nth) && rows * SCATTERED < self.costs[nth] {
                (next.rows[nth], next.costs[nth]) = (rows, rows * SCATTERED);
            }
        }
        next
    }
}

struct Chooser<'a> {
    dataset: &'a Dataset,
    queries: &'a [Measured],
}

/// The steps in order, each with the rows that each query would read after it.
pub(super) async fn choose(
    dataset: &Dataset,
    queries: &[Measured],
    progress: &Progress,
) -> Result<Vec<(Action, Vec<u64>)>> {
    let mut steps = choose_for_filters(dataset, queries, progress).await?;
    let now = Vec::from_iter(queries.iter().map(|query| query.rows_read));
    let rows = steps.last().map_or(now, |(_, rows)| rows.clone());
    for supplier in queries.iter().flat_map(|query| &query.suppliers) {
        let is_it = |(action, _): &(Action, _)| matches!(action, Action::Index(index) | Action::Supply(index) if index == supplier);
        if !steps.iter().any(is_it) {
            steps.push((Action::Supply(supplier.clone()), rows.clone()));
        }
    }
    Ok(steps)
}

async fn choose_for_filters(
    dataset: &Dataset,
    queries: &[Measured],
    progress: &Progress,
) -> Result<Vec<(Action, Vec<u64>)>> {
    let chooser = Chooser { dataset, queries };
    let mut steps = Vec::new();
    if dataset.table.rows() == 0 || queries.iter().all(|query| query.columns.is_empty()) {
        return Ok(steps);
    }
    let sample = Sample::new(dataset, queries).await?;
    let orders = chooser.orders();
    let mut trial = sample.trial(&CompactOptions::default()).await?;
    let indexes = chooser.indexes(&trial).await?;
    let trials = (orders.len() + indexes.len() + 1) as u64;
    let mut done = 0..;
    let mut tick = || progress.report(done.next().unwrap_or(0), trials);
    let mut now = Outlook::new(queries.iter().map(|query| query.rows_read).collect());

    // An order must beat what indexes could do without it.
    let mut found = Vec::new();
    for index in indexes {
        tick();
        let rows = with_index(&mut trial, &index).await;
        trial.drop_index(&index).await;
        found.extend(rows.map(|rows| (index, rows)));
    }
    let indexed = |outlook: &Outlook| {
        found.iter().fold(outlook.clone(), |all, (index, rows)| chooser.adding(&all, index, rows))
    };
    let mut best = None;
    let mut bar = WORTH.ln();
    for action in orders {
        tick();
        let ordered = sample.trial(&action.options()).await?;
        let outlook = Outlook::new(ordered.estimates().await);
        let gain = chooser.gain(&indexed(&now), &indexed(&outlook));
        if gain >= bar {
            (best, bar) = (Some((action, ordered, outlook)), gain + BETTER.ln());
        }
    }
    if let Some((action, ordered, outlook)) = best {
        steps.push((action, outlook.rows.clone()));
        (trial, now) = (ordered, outlook);
    }

    let promise =
        |(index, rows): &(Server, Vec<u64>)| chooser.gain(&now, &chooser.adding(&now, index, rows));
    found.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
    for (index, _) in &found {
        let rows = with_index(&mut trial, index).await.unwrap_or_default();
        let next = chooser.adding(&now, index, &rows);
        if chooser.gain(&now, &next) >= WORTH.ln() {
            steps.push((Action::Index(index.clone()), next.rows.clone()));
            now = next;
        } else {
            trial.drop_index(index).await;
        }
    }
    progress.report(trials, trials);
    Ok(steps)
}

/// The rows that each query would read, if `index` can be built.
async fn with_index(trial: &mut Trial<'_>, index: &Server) -> Option<Vec<u64>> {
    trial.add_index(index).await.then_some(())?;
    Some(trial.estimates().await)
}

impl Action {
    fn options(&self) -> CompactOptions {
        let mut options = CompactOptions::default();
        match self {
            Self::Sort(columns) => options.sort_by = columns.clone(),
            Self::Cluster(columns) => options.cluster_by = columns.clone(),
            Self::Index(_) | Self::Supply(_) => {}
        }
        options
    }
}

impl Chooser<'_> {
    fn name(&self, field: &FieldPath) -> String {
        field.name(self.dataset.table.schema())
    }

    /// The logarithm of the product of the queries' gains. Each costs a zone at least, so tiny numbers weigh little.
    fn gain(&self, before: &Outlook, after: &Outlook) -> f64 {
        let cost = |cost: &u64| ((cost + u64::from(self.dataset.table.zone_rows())) as f64).ln();
        let [before, after] = [before, after].map(|one| one.costs.iter().map(cost).sum::<f64>());
        before - after
    }

    fn adding(&self, outlook: &Outlook, index: &Server, rows: &[u64]) -> Outlook {
        outlook.with_index(rows, |nth| self.queries[nth].indexes.contains(index))
    }

    /// What `of` lists for the queries, that which the most of them have first.
    fn commonest<T: PartialEq + Clone>(&self, of: fn(&Measured) -> &Vec<T>) -> Vec<T> {
        let mut all = Vec::<T>::new();
        for item in self.queries.iter().flat_map(of) {
            if !all.contains(item) {
                all.push(item.clone());
            }
        }
        all.sort_by_cached_key(|item| {
            self.queries.iter().filter(|query| !of(query).contains(item)).count()
        });
        all
    }

    /// The simpler ones first.
    fn orders(&self) -> Vec<Action> {
        // Only its source can sort such a table.
        if self.dataset.source().is_some() {
            return Vec::new();
        }
        let names =
            self.commonest(|query| &query.fields).into_iter().map(|field| self.name(&field));
        // The command could not be given a name with a comma.
        let names: Vec<_> = names.filter(|name| !name.contains(',')).take(SORTED).collect();
        let few = &names[..names.len().min(COMBINED)];
        let pairs = || {
            let pairs =
                few.iter().flat_map(|a| few.iter().map(move |b| vec![a.clone(), b.clone()]));
            pairs.filter(|pair| pair[0] != pair[1])
        };
        (names.iter().map(|name| Action::Sort(vec![name.clone()])))
            .chain(pairs().map(Action::Sort))
            .chain(pairs().filter(|pair| pair[0] < pair[1]).map(Action::Cluster))
            .chain((few.len() > 2).then(|| Action::Cluster(few.to_vec())))
            .collect()
    }

    /// Those that are worth a trial.
    async fn indexes(&self, trial: &Trial<'_>) -> Result<Vec<Server>> {
        let present = self.dataset.list_indices().await?;
        let mut indexes = Vec::new();
        for index in self.commonest(|query| &query.indexes) {
            let is_present =
                present.iter().any(|it| it.keys == index.keys && it.kind == index.kind.name());
            if !is_present
                && indexes.len() < INDEXES
                && index.kind.is_advisable(trial.distinct(&index.keys).await)
            {
                indexes.push(index);
            }
        }
        Ok(indexes)
    }
}
