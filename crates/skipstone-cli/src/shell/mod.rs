//! Statements from a person at a terminal, or from standard input.

mod statements;

use std::io;

use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use self::statements::Statements;
use crate::console;
use crate::failure::{Failure, Result, interruptible};
use crate::session::Session;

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
    for line in io::stdin().lines() {
        for sql in statements.push_line(&line.map_err(unreadable)?) {
            run(sql).await?;
        }
    }
    match statements.take_unended() {
        Some(sql) => run(sql).await,
        None => Ok(()),
    }
}

/// Prompts until Ctrl-D. An error or Ctrl-C ends only the statement.
pub(crate) async fn interact(session: &mut Session) -> Result<()> {
    // The prompt stays on the terminal when the results go to a file.
    let config = Config::builder().behavior(Behavior::PreferTerm).build();
    let mut editor = DefaultEditor::with_config(config).map_err(unreadable)?;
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
            let outcome = interruptible(session.run(&sql)).await;
            match outcome {
                Ok(()) => {}
                Err(Failure::ClosedPipe) => return outcome,
                Err(failure) => {
                    failure.report();
                    break;
                }
            }
        }
    }
}

fn is_farewell(line: &str) -> bool {
    let word = line.trim().trim_end_matches(';').to_ascii_lowercase();
    matches!(word.as_str(), "exit" | "quit" | "\\q")
}

fn unreadable(error: impl std::error::Error) -> Failure {
    Failure::Failed(format!("cannot read standard input: {error}"))
}
