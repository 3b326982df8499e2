//! Where a compaction puts each row, so that deletes on either side of it can follow their rows.

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use skipstone_index::storage::{Decoder, Encoder};
use skipstone_mask::{FragmentId, RowAddr, RowAddrSet, RowSet};

use crate::manifest::check::{Body, Verdict, own_path};
use crate::manifest::{MovesFile, envelope};
use crate::{Error, ErrorKind, Fragment, Io, Result, Table};

/// With more runs than this, they go to a temporary file, and are not stored with the commit.
const MOST_RUNS: usize = 1 << 20;

/// Neighbours in an old fragment that stay neighbours.
#[derive(Clone, Copy)]
struct Run {
    offset: u32,
    rows: u32,
    /// Of the first, among the rows of all the new fragments.
    position: u64,
}

/// The runs of each old fragment, by its id.
#[derive(Default)]
pub(crate) struct Moves {
    held: BTreeMap<u32, Vec<Run>>,
    count: usize,
    file: Option<std::fs::File>,
    /// Where in the file the others are.
    spilled: HashMap<u32, Vec<Range<u64>>>,
}

fn temporary(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, error).context("cannot use the temporary folder to compact")
}

impl Moves {
    /// Notes that the rows at `addresses` come next, from `position` on.
    pub(crate) fn record(&mut self, addresses: &[u64], mut position: u64) -> Result<()> {
        for neighbours in addresses.chunk_by(|a, b| a + 1 == *b) {
            let first = RowAddr::from(neighbours[0]);
            let run = Run { offset: first.offset(), rows: neighbours.len() as u32, position };
            self.held.entry(first.fragment().0).or_default().push(run);
            self.count += 1;
            position += u64::from(run.rows);
        }
        if self.count > MOST_RUNS { self.spill().map_err(temporary) } else { Ok(()) }
    }

    fn spill(&mut self) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        for (id, runs) in std::mem::take(&mut self.held) {
            let bytes = encode(&runs);
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(&bytes)?;
            self.spilled.entry(id).or_default().push(start..start + bytes.len() as u64);
        }
        self.count = 0;
        Ok(())
    }

    /// The addresses of `rows` of the old fragment `id`, in `new` fragments with these ids and rows.
    /// Rows that were not moved have none.
    pub(super) fn follow(&self, id: u32, rows: &RowSet, new: &[(u32, u32)]) -> Result<RowAddrSet> {
        let mut runs = self.held.get(&id).cloned().unwrap_or_default();
        for extent in self.spilled.get(&id).into_iter().flatten() {
            let Some(mut file) = self.file.as_ref() else { break };
            let mut bytes = vec![0; (extent.end - extent.start) as usize];
            file.seek(SeekFrom::Start(extent.start)).map_err(temporary)?;
            file.read_exact(&mut bytes).map_err(temporary)?;
            runs.extend(decode(&bytes).ok_or_else(|| Error::internal("a spill is malformed"))?);
        }
        Ok(addresses(&runs, rows, new))
    }

    /// For the commit that gives the `new` fragments their ids, unless the runs are too many.
    pub(super) fn stored(
        &self,
        new: &[Fragment],
        previous: Option<MovesFile>,
    ) -> Option<StoredMoves> {
        let fragments = new.iter().map(|one| (one.id, one.rows)).collect();
        let runs = self.held.iter().map(|(&id, runs)| (id, BASE64_STANDARD.encode(encode(runs))));
        let is_whole = self.file.is_none() && !self.held.is_empty();
        is_whole.then(|| StoredMoves { previous, fragments, runs: runs.collect() })
    }
}

fn addresses(runs: &[Run], rows: &RowSet, new: &[(u32, u32)]) -> RowAddrSet {
    let mut ends = Vec::new();
    for (_, rows) in new {
        ends.push(ends.last().unwrap_or(&0) + u64::from(*rows));
    }
    let mut found = BTreeMap::<u32, Vec<Range<u32>>>::new();
    for run in runs {
        let span = run.offset..run.offset.saturating_add(run.rows);
        if rows.next_from(span.start).is_none_or(|first| first >= span.end) {
            continue;
        }
        for part in (rows & &RowSet::from(span)).runs() {
            let mut position = run.position.saturating_add((part.start - run.offset).into());
            let end = position.saturating_add(part.len() as u64);
            while position < end
                && let nth = ends.partition_point(|&end| end <= position)
                && let Some(&(id, rows)) = new.get(nth)
            {
                let start = ends[nth] - u64::from(rows);
                let until = end.min(ends[nth]);
                found
                    .entry(id)
                    .or_default()
                    .push((position - start) as u32..(until - start) as u32);
                position = until;
            }
        }
    }
    let set = |(id, mut runs): (u32, Vec<Range<u32>>)| {
        runs.sort_unstable_by_key(|run| run.start);
        (FragmentId(id), runs.into_iter().flatten().collect::<RowSet>())
    };
    found.into_iter().map(set).collect()
}

