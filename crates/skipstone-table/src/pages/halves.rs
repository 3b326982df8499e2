//! Reading in smaller pieces where one array cannot hold the values.

use super::Selection;
use crate::{ErrorKind, Result};

/// Works through some rows, halving them where they have more than 2 GiB of text, or more values
/// than a dictionary's keys can number.
#[derive(Debug)]
pub struct Halves<T> {
    pending: Vec<Selection>,
    done: Vec<T>,
}

impl<T> Halves<T> {
    /// Starts with all of `rows`.
    pub fn new(rows: Selection) -> Self {
        Self { pending: vec![rows], done: Vec::new() }
    }

    /// The rows to try now. What came of them goes to [`Self::settle`].
    pub fn next(&self) -> Option<Selection> {
        self.pending.last().cloned()
    }

    /// Keeps `outcome`, or halves the rows and tries again, or fails.
    pub fn settle(&mut self, outcome: Result<T>) -> Result<()> {
        match (outcome, self.pending.pop()) {
            (Err(error), Some(rows)) if error.kind() == ErrorKind::TooLarge && rows.len() > 1 => {
                let (head, tail) = rows.split(rows.len() / 2);
                self.pending.extend([tail, head]);
            }
            (outcome, _) => self.done.push(outcome?),
        }
        Ok(())
    }

    /// What came of each piece, in order.
    pub fn finish(self) -> Vec<T> {
        self.done
    }
}
