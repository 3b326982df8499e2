//! Windows whose partitions are found by hashing, or by a sort that spills, against DataFusion's.

use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::joins::{keyed, one_of};
use crate::support::{Reference, rows, seeds, written};

fn statement(rng: &mut StdRng) -> String {
    let partitions = one_of(rng, &["few", "near", "word, few", "name", "f", "run", "id % 11"]);
    let with_ties = one_of(rng, &["few", "word DESC, few NULLS FIRST", "f DESC", "f, few"]);
    let call = match one_of(rng, &["ties", "whole", "rows"]) {
        "ties" => {
            let call = one_of(rng, &["rank()", "dense_rank()", "sum(near)", "cume_dist()"]);
            format!("{call} OVER (PARTITION BY {partitions} ORDER BY {with_ties})")
        }
        "whole" => format!("max(name) OVER (PARTITION BY {partitions})"),
        _ => {
            let call = one_of(rng, &["row_number()", "lag(name)", "sum(far)", "first_value(id)"]);
            let frame =
                one_of(rng, &["2 PRECEDING AND 1 FOLLOWING", "1 FOLLOWING AND 3 FOLLOWING"]);
            format!(
                "{call} OVER (PARTITION BY {partitions} ORDER BY {with_ties}, id ROWS BETWEEN {frame})"
            )
        }
    };
    let filter = one_of(rng, &["true", "true", "id > 1234", "id < 0"]);
    format!("SELECT id, word, {call} FROM t WHERE {filter}")
}

#[tokio::test(flavor = "multi_thread")]
async fn random_windows_equal_the_reference() {
    let batch = keyed(6000, &mut StdRng::seed_from_u64(0));
    let batches = Vec::from_iter((0..4).map(|nth| batch.slice(1500 * nth, 1500)));
    let table = written(&batches, 100).await;
    let reference = Reference::new(&batches);
    for seed in seeds("0..30") {
        let sql = statement(&mut StdRng::seed_from_u64(seed));
        let ours = table.sql(&sql).to_table().await;
        let ours = ours.unwrap_or_else(|error| panic!("{seed}: {sql}: {error}"));
        assert!(rows(&ours) == rows(&reference.run(&sql).await.unwrap()), "{seed}: {sql}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn partitions_that_do_not_fit_are_sorted() {
    let table = written(&[keyed(10, &mut StdRng::seed_from_u64(0))], 100).await;
    let sql = "SELECT count(*), max(place), sum(value) FILTER (WHERE place = 1) FROM (SELECT value, \
               rank() OVER (PARTITION BY value % 100 ORDER BY value) AS place FROM range(300000))";
    let ours = table.sql(sql).memory_limit(8 << 20).to_table().await.unwrap();
    assert_eq!(rows(&ours), rows(&table.sql(sql).to_table().await.unwrap()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_window_that_fails_is_not_run_on() {
    let table = written(&[keyed(10, &mut StdRng::seed_from_u64(0))], 100).await;
    let sql = "SELECT sum(CASE WHEN value < 9 THEN 1 ELSE 9223372036854775807 END) \
               OVER (ORDER BY value ROWS 1 PRECEDING) FROM range(100000)";
    let error = table.sql(sql).to_table().await.unwrap_err();
    assert_eq!(error.kind(), skipstone::ErrorKind::InvalidInput, "{error}");
}
