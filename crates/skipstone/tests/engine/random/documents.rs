//! JSON indexes on random documents and maps.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Int64Builder, MapBuilder, RecordBatch, StringArray, StringBuilder,
};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use rand::prelude::*;
use skipstone::IndexOptions;

use super::Tally;
use super::changing::Version;
use crate::support::{adopted, seeds, with_ids, work, written};

/// As a document spells them. The last is the first again.
const KEYS: [&str; 6] = ["a", "b", "0", "a.b", "é", r"\u0061"];

const NUMBERS: [&str; 20] = [
    "0",
    "-0",
    "-0.0",
    "1",
    "7",
    "7.0",
    "7.5",
    "-2.5",
    "1e2",
    "100",
    "300",
    "1e21",
    "1e-7",
    "5e-324",
    "1E400",
    "9007199254740992",
    "9007199254740993",
    "9223372036854775807",
    "9223372036854775808",
    "NaN",
];
const TEXTS: [&str; 14] =
    ["", "7", "7.0", "+7", "100", "a", "ab", "b", "true", "NO", "null", "[]", "é", r#"\"a\""#];

const MALFORMED: [&str; 3] = [r#"{"a": 7, "b"#, "", "{} x"];

fn pick<'a>(rng: &mut StdRng, choices: &[&'a str]) -> &'a str {
    choices.choose(rng).unwrap()
}

fn text(rng: &mut StdRng) -> String {
    let length = *[0; 14].iter().chain(&[255, 300]).choose(rng).unwrap();
    "0".repeat(length) + pick(rng, &TEXTS)
}

fn value(rng: &mut StdRng, depth: u32) -> String {
    match rng.random_range(0..if depth == 0 { 10 } else { 16 }) {
        0 => pick(rng, &["null", "true", "false"]).into(),
        1..5 => pick(rng, &NUMBERS).into(),
        5 => rng.random_range(-50..1000).to_string(),
        6 => format!("{:.1}", rng.random_range(-5.0..100.0)),
        7..10 => format!("\"{}\"", text(rng)),
        10..13 => {
            let count = *[0, 1, 2, 3, 3, 18].choose(rng).unwrap();
            let items: Vec<_> =
                (0..count).map(|_| value(rng, (depth - 1).min(u32::from(count < 9)))).collect();
            format!("[{}]", items.join(", "))
        }
        _ => object(rng, depth - 1),
    }
}

fn object(rng: &mut StdRng, depth: u32) -> String {
    let members = (0..rng.random_range(0..6))
        .map(|_| format!("\"{}\": {}", pick(rng, &KEYS), value(rng, depth)));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}

