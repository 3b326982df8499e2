//! Cuts a text file into runs of whole records, which threads can parse apart.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use skipstone_machine::parallelism;

use super::lines::{last_line_end, line_ends, skip_lines};
use crate::error::{Error, Result};
use crate::files::DataFile;
use crate::format::unpacked;
use crate::pipeline::BUDGET;
use crate::progress::{Meter, Metered};

/// Without a limit, an unclosed quote would pull the rest of the file into memory.
const MAX_RECORD: usize = 32 << 20;

/// A chunk and the arrays made from it take about this many times its size.
const EXPANSION: usize = 4;

/// A text file whose encoding is settled.
#[derive(Clone)]
pub(crate) struct Text {
    pub(crate) file: Arc<DataFile>,
    pub(super) encoding: &'static Encoding,
}

/// Finds the end of the last whole record in bytes that start with a record.
type Cut = Box<dyn Fn(&[u8]) -> Option<usize> + Send>;

impl Text {
    /// The chunks from the start of `line` on.
    pub(crate) fn chunks(
        &self,
        line: u64,
        meter: Option<Meter>,
        cut: impl Fn(&[u8]) -> Option<usize> + Send + 'static,
    ) -> Result<Chunks> {
        let failed = |error| Error::io(&self.file.name, &error);
        let (mut bytes, packed) =
            unpacked(Metered(self.file.open()?, meter.clone())).map_err(failed)?;
        if self.encoding != UTF_8 {
            bytes = Box::new(
                DecodeReaderBytesBuilder::new().encoding(Some(self.encoding)).build(bytes),
            );
        }
        let mut reader = BufReader::new(bytes);
        if reader.fill_buf().map_err(failed)?.starts_with("\u{feff}".as_bytes()) {
            reader.consume(3);
        }
        skip_lines(&mut reader, line - 1).map_err(failed)?;
        // With many cores, smaller chunks let all of them work within the budget.
        let size = (BUDGET / EXPANSION / 2 / parallelism()).clamp(64 << 10, 1 << 20);
        let small = self.file.size.saturating_mul(if packed { 8 } else { 1 }) <= 2 * size as u64;
        Ok(Chunks {
            text: self.clone(),
            reader: Some(reader),
            meter,
            cut: Box::new(cut),
            size,
            small,
            carried: Vec::new(),
            line,
            first: true,
        })
    }

    /// The first bytes, cut anywhere.
    pub(crate) fn first_bytes(&self) -> Result<Vec<u8>> {
        let mut chunks = self.chunks(1, None, |bytes| Some(bytes.len()))?;
        chunks.size = 16 << 10;
        Ok(chunks.read()?.bytes)
    }

    /// Whole lines from the start of `line` on, enough to detect a layout.
    pub(crate) fn head(&self, line: u64) -> Result<Chunk> {
        let mut chunks = self.chunks(line, None, |bytes| {
            last_line_end(bytes)
                .filter(|end| bytes.len() > 8 << 20 || line_ends(&bytes[..*end]) > 64)
        })?;
        chunks.size = 64 << 10;
        chunks.read()
    }
}

pub(crate) struct Chunk {
    source: Text,
    pub(super) bytes: Vec<u8>,
    /// The number of its first line in the file.
    pub(crate) line: u64,
    pub(crate) line_ends: u64,
    pub(crate) first: bool,
    pub(crate) last: bool,
}

impl Chunk {
    pub(crate) fn text(&self) -> Result<&str> {
        let Text { file, encoding } = &self.source;
        let invalid = |at: usize| {
            let problem =
                format!("it is not {} text; name its encoding with --encoding", encoding.name());
            Error::at(&file.name, self.line + line_ends(&self.bytes[..at]), problem)
        };
        let text = str::from_utf8(&self.bytes).map_err(|error| invalid(error.valid_up_to()))?;
        // The transcoder replaces what is malformed, and only Unicode can itself hold U+FFFD.
        if encoding.output_encoding() != UTF_8
            && let Some(at) = text.find('\u{fffd}')
        {
            return Err(invalid(at));
        }
        Ok(text)
    }

    pub(super) fn file_name(&self) -> &str {
        &self.source.file.name
    }

    pub(crate) fn error(&self, line: u64, problem: impl std::fmt::Display) -> Error {
        Error::at(&self.source.file.name, line, problem)
    }

    pub(super) fn weight(&self) -> usize {
        self.bytes.len() * EXPANSION
    }
}

/// Ends with a chunk marked `last`, which may be empty, or with an error.
pub(crate) struct Chunks {
    text: Text,
    reader: Option<BufReader<Box<dyn Read + Send>>>,
    meter: Option<Meter>,
    cut: Cut,
    size: usize,
    small: bool,
    carried: Vec<u8>,
    line: u64,
    first: bool,
}

impl Chunks {
    pub(super) fn is_small(&self) -> bool {
        self.small
    }

    fn read(&mut self) -> Result<Chunk> {
        let name = &self.text.file.name;
        let mut bytes = std::mem::take(&mut self.carried);
        let mut reader = self.reader.take();
        while let Some(source) = &mut reader {
            let wanted = self.size.max(bytes.len()).min(MAX_RECORD.saturating_sub(bytes.len()));
            if wanted == 0 {
                let problem = "the row is longer than the limit of 32 MiB; is a quote or a bracket not closed?";
                return Err(Error::at(name, self.line, problem));
            }
            bytes.reserve_exact(wanted);
            let read = source.take(wanted as u64).read_to_end(&mut bytes);
            if read.map_err(|error| Error::io(name, &error))? < wanted {
                self.meter.iter().for_each(Meter::finish);
                break;
            }
            if let Some(end) = (self.cut)(&bytes) {
                self.carried = bytes.split_off(end);
                self.reader = reader.take();
            }
        }
        let line = self.line;
        let line_ends = line_ends(&bytes);
        self.line += line_ends;
        let first = std::mem::take(&mut self.first);
        let last = self.reader.is_none();
        Ok(Chunk { source: self.text.clone(), bytes, line, line_ends, first, last })
    }
}

impl Iterator for Chunks {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        self.reader.is_some().then(|| self.read())
    }
}
