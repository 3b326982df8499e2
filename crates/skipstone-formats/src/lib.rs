//! CSV, TSV, JSON Lines, Arrow IPC and Parquet files as Arrow record batches.
//!
//! [`Listing::open`] surveys the files and settles one schema; the [`Input`] that it returns then streams
//! their rows. Both passes run on all cores in bounded memory.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! let mut options = skipstone_formats::ReadOptions::default();
//! options.set("null", "NA")?;
//! let files = skipstone_formats::Listing::new(&["flights.csv".into()], &options)?;
//! for batch in files.open(None, Arc::new(|_, _| {}))? {
//!     println!("{} rows", batch?.num_rows());
//! }
//! # Ok::<(), skipstone_formats::Error>(())
//! ```

mod columnar;
mod csv;
mod error;
mod files;
mod format;
mod input;
mod json;
mod options;
mod pipeline;
mod progress;
mod schema;
mod text;
mod value;

pub use columnar::ipc::END_MARKER_KEY;
pub use error::{Error, ErrorKind};
pub use format::is_data_file;
pub use input::{Input, ListedFile, Listing, Target};
pub use options::{OptionInfo, ReadOptions};
pub use value::is_null_marker;
