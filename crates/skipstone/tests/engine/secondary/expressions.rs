//! Indexes on expressions.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float64Array, Int32Array, RecordBatch, StringArray, StructArray,
    TimestampMicrosecondArray,
};
use arrow::datatypes::DataType;
use skipstone::{ColumnAlteration, Dataset, ErrorKind, IndexOptions};

use super::{Indexed, ROWS, create, key};
use crate::changes::Files;
use crate::support::{Reference, uri, with_ids, work, written};

/// No column is in any order, and `code` is no number in one row of a thousand.
fn people(rows: i64) -> RecordBatch {
    let ids = || 0..rows;
    let emails: StringArray =
        ids().map(|id| (id % 500 != 7).then(|| format!("User{}@Example.com", key(id)))).collect();
    let codes: StringArray = ids()
        .map(|id| Some(if id % 1000 == 3 { "n/a".into() } else { key(id).to_string() }))
        .collect();
    let times = TimestampMicrosecondArray::from_iter_values(ids().map(|id| key(id) * 100_000_000));
    let emails: ArrayRef = Arc::new(emails);
    let user = StructArray::try_from(vec![("email", emails.clone())]).unwrap();
    let columns: [(_, ArrayRef); 7] = [
        ("email", emails),
        ("code", Arc::new(codes)),
        ("ts", Arc::new(times)),
        ("a", Arc::new(Int32Array::from_iter_values(ids().map(|id| key(id) as i32)))),
        ("b", Arc::new(Int32Array::from_iter_values(ids().map(|id| (id / 10 - key(id)) as i32)))),
        ("price", Arc::new(Float64Array::from_iter_values(ids().map(|id| key(id) as f64 / 8.0)))),
        ("user", Arc::new(user)),
    ];
    with_ids(0, columns)
}

async fn rechecked(table: &Dataset, filter: &str) -> u64 {
    work(table, &format!("SELECT id FROM t WHERE {filter}")).await.rows_rechecked
}

