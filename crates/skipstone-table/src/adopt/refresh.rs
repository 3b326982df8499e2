//! Following the adopted files and folders as they change.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use serde::Serialize;

use super::find::{self, Found, Listing};
use super::{AdoptOptions, add_files};
use crate::commit::{Change, Operation};
use crate::manifest::Origin;
use crate::{Error, ErrorKind, Io, Result, Table};

/// What a refresh found. If no file is listed, it made no version.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Refreshed {
    /// Files that are new to the table.
    pub added: Vec<String>,
    /// Files that were indexed again.
    pub changed: Vec<String>,
    /// Files that have gone, and whose rows have left the table.
    pub dropped: Vec<String>,
    /// What else the user may want to know, a sentence each.
    pub notes: Vec<String>,
}

/// Indexes new and changed files, and drops missing ones.
pub fn refresh<'a>(
    table: &'a Table,
    options: &'a AdoptOptions,
    io: &'a Io,
) -> BoxFuture<'a, Result<(Table, Refreshed)>> {
    Box::pin(async move {
        let (store, catalog) = (&table.store, table.catalog(io).await?);
        let sources = table.manifest.sources(store).await?;
        let adopted = || catalog.fragments().iter().filter(|fragment| fragment.is_adopted());
        let is_followed = |path: &str| {
            path.match_indices('/').any(|(at, _)| sources.folders.contains(&path[..at]))
        };
        let loose = adopted()
            .map(|fragment| &fragment.path)
            .chain(sources.retired.keys())
            .filter(|path| !is_followed(path));
        let places: Vec<_> = sources
            .folders
            .iter()
            .chain(loose)
            .map(|place| store.at_location(place))
            .collect::<Result<_>>()?;
        for folder in places[..sources.folders.len()]
            .iter()
            .filter(|folder| folder.local_path("").is_some_and(|path| !path.exists()))
        {
            if adopted().any(|fragment| fragment.path.starts_with(&format!("{}/", folder.uri()))) {
                let remedy = "mount it, or make it again, empty, to drop its files";
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format_args!("the adopted folder `{}` has gone: {remedy}", folder.uri()),
                ));
            }
        }
        let Listing { files, notes, .. } = find::parquet_files(&places, true).await?;
        let mut files: BTreeMap<_, _> =
            files.into_iter().map(|found| (found.file.name.clone(), found)).collect();

        let (mut change, mut to_index) = (Change::to(table, Operation::Refresh), Vec::new());
        let mut done = Refreshed { notes, ..Default::default() };
        for (fragment, file) in catalog.fragments().iter().zip(&catalog.files) {
            let (Origin::Adopted { stamp }, path, first) =
                (&fragment.origin, &fragment.path, to_index.len())
            else {
                continue;
            };
            // One that was adopted by name may be passed over in the listing of its folder.
            let found = match files.remove(path) {
                None if is_followed(path) => {
                    find::parquet_files(&[store.at_location(&file.name)?], true).await?.files.pop()
                }
                found => found,
            };
            match found {
                Some(found) if found.is(fragment.size, stamp) => continue,
                Some(found) => {
                    done.notes.extend(fragment.deletion.as_ref().map(|_| taken_whole(path)));
                    done.changed.push(path.clone());
                    to_index.push(Found { had: fragment.column_ids().collect(), ..found });
                }
                None => done.dropped.push(path.clone()),
            }
            change.replacements.push((vec![fragment.id], first..to_index.len()));
        }
        for (path, found) in files {
            match sources.retired.get(&path) {
                Some(old) if found.is(old.size, &old.stamp) => continue,
                Some(old) if old.copied => {
                    done.notes.push(format!("`{path}` has changed, but was compacted into the table and is not followed; `adopt` would add its rows again"));
                    continue;
                }
                Some(_) => {
                    done.notes.push(taken_whole(&path));
                    done.changed.push(path);
                }
                None => done.added.push(path),
            }
            to_index.push(found);
        }
        if to_index.is_empty() && change.replacements.is_empty() {
            return Ok((table.clone(), done));
        }
        let prepared = add_files(store, &mut change, Some(table), to_index, options, io).await;
        Ok((change.commit(prepared, store, Some(table.clone())).await?.table, done))
    })
}

fn taken_whole(path: &str) -> String {
    format!("`{path}` is taken whole: what was deleted or updated in its old form is forgotten")
}
