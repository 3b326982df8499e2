//! Line ends: LF, CRLF and a lone CR.

use std::io::{self, BufRead};

use memchr::{memchr_iter, memchr2, memrchr2};

pub(super) fn skip_lines(reader: &mut impl BufRead, mut count: u64) -> io::Result<()> {
    while count > 0 {
        let buffer = reader.fill_buf()?;
        let length = buffer.len();
        match memchr2(b'\r', b'\n', buffer).map(|at| (at, buffer[at])) {
            Some((at, end)) => {
                reader.consume(at + 1);
                if end == b'\r' && reader.fill_buf()?.starts_with(b"\n") {
                    reader.consume(1);
                }
                count -= 1;
            }
            None if length == 0 => break,
            None => reader.consume(length),
        }
    }
    Ok(())
}

pub(crate) fn line_ends(bytes: &[u8]) -> u64 {
    let lone = memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', bytes).count() + lone.count()) as u64
}

/// The offset after the last line end. A CR at the very end may yet be followed by an LF.
pub(crate) fn last_line_end(bytes: &[u8]) -> Option<usize> {
    memrchr2(b'\r', b'\n', bytes.strip_suffix(b"\r").unwrap_or(bytes)).map(|at| at + 1)
}
