//! The places outside its folder that a table reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::io::OWN_FOLDERS;
use crate::io::is_within;
use crate::manifest::{Followed, tags, versions};
use crate::{Io, Result, Table};

/// More files than this in one folder are shown as that folder.
const NAMED_FILES: usize = 5;

impl Table {
    /// The folders, globs and files outside its own folder that this version reads or follows,
    /// with links resolved.
    pub async fn outside_places(&self) -> Result<Vec<String>> {
        let snapshot = self.snapshot(&Io::default()).await?;
        let sources = self.manifest.sources(&self.store).await?;
        let mut followed = sources.followed();
        let source = self.manifest.source_table.as_ref();
        followed.extend(source.map(|it| Followed {
            place: &it.folder,
            folder: &it.folder,
            glob: None,
        }));
        let adopted = snapshot.adopted_places().map(|place| &snapshot.fragments()[place].path);
        let former = sources.former.iter().filter(|it| !it.is_gone).map(|it| &it.file.path);

        let mut paths: BTreeSet<_> = self.links().into_iter().collect();
        for path in adopted.chain(former) {
            paths.insert(self.resolved(path)?);
        }
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        for path in paths.iter().filter(|path| !followed.iter().any(|it| it.holds(path))) {
            let folder = &path[..path.rfind('/').map_or(0, |at| at + 1)];
            by_folder.entry(folder).or_default().push(path.clone());
        }
        let mut places = BTreeSet::new();
        for one in &followed {
            places.insert(self.resolved(one.folder)? + &one.place[one.folder.len()..]);
        }
        for (folder, files) in by_folder {
            places.extend(if files.len() > NAMED_FILES { vec![folder.into()] } else { files });
        }
        places.extend(source.map(|it| it.version.location.clone()));
        let own = self.store.own_location();
        Ok(places.into_iter().filter(|place| !is_within(place, &own)).collect())
    }

    fn resolved(&self, location: &str) -> Result<String> {
        let place = self.store.at_location(location)?;
        Ok(place.location(&place.real_path(&place.root)))
    }

    /// Where the links among its own folders and files lead.
    fn links(&self) -> Vec<String> {
        let folders = OWN_FOLDERS.into_iter().chain([versions::FOLDER, tags::FOLDER]);
        let mut links = Vec::<PathBuf>::new();
        for folder in folders.filter_map(|folder| self.store.local_path(folder)) {
            let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
            let linked = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_symlink()));
            links.extend(linked.map(|entry| entry.path()));
            links.extend(folder.is_symlink().then_some(folder));
        }
        let targets = links.iter().filter_map(|link| link.canonicalize().ok());
        targets.map(|target| target.to_string_lossy().into()).collect()
    }
}
