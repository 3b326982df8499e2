//! Refusals, in plain words.

use std::fmt::Display;

use datafusion::common::{Result, not_impl_err};

/// The most characters of a user's SQL that a message repeats.
const LONGEST_QUOTE: usize = 80;

/// Says that `what` is not supported.
pub fn refuse<T>(what: impl Display) -> Result<T> {
    not_impl_err!("{what} is not supported")
}

/// Refuses the first of `clauses` that is present.
pub fn refuse_any(clauses: &[(&str, bool)]) -> Result<()> {
    match clauses.iter().find(|(_, is_present)| *is_present) {
        Some((clause, _)) => refuse(clause),
        None => Ok(()),
    }
}

/// The start of `syntax`, between backticks.
pub(crate) fn quote(syntax: &impl Display) -> String {
    let text = syntax.to_string();
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// The one of `known` that `wanted` may be a misspelling of.
pub(crate) fn nearest<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let wanted = wanted.to_lowercase();
    // About one slip in three letters. Any two names of one letter differ by one slip.
    let most_slips = (wanted.chars().count() / 3).min(3);
    let slips = |name: &str| strsim::damerau_levenshtein(&wanted, &name.to_lowercase());
    let similar_length = known.filter(|name| name.len().abs_diff(wanted.len()) <= 4 * most_slips);
    let (slips, name) = similar_length.map(|name| (slips(name), name)).min()?;
    let is_swap = slips == 1 && name.to_lowercase().chars().rev().eq(wanted.chars());
    (slips <= most_slips || is_swap).then_some(name)
}

/// The end of a message that offers `name`, if there is one.
pub(crate) fn did_you_mean(name: Option<impl Display>) -> String {
    name.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}
