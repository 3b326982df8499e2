//! CSV and TSV: `layout` reads the first lines, `survey` every cell, and `read` makes the arrays.

mod decimal;
mod delimiter;
mod dialect;
mod findings;
mod footer;
mod header;
mod layout;
mod nulls;
mod read;
mod records;
mod rows;
mod sample;
mod strays;
mod survey;

pub(crate) use read::Csv;
pub(crate) use survey::survey;
