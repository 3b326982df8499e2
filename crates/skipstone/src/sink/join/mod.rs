//! The hash join: one side is built into a table, which the chunks of the other then probe.
//!
//! A join with no keys has every row under one key, and so is a nested loop.

mod build;
mod grace;
mod probe;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use crate::Result;
use crate::expr::TableExpr;
use crate::pipeline::{Context, Pipeline};
pub(crate) use build::{Build, BuildSide};

/// Columns are numbered as in `schema`, which has those of both sides. A chunk of the probe side or
/// of the result has all of them, and some are absent.
#[derive(Debug, Clone)]
pub(crate) struct HashJoin {
    /// Any column may be NULL.
    pub(crate) schema: SchemaRef,
    pub(crate) build: Side,
    pub(crate) probe: Side,
    /// For each key, whether NULL equals NULL.
    pub(crate) nulls_match: Vec<bool>,
    /// What a pair of rows with equal keys must also pass.
    pub(crate) conditions: Vec<TableExpr>,
    /// Whether each pair that matches is a row of the result.
    pub(crate) gives_pairs: bool,
    /// For each column, whether the result has it.
    pub(crate) is_output: Vec<bool>,
}

#[derive(Debug, Clone)]
pub(crate) struct Side {
    pub(crate) columns: Vec<usize>,
    pub(crate) keys: Vec<usize>,
    pub(crate) keep: Keep,
}

/// Which of a side's rows are in the result by themselves, with NULL for the other side.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keep {
    None,
    Matched,
    Unmatched,
}

impl Keep {
    fn wants(self, is_matched: bool) -> bool {
        self == if is_matched { Self::Matched } else { Self::Unmatched }
    }
}

impl Side {
    /// Where its keys are among its own columns.
    fn own_keys(&self) -> Vec<usize> {
        let place = |key| self.columns.iter().position(|column| column == key);
        self.keys.iter().filter_map(place).collect()
    }
}

impl HashJoin {
    pub(crate) async fn run(
        self,
        build: Build,
        probe: Pipeline,
        context: &Arc<Context>,
    ) -> Result<Pipeline> {
        match build {
            Build::Memory(build) => probe::run(Arc::new(self), build, probe, context),
            Build::Outside(build) => grace::run(self, build, probe, context).await,
        }
    }

    fn schema_of(&self, side: &Side) -> Result<SchemaRef> {
        Ok(Arc::new(self.schema.project(&side.columns)?))
    }

    fn width(&self) -> usize {
        self.schema.fields().len()
    }
}
