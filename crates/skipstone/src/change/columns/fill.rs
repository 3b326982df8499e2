//! Reading the values of new columns, for any fragments of any version.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::LogicalPlan;
use futures::{FutureExt, StreamExt, TryFutureExt};
use skipstone_mask::FragmentId;
use skipstone_sql::{Binder, Output, Relation};
use skipstone_table::{Filler, Io, Rows, Table, Transaction};

use crate::Result;
use crate::batches::Batches;
use crate::planner::{Planner, scans_table};

/// From the rows of a plan to the new columns. Both end with the rows' addresses.
pub(super) type Compute = Arc<dyn Fn(Batches) -> Rows + Send + Sync>;

#[derive(Clone)]
pub(super) struct Fill {
    planner: Planner,
    pub(super) plan: LogicalPlan,
    compute: Compute,
    /// A join loses the table's order, so its rows are sorted.
    pub(super) is_sorted_by_address: bool,
    /// Whether the values of a row depend on no other row of the table.
    is_row_by_row: bool,
}

impl Fill {
    /// Gives `compute` the `outputs` for each of `rows`. The last is the row's address.
    pub(super) fn new(
        planner: &Planner,
        binder: &mut Binder,
        rows: &Relation,
        outputs: Vec<Output>,
        compute: Compute,
    ) -> datafusion::error::Result<Self> {
        let mut plan = binder.finish(rows, outputs.clone())?;
        let mut table_scans = 0;
        let mut is_sorted_by_address = false;
        plan.apply_with_subqueries(|node| {
            table_scans += usize::from(scans_table(node));
            is_sorted_by_address |=
                !matches!(node, LogicalPlan::Projection(_) | LogicalPlan::TableScan(_));
            Ok(TreeNodeRecursion::Continue)
        })?;
        if is_sorted_by_address {
            let address = outputs.last().map(|it| it.value.expr.clone().sort(true, false));
            plan = binder.finish(&rows.clone().order_by(Vec::from_iter(address)), outputs)?;
        }
        let planner = planner.clone();
        Ok(Self { planner, plan, compute, is_sorted_by_address, is_row_by_row: table_scans == 1 })
    }

    /// For values that have no row to go with, in fragments that others add.
    pub(super) fn by_position(self) -> Self {
        Self { is_row_by_row: false, ..self }
    }

    /// Tells `transaction` that this fills the columns `names`.
    pub(super) fn begin(&self, transaction: &mut Transaction, names: &[&str]) -> Result<()> {
        let fill = self.clone();
        let filler: Filler = Arc::new(move |table, places| {
            let fill = fill.clone();
            async move { fill.rows(table, places).await }.boxed()
        });
        transaction.begin_filling(names, self.is_row_by_row.then_some(filler))
    }

    /// The values for the fragments at `places`, in that order.
    pub(super) async fn rows(&self, table: Table, places: Vec<usize>) -> Result<Rows> {
        let snapshot = table.snapshot(&Io::default()).await?;
        let ids = Vec::from_iter(places.iter().map(|&place| snapshot.fragments()[place].id()));
        let stretches = ids.chunk_by(|a, b| a < b || !self.is_sorted_by_address);
        let read = |ids: &[FragmentId]| {
            let planner = self.planner.on_fragments(table.clone(), ids);
            let plan = self.plan.clone();
            let stack = planner.stack;
            stack.run(async move { planner.run(plan).await }).try_flatten_stream()
        };
        let batches = futures::stream::iter(Vec::from_iter(stretches.map(read))).flatten();
        Ok((self.compute)(Batches::new(self.plan.schema().inner().clone(), batches)))
    }
}
