//! The step that chooses columns, and computes new ones.

use std::sync::Arc;

use super::vector::has_fixed_size;
use super::{Chunk, Pipeline};
use crate::Result;
use crate::expr::{TableExpr, describe};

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
        if self.has_fixed_size() {
            return rows.map(move |chunk| self.apply(&chunk));
        }
        rows.sliced(usize::MAX).flat_map(move |chunk| {
            let projection = self.clone();
            Ok(chunk.paced(&Vec::from_iter(self.exprs()), move |piece| projection.apply(piece)))
        })
    }

    /// Whether what it computes takes so little memory that it may run on any chunk at once.
    pub(crate) fn has_fixed_size(&self) -> bool {
        self.exprs().all(|expr| expr.data_type().is_ok_and(|of| has_fixed_size(&of)))
    }

    fn exprs(&self) -> impl Iterator<Item = &TableExpr> {
        self.outputs.iter().filter_map(|output| match output {
            Output::Column(_) => None,
            Output::Computed(expr) => Some(expr),
        })
    }

    pub(crate) fn apply(&self, chunk: &Chunk) -> Result<Chunk> {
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
        self.exprs().map(|expr| describe(&expr.expr)).collect()
    }
}
