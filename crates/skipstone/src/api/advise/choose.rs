//! Chooses at most one order, and then indexes.

use skipstone_table::FieldPath;

use super::trial::{Sample, Trial};
use super::workload::{Index, Measured};
use crate::{CompactOptions, Dataset, Progress, Result};

/// Only so many fields are tried as an order, alone and with others, and so many indexes.
const SORTED: usize = 5;
const COMBINED: usize = 3;
const INDEXES: usize = 12;

/// A row that an index finds costs about this many of a run, since it is alone in its page.
const SCATTERED: u64 = 16;

/// With more values than this, a btree serves better than a bitmap.
const FEW_VALUES: usize = 1024;

/// The gains of all queries, multiplied, must reach this for a step to be worth taking, and the
/// second for an order to be preferred to a simpler one.
const WORTH: f64 = 2.0;
const BETTER: f64 = 1.5;

#[derive(Debug, Clone)]
pub(super) enum Action {
    Sort(Vec<String>),
    Cluster(Vec<String>),
    Index(String, &'static str),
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
    let chooser = Chooser { dataset, queries };
    let mut steps = Vec::new();
    if dataset.table.rows() == 0 || queries.iter().all(|query| query.columns.is_empty()) {
        return Ok(steps);
    }
    let sample = Sample::new(dataset, queries).await?;
    let orders = chooser.orders();
    let indexes = chooser.indexes(&sample).await?;
    let trials = (orders.len() + indexes.len() + 1) as u64;
    let mut done = 0..;
    let mut tick = || progress.report(done.next().unwrap_or(0), trials);
    let mut now = Outlook::new(queries.iter().map(|query| query.rows_read).collect());

    // An order must beat what indexes could do without it.
    let mut trial = sample.trial(&CompactOptions::default()).await?;
    let mut found = Vec::new();
    for index in indexes {
        tick();
        let rows = chooser.with_index(&mut trial, &index).await?;
        let name = chooser.name(&index.0);
        trial.drop_index(&name, index.1).await?;
        found.push((index, rows));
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
        |(index, rows): &(Index, Vec<u64>)| chooser.gain(&now, &chooser.adding(&now, index, rows));
    found.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
    for (index, _) in &found {
        let name = chooser.name(&index.0);
        let next = chooser.adding(&now, index, &chooser.with_index(&mut trial, index).await?);
        if chooser.gain(&now, &next) >= WORTH.ln() {
            steps.push((Action::Index(name, index.1), next.rows.clone()));
            now = next;
        } else {
            trial.drop_index(&name, index.1).await?;
        }
    }
    progress.report(trials, trials);
    Ok(steps)
}

impl Action {
    fn options(&self) -> CompactOptions {
        let mut options = CompactOptions::default();
        match self {
            Self::Sort(columns) => options.sort_by = columns.clone(),
            Self::Cluster(columns) => options.cluster_by = columns.clone(),
            Self::Index(..) => {}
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

    fn adding(&self, outlook: &Outlook, index: &Index, rows: &[u64]) -> Outlook {
        outlook.with_index(rows, |nth| self.queries[nth].indexes.contains(index))
    }

    async fn with_index(&self, trial: &mut Trial<'_>, (field, kind): &Index) -> Result<Vec<u64>> {
        trial.add_index(&self.name(field), kind).await?;
        Ok(trial.estimates().await)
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

    /// A bloom filter is never tried: it is smaller than a btree, and reads more.
    async fn indexes(&self, sample: &Sample<'_>) -> Result<Vec<Index>> {
        let snapshot = self.dataset.table.snapshot(&Default::default()).await?;
        let mut indexes = Vec::new();
        for (field, kind) in self.commonest(|query| &query.indexes) {
            let is_present = (snapshot.secondaries().iter())
                .any(|index| index.field == field && index.kind.name() == kind);
            let suits = match kind {
                _ if is_present || indexes.len() == INDEXES => false,
                "bitmap" => sample.distinct(&field)? <= FEW_VALUES,
                "btree" => sample.distinct(&field)? > FEW_VALUES,
                _ => kind != "bloom",
            };
            indexes.extend(suits.then_some((field, kind)));
        }
        Ok(indexes)
    }
}
