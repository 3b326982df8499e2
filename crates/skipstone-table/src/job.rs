//! Writes that are spread over processes, and committed once.
//!
//! A driver makes jobs, workers run them, and the driver commits what comes back. Files are known
//! only through the result that names them, so a job that runs twice adds nothing twice.

use std::num::NonZeroU32;

use arrow::datatypes::SchemaRef;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use crate::adopt::{self, Found};
use crate::commit::{Action, Change, Member, Operation};
use crate::harvest::{self, Harvest};
use crate::manifest::check::{Body, Verdict};
use crate::manifest::{envelope, hint};
use crate::source::SourcePlace;
use crate::write::{self, Rows};
use crate::{
    AdoptOptions, At, Committed, Error, ErrorKind, IndexOptions, Io, Progress, Result, SchemaMode,
    Store, Table, WriteOptions, evolve, indexes,
};

/// One worker's share of a change: what to do and, once it has run, the files that it wrote.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// The number and commit id of the version that the change is to.
    base: Option<(u64, String)>,
    change: Change,
    work: Work,
}

#[derive(Clone, Serialize, Deserialize)]
enum Work {
    Write {
        file_rows: Option<NonZeroU32>,
        schema_mode: SchemaMode,
    },
    /// A [`Transaction`](crate::Transaction) has done it.
    Fill,
    Adopt {
        files: Vec<Found>,
    },
    Index {
        places: Vec<usize>,
    },
}

impl Body for Job {
    fn check(&self) -> Verdict {
        self.change.check_paths()
    }
}

/// Cuts `items` into at most `count` runs of about the same weight.
pub fn even_shares<T>(items: Vec<T>, count: usize, weight: impl Fn(&T) -> u64) -> Vec<Vec<T>> {
    let total: u128 = items.iter().map(|item| u128::from(weight(item).max(1))).sum();
    let mut shares = Vec::<Vec<T>>::new();
    let mut before = 0;
    let mut last = None;
    for item in items {
        let weight = u128::from(weight(&item).max(1));
        let share = Some((before + weight / 2) * count as u128 / total);
        match shares.last_mut().filter(|_| share == last) {
            Some(items) => items.push(item),
            None => shares.push(vec![item]),
        }
        (before, last) = (before + weight, share);
    }
    shares
}

impl Job {
    fn each(
        base: Option<&Table>,
        change: &Change,
        works: impl IntoIterator<Item = Work>,
    ) -> Vec<Self> {
        let job = |work| Self {
            base: base.map(|table| (table.version(), table.commit_id().into())),
            change: Change {
                defers_indexes: change.defers_indexes,
                options: change.options.clone(),
                source_table: change.source_table.clone(),
                actions: change.new_indexes().into_iter().map(Action::CreateIndex).collect(),
                fan_out: change.fan_out,
                ..Change::new(change.operation, change.columns.clone(), change.zone_rows)
            },
            work,
        };
        works.into_iter().map(job).collect()
    }

    /// The job that each worker of a write runs on its own rows, which must fit `schema`.
    pub async fn write(store: &Store, options: &WriteOptions, schema: &SchemaRef) -> Result<Self> {
        let start = write::Start::on(Table::open_if_exists(store).await?, store, options).await?;
        let work =
            Work::Write { file_rows: options.max_rows_per_file, schema_mode: options.schema_mode };
        Ok(Self::each(start.base.as_ref(), &start.change(schema, options)?, [work]).remove(0))
    }

    /// For a `change` to `base` that has written column files.
    pub(crate) fn filled(base: &Table, change: Change) -> Self {
        Self { base: Some((base.version(), base.commit_id().into())), change, work: Work::Fill }
    }

    /// Moves its column files to `change`, which must give `base` the same columns.
    pub(crate) fn hand_over(self, base: &Table, change: &mut Change) -> Result<()> {
        change.written.extend(self.change.written);
        let is_on_base = self.base.is_some_and(|(_, commit_id)| commit_id == base.commit_id());
        if !is_on_base || self.change.columns != change.columns {
            return Err(Error::input("the workers have not all made the same columns"));
        }
        let files = self.change.actions.into_iter().filter(|it| matches!(it, Action::Attach(..)));
        change.actions.extend(files);
        Ok(())
    }

    /// Up to `count` jobs that adopt `sources`, and notes. There is none if nothing is to be done.
    pub async fn adopt(
        store: &Store,
        sources: &[SourcePlace],
        options: &AdoptOptions,
        count: usize,
    ) -> Result<(Vec<Self>, Vec<String>)> {
        let start = Box::pin(adopt::Start::adopt(store, sources, options, &Io::default())).await?;
        let Some(mut change) = start.change else { return Ok((Vec::new(), start.report.notes)) };
        change.defers_indexes = options.defer_indexes;
        change.options = options.commit.clone();
        let mut shares = even_shares(start.found, count, |file| file.record.size);
        shares.resize_with(shares.len().max(1), Vec::new);
        let works = shares.into_iter().map(|files| Work::Adopt { files });
        let mut jobs = Self::each(start.base.as_ref(), &change, works);
        // What the change does beside adding files is done once.
        jobs[0].change = change;
        Ok((jobs, start.report.notes))
    }

