//! Decoders that panic on some files.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use crate::{Error, Result};

thread_local!(static IS_CATCHING: Cell<bool> = const { Cell::new(false) });

/// Runs a decoder that panics on some files. The error is the panic's message.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    let was_catching = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    outcome.map_err(|cause| {
        let owned = cause.downcast_ref::<String>().map(String::as_str);
        owned.or(cause.downcast_ref::<&str>().copied()).unwrap_or("no cause given").into()
    })
}

/// Whether a panic on this thread will become an error, so that a program's hook can stay quiet.
pub fn is_catching_panics() -> bool {
    IS_CATCHING.get()
}

/// As [`catch_panic`], for a call into the Parquet library.
pub fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let gave_up = |cause| Error::input(format_args!("the Parquet library gave up: {cause}"));
    catch_panic(work).map_err(gave_up)?
}
