//! The files that a path, a folder or a glob stands for.

use std::collections::{BTreeMap, HashSet};

use futures::{StreamExt, TryStreamExt, future, stream};
use object_store::ObjectMeta;
use object_store::path::Path;

use super::Store;
use crate::paths::{Glob, Reach, TableKind, is_parquet_name};
use crate::{Error, Result};

const LISTS_IN_FLIGHT: usize = 16;

/// How far into a folder such as `metadata/` to look for the signs of a table.
const MOST_LOG_FILES: usize = 10_000;

/// What a source turned out to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    File,
    Folder,
    Glob,
}

pub(crate) struct Listed {
    pub(crate) shape: Shape,
    /// How many folders at the start of the files' paths the source spells out.
    pub(crate) given: usize,
    /// In name order, and none hidden. Each is [`Reach::Within`] or [`Reach::Named`].
    pub(crate) files: Vec<(ObjectMeta, Reach)>,
}

/// Lists sources, and refuses the files of tables.
#[derive(Default)]
pub(crate) struct Lister {
    /// The folders that were found not to be tables.
    cleared: HashSet<String>,
    /// A folder to pass over where a source holds it, with a slash at its end.
    own: Option<String>,
}

pub(crate) fn names(path: &Path) -> Vec<&str> {
    path.as_ref().split('/').filter(|name| !name.is_empty()).collect()
}

fn joined(names: &[&str]) -> Result<Path> {
    Path::parse(names.join("/")).map_err(Error::input)
}

impl Lister {
    /// For a table that may lie inside a folder that it adopts.
    pub(crate) fn around(table: &Store) -> Self {
        Self { own: Some(format!("{}/", table.location(&table.root))), ..Self::default() }
    }

    /// If nothing has the very name of `source`, and it `may_be_glob`, it is taken as one.
    pub(crate) async fn list(&mut self, source: &Store, may_be_glob: bool) -> Result<Listed> {
        let (all, own) = (names(&source.root), self.own.as_deref());
        let mut listed = match source.as_file().await? {
            Some(file) => {
                let (given, files) = (all.len() - 1, vec![(file, Reach::Named)]);
                Listed { shape: Shape::File, given, files }
            }
            None => {
                let files = matches(source, &all, &Glob::default(), own).await?;
                Listed { shape: Shape::Folder, given: all.len(), files }
            }
        };
        let exists =
            !listed.files.is_empty() || source.local_path("").is_some_and(|it| it.exists());
        if let Some((given, glob)) = Glob::find(&all).filter(|_| may_be_glob && !exists) {
            let files = matches(source, &all[..given], &glob, own).await?;
            listed = Listed { shape: Shape::Glob, given, files };
        }
        let name = |file: &ObjectMeta| file.location.filename().and_then(is_parquet_name);
        if listed.files.iter().any(|(file, _)| name(file) != Some(false)) {
            self.refuse_table_around(source, &all[..listed.given]).await?;
        }
        Ok(listed)
    }

    async fn refuse_table_around(&mut self, source: &Store, folder: &[&str]) -> Result<()> {
        let mut unknown = Vec::new();
        for depth in 0..=folder.len() {
            let folder = joined(&folder[..depth])?;
            unknown.extend(self.cleared.insert(source.location(&folder)).then_some(folder));
        }
        if source.is_local {
            let Some(folder) = unknown.last() else { return Ok(()) };
            let folder = std::path::PathBuf::from(source.location(folder));
            return TableKind::around(&folder).map_or(Ok(()), |(folder, kind)| {
                Err(Error::input(kind.refusal(&format!("`{}`", folder.display()))))
            });
        }
        let probes =
            unknown.iter().flat_map(|folder| TableKind::FOREIGN.map(|kind| (folder, kind)));
        let probes = probes.map(|(folder, kind)| async move {
            // The caller may have no right to look above the files.
            let log = source.objects.list(Some(&folder.clone().join(kind.log)));
            let mut log = log.take(MOST_LOG_FILES);
            while let Some(Ok(file)) = log.next().await {
                if kind.is_shown_by(file.location.as_ref()) {
                    return Err(refused(source, folder, kind));
                }
            }
            Ok(())
        });
        future::try_join_all(Vec::from_iter(probes)).await.map(drop)
    }
}

fn refused(source: &Store, folder: &Path, kind: TableKind) -> Error {
    Error::input(kind.refusal(&format!("`{}`", source.location(folder))))
}

/// The files below `base` that `glob` takes, unless it takes a table or any file of one.
async fn matches(
    source: &Store,
    base: &[&str],
    glob: &Glob,
    own: Option<&str>,
) -> Result<Vec<(ObjectMeta, Reach)>> {
    let reach = |path: &Path| glob.reach(&names(path)[base.len()..]);
    let (mut listed, start) =
        (candidates(source, base, glob).await?, source.location(&joined(base)?));
    if let Some(own) = own.filter(|own| !format!("{start}/").starts_with(own)) {
        listed.retain(|file| !source.location(&file.location).starts_with(own));
    }
    let mut tables = BTreeMap::new();
    for file in &listed {
        let names = names(&file.location);
        for depth in base.len()..names.len() - 1 {
            let kind = TableKind::with_log(names[depth]);
            if let Some(kind) = kind.filter(|kind| kind.is_shown_by(file.location.as_ref())) {
                tables.insert(joined(&names[..depth])?, kind);
            }
        }
    }
    let judged = listed.into_iter().map(|file| (reach(&file.location), file));
    let mut files: Vec<_> = judged
        .filter(|(reach, _)| *reach > Reach::Above)
        .map(|(reach, file)| (file, reach))
        .collect();
    files.sort_by(|(a, _), (b, _)| a.location.cmp(&b.location));
    for (folder, kind) in &tables {
        let is_inside = |(file, _): &(ObjectMeta, _)| file.location.prefix_matches(folder);
        if reach(folder) > Reach::Above || files.iter().any(is_inside) {
            return Err(refused(source, folder, *kind));
        }
    }
    Ok(files)
}

/// The files below `base`, but for those in folders that `glob` rules out and that are no log.
async fn candidates(source: &Store, base: &[&str], glob: &Glob) -> Result<Vec<ObjectMeta>> {
    let (mut folders, mut whole, mut files) = (vec![joined(base)?], Vec::new(), Vec::new());
    for _ in 0..glob.levels() {
        let list =
            |folder: Path| async move { source.objects.list_with_delimiter(Some(&folder)).await };
        let lists: Vec<_> = std::mem::take(&mut folders).into_iter().map(list).collect();
        let lists: Vec<_> = stream::iter(lists).buffered(LISTS_IN_FLIGHT).try_collect().await?;
        for list in lists {
            files.extend(list.objects);
            for folder in list.common_prefixes {
                if folder.filename().and_then(TableKind::with_log).is_some() {
                    whole.push(folder);
                } else if glob.reach(&names(&folder)[base.len()..]) != Reach::Outside {
                    folders.push(folder);
                }
            }
        }
    }
    let list = |folder: &Path| source.objects.list(Some(folder)).try_collect::<Vec<_>>();
    let lists: Vec<_> = folders.iter().chain(&whole).map(list).collect();
    files.extend(stream::iter(lists).buffered(LISTS_IN_FLIGHT).try_concat().await?);
    // Some stores give an empty object for a folder.
    let parents: HashSet<_> = files.iter().filter_map(|file| file.location.parent()).collect();
    files.retain(|file| {
        names(&file.location).len() > base.len() && !parents.contains(&file.location)
    });
    Ok(files)
}
