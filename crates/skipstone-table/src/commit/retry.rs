//! Running a change again on the latest version, after a conflict.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::turn::{Claim, Turn};
use crate::{Error, ErrorKind, Result, Table};

const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

/// Runs `attempt` on `table`, and after each conflict on the latest version, as far as the table's
/// commit options allow.
pub async fn retrying<T, F: Future<Output = Result<T>>>(
    table: &Table,
    mut attempt: impl FnMut(Table) -> F,
) -> Result<T> {
    let start = Instant::now();
    match attempt(table.clone()).await {
        Err(error) if error.kind() == ErrorKind::Conflict => {
            Box::pin(retry(table, Claim::new(start.elapsed(), false), error, attempt)).await
        }
        outcome => outcome,
    }
}

/// As [`retrying`], once a first attempt has ended in `conflict`.
pub(crate) async fn retry<T, F: Future<Output = Result<T>>>(
    table: &Table,
    claim: Claim,
    conflict: Error,
    mut attempt: impl FnMut(Table) -> F,
) -> Result<T> {
    let options = table.commit_options();
    if options.is_by_address || options.conflict_retries == 0 || continued(table).await.is_none() {
        return Err(conflict);
    }
    let start = Instant::now();
    let turn = Turn::take(&table.store, claim).await.map(Arc::new);
    let mut outcome = Err(conflict);
    for nth in 0..options.conflict_retries {
        let is_conflict = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Conflict);
        if !is_conflict || options.retry_timeout.is_some_and(|most| start.elapsed() >= most) {
            break;
        }
        if let Some(turn) = turn.as_ref().filter(|_| nth > 0) {
            turn.renew(claim).await;
        }
        // Commits that were under way when the turn was taken land meanwhile.
        let backoff = Duration::from_millis(2 << nth.min(10)).min(LONGEST_BACKOFF);
        tokio::time::sleep(backoff.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        let Some(mut latest) = continued(table).await else { break };
        latest.commit_options = table.commit_options.clone();
        latest.turn = turn.as_ref().map(Arc::downgrade).unwrap_or_default();
        outcome = attempt(latest).await;
    }
    if let Some(turn) = turn {
        turn.release().await;
    }
    outcome
}

/// The latest version, if a change to `table` means the same there. It does not after an overwrite
/// or a restore, in a table that was made again, or once a name stands for another column.
async fn continued(table: &Table) -> Option<Table> {
    let latest = Table::open(&table.store).await.ok()?;
    let ours = &table.manifest;
    let theirs = &latest.manifest;
    let is_continued = theirs.epoch == ours.epoch
        && theirs.version >= ours.version
        && !theirs.columns.reuses_a_name_of(&ours.columns);
    is_continued.then_some(latest)
}
