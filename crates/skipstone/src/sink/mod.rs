//! Where pipelines end. A sink takes chunks from any worker, and then gives rows of its own.

pub(crate) mod aggregate;
pub(crate) mod join;
pub(crate) mod top;
pub(crate) mod zones;
