//! A larger stack for planning deep SQL, on which the parser and DataFusion recurse.

use std::future::poll_fn;
use std::pin::pin;

/// Enough for the limits in an unoptimised build. Only what is touched takes memory.
const LARGE_STACK: usize = 64 << 20;

/// Where to do the work on some SQL. Changing stacks costs as much as planning a small query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stack {
    /// The thread's.
    Own,
    /// One that is enough for any SQL within the limits.
    Large,
}

impl Stack {
    /// The stack that the deepest of `texts` needs.
    pub fn for_all<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        // What is past a limit is refused before anything recurses.
        let stacks = texts.into_iter().filter_map(|sql| super::limits::check(sql).ok());
        stacks.max().unwrap_or(Self::Own)
    }

    /// Runs `work` with enough stack.
    pub fn call<T>(self, work: impl FnOnce() -> T) -> T {
        match self {
            Self::Own => work(),
            Self::Large => stacker::maybe_grow(LARGE_STACK / 2, LARGE_STACK, work),
        }
    }

    /// Does `work` on this stack.
    pub async fn run<T>(self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| self.call(|| work.as_mut().poll(context))).await
    }
}
