//! Our joins against DataFusion's: on random keys of every kind, in memory and spilled.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::{Reference, rows, seeds, show, with_ids, work, written};

/// Columns that take each way to number keys: `few` has dictionary pages, `near` is dense, `far` is
/// sparse, `huge` spans all integers, and the others are hashed. `run` comes in long runs.
pub fn keyed(count: usize, rng: &mut StdRng) -> RecordBatch {
    let mut draw = |values: i64| -> Vec<Option<i64>> {
        let one = |_| rng.random_bool(0.9).then(|| rng.random_range(0..values));
        (0..count).map(one).collect()
    };
    let many = count as i64 / 2;
    let scaled = |values: Vec<Option<i64>>, by: i64| -> ArrayRef {
        Arc::new(Int64Array::from_iter(values.into_iter().map(|it| Some(it?.wrapping_mul(by)))))
    };
    let near = draw(many).into_iter().map(|it| Some(it? as i32 - 9));
    let text = |values: Vec<Option<i64>>| -> ArrayRef {
        Arc::new(StringArray::from_iter(values.into_iter().map(|it| Some(format!("v{}", it?)))))
    };
    let floats = [0.0, -0.0, f64::NAN, -f64::NAN, 1.5];
    let float = |it: i64| floats.get(it as usize).copied().unwrap_or(it as f64);
    let columns: [(_, ArrayRef); 8] = [
        ("near", Arc::new(Int32Array::from_iter(near))),
        ("few", scaled(draw(7), 1)),
        ("far", scaled(draw(many), 1_000_003_000)),
        ("huge", scaled(draw(many), 0x5851_f42d_4c95_7f2d)),
        ("word", text(draw(5))),
        ("name", text(draw(many))),
        ("f", Arc::new(Float64Array::from_iter(draw(many).into_iter().map(|it| it.map(float))))),
        ("run", scaled((0..count as i64).map(|id| Some(id / 50)).collect(), 1 << 40)),
    ];
    with_ids(0, columns)
}

pub fn one_of<'a>(rng: &mut StdRng, choices: &[&'a str]) -> &'a str {
    choices[rng.random_range(0..choices.len())]
}

fn relation(rng: &mut StdRng) -> String {
    let filter =
        one_of(rng, &["true", "id < 40", "id % 3 = 0", "few = 2", "id > 99999", "word <> 'v1'"]);
    let body = match rng.random_range(0..6) {
        0 => format!("SELECT * FROM t WHERE {filter} UNION ALL SELECT * FROM t WHERE id < 9"),
        1 => format!("SELECT DISTINCT * FROM t WHERE {filter}"),
        _ => format!("SELECT * FROM t WHERE {filter}"),
    };
    format!("({body})")
}

fn condition(rng: &mut StdRng, left: &str, right: &str) -> String {
    let key = one_of(rng, &["id", "near", "far", "huge", "name", "f"]);
    let first = match rng.random_range(0..8) {
        0 => format!("{left}.near = {right}.id"),
        1 => {
            format!("{left}.{key} IS NOT DISTINCT FROM {right}.{key} AND {left}.few = {right}.few")
        }
        2 => format!("{left}.id BETWEEN {right}.near - 1 AND {right}.near AND {right}.id < 60"),
        3 => format!("{left}.id + 1 = {right}.near"),
        _ => format!("{left}.{key} = {right}.{key}"),
    };
    let second = match rng.random_range(0..8) {
        0 => format!("{left}.word = {right}.word"),
        1 => format!("{left}.few IS NOT DISTINCT FROM {right}.few"),
        2 => format!("{left}.id <> {right}.id"),
        3 => format!("({left}.word = 'v0' OR {right}.few > 3)"),
        _ => "true".into(),
    };
    format!("{first} AND {second}")
}

