//! The JSON index.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray, StructArray};
use skipstone::IndexOptions;

use super::{Indexed, ROWS, index_bytes, key};
use crate::support::{with_ids, work};

fn logs() -> RecordBatch {
    let document = |id: i64| {
        let status = if id % 97 == 0 { 500 } else { 200 };
        let took = match id % 1000 {
            1 => "\"7\"".into(),
            2 => "null".into(),
            3 => "7.0".into(),
            _ => (key(id) % 900).to_string(),
        };
        let rare = match id % 50 {
            0 => format!(r#", "tags": ["t{}", "t{}", {}]"#, id % 7, id % 11, id % 3),
            1 => format!(r#", "flag_{}": true"#, id % 300),
            _ => String::new(),
        };
        let user = format!(r#"{{"id": {}, "plan": "p{}"}}"#, key(id) + (1 << 53), id % 3);
        (id % 1000 != 999)
            .then(|| format!(r#"{{"user": {user}, "status": {status}, "took": {took}{rare}}}"#))
    };
    let documents: ArrayRef = Arc::new((0..ROWS).map(document).collect::<StringArray>());
    let event = StructArray::try_from(vec![("j", documents.clone())]).unwrap();
    with_ids(0, [("j", documents), ("event", Arc::new(event) as _)])
}

#[tokio::test(flavor = "multi_thread")]
async fn one_index_is_exact_on_every_path() {
    let it = Indexed::new(&logs(), "j", &["json"]).await;
    let filters = [
        "json_get_int(j, 'status') = 500",
        "json_get_int(json_get(j, 'user'), 'id') = 9007199254748911",
        "j->>'$.user.id' IN ('9007199254748911', '1')",
        "j->'user'->>'plan' = 'p1'",
        "json_extract(j, '$.took') = '7.0'",
        "json_get_float(j, 'took') BETWEEN 7 AND 9",
        "CAST(j->>'took' AS DOUBLE) > 890",
        "j->>'took' IS NULL",
        "j->'took' = 'null'",
        "upper(j->>'$.user.plan') LIKE '%2'",
        "json_exists(j, '$.flag_51')",
        "json_get_bool(j, 'flag_51')",
        "json_exists(json_get(j, 'tags'), '$[2]')",
        "json_array_contains(j, '$.tags', 't3')",
        "json_array_contains(j, '$.tags', 2)",
        "json_array_length(j, '$.tags') = 3",
        "j->>'$.tags[1]' = 't9'",
        "j IS NULL",
    ];
    it.assert_exact(&filters).await;
    assert!(index_bytes(&it.table).await < 20 * ROWS as u64);
}

#[tokio::test(flavor = "multi_thread")]
async fn counting_and_grouping_by_paths_read_no_document() {
    for column in ["j", "event.j"] {
        let it = Indexed::new(&logs(), column, &["json"]).await;
        let queries = [
            "SELECT j->>'status' AS k, count(*) AS n FROM t GROUP BY k",
            "SELECT j->>'$.user.plan' AS k, json_get_int(j, 'status') AS l, sum(json_get_int(j, 'took')) AS n FROM t GROUP BY k, l",
            "SELECT count(DISTINCT j->>'$.user.id') AS n FROM t WHERE json_get_int(j, 'status') = 500",
            "SELECT count(*) FILTER (WHERE json_exists(j, '$.tags')) AS n FROM t",
        ];
        for sql in queries {
            let sql =
                sql.replace("j-", &format!("{column}-")).replace("(j,", &format!("({column},"));
            it.reference.check(&it.table, &sql).await;
            assert_eq!(work(&it.table, &sql).await.data_bytes_read, 0, "{sql}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn indexes_of_single_paths_stand_side_by_side() {
    let mut it = Indexed::new(&logs(), "j", &[]).await;
    for path in ["status", "$.user"] {
        let mut options = IndexOptions::default();
        options.parameters.insert("path".into(), path.into());
        it.table.dataset.create_scalar_index("j", "json", &options).await.unwrap();
    }
    it.assert_exact(&["json_get_int(j, 'status') = 500", "j->>'$.user.plan' = 'p1'"]).await;
    assert_eq!(it.rechecked("j->>'took' = '7'").await[0], ROWS as u64 - 20);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_index_on_a_path_serves_its_other_spellings() {
    let it = Indexed::new(&logs(), "j->>'$.user.plan'", &["bitmap"]).await;
    it.assert_exact(&[
        "j->'user'->>'plan' = 'p1'",
        "json_extract_string(j, '$.\"user\"[\"plan\"]') > 'p1'",
    ])
    .await;
    let sql = "SELECT j->'user'->>'plan' AS k, count(*) AS n FROM t GROUP BY k";
    assert_eq!(it.assert_saves(sql).await.data_bytes_read, 0);
}
