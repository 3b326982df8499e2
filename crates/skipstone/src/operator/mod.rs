//! Our nodes in DataFusion's physical plan, and the rules that put them there.

mod bounded;
mod feed;
mod join;
mod scan;
mod short_circuit;
mod top_sort;
mod window;
mod yielding;

use std::sync::Arc;

use datafusion::physical_plan::ExecutionPlan;

pub(crate) use bounded::BoundMemory;
pub(crate) use scan::{Operator, ScanExec};
pub(crate) use short_circuit::ShortCircuit;
pub(crate) use yielding::YieldInJoins;

pub(crate) type Plan = Arc<dyn ExecutionPlan>;
