//! Settles a text file's encoding.

use std::io::Read;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::Text;
use crate::error::{Error, Result, Retry};
use crate::files::DataFile;
use crate::format::{evident_encoding, unpacked};
use crate::options::ReadOptions;

/// Runs `survey` on the file as UTF-8 or as its first bytes show, and again as Windows-1252 if
/// it turns out to be that.
pub(crate) fn with_encoding<T>(
    file: &Arc<DataFile>,
    options: &ReadOptions,
    notes: &mut Vec<String>,
    survey: impl Fn(Text, &mut Vec<String>) -> Result<T>,
) -> Result<T> {
    let mut head = Vec::new();
    let read = unpacked(file.open()?).and_then(|(bytes, _)| bytes.take(4).read_to_end(&mut head));
    read.map_err(|error| Error::io(&file.name, &error))?;
    let marked = Encoding::for_bom(&head).map(|(encoding, _)| encoding);
    let known = marked.or(options.encoding).or_else(|| evident_encoding(&head));
    let text = |encoding| Text { file: Arc::clone(file), encoding };
    let attempt = |encoding: &'static Encoding| {
        let mut notes = Vec::new();
        if encoding != UTF_8 && marked.or(options.encoding).is_none() {
            notes.push(format!(
                "{}: it is not UTF-8, so it was read as {} (--encoding sets it)",
                file.name,
                encoding.name()
            ));
        }
        survey(text(encoding), &mut notes).map(|found| (found, notes))
    };
    let (found, more) = match attempt(known.unwrap_or(UTF_8)) {
        Err(error)
            if error.invites(Retry::OtherEncoding)
                && known.is_none()
                && looks_western(&text(UTF_8))? =>
        {
            attempt(WINDOWS_1252)?
        }
        outcome => outcome?,
    };
    notes.extend(more);
    Ok(found)
}

/// Western text has its accents a few at a time among ASCII letters. Other scripts come in long
/// runs of high bytes, and damaged or mixed UTF-8 still has valid characters.
fn looks_western(text: &Text) -> Result<bool> {
    let (mut high, mut in_long_runs, mut in_utf8) = (0, 0, 0);
    // A JSON array may be one line of any length, so the cuts are only between runs.
    let cut = |bytes: &[u8]| bytes.iter().rposition(u8::is_ascii).map(|at| at + 1);
    for chunk in text.chunks(1, None, cut)? {
        for run in chunk?.bytes.split(u8::is_ascii).filter(|run| !run.is_empty()) {
            high += run.len();
            if str::from_utf8(run).is_ok() {
                in_utf8 += run.len();
            } else if run.len() > 3
                || run.iter().any(|byte| matches!(byte, 0x81 | 0x8d | 0x8f | 0x90 | 0x9d))
            {
                in_long_runs += run.len();
            }
        }
    }
    // `ß“` and a few such pairs are valid UTF-8 by chance.
    Ok(in_utf8 * 100 <= high && in_long_runs * 10 <= high)
}
