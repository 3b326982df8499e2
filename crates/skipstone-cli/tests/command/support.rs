//! A folder to run the command in.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::create_dir(folder.path("tmp")).unwrap();
        folder
    }

    /// With `numbers.csv` loaded as `table`: `id` counts from 0 and `name` is its text, in zones of 100.
    pub(crate) fn with_numbers(rows: u32) -> Self {
        let folder = Self::new();
        let lines: String = (0..rows).map(|id| format!("{id},n{id}\n")).collect();
        folder.write("numbers.csv", format!("id,name\n{lines}"));
        folder.run(&["load", "table", "numbers.csv", "--zone-rows", "100"]);
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Writes the result of `sql` on `table` as a Parquet file.
    pub(crate) fn export(&self, name: &str, sql: &str) {
        let output = self.run(&["sql", "table", sql, "--format", "parquet"]);
        self.write(name, output.stdout);
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_skipstone"));
        command
            .args(args)
            .current_dir(self.0.path())
            .env("TMPDIR", self.path("tmp"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub(crate) fn feed(&self, args: &[&str], input: &str) -> Output {
        let mut child = self.command(args).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        drop(stdin);
        child.wait_with_output().unwrap()
    }

    /// Runs a call that must succeed.
    #[track_caller]
    pub(crate) fn run(&self, args: &[&str]) -> Output {
        let output = self.feed(args, "");
        assert!(output.status.success(), "{args:?}: {}", stderr(&output));
        output
    }

    #[track_caller]
    pub(crate) fn print(&self, sql: &str, format: &str) -> String {
        stdout(&self.run(&["sql", "table", sql, "--format", format]))
    }

    /// The objects that a call prints with `--format json`.
    #[track_caller]
    pub(crate) fn json(&self, args: &[&str]) -> Vec<Value> {
        let text = stdout(&self.run(&[args, &["--format", "json"]].concat()));
        let objects = text.lines().map(|line| serde_json::from_str(line).unwrap());
        objects.collect()
    }

    #[track_caller]
    pub(crate) fn count(&self, args: &[&str]) -> u64 {
        let args = [&["sql"], args, &["SELECT count(*) AS n FROM t"]].concat();
        self.json(&args)[0]["n"].as_u64().unwrap()
    }

    /// Checks that a call ends with `status` and one line that has `parts`, and changes no file.
    #[track_caller]
    pub(crate) fn refuses(&self, args: &[&str], status: i32, parts: &[&str]) {
        let before = self.files("");
        let output = self.feed(args, "");
        let message = stderr(&output);
        assert_eq!(output.status.code(), Some(status), "{args:?}: {message}");
        let line = message.strip_suffix('\n').unwrap();
        assert!(line.starts_with("error: ") && !line.contains(char::is_control), "{message:?}");
        assert_has(line, parts);
        assert_eq!(stdout(&output), "");
        let after = self.files("");
        assert!(before == after, "{args:?} left {:?}", after.keys());
    }

    /// Every file under the folder `name`, with its bytes.
    pub(crate) fn files(&self, name: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        fn walk(folder: &Path, found: &mut BTreeMap<PathBuf, Vec<u8>>) {
            for entry in fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                if path.is_dir() {
                    walk(&path, found);
                } else {
                    found.insert(path.clone(), fs::read(path).unwrap());
                }
            }
        }
        let mut found = BTreeMap::new();
        walk(&self.path(name), &mut found);
        found
    }

    pub(crate) fn temporary_entries(&self) -> usize {
        fs::read_dir(self.path("tmp")).unwrap().count()
    }
}

pub(crate) fn stdout(output: &Output) -> String {
    String::from_utf8(output.stdout.clone()).unwrap()
}

pub(crate) fn stderr(output: &Output) -> String {
    String::from_utf8(output.stderr.clone()).unwrap()
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in: {text}");
    }
}
