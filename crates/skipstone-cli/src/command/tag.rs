//! `skipstone tag`.

use clap::Args;
use skipstone::Dataset;

use crate::console;
use crate::failure::Result;
use crate::grid::{Align, Grid};

const EXAMPLES: &str = "\
Examples:
  skipstone tag flights
  skipstone tag flights audited
  skipstone tag flights launch 3
  skipstone tag flights audited --delete";

/// Name a version and keep it from vacuum, or list the tags
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Tag {
    /// The table's folder
    table: String,
    /// The tag. Without it, the tags are listed
    name: Option<String>,
    /// A version, tag or time [default: the latest]
    version: Option<String>,
    /// The same as VERSION
    #[arg(long, value_name = "VERSION", requires = "name", conflicts_with = "version")]
    at: Option<String>,
    /// Remove the tag
    #[arg(long, requires = "name", conflicts_with_all = ["version", "at"])]
    delete: bool,
    /// Make a tag that exists name this version
    #[arg(long = "move", requires = "name", conflicts_with = "delete")]
    moves: bool,
}

impl Tag {
    pub(super) async fn run(self) -> Result<()> {
        let dataset = match self.version.as_deref().or(self.at.as_deref()) {
            Some(at) => Dataset::open_at(&self.table, at).await?,
            None if self.name.is_some() && !self.delete => Dataset::open(&self.table).await?,
            None => Dataset::open_stored(&self.table).await?,
        };
        match &self.name {
            Some(name) if self.delete => {
                dataset.delete_tag(name).await?;
                console::tell(&format!("removed the tag `{name}`"));
            }
            Some(name) => {
                if self.moves {
                    dataset.move_tag(name).await?;
                } else {
                    dataset.create_tag(name).await?;
                }
                console::tell(&format!("`{name}` names version {}", dataset.version()));
            }
            None => {
                let mut grid = Grid::new([("tag", Align::Left), ("version", Align::Right)]);
                dataset
                    .tags()
                    .await?
                    .into_iter()
                    .for_each(|(name, version)| grid.push([name, version.to_string()]));
                console::print(grid.drain())?;
            }
        }
        Ok(())
    }
}
