//! Finds the group of each row of a morsel.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use datafusion::logical_expr::EmitTo;
use datafusion::physical_plan::aggregates::group_values::new_group_values;
use datafusion::physical_plan::aggregates::order::GroupClustering;
use skipstone_table::{Coded, Selection};

use super::Aggregation;
use crate::Result;
use crate::error::from_datafusion;
use crate::scan::FilteredMorsel;

/// The keys of some groups, of which two may be equal, and the group of each row.
type Groups = (Vec<ArrayRef>, Vec<usize>);

impl Aggregation {
    pub(super) async fn groups(
        &self,
        morsel: &mut FilteredMorsel,
        rows: &Selection,
    ) -> Result<Groups> {
        let (mut coded, mut combinations) = (Vec::new(), 1_usize);
        for key in &self.keys {
            let Some(key) = morsel.by_codes(key, rows).await? else { break };
            combinations = combinations.saturating_mul(key.entries.len());
            coded.push(key);
        }
        if self.keys.is_empty() {
            return Ok(Groups::default());
        } else if coded.len() == self.keys.len() && combinations <= rows.len() {
            return by_codes(&coded, combinations);
        }
        let (mut columns, mut groups) = (Vec::new(), Vec::new());
        for key in &self.keys {
            columns.push(morsel.evaluate(key, rows).await?);
        }
        let schema = Arc::new(self.schema.project(&Vec::from_iter(0..columns.len()))?);
        let mut distinct =
            new_group_values(schema, &GroupClustering::None).map_err(from_datafusion)?;
        distinct.intern(&columns, &mut groups).map_err(from_datafusion)?;
        Ok((distinct.emit(EmitTo::All).map_err(from_datafusion)?, groups))
    }
}

/// A row's codes are the digits of a number, which finds its group without a hash.
fn by_codes(keys: &[Coded], combinations: usize) -> Result<Groups> {
    let mut numbers = keys[0].codes.clone();
    for key in &keys[1..] {
        let base = key.entries.len() as u32;
        numbers
            .iter_mut()
            .zip(&key.codes)
            .for_each(|(number, code)| *number = *number * base + code);
    }
    let (mut groups, mut first_rows) = (vec![usize::MAX; combinations], Vec::new());
    let group = |(row, number): (usize, &u32)| {
        let group = &mut groups[*number as usize];
        if *group == usize::MAX {
            *group = first_rows.len();
            first_rows.push(row);
        }
        *group
    };
    let groups = numbers.iter().enumerate().map(group).collect();
    let values = |key: &Coded| {
        take(
            &key.entries,
            &UInt32Array::from_iter_values(first_rows.iter().map(|&row| key.codes[row])),
            None,
        )
    };
    Ok((keys.iter().map(values).collect::<Result<_, _>>()?, groups))
}
