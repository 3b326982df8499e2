//! Makes one result of the workers' tables.
//!
//! Few groups are merged into one table. Many are dealt out to buckets by their keys, in memory or
//! on disk, and the buckets are then merged side by side.

use std::sync::Arc;

use futures::future::{BoxFuture, try_join_all};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, stream};

use super::table::GroupTable;
use super::{AggregateSink, Emit, lock};
use crate::Result;
use crate::pipeline::{BUCKETS, BatchStream, CHUNK_ROWS, Chunk, Pipeline, deal};

/// Beyond this, merging into one table would leave the other cores waiting for long.
const FEW_GROUPS: usize = 64 << 10;

/// Buckets hash every group again, which so few cores cannot make up for.
const FEW_TABLES: usize = 2;

impl AggregateSink {
    /// A row for each group.
    pub(crate) fn finish(self: Arc<Self>, emit: Emit) -> BoxFuture<'static, Result<Pipeline>> {
        async move {
            if self.level == 0 {
                self.add_grand_totals()?;
            }
            let mut tables = self.take_tables();
            tables.sort_by_key(GroupTable::len);
            let to_merge: usize = tables.iter().rev().skip(1).map(GroupTable::len).sum();
            if self.spilled.get().is_none() && to_merge > FEW_GROUPS && tables.len() > FEW_TABLES {
                return self.merge_in_memory(tables, emit).await;
            }
            if self.spilled.get().is_none() {
                *lock(&self.tables[0]) = tables.pop();
                for table in tables {
                    let (states, _reservation) = table.into_states()?;
                    self.with_table(0, |largest| largest.merge_all(states))?;
                }
                tables = self.take_tables();
            }
            let Some(writer) = self.spilled.get() else {
                let Some(table) = tables.pop() else { return Ok(Pipeline::empty()) };
                let (result, reservation) = match emit {
                    Emit::Values => table.into_result()?,
                    Emit::States => table.into_states()?,
                };
                return Ok(Pipeline::of_ready(vec![result], &self.context).holding(reservation));
            };
            tables.into_iter().try_for_each(|table| self.spill(table))?;
            let buckets = writer.finish()?.iter().map(|bucket| bucket.read()).collect();
            Ok(self.merge_buckets(buckets, emit))
        }
        .boxed()
    }

    fn take_tables(&self) -> Vec<GroupTable> {
        self.tables.iter().filter_map(|table| lock(table).take()).collect()
    }

    /// A grand total has its row even if there was no row to add up.
    fn add_grand_totals(&self) -> Result<()> {
        let aggregation = &self.aggregation;
        let no_states = vec![None; aggregation.calls.len()];
        let any_row = Chunk { columns: Vec::new(), rows: 1 };
        if aggregation.key_columns().is_empty() {
            return self.merge(&any_row, &no_states);
        }
        let any_keys = any_row.placed(&[], aggregation.keys.len());
        for set in aggregation.sets.iter().filter(|set| !set.has_key.contains(&true)) {
            self.merge(&aggregation.keys_in(set, any_keys.clone())?, &no_states)?;
        }
        Ok(())
    }

    async fn merge_in_memory(
        self: Arc<Self>,
        tables: Vec<GroupTable>,
        emit: Emit,
    ) -> Result<Pipeline> {
        let split = |table: GroupTable| {
            let aggregation = self.aggregation.clone();
            let level = self.level;
            self.context.spawn(async move {
                let (states, reservation) = table.into_states()?;
                let keys = Vec::from_iter(aggregation.key_columns());
                let mut dealt = Vec::new();
                for states in states.slices(BUCKETS * 4096) {
                    dealt.extend(deal(&states, &keys, level)?);
                }
                Ok((dealt, reservation))
            })
        };
        let mut buckets = vec![Vec::new(); BUCKETS];
        let mut reservations = Vec::new();
        for (dealt, reservation) in try_join_all(tables.into_iter().map(split)).await? {
            dealt.into_iter().for_each(|(bucket, states)| buckets[bucket].push(states));
            reservations.push(reservation);
        }
        let batches = |chunks: Vec<Chunk>| {
            let schema = self.aggregation.state_schema.clone();
            let slices = chunks.into_iter().flat_map(|chunk| chunk.slices(CHUNK_ROWS));
            stream::iter(slices).map(move |states| states.to_batch(&schema)).boxed()
        };
        Ok(self
            .merge_buckets(buckets.into_iter().map(batches).collect(), emit)
            .holding(reservations))
    }

    /// Each bucket is a morsel. One that is too large spills again.
    fn merge_buckets(&self, buckets: Vec<BatchStream>, emit: Emit) -> Pipeline {
        let merge = |mut states: BatchStream| {
            let sink = Self::at_level(&self.aggregation, &self.context, self.level + 1);
            let groups = async move {
                while let Some(batch) = states.try_next().await? {
                    sink.merge_batch(batch)?;
                }
                sink.finish(emit).await
            };
            Ok(groups.map_ok(Pipeline::into_morsel).try_flatten_stream().boxed())
        };
        let morsels: Vec<_> = buckets.into_iter().map(merge).collect();
        Pipeline::new(stream::iter(morsels), self.context.workers())
    }
}
