//! A manifest, and the chunk, tag, sources and deletions beside it.
//!
//! The first byte picks one of [`PARTS`], and the second what to do with the table. The rest is that
//! file, less its checksum.

#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use parquet::arrow::ArrowWriter;
use serde_json::json;
use skipstone_fuzz::query::{allow, everything};
use skipstone_fuzz::table::{Files, append, batches, block_on};
use skipstone_mask::RowSet;
use skipstone_table::{
    self as table, At, Io, Operation, Progress, Result, Store, Table, Transaction,
};

const PARTS: [&str; 5] = [".manifest", ".chunk", ".tag", ".sources", ".deletions"];
const ACTIONS: u8 = 9;
const EDGES: [u64; 9] = [0, 1, 2, 21, 1 << 31, (1 << 32) - 2, (1 << 32) - 1, 1 << 40, u64::MAX];

static TABLE: LazyLock<Files> = LazyLock::new(|| block_on(sample()).unwrap());

fuzz_target!(init: skipstone_fuzz::start(samples()), |input: &[u8]| {
    let [part, action, bytes @ ..] = input else { return };
    // An adopted file may be at a URL, and nothing here may reach for a network.
    if bytes.contains(&b'\\') || bytes.windows(3).any(|three| three == b"://") {
        return;
    }
    let (mut files, part) = (TABLE.clone(), PARTS[usize::from(*part) % PARTS.len()]);
    let path = files.find(part).unwrap();
    if part == ".deletions" {
        let (header, mut manifest) = TABLE.manifest();
        let deletion = &mut manifest["recent"][0]["deletion"];
        (deletion["size"], deletion["block"]["len"]) = (json!(bytes.len()), json!(bytes.len()));
        files.set_manifest(&manifest, header);
        files.own.insert(path, bytes.to_vec().into());
    } else {
        files.seal(path, bytes);
    }
    block_on(async { allow(act(&files.store().await.0, part, action % ACTIONS).await) });
});

// Most changes to single bytes only break the JSON, so every other one puts an edge in place of a number.
fuzz_mutator!(|input: &mut [u8], len: usize, most: usize, seed: u32| {
    let starts = |&at: &usize| input[at - 1] == b':' && input[at].is_ascii_digit();
    let (starts, seed) = (Vec::from_iter((3..len).filter(starts)), seed as usize);
    if seed % 2 == 1 && !starts.is_empty() {
        let start = starts[seed / 64 % starts.len()];
        let digits = input[start..len].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let edge = EDGES[seed / 2 % EDGES.len()].to_string();
        let changed = [&input[..start], edge.as_bytes(), &input[start + digits..len]].concat();
        if changed.len() <= most {
            input[..changed.len()].copy_from_slice(&changed);
            return changed.len();
        }
    }
    fuzzer_mutate(input, len, most)
});

fn samples() -> Vec<Vec<u8>> {
    let of_part = |(part, nth): (&str, u8)| {
        let bytes = &TABLE.own[&TABLE.find(part).unwrap()];
        let bytes = if part == ".deletions" { &bytes[..] } else { &bytes[9..] };
        (0..ACTIONS).map(move |action| [&[nth, action], bytes].concat())
    };
    PARTS.into_iter().zip(0..).flat_map(of_part).collect()
}

/// A table that has one of everything.
async fn sample() -> Result<Files> {
    let [batch, ..] = batches();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None)?;
    writer.write(&batch)?;
    let mut files = Files { adopted: writer.into_inner()?.into(), ..Default::default() };
    let (store, memory) = files.store().await;
    let (outside, mut options) =
        (Store::new(memory.clone(), "outside".into(), "outside"), table::AdoptOptions::default());
    options.zone_rows = 8.try_into().ok();
    table::adopt(&store, &[outside], &options, &Io::default()).await?;
    let appended = append(&store, batch).await?;
    let indexed =
        table::create_index(&appended, &["a".into()], "bitmap", &Default::default()).await?;
    let last = delete(&indexed.unwrap()).await?;
    last.create_tag("kept").await?;
    everything(&last).await;
    files.keep(&store, &memory).await;

    // A writer makes a chunk only of many fragments, which would make every input long.
    let ((header, mut manifest), mut chunked) = (files.manifest(), files.clone());
    let first = manifest["recent"].as_array_mut().unwrap().remove(0);
    let path = manifest["sources"].as_str().unwrap().replace(".sources", ".chunk");
    manifest["chunks"] = json!([{"path": path, "fragments": 1, "rows": first["rows"]}]);
    chunked.seal(path, format!("{header}\n[{first}]\n").as_bytes());
    chunked.set_manifest(&manifest, header);
    Ok(chunked)
}

async fn delete(table: &Table) -> Result<Table> {
    let snapshot = table.snapshot(&Io::default()).await?;
    let last = snapshot.fragments().last().filter(|last| last.rows() > 3);
    let mut transaction = Transaction::new(table, Operation::Delete);
    transaction.delete(last.map(|last| (last.id(), RowSet::from(1..3))).into_iter().collect());
    Ok(transaction.commit(Ok(())).await?.table)
}

async fn act(store: &Store, part: &str, action: u8) -> Result<()> {
    let (io, progress) = (&Io::default(), &Progress::default());
    let table = &match part {
        ".tag" => Table::open_at(store, &At::from("kept")).await?,
        _ => Table::open(store).await?,
    };
    let changed = match action {
        0 => append(store, batches()[0].clone()).await?,
        1 => delete(table).await?,
        2 => table.restore().await?,
        3 => table::optimize(table, progress, io).await?.0,
        4 => table::refresh(table, &Default::default(), io).await?.0,
        5 => {
            let mut options = table::VacuumOptions::default();
            (options.older_than, options.orphans_older_than) = (Duration::ZERO, Duration::ZERO);
            return table::vacuum(store, &options).await.map(drop);
        }
        // These take as long as the rows are many, and a file need not hold a column to have them.
        6 if table.snapshot(io).await?.fragments().iter().all(|one| one.rows() < 1 << 12) => {
            table::verify(table, progress).await?;
            table::rebuild_indexes(table).await?
        }
        _ => {
            allow(table.history().await);
            allow(table::list_indexes(table).await);
            everything(table).await;
            return Ok(());
        }
    };
    // No commit may leave a manifest that cannot be read.
    if changed.commit_id() != table.commit_id() {
        assert_eq!(Table::open(store).await.unwrap().commit_id(), changed.commit_id());
    }
    Ok(())
}
