//! Random histories of every operation, by writers that hold old versions, against a model.
//!
//! `SKIPSTONE_SEEDS=FROM..TO` runs other seeds. Each makes one table and draws 40 steps.

mod draw;
mod model;
mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::PathBuf;

use rand::prelude::*;
use skipstone::{AdoptOptions, Dataset, ErrorKind, WriteOptions};
use tempfile::TempDir;

use super::{Cells, all_ids, cells, reader};
use crate::support::{KIND_SETS, Reference, ids, seeds, set_fan_out, uri, write_parquet};
pub use draw::{KINDS, Kind};
use model::{Row, Snapshot, batch, fixed_columns};
pub use steps::Step;

const STEPS: usize = 40;

pub struct History {
    pub rng: StdRng,
    pub folder: TempDir,
    /// What each version holds, and a handle that was opened when it was the latest.
    pub versions: BTreeMap<u64, (Snapshot, Dataset)>,
    pub vacuumed: BTreeSet<u64>,
    tags: BTreeMap<String, u64>,
    adopts: bool,
    /// The rows of the files in the adopted folder.
    files: BTreeMap<usize, Vec<Row>>,
    /// The versions before this one may name an adopted file that has changed since.
    oldest_usable: u64,
    next_id: i64,
    next_column: u32,
    reruns: u32,
    gathered: u32,
    rebases: u32,
}

impl History {
    /// Creates the table. By its seed it is written or adopted, and has a few fragments or, if
    /// `may_be_large`, enough to fill a chunk.
    pub async fn new(seed: u64, may_be_large: bool) -> Self {
        let mut history = Self {
            rng: StdRng::seed_from_u64(seed),
            folder: TempDir::new().unwrap(),
            versions: BTreeMap::new(),
            vacuumed: BTreeSet::new(),
            tags: BTreeMap::new(),
            adopts: seed % 2 == 1,
            files: BTreeMap::new(),
            oldest_usable: 1,
            next_id: 0,
            next_column: 1,
            reruns: 0,
            gathered: 0,
            rebases: 0,
        };
        let (fragments, rows) = if may_be_large && seed % 4 >= 2 { (70, 5) } else { (3, 14) };
        let (uri, zone_rows) = (uri(&history.folder), NonZeroU32::new(4));
        let mut first = Snapshot { columns: fixed_columns(), ..Default::default() };
        if history.adopts {
            for _ in 0..fragments {
                let file = history.next_id as usize;
                first.rows.extend(history.write_file(file, rows));
                first.files.insert(file);
            }
            let mut options = AdoptOptions::default();
            (options.zone_rows, options.from_footers) = (zone_rows, history.rng.random());
            let files = history.folder.path().join("files");
            skipstone::adopt(&[files.to_str().unwrap()], &uri, &options).await.unwrap();
        } else {
            first.rows = history.new_rows(&first.columns, fragments * rows);
            let mut options = WriteOptions::default();
            (options.zone_rows, options.max_rows_per_file) =
                (zone_rows, NonZeroU32::new(rows as u32));
            skipstone::write_dataset(reader(first.batch(&first.rows)), &uri, &options)
                .await
                .unwrap();
        }
        history.record(first, Dataset::open(&uri).await.unwrap(), None).await;
        history
    }

    async fn set_fan_out(&mut self, fan_out: usize) {
        let (snapshot, mut table) = self.versions[&self.latest()].clone();
        set_fan_out(&mut table, fan_out).await;
        self.record(snapshot, table, None).await;
    }

    /// Indexes both fixed columns with those of `kinds` that fit integers.
    async fn index(&mut self, kinds: &[&str]) {
        for kind in kinds.iter().filter(|kind| ["btree", "bitmap", "bloom"].contains(kind)) {
            for column in ["id", "k"] {
                let (snapshot, mut table) = self.versions[&self.latest()].clone();
                table.create_scalar_index(column, kind, &Default::default()).await.unwrap();
                self.record(snapshot, table, None).await;
            }
        }
    }

    fn path(&self, file: usize) -> PathBuf {
        self.folder.path().join(format!("files/{file:06}.parquet"))
    }

