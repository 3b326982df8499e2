//! Deals rows out to spill files by the hashes of their keys.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr_common::utils::evaluate_expressions_to_arrays;
use futures::{StreamExt, TryStreamExt, stream};
use skipstone_index::batches::gather;

use crate::expr::ExprRef;
use crate::memory::{Spilled, limit_of};

/// Each level of splitting takes its own bits of the hash.
const BITS: u32 = 5;
pub(super) const BUCKETS: usize = 1 << BITS;

/// Not the seed by which DataFusion has already partitioned the rows.
const SEED: u64 = 0x5eed;

/// Odd, so that multiplying by it carries every bit of a hash into the high ones.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Input is dealt in rounds of at most this size, so that a bucket's batches are not tiny.
const ROUND_BYTES: usize = 4 << 20;

pub(super) async fn split(
    rows: SendableRecordBatchStream,
    keys: Vec<ExprRef>,
    level: u32,
    context: Arc<TaskContext>,
) -> Result<Vec<Spilled>> {
    let schema = rows.schema();
    let round_bytes = ROUND_BYTES.min(limit_of(&context) / 16);
    let rounds = stream::try_unfold(rows.fuse(), move |mut rows| async move {
        let mut counter = RecordBatchMemoryCounter::new();
        let mut round = Vec::new();
        while counter.memory_usage() <= round_bytes
            && let Some(batch) = rows.try_next().await?
        {
            counter.count_batch(&batch);
            round.push(batch);
        }
        Result::<_>::Ok((!round.is_empty()).then_some((round, rows)))
    });
    let dealt = rounds
        .map(move |round| Result::<_>::Ok(stream::iter(deal(&round?, &keys, level)?).map(Ok)));
    Spilled::write(BUCKETS, schema, dealt.try_flatten().boxed(), &context).await
}

/// The rows of `batches` again, in batches that each come with their bucket.
fn deal(
    batches: &[RecordBatch],
    keys: &[ExprRef],
    level: u32,
) -> Result<Vec<(usize, RecordBatch)>> {
    let mut members = vec![Vec::new(); BUCKETS];
    for (nth, batch) in batches.iter().enumerate() {
        let mut hashes = vec![0; batch.num_rows()];
        let keys = evaluate_expressions_to_arrays(keys, batch)?;
        create_hashes(&keys, &RandomState::with_seed(SEED), &mut hashes)?;
        for (row, hash) in hashes.into_iter().enumerate() {
            let bucket = hash.wrapping_mul(MIXER) << (BITS * level) >> (u64::BITS - BITS);
            members[bucket as usize].push((nth, row));
        }
    }
    let batches = Vec::from_iter(batches);
    let mut dealt = Vec::new();
    for (bucket, rows) in members.iter().enumerate() {
        dealt.extend(gather(&batches, rows).into_iter().map(|batch| (bucket, batch)));
    }
    Ok(dealt)
}
