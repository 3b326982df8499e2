//! WITH queries that are shared or recursive.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{MaterializedCteId, MaterializedCtePlan, RecursiveQuery, TableScan};

use super::expr::Needed;
use super::{Lowering, all, nullable, pick};
use crate::operator::{Input, Plan, Recursive, Shared, SharedScan, With, WorkTable, WorkTableScan};

/// Those that are in sight.
#[derive(Default)]
pub(super) struct Ctes {
    /// Each with the columns that have been asked of it.
    shared: HashMap<MaterializedCteId, (Arc<Shared>, Vec<usize>)>,
    /// By name, innermost last.
    work_tables: Vec<(String, Arc<WorkTable>)>,
}

impl Ctes {
    pub(super) fn work_table(&self, scan: &TableScan) -> Option<Plan> {
        let provider = datafusion::datasource::source_as_provider(&scan.source).ok()?;
        let name =
            provider.downcast_ref::<datafusion::catalog::cte_worktable::CteWorkTable>()?.name();
        let (_, table) = self.work_tables.iter().rfind(|(other, _)| other == name)?;
        Some(Arc::new(WorkTableScan(table.clone())))
    }
}

impl Lowering<'_> {
    pub(super) fn shared(&mut self, node: &MaterializedCtePlan, needed: &[usize]) -> Result<Plan> {
        let cte = match node {
            MaterializedCtePlan::Cte(cte) => cte,
            MaterializedCtePlan::Scan(scan) => {
                let Some((shared, asked)) = self.ctes.shared.get_mut(&scan.id) else {
                    return internal_err!("a shared plan is out of sight");
                };
                asked.extend(needed);
                return Ok(Arc::new(SharedScan {
                    shared: shared.clone(),
                    columns: needed.to_vec(),
                }));
            }
        };
        self.ctes.shared.insert(cte.id, Default::default());
        let main = self.lower(&cte.continuation, needed)?;
        let (shared, asked) = self.ctes.shared.remove(&cte.id).unwrap_or_default();
        if Arc::strong_count(&shared) == 1 {
            return Ok(main);
        }
        let asked = Needed::new(asked);
        let plan = self.query(&cte.cte, &asked)?;
        let body = Input { plan: plan.clone(), schema: nullable(cte.cte.schema(), &asked) };
        shared.define(body, asked.to_vec());
        Ok(Arc::new(With { shared: plan, main }))
    }

    pub(super) fn recursive(&mut self, node: &RecursiveQuery, needed: &[usize]) -> Result<Plan> {
        let columns = all(&node.static_term);
        let first = self.input(&node.static_term, &columns)?;
        let work_table = Arc::<WorkTable>::default();
        self.ctes.work_tables.push((node.name.clone(), work_table.clone()));
        let step = self.input(&node.recursive_term, &columns)?;
        self.ctes.work_tables.pop();
        let recursive = Recursive { first, step, work_table, is_distinct: node.is_distinct };
        Ok(pick(Arc::new(recursive), columns.len(), needed.to_vec()))
    }
}
