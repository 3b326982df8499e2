//! Completion of tables, columns, functions and keywords.

use std::collections::BTreeSet;

use arrow::array::AsArray;
use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;
use rustyline::{Context, Helper};
use skipstone::internal::{escape, quoted};

use crate::inputs::Inputs;

const KEYWORDS: &str = "ALL ALTER ANALYZE AND ANTI ASOF BEGIN BETWEEN CASE CAST COLUMN COLUMNS COMMIT \
    CONFLICT COPY CREATE CROSS DEFAULT DELETE DESC DESCRIBE DISTINCT DROP ELSE END EXCEPT EXCLUDE \
    EXISTS EXPLAIN FALSE FETCH FILTER FROM FULL GROUP HAVING ILIKE INDEX INSERT INTERSECT INTERVAL \
    INTO JOIN LEFT LIKE LIMIT MATCHED MERGE NOT NULL NULLS OFFSET ORDER OVER PARTITION PIVOT QUALIFY \
    RENAME REPLACE RETURNING RIGHT ROLLBACK SAMPLE SELECT SEMI SET SHOW SUMMARIZE TABLE TABLES \
    TEMPORARY THEN TIMESTAMP TRUE TRUNCATE UNDROP UNION UNPIVOT UPDATE USING VALUES VERSION VIEW WHEN \
    WHERE WINDOW WITH";

const BEFORE_A_TABLE: [&str; 9] =
    ["from", "join", "into", "update", "table", "view", "describe", "summarize", "truncate"];

/// Each is as SQL spells it.
#[derive(Default)]
pub(super) struct Words {
    tables: Vec<String>,
    others: Vec<String>,
}

/// The shell works as well without them, so a failure gives none.
async fn names(inputs: &Inputs, sql: &str) -> Vec<String> {
    let batches = inputs.unbound_query(sql).to_table().await.unwrap_or_default();
    let names = batches.iter().flat_map(|batch| batch.column(0).as_string::<i32>()).flatten();
    // One with control characters would act on the terminal.
    names.filter(|name| escape(name) == *name).map(spelled).collect()
}

fn spelled(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(is_in_word);
    if is_plain { name.into() } else { quoted(name) }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl Words {
    pub(super) async fn of(inputs: &Inputs) -> Self {
        let others = "SELECT column_name FROM information_schema.columns \
                      UNION SELECT routine_name FROM information_schema.routines";
        Self { tables: names(inputs, "SHOW TABLES").await, others: names(inputs, others).await }
    }

    /// Where the word at the end of `typed` starts, and what it may become.
    fn after(&self, typed: &str) -> (usize, Vec<String>) {
        let before = typed.trim_end_matches(is_in_word);
        let start = &typed[before.len()..];
        let before = before
            .strip_suffix('"')
            .filter(|it| it.matches('"').count() % 2 == 0)
            .unwrap_or(before);
        let last_word = before.split_whitespace().last().unwrap_or_default().to_lowercase();
        let mut words = self.tables.clone();
        if !BEFORE_A_TABLE.contains(&last_word.as_str()) {
            words.extend_from_slice(&self.others);
            let in_case = if start.starts_with(char::is_lowercase) {
                str::to_lowercase
            } else {
                str::to_uppercase
            };
            words.extend(KEYWORDS.split(' ').map(in_case));
        }
        let start = start.to_lowercase();
        words.retain(|word| word.trim_start_matches('"').to_lowercase().starts_with(&start));
        (before.len(), BTreeSet::from_iter(words).into_iter().collect())
    }
}

impl Completer for Words {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        end: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.after(&line[..end]))
    }
}

impl Hinter for Words {
    type Hint = String;
}

impl Highlighter for Words {}
impl Validator for Words {}
impl Helper for Words {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_completed_by_what_may_stand_there() {
        let others = ["flight", "dep_delay", "sea level"].map(spelled).into();
        let words = Words { tables: vec!["flights".into()], others };
        for (typed, start, expected) in [
            ("SELECT * FROM fl", 14, &["flights"][..]),
            ("SELECT fli", 7, &["flight", "flights"]),
            ("SELECT f.dep", 9, &["dep_delay"]),
            ("SELECT \"sea", 7, &["\"sea level\""]),
            ("summ", 0, &["summarize"]),
            ("Summ", 0, &["SUMMARIZE"]),
        ] {
            assert_eq!(
                words.after(typed),
                (start, expected.iter().map(|it| it.to_string()).collect())
            );
        }
    }
}
