//! Signals that end the process must not leave its temporary folders behind.

use std::process;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use skipstone::internal::remove_temporary_folders;
use tokio::signal;

const SIGINT: i32 = 2;

static INTERRUPT_HANDLERS: AtomicUsize = AtomicUsize::new(0);

/// While there is one, Ctrl-C is left to its owner.
pub(crate) struct HandlesInterrupts(());

impl HandlesInterrupts {
    pub(crate) fn new() -> Self {
        INTERRUPT_HANDLERS.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for HandlesInterrupts {
    fn drop(&mut self) {
        INTERRUPT_HANDLERS.fetch_sub(1, SeqCst);
    }
}

/// Exits from tasks, since the main thread may be blocked on a full pipe.
pub(crate) fn catch() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        #[cfg(unix)]
        for kind in [signal::unix::SignalKind::terminate(), signal::unix::SignalKind::hangup()] {
            if let Ok(mut signals) = signal::unix::signal(kind) {
                tokio::spawn(async move {
                    signals.recv().await.inspect(|()| exit(kind.as_raw_value()))
                });
            }
        }
        tokio::spawn(async {
            while signal::ctrl_c().await.is_ok() {
                if INTERRUPT_HANDLERS.load(SeqCst) == 0 {
                    exit(SIGINT);
                }
            }
        });
    });
}

fn exit(signal: i32) {
    remove_temporary_folders();
    process::exit(128 + signal);
}
