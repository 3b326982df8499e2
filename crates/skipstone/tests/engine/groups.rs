//! Our groups against DataFusion's: on random keys of every kind, on all cores, and spilled.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::joins::{keyed, one_of};
use crate::support::{Reference, rows, seeds, with_ids, work, written};

fn statement(rng: &mut StdRng) -> String {
    let keys = [
        "near",
        "few",
        "far",
        "huge",
        "word",
        "name",
        "f + 0",
        "run",
        "id / 300",
        "few > 2",
        "floor(f / 99)",
        "few * 1e15",
        "CAST(few AS TINYINT)",
        "CAST(far AS DECIMAL(30, 2))",
        "CAST(f AS REAL)",
        "near % 7",
        "floor(near / 99e0)",
        "CAST(few - 3 AS REAL)",
    ];
    let mut keys: Vec<_> = (0..rng.random_range(1..=3)).map(|_| one_of(rng, &keys)).collect();
    keys.sort_unstable();
    keys.dedup();
    let keys = keys.join(", ");
    let calls = [
        "count(*)",
        "count(name)",
        "sum(near)",
        "avg(few)",
        "avg(CAST(near AS DECIMAL(12, 2)))",
        "sum(CAST(id AS DECIMAL(30, 0)) * 9007199254740993)",
        "sum(CAST(-id AS DECIMAL(12, 2)))",
        "sum(CAST(near AS DECIMAL(12, 2)) * (1 - CAST(few AS DECIMAL(4, 1))))",
        "sum(few * 25e-2)",
        "min(name)",
        "max(far)",
        "sum(id) FILTER (WHERE word = 'v1')",
        "count(*)",
        "count(DISTINCT few)",
        "count(DISTINCT near - id)",
        "count(DISTINCT id * id * id)",
        "sum(CASE WHEN word < 'v2' THEN id ELSE few END)",
    ];
    let calls =
        Vec::from_iter((0..rng.random_range(1..=3)).map(|_| one_of(rng, &calls))).join(", ");
    let filter = one_of(rng, &["true", "id > 1234", "few < 3", "id < 0"]);
    let groups = format!("{}({keys})", one_of(rng, &["", "", "", "ROLLUP ", "CUBE "]));
    format!("SELECT {keys}, {calls} FROM t WHERE {filter} GROUP BY {groups}")
}

