//! Statements from a person at a terminal.

mod complete;

use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs};

use rustyline::error::ReadlineError;
use rustyline::{Behavior, CompletionType, Config, Editor};
use skipstone::internal::Statements;

use crate::failure::{Failure, Result, interruptible};
use crate::session::Session;
use crate::signals::HandlesInterrupts;
use crate::{console, script};
use complete::Words;

const HISTORY_ENTRIES: usize = 1000;

const HELP: &str = "\
End a statement with ; and leave with Ctrl-D. Tab completes names, and Ctrl-C stops a statement.

  SHOW TABLES;  DESCRIBE t;  SUMMARIZE t;          What there is
  FROM t WHERE ... LIMIT 5;  FROM 'file.csv';      Rows
  FROM t AT (VERSION => 3);                        Older rows, also by TAG or TIMESTAMP
  CREATE TABLE u AS ...;  CREATE VIEW v AS ...;    Keep a result, or a query
  INSERT, UPDATE, DELETE, MERGE, ALTER TABLE       Change a table
  BEGIN;  ...;  COMMIT;                            Several changes as one version
  DROP TABLE u;  UNDROP TABLE u;                   Remove a table, and have it back
  COPY (...) TO 'file.parquet';                    Write all of a result, also as .csv or .json
  EXPLAIN ANALYZE ...;                             What a query reads
  FROM information_schema.routines;                The functions
";

/// Prompts until Ctrl-D. An error or Ctrl-C ends only the statement.
pub(crate) async fn interact(session: &mut Session) -> Result<()> {
    // The prompt stays on the terminal when the results go to a file.
    let config = Config::builder().behavior(Behavior::PreferTerm).max_history_size(HISTORY_ENTRIES);
    let config = config.map_err(unreadable)?.completion_type(CompletionType::List);
    let mut editor = Editor::with_config(config.build()).map_err(unreadable)?;
    editor.set_helper(Some(Words::of(&session.inputs).await));
    let _handling = HandlesInterrupts::new();
    // The shell works as well without a history that lasts, so failures to keep one are passed over.
    let history = history_file();
    history.iter().for_each(|file| drop(editor.load_history(file)));
    let mut statements = Statements::default();
    console::tell("End a statement with ; and leave with Ctrl-D. `help` says more.");
    loop {
        let fresh = statements.is_blank();
        let prompt = if session.inputs.connection.is_in_transaction() { "sql*> " } else { "sql> " };
        let line = match editor.readline(if fresh { prompt } else { "...> " }) {
            Ok(line) if fresh && is_one_of(&line, &["exit", "quit", "\\q", ".exit", ".quit"]) => {
                return Ok(());
            }
            Ok(line) if fresh && is_one_of(&line, &["help", "?", "\\?", "\\h", ".help"]) => {
                console::print(HELP)?;
                continue;
            }
            Ok(line) => line,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(ReadlineError::Interrupted) => {
                statements = Statements::default();
                continue;
            }
            Err(error) => return Err(unreadable(error)),
        };
        for sql in statements.push_line(&line) {
            editor.add_history_entry(format!("{sql};")).map_err(unreadable)?;
            history.iter().for_each(|file| drop(editor.append_history(file)));
            let start = Instant::now();
            let outcome = interruptible(session.run(&sql)).await;
            let took = start.elapsed();
            if session.inputs.query(&sql).is_change() {
                editor.set_helper(Some(Words::of(&session.inputs).await));
            }
            match outcome {
                Ok(()) => console::tell(&format!("took {:.1} ms", took.as_secs_f64() * 1e3)),
                Err(Failure::ClosedPipe) => return outcome,
                Err(failure) => {
                    session.inputs.connection.fail_transaction();
                    failure.report();
                    statements = Statements::default();
                    break;
                }
            }
        }
    }
}

/// `SKIPSTONE_HISTORY`, which is empty for none, or else a file among the user's state.
fn history_file() -> Option<PathBuf> {
    if let Some(file) = env::var_os("SKIPSTONE_HISTORY") {
        return (!file.is_empty()).then(|| file.into());
    }
    let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("skipstone");
    fs::create_dir_all(&folder).ok()?;
    Some(folder.join("history"))
}

fn is_one_of(line: &str, words: &[&str]) -> bool {
    words.iter().any(|word| line.trim().trim_end_matches(';').eq_ignore_ascii_case(word))
}

fn unreadable(error: ReadlineError) -> Failure {
    script::unreadable("standard input", error)
}
