//! Queries, and what they do on the table as it is.

use std::sync::Arc;

use futures::TryStreamExt;
use skipstone_table::FieldPath;

use crate::filter::Server;
use crate::scan::{ReadRequest, Scan};
use crate::{Dataset, Result};

/// An aggregate of fewer zones is quick enough as it is.
const WORTH_A_SUPPLIER: u64 = 16;

pub(super) struct Measured {
    pub(super) sql: String,
    /// The rows that it did not skip.
    pub(super) rows_read: u64,
    /// Those that it would read under any order or index, since they match.
    pub(super) rows_needed: u64,
    /// The columns of its filters.
    pub(super) columns: Vec<usize>,
    /// The fields by which an order would let it skip.
    pub(super) fields: Vec<FieldPath>,
    /// The indexes that could answer a part of it.
    pub(super) indexes: Vec<Server>,
    /// The places of the table's own that do.
    pub(super) present: Vec<usize>,
    /// The indexes that would give it values in place of a column.
    pub(super) suppliers: Vec<Server>,
}

impl Measured {
    pub(super) async fn new(dataset: &Dataset, sql: String) -> Result<Self> {
        let scans = dataset.sql(&sql).run_scans().await?;
        let (columns, fields, indexes, present, suppliers) = Default::default();
        let mut query = Self {
            sql,
            rows_read: 0,
            rows_needed: 0,
            columns,
            fields,
            indexes,
            present,
            suppliers,
        };
        for scan in scans {
            let read = scan.metrics.rows_read();
            query.rows_read += read;
            // One that stops early needs no fixed share of the table.
            if read >= scan.candidates && scan.order.is_none() {
                query.rows_needed += matches(&scan).await?;
            }
            query.columns.extend(scan.filter.conjuncts.iter().flat_map(|one| &one.columns));
            if read > WORTH_A_SUPPLIER * u64::from(scan.table.zone_rows()) {
                query.suppliers.extend(scan.metrics.lacking_supplier.get().cloned());
            }
            let table = scan.table.schema();
            for part in scan.found.parts(table) {
                query.fields.extend(part.zoned_fields());
                query.indexes.extend(part.servers());
                let present = scan.snapshot.secondaries().iter().enumerate();
                let serving =
                    present.filter(|(place, it)| part.is_served_by(*place, &it.definition));
                query.present.extend(serving.map(|(place, _)| place));
            }
            query.present.extend(scan.ranking.iter().flat_map(|it| &it.scores).map(|it| it.index));
            query.indexes.extend(scan.found.composite_servers(scan.order.as_ref(), table));
        }
        Ok(query)
    }
}

async fn matches(scan: &Arc<Scan>) -> Result<u64> {
    let plan = scan.plan.only(|fragment| fragment.doubtful());
    let request = ReadRequest { plan, ..Default::default() };
    let counts = scan.read(request, |morsel| async move { Ok(vec![morsel.rows.len() as u64]) });
    counts.try_fold(scan.plan.certain(), |all, more| async move { Ok(all + more) }).await
}
