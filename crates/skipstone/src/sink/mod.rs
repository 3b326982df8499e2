//! What consumes a scan directly, and so can take statistics in place of rows.

pub(crate) mod aggregate;
pub(crate) mod top;
