//! Starting on what a query of a remote table will need, so that it waits fewer times.

use futures::future::{BoxFuture, try_join_all};

use crate::io::BlockFile;
use crate::{FieldPath, Io, Result, RunFilter, Runs, Snapshot};

/// With more files of a kind, most may not be needed.
const MOST_FILES: usize = 8;

/// A summary is read in pieces if the roll-ups leave no more fragments than this, and no more than
/// a quarter. Each piece is a request.
const FEW_FRAGMENTS: usize = 4;

/// A smaller summary is always read whole.
const LEAST_BYTES_FOR_PIECES: u64 = 256 << 10;

/// A query of so few columns may be an aggregate, which wants their zones too.
const FEW_COLUMNS: usize = 4;

impl Snapshot {
    /// Opens the secondary indexes of the `filtered` columns, where `filter` may match their keys.
    pub async fn open_indexes_ahead(
        &self,
        filter: &dyn RunFilter,
        filtered: &[usize],
        io: &Io,
    ) -> Result<()> {
        let mut opens = Vec::new();
        for index in self.secondaries.iter().filter(|it| it.definition.reads_any(filtered)) {
            let may_match = index.with_key_ranges(self, |ranges| filter.may_match(ranges));
            let mut wanted = Vec::from_iter(0..index.segments.len());
            wanted.retain(|&nth| may_match[nth] && index.is_used(nth));
            if wanted.len() <= MOST_FILES {
                opens.extend(wanted.into_iter().map(|nth| index.open(nth, io)));
            }
        }
        try_join_all(opens).await.map(drop)
    }

    /// Reads what the summaries have on the `columns` of the fragments where `filter` may match.
    /// A search that began before this ends would read whole files.
    pub fn read_summaries_ahead<'a>(
        &'a self,
        filter: &'a dyn RunFilter,
        columns: &'a [usize],
        io: &'a Io,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if self.summaries.len() > MOST_FILES {
                return Ok(());
            }
            let reads =
                (0..self.summaries.len()).map(|home| self.read_ahead(home, filter, columns, io));
            try_join_all(Vec::from_iter(reads)).await.map(drop)
        })
    }

    async fn read_ahead(
        &self,
        home: usize,
        filter: &dyn RunFilter,
        columns: &[usize],
        io: &Io,
    ) -> Result<()> {
        let summary = &self.summaries[home];
        let blocks = summary.blocks(io);
        let is_whole = summary.is_read_whole();
        let has_rollups = BlockFile::kept_end(&summary.file).is_some();
        let needs_whole = !has_rollups || summary.size < LEAST_BYTES_FOR_PIECES;
        if is_whole && (needs_whole || blocks.has_tail()) {
            return summary.contents(io).await.map(drop);
        }
        summary.contents(io).await?;
        let left = self.positions_left(home, filter, io).await?;
        if left.len() <= FEW_FRAGMENTS.min(summary.fragments.len() / 4) {
            return self.read_pieces(home, &left, filter, columns, &io.sparing()).await;
        }
        // Otherwise the search asks for it just as soon, if it needs more than roll-ups.
        let filtered = Vec::from_iter(filter.fields().iter().map(|field| field.column));
        let asks_index = self.secondaries.iter().any(|index| index.definition.reads_any(&filtered));
        if is_whole && asks_index {
            blocks.tail().await?;
        }
        Ok(())
    }

    /// The positions in `summaries[home]` of the fragments whose roll-ups do not rule them out.
    async fn positions_left(
        &self,
        home: usize,
        filter: &dyn RunFilter,
        io: &Io,
    ) -> Result<Vec<usize>> {
        let ids = &self.summaries[home].fragments;
        let fields = filter.fields();
        let zones = fields.iter().map(|field| self.zones_in(home, field, io));
        let zones = try_join_all(Vec::from_iter(zones)).await?;
        let hulls = |wanted: &FieldPath| {
            let zones =
                fields.iter().position(|it| it == wanted).and_then(|nth| zones[nth].as_ref());
            (0..ids.len()).map(|position| zones?.hull(position)).collect()
        };
        let may_match =
            filter.may_match(&Runs { columns: &self.columns, count: ids.len(), hulls: &hulls });
        Ok((0..ids.len()).filter(|&at| may_match[at] && ids[at].is_some()).collect())
    }

    async fn read_pieces(
        &self,
        home: usize,
        positions: &[usize],
        filter: &dyn RunFilter,
        columns: &[usize],
        io: &Io,
    ) -> Result<()> {
        let tested = filter.fields();
        let mut fields = tested.clone();
        if columns.len() <= FEW_COLUMNS {
            let others = columns.iter().map(|&column| FieldPath::column(column));
            fields.extend(others.filter(|field| !tested.contains(field)));
        }
        let tested = &tested;
        let read_zones = |field| async move {
            let Some(zones) = self.zones_in(home, field, io).await? else { return Ok(()) };
            let with_strays = if tested.contains(field) { positions } else { &[] };
            let strays = Vec::from_iter(with_strays.iter().map(|&position| zones.strays(position)));
            futures::try_join!(zones.read_ahead(positions.into()), try_join_all(strays))?;
            Result::<_>::Ok(())
        };
        let ids = Vec::from_iter(columns.iter().map(|&column| self.columns.ids[column]));
        let directories = positions.iter().map(|&at| self.summaries[home].pages(&ids, at, io));
        let directories = try_join_all(Vec::from_iter(directories));
        let zones = try_join_all(Vec::from_iter(fields.iter().map(read_zones)));
        futures::try_join!(zones, directories).map(drop)
    }
}
