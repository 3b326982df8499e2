//! A table with one of everything, among files that are not its own, and ways to forge its files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use skipstone_mask::RowSet;
use skipstone_table::{
    Io, Operation, Result, Store, Table, Transaction, VacuumOptions, Vacuumed, WriteMode,
    create_index,
};
use tempfile::TempDir;

use crate::support::{adopt, numbers, store, write, write_parquet};

pub struct Scene {
    pub root: PathBuf,
    pub store: Store,
    /// As it was before any forging. It has a chunk, deletions, an index, sources and the tag `kept`.
    pub table: Table,
    _folder: TempDir,
}

impl Scene {
    /// The table is in `table`, its adopted file in `adopted`, and a copy of it in `outside`.
    pub async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("adopted")).unwrap();
        write_parquet(&root.join("adopted/a.parquet"), &numbers(0..8), None);
        adopt(&root.join("table"), &root.join("adopted"), &Io::default()).await.unwrap();
        let store = store(root.join("table"));
        let table = write(&store, WriteMode::Append, vec![numbers(8..16)]).await.unwrap();
        let table = create_index(&table, &["n".into()], "btree", &Default::default())
            .await
            .unwrap()
            .unwrap();
        let mut scene =
            Self { table: delete(&table, 1).await.unwrap(), root, store, _folder: folder };

        // A writer makes a chunk only of many fragments.
        forge(&scene.latest(), |body| {
            let first = body["recent"].as_array_mut().unwrap().remove(0);
            let sources = body["sources"].as_str().unwrap();
            let path = sources.replace(".sources", ".chunk");
            body["chunks"] = json!([{"path": path, "fragments": 1, "rows": 8}]);
            fs::copy(scene.latest(), scene.inside(&path)).unwrap();
            forge(&scene.inside(&path), |chunk| *chunk = json!([first]));
        });
        scene.table = Table::open(&scene.store).await.unwrap();
        scene.table.create_tag("kept").await.unwrap();
        for (path, bytes) in files(&scene.inside("")) {
            let copy =
                scene.root.join("outside").join(path.strip_prefix(scene.inside("")).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(copy, bytes).unwrap();
        }
        scene
    }

    pub fn inside(&self, path: &str) -> PathBuf {
        self.root.join("table").join(path)
    }

    /// The first file of the table whose name ends so.
    pub fn find(&self, ending: &str) -> PathBuf {
        let mut paths = files(&self.inside("")).into_keys();
        paths.find(|path| path.to_str().unwrap().ends_with(ending)).unwrap()
    }

    pub fn latest(&self) -> PathBuf {
        self.find(".manifest")
    }

    /// Every file that is not in the table's folder.
    pub fn sentinels(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut all = files(&self.root);
        all.retain(|path, _| !path.starts_with(self.inside("")));
        all
    }
}

/// The files under `folder`, without following links.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let of_entry = |entry: std::io::Result<fs::DirEntry>| match entry.unwrap().path() {
        path if path.is_symlink() => BTreeMap::new(),
        path if path.is_dir() => files(&path),
        path => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    fs::read_dir(folder).unwrap().flat_map(of_entry).collect()
}

/// `sealed` with its body edited, under a checksum that is right.
pub fn forged(sealed: &[u8], edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let lines: Vec<_> = str::from_utf8(sealed).unwrap().lines().collect();
    let mut body = lines[2].parse().unwrap();
    edit(&mut body);
    let lines = format!("{}\n{body}\n", lines[1]);
    format!("{:08x}\n{lines}", crc32fast::hash(lines.as_bytes())).into()
}

pub fn forge(file: &Path, edit: impl FnOnce(&mut Value)) {
    fs::write(file, forged(&fs::read(file).unwrap(), edit)).unwrap();
}

/// Deletes one row of the last fragment.
pub async fn delete(table: &Table, row: u32) -> Result<Table> {
    let last = table.snapshot(&Io::default()).await?.fragments().last().unwrap().id();
    let mut transaction = Transaction::new(table, Operation::Delete);
    transaction.delete([(last, RowSet::from(row..row + 1))].into_iter().collect());
    Ok(transaction.commit(Ok(())).await?.table)
}

/// Keeps nothing for its age.
pub async fn vacuum(store: &Store) -> Result<Vacuumed> {
    let mut options = VacuumOptions::default();
    (options.older_than, options.orphans_older_than) = (Duration::ZERO, Duration::ZERO);
    skipstone_table::vacuum(store, &options).await
}
