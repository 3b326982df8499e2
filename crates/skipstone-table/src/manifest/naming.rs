//! What a name in a folder of tables stands for. It is in the manifest, so that one commit changes it.

use serde::{Deserialize, Serialize};

/// That of a plain table is the default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Naming {
    /// Whether the name is free. Earlier versions stay until a vacuum.
    pub(crate) is_dropped: bool,
    pub(crate) view: Option<View>,
    /// How often its folder was about to be moved. A writer from before may have put files elsewhere.
    pub(crate) folder_moves: u32,
    pub(crate) renaming: Option<Renaming>,
    pub(crate) renamed_from: Option<RenamedFrom>,
}

/// A stored query.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// Its SQL.
    pub sql: String,
    /// If it names files, the folder that their relative paths start from.
    pub base: Option<String>,
    /// Shows who wrote those two.
    pub(crate) signature: Option<String>,
}

/// The table is dropped if and when the one called `to` has been renamed from this commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Renaming {
    pub(crate) to: String,
    /// The only version of that one which may do so.
    pub(crate) version: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RenamedFrom {
    pub(crate) name: String,
    pub(crate) commit_id: String,
}

impl View {
    /// No place starts so.
    pub(crate) fn signed_text(&self) -> String {
        format!("\0view {:?}", (&self.base, &self.sql))
    }
}

impl Naming {
    pub(crate) fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    /// Whether a reader that knew none of this would take it for a table that it is not.
    pub(crate) fn may_be_no_table(&self) -> bool {
        self.is_dropped || self.view.is_some() || self.renaming.is_some()
    }

    /// What the next version keeps of it.
    pub(crate) fn lasting(&self) -> Self {
        Self { is_dropped: false, view: None, renaming: None, ..self.clone() }
    }
}
