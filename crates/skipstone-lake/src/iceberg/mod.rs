//! Iceberg tables, of the format's versions 1 to 3.

mod catalog;
mod deletes;
mod equality;
mod file;
mod find;
mod manifest;
mod metadata;
mod schema;
mod value;
mod version;

use futures::future::BoxFuture;
use object_store::ObjectMeta;
use skipstone_files::{Error, ErrorKind, Result};
use skipstone_table::Store;
use skipstone_table::source::{Logged, Source, SourceSnapshot, SourceTable, SourceVersion, Wanted};
use url::Url;

use crate::place::{Place, stamp};
use crate::read_log;
use catalog::Catalog;
use find::Candidates;
use metadata::Metadata;
use version::Version;

const FORMAT: &str = "Iceberg";
const METADATA_FOLDER: &str = "metadata";

#[derive(Clone)]
pub(crate) enum Table {
    /// With the files of its metadata folder.
    Folder(Place, Vec<ObjectMeta>),
    MetadataFile(Place),
    InCatalog(Box<Catalog>),
}

/// The metadata file of the wanted version.
struct Found {
    file: Place,
    /// Where to look for later ones.
    location: String,
    stamp: String,
    note: Option<String>,
}

impl Source for Table {
    fn snapshot<'a>(
        &'a self,
        wanted: &'a Wanted,
        known: Option<&'a SourceTable>,
    ) -> BoxFuture<'a, Result<SourceSnapshot>> {
        let table = self.clone();
        let wanted = wanted.clone();
        let known = known.map(|known| known.stamp.clone());
        read_log(FORMAT, self.location(), move || {
            let found = table.find(&wanted, known.as_deref())?;
            let is_new = |found: &Found| Some(&found.stamp) != known.as_ref();
            found.filter(is_new).map(|found| table.read(found)).transpose()
        })
    }
}

impl Table {
    pub(crate) fn at(folder: &Place) -> Result<Option<Self>> {
        let metadata = folder.join(METADATA_FOLDER)?;
        let files = if metadata.may_be_folder() { metadata.files()? } else { Vec::new() };
        Ok(find::has_metadata(&files).then(|| Self::Folder(folder.clone(), files)))
    }

    pub(crate) fn in_catalog(url: Url, store: &Store) -> Result<Self> {
        Ok(Self::InCatalog(Box::new(Catalog::new(url, store)?)))
    }

    fn location(&self) -> String {
        match self {
            Self::Folder(place, _) | Self::MetadataFile(place) => place.location(),
            Self::InCatalog(catalog) => catalog.url.to_string(),
        }
    }

    /// `None` if the folder still has the `known` stamp, though it does not show which file is the latest.
    fn find(&self, wanted: &Wanted, known: Option<&str>) -> Result<Option<Found>> {
        let location = self.location();
        match (self, wanted) {
            (_, Wanted::Version(version)) => {
                let named = version.metadata_file.as_deref().unwrap_or_default();
                let file = match self {
                    Self::Folder(place, _) | Self::MetadataFile(place) => place.absolute(named)?,
                    Self::InCatalog(catalog) => catalog.place(named)?,
                };
                Ok(Some(Found { file, location, stamp: String::new(), note: None }))
            }
            (Self::InCatalog(catalog), _) => {
                let file = catalog.metadata_file()?;
                Ok(Some(Found { stamp: file.location(), file, location, note: None }))
            }
            (Self::Folder(folder, files), _) => {
                let folder = folder.join(METADATA_FOLDER)?;
                let candidates = Candidates::among(&folder, files)?;
                let stamp = candidates.stamp();
                if Some(&*stamp) == known {
                    return Ok(None);
                }
                let file = folder.join(candidates.only()?)?;
                Ok(Some(Found { file, location, stamp, note: None }))
            }
            (Self::MetadataFile(file), Wanted::Named) => named(file).map(Some),
            (Self::MetadataFile(file), Wanted::Latest) => {
                let folder = file.parent()?;
                let candidates = Candidates::among(&folder, &folder.files()?)?;
                named(&folder.join(candidates.only()?)?).map(Some)
            }
        }
    }

    fn read(&self, Found { file, location, stamp, note }: Found) -> Result<Logged> {
        let metadata = Metadata::read(&file)?;
        let folder = match self {
            Self::Folder(folder, _) => folder.clone(),
            Self::MetadataFile(_) => file.parent()?.parent()?,
            Self::InCatalog(_) => file.absolute(&metadata.location)?,
        };
        let name = SourceVersion {
            format: FORMAT.into(),
            location,
            version: metadata.current_snapshot()?.map(|snapshot| snapshot.snapshot_id),
            metadata_file: Some(file.location()),
        };
        let mut logged = Version::new(folder, metadata)?.logged(name, stamp)?;
        logged.notes.extend(note);
        Ok(logged)
    }
}

/// Who names the latest metadata file means the table, and who names an older one means that version.
fn named(file: &Place) -> Result<Found> {
    let folder = file.parent()?;
    let files = folder.files()?;
    let candidates = Candidates::among(&folder, &files)?;
    let file = file.clone();
    if folder.name() == METADATA_FOLDER && candidates.has(file.name()) {
        let location = folder.parent()?.location();
        return Ok(Found { file, location, stamp: candidates.stamp(), note: None });
    }
    let own = files.iter().find(|it| it.location.filename() == Some(file.name()));
    let missing = || Error::new(ErrorKind::NotFound, "there is no such file");
    let stamp = format!("only {}", stamp(own.ok_or_else(missing)?));
    let note = "it is read as that metadata file has it, and no later one counts until a `refresh`";
    Ok(Found { location: file.location(), file, stamp, note: Some(note.into()) })
}
