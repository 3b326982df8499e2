//! Following the adopted files and folders as they change.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use serde::Serialize;

use super::find::{Found, Layout, Listing};
use super::{AdoptOptions, add_files, columns};
use crate::commit::{Change, Operation};
use crate::manifest::Origin;
use crate::paths::{Glob, Reach};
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
        let hive = options.hive_partitioning_after(&sources)?;
        let adopted = || catalog.fragments().iter().filter(|fragment| fragment.is_adopted());
        let globs = sources.globs.iter().filter_map(|glob| {
            let names: Vec<_> = glob.split('/').collect();
            Glob::find(&names).map(|(given, glob)| (names[..given].join("/"), glob))
        });
        let globs: Vec<_> = globs.collect();
        let is_followed = |path: &str| {
            let matches = |(folder, glob): &(String, Glob)| {
                let below = path.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/'));
                below.is_some_and(|it| glob.reach(&Vec::from_iter(it.split('/'))) > Reach::Above)
            };
            path.match_indices('/').any(|(at, _)| sources.folders.contains(&path[..at]))
                || globs.iter().any(matches)
        };
        for folder in sources.folders.iter().chain(globs.iter().map(|(folder, _)| folder)) {
            let has_gone = store.at_location(folder)?.local_path("").is_some_and(|it| !it.exists());
            if has_gone && adopted().any(|one| one.path.starts_with(&format!("{folder}/"))) {
                let remedy = "mount it, or make it again, empty, to drop its files";
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format_args!("the adopted folder `{folder}` has gone: {remedy}"),
                ));
            }
        }
        let paths = adopted().map(|fragment| &fragment.path).chain(sources.retired.keys());
        let loose = paths.filter(|path| !is_followed(path));
        let places = Vec::from_iter(sources.folders.iter().chain(&sources.globs).chain(loose));
        let mut listing = Listing::new(store);
        for place in places {
            listing.add(&store.at_location(place)?, sources.globs.contains(place)).await?;
        }
        let (files, notes) =
            (std::mem::take(&mut listing.files), std::mem::take(&mut listing.notes));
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
                    listing.add(&store.at_location(&file.name)?, false).await?;
                    listing.files.pop()
                }
                found => found,
            };
            match found {
                Some(found) if found.is(fragment.size, stamp) => continue,
                Some(found) => {
                    done.notes.extend(fragment.deletion.as_ref().map(|_| taken_whole(path)));
                    done.changed.push(path.clone());
                    let (columns, constants) =
                        (fragment.columns.clone(), fragment.constants.clone());
                    to_index.push(Found { layout: Layout { columns, constants }, ..found });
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
        let old = &table.manifest.columns;
        change.columns =
            columns::settle(Some(old), &mut to_index, hive, &mut done.notes, io).await?;
        change.sources.hive_partitioning = hive;
        let prepared = add_files(store, &mut change, Some(table), to_index, options, io).await;
        Ok((change.commit(prepared, store, Some(table.clone())).await?.table, done))
    })
}

fn taken_whole(path: &str) -> String {
    format!("`{path}` is taken whole: what was deleted or updated in its old form is forgotten")
}
