//! Single flipped bits in every kind of file.
//!
//! `SKIPSTONE_SEEDS=FROM..TO` runs other seeds. Each flips one bit in each of ten kinds of part.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, ListArray, RecordBatch, StringArray};
use arrow::datatypes::Int64Type;
use parquet::file::metadata::ParquetMetaDataReader;
use rand::prelude::*;
use skipstone::{Dataset, ErrorKind, Result, WriteOptions};
use tempfile::TempDir;

use super::{Files, no_grace, numbers, reader};
use crate::support::{KIND_SETS, append, indexed, rows, seeds, uri, with_ids};

/// The first reads pages, zones and NULL positions, the second statistics, and the third indexes.
const QUERIES: [&str; 3] = [
    "SELECT * FROM t WHERE id >= 0 AND (x > 3 OR x IS NULL OR s < 'word 2')",
    "SELECT count(*), count(x), min(s), max(x), sum(id) FROM t",
    "SELECT id FROM t WHERE id IN (7, 150) OR s LIKE '%d 1 t%' AND array_has(l, 2)",
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Part {
    DataPages,
    DictionaryPage,
    Seed,
    Footer,
    Deletions,
    Segment,
    Secondary,
    Chunk,
    Manifest,
    Tag,
    Hint,
}

fn mixed(ids: Range<i64>) -> RecordBatch {
    let x = ids.clone().map(|id| match id % 11 {
        0 => None,
        1 => Some(f64::NAN),
        rest => Some(rest as f64),
    });
    let s = ids.clone().map(|id| format!("word {} that is worth a dictionary", id % 3));
    let l = ids.clone().map(|id| Some([Some(id % 5), Some(id % 7)]));
    let columns: [(_, ArrayRef); 3] = [
        ("l", Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(l))),
        ("x", Arc::new(Float64Array::from_iter(x))),
        ("s", Arc::new(StringArray::from_iter_values(s))),
    ];
    with_ids(ids.start, columns)
}

/// A table with every kind of file, all of which its latest version or its history needs.
async fn table() -> Files {
    let (folder, mut options) = (TempDir::new().unwrap(), WriteOptions::default());
    (options.zone_rows, options.max_rows_per_file) = (NonZeroU32::new(32), NonZeroU32::new(64));
    let mut table =
        skipstone::write_dataset(reader(mixed(0..64 * 64)), &uri(&folder), &options).await.unwrap();
    // One fragment stays in the chunk and a segment, and another has only its seed.
    table.delete("id >= 128").await.unwrap();
    table.compact(&Default::default()).await.unwrap();
    append(&uri(&folder), &mixed(128..192), 32).await.delete("id % 9 = 4").await.unwrap();
    let table = indexed(&table, KIND_SETS[5]).await;
    table.vacuum(&no_grace()).await.unwrap();
    table.create_tag("kept").await.unwrap();
    table.clone().rename_columns(&[("x", "y"), ("y", "x")]).await.unwrap();
    Files::read(&uri(&folder))
}

fn parts(files: &Files, folder: &TempDir) -> Vec<(Part, String, Range<usize>)> {
    let mut parts = Vec::new();
    for (name, bytes) in &files.0 {
        let mut add = |part, range| parts.push((part, name.clone(), range));
        let whole = 0..bytes.len();
        match name.split('/').next().unwrap() {
            "_deletions" => add(Part::Deletions, whole),
            "_indices" if name.ends_with(".index") => add(Part::Secondary, whole),
            "_indices" => add(Part::Segment, whole),
            "_fragments" => add(Part::Chunk, whole),
            "_versions" => add(Part::Manifest, whole),
            "_tags" => add(Part::Tag, whole),
            "_latest" => add(Part::Hint, whole),
            _ => {
                let file = std::fs::File::open(format!("{}/{name}", uri(folder))).unwrap();
                let (footer, mut end) =
                    (ParquetMetaDataReader::new().parse_and_finish(&file).unwrap(), 0);
                for chunk in footer.row_groups().iter().flat_map(|group| group.columns()) {
                    let ((start, length), data) =
                        (chunk.byte_range(), chunk.data_page_offset() as usize);
                    end = (start + length) as usize;
                    add(Part::DictionaryPage, start as usize..data);
                    add(Part::DataPages, data..end);
                }
                let length = u32::from_le_bytes(bytes[bytes.len() - 8..][..4].try_into().unwrap());
                let start = bytes.len() - 8 - length as usize;
                add(Part::Seed, end..start);
                add(Part::Footer, start..bytes.len());
            }
        }
    }
    parts.retain(|(.., range)| !range.is_empty());
    parts
}

async fn answer(table: &Dataset, sql: &str) -> Result<Vec<Vec<u8>>> {
    Ok(rows(&table.sql(sql).to_table().await?))
}