    /// Gives a file of the adopted folder `count` new rows, or removes it if that is 0.
    fn write_file(&mut self, file: usize, count: usize) -> Vec<Row> {
        let (mut rows, path) = (self.new_rows(&fixed_columns(), count), self.path(file));
        if self.files.remove(&file).is_some() {
            std::fs::remove_file(&path).unwrap();
            self.oldest_usable = self.latest() + 1;
        }
        if count > 0 {
            rows.iter_mut().for_each(|row| row.file = Some(file));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            write_parquet(&path, &batch(&fixed_columns(), &rows), Default::default());
            self.files.insert(file, rows.clone());
        }
        rows
    }

    pub fn latest(&self) -> u64 {
        *self.versions.keys().next_back().unwrap()
    }

    /// The versions that can be opened and read.
    pub fn readable(&self) -> Vec<u64> {
        self.versions
            .range(self.oldest_usable..)
            .map(|(version, _)| *version)
            .filter(|version| !self.vacuumed.contains(version))
            .collect()
    }

    /// Has the writer that holds `version` take `step`, and checks what comes of it.
    pub async fn take(&mut self, version: u64, step: &Step) {
        let (last, (read, writer)) = (self.latest(), self.versions[&version].clone());
        let latest = self.versions[&last].0.clone();
        println!("{last}, from {version}: {:.150}", format!("{step:?}"));
        let outcome = step.run(writer, &read).await;
        let table = Dataset::open(&uri(&self.folder)).await.unwrap();
        let can_run_again = read.can_run_again(step, &latest);
        if let Err(error) = outcome {
            let is_refusal = matches!(error.kind(), ErrorKind::Conflict | ErrorKind::InvalidInput);
            assert!(is_refusal && !can_run_again, "{error}");
            assert_eq!(table.version(), last);
            return;
        }
        match step {
            Step::Tag(name) => drop(self.tags.insert(name.clone(), version)),
            Step::Untag(name) => drop(self.tags.remove(name)),
            Step::Vacuum => self.check_versions(true).await,
            _ => {}
        }
        // A version that only a tag held goes with the tag.
        if matches!(step, Step::Untag(_)) {
            let listed = table.versions().await.unwrap();
            let gone = |old: &&u64| listed.iter().all(|one| one.version != **old);
            self.vacuumed.extend(self.versions.keys().filter(gone));
        }
        assert_eq!(table.tags().await.unwrap(), self.tags);
        assert!(table.version() - last <= 1);
        self.rebases += u32::from(table.version() > last && version < last);
        // A change that can be carried over may still be run again.
        let mut allowed = Vec::new();
        if read.carries_over(step, &latest) {
            allowed.push(read.apply(step, &latest, &self.files));
        } else {
            self.reruns += 1;
        }
        allowed.extend(can_run_again.then(|| latest.apply(step, &latest, &self.files)));
        if table.version() == last && matches!(step, Step::Sort | Step::Cluster | Step::Retype(..))
        {
            allowed = vec![latest.clone()];
        }
        let found = cells(&table.scanner().query().unwrap().to_table().await.unwrap());
        let sorted = |rows: &Cells| BTreeSet::from_iter(rows.clone());
        let is_found = |it: &&Snapshot| sorted(&cells(&[it.batch(&it.rows)])) == sorted(&found);
        let mut ranked = allowed.iter().filter(is_found).chain(&allowed);
        let in_order = allowed.iter().find(|it| cells(&[it.batch(&it.rows)]) == found);
        assert!(!allowed.is_empty(), "it had to conflict");
        let next = in_order.or(ranked.next()).unwrap().clone();
        if matches!(step, Step::Sort) && version == last {
            assert!(found.is_sorted_by_key(|row| (row[1].is_none(), row[1], row[0])));
        }
        self.record(next, table, Some(step)).await;
    }

    /// Checks that `table` holds `snapshot`, and learns what the model leaves open.
    async fn record(&mut self, mut snapshot: Snapshot, table: Dataset, step: Option<&Step>) {
        let may_move = step.is_some_and(Step::may_move_rows);
        let compacts = step.is_some_and(Step::compacts);
        let may_reorder = may_move && snapshot.has_order;
        if may_reorder || matches!(step, Some(Step::Upsert(_))) {
            let order = all_ids(&table).await;
            snapshot.rows.sort_by_key(|row| {
                (may_reorder || row.born.is_none())
                    .then(|| order.iter().position(|&id| id == row.id()))
            });
        }
        let scan = table.scanner().columns(&["id"]).with_row_address(true).query().unwrap();
        self.check(&snapshot, &table).await;
        for (row, found) in snapshot.rows.iter_mut().zip(cells(&scan.to_table().await.unwrap())) {
            if row.address.is_some_and(|old| Some(old) != found[1]) {
                assert!(compacts || may_move && row.file.is_none(), "{row:?} has moved");
                self.gathered += u32::from(!compacts);
                row.file = None;
            }
            row.address = found[1];
            row.born.get_or_insert(table.version());
        }
        self.versions.insert(table.version(), (snapshot, table));
    }

