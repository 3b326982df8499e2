//! The files that a snapshot's manifests list.

use std::collections::HashMap;
use std::ops::Range;

use apache_avro::Reader;
use apache_avro::types::Value as Avro;
use apache_avro::validator::{RecordFieldNameValidator, set_record_field_name_validator};
use skipstone_files::{Error, Result};

use super::Version;
use crate::place::Place;
use crate::unsupported;

/// The field id that Iceberg keeps for the paths in position deletes.
pub(super) const FILE_PATH_ID: i32 = 2_147_483_546;

/// The status of an entry whose file has left the table.
const DELETED: i64 = 2;

#[derive(Debug, PartialEq)]
pub(super) enum Content {
    Data,
    /// The path of the only data file that they are for, if the manifest shows that.
    PositionDeletes(Option<String>),
    /// The path of its data file, and where it is in its own.
    DeletionVector(String, Range<u64>),
    /// The field ids of the key.
    EqualityDeletes(Vec<i32>),
}

/// A file of the snapshot.
pub(super) struct Entry {
    pub(super) content: Content,
    /// As the table spells it, which position deletes do too.
    pub(super) path: String,
    pub(super) size: u64,
    pub(super) rows: u64,
    /// Deletes go by it to the files that came before them.
    pub(super) sequence: i64,
    pub(super) spec: i32,
    pub(super) partition: Vec<Avro>,
}

/// One record of an Avro file.
#[derive(Clone, Copy)]
struct Record<'a>(&'a [(String, Avro)]);

fn unwrapped(value: &Avro) -> &Avro {
    if let Avro::Union(_, inner) = value { inner } else { value }
}

fn number_of(value: &Avro) -> Option<i64> {
    match *value {
        Avro::Int(number) => Some(number.into()),
        Avro::Long(number) => Some(number),
        _ => None,
    }
}

fn lacking(name: &str) -> Error {
    Error::input(format_args!("a record lacks `{name}`"))
}

impl<'a> Record<'a> {
    fn of(value: Option<&'a Avro>, name: &str) -> Result<Self> {
        let Some(Avro::Record(fields)) = value else { return Err(lacking(name)) };
        Ok(Self(fields))
    }

    fn get(self, name: &str) -> Option<&'a Avro> {
        let (_, value) = self.0.iter().find(|(known, _)| known == name)?;
        Some(unwrapped(value)).filter(|value| **value != Avro::Null)
    }

    fn optional_number(self, name: &str) -> Option<i64> {
        number_of(self.get(name)?)
    }

    fn number<T: TryFrom<i64>>(self, name: &str) -> Result<T> {
        self.optional_number(name).and_then(|it| it.try_into().ok()).ok_or_else(|| lacking(name))
    }

    fn text(self, name: &str) -> Result<&'a str> {
        let Some(Avro::String(text)) = self.get(name) else { return Err(lacking(name)) };
        Ok(text)
    }

    fn require_plain(self) -> Result<()> {
        self.get("key_metadata").map_or(Ok(()), |_| Err(unsupported("it is encrypted")))
    }
}

/// The keys and values in the head of an Avro file.
type Header = HashMap<String, Vec<u8>>;

/// What `parse` makes of each record of the file at `place`.
fn read<T>(place: &Place, parse: impl Fn(Record, &Header) -> Result<Option<T>>) -> Result<Vec<T>> {
    _ = set_record_field_name_validator(Box::new(AnyName));
    let bytes = place.read()?;
    let parse_all = || {
        let reader = Reader::new(&*bytes).map_err(Error::input)?;
        let header = reader.user_metadata().clone();
        let mut all = Vec::new();
        for record in reader {
            all.extend(parse(
                Record::of(Some(&record.map_err(Error::input)?), "fields")?,
                &header,
            )?);
        }
        Result::<_>::Ok(all)
    };
    parse_all().map_err(|error| error.context(format_args!("`{}`", place.location())))
}

/// A manifest, with what its entries inherit.
struct Manifest {
    path: String,
    sequence: i64,
    /// Absent where there is no manifest list.
    spec: Option<i32>,
    /// How many files it has that are in the table, if the list says.
    files: Option<i64>,
}

