use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int32Array, ListArray, StringArray, StructArray, UInt32Array};
use arrow::compute::{cast, take};
use arrow::datatypes::{Field, Int32Type};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use rand::prelude::*;
use skipstone_mask::RowSet;
use skipstone_table::{ErrorKind, Io, WriteMode};
use tempfile::tempdir;

use crate::support::{adopt, batch, numbers, read, store, write, write_parquet};

const ROWS: u32 = 600;

fn columns(rng: &mut StdRng) -> Vec<ArrayRef> {
    let mut list =
        || rng.random_bool(0.9).then(|| (0..rng.random_range(0..9)).map(Some).collect::<Vec<_>>());
    let lists: ArrayRef =
        Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>((0..ROWS).map(|_| list())));
    let ints: ArrayRef =
        Arc::new((0..ROWS as i32).map(|n| (n % 7 > 0).then_some(n)).collect::<Int32Array>());
    let texts: ArrayRef =
        Arc::new(StringArray::from_iter_values((0..ROWS).map(|n| format!("text {}", n % 90))));
    let field = |name, values: &ArrayRef| {
        (Arc::new(Field::new(name, values.data_type().clone(), true)), values.clone())
    };
    let nested = StructArray::from(vec![field("l", &lists), field("i", &ints), field("t", &texts)]);
    let dictionary = cast(&texts, &"Dictionary(Int8, Utf8)".parse().unwrap()).unwrap();
    vec![lists, ints, texts, Arc::new(nested), dictionary]
}

#[tokio::test]
async fn any_rows_of_any_layout_read_back() {
    let (rng, io) = (&mut StdRng::seed_from_u64(1), Io::default());
    for values in columns(rng) {
        let (rows, folder) = (batch("c", values.clone()), tempdir().unwrap());
        let mut tables = vec![
            write(&store(folder.path().join("t")), WriteMode::Create, vec![rows.clone()]).await,
        ];
        for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
            // Pages end by size, so the leaves of one column end theirs at different rows.
            let properties = WriterProperties::builder()
                .set_writer_version(version)
                .set_compression(Compression::SNAPPY)
                .set_statistics_enabled(EnabledStatistics::None)
                .set_offset_index_disabled(true)
                .set_max_row_group_row_count(Some(250))
                .set_write_batch_size(5)
                .set_dictionary_page_size_limit(200)
                .set_data_page_size_limit(60);
            let file = folder.path().join(format!("{version:?}.parquet"));
            write_parquet(&file, &rows, Some(properties.build()));
            tables.push(adopt(&file.with_extension(""), &file, &io).await);
        }
        for table in tables.into_iter().map(Result::unwrap) {
            // Adopting widens the dictionary's keys.
            let values = cast(&values, table.schema().field(0).data_type()).unwrap();
            for density in [0.005, 0.02, 0.2, 0.9, 1.0] {
                let wanted: RowSet = (0..ROWS).filter(|_| rng.random_bool(density)).collect();
                let expected =
                    take(&values, &wanted.iter().collect::<UInt32Array>(), None).unwrap();
                assert_eq!(&read(&table, 0, &wanted, &io).await.unwrap(), &expected);
            }
            let (one, all) = (Io::default(), Io::default());
            read(&table, 0, &(300..301).into(), &one).await.unwrap();
            read(&table, 0, &RowSet::full(), &all).await.unwrap();
            assert!(
                one.counts().data_bytes * 2 < all.counts().data_bytes,
                "{}",
                values.data_type()
            );
        }
    }
}

#[tokio::test]
async fn a_flipped_bit_in_a_page_is_an_error_that_names_the_file() {
    let folder = tempdir().unwrap();
    let table = write(&store(folder.path()), WriteMode::Create, vec![numbers(0..4)]).await.unwrap();
    let file =
        std::fs::read_dir(folder.path().join("data")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[28] ^= 1;
    std::fs::write(&file, bytes).unwrap();
    let error = read(&table, 0, &RowSet::full(), &Io::default()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Damaged);
    assert!(error.to_string().contains(file.file_name().unwrap().to_str().unwrap()));
}
