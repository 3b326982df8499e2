//! Removing a whole table.

use futures::{StreamExt, TryStreamExt};

use super::needed::Needed;
use super::{own_files, remove, remove_publications};
use crate::commit::turn;
use crate::folder::FolderLock;
use crate::io::OWN_FOLDERS;
use crate::manifest::{hint, tags, versions};
use crate::table::not_a_table;
use crate::{Io, Result, Store, Table};

/// Removes every version and tag, and every file that the table wrote. Adopted files stay, and so
/// does whatever else is in its folder.
pub async fn drop_table(store: &Store) -> Result<()> {
    let _in_place = FolderLock::shared(store).await;
    let Some(table) = Table::open_entry(store).await? else { return Err(not_a_table(store).await) };
    let folders = OWN_FOLDERS.into_iter().chain([versions::FOLDER, tags::FOLDER]);
    folders.into_iter().try_for_each(|folder| store.refuse_link(folder))?;
    let mut needed = Needed::default();
    needed.add(store, &table.manifest).await?;
    let files = own_files(store).await?;

    // Cut short, this leaves a table that opens whole, or none.
    remove_publications(store).await?;
    for (name, _) in tags::with_pins(store).await? {
        remove(store, &tags::path(&name)).await?;
    }
    store.discard(&[hint::NAME.into(), turn::NAME.into()]).await;
    for version in versions::list(store, &Io::default()).await? {
        remove(store, &versions::path(version)).await?;
    }
    let own = files.iter().filter(|(path, ..)| !needed.may_be_adopted(path));
    let removals = Vec::from_iter(own.map(|(path, ..)| remove(store, path)));
    futures::stream::iter(removals).buffer_unordered(16).try_collect::<()>().await?;
    remove_empty_folders(store);
    store.clear_disk_cache()
}

/// Removes the only version of a table that is `dropped`. Another writer may be making a new one.
pub(super) async fn remove_last_version(dropped: &Table) -> Result<()> {
    let store = &dropped.store;
    store.discard(&[hint::NAME.into(), turn::NAME.into()]).await;
    remove(store, &versions::path(dropped.version())).await?;
    remove_empty_folders(store);
    Ok(())
}

pub(crate) fn remove_empty_folders(store: &Store) {
    let folders = OWN_FOLDERS.into_iter().chain([versions::FOLDER, tags::FOLDER, ""]);
    for folder in folders.filter_map(|folder| store.local_path(folder)) {
        // It stays if it holds other files.
        std::fs::remove_dir(folder).ok();
    }
}
