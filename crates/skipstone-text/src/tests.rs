#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use arrow::array::StringArray;

use super::*;

fn english() -> Arc<Analyzer> {
    Analyzer::new(AnalyzerSettings::default())
}

fn terms(tokenizer: Tokenizer, text: &str) -> String {
    let analyzer = Analyzer::new(AnalyzerSettings { tokenizer, ..Default::default() });
    let terms =
        analyzer.terms(text).into_iter().map(|(term, position)| format!("{term}@{position}"));
    Vec::from_iter(terms).join(" ")
}

fn texts(rows: &[&str]) -> Texts {
    Texts::new(&StringArray::from(rows.to_vec())).unwrap()
}

#[test]
fn each_tokenizer_finds_its_words() {
    assert_eq!(terms(Tokenizer::Simple, "The Cafés aren't RUNNING"), "cafe@1 aren@2 t@3 run@4");
    assert_eq!(terms(Tokenizer::Whitespace, "e-mail  Привет"), "e-mail@0 привет@1");
    assert_eq!(terms(Tokenizer::Raw, "A b"), "a b@0");
    assert_eq!(terms(Tokenizer::Raw, &"x".repeat(40)), "");
    let grams = Tokenizer::Ngram { min: 2, max: 3, prefix_only: false };
    assert_eq!(terms(grams, "xyéz"), "xy@0 xye@0 ye@1 yez@1 ez@2");
    let segmenter = Tokenizer::Segmenter { splits_at_punctuation: false };
    assert_eq!(terms(segmenter, "数据库很快。x_z"), "数据@0 库@1 很快@2 x_z@3");
}

#[test]
fn the_libraries_that_segments_record_are_the_pinned_ones() {
    let pinned = include_str!("../Cargo.toml").lines().filter_map(|line| {
        let version = line.split_once("\"=")?.1.split('"').next()?;
        Some(format!("{} {version},", line.split(' ').next()?))
    });
    assert_eq!(pinned.filter(|library| Analyzer::meaning().contains(library)).count(), 4);
}

#[test]
fn a_search_box_takes_any_text() {
    let rows =
        texts(&["disk is full", "full disk", "disks running", "e-mail bounced", "mail e", ""]);
    let cases: [(&str, &[usize]); 18] = [
        ("disk full", &[0, 1]),
        ("disk AND full", &[0, 1]),
        ("\"full disk\"", &[1]),
        ("“disk was full”", &[0]),
        ("\"disk full", &[]),
        ("disk -full", &[2]),
        ("-disk -\"mail e\"", &[3, 5]),
        ("disk running OR full", &[0, 1, 2]),
        ("bounced OR the OR running", &[2, 3]),
        ("running OR -disk", &[2, 3, 4, 5]),
        ("-full OR -disk mail", &[3, 4]),
        ("OR disk OR", &[0, 1, 2]),
        ("e-mail", &[3]),
        ("bou*", &[3]),
        ("running*", &[2]),
        ("the", &[]),
        ("", &[]),
        ("* - \"\" '); --", &[]),
    ];
    for (query, expected) in cases {
        let matcher = Matcher::typed(&english(), query, &Statistics::default()).unwrap();
        let found = matcher.scores(&rows).enumerate().filter(|(_, score)| score.is_some());
        assert_eq!(Vec::from_iter(found.map(|(row, _)| row)), expected, "{query}");
    }
}

#[test]
fn a_score_is_bm25() {
    let rows = texts(&["disk disk full", "disk", "other words here too", "the"]);
    let wanted = Wanted { terms: vec!["disk".into()], fuzzy: Vec::new() };
    let statistics = Statistics::count(&english(), &wanted, &rows);
    let matcher = Matcher::typed(&english(), "disk", &statistics).unwrap();
    // Three rows have terms, five in all, and two of them have this one.
    let expected = 1.6_f32.ln() * 2.0 * 2.2 / (2.0 + 1.2 * (0.25 + 0.75 * 3.0 / (5.0 / 3.0)));
    assert!((matcher.scores(&rows).next().flatten().unwrap() - expected).abs() < 1e-6);
}

#[test]
fn a_snippet_has_the_most_hits() {
    let rows =
        texts(&["disk one two three four five disk full six seven eight", "The disk.", "x y z w"]);
    let snippets = |query| {
        let matcher = Matcher::typed(&english(), query, &Statistics::default()).unwrap();
        Vec::from_iter(matcher.snippets(&rows, SnippetStyle { before: "[", after: "]", terms: 3 }))
    };
    assert_eq!(snippets("disk OR ful* -six"), ["…[disk] [full] six…", "The [disk].", "x y z…"]);
    assert_eq!(snippets("\"disk full\"")[..2], ["…[disk] [full] six…", "The disk."]);
}

#[test]
fn a_query_has_limits() {
    let error = |query: FullTextQuery| {
        Matcher::new(&english(), &query, &Statistics::default()).unwrap_err().to_string()
    };
    assert!(error("x ".repeat(4097).as_str().into()).contains("limit of 4096"));
    assert!(error(" ".repeat(1 << 17).as_str().into()).contains("64 KiB"));
    assert!(error((0..40).fold("x".into(), |all: FullTextQuery, _| all & "y")).contains("nested"));
    assert!(
        error(MatchQuery { boost: f32::NAN, ..MatchQuery::anywhere("x") }.into()).contains("NaN")
    );
}
