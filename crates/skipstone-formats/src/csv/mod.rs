//! CSV and TSV.

mod findings;
mod header;
mod layout;
mod read;
mod records;
mod survey;

pub(crate) use read::Csv;
pub(crate) use survey::survey;
