//! Changes to columns, made without writing a statement.

use std::collections::BTreeMap;

use arrow::datatypes::{DataType, Field};
use futures::future::BoxFuture;
use skipstone_sql::Stack;
use skipstone_table::{ColumnChange, Job};

use crate::change::columns::{Alteration, ColumnPlan};
use crate::scan::ScanOptions;
use crate::{ColumnValues, Dataset, FillOptions, Pairs, Result};

/// A change to one column or struct field. What is not given stays.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ColumnAlteration {
    /// A column, or a struct's field as `parent.field`.
    pub path: String,
    /// Its new name.
    pub name: Option<String>,
    /// Its new type. Only a change that is no widening writes the column again. An extension type,
    /// such as JSON, needs its keys in `metadata` too.
    pub data_type: Option<DataType>,
    /// Whether it may hold NULL.
    pub nullable: Option<bool>,
    /// Changes to its metadata.
    pub metadata: Option<Pairs>,
}

impl ColumnAlteration {
    /// One that changes nothing yet.
    pub fn new(path: &str) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    async fn apply(&self, alteration: &mut Alteration<'_>) -> Result<()> {
        let (path, old) = alteration.find(&self.path)?;
        let mut new = old.clone();
        let mut metadata: BTreeMap<_, _> =
            old.metadata().iter().map(|(k, v)| (k.clone(), v.clone())).collect();
        if let Some(data_type) = &self.data_type {
            metadata.retain(|key, _| !key.starts_with("ARROW:extension:"));
            if data_type != old.data_type() {
                // These describe the values of the old type.
                metadata.retain(|key, _| !key.starts_with("skipstone."));
            }
            new.set_data_type(data_type.clone());
        }
        self.metadata.iter().for_each(|pairs| pairs.apply(&mut metadata));
        new.set_metadata(std::collections::HashMap::from_iter(metadata));
        new.set_nullable(self.nullable.unwrap_or(old.is_nullable()));
        if new != old {
            alteration.retype(&path, new).await?;
        }
        self.name.iter().try_for_each(|name| alteration.rename(&self.path, name))
    }
}

/// Each of these makes one commit, and moves to the new version. Row addresses and indexes stay.
impl Dataset {
    /// Adds columns that are NULL in the rows that the table has. No data is written.
    pub async fn add_columns(&mut self, fields: impl IntoIterator<Item = Field>) -> Result<()> {
        let fields = Vec::from_iter(fields);
        self.alter_at_once(&|alteration| {
            fields.iter().try_for_each(|field| alteration.apply(ColumnChange::Add(field.clone())))
        })
        .await
    }

    /// Adds columns, each with a name and the SQL of its values.
    pub async fn add_computed_columns(&mut self, columns: &[(&str, &str)]) -> Result<()> {
        self.fill_columns(ColumnValues::sql(columns), &FillOptions::default()).await
    }

    /// Adds columns that have `values`, or replaces the values of some. Only they are written.
    pub async fn fill_columns(
        &mut self,
        values: ColumnValues,
        options: &FillOptions,
    ) -> Result<()> {
        let mut commit = self.table.commit_options().clone();
        if values.are_by_position() {
            commit.conflict_retries = 0;
        }
        let values = &values;
        let mut dataset = self.with_commit_options(commit);
        dataset
            .commit(|dataset| {
                Box::pin(async move {
                    let plan = dataset.plan_fill(values, options).await?;
                    Ok((plan.execute(options.workers.clone()).await?, ()))
                })
            })
            .await?;
        *self = dataset;
        Ok(())
    }

    async fn plan_fill(&self, values: &ColumnValues, options: &FillOptions) -> Result<ColumnPlan> {
        self.table.require_own_rows()?;
        let scan = ScanOptions {
            now: options.now.map(Into::into),
            memory_limit: options.memory_limit,
            progress: options.progress.clone(),
            ..Default::default()
        };
        let mut planner = self.session(scan).planner();
        planner.stack = Stack::for_all(values.texts());
        let plan = async { values.plan(Alteration::new(&planner, &self.table)?, options).await };
        planner.stack.run(plan).await
    }

    /// Changes names, types, nullability and metadata, one after another.
    pub async fn alter_columns(&mut self, alterations: &[ColumnAlteration]) -> Result<()> {
        self.alter(&|mut alteration| {
            let alterations = alterations.to_vec();
            Box::pin(async move {
                for one in alterations {
                    one.apply(&mut alteration).await?;
                }
                alteration.finish()
            })
        })
        .await
    }

    /// Drops columns, which writes no data, or struct fields. A name can return as a new column.
    pub async fn drop_columns(&mut self, names: &[impl AsRef<str>]) -> Result<()> {
        let names = Vec::from_iter(names.iter().map(AsRef::as_ref));
        self.alter_at_once(&|alteration| names.iter().try_for_each(|name| alteration.drop(name)))
            .await
    }

    /// Gives the column of each first name the second, one after another. No data is written.
    pub async fn rename_columns(&mut self, names: &[(&str, &str)]) -> Result<()> {
        self.alter_at_once(&|alteration| {
            names.iter().try_for_each(|(old, new)| alteration.rename(old, new))
        })
        .await
    }

    /// Changes the metadata of the schema.
    pub async fn update_schema_metadata(&mut self, pairs: Pairs) -> Result<()> {
        self.alter_at_once(&|alteration| alteration.apply(ColumnChange::SetMetadata(pairs.clone())))
            .await
    }

    async fn alter_at_once(
        &mut self,
        changes: &(dyn Fn(&mut Alteration) -> Result<()> + Sync),
    ) -> Result<()> {
        self.alter(&|mut alteration| {
            let plan = changes(&mut alteration).and_then(|()| alteration.finish());
            Box::pin(async { plan })
        })
        .await
    }

    async fn alter(&mut self, plan: &PlanAlteration<'_>) -> Result<()> {
        self.commit(|dataset| {
            Box::pin(async move {
                let planner = dataset.session(ScanOptions::default()).planner();
                let plan = plan(Alteration::new(&planner, &dataset.table)?).await?;
                Ok((plan.execute(None).await?, ()))
            })
        })
        .await
    }
}

type PlanAlteration<'f> =
    dyn for<'a> Fn(Alteration<'a>) -> BoxFuture<'a, Result<ColumnPlan>> + Sync + 'f;

/// A worker's share of [`Dataset::fill_columns`]: the fragments at `places`.
pub async fn fill_part(
    dataset: &Dataset,
    values: ColumnValues,
    options: &FillOptions,
    places: Vec<usize>,
) -> Result<Job> {
    dataset.plan_fill(&values, options).await?.execute_part(places).await
}
