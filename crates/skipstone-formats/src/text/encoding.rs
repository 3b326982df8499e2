//! Settles a text file's encoding.

use std::collections::HashSet;
use std::io::Read;
use std::sync::Arc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::Text;
use crate::error::{Error, Result};
use crate::files::DataFile;
use crate::format::{evident_encoding, unpacked};
use crate::options::ReadOptions;

/// The detector sees the first block that is not ASCII, if that is among the first of a file.
const BLOCK_BYTES: usize = 64 << 10;
const MOST_BLOCKS: usize = 1024;

/// With fewer different bytes outside ASCII, the detector takes `£` for `Ł` and `µg` for Chinese.
const LEAST_TELLING_BYTES: usize = 8;

impl Text {
    pub(crate) fn new(
        file: &Arc<DataFile>,
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let failed = |error| Error::io(&file.name, &error);
        let (mut bytes, _) = unpacked(file.open()?).map_err(failed)?;
        let mut next_block = || {
            let mut block = Vec::new();
            bytes.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block).map_err(failed)?;
            Ok(block)
        };
        let mut block = next_block()?;
        let marked = Encoding::for_bom(&block).map(|(encoding, _)| encoding);
        let mut encoding = marked.or(options.encoding).or_else(|| evident_encoding(&block));
        if encoding.is_none() {
            for _ in 1..MOST_BLOCKS {
                if block.len() < BLOCK_BYTES || !block.is_ascii() {
                    break;
                }
                block = next_block()?;
            }
            encoding = legacy_encoding(&file.name, &block)?;
        }
        if let Some(guessed) = encoding.filter(|_| marked.or(options.encoding).is_none()) {
            let name = guessed.name();
            notes.push(format!(
                "{}: it is not UTF-8, so it was read as {name} (--encoding sets it)",
                file.name
            ));
        }
        Ok(Self { file: Arc::clone(file), encoding: encoding.unwrap_or(UTF_8) })
    }
}

/// `None` for text that starts as UTF-8. If that is damaged later, the line is reported.
fn legacy_encoding(file: &str, block: &[u8]) -> Result<Option<&'static Encoding>> {
    let start = block.utf8_chunks().next();
    if start.is_none_or(|start| start.invalid().is_empty() || !start.valid().is_ascii()) {
        return Ok(None);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(block, block.len() < BLOCK_BYTES);
    let guess = detector.guess(None, Utf8Detection::Allow);
    let telling: HashSet<_> = block.iter().filter(|byte| !byte.is_ascii()).collect();
    if ![UTF_8, WINDOWS_1252].contains(&guess) && telling.len() < LEAST_TELLING_BYTES {
        let name = guess.name();
        let problem =
            format!("it is not UTF-8, and may be windows-1252 or {name}: give --encoding");
        return Err(Error::input(file, problem));
    }
    Ok((guess != UTF_8).then_some(guess))
}
