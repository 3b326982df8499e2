//! The memory that a statement may hold, and the files that take the rest.

mod budget;
mod temp_file;

pub(crate) use budget::{Budget, Usage};
