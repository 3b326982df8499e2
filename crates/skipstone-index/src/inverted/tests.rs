//! Over several windows, parts and fragments, the index gives what tokenising each row does.

#![allow(clippy::unwrap_used)]

use std::io::Read;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::datatypes::DataType;
use bytes::Bytes;
use futures::executor::block_on;
use skipstone_mask::{FragmentId, RowAddr, RowSet};
use skipstone_text::{BoostQuery, FullTextQuery, MatchQuery, Matcher, Statistics, Texts};

use super::search::MatchSearch;
use super::*;
use crate::secondary::{Lookup, SegmentBuilder};

/// Their ids do not ascend, so ties do not go by position.
const FRAGMENTS: [(u32, u32); 3] = [(7, 70_001), (2, 3), (5, 90_000)];

fn text(id: u32, offset: u32) -> Option<String> {
    let mut state = u64::from(id) << 32 | u64::from(offset);
    let mut next = move || {
        state += 1 << 40;
        twox_hash::XxHash64::oneshot(1, &state.to_le_bytes())
    };
    // `w0` is in half of the places, `w1` in a quarter, and so on.
    let words = Vec::from_iter((0..next() % 6).map(|_| format!("w{}", next().trailing_zeros())));
    (offset % 1000 != 9).then(|| words.join(" "))
}

fn build(index: &Arc<dyn Index>, columns: &[ArrayRef], memory_limit: usize) -> Segment {
    let mut builder = SegmentBuilder::new(index, &Settings { zone_rows: 64, memory_limit });
    for values in columns {
        builder.push(values, None).unwrap();
        builder.end_fragment().unwrap();
    }
    let (mut stored, header) = builder.finish().unwrap();
    let mut bytes = Vec::new();
    stored.read_to_end(&mut bytes).unwrap();
    let open = Segment::open(&**index, Arc::new(Bytes::from(bytes)), header, &DataType::Utf8);
    block_on(open).unwrap().unwrap()
}

fn matcher(query: &str, analyzer: &Arc<Analyzer>, statistics: &Statistics) -> Matcher {
    let Some((positive, negative)) = query.split_once(" less ") else {
        return Matcher::typed(analyzer, query, statistics).unwrap();
    };
    let positive = Box::new(FullTextQuery::from(positive) | MatchQuery::anywhere("w9"));
    let query = BoostQuery { positive, negative: Box::new(negative.into()), negative_boost: 0.5 };
    Matcher::new(analyzer, &query.into(), statistics).unwrap()
}

#[test]
fn statistics_matches_and_rankings_are_those_of_the_rows() {
    let column =
        |(id, rows)| Arc::new(StringArray::from_iter((0..rows).map(|it| text(id, it)))) as ArrayRef;
    let columns = FRAGMENTS.map(column);
    let ids = FRAGMENTS.map(|(id, _)| FragmentId(id));
    let is_live = |offset: &u32| offset % 7 != 3;
    let live = FRAGMENTS.map(|(_, rows)| RowSet::from_iter((0..rows).filter(is_live)));
    let gone = FRAGMENTS.map(|(_, rows)| RowSet::from_iter((0..rows).filter(|it| !is_live(it))));
    let texts = [0, 1, 2].map(|nth| {
        let rows = arrow::array::UInt32Array::from_iter_values(live[nth].iter());
        Texts::new(&arrow::compute::take(&columns[nth], &rows, None).unwrap()).unwrap()
    });
    let options = Options(serde_json::from_str(r#"{"with_position": true}"#).unwrap());
    let index = Inverted.index(&[DataType::Utf8], &options).unwrap();
    let segments = [1 << 30, 1 << 21].map(|memory| build(&index, &columns, memory));
    assert_eq!(segments.each_ref().map(|segment| segment.parts().len()), [1, 2]);
    let index = index.text().unwrap();
    let analyzer = index.analyzer();

    let queries = [
        "w0",
        "w6",
        "w15",
        "w0 OR w2 OR w7",
        "w1 w3 -w0",
        "\"w0 w1 w0\" OR w10",
        "w1* w0 -\"w0 w0\"",
        "w1 less w0",
    ];
    for query in queries {
        let wanted = matcher(query, analyzer, &Statistics::default()).wanted();
        let mut statistics = Statistics::default();
        texts.iter().for_each(|texts| statistics += Statistics::count(analyzer, &wanted, texts));
        let matcher = Arc::new(matcher(query, analyzer, &statistics));
        let mut expected = Vec::new();
        for nth in 0..3 {
            let hit = |(offset, score): (u32, Option<f32>)| {
                Some(Hit { score: score?, row: RowAddr::new(ids[nth], offset) })
            };
            expected.extend(live[nth].iter().zip(matcher.scores(&texts[nth])).filter_map(hit));
        }
        expected.sort_unstable();
        assert!(!expected.is_empty(), "{query}");

        for segment in &segments {
            assert_eq!(block_on(index.statistics(segment, &wanted, &gone)).unwrap(), statistics);
            let among =
                [Candidates { segment: segment.clone(), ids: ids.into(), rows: live.to_vec() }];
            for count in [1, 10, 700] {
                let hits = block_on(index.best_rows(&among, &matcher, count)).unwrap();
                assert_eq!(hits, expected[..count.min(expected.len())], "{query}");
            }
            let search = MatchSearch { matcher: matcher.clone(), is_exact: true };
            let mut found = Vec::new();
            for part in segment.parts() {
                let hits =
                    block_on(search.run(&part, Lookup { needs_nulls: true, worth: u64::MAX }));
                for (id, rows) in hits.unwrap().unwrap().certain.addresses(&ids.map(Some)).iter() {
                    found
                        .extend(rows.iter().filter(is_live).map(|offset| RowAddr::new(id, offset)));
                }
            }
            found.sort_unstable();
            let mut matches = Vec::from_iter(expected.iter().map(|hit| hit.row));
            matches.sort_unstable();
            assert!(found == matches, "{query}");
        }
    }
}
