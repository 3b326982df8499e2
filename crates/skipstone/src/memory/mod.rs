//! The memory that a statement may hold, and where the rest goes.

mod budget;
mod buffer;
mod spill;
mod temp_file;

pub(crate) use budget::{Budget, Usage, limit_of, with_no_limit};
pub(crate) use buffer::{Buffer, holding, reserve};
pub(crate) use spill::Spilled;