async fn last_index(table: &Dataset) -> (String, f64) {
    let index = table.list_indices().await.unwrap().pop().unwrap();
    (index.column, index.covered)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_expression_is_served_however_it_is_spelled() {
    let cases: [(_, &[_]); 7] = [
        (
            "lower(email)",
            &[
                "lower(email) = 'user7919@example.com'",
                "LCASE((t.\"email\")) IN ('a', 'b')",
                "lower(email) LIKE 'user79%'",
                "lower(email) IS NULL",
            ],
        ),
        (
            "CAST(ts AS DATE)",
            &["ts::DATE = '1970-02-01'", "CAST(ts AS DATE) BETWEEN '1971-02-01' AND '1971-02-03'"],
        ),
        (
            "date_trunc('day', ts)",
            &["date_trunc('day', ts) = '1970-02-01'", "date_trunc('day', ts) < '1970-01-03'"],
        ),
        ("year(ts)", &["extract(year FROM ts) = 1973"]),
        ("a + b", &["b + a = 5", "5 > a + b"]),
        ("price * a", &["a * price < 1e6"]),
        ("lower(user.email)", &["lower(\"user\"['email']) = 'user7919@example.com'"]),
    ];
    for (expression, filters) in cases {
        let it = Indexed::new(&people(4000), expression, &["btree"]).await;
        it.assert_exact(filters).await;
        assert!(rechecked(&it.plain, filters[0]).await > 1000, "{expression}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_kind_can_be_on_an_expression() {
    let it = Indexed::new(&people(ROWS), "a + b", &["zonemap"]).await;
    assert_eq!(
        it.assert_saves("SELECT id FROM t WHERE a + b BETWEEN 105 AND 304").await.rows_rechecked,
        200
    );
    let it = Indexed::new(&people(ROWS), "upper(email)", &["bloom", "ngram"]).await;
    it.assert_saves("SELECT id FROM t WHERE upper(email) = 'USER7919@EXAMPLE.COM'").await;
    it.assert_saves("SELECT id FROM t WHERE upper(email) LIKE '%R7919@%'").await;
    let it = Indexed::new(&people(ROWS), "a % 7", &["bitmap"]).await;
    let grouped = it.assert_saves("SELECT a % 7 AS k, count(*) AS n FROM t GROUP BY k").await;
    assert_eq!(grouped.data_bytes_read, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_row_on_which_the_expression_fails_is_left_to_the_recheck() {
    let mut it = Indexed::new(&people(4000), "CAST(code AS BIGINT)", &["btree"]).await;
    let table = &mut it.table.dataset;
    let filter = "CAST(code AS BIGINT) = 7919";
    let found = table.search(filter).await.unwrap();
    assert_eq!((found.certain().count(), found.candidates().count()), (1, 5));
    let error =
        table.sql(&format!("SELECT id FROM t WHERE {filter}")).to_table().await.unwrap_err();
    assert!(error.to_string().contains("n/a"), "{error}");
    assert_eq!(table.count_rows(Some(&format!("code <> 'n/a' AND {filter}"))).await.unwrap(), 1);

    *table =
        table.sql("INSERT INTO t (id, code) VALUES (-1, 'none')").execute().await.unwrap().dataset;
    assert_eq!(last_index(table).await.1, 1.0);
    assert_eq!(table.search(filter).await.unwrap().candidates().count(), 6);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_expression_follows_its_columns() {
    let mut fixture = written(&[people(4000)], 100).await;
    let table = &mut fixture.dataset;
    create(table, "lower(user.email)", "btree").await;
    let mut rename = ColumnAlteration::new("user.email");
    rename.name = Some("mail".into());
    table.alter_columns(&[rename]).await.unwrap();
    assert_eq!(last_index(table).await, ("lower(user.mail)".into(), 1.0));

    create(table, "a * 3000", "btree").await;
    table.rename_columns(&[("a", "My A"), ("b", "a")]).await.unwrap();
    assert_eq!(last_index(table).await, ("\"My A\" * 3000".into(), 1.0));
    assert_eq!(rechecked(table, "\"My A\" * 3000 = 23757000").await, 0);
    assert!(rechecked(table, "a * 3000 = -23757000").await > 1000);

    // As text it gives other values, and as a float other keys.
    let mut retype = ColumnAlteration::new("My A");
    retype.data_type = Some(DataType::Float64);
    table.alter_columns(&[retype]).await.unwrap();
    assert_eq!(rechecked(table, "\"My A\" * 3000 = 23757000").await, 0);
    assert_eq!(table.count_rows(Some("\"My A\" * 3000 = 23757000")).await.unwrap(), 1);
    table.drop_columns(&["My A"]).await.unwrap();
    assert_eq!(last_index(table).await.0, "lower(user.mail)");
}

#[tokio::test(flavor = "multi_thread")]
async fn segments_that_other_functions_built_cover_nothing_until_they_are_built_again() {
    let batch = people(4000);
    let mut fixture = written(std::slice::from_ref(&batch), 100).await;
    create(&mut fixture.dataset, "lower(email)", "btree").await;
    let mut files = Files::read(&fixture.info().await.unwrap().uri);
    files.edit_latest(|_, body, _| body["indexes"][0]["segments"][0]["meaning"] = "another".into());
    let folder = files.copy();
    let mut table = Dataset::open(&uri(&folder)).await.unwrap();
    let filter = "lower(email) = 'user7919@example.com'";
    assert_eq!((last_index(&table).await.1, rechecked(&table, filter).await), (0.0, 3992));
    Reference::new(&[batch]).check(&table, &format!("SELECT id FROM t WHERE {filter}")).await;
    table.optimize_indices(&Default::default()).await.unwrap();
    assert_eq!((last_index(&table).await.1, rechecked(&table, filter).await), (1.0, 0));
}

#[tokio::test]
async fn what_cannot_be_a_key_is_refused_with_the_reason() {
    let mut fixture = written(&[people(10)], 100).await;
    let cases = [
        ("a + random()", "`random` may give another value"),
        ("ts < now()", "`now` may give another value"),
        ("a + (SELECT 1)", "subquery"),
        ("sum(a)", "aggregate"),
        ("1 + 1", "reads no column"),
        ("a + $1", "$1"),
        ("lower(emial)", "email"),
        ("emial", "did you mean `email`"),
        ("[a, b]", "which no btree fits: these do: label-list"),
    ];
    for (key, reason) in cases {
        let error = fixture
            .dataset
            .create_scalar_index(key, "btree", &IndexOptions::default())
            .await
            .unwrap_err();
        assert!(error.to_string().contains(reason), "{key}: {error}");
        assert_ne!(error.kind(), ErrorKind::Internal);
    }
}

#[tokio::test]
async fn explain_says_why_an_index_that_comes_near_does_not_serve() {
    let mut fixture = written(&[people(1000)], 100).await;
    let table = &mut fixture.dataset;
    create(table, "lower(email)", "btree").await;
    create(table, "code", "bloom").await;
    table.create_scalar_index(["a", "price"], "btree", &Default::default()).await.unwrap();
    let cases = [
        (
            "upper(email) = 'X'",
            "the btree index `email_expr_idx` on lower(email) is on another expression",
        ),
        ("upper(email) = 'X'", "`upper(email)` lacks an index that could tell"),
        ("code > '5'", "the bloom index `code_idx` on code answers only equality and IN"),
        ("price = 100", "the btree index `a_price_idx` on a, price needs an equality on a as well"),
    ];
    for (filter, reason) in cases {
        let text = table
            .sql(&format!("SELECT id FROM t WHERE {filter}"))
            .explain()
            .await
            .unwrap()
            .to_string();
        assert!(text.contains(reason), "{text}");
    }
}
