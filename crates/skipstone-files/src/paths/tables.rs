//! Folders that belong to a table. They also hold deleted and replaced rows, which only the
//! table's log tells apart.

use std::path::Path;

/// A kind of table, known by its log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TableKind {
    name: &'static str,
    /// The folder of its log.
    pub log: &'static str,
    /// If others may use the name of that folder, how a file in it must end.
    endings: &'static [&'static str],
}

impl TableKind {
    /// Those whose files may lie at any depth below their folder.
    pub const FOREIGN: [Self; 4] = [
        Self { name: "a Spark streaming", log: "_spark_metadata", endings: &[] },
        Self { name: "a Delta", log: "_delta_log", endings: &[] },
        Self {
            name: "an Iceberg",
            log: "metadata",
            endings: &[".metadata.json", ".metadata.json.gz"],
        },
        Self { name: "a Hudi", log: ".hoodie", endings: &[] },
    ];

    /// Its files are those in `data`.
    pub const OURS: Self = Self { name: "a Skipstone or Lance", log: "_versions", endings: &[] };

    fn all() -> impl Iterator<Item = Self> {
        Self::FOREIGN.into_iter().chain([Self::OURS])
    }

    /// The kind that keeps its log in a folder of this name.
    pub fn with_log(folder: &str) -> Option<Self> {
        Self::all().find(|kind| kind.log == folder)
    }

    /// Whether a file of this name in the folder of the log shows that there is a table.
    pub fn is_shown_by(self, file: &str) -> bool {
        self.endings.is_empty() || self.endings.iter().any(|ending| file.ends_with(ending))
    }

    fn is_at(self, folder: &Path) -> bool {
        std::fs::read_dir(folder.join(self.log)).is_ok_and(|entries| {
            let mut names = entries.flatten().map(|entry| entry.file_name());
            self.endings.is_empty() || names.any(|name| self.is_shown_by(&name.to_string_lossy()))
        })
    }

    /// The table whose folder is the local `folder`.
    pub fn at(folder: &Path) -> Option<Self> {
        Self::all().find(|kind| kind.is_at(folder))
    }

    /// The table that the files in the local `folder`, which has no links, belong to.
    pub fn around(folder: &Path) -> Option<(&Path, Self)> {
        if let Some(parent) = folder.parent()
            && folder.ends_with("data")
            && Self::OURS.is_at(parent)
        {
            return Some((parent, Self::OURS));
        }
        let at =
            |folder| Some((folder, Self::FOREIGN.into_iter().find(|kind| kind.is_at(folder))?));
        folder.ancestors().find_map(at)
    }

    /// Whether `load` and `adopt` read such a table by its log.
    pub fn is_readable(self) -> bool {
        ["_delta_log", "metadata"].contains(&self.log)
    }

    /// Why the table in the `folder`, as a message names it, is not read.
    pub fn refusal(self, folder: &str) -> String {
        let remedy = if self.is_readable() {
            "give that folder by itself"
        } else {
            "export it to Parquet first"
        };
        format!(
            "{folder} is {} table, whose files alone would give wrong rows; {remedy}",
            self.name
        )
    }
}
