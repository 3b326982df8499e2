//! Functions of dates, times and intervals.

mod clock;
mod construct;
mod difference;
mod elapsed;
mod extract;
mod format;
mod now;
mod part;
mod span;
mod truncate;
mod zone;

pub(crate) use self::clock::Clock;
use crate::function::Udf;

pub(crate) fn functions() -> Vec<Udf> {
    let mut functions = vec![now::function(), zone::function()];
    functions.extend(construct::functions());
    functions.extend(difference::functions());
    functions.extend(elapsed::functions());
    functions.extend(extract::functions());
    functions.extend(format::functions());
    functions.extend(span::functions());
    functions.extend(truncate::functions());
    functions
}