/// In a large table, most are alike, so that some values are common.
fn documents(rng: &mut StdRng, rows: usize, has_malformed: bool) -> StringArray {
    let common = [r#"{"a": 7, "b": ["a", 1]}"#.to_owned(), object(rng, 2)];
    let document = |_| match rng.random_range(0..40) {
        0 | 1 => None,
        2 if has_malformed => Some(pick(rng, &MALFORMED).into()),
        3 | 4 => Some(value(rng, 2)),
        5..35 if rows > 1000 => Some(common[usize::from(rng.random_bool(0.3))].clone()),
        _ => Some(object(rng, 2)),
    };
    (0..rows).map(document).collect()
}

/// Maps of texts to numbers, and of numbers to texts. Keys may repeat.
fn maps(rng: &mut StdRng, rows: usize) -> [ArrayRef; 2] {
    let mut numbers = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
    let mut texts = MapBuilder::new(None, Int64Builder::new(), StringBuilder::new());
    for _ in 0..rows {
        let is_valid = rng.random_bool(0.9);
        for _ in 0..rng.random_range(0..4) * usize::from(is_valid) {
            numbers.keys().append_value(pick(rng, &KEYS[..3]));
            numbers.values().append_option(rng.random_bool(0.9).then(|| rng.random_range(-2..9)));
            texts.keys().append_value(rng.random_range(0..3));
            texts.values().append_option(rng.random_bool(0.9).then(|| text(rng)));
        }
        numbers.append(is_valid).unwrap();
        texts.append(is_valid).unwrap();
    }
    [Arc::new(numbers.finish()), Arc::new(texts.finish())]
}

/// A document, or a part of one, and a path in that.
fn place(rng: &mut StdRng) -> (String, String) {
    let start = ["j", "j", "j", "json_get(j, 'a')", "(j->'b')", "json_extract(j, '$.a[0]')"];
    let steps =
        [".a", ".a", ".a", ".b", ".b", ".0", r#"."a.b""#, ".é", "[0]", "[1]", "[17]", "[last]"];
    let path: String =
        (0..*[0, 1, 1, 1, 1, 2, 2].choose(rng).unwrap()).map(|_| pick(rng, &steps)).collect();
    (pick(rng, &start).into(), format!("'${path}'"))
}

#[derive(Clone, Copy)]
enum Type {
    Text,
    Number,
    Boolean,
}

fn operand(rng: &mut StdRng) -> (String, Type) {
    let (document, path) = place(rng);
    let key = pick(rng, &["'a'", "'a'", "'b'", "'0'", "0", "17", "'a.b'"]);
    match rng.random_range(0..18) {
        0 => (format!("json_get_string({document}, {key})"), Type::Text),
        1 | 2 => (format!("({document}->>{path})"), Type::Text),
        3 => (format!("({document}->{key})"), Type::Text),
        4 => (format!("json_extract({document}, {path})"), Type::Text),
        5 | 6 => (format!("json_get_int({document}, {key})"), Type::Number),
        7 | 8 => (format!("json_get_float({document}, {key})"), Type::Number),
        9 => (format!("json_get_bool({document}, {key})"), Type::Boolean),
        10 => (format!("json_exists({document}, {path})"), Type::Boolean),
        11 => (format!("json_array_length({document}, {path})"), Type::Number),
        12 => (
            format!("json_array_contains({document}, {path}, {})", literal(rng, Type::Text)),
            Type::Boolean,
        ),
        13 | 14 => {
            let target = pick(rng, &["TINYINT", "BIGINT", "DOUBLE", "DECIMAL(9, 1)"]);
            (format!("TRY_CAST({document}->>{path} AS {target})"), Type::Number)
        }
        15 => (format!("m['{}']", pick(rng, &KEYS[..4])), Type::Number),
        16 => (format!("n[{}]", rng.random_range(0..4)), Type::Text),
        _ => (format!("array_has(map_keys(m), '{}')", pick(rng, &KEYS[..4])), Type::Boolean),
    }
}

fn literal(rng: &mut StdRng, of: Type) -> String {
    match of {
        _ if rng.random_bool(0.02) => "NULL".into(),
        Type::Text if rng.random() => format!("'{}'", value(rng, 0)),
        Type::Text => format!("'{}'", text(rng)),
        Type::Number => {
            pick(rng, &["0", "1", "2", "7", "8", "7.5", "(-3)", "100", "1e21", "9007199254740993"])
                .into()
        }
        Type::Boolean => pick(rng, &["true", "false"]).into(),
    }
}

fn predicate(rng: &mut StdRng) -> String {
    let (operand, of) = operand(rng);
    let [first, second, third] = [(); 3].map(|()| literal(rng, of));
    let not = pick(rng, &["", "NOT "]);
    let test = match (rng.random_range(0..12), of) {
        (0, _) => format!("{operand} IS {not}NULL"),
        (1, _) => format!("{operand} {not}IN ({first}, {second}, {third})"),
        (2, _) => format!("{operand} {not}BETWEEN {first} AND {second}"),
        (3, _) => format!("coalesce({operand}, {first}) = {second}"),
        (4, Type::Text) => {
            format!("{operand} {not}LIKE '{}'", pick(rng, &["a%", "%7%", "00%", "7_0", "[%"]))
        }
        (5, Type::Text) => format!("length({operand}) > 2"),
        (4, Type::Number) => format!("{operand} / 2 > {first}"),
        (4..10, Type::Boolean) => operand,
        _ => format!("{operand} {} {first}", pick(rng, &["=", "=", "<>", "<", "<=", ">", ">="])),
    };
    format!("({test})")
}

fn filter(rng: &mut StdRng, guard: &str) -> String {
    let first = predicate(rng);
    match rng.random_range(0..6) {
        0 => format!("({guard} AND {first} AND {})", predicate(rng)),
        1 => format!("({guard} AND ({first} OR {}))", predicate(rng)),
        _ => format!("({guard} AND {first})"),
    }
}

fn batches(rng: &mut StdRng, rows: usize, has_malformed: bool) -> Vec<RecordBatch> {
    let layout = [DataType::Utf8, DataType::LargeUtf8, DataType::Utf8View].choose(rng).unwrap();
    let documents = documents(rng, rows, has_malformed);
    let is_valid = documents.iter().map(|text| !text.is_some_and(|it| MALFORMED.contains(&it)));
    let is_valid = Arc::new(BooleanArray::from(Vec::from_iter(is_valid)));
    let documents = cast(&documents, layout).unwrap();
    let [m, n] = maps(rng, rows);
    let all = with_ids(0, [("j", documents), ("m", m), ("n", n), ("is_valid", is_valid)]);
    let cut = rng.random_range(1..rows);
    vec![all.slice(0, cut), all.slice(cut, rows - cut)]
}

#[tokio::test]
async fn json_indexes_bound_and_count_random_documents_through_changes() {
    let mut tally = Tally::default();
    let mut grouped_from_the_index = 0;
    for seed in seeds("0..8") {
        println!("seed {seed}");
        let rng = &mut StdRng::seed_from_u64(seed);
        let has_malformed = seed % 4 == 3;
        let guard = if has_malformed { "is_valid" } else { "true" };
        let rows = if seed % 6 == 1 { 2500 } else { 120 };
        let batches = batches(rng, rows, has_malformed);
        let fixture = if seed % 3 == 0 {
            adopted(&batches, 50, &Default::default(), false).await
        } else {
            written(&batches, 50).await
        };
        let mut table = fixture.dataset.clone();
        for column in ["j", "m", "n"] {
            let mut options = IndexOptions::default();
            if seed % 5 == 2 && column == "j" {
                options.parameters.insert("path".into(), "$.a".into());
            }
            table.create_scalar_index(column, "json", &options).await.unwrap();
        }
        for _ in 0..4 {
            // The reference may run the right side of an AND on every row.
            let readable = "* REPLACE (CASE WHEN is_valid THEN j END AS j)";
            let version = Version::seen_as(&table, readable).await;
            for _ in 0..if rows > 1000 { 8 } else { 20 } {
                version.check_filter(&filter(rng, guard), &mut tally).await;
            }
            for _ in 0..4 {
                let [first, second, third] = [(); 3].map(|()| operand(rng).0);
                let keys = if rng.random() { first } else { format!("{first} AS k, {second}") };
                let sql = format!(
                    "SELECT {keys} AS l, count(*) AS n, count({third}) AS o FROM t WHERE {guard} GROUP BY ALL"
                );
                if version.check_query(&sql).await {
                    grouped_from_the_index +=
                        u64::from(work(&table, &sql).await.data_bytes_read == 0);
                }
            }
            let setting = format!("j = '{}'", object(rng, 2));
            table = version.changed(&filter(rng, guard), &setting, rng).await;
        }
    }
    println!("{tally:?}, {grouped_from_the_index} grouped from the index");
    assert!(tally.checked * 10 > tally.drawn * 9, "too few filters are valid");
    assert!(tally.decided_rows * 3 > tally.rows * 2, "the filters no longer reach the index");
    assert!(grouped_from_the_index > 0);
}