fn manifests(version: &Version) -> Result<Vec<Manifest>> {
    let Some(snapshot) = version.metadata.current_snapshot()? else { return Ok(Vec::new()) };
    let Some(list) = &snapshot.manifest_list else {
        let paths = snapshot.manifests.clone().ok_or_else(|| lacking("manifest-list"))?;
        let manifest = |path| Manifest { path, sequence: 0, spec: None, files: None };
        return Ok(paths.into_iter().map(manifest).collect());
    };
    read(&version.place_of(list)?, |record, _| {
        record.require_plain()?;
        let counts = ["added_files_count", "existing_files_count"];
        Ok(Some(Manifest {
            path: record.text("manifest_path")?.into(),
            sequence: record.optional_number("sequence_number").unwrap_or(0),
            spec: Some(record.number("partition_spec_id")?),
            files: counts.iter().map(|name| record.optional_number(name)).sum(),
        }))
    })
}

pub(super) fn entries(version: &Version) -> Result<Vec<Entry>> {
    let mut all = Vec::new();
    for manifest in manifests(version)? {
        let place = version.place_of(&manifest.path)?;
        let entries = read(&place, |record, header| entry(record, header, &manifest))?;
        // An Avro file that is cut between two blocks looks whole.
        if manifest.files > Some(entries.len() as i64) {
            return Err(Error::input(format_args!("`{}` is cut short", place.location())));
        }
        all.extend(entries);
    }
    Ok(all)
}

fn entry(record: Record, header: &Header, manifest: &Manifest) -> Result<Option<Entry>> {
    if record.number::<i64>("status")? == DELETED {
        return Ok(None);
    }
    let file = Record::of(record.get("data_file"), "data_file")?;
    file.require_plain()?;
    let own_spec = || str::from_utf8(header.get("partition-spec-id")?).ok()?.parse().ok();
    let partition = Record::of(file.get("partition"), "partition")?.0.iter();
    Ok(Some(Entry {
        content: content(file)?,
        path: file.text("file_path")?.into(),
        size: file.number("file_size_in_bytes")?,
        rows: file.number("record_count")?,
        sequence: record.optional_number("sequence_number").unwrap_or(manifest.sequence),
        spec: manifest.spec.or_else(own_spec).unwrap_or(0),
        partition: partition.map(|(_, value)| unwrapped(value).clone()).collect(),
    }))
}

fn content(file: Record) -> Result<Content> {
    let format = file.text("file_format")?.to_uppercase();
    Ok(match (file.optional_number("content").unwrap_or(0), &*format) {
        (0, "PARQUET") => Content::Data,
        (1, "PARQUET") => Content::PositionDeletes(only_target(file)),
        (1, "PUFFIN") => {
            let start: u64 = file.number("content_offset")?;
            let end = start.saturating_add(file.number("content_size_in_bytes")?);
            Content::DeletionVector(file.text("referenced_data_file")?.into(), start..end)
        }
        (2, "PARQUET") => {
            let Some(Avro::Array(ids)) = file.get("equality_ids") else {
                return Err(lacking("equality_ids"));
            };
            let ids = ids.iter().map(|id| number_of(id)?.try_into().ok()).collect::<Option<_>>();
            Content::EqualityDeletes(ids.ok_or_else(|| lacking("equality_ids"))?)
        }
        (0..=2, _) => return Err(unsupported(format_args!("it has a file in {format}"))),
        (other, _) => return Err(unsupported(format_args!("it has a file of content {other}"))),
    })
}

/// The data file that all of some position deletes are for.
fn only_target(file: Record) -> Option<String> {
    let bound = |name| {
        let Avro::Array(pairs) = file.get(name)? else { return None };
        let mut pairs = pairs.iter().filter_map(|pair| Record::of(Some(pair), name).ok());
        let pair = pairs.find(|pair| pair.optional_number("key") == Some(FILE_PATH_ID.into()))?;
        let Avro::Bytes(path) = pair.get("value")? else { return None };
        str::from_utf8(path).ok()
    };
    let bounded = || bound("lower_bounds").filter(|&lower| Some(lower) == bound("upper_bounds"));
    file.text("referenced_data_file").ok().or_else(bounded).map(String::from)
}

/// Writers name a partition's field after its column, also in letters that Avro forbids.
struct AnyName;

impl RecordFieldNameValidator for AnyName {
    fn validate(&self, _: &str) -> apache_avro::AvroResult<()> {
        Ok(())
    }
}