#[tokio::test(flavor = "multi_thread")]
async fn random_groups_equal_the_reference() {
    let batch = keyed(6000, &mut StdRng::seed_from_u64(0));
    let batches = Vec::from_iter((0..4).map(|nth| batch.slice(1500 * nth, 1500)));
    let table = written(&batches, 100).await;
    let reference = Reference::new(&batches);
    for seed in seeds("0..60") {
        let sql = statement(&mut StdRng::seed_from_u64(seed));
        let theirs = rows(&reference.run(&sql).await.unwrap());
        let limit = if seed % 4 == 0 { 256 << 10 } else { 1 << 30 };
        let ours = table.sql(&sql).memory_limit(limit).to_table().await;
        let ours = ours.unwrap_or_else(|error| panic!("{seed}: {sql}: {error}"));
        assert!(rows(&ours) == theirs, "{seed}: {sql}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn many_groups_from_several_workers_are_merged() {
    let table = written(&[keyed(10, &mut StdRng::seed_from_u64(0))], 100).await;
    let sql = "SELECT count(*), min(n), max(n) FROM \
               (SELECT count(*) AS n FROM range(600000) GROUP BY value * 7 % 200000)";
    let ours = rows(&table.sql(sql).to_table().await.unwrap());
    assert_eq!(ours, rows(&table.sql("SELECT 200000, 3, 3").to_table().await.unwrap()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_that_zones_show_to_be_constant_is_not_read() {
    let rng = &mut StdRng::seed_from_u64(0);
    let time = |id: i64| (id < 140_000).then(|| id * 1000 + rng.random_range(0..1000));
    let columns: [(_, ArrayRef); 2] = [
        ("time", Arc::new(Int64Array::from_iter((0..190_000).map(time)))),
        ("level", Arc::new(Float64Array::from_iter_values((0..190_000).map(|id| (id % 4).into())))),
    ];
    let batch = with_ids(0, columns);
    let batches = [batch.slice(0, 100_000), batch.slice(100_000, 90_000)];
    let table = written(&batches, 4096).await;
    let reference = Reference::new(&batches);
    let day = "CAST(to_timestamp_millis(time) AS DATE)";
    let mean = format!("SELECT {day}, avg(level) FROM t GROUP BY 1");
    reference.check(&table, &mean).await;
    for sql in [
        format!("SELECT level, {day}, count(*), sum(time) FROM t GROUP BY 1, 2"),
        format!("SELECT {day}, max(id) FROM t WHERE level <> 1 GROUP BY ROLLUP ({day})"),
        "SELECT time > 50000000, count(DISTINCT level), sum(level) FROM t GROUP BY 1".into(),
    ] {
        reference.check(&table, &sql).await;
    }

    let by_half = work(&table, "SELECT time > 70000000, avg(level) FROM t GROUP BY 1").await;
    let by_parity = work(&table, "SELECT time % 2, avg(level) FROM t GROUP BY 1").await;
    assert!(2 * by_half.data_bytes_read < by_parity.data_bytes_read, "{by_half:?} {by_parity:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn distinct_integers_are_counted_however_they_spread() {
    let batches = [keyed(6000, &mut StdRng::seed_from_u64(0))];
    let table = written(&[batches[0].slice(0, 2000), batches[0].slice(2000, 4000)], 100).await;
    let reference = Reference::new(&batches);
    let late_jump = "CASE WHEN id < 3000 THEN near ELSE huge END";
    for value in ["id", "-id", "few", "huge", "CAST(few AS TINYINT)", late_jump] {
        for rest in ["", "WHERE id < 0", "GROUP BY word", "GROUP BY ROLLUP (few)"] {
            let sql = format!("SELECT count(DISTINCT {value}), max(name) FROM t {rest}");
            reference.check_alone(&table, &sql).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_first_groups_of_an_order_equal_the_reference() {
    let batches = [keyed(6000, &mut StdRng::seed_from_u64(0))];
    let table = written(&batches, 100).await;
    let reference = Reference::new(&batches);
    for key in ["count(*)", "max(f)", "min(huge)", "sum(CAST(few AS DECIMAL(9, 2)))", "max(word)"] {
        for way in ["ASC", "DESC", "ASC NULLS FIRST", "DESC NULLS LAST"] {
            let order = format!("ORDER BY {key} {way}, name LIMIT 7 OFFSET 2");
            let sql = format!("SELECT name, {key} FROM t GROUP BY name {order}");
            reference.check_alone(&table, &sql).await;
        }
    }
}

fn of_one_column(rng: &mut StdRng) -> String {
    let keys =
        ["word", "id / 2000", "word, id / 2000", "word < 'v2', id > 2500", "length(word)", "()"];
    let keys = one_of(rng, &keys);
    let calls = [
        "count(*)",
        "count(word)",
        "count_if(word <> 'v1')",
        "count(*) FILTER (WHERE word IS NULL)",
        "avg(CASE WHEN word = 'v0' THEN 1 ELSE 0 END)",
        "sum(CASE word WHEN 'v1' THEN 25e-2 WHEN 'v2' THEN -3 END)",
        "sum(CASE WHEN word > 'v2' THEN 1.25 END)",
        "max(upper(word)) FILTER (WHERE word < 'v3')",
    ];
    let calls = Vec::from_iter((0..rng.random_range(1..=3)).map(|_| one_of(rng, &calls)));
    let shown = keys.replace("()", "0");
    let filter = one_of(rng, &["true", "id > 1234", "word <> 'v3'", "id < 4000 OR few = 1"]);
    format!("SELECT {shown}, {} FROM t WHERE {filter} GROUP BY {keys}", calls.join(", "))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bitmap_index_counts_the_values_of_its_column() {
    let batch = keyed(6000, &mut StdRng::seed_from_u64(0));
    let mut table = written(&[batch.slice(0, 3000), batch.slice(3000, 3000)], 100).await;
    table.dataset.create_scalar_index("word", "BITMAP", &Default::default()).await.unwrap();
    for sql in [
        "SELECT word, id / 2000, count(*) FROM t GROUP BY 1, 2",
        "SELECT id / 2000, avg(CASE WHEN word = 'v0' THEN 1 ELSE 0 END) FROM t GROUP BY 1",
    ] {
        assert_eq!(work(&table, sql).await.data_bytes_read, 0, "{sql}");
    }
    let guarded = "SELECT sum(6 / CAST(substr(word, 2) AS INT)) FROM t WHERE word <> 'v0'";
    Reference::new(std::slice::from_ref(&batch)).check_alone(&table, guarded).await;

    table.dataset.delete("id % 97 = 0").await.unwrap();
    let reference = Reference::new(&table.sql("SELECT * FROM t").to_table().await.unwrap());
    for seed in seeds("0..60") {
        reference.check_alone(&table, &of_one_column(&mut StdRng::seed_from_u64(seed))).await;
    }
}
