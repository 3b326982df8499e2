//! Changes to the fragments that chunks list, kept beside the chunks so that deleting one row does
//! not write a thousand fragments again.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::{Fragment, envelope};
use crate::{Io, Result, Store};

/// By id, a fragment as it is now, or `None` if it has left the table.
pub(crate) type EditMap = BTreeMap<u32, Option<Fragment>>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Edits {
    /// Oldest first. A later edit of a fragment overrides an earlier one.
    pub(crate) files: Vec<EditFile>,
    /// The edits after those.
    pub(crate) recent: EditMap,
    /// How many fewer fragments and live rows there are than the chunks count.
    pub(crate) fragments_removed: usize,
    pub(crate) rows_removed: u64,
}

/// An immutable file that holds an [`EditMap`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct EditFile {
    pub(crate) path: String,
    pub(crate) edits: usize,
}

impl Edits {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.recent.is_empty()
    }

    /// The last edit of each fragment.
    pub(crate) async fn read(&self, store: &Store, io: &Io) -> Result<EditMap> {
        let read = |file| envelope::read_shared::<EditMap>(store, file, io);
        let files = try_join_all(self.files.iter().map(|file| read(&file.path))).await?;
        let mut all = EditMap::new();
        for edits in files {
            all.extend(EditMap::clone(&edits));
        }
        all.extend(self.recent.clone());
        Ok(all)
    }
}
