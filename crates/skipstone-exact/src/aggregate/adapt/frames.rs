//! Sliding window frames for aggregates that cannot take a row back out.

use arrow::array::ArrayRef;
use arrow::compute::concat;
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::Accumulator;

use super::recipe::Recipe;

/// Some rows, as an array for each argument.
type Rows = Vec<ArrayRef>;

/// A partial state, as an array of one row for each field.
type State = Vec<ArrayRef>;

/// A queue made of two stacks, whose result is the merger of two partial states.
#[derive(Debug)]
pub(super) struct MergedFrame {
    recipe: Recipe,
    /// For each of the older rows, oldest last, the state of it and of the rows below it.
    older: Vec<State>,
    /// The newer rows, newest last.
    newer: Vec<Rows>,
    newer_state: Option<State>,
}

impl MergedFrame {
    pub(super) fn new(recipe: Recipe) -> Self {
        Self { recipe, older: Vec::new(), newer: Vec::new(), newer_state: None }
    }

    fn move_newer_to_older(&mut self) -> Result<()> {
        self.newer_state = None;
        while let Some(rows) = self.newer.pop() {
            for row in (0..rows[0].len()).rev() {
                let mut accumulator = self.recipe.accumulator()?;
                let row: Rows = rows.iter().map(|argument| argument.slice(row, 1)).collect();
                accumulator.update_batch(&row)?;
                if let Some(later) = self.older.last() {
                    accumulator.merge_batch(later)?;
                }
                self.older.push(state_of(accumulator)?);
            }
        }
        Ok(())
    }
}

fn state_of(mut accumulator: Box<dyn Accumulator>) -> Result<State> {
    accumulator.state()?.iter().map(ScalarValue::to_array).collect()
}

impl Accumulator for MergedFrame {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        let mut accumulator = self.recipe.accumulator()?;
        if let Some(earlier) = &self.newer_state {
            accumulator.merge_batch(earlier)?;
        }
        accumulator.update_batch(arguments)?;
        self.newer_state = Some(state_of(accumulator)?);
        self.newer.push(arguments.to_vec());
        Ok(())
    }

    fn retract_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        for _ in 0..arguments[0].len() {
            if self.older.is_empty() {
                self.move_newer_to_older()?;
            }
            self.older.pop();
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut accumulator = self.recipe.accumulator()?;
        for state in self.older.last().into_iter().chain(&self.newer_state) {
            accumulator.merge_batch(state)?;
        }
        accumulator.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a window frame has no partial state")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a window frame has no partial state")
    }

    fn size(&self) -> usize {
        let state_size =
            |state: &State| state.iter().map(|field| field.get_array_memory_size()).sum();
        size_of_val(self) + self.older.len() * self.older.last().map_or(0, state_size)
    }
}

/// Keeps the rows of the frame, and aggregates them for each result.
#[derive(Debug)]
pub(super) struct RecomputedFrame {
    recipe: Recipe,
    rows: Rows,
}

impl RecomputedFrame {
    pub(super) fn new(recipe: Recipe) -> Self {
        Self { recipe, rows: Vec::new() }
    }
}

impl Accumulator for RecomputedFrame {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        if self.rows.is_empty() {
            self.rows = arguments.to_vec();
            return Ok(());
        }
        for (kept, new) in self.rows.iter_mut().zip(arguments) {
            *kept = concat(&[kept.as_ref(), new.as_ref()])?;
        }
        Ok(())
    }

    fn retract_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        for kept in &mut self.rows {
            let leaving = arguments[0].len().min(kept.len());
            *kept = kept.slice(leaving, kept.len() - leaving);
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut accumulator = self.recipe.accumulator()?;
        if self.rows.first().is_some_and(|argument| !argument.is_empty()) {
            accumulator.update_batch(&self.rows)?;
        }
        accumulator.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a window frame has no partial state")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a window frame has no partial state")
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.rows.iter().map(|kept| kept.get_array_memory_size()).sum::<usize>()
    }
}
