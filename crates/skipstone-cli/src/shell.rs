//! Statements from a person at a terminal, or from standard input.

use std::io::{BufRead, Read};
use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs, io};

use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use skipstone::internal::Statements;

use crate::console;
use crate::failure::{Failure, Result, interruptible};
use crate::session::Session;

const HISTORY_ENTRIES: usize = 1000;

/// Runs each statement on standard input as it arrives, up to the first that fails.
pub(crate) async fn run_script(session: &mut Session) -> Result<()> {
    let mut statements = Statements::default();
    let mut first = true;
    let mut run = async |sql: String| {
        if !std::mem::take(&mut first) && session.format.is_binary() {
            return Err(Failure::wrong_call(
                "this --format holds one result, but standard input has a second statement",
            ));
        }
        session.run(&sql).await
    };
    while let Some(line) = next_line().map_err(unreadable)? {
        for sql in statements.push_line(&line) {
            run(sql).await?;
        }
    }
    match statements.take_unended() {
        Some(sql) => run(sql).await,
        None => Ok(()),
    }
}

/// A line that is cut short here is past the limit on a statement.
fn next_line() -> io::Result<Option<String>> {
    let mut line = Vec::new();
    let most = Statements::LONGEST_LINE;
    match io::stdin().lock().take(most as u64).read_until(b'\n', &mut line)? {
        0 => Ok(None),
        read if read == most => Ok(Some(String::from_utf8_lossy(&line).into())),
        _ => {
            line.pop_if(|last| *last == b'\n');
            line.pop_if(|last| *last == b'\r');
            String::from_utf8(line).map(Some).map_err(io::Error::other)
        }
    }
}

/// Prompts until Ctrl-D. An error or Ctrl-C ends only the statement.
pub(crate) async fn interact(session: &mut Session) -> Result<()> {
    // The prompt stays on the terminal when the results go to a file.
    let config = Config::builder().behavior(Behavior::PreferTerm).max_history_size(HISTORY_ENTRIES);
    let mut editor =
        DefaultEditor::with_config(config.map_err(unreadable)?.build()).map_err(unreadable)?;
    // The shell works as well without a history that lasts, so failures to keep one are passed over.
    let history = history_file();
    history.iter().for_each(|file| drop(editor.load_history(file)));
    let mut statements = Statements::default();
    console::tell("The table is t. End a statement with ; and leave with Ctrl-D.");
    loop {
        let fresh = statements.is_blank();
        let line = match editor.readline(if fresh { "sql> " } else { "...> " }) {
            Ok(line) if fresh && is_farewell(&line) => return Ok(()),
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
            match outcome {
                Ok(()) => {
                    console::tell(&format!("took {:.1} ms", start.elapsed().as_secs_f64() * 1e3))
                }
                Err(Failure::ClosedPipe) => return outcome,
                Err(failure) => {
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

fn is_farewell(line: &str) -> bool {
    let word = line.trim().trim_end_matches(';').to_ascii_lowercase();
    matches!(word.as_str(), "exit" | "quit" | "\\q")
}

fn unreadable(error: impl std::error::Error) -> Failure {
    Failure::Failed(format!("cannot read standard input: {error}"))
}
