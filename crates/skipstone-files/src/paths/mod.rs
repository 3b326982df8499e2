//! Which files a folder stands for, and what their names mean, for loading and adopting alike.

mod constant;
mod glob;
mod hive;
pub mod markers;
mod tables;
mod walk;

pub use constant::{constant, constant_text, repeated};
pub use glob::{Glob, Reach};
pub use hive::{Partition, folder_note, partition_type, partitions};
pub use tables::TableKind;
pub use walk::{WalkError, Walked, walk};

/// Whether a file or folder is a writer's own business, such as `_SUCCESS`, `.part.crc` or
/// `_temporary`. A Hive folder such as `_day=5` is not.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
        || name.starts_with('_') && !name.contains('=')
        || name.ends_with("_$folder$")
}

/// Whether `name` is that of a Parquet file. Hive and Impala give theirs no extension, and for
/// such a name the file must be asked, with [`starts_as_parquet`].
pub fn is_parquet_name(name: &str) -> Option<bool> {
    let (_, extension) = name.rsplit_once('.')?;
    Some(["parquet", "parq", "pq"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// Goes by the start, so that a file that is cut short is refused and not passed over.
pub fn starts_as_parquet(head: &[u8]) -> bool {
    head.starts_with(b"PAR1") || head.starts_with(b"PARE")
}