async fn flip_bits(kinds: &[Part]) {
    let files = table().await;
    let whole = files.copy();
    let (parts, sound) = (parts(&files, &whole), Dataset::open(&uri(&whole)).await.unwrap());
    let expected =
        futures::future::try_join_all(QUERIES.map(|sql| answer(&sound, sql))).await.unwrap();
    for (seed, &kind) in seeds("0..100").flat_map(|seed| kinds.iter().map(move |kind| (seed, kind)))
    {
        let rng = &mut StdRng::seed_from_u64(seed << 8 | kind as u64);
        let (_, name, range) = parts
            .iter()
            .filter(|(part, ..)| *part == kind)
            .choose(rng)
            .unwrap_or_else(|| panic!("no {kind:?}"));
        let (mut damaged, at) = (files.clone(), rng.random_range(range.clone()));
        damaged.0.get_mut(name).unwrap()[at] ^= 1 << rng.random_range(0..8);
        let (folder, flip) =
            (damaged.copy(), format!("seed {seed}, {kind:?}, byte {at} of {name}"));
        let blames = |error: skipstone::Error| {
            let is_named = error.kind() == ErrorKind::Damaged && error.to_string().contains(name);
            assert!(is_named && kind != Part::Hint, "{flip}: {error:?}");
        };

        if kind == Part::Tag {
            blames(Dataset::open_at(&uri(&folder), "kept").await.unwrap_err());
        }
        let Ok(mut table) = Dataset::open(&uri(&folder)).await.map_err(blames) else { continue };
        assert_eq!(table.version(), sound.version(), "{flip}");
        let holds_statistics = matches!(kind, Part::Seed | Part::Segment | Part::Deletions);
        for (sql, expected) in QUERIES.iter().zip(&expected).take(1 + usize::from(holds_statistics))
        {
            answer(&table, sql)
                .await
                .map_or_else(blames, |found| assert!(found == *expected, "{flip}: {sql}"));
        }
        let problems = table.verify(&Default::default()).await.unwrap().problems;
        let is_noticed = problems.iter().any(|problem| problem.contains(name));
        assert!(
            if kind == Part::Hint { problems.is_empty() } else { is_noticed },
            "{flip}: {problems:?}"
        );

        if matches!(kind, Part::Seed | Part::Footer | Part::Segment | Part::Secondary)
            && seed % 8 == 0
        {
            let repaired = table
                .repair(&Default::default())
                .await
                .unwrap_or_else(|error| panic!("{flip}: {error}"));
            assert!(
                repaired.problems.is_empty() && !repaired.repaired.is_empty(),
                "{flip}: {repaired:?}"
            );
            for (sql, expected) in QUERIES.iter().zip(&expected) {
                assert!(answer(&table, sql).await.unwrap() == *expected, "{flip}: {sql}");
            }
        }
    }
}

#[tokio::test]
async fn a_flipped_bit_in_a_parquet_file_gives_the_right_answer_or_names_the_file() {
    flip_bits(&[Part::DataPages, Part::DictionaryPage, Part::Seed, Part::Footer]).await;
}

#[tokio::test]
async fn a_flipped_bit_in_any_other_file_gives_the_right_answer_or_names_the_file() {
    flip_bits(&[
        Part::Deletions,
        Part::Segment,
        Part::Secondary,
        Part::Chunk,
        Part::Manifest,
        Part::Tag,
        Part::Hint,
    ])
    .await;
}

#[tokio::test]
async fn repair_and_compaction_put_no_new_checksum_on_damaged_rows() {
    let mut files = table().await;
    let parts = parts(&files, &files.copy());
    for (_, name, range) in
        parts.iter().filter(|(part, ..)| matches!(part, Part::DataPages | Part::Segment))
    {
        files.0.get_mut(name).unwrap()[range.end - 1] ^= 1;
    }
    let folder = files.copy();
    let mut table = Dataset::open(&uri(&folder)).await.unwrap();
    let repaired = table.repair(&Default::default()).await;
    assert!(repaired.is_err() || !repaired.unwrap().problems.is_empty());
    assert_eq!(table.compact(&Default::default()).await.unwrap_err().kind(), ErrorKind::Damaged);
    assert_eq!(answer(&table, QUERIES[0]).await.unwrap_err().kind(), ErrorKind::Damaged);
}

#[tokio::test]
async fn a_damaged_seed_refuses_no_append() {
    let (folder, _) = super::numbered(15, 10).await;
    let mut files = Files::read(&uri(&folder));
    for (_, name, seed) in parts(&files, &folder).iter().filter(|(part, ..)| *part == Part::Seed) {
        files.0.get_mut(name).unwrap()[seed.start] ^= 1;
    }
    let folder = files.copy();
    assert_eq!(append(&uri(&folder), &numbers(150..160), 10).await.version(), 16);
}

#[tokio::test]
async fn a_missing_latest_manifest_is_an_error_and_not_an_older_version() {
    let mut files = table().await;
    files.0.remove(&files.under("_versions")[0]);
    let folder = files.copy();
    assert_eq!(Dataset::open(&uri(&folder)).await.unwrap_err().kind(), ErrorKind::Damaged);
}
