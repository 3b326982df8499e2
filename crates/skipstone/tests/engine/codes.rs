//! Filters and groups that are worked out on dictionaries, and not row by row.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray};
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::WriterProperties;
use rand::prelude::*;

use crate::support::{Reference, adopted, append, ids, rows, uri, with_ids, written};

/// Few values, scattered, with NULLs, both zeros and both NaNs.
fn batch() -> RecordBatch {
    let pick = |id: u64, count: u64| (id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) % count;
    let ids = || 0..6000;
    let floats = [Some(0.0), Some(-0.0), Some(f64::NAN), Some(-f64::NAN), Some(2.5), None];
    let words = [Some("north"), Some("South"), Some("south"), Some(""), None];
    let x: Float64Array = ids().map(|id| floats[pick(id, 6) as usize]).collect();
    let word: StringArray = ids().map(|id| words[pick(id, 5) as usize]).collect();
    let n = Int64Array::from_iter_values(ids().map(|id| pick(id, 7) as i64 * 1_000_000_007));
    let columns: [(_, ArrayRef); 3] =
        [("x", Arc::new(x)), ("word", Arc::new(word)), ("n", Arc::new(n))];
    with_ids(0, columns)
}

#[tokio::test]
async fn they_equal_the_reference_over_one_dictionary_and_over_several() {
    let (batches, groups) =
        ([batch()], WriterProperties::builder().set_max_row_group_row_count(Some(1700)).build());
    let reference = Reference::new(&batches);
    for table in [written(&batches, 8192).await, adopted(&batches, 8192, &groups, false).await] {
        for sql in [
            "SELECT id FROM t WHERE x = 0",
            "SELECT id, x FROM t WHERE x * 2 < 1",
            "SELECT id FROM t WHERE coalesce(word, 'north') LIKE '%or%' AND x <> 2.5",
            "SELECT id FROM t WHERE (lower(word) = 'south') IS NOT FALSE",
            "SELECT lower(word), n % 3, count(*), sum(id), count(x) FROM t GROUP BY 1, 2",
            "SELECT isnan(x), word, min(id) FROM t WHERE n > 0 GROUP BY 1, 2",
            "SELECT count(*) FROM t GROUP BY x",
            "SELECT sum(id * (1 - n)), max((x + 1) * (n - id)), count(lower(word)) FROM t WHERE x < 3",
            "SELECT 70 / n, count(*) FROM t WHERE n <> 0 GROUP BY 1",
        ] {
            reference.check(&table, sql).await;
        }
        // The dictionary has the 0 that the first conjunct takes out.
        let guarded =
            table.sql("SELECT id FROM t WHERE n <> 0 AND 5000000000 / n > 1").to_table().await;
        let plain = reference.run("SELECT id FROM t WHERE n BETWEEN 1 AND 2500000000").await;
        assert_eq!(rows(&guarded.unwrap()), rows(&plain.unwrap()));

        let volatile = "SELECT count(*) FROM t WHERE n = 0 OR random() < 0.5 + 0.0 * n GROUP BY n";
        let counts = ids(&table.sql(volatile).to_table().await.unwrap());
        assert!(
            counts.len() == 7 && counts.iter().filter(|&&rows| rows > 600).count() == 1,
            "{counts:?}"
        );
    }
}

#[tokio::test]
async fn scattered_values_get_a_dictionary_though_a_sample_shows_few_repeats() {
    let scattered = |count: i32| {
        let rng = &mut StdRng::seed_from_u64(1);
        Arc::new(Int32Array::from_iter_values((0..131_072).map(|_| rng.random_range(0..count))))
            as ArrayRef
    };
    let folder = tempfile::TempDir::new().unwrap();
    append(
        &uri(&folder),
        &with_ids(0, [("few", scattered(10_000)), ("many", scattered(1 << 20))]),
        8192,
    )
    .await;
    let file = folder.path().join("table/data").read_dir().unwrap().next().unwrap().unwrap().path();
    let footer =
        ParquetMetaDataReader::new().parse_and_finish(&std::fs::File::open(file).unwrap()).unwrap();
    let coded =
        footer.row_group(0).columns().iter().map(|chunk| chunk.dictionary_page_offset().is_some());
    assert_eq!(coded.collect::<Vec<_>>(), [false, true, false]);
}
