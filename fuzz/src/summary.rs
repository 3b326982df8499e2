//! A seed or a zone segment as an input: a byte that picks the table, two with the length of the
//! contents block, and the blocks, of which that is the last.

use serde_json::{Value, json};
use skipstone_table::{Io, Progress, Table, optimize};

use crate::query::{allow, everything};
use crate::table::{Files, append, batches, block_on};

/// Which form of summary the inputs replace.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Seed,
    Segment,
}

/// A table for each of [`batches`], whose last fragment has only its seed.
pub struct Summaries(Form, Vec<Files>);

impl Summaries {
    pub fn new(form: Form) -> Self {
        let table = async |batch: arrow::array::RecordBatch| {
            let mut files = Files::default();
            let (store, memory) = files.store().await;
            if form == Form::Segment {
                append(&store, batch.clone()).await.unwrap();
                let table = append(&store, batch.slice(2, 5)).await.unwrap();
                optimize(&table, &Progress::default(), &Io::default()).await.unwrap();
            }
            everything(&append(&store, batch).await.unwrap()).await.unwrap();
            files.keep(&store, &memory).await;
            files
        };
        Self(form, batches().map(|batch| block_on(table(batch))).into())
    }

    /// The entry of the file that holds the summary, and where in that entry it is described.
    fn place<'a>(&self, manifest: &'a mut Value) -> (&'a mut Value, &'static str) {
        match self.0 {
            Form::Seed => (&mut manifest["recent"][0], "/origin/written/seed"),
            Form::Segment => (&mut manifest["segments"][0], ""),
        }
    }

    pub fn samples(&self) -> impl Iterator<Item = Vec<u8>> {
        self.1.iter().zip(0..).map(|(files, nth)| {
            let mut manifest = files.manifest().1;
            let (entry, pointer) = self.place(&mut manifest);
            let summary = entry.pointer(pointer).unwrap();
            let number = |value: &Value| value.as_u64().unwrap_or(0) as usize;
            let file = &files.own[entry["path"].as_str().unwrap()];
            let blocks = &file[number(&summary["offset"])..][..number(&summary["size"])];
            let len = number(&summary["contents"]["len"]) as u16;
            [&[nth][..], &len.to_le_bytes(), blocks].concat()
        })
    }

    /// Queries the table, and then harvests it, which decodes every block and stores it again.
    pub fn run(&self, input: &[u8]) {
        let [nth, low, high, blocks @ ..] = input else { return };
        let len = usize::from(u16::from_le_bytes([*low, *high]));
        let Some(offset) = blocks.len().checked_sub(len) else { return };
        let original = &self.1[usize::from(*nth) % self.1.len()];
        let (mut files, (header, mut manifest)) = (original.clone(), original.manifest());
        let (entry, pointer) = self.place(&mut manifest);
        let summary = entry.pointer_mut(pointer).unwrap();
        let start = summary.get("offset").and_then(Value::as_u64).unwrap_or(0) as usize;
        summary["size"] = json!(blocks.len());
        summary["contents"] = json!({"offset": offset, "len": len, "checksum": 0});
        entry["size"] = json!(start + blocks.len());
        let file = files.own.get_mut(entry["path"].as_str().unwrap()).unwrap();
        *file = [&file[..start], blocks].concat().into();
        files.set_manifest(&manifest, header);
        block_on(async {
            let table = Table::open(&files.store().await.0).await.unwrap();
            everything(&table).await;
            allow(optimize(&table, &Progress::default(), &Io::default()).await);
        });
    }
}
