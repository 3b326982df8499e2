//! Rows by position and by address.

use arrow::array::{RecordBatch, RecordBatchOptions, UInt64Array};
use arrow::compute::{concat_batches, take_arrays};
use futures::TryStreamExt;
use skipstone_mask::{IndexExprResult, RowAddr, RowAddrMask};
use skipstone_table::Io;

use crate::scan::ScanOptions;
use crate::{Error, ErrorKind, Result, Scanner};

impl Scanner {
    /// The rows at `positions` in table order, counted from 0, in the order given. Only the pages
    /// that hold them are read. The scanner must choose only columns.
    pub async fn take(self, positions: &[u64]) -> Result<RecordBatch> {
        let table = &self.dataset.table;
        let snapshot = table.snapshot(&Io::default()).await?;
        let mut addresses = Vec::with_capacity(positions.len());
        for &position in positions {
            let missing = || {
                Error::new(
                    ErrorKind::OutOfRange,
                    format_args!("there is no row {position}: the table has {}", table.rows()),
                )
            };
            addresses.push(
                snapshot.address_at(position, &Io::default()).await?.ok_or_else(missing)?.into(),
            );
        }
        self.take_rows(&addresses).await
    }

    /// As [`Self::take`], for the rows at `addresses`.
    pub async fn take_rows(self, addresses: &[u64]) -> Result<RecordBatch> {
        if !self.has_every_row() {
            let message =
                "rows cannot be taken together with a filter, an order, an offset or a limit";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let snapshot = self.dataset.table.snapshot(&Io::default()).await?;
        let version = self.dataset.version();
        let rows =
            RowAddrMask::allow(addresses.iter().map(|&address| RowAddr::from(address)).collect());
        let live = snapshot.live_rows(&rows, &Io::default()).await?;
        let in_table_order = |&address: &u64| {
            let row = RowAddr::from(address);
            let place = snapshot.place(row.fragment()).filter(|&place| {
                row.offset() < snapshot.fragments()[place].rows() && live.contains(row)
            });
            let missing = || {
                Error::new(
                    ErrorKind::OutOfRange,
                    format_args!("version {version} has no row at address {address}"),
                )
            };
            Ok((place.ok_or_else(missing)?, row.offset()))
        };
        let wanted: Vec<_> = addresses.iter().map(in_table_order).collect::<Result<_>>()?;

        let options =
            ScanOptions { interval: Some(IndexExprResult::exact(rows)), ..Default::default() };
        let batches = self.query_with(options).to_batches().await?;
        let read = concat_batches(&batches.schema(), &batches.try_collect::<Vec<_>>().await?)?;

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
