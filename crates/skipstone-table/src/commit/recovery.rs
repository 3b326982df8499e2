//! The way back from a latest manifest that is damaged or has gone.

use crate::manifest::{Manifest, versions};
use crate::{ErrorKind, Io, Result, Store, Table};

/// What a restore of `restored` commits on top of: the latest version, or else a stand-in for it.
///
/// Only a restore may do this, since only there has the user said which rows the table is to have.
pub(super) async fn base_for_restore(
    store: &Store,
    restored: Option<&Table>,
) -> Result<Option<Table>> {
    let damage = match Table::latest_or(store, restored).await {
        Err(error) if error.kind() == ErrorKind::Damaged => error,
        latest => return latest,
    };
    let io = Io::default();
    let (listed, mut last_whole) = (versions::list(store, &io).await?, None);
    for &version in listed.iter().rev() {
        last_whole = versions::read_if_whole(store, version, &io).await?;
        if last_whole.is_some() {
            break;
        }
    }
    let last_whole = last_whole.or_else(|| Some(Manifest::clone(&restored?.manifest)));
    // The damaged file keeps its number: with a gap, a stale hint would pass for the latest.
    let (last_whole, &version) = last_whole.zip(listed.last()).ok_or(damage)?;
    Ok(Some(Table::new(store, Manifest { version, ..last_whole }, io)))
}
