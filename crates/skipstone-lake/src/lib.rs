//! Delta and Iceberg tables as sources of snapshots.
//!
//! Each format gives the table crate its columns, and its files with their partition values and
//! deleted rows. From there on they are adopted and read alike. Below [`Source::snapshot`] every call
//! blocks.

mod column;
mod delta;
mod iceberg;
mod place;

use futures::future::BoxFuture;
use roaring::RoaringTreemap;
use skipstone_files::paths::is_parquet_name;
use skipstone_files::{Error, ErrorKind, Result, without_panic};
use skipstone_mask::RowSet;
use skipstone_table::blocking;
use skipstone_table::source::{Logged, Source, SourcePlace, SourceSnapshot};

use place::Place;

/// The Delta or Iceberg table at `place`, if there is one.
pub fn table_at(place: SourcePlace) -> Result<Option<Box<dyn Source>>> {
    let place = match place {
        SourcePlace::Files(store) => Place::new(&store),
        SourcePlace::Catalog { url, beside } => {
            return Ok(Some(Box::new(iceberg::Table::in_catalog(url, &beside)?)));
        }
    };
    if is_metadata_name(place.name()) {
        return Ok(Some(Box::new(iceberg::Table::MetadataFile(place))));
    }
    if is_parquet_name(place.name()) == Some(true) && place.head()?.is_some_and(|it| it.size > 0) {
        return Ok(None);
    }
    if let Some(table) = delta::Table::at(&place)? {
        return Ok(Some(Box::new(table)));
    }
    Ok(iceberg::Table::at(&place)?.map(|table| Box::new(table) as _))
}

/// Whether a file of this name is an Iceberg table's metadata.
pub fn is_metadata_name(name: &str) -> bool {
    name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")
}

/// Runs `read`, which gives `None` for the version that was known, on a thread that may block.
fn read_log(
    format: &str,
    location: String,
    read: impl FnOnce() -> Result<Option<Logged>> + Send + 'static,
) -> BoxFuture<'static, Result<SourceSnapshot>> {
    let doing = format!("cannot read `{location}` as a table of {format}");
    Box::pin(async {
        let logged = blocking(|| without_panic(read)).await;
        let Some(mut logged) = logged.map_err(|error| error.context(doing))? else {
            return Ok(SourceSnapshot::Unchanged);
        };
        let inside = format!("{}/", logged.table.folder);
        if let Some(file) = logged.files.iter().find(|file| !file.location.starts_with(&inside)) {
            let note = format!("it has files outside its folder, such as `{}`", file.location);
            logged.notes.push(note);
        }
        Ok(SourceSnapshot::Table(Box::new(logged)))
    })
}

fn row_set(positions: &RoaringTreemap) -> Result<RowSet> {
    let too_far = |_| Error::input("it deletes a row past the end of a file");
    positions.iter().map(|position| u32::try_from(position).map_err(too_far)).collect()
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format_args!("{what}, which Skipstone cannot read"))
}
