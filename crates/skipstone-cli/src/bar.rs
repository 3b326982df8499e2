//! The progress bar.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use skipstone::Progress;

/// Work that ends sooner than this shows no bar.
const DELAY: Duration = Duration::from_millis(500);
const FRAME: Duration = Duration::from_millis(100);

/// What the work is counted in.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Bytes,
    Rows,
    Fragments,
    Trials,
    Uncounted,
}

impl Unit {
    fn template(self) -> &'static str {
        match self {
            Self::Bytes => "{msg} {wide_bar} {percent}%, {binary_bytes_per_sec}, {eta} left",
            Self::Rows => "{msg} {wide_bar} {human_pos} of {human_len} rows, {elapsed}",
            Self::Fragments => "{msg} {wide_bar} {human_pos} of {human_len} fragments, {elapsed}",
            Self::Trials => "{msg} {wide_bar} {pos} of {len} trials, {elapsed}",
            Self::Uncounted => "{msg} {spinner} {elapsed}",
        }
    }
}

/// A bar on standard error, if that is a terminal. Dropping it clears its line.
pub(crate) struct Bar(Option<Shown>);

struct Shown {
    bar: ProgressBar,
    stop: Sender<()>,
    painter: JoinHandle<()>,
}

impl Bar {
    pub(crate) fn start(label: &'static str, unit: Unit) -> Self {
        if !io::stderr().is_terminal() {
            return Self(None);
        }
        let bar = ProgressBar::hidden().with_message(label);
        let (stop, stopped) = mpsc::channel();
        let painted = bar.clone();
        let painter = thread::Builder::new().spawn(move || paint(&painted, unit, &stopped));
        Self(painter.ok().map(|painter| Shown { bar, stop, painter }))
    }

    /// The callback that moves this bar.
    pub(crate) fn progress(&self) -> Progress {
        let Some(shown) = &self.0 else {
            return Progress::default();
        };
        let bar = shown.bar.clone();
        Progress::new(move |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        })
    }

    /// Clears the line, for good.
    pub(crate) fn clear(&mut self) {
        if let Some(Shown { stop, painter, .. }) = self.0.take() {
            drop(stop);
            // A painter that failed has only left the bar undrawn.
            let _ = painter.join();
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Runs on a thread of its own, so that the bar moves while every worker is busy.
fn paint(bar: &ProgressBar, unit: Unit, stopped: &Receiver<()>) {
    let mut wait = DELAY;
    while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
        let unit = match bar.length() {
            None | Some(0) => Unit::Uncounted,
            Some(_) => unit,
        };
        if let Ok(style) = ProgressStyle::with_template(unit.template()) {
            bar.set_style(style);
        }
        if wait == DELAY {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.tick();
        wait = FRAME;
    }
    bar.finish_and_clear();
}
