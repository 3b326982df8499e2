//! The files that a path, a folder or a glob stands for.

use std::collections::{BTreeMap, HashMap, HashSet};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, future, stream};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};
use skipstone_files::paths::markers::{self, Markers};
use skipstone_files::paths::{Glob, Reach, TableKind, WalkError, is_parquet_name, walk};

use super::Store;
use super::is_within;
use crate::{Error, ErrorKind, Result};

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
    pub(crate) note: Option<String>,
}

/// Lists sources, and refuses the files of tables.
#[derive(Default)]
pub(crate) struct Lister {
    /// The folders that were found not to be tables.
    cleared: HashSet<String>,
    /// A folder to pass over where a source holds it.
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
        Self { own: Some(table.own_location()), ..Self::default() }
    }

    /// If nothing has the very name of `source`, and it `may_be_glob`, it is taken as one.
    pub(crate) async fn list(&mut self, source: &Store, may_be_glob: bool) -> Result<Listed> {
        let all = names(&source.root);
        let mut listed = match source.as_file().await? {
            Some(file) => {
                let files = vec![(file, Reach::Named)];
                Listed { shape: Shape::File, given: all.len() - 1, files, note: None }
            }
            None => self.below(source, Shape::Folder, &all, &Glob::default()).await?,
        };
        let exists =
            !listed.files.is_empty() || source.local_path("").is_some_and(|it| it.exists());
        if let Some((given, glob)) = Glob::find(&all).filter(|_| may_be_glob && !exists) {
            listed = self.below(source, Shape::Glob, &all[..given], &glob).await?;
        }
        let name = |file: &ObjectMeta| file.location.filename().and_then(is_parquet_name);
        let mut parquet = listed.files.iter().filter(|(file, _)| name(file) != Some(false));
        if source.is_local {
            parquet.try_for_each(|(file, _)| self.refuse_local_table_around(source, file))?;
        } else if parquet.next().is_some() {
            self.refuse_table_around(source, &all[..listed.given]).await?;
        }
        Ok(listed)
    }

    /// The files below the folder `base` that `glob` takes.
    async fn below(
        &self,
        source: &Store,
        shape: Shape,
        base: &[&str],
        glob: &Glob,
    ) -> Result<Listed> {
        let start = source.location(&joined(base)?);
        let own = self.own.as_deref().filter(|own| !is_within(&start, own));
        let (files, note) = if source.is_local {
            walk_local(&start, glob, own)?
        } else {
            matches(source, base, glob, own).await?
        };
        Ok(Listed { shape, given: base.len(), files, note })
    }

    /// A link may lead into a table from anywhere.
    fn refuse_local_table_around(&mut self, source: &Store, file: &ObjectMeta) -> Result<()> {
        let folder =
            source.location(&source.real_path(&file.location).parent().unwrap_or_default());
        if self.cleared.insert(folder.clone())
            && let Some((table, kind)) = TableKind::around(folder.as_ref())
        {
            return Err(Error::input(kind.refusal(&format!("`{}`", table.display()))));
        }
        Ok(())
    }

    async fn refuse_table_around(&mut self, source: &Store, folder: &[&str]) -> Result<()> {
        let mut suspects = Vec::new();
        for depth in 0..=folder.len() {
            let path = joined(&folder[..depth])?;
            if !self.cleared.insert(source.location(&path)) {
                continue;
            }
            suspects.extend(TableKind::FOREIGN.map(|kind| (path.clone(), kind)));
            if depth == folder.len() && folder.last() == Some(&"data") {
                suspects.push((joined(&folder[..depth - 1])?, TableKind::OURS));
            }
        }
        let probes = suspects.iter().map(|(folder, kind)| async move {
            // The caller may have no right to look above the files.
            let log = source.objects.list(Some(&folder.clone().join(kind.log)));
            let mut log = log.take(MOST_LOG_FILES);
            while let Some(Ok(file)) = log.next().await {
                if kind.is_shown_by(file.location.as_ref()) {
                    return Err(refused(source, folder, *kind));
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

/// The files that are found, and a note.
type Files = (Vec<(ObjectMeta, Reach)>, Option<String>);

fn walk_local(folder: &str, glob: &Glob, own: Option<&str>) -> Result<Files> {
    let folder = std::path::Path::new(folder);
    if !folder.is_symlink() && !folder.try_exists().unwrap_or(true) {
        return Ok(Files::default());
    }
    let unreachable = |path: &std::path::Path, error: std::io::Error| {
        let is_missing = error.kind() == std::io::ErrorKind::NotFound;
        let kind = if is_missing { ErrorKind::NotFound } else { ErrorKind::Io };
        Error::new(kind, format_args!("cannot read `{}`: {error}", path.display()))
    };
    let walked = walk(folder, glob, own.map(AsRef::as_ref)).map_err(|error| match error {
        WalkError::Unreachable(path, error) => unreachable(&path, error),
        WalkError::Refused(path, reason) => Error::input(format!("`{}`: {reason}", path.display())),
        WalkError::Table(path, kind) => {
            Error::input(kind.refusal(&format!("`{}`", path.display())))
        }
    })?;
    let mut files = Vec::new();
    for (below, reach) in walked.files {
        let path = folder.join(&below);
        let meta = path.metadata().map_err(|error| unreachable(&path, error))?;
        let modified = meta.modified().map_err(|error| unreachable(&path, error))?;
        let location = match Path::from_absolute_path(&path) {
            _ if !meta.is_file() => continue,
            Ok(location) => location,
            Err(_) if is_parquet_name(&below.to_string_lossy()) == Some(false) => continue,
            Err(error) => return Err(Error::input(error)),
        };
        let last_modified = modified.into();
        let file =
            ObjectMeta { location, last_modified, size: meta.len(), e_tag: None, version: None };
        files.push((file, reach));
    }
    files.sort_by(|(a, _), (b, _)| a.location.cmp(&b.location));
    Ok((files, walked.note))
}

/// By folder, the markers among the `listed` files.
async fn read_markers(source: &Store, listed: &[ObjectMeta]) -> Result<HashMap<Path, Markers>> {
    let read = async |file: &ObjectMeta| match file.size {
        0 => Ok(Some(Bytes::new())),
        1..=markers::MOST_BYTES => {
            source.objects.get(&file.location).await?.bytes().await.map(Some)
        }
        _ => Ok(None),
    };
    let is_marker = |file: &&ObjectMeta| file.location.filename().is_some_and(markers::is_marker);
    let files: Vec<_> = listed.iter().filter(is_marker).collect();
    let reads: Vec<_> = files.iter().map(|file| read(file)).collect();
    let contents: Vec<_> = stream::iter(reads).buffered(LISTS_IN_FLIGHT).try_collect().await?;
    let mut all = HashMap::<Path, Markers>::new();
    for (ObjectMeta { location, .. }, bytes) in files.into_iter().zip(contents) {
        let markers = all.entry(location.parent().unwrap_or_default()).or_default();
        let added = markers.add(location.filename().unwrap_or_default(), bytes.as_deref());
        added
            .map_err(|reason| Error::input(format!("`{}`: {reason}", source.location(location))))?;
    }
    Ok(all)
}

/// The objects below `base` that `glob` takes, unless it takes a table or any file of one.
async fn matches(source: &Store, base: &[&str], glob: &Glob, own: Option<&str>) -> Result<Files> {
    let reach = |path: &Path| glob.reach(&names(path)[base.len()..]);
    let mut listed = candidates(source, base, glob).await?;
    if let Some(own) = own {
        listed.retain(|file| !is_within(&source.location(&file.location), own));
    }
    let markers = read_markers(source, &listed).await?;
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
    let all = files.len();
    files.retain(|(ObjectMeta { location, .. }, _)| {
        let markers = markers.get(&location.parent().unwrap_or_default());
        markers.is_none_or(|markers| markers.is_committed(location.filename().unwrap_or_default()))
    });
    let note = markers::note(all - files.len());
    Ok((files, note))
}

/// The files below `base`, but for those in folders that `glob` rules out and that are no log.
async fn candidates(source: &Store, base: &[&str], glob: &Glob) -> Result<Vec<ObjectMeta>> {
    let mut folders = vec![joined(base)?];
    let mut whole = Vec::new();
    let mut files = Vec::new();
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
