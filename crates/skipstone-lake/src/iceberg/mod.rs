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
/// Starts the stamp of a table that stays at one metadata file.
const FIXED: &str = "only ";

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
        let known = known.cloned();
        read_log(FORMAT, self.location(), move || {
            let stamp = known.as_ref().map(|known| &*known.stamp);
            let follows = stamp.is_some_and(|stamp| !stamp.starts_with(FIXED));
            let wanted = match wanted {
                Wanted::Named if follows => Wanted::Latest,
                other => other,
            };
            let found = table.find(&wanted, stamp)?;
            let is_new = |found: &Found| Some(&*found.stamp) != stamp;
            let logged = found.filter(is_new).map(|found| table.read(found)).transpose()?;
            if let (Self::MetadataFile(_), Some(known), Some(logged)) = (&table, known, &logged)
                && known.table_id != logged.table.table_id
            {
                return Err(Error::input("the latest metadata in its folder is of another table"));
            }
            Ok(logged)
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
                latest(&folder.join(METADATA_FOLDER)?, files, known, location)
            }
            (Self::MetadataFile(file), Wanted::Named) => named(file).map(Some),
            (Self::MetadataFile(file), Wanted::Latest) => {
                let folder = file.parent()?;
                latest(&folder, &folder.files()?, known, followed(file)?)
            }
        }
    }

    fn read(&self, Found { file, location, stamp, note }: Found) -> Result<Logged> {
        let metadata = Metadata::read(&file)?;
        let folder = match self {
            Self::Folder(folder, _) => folder.clone(),
            Self::MetadataFile(_) if file.parent()?.name() == METADATA_FOLDER => {
                file.parent()?.parent()?
            }
            Self::MetadataFile(_) | Self::InCatalog(_) => file.absolute(&metadata.location)?,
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

/// Among the `files` of `folder`, unless they still have the `known` stamp.
fn latest(
    folder: &Place,
    files: &[ObjectMeta],
    known: Option<&str>,
    location: String,
) -> Result<Option<Found>> {
    let stamp = find::folder_stamp(files);
    if Some(&*stamp) == known {
        return Ok(None);
    }
    let file = folder.join(Candidates::among(folder, files)?.only()?)?;
    Ok(Some(Found { file, location, stamp, note: None }))
}

/// The location by which the successors of a metadata `file` are found.
fn followed(file: &Place) -> Result<String> {
    let folder = file.parent()?;
    Ok(if folder.name() == METADATA_FOLDER { folder.parent()?.location() } else { file.location() })
}

/// Who names the latest metadata file means the table, and who names an older one means that version.
fn named(file: &Place) -> Result<Found> {
    let folder = file.parent()?;
    let files = folder.files()?;
    let file = file.clone();
    if Candidates::among(&folder, &files)?.has(file.name()) {
        let stamp = find::folder_stamp(&files);
        return Ok(Found { location: followed(&file)?, file, stamp, note: None });
    }
    let own = files.iter().find(|it| it.location.filename() == Some(file.name()));
    let missing = || Error::new(ErrorKind::NotFound, "there is no such file");
    let stamp = format!("{FIXED}{}", stamp(own.ok_or_else(missing)?));
    let note = "it is read as that metadata file has it, and no later one counts until a `refresh`";
    Ok(Found { location: file.location(), file, stamp, note: Some(note.into()) })
}