fn encode(runs: &[Run]) -> Vec<u8> {
    let mut out = Encoder::default();
    let mut last = Run { offset: 0, rows: 0, position: 0 };
    out.list(runs, |out, run| {
        out.signed(i64::from(run.offset) - i64::from(last.offset));
        out.number(run.rows);
        out.number(run.position - last.position);
        last = *run;
    });
    out.finish()
}

fn decode(bytes: &[u8]) -> Option<Vec<Run>> {
    let steps = Decoder::new(bytes).list(|it| Ok((it.signed()?, it.number()?, it.number()?)));
    let mut last = Run { offset: 0, rows: 0, position: 0 };
    let mut runs = Vec::new();
    for (offset, rows, position) in steps.ok()? {
        let offset = i64::from(last.offset).checked_add(offset)?.try_into().ok()?;
        last = Run { offset, rows, position: last.position.checked_add(position)? };
        runs.push(last);
    }
    Some(runs)
}

/// The body of a [`MovesFile`].
#[derive(Serialize, Deserialize)]
pub(super) struct StoredMoves {
    previous: Option<MovesFile>,
    /// The id and the rows of each new fragment.
    fragments: Vec<(u32, u32)>,
    /// By the id of an old fragment, its runs in base 64.
    runs: BTreeMap<u32, String>,
}

impl Body for StoredMoves {
    fn check(&self) -> Verdict {
        self.previous.iter().try_for_each(|file| own_path(&file.path))
    }
}

/// The moves between two versions, oldest first, as far back as they are stored and whole.
pub(super) struct Trail(Vec<StoredMoves>);

impl Trail {
    pub(super) async fn between(read: &Table, base: &Table) -> Result<Self> {
        let mut trail = Vec::new();
        let mut next = base.manifest.moves.clone();
        let mut below = u64::MAX;
        while let Some(file) = next.filter(|it| (read.version() + 1..below).contains(&it.version)) {
            let moves: StoredMoves = match envelope::read(&base.store, &file.path, &Io::default())
                .await
            {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Damaged) => {
                    break;
                }
                moves => moves?,
            };
            below = file.version;
            next = moves.previous.clone();
            trail.push(moves);
        }
        trail.reverse();
        Ok(Self(trail))
    }

    /// Where `rows` are now. Those that were deleted before their fragment was moved are lost.
    pub(super) fn follow(&self, rows: &RowAddrSet) -> RowAddrSet {
        let mut rows = rows.clone();
        for moves in &self.0 {
            let mut staying = Vec::new();
            let mut moved = RowAddrSet::default();
            for (id, own) in rows.iter() {
                let Some(runs) = moves.runs.get(&id.0) else {
                    staying.push((id, own.clone()));
                    continue;
                };
                let runs = BASE64_STANDARD.decode(runs).ok().and_then(|bytes| decode(&bytes));
                moved = &moved | &addresses(&runs.unwrap_or_default(), own, &moves.fragments);
            }
            rows = &RowAddrSet::from_iter(staying) | &moved;
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_followed_whether_their_runs_are_held_or_spilled() {
        let address = |fragment, offset| u64::from(RowAddr::new(FragmentId(fragment), offset));
        for spills in [false, true] {
            let mut moves = Moves::default();
            moves.record(&[address(7, 4), address(7, 5), address(8, 0), address(7, 0)], 0).unwrap();
            if spills {
                moves.spill().unwrap();
            }
            moves.record(&[address(7, 1), address(7, 2)], 4).unwrap();
            let found = moves.follow(7, &RowSet::from_iter([0, 2, 3, 5]), &[(20, 4), (21, 2)]);
            let expected = [address(20, 1), address(20, 3), address(21, 1)].map(RowAddr::from);
            assert_eq!(found.unwrap(), RowAddrSet::from_iter(expected));
            assert_eq!(moves.stored(&[], None).is_none(), spills);
        }
    }
}
