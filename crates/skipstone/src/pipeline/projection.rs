//! The step that chooses columns, and computes new ones.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::datatypes::DataType;

use super::chunk::MOST_FLAT_BYTES;
use super::{Chunk, Pipeline};
use crate::Result;
use crate::expr::{TableExpr, describe};

/// How many rows are tried before it is known how large their results are.
const FIRST_ROWS: usize = 512;

#[derive(Debug)]
pub(crate) enum Output {
    Column(usize),
    Computed(TableExpr),
}

#[derive(Debug)]
pub(crate) struct Projection {
    pub(crate) outputs: Vec<Output>,
}

impl Projection {
    pub(crate) fn run(self: Arc<Self>, rows: Pipeline) -> Pipeline {
        let is_unbounded = |output: &Output| match output {
            Output::Column(_) => false,
            Output::Computed(expr) => {
                expr.data_type().is_ok_and(|of| !of.is_primitive() && of != DataType::Boolean)
            }
        };
        let unbounded: Vec<_> = self.outputs.iter().map(is_unbounded).collect();
        if !unbounded.contains(&true) {
            return rows.map(move |chunk| self.apply(&chunk));
        }
        // Texts and lists may be far larger than their inputs, so the rows so far set the pace.
        let pace = Arc::new(AtomicUsize::new(FIRST_ROWS));
        let unbounded = Arc::new(Vec::from_iter((0..unbounded.len()).filter(|&it| unbounded[it])));
        rows.sliced(usize::MAX).flat_map(move |chunk| {
            let projection = self.clone();
            let pace = pace.clone();
            let unbounded = unbounded.clone();
            let mut done = 0;
            Ok(std::iter::from_fn(move || {
                let planned = pace.load(Relaxed);
                let rows = Some(planned.min(chunk.rows - done)).filter(|&rows| rows > 0)?;
                done += rows;
                Some(projection.apply(&chunk.slice(done - rows, rows)).inspect(|result| {
                    let fitting = MOST_FLAT_BYTES / result.pick(&unbounded).row_bytes().max(1);
                    pace.store(fitting.clamp(1, planned.max(8 * rows)), Relaxed);
                }))
            }))
        })
    }

    fn apply(&self, chunk: &Chunk) -> Result<Chunk> {
        let column = |output: &Output| match output {
            Output::Column(column) => Ok(chunk.columns[*column].clone()),
            Output::Computed(expr) => chunk.evaluate(expr),
        };
        let columns = self.outputs.iter().map(column).collect::<Result<_>>()?;
        Ok(Chunk { columns, rows: chunk.rows })
    }

    /// The column of its input that `output` is, in the same type or a wider integer.
    pub(crate) fn source(&self, output: usize) -> Option<usize> {
        match &self.outputs[output] {
            Output::Column(column) => Some(*column),
            Output::Computed(expr) => expr.as_widened_column(),
        }
    }

    /// The columns of its input that `outputs` need, in order.
    pub(crate) fn inputs(&self, outputs: &[usize]) -> Vec<usize> {
        let mut inputs = Vec::new();
        for &output in outputs {
            match &self.outputs[output] {
                Output::Column(column) => inputs.push(*column),
                Output::Computed(expr) => inputs.extend(&expr.columns),
            }
        }
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    /// What it computes, for people to read.
    pub(crate) fn computed(&self) -> Vec<String> {
        let text = |output: &Output| match output {
            Output::Column(_) => None,
            Output::Computed(expr) => Some(describe(&expr.expr)),
        };
        self.outputs.iter().filter_map(text).collect()
    }
}