fn statement(rng: &mut StdRng) -> String {
    let mut from = format!("{} a", relation(rng));
    let mut names = vec!["a"];
    for name in &["b", "c", "d"][..rng.random_range(1..=3)] {
        let kinds = ["", "", "", "", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"];
        let kind = one_of(rng, &kinds);
        let other = one_of(rng, &names);
        from +=
            &format!(" {kind} JOIN {} {name} ON {}", relation(rng), condition(rng, other, name));
        if !["SEMI", "ANTI"].contains(&kind) {
            names.push(name);
        }
    }
    let [first, second] = [(); 2].map(|()| one_of(rng, &names));
    match rng.random_range(0..3) {
        0 => format!("SELECT count(*) FROM {from}"),
        1 => format!("SELECT {first}.word, {first}.few, sum({second}.id) FROM {from} GROUP BY ALL"),
        _ => format!("SELECT {first}.id, {second}.name, {second}.f FROM {from}"),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn random_joins_equal_the_reference() {
    let mut rng = StdRng::seed_from_u64(0);
    let batch = keyed(700, &mut rng);
    let batches = [batch.slice(0, 600), batch.slice(600, 100)];
    let table = written(&batches, 50).await;
    let reference = Reference::new(&batches);
    for seed in seeds("0..150") {
        let sql = statement(&mut StdRng::seed_from_u64(seed));
        let theirs = reference.run(&sql).await.unwrap();
        let mut queries = vec![table.sql(&sql)];
        match seed % 8 {
            0 => queries.push(table.sql(&sql).memory_limit(48 << 10)),
            1 => queries.push(table.sql(&sql).use_scalar_index(false)),
            _ => {}
        }
        for query in queries {
            let ours =
                query.to_table().await.unwrap_or_else(|error| panic!("{seed}: {sql}: {error}"));
            assert!(
                rows(&ours) == rows(&theirs),
                "{seed}: {sql}\n{}\n{}",
                show(&ours),
                show(&theirs)
            );
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_and_bounds_reach_every_scan_that_they_can_narrow() {
    let batches = [keyed(40_000, &mut StdRng::seed_from_u64(1))];
    let table = written(&batches, 500).await;
    let reference = Reference::new(&batches);
    for sql in [
        // The order in which the tables are written is the worst.
        "SELECT a.name FROM t a, t b, t c WHERE a.id = b.id AND b.id = c.near AND c.id = 77",
        "SELECT a.name FROM t a JOIN t h ON a.id BETWEEN h.id - 5 AND h.id + 5 WHERE h.id = 9000",
        "SELECT n FROM (SELECT id, max(name) AS n FROM t GROUP BY id) a JOIN t b USING (id) WHERE b.run = 0",
        "SELECT name FROM t WHERE id IN (SELECT near FROM t WHERE id < 3)",
        "SELECT a.id, b.name FROM t a LEFT JOIN t b ON a.near = b.id WHERE a.id < 3",
        "SELECT u.name FROM (FROM t UNION ALL FROM t) u JOIN (VALUES (5), (30000)) v(k) ON u.id = k",
        "SELECT name FROM t WHERE id > (SELECT min(id) FROM t WHERE id > 39900) + 10",
    ] {
        reference.check_alone(&table, sql).await;
        let done = work(&table, sql).await;
        assert!(done.rows_certain + done.rows_rechecked < 4000, "{sql}: {done:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_that_skip_no_zone_still_spare_the_other_columns() {
    let batches = [keyed(40_000, &mut StdRng::seed_from_u64(1))];
    let table = written(&batches, 500).await;
    let sql = "SELECT a.* FROM t a JOIN t b ON a.far = b.far WHERE b.id = 3";
    Reference::new(&batches).check_alone(&table, sql).await;
    let all = work(&table, "SELECT * FROM t").await.data_bytes_read;
    assert!(work(&table, sql).await.data_bytes_read * 2 < all);
}

#[tokio::test]
async fn another_order_adds_no_error() {
    let batches = [keyed(300, &mut StdRng::seed_from_u64(2))];
    let table = written(&batches, 50).await;
    let reference = Reference::new(&batches);
    // Only `b` keeps the rows of `a` whose `few` is 0 from the division.
    let guarded = "t a JOIN (SELECT * FROM t WHERE few > 0) b ON a.id = b.id JOIN (SELECT * FROM t WHERE id < 30) c";
    for on in ["a.word = c.word AND (c.id + 1) / a.few > 1", "60 / a.few = c.id"] {
        reference.check_alone(&table, &format!("SELECT a.id, c.id FROM {guarded} ON {on}")).await;
    }
}