    async fn check(&mut self, snapshot: &Snapshot, table: &Dataset) {
        let (expected, all) = ([snapshot.batch(&snapshot.rows)], table.scanner().query().unwrap());
        assert_eq!(table.schema().fields(), expected[0].schema().fields());
        assert_eq!(cells(&all.to_table().await.unwrap()), cells(&expected));

        let (filter, (offset, limit)) = (
            self.filter(snapshot, true),
            (self.rng.random_range(0..8), self.rng.random_range(1..30)),
        );
        let page =
            table.scanner().columns(&["id"]).filter(&filter.sql()).offset(offset).limit(limit);
        let matches: Vec<_> =
            snapshot.matching(&filter).map(Row::id).skip(offset).take(limit).collect();
        assert_eq!(ids(&page.query().unwrap().to_table().await.unwrap()), matches, "{filter:?}");

        let (reference, (c, _)) =
            (Reference::new(&expected), snapshot.columns.choose(&mut self.rng).unwrap());
        let filter =
            if self.rng.random() { self.filter(snapshot, true).sql() } else { "true".into() };
        let way = ["ASC", "DESC", "DESC NULLS LAST"].choose(&mut self.rng).unwrap();
        for sql in [
            format!(
                "SELECT count(*), count({c}), min({c}), max({c}), sum({c}) FROM t WHERE {filter}"
            ),
            format!("SELECT id, {c} AS v FROM t WHERE {filter} ORDER BY v {way}, id LIMIT 3"),
        ] {
            reference.check(table, &sql).await;
        }
    }

    /// Checks that each version is as it was, or has gone with a vacuum.
    async fn check_versions(&mut self, has_vacuumed: bool) {
        let (uri, last) = (uri(&self.folder), self.latest());
        for (version, (snapshot, _)) in self.versions.clone() {
            if has_vacuumed
                && version < last
                && !self.tags.values().any(|tagged| *tagged == version)
            {
                self.vacuumed.insert(version);
            }
            let table = Dataset::open_at(&uri, version).await;
            if self.vacuumed.contains(&version) {
                assert_eq!(table.unwrap_err().kind(), ErrorKind::NotFound);
                continue;
            }
            let table = table.unwrap();
            match table.sql("SELECT * FROM t").to_table().await {
                Err(error) if version < self.oldest_usable => {
                    assert!(error.to_string().contains("since it was adopted"), "{error}")
                }
                _ => self.check(&snapshot, &table).await,
            }
        }
    }
}

async fn run(written_or_adopted: u64) {
    let (mut histories, mut reruns, mut rebases, mut gathered) = (0, 0, 0, 0);
    for seed in seeds("2..6").filter(|seed| seed % 2 == written_or_adopted) {
        println!("seed {seed}");
        let mut history = History::new(seed, true).await;
        // So few fragments make trees only if their nodes are small.
        if seed % 8 >= 4 {
            history.set_fan_out([2, 4, 8, 16][(seed / 2 + seed / 8) as usize % 4]).await;
        }
        history.index(KIND_SETS[(seed + seed / 6) as usize % 6]).await;
        for _ in 0..STEPS {
            let kind = KINDS.choose_weighted(&mut history.rng, |(_, weight)| *weight).unwrap().0;
            for _ in 0..if kind == Kind::Burst { 16 } else { 1 } {
                let (version, step) = history.draw(kind);
                history.take(version, &step).await;
            }
        }
        history.check_versions(false).await;
        let verified = history.versions[&history.latest()].1.verify(&Default::default()).await;
        assert_eq!(verified.unwrap().problems, [""; 0]);
        histories += 1;
        reruns += history.reruns;
        rebases += history.rebases;
        gathered += history.gathered;
    }
    println!("{histories} histories, {reruns} reruns, {rebases} rebases, {gathered} rows gathered");
    assert!(histories < 2 || reruns > 0 && rebases > 0, "the writers no longer race");
}

#[tokio::test]
async fn written_tables_equal_the_model_at_every_version() {
    run(0).await;
}

#[tokio::test]
async fn adopted_tables_equal_the_model_at_every_version() {
    run(1).await;
}
