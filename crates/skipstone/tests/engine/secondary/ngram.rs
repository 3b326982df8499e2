//! An ngram index narrows searches in text, and loses no match to letter case.

use std::sync::Arc;

use arrow::array::StringArray;
use arrow::compute::cast;
use arrow::datatypes::DataType;

use super::{Indexed, ROWS, events, index_bytes, trace};
use crate::support::with_ids;

#[tokio::test]
async fn a_substring_is_sought_in_few_rows() {
    let (it, text) = (Indexed::new(&events(0..ROWS), "trace", &["ngram"]).await, trace(12_345));
    let (start, middle, end) = (&text[..6], &text[5..11], &text[10..]);
    let done = it.assert_saves(&format!("SELECT * FROM t WHERE contains(trace, '{middle}')")).await;
    assert!(done.index_bytes_read * 10 < index_bytes(&it.table).await, "{done:?}");
    for filter in [
        format!("trace LIKE '%{middle}%'"),
        format!("trace LIKE '{start}____{end}'"),
        format!("trace ILIKE '%{}%'", middle.to_uppercase()),
        format!("starts_with(trace, '{start}')"),
        format!("ends_with(trace, '{end}')"),
        format!("trace ~ '({start}|absent).*{end}$'"),
        format!("regexp_like(trace, '.{}+', 'i')", middle.to_uppercase()),
    ] {
        let rechecked = it.rechecked(&filter).await;
        assert!(rechecked.iter().all(|rows| (1..100).contains(rows)), "{filter}: {rechecked:?}");
    }
}

#[tokio::test]
async fn a_needle_without_a_gram_rules_nothing_out() {
    let it = Indexed::new(&events(0..ROWS), "trace", &["ngram"]).await;
    for filter in ["contains(trace, 'ab')", "trace ~ 'abcdef|1.2'", "trace ~ 'a(bcdef)?1'"] {
        assert!(it.rechecked(filter).await[0] >= 19_980, "{filter}");
    }
}

#[tokio::test]
async fn case_folding_and_escapes_lose_no_match() {
    let words = [
        "Straße",
        "STRAẞE",
        "STRASSE",
        "ſtraſſe",
        "ΟΔΟΣ",
        "οδος",
        "οδοσ",
        "\u{212a}elvin",
        "kelvin",
        "İstanbul",
        "ıstanbul",
        "Istanbul",
        "東京都",
        "a😀b",
        "ǅungla",
        "100%_sure",
        r"back\slash",
        "",
    ];
    let cell = |row: usize| match words.get(row / 200).filter(|_| row % 200 == 50) {
        Some(word) => Some((*word).to_owned()),
        None => (!row.is_multiple_of(97)).then(|| format!("row {row}")),
    };
    let texts: StringArray = (0..4000).map(cell).collect();
    let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
    for data_type in [DataType::Utf8, DataType::LargeUtf8, dictionary] {
        let batch = with_ids(0, [("x", Arc::new(cast(&texts, &data_type).unwrap()) as _)]);
        let it = Indexed::new(&batch, "x", &["ngram"]).await;
        for filter in [
            "x ILIKE '%straße%'",
            "x ILIKE '%STRASSE'",
            "x ILIKE 'οδοσ'",
            "x ILIKE '%KELVIN%'",
            "x ILIKE '%\u{212a}el%'",
            "x ILIKE '%ista%'",
            "x ILIKE '%İst%'",
            "x ILIKE 'ǆun%'",
            "lower(x) LIKE '%istanbul%'",
            "upper(x) LIKE 'ISTAN%'",
            "upper(x) = 'STRASSE'",
            "contains(lower(x), 'kelv')",
            "lower(x) ~ '^straße'",
            "x LIKE '%京%'",
            "x LIKE '_😀_'",
            r"x LIKE '%0\%\_s%'",
            r"x LIKE '%k\\s%'",
            r"contains(x, 'k\s')",
            "contains(x, '0%_s')",
            "x ~* 'δος$'",
            "x ~ '(?i)stra(ss|ß)e'",
            "x ~ '(?x) k e l v'",
            r"x ~ '\x{6771}京+'",
        ] {
            let [rechecked, _] = it.rechecked(filter).await;
            assert!(rechecked < 100, "{data_type}, {filter}: {rechecked}");
        }
    }
}
