//! Asks of a table all that a query might.

use arrow::array::Array;
use skipstone_index::key::{Comparison, Key, KeySet, KeyType};
use skipstone_index::secondary::Lookup;
use skipstone_index::{Needles, Predicate};
use skipstone_mask::{RowAddrMask, RowSet};
use skipstone_table::{ErrorKind, FieldPath, FragmentReader, Io, Result, Selection, Table};

/// Bad bytes may give any error but one that blames Skipstone.
#[track_caller]
pub fn allow<T>(outcome: Result<T>) -> Option<T> {
    if let Err(error) = &outcome {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
    }
    outcome.ok()
}

/// One of each form, on keys that the samples have.
pub fn predicates(key_type: KeyType) -> Vec<Predicate> {
    let key = |number: i64| match key_type {
        KeyType::Text | KeyType::Binary => Key::Bytes(format!("word{number}").into()),
        KeyType::Wide => Key::Wide(number.into()),
        _ => Key::Narrow(number),
    };
    let mut all = vec![Predicate::IsNotNull];
    match key_type {
        KeyType::Unordered => return all,
        KeyType::Text => all.push(Predicate::Matches(Needles::of_regex("rd1|wor.*rd2"))),
        _ => {}
    }
    all.push(Predicate::In(KeySet::any_of(key_type, [key(1), key(4)])));
    all.push(Predicate::In(KeySet::compare(key_type, Comparison::Greater, &key(1))));
    all
}

/// Searches every index, and reads every fragment.
pub async fn everything(table: &Table) -> Option<()> {
    let (io, all, schema) = (&Io::default(), &RowAddrMask::all_rows(), table.schema());
    let snapshot = allow(table.snapshot(io).await)?;
    let (places, fields) = (0..snapshot.fragments().len(), FieldPath::all(schema));
    allow(snapshot.live_rows(all, io).await);
    allow(snapshot.address_at(table.rows() / 2, io).await);
    snapshot.index_bytes();
    for (nth, field) in fields.iter().enumerate() {
        // With the fields after it, as for a filter on several.
        if let Some(map) = allow(snapshot.zone_map(&fields[nth..], io).await) {
            for predicate in predicates(KeyType::of(field.data_type(schema))) {
                allow(map.search(&predicate, all).await.map_err(Into::into));
            }
        }
        let Some(zones) = allow(snapshot.field_zones(field, io).await) else { continue };
        for place in places.clone() {
            zones.rollup(place).map(|zone| (zone.extreme(true), zone.extreme(false)));
            allow(zones.zones(place).await);
            allow(zones.strays(place).await);
        }
    }
    for index in snapshot.secondaries() {
        for predicate in &predicates(KeyType::of(index.field.data_type(schema))) {
            let lookup = Lookup { predicate, needs_nulls: true, worth: 1 << 12 };
            allow(index.search(&snapshot, lookup, all, io).await);
        }
        allow(index.groups(&snapshot, io).await);
    }
    for place in places {
        let (columns, span) =
            (0..schema.fields().len(), 0..snapshot.fragments()[place].rows().min(64));
        let reader =
            FragmentReader::new(snapshot.clone(), place, columns.clone().collect(), io.clone());
        let rows = Selection::new(&[span], &RowSet::from_iter([1, 2, 3, 17, 40]));
        for column in columns {
            if let Some(values) = allow(reader.read(column, &rows).await) {
                assert_eq!(values.len(), rows.len());
                assert_eq!(values.data_type(), schema.field(column).data_type());
            }
        }
    }
    Some(())
}
