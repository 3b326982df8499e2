//! The temporary folder that holds a data file's table for a one-off query.

use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::{env, io, process};

use tokio::signal;
use tokio::task::JoinHandle;

use crate::failure::{Failure, Result};

/// A private folder, removed when dropped or when a signal ends the process.
pub(crate) struct Scratch {
    path: String,
    on_interrupt: JoinHandle<()>,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let parent = env::temp_dir();
        let path = create_in(&parent).map_err(|error| {
            let parent = parent.display();
            Failure::Failed(format!("cannot make a temporary table in `{parent}`: {error}"))
        })?;
        #[cfg(unix)]
        for kind in [signal::unix::SignalKind::terminate(), signal::unix::SignalKind::hangup()] {
            if let Ok(mut signals) = signal::unix::signal(kind) {
                let arrived = async move { signals.recv().await.is_some() };
                exit_on(arrived, kind.as_raw_value(), path.clone());
            }
        }
        let interrupted = async { signal::ctrl_c().await.is_ok() };
        let on_interrupt = exit_on(interrupted, SIGINT, path.clone());
        Ok(Self { path, on_interrupt })
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    /// Leaves Ctrl-C to the caller from now on.
    pub(crate) fn outlive_interrupts(&self) {
        self.on_interrupt.abort();
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

const SIGINT: i32 = 2;

fn create_in(parent: &Path) -> io::Result<String> {
    let unguessable = RandomState::new().hash_one(process::id());
    let path = parent.join(format!("skipstone-{unguessable:016x}"));
    let path = path.to_str().ok_or_else(|| io::Error::other("its name is not UTF-8"))?;
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.create(path)?;
    Ok(path.to_owned())
}

/// Exits from a task, since the main thread may be blocked on a full pipe.
fn exit_on(
    arrived: impl Future<Output = bool> + Send + 'static,
    signal: i32,
    path: String,
) -> JoinHandle<()> {
    tokio::spawn(async move {
        if arrived.await {
            remove(&path);
            process::exit(128 + signal);
        }
    })
}

fn remove(path: &str) {
    // What cannot be removed is left to the system's cleaning of its temporary folder.
    let _ = fs::remove_dir_all(path);
}
