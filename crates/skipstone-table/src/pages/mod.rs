//! Reading Parquet page by page.
//!
//! The page directory says where each page is and which rows it holds, so a read needs neither
//! the file's footer nor its page index.

mod aliases;
mod annotations;
mod bitmap;
mod decode;
mod directory;
mod fetch;
mod flat;
#[cfg(fuzzing)]
pub mod fuzzing;
mod halves;
mod levels;
mod reader;
mod runs;
mod selection;
mod steps;
mod walk;

pub(crate) use aliases::Aliases;
pub(crate) use decode::ColumnDecoder;
pub(crate) use directory::{Chunk, ChunkPages, ColumnPages, Extent, PageRun};
pub use flat::Coded;
pub use halves::Halves;
pub use reader::{FragmentReader, Pages};
pub use selection::Selection;
pub(crate) use skipstone_files::pages::LeafPages;
pub(crate) use steps::single_page;
pub(crate) use walk::Walk;