    /// Up to `count` jobs that build an index on the latest version. There is none for the zone
    /// map of a field, which every table has.
    pub async fn index(
        store: &Store,
        keys: &[String],
        kind: &str,
        options: &IndexOptions,
        count: usize,
    ) -> Result<Vec<Self>> {
        let table = Table::open(store).await?.with_source_changes().await?.caught_up().await?;
        let Some(change) = indexes::begin(&table, keys, kind, options)? else {
            return Ok(Vec::new());
        };
        let snapshot = table.snapshot(&Io::default()).await?;
        hint::require_conditions(store).await?;
        let mut shares = even_shares((0..snapshot.fragments().len()).collect(), count, |&place| {
            snapshot.rows_of(&[place])
        });
        shares.resize_with(shares.len().max(1), Vec::new);
        Ok(Self::each(
            Some(&table),
            &change,
            shares.into_iter().map(|places| Work::Index { places }),
        ))
    }

    /// The job, to be sent to another process.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        envelope::seal(self)
    }

    /// What [`Self::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        envelope::open("a job", bytes)
    }

    async fn base(&self, store: &Store) -> Result<Option<Table>> {
        let Some((version, commit_id)) = &self.base else { return Ok(None) };
        let table = Table::open_at(store, &At::Version(*version)).await?;
        let other = || {
            Error::new(
                ErrorKind::Conflict,
                format_args!("conflict: `{}` is not the table that the job began on", store.uri()),
            )
        };
        (table.commit_id() == commit_id).then_some(Some(table)).ok_or_else(other)
    }

    /// What it does about columns that the table lacks.
    pub fn schema_mode(&self) -> SchemaMode {
        match self.work {
            Work::Write { schema_mode, .. } => schema_mode,
            _ => SchemaMode::Keep,
        }
    }

    /// The table whose columns its rows must fit, if it appends to one.
    pub async fn target(&self, store: &Store) -> Result<Option<Table>> {
        let appends = self.change.operation == Operation::Append;
        Ok(self.base(store).await?.filter(|_| appends))
    }

    /// Does the work, on `rows` if it is a write. After an error it leaves no file.
    pub fn run<'a>(
        mut self,
        store: &'a Store,
        rows: Option<(SchemaRef, Rows)>,
    ) -> BoxFuture<'a, Result<Self>> {
        Box::pin(async move {
            let done = self.work(store, rows).await;
            if done.is_err() {
                self.discard(store).await;
            }
            done.map(|()| self)
        })
    }

    async fn work(&mut self, store: &Store, rows: Option<(SchemaRef, Rows)>) -> Result<()> {
        let base = self.base(store).await?;
        let change = &mut self.change;
        match (self.work.clone(), rows, &base) {
            (Work::Write { file_rows, .. }, Some((schema, rows)), _) => {
                write::add_fragments(store, change, &schema, rows, file_rows).await?
            }
            (Work::Adopt { files }, None, _) => {
                let progress = &Progress::default();
                adopt::add_files(store, change, None, files, progress, &Io::default()).await?;
            }
            (Work::Index { places }, None, Some(table)) => {
                indexes::build_new(table, change, &places, &Progress::default()).await?
            }
            _ => return Err(Error::internal("only a write takes rows")),
        }
        match base.filter(|_| !change.defers_indexes) {
            Some(table) => indexes::cover_new_fragments(&table, change, false).await,
            None => Ok(()),
        }
    }

    /// Removes the files of a job that will not be committed.
    pub async fn discard(&self, store: &Store) {
        store.uploads.aborted().await;
        store.discard(&self.change.written).await;
    }

    /// Commits this job and the `later` ones of the same change, whose rows come in that order.
    pub fn commit(mut self, later: Vec<Self>, store: &Store) -> BoxFuture<'_, Result<Committed>> {
        Box::pin(async move {
            later.into_iter().for_each(|job| self.absorb(job.change));
            let base = match self.base(store).await {
                Ok(base) => base,
                Err(error) => return self.change.commit(Err(error), store, None).await,
            };
            let mut change = self.change;
            let prepared = match self.work {
                Work::Write { .. } => {
                    let kept = base.as_ref().filter(|_| change.operation == Operation::Append);
                    let harvested = harvest::if_waiting(store, &mut change, kept, 1).await;
                    harvested.and(widen(kept, &mut change).await)
                }
                Work::Adopt { .. } => match Harvest::new(store, &mut change).merge_own().await {
                    Ok(merged) => {
                        store.discard(&merged).await;
                        let is_kept = change.operation != Operation::Overwrite;
                        widen(base.as_ref().filter(|_| is_kept), &mut change).await
                    }
                    Err(error) => Err(error),
                },
                Work::Index { .. } | Work::Fill => Ok(()),
            };
            // The workers have indexed their own fragments.
            Change { defers_indexes: true, ..change }.commit(prepared, store, base).await
        })
    }

    fn absorb(&mut self, theirs: Change) {
        let ours = &mut self.change;
        for mut action in theirs.actions {
            let Action::AddSegment { members, .. } = &mut action else { continue };
            for member in members {
                if let Member::New(nth) = member {
                    *nth += ours.fragments.len();
                }
            }
            ours.push(action);
        }
        ours.fragments.extend(theirs.fragments);
        ours.written.extend(theirs.written);
    }
}

/// Does for the rows that a table has `kept` what the wider columns of `change` need.
async fn widen(kept: Option<&Table>, change: &mut Change) -> Result<()> {
    let Some(table) = kept else { return Ok(()) };
    evolve::require_fit(table, change).await?;
    evolve::carry_indexes_over(table, change).await.map(drop)
}
