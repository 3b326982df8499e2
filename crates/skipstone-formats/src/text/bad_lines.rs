//! Rows that cannot be read, set aside in a file of JSON lines.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::Chunk;
use crate::error::{Error, ErrorKind, Result, counted};
use crate::files::{DataFile, label};

pub(crate) struct BadLines {
    path: PathBuf,
    /// The file, once there is a row for it, and how many there have been.
    written: Mutex<(Option<File>, u64)>,
}

/// A row of a chunk.
pub(crate) struct BadLine<'a> {
    pub(crate) line: u64,
    pub(crate) problem: String,
    pub(crate) text: &'a str,
}

impl BadLines {
    pub(crate) fn new(path: &Path, inputs: &[Arc<DataFile>]) -> Result<Self> {
        let real = path.canonicalize().ok();
        if real.is_some() && inputs.iter().any(|input| input.origin == real) {
            let path = label(path);
            return Err(Error::option(format!("--bad-lines names {path}, which is to be read")));
        }
        Ok(Self { path: path.into(), written: Mutex::default() })
    }

    /// They are on the disk when this returns, so before their load can be committed.
    pub(crate) fn add(&self, chunk: &Chunk, rows: &[BadLine]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut lines = String::new();
        let file = chunk.file_name().trim_matches('`');
        for BadLine { line, problem, text } in rows {
            let row =
                serde_json::json!({"file": file, "line": line, "error": problem, "text": text});
            lines += &format!("{row}\n");
        }
        let (file, count) = &mut *self.written.lock().unwrap_or_else(PoisonError::into_inner);
        *count += rows.len() as u64;
        let mut append = || {
            let file = match file {
                Some(file) => file,
                None => file.insert(OpenOptions::new().create(true).append(true).open(&self.path)?),
            };
            file.write_all(lines.as_bytes())?;
            if file.metadata()?.is_file() { file.sync_data() } else { Ok(()) }
        };
        append().map_err(|error: std::io::Error| {
            Error::new(ErrorKind::Io, format!("cannot write {}: {error}", label(&self.path)))
        })
    }

    pub(crate) fn note(&self) -> Option<String> {
        let (_, count) = *self.written.lock().unwrap_or_else(PoisonError::into_inner);
        (count > 0)
            .then(|| format!("set {} aside in {}", counted(count, "bad row"), label(&self.path)))
    }
}
