//! Statements that run one after another, up to the first that fails.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use skipstone::internal::Statements;

use crate::failure::{Failure, Result};
use crate::session::Session;

pub(crate) async fn run_all(
    session: &mut Session,
    statements: impl IntoIterator<Item = String>,
) -> Result<()> {
    for sql in statements {
        session.run(&sql).await?;
    }
    Ok(())
}

pub(crate) async fn run_file(session: &mut Session, path: &Path) -> Result<()> {
    let name = format!("`{}`", path.display());
    let file = File::open(path).map_err(|error| unreadable(&name, error))?;
    run_lines(session, BufReader::new(file), &name).await
}

/// Runs each statement as it arrives from the `input` of that `name`.
pub(crate) async fn run_lines(
    session: &mut Session,
    mut input: impl BufRead,
    name: &str,
) -> Result<()> {
    let mut statements = Statements::default();
    while let Some(line) = next_line(&mut input).map_err(|error| unreadable(name, error))? {
        // Some editors start a file with a byte order mark.
        let line = line.strip_prefix('\u{feff}').filter(|_| statements.is_blank()).unwrap_or(&line);
        run_all(session, statements.push_line(line)).await?;
    }
    run_all(session, statements.take_unended()).await
}

/// A line that is cut short here is past the limit on a statement.
fn next_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    let most = Statements::LONGEST_LINE;
    match input.take(most as u64).read_until(b'\n', &mut line)? {
        0 => Ok(None),
        read if read == most => Ok(Some(String::from_utf8_lossy(&line).into())),
        _ => {
            line.pop_if(|last| *last == b'\n');
            line.pop_if(|last| *last == b'\r');
            String::from_utf8(line).map(Some).map_err(io::Error::other)
        }
    }
}

pub(crate) fn unreadable(name: &str, error: impl std::error::Error) -> Failure {
    Failure::Failed(format!("cannot read {name}: {error}"))
}
