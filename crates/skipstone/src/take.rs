//! Rows by address.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions, UInt64Array};
use arrow::compute::{concat_batches, take_arrays};
use futures::TryStreamExt;
use skipstone_mask::{IndexExprResult, RowAddr, RowAddrMask};
use skipstone_table::Io;

use crate::filter::Filter;
use crate::scan::{Scan, ScanOptions};
use crate::{Dataset, Error, ErrorKind, Result, sql};

impl Dataset {
    /// The rows at `addresses`, in that order, with the named columns or else all of them.
    /// Only the pages that hold those rows are read.
    pub async fn take_rows(
        &self,
        addresses: &[u64],
        columns: Option<&[&str]>,
    ) -> Result<RecordBatch> {
        let (catalog, schema) = (self.table.catalog(&Io::default()).await?, self.table.schema());
        let in_table_order = |&address: &u64| {
            let row = RowAddr::from(address);
            let place = catalog
                .place(row.fragment())
                .filter(|&place| row.offset() < catalog.fragments()[place].rows());
            let missing = || {
                Error::new(
                    ErrorKind::NotFound,
                    format_args!("version {} has no row at address {address}", self.version()),
                )
            };
            Ok((place.ok_or_else(missing)?, row.offset()))
        };
        let wanted: Vec<_> = addresses.iter().map(in_table_order).collect::<Result<_>>()?;
        let columns = match columns {
            Some(names) => {
                names.iter().map(|name| sql::column_index(schema, name)).collect::<Result<_>>()?
            }
            None => (0..schema.fields().len()).collect(),
        };

        let rows =
            RowAddrMask::allow(addresses.iter().map(|&address| RowAddr::from(address)).collect());
        let options =
            ScanOptions { interval: Some(IndexExprResult::exact(rows)), ..Default::default() };
        let scan = Arc::new(
            Scan::plan(&self.table, columns, Filter { conjuncts: Vec::new() }, None, &options)
                .await?,
        );
        let read =
            concat_batches(&scan.schema, &scan.clone().run().try_collect::<Vec<_>>().await?)?;

        let mut sorted = wanted.clone();
        sorted.sort_unstable();
        sorted.dedup();
        let order = UInt64Array::from_iter_values(
            wanted.iter().map(|row| sorted.partition_point(|other| other < row) as u64),
        );
        let options = RecordBatchOptions::new().with_row_count(Some(order.len()));
        Ok(RecordBatch::try_new_with_options(
            read.schema(),
            take_arrays(read.columns(), &order, None)?,
            &options,
        )?)
    }
}
