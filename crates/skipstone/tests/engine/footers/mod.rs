//! Adopting from footers: what honest statistics save, and what the others must not prove.

mod distrust;
mod forged;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Float64Array, Int64Array, ListArray, StructArray};
use arrow::datatypes::{DataType, Field, Int64Type, TimeUnit};
use parquet::file::properties::EnabledStatistics;
use tempfile::TempDir;

use crate::support::{Reference, adopted, parse, with_ids, work, write_parquet};
use forged::{from_footer, paged, proves};

#[tokio::test]
async fn zones_follow_pages_where_there_is_an_index_and_row_groups_elsewhere() {
    let x: Int64Array = (0..1000).map(|n| (n >= 50).then_some(n)).collect();
    let batches = [with_ids(0, [("x", Arc::new(x) as ArrayRef)])];
    let reference = Reference::new(&batches);
    let with = |statistics| {
        let properties = paged(500, 50).into_builder();
        let properties = properties.set_statistics_enabled(statistics);
        properties.set_offset_index_disabled(true).build()
    };
    let table = adopted(&batches, 8, &with(EnabledStatistics::Page), true).await;
    let cases = [("x >= 920", 900, 50), ("x IS NULL", 950, 50)];
    proves(&table, &reference, &cases).await;
    let table = adopted(&batches, 8, &with(EnabledStatistics::Chunk), true).await;
    let cases = [("x >= 920", 500, 0), ("x >= 500", 500, 500)];
    proves(&table, &reference, &cases).await;
    let table = adopted(&batches, 8, &with(EnabledStatistics::None), true).await;
    proves(&table, &reference, &[("x >= 920", 0, 0), ("x IS NULL", 0, 0)]).await;
}

#[tokio::test]
async fn an_offset_index_spares_the_other_pages() {
    let x = Arc::new(Int64Array::from_iter_values(0..10_000)) as ArrayRef;
    let properties = paged(10_000, 100).into_builder();
    let properties = properties.set_dictionary_enabled(false).build();
    let table = adopted(&[with_ids(0, [("x", x)])], 8, &properties, true).await;
    let done = work(&table, "SELECT x FROM t WHERE x = 5000").await;
    assert!((800..1000).contains(&done.data_bytes_read), "{done:?}");
}

#[tokio::test]
async fn bounds_are_those_of_a_scan_in_every_type() {
    use DataType::*;
    let signed = ["-100", "-3", "5", "100"];
    let times = ["00:00:01", "01:00:00", "12:00:00", "23:59:59"];
    let days = ["1901-01-01", "1969-12-31", "2000-02-29", "2200-01-01"];
    let texts = ["aa", "ab", "zz", "é"];
    let dictionary = |values| Dictionary(Box::new(Int8), Box::new(values));
    let cases = [
        (vec![Boolean], ["false", "false", "true", "true"]),
        (vec![Int8, Int16, Int32, Int64, dictionary(Int64)], signed),
        (vec![Float16, Float32, Float64], signed),
        (vec![Decimal32(7, 2), Decimal64(12, 2), Decimal128(5, 1)], signed),
        (vec![Decimal128(30, 4), Decimal256(60, 9), Decimal256(9, 1)], signed),
        (vec![Duration(TimeUnit::Millisecond)], signed),
        (vec![UInt8, UInt16], ["0", "127", "128", "255"]),
        (vec![UInt32], ["0", "2147483648", "2147483649", "4294967295"]),
        (vec![UInt64], ["0", "1", "2", "18446744073709551615"]),
        (vec![Time32(TimeUnit::Second), Time64(TimeUnit::Nanosecond)], times),
        (vec![Date32, Date64, Timestamp(TimeUnit::Second, None)], days),
        (vec![Timestamp(TimeUnit::Microsecond, Some("+02:00".into()))], days),
        (vec![Utf8, LargeUtf8, Utf8View, dictionary(Utf8)], texts),
        (vec![Binary, BinaryView, FixedSizeBinary(2)], texts),
    ];
    for (types, cells) in cases {
        for data_type in types {
            let batches = [with_ids(0, [("x", parse(&cells.map(Some), &data_type))])];
            // Coercion stores a Date64 as days, so its bounds must be scaled as its values are.
            let coerced = paged(2, 2).into_builder().set_coerce_types(true).build();
            for properties in [paged(4, 2), coerced] {
                let mut found = Vec::new();
                for from_footers in [true, false] {
                    let table = adopted(&batches, 2, &properties, from_footers).await;
                    let zones = table.zone_statistics("x", false).await.unwrap();
                    let names = ["rows", "min", "max", "null_count", "nan_count"];
                    found.push(names.map(|name| zones[name].to_data()));
                }
                assert_eq!(found[0], found[1], "{data_type}");
            }
        }
    }
}

