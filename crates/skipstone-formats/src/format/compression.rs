//! Gzip and zstd, known by their first bytes.

use std::io::{self, BufRead, BufReader, Read};

fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(b"\x1f\x8b")
}

/// `pzstd` starts its files with a skippable frame.
fn is_zstd(head: &[u8]) -> bool {
    matches!(head, [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

/// The bytes of `raw`, decompressed if they are gzip or zstd, and whether they were.
pub(crate) fn unpacked(
    raw: impl Read + Send + 'static,
) -> io::Result<(Box<dyn Read + Send>, bool)> {
    let mut raw = BufReader::with_capacity(32 << 10, raw);
    let head = raw.fill_buf()?;
    Ok(if is_gzip(head) {
        (Box::new(flate2::bufread::MultiGzDecoder::new(raw)), true)
    } else if is_zstd(head) {
        (Box::new(zstd::Decoder::with_buffer(raw)?), true)
    } else {
        (Box::new(raw), false)
    })
}
