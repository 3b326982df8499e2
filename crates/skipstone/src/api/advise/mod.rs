//! Which order and which indexes would make some queries read less.

mod choose;
mod report;
mod trial;
mod workload;

use futures::future::BoxFuture;
use skipstone_table::{Fragment, Io};

use crate::{Dataset, Error, ErrorKind, Progress, Result};
pub use report::{Advice, Step};
use workload::Measured;

impl Dataset {
    /// Runs the queries of `script`, which `;` separates, and tries orders and indexes for them on
    /// a sample. The table is not changed, whatever the statements. `progress` hears of the trials.
    pub async fn advise(&self, script: &str, progress: &Progress) -> Result<Advice> {
        advise(self, script, progress).await
    }
}

fn advise<'a>(
    dataset: &'a Dataset,
    script: &'a str,
    progress: &'a Progress,
) -> BoxFuture<'a, Result<Advice>> {
    Box::pin(async move {
        let mut queries = Vec::new();
        for (number, sql) in (1..).zip(skipstone_sql::split(script.trim_start_matches('\u{feff}')))
        {
            let measured = Measured::new(dataset, sql).await;
            queries.push(measured.map_err(|error| error.context(format_args!("query {number}")))?);
        }
        if queries.is_empty() {
            return Err(Error::new(ErrorKind::InvalidInput, "there is no query to advise on"));
        }
        let choices = choose::choose(dataset, &queries, progress).await?;
        let snapshot = dataset.table.snapshot(&Io::default()).await?;
        let has_adopted_files = snapshot.fragments().iter().any(Fragment::is_adopted);
        Ok(Advice::new(dataset, queries, choices, has_adopted_files))
    })
}