#[tokio::test]
async fn nested_fields_count_the_nulls_of_their_parents() {
    let lists = [Some(vec![Some(1), None]), Some(vec![]), None, None, Some(vec![None]), None];
    let list: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(lists));
    let a: ArrayRef = Arc::new(Int64Array::from(vec![Some(1), Some(2), None, None, None, None]));
    let b: ArrayRef = Arc::new(Int64Array::from(vec![10, 20, 30, 40, 50, 60]));
    let fields = vec![
        Field::new("l", list.data_type().clone(), true),
        Field::new("a", DataType::Int64, true),
        Field::new("b", DataType::Int64, false),
    ];
    let valid = vec![true, true, false, false, true, true];
    let s = StructArray::new(fields.into(), vec![list.clone(), a, b], Some(valid.into()));
    let batches = [with_ids(0, [("s", Arc::new(s) as ArrayRef), ("l", list)])];
    let table = adopted(&batches, 2, &paged(2, 2), true).await;
    let cases = [
        ("s IS NULL", 4, 2),
        ("s.a IS NULL", 2, 4),
        ("s.a > 2", 6, 0),
        ("s.b >= 50", 4, 2),
        ("l IS NULL", 2, 2),
        ("s.l IS NULL", 2, 2),
    ];
    proves(&table, &Reference::new(&batches), &cases).await;
}

#[tokio::test]
async fn adopting_needs_no_data_page() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("file.parquet");
    let x = Arc::new(Int64Array::from_iter_values(0..1000)) as ArrayRef;
    write_parquet(&path, &with_ids(0, [("x", x)]), paged(1000, 100));
    let footer = parquet::file::metadata::ParquetMetaDataReader::new()
        .parse_and_finish(&std::fs::File::open(&path).unwrap())
        .unwrap();
    let mut bytes = std::fs::read(&path).unwrap();
    for chunk in footer.row_group(0).columns() {
        let (start, len) = chunk.byte_range();
        bytes[start as usize..][..len as usize].fill(0xff);
    }
    std::fs::write(&path, bytes).unwrap();

    let table = from_footer(&path, &folder).await;
    let done = work(&table, "SELECT count(*) FROM t WHERE x >= 700").await;
    assert_eq!((done.rows_certain, done.data_bytes_read), (300, 0));
    assert!(table.sql("SELECT x FROM t").to_table().await.is_err());
}

#[tokio::test]
async fn optimizing_replaces_the_zones_by_a_scan() {
    let x = (0..100).map(|n| if n % 50 == 0 { -f64::NAN } else { n.into() });
    let batches = [with_ids(0, [("x", Arc::new(Float64Array::from_iter_values(x)) as ArrayRef)])];
    let fixture = adopted(&batches, 10, &paged(100, 50), true).await;
    let (mut table, reference) = (fixture.dataset.clone(), Reference::new(&batches));
    proves(&table, &reference, &[("x >= 90", 0, 0), ("x < 0", 0, 0)]).await;
    assert_eq!(table.optimize_indices(&Default::default()).await.unwrap().scanned, 1);
    proves(&table, &reference, &[("x >= 90", 90, 10), ("x < 0", 98, 2)]).await;
    assert_eq!(table.optimize_indices(&Default::default()).await.unwrap().scanned, 0);
}
