//! What files an export is to have.

use parquet::basic::Compression;
use skipstone_sql::Options;

use super::ExportOptions;
use crate::encode::Encoding;
use crate::{Error, ErrorKind, Result};

pub(in crate::api) struct Layout {
    pub(super) encoding: Encoding,
    pub(super) is_folder: bool,
    pub(super) partition_by: Vec<String>,
}

fn encoding(format: &str) -> Result<Encoding> {
    Encoding::of_extension(format).ok_or_else(|| {
        let message = format!("the format is parquet, csv, tsv, json or arrow, not `{format}`");
        Error::new(ErrorKind::InvalidArgument, message)
    })
}

impl Layout {
    pub(super) fn of_export(options: &ExportOptions) -> Result<Self> {
        let encoding = encoding(options.format.as_deref().unwrap_or("parquet"))?;
        Ok(Self { encoding, is_folder: true, partition_by: options.partition_by.clone() })
    }

    /// That of `COPY ... TO 'path' (options)`.
    pub(in crate::api) fn of_copy(path: &str, options: &Options) -> Result<Self> {
        if [".gz", ".zst", ".bz2", ".xz", ".zip"].iter().any(|ending| path.ends_with(ending)) {
            let message = format!("COPY does not compress a whole file, as `{path}` suggests");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let format =
            options.iter().rfind(|(name, _)| name == "format").map(|(_, values)| values.concat());
        let of_path =
            path.rsplit_once('.').and_then(|(_, extension)| Encoding::of_extension(extension));
        let Some(encoding) = format.as_deref().map(encoding).transpose()?.or(of_path) else {
            return Err(Error::input(format_args!(
                "`{path}` does not show its format: add (FORMAT parquet), csv or json"
            )));
        };
        let mut layout =
            Self { encoding, is_folder: path.ends_with('/'), partition_by: Vec::new() };
        for (name, values) in options {
            layout.set(name, values).ok_or_else(|| {
                let option = [name.to_uppercase(), values.join(", ")].join(" ");
                let message =
                    format!("COPY to {} does not take `{}`", encoding.extension(), option.trim());
                Error::new(ErrorKind::Unsupported, message)
            })?;
        }
        Ok(layout)
    }

    fn set(&mut self, name: &str, values: &[String]) -> Option<()> {
        let value = values.concat();
        match (name, &mut self.encoding) {
            // A file is replaced either way, and a folder that has files never is.
            ("format" | "overwrite" | "overwrite_or_ignore", _) => {}
            ("partition_by", _) if !values.is_empty() => {
                self.partition_by = values.to_vec();
                self.is_folder = true;
            }
            ("header", Encoding::Csv { has_header, .. }) => {
                *has_header = match value.as_str() {
                    "" | "true" | "1" => true,
                    "false" | "0" => false,
                    _ => return None,
                };
            }
            ("delimiter" | "delim" | "sep", Encoding::Csv { delimiter, .. }) => {
                let given = if value == "\\t" { '\t' } else { value.parse().ok()? };
                *delimiter = Some(given).filter(|it| !['"', '\r', '\n'].contains(it))?;
            }
            ("compression" | "codec", Encoding::Parquet(compression)) => {
                *compression = match value.to_ascii_lowercase().as_str() {
                    "snappy" => Compression::SNAPPY,
                    "zstd" => Compression::ZSTD(Default::default()),
                    "gzip" => Compression::GZIP(Default::default()),
                    "uncompressed" => Compression::UNCOMPRESSED,
                    _ => return None,
                };
            }
            _ => return None,
        }
        Some(())
    }
}
