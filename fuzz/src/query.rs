//! Asks of a table all that a query might.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int32Array, StringArray};
use arrow::datatypes::DataType;
use skipstone_index::Predicate;
use skipstone_index::key::{Comparison, Key, KeySet, KeyType};
use skipstone_index::secondary::{
    Call, Conjunction, Function, Index, Lookup, Plan, Question, Term,
};
use skipstone_mask::{RowAddrMask, RowSet, Truth};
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
    if key_type == KeyType::Unordered {
        return all;
    }
    all.push(Predicate::In(KeySet::any_of(key_type, [key(1), key(4)])));
    all.push(Predicate::In(KeySet::compare(key_type, Comparison::Greater, &key(1))));
    all
}

pub const LOOKUP: Lookup = Lookup { needs_nulls: true, worth: 1 << 12 };

#[derive(Debug)]
struct EveryOther;

impl Function for EveryOther {
    fn run(&self, values: ArrayRef) -> Vec<Option<Truth>> {
        [Some(Truth::True), Some(Truth::False), None]
            .into_iter()
            .cycle()
            .take(values.len())
            .collect()
    }
}

/// Each search that `index` takes, if its first key is of `data_type`.
pub fn plans(index: &dyn Index, data_type: &DataType) -> Vec<Plan> {
    let call = |name: &str, literal: ArrayRef, data_type| {
        let arguments = vec![Term::Key, Term::Literal(literal)];
        Term::Call(Call { name: name.into(), arguments, data_type, prepared: None })
    };
    let text = |text| Arc::new(StringArray::from(vec![text]));
    let label = Arc::new(Int32Array::from(vec![1]));
    let boolean = KeyType::of(&DataType::Boolean);
    let terms = [
        (Term::Key, KeyType::of(data_type)),
        (call("regexp_like", text("rd1|wor.*rd2"), DataType::Boolean), boolean),
        (call("array_has", label, DataType::Boolean), boolean),
        (call("json_exists", text("$.a"), DataType::Boolean), boolean),
        (call("json_get_int", text("a"), DataType::Int64), KeyType::of(&DataType::Int64)),
        (call("json_extract_string", text("$.b[0]"), DataType::Utf8), KeyType::Text),
    ];
    let mut plans = Vec::new();
    for (term, key_type) in terms {
        let is_true = (key_type == boolean).then(|| Predicate::is(true));
        for predicate in predicates(key_type).into_iter().chain(is_true) {
            let function = Some(Arc::new(EveryOther) as _);
            plans.extend(Plan::new(index, &Question { term: term.clone(), predicate, function }));
        }
    }
    plans.extend(Plan::together(index, &Conjunction::Each(vec![Predicate::IsNull; 2])));
    plans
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
        let definition = &index.definition;
        for plan in plans(&*definition.index, &definition.keys[0].data_type) {
            allow(index.search(&snapshot, &plan, LOOKUP, all, io).await);
        }
        allow(index.groups(io).await);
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
