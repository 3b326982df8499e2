//! A zip archive, unpacked to a temporary folder.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use tempfile::TempDir;
use zip::ZipArchive;

const MOST_ENTRIES: usize = 100_000;

/// An archive may unpack to so many times its size. Deflate alone gives at most 1,032.
const MOST_RATIO: u64 = 1_100;

/// Whether the file at `stored`, which the caller named as `path`, is read as an archive. Workbooks
/// and the like start the same way, under other extensions.
pub(super) fn is_archive(path: &Path, stored: &Path) -> bool {
    let mut head = [0; 4];
    path.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("zip"))
        && File::open(stored).and_then(|mut file| file.read_exact(&mut head)).is_ok()
        && head == *b"PK\x03\x04"
}

/// Its files. The error is why it cannot be unpacked.
pub(super) fn unpack(path: &Path) -> io::Result<TempDir> {
    let file = File::open(path)?;
    let mut room = file.metadata()?.len().saturating_mul(MOST_RATIO);
    let mut archive = ZipArchive::new(BufReader::new(file))?;
    if archive.len() > MOST_ENTRIES {
        return Err(io::Error::other("it has more than the limit of 100,000 entries"));
    }
    let folder = TempDir::with_prefix("skipstone-")?;
    for nth in 0..archive.len() {
        let mut entry = archive.by_index(nth)?;
        let name = entry.enclosed_name().filter(|_| !entry.is_symlink());
        let name =
            name.ok_or_else(|| io::Error::other("it has a link, or a path that leads outside it"))?;
        let target = folder.path().join(name);
        if entry.is_dir() {
            fs::create_dir_all(target)?;
            continue;
        }
        fs::create_dir_all(target.parent().unwrap_or(folder.path()))?;
        room -= io::copy(&mut entry.by_ref().take(room), &mut File::create_new(target)?)?;
        if room == 0 {
            return Err(io::Error::other(
                "it unpacks to more than the limit of 1,100 times its size",
            ));
        }
    }
    Ok(folder)
}
