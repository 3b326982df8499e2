//! Paths into a document, in the three ways in which people write them.

use crate::{Error, Result};

/// Following a path recurses once for each step.
const MOST_STEPS: usize = 64;

/// A place in an array.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// From 0.
    FromStart(usize),
    /// From 0 for the last item.
    FromEnd(usize),
}

/// The way from a value to some of those inside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// The member of an object.
    Key(String),
    /// The item of an array.
    Item(Position),
    /// The key in an object, and in an array the item at the number that it spells.
    KeyOrItem(String, usize),
    /// The items in each of these inclusive ranges.
    Ranges(Vec<(Position, Position)>),
    /// Every item of an array. Any other value stands for itself.
    AllItems,
    /// Every member of an object, in the order of the keys.
    AllMembers,
}

/// Steps from the top of a document.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Step>);

impl Position {
    /// The place among so many items. It is negative if that lies before the first.
    pub(crate) fn among(self, items: usize) -> i128 {
        match self {
            Self::FromStart(place) => place as i128,
            Self::FromEnd(place) => items as i128 - 1 - place as i128,
        }
    }

    /// Where `-1` is the last item.
    pub(crate) fn signed(number: i64) -> Self {
        match usize::try_from(number) {
            Ok(place) => Self::FromStart(place),
            Err(_) => Self::FromEnd(!number as usize),
        }
    }
}

impl Step {
    /// The step for a key that may be a number.
    pub(crate) fn named(key: &str) -> Self {
        match key.parse() {
            Ok(place) => Self::KeyOrItem(key.into(), place),
            Err(_) => Self::Key(key.into()),
        }
    }
}

fn refuse<T>(path: &str, reason: &'static str) -> Result<T> {
    Err(Error::Path { path: path.chars().take(100).flat_map(char::escape_debug).collect(), reason })
}

impl Path {
    /// A JSONPath, such as `$.a[0]."b.c"`. The `$.` may be left out. As in Lance, nothing is at a
    /// negative position.
    pub fn parse(text: &str) -> Result<Self> {
        Self::with_negatives(text, |_| Position::FromStart(usize::MAX))
    }

    /// What may follow `->`: a JSONPath from `$`, a JSON pointer from `/`, or else a key.
    pub(crate) fn after_arrow(text: &str) -> Result<Self> {
        let path = if text.is_empty() || text.starts_with('$') {
            Self::with_negatives(text, Position::signed)?
        } else if let Some(pointer) = text.strip_prefix('/') {
            let step = |key: &str| Step::named(&key.replace("~1", "/").replace("~0", "~"));
            Self::within_limit(text, pointer.split('/').map(step).collect())?
        } else {
            Self(vec![Step::Key(text.into())])
        };
        if !path.is_singular() {
            return refuse(text, "`->` and `->>` take no wildcard or range; `json_extract` does");
        }
        Ok(path)
    }

    /// Whether it leads to one value at most.
    pub fn is_singular(&self) -> bool {
        self.0.iter().all(|step| matches!(step, Step::Key(_) | Step::Item(_) | Step::KeyOrItem(..)))
    }

    fn within_limit(text: &str, steps: Vec<Step>) -> Result<Self> {
        if steps.len() > MOST_STEPS {
            return refuse(text, "it has more than the limit of 64 steps");
        }
        Ok(Self(steps))
    }

    fn with_negatives(text: &str, negative: fn(i64) -> Position) -> Result<Self> {
        let whole = text.trim();
        let mut rest = whole.strip_prefix('$').unwrap_or(whole);
        let mut steps = Vec::new();
        while !rest.is_empty() {
            let parsed = match (rest.strip_prefix('['), rest.strip_prefix('.')) {
                (Some(inside), _) => in_brackets(inside, negative),
                (_, Some(name)) => member(name),
                _ if rest.len() == whole.len() => member(rest),
                _ => Err("a step starts with `.` or `[`"),
            };
            let step;
            (step, rest) = parsed.or_else(|reason| refuse(text, reason))?;
            steps.push(step);
        }
        Self::within_limit(text, steps)
    }
}

/// A step, and the text after it.
type Parsed<'a> = std::result::Result<(Step, &'a str), &'static str>;

fn member(text: &str) -> Parsed<'_> {
    if text.starts_with('"') {
        return quoted(text);
    }
    let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    match name {
        "" => Err("a key must follow each `.`, and `..` is not supported"),
        "*" => Ok((Step::AllMembers, rest)),
        _ if name.contains(['?', '(', ')']) => Err("filters and methods are not supported"),
        _ => Ok((Step::Key(name.into()), rest)),
    }
}

/// `text` starts with a string, as JSON writes them.
fn quoted(text: &str) -> Parsed<'_> {
    let mut parser = crate::parser(text);
    let key = parser.next_str().map_err(|_| "a quoted key is malformed")?.to_owned();
    Ok((Step::Key(key), &text[parser.current_index()..]))
}

fn in_brackets(text: &str, negative: fn(i64) -> Position) -> Parsed<'_> {
    const NOT_CLOSED: &str = "a `[` is not closed";
    let text = text.trim_start();
    if text.starts_with('"') {
        let (key, rest) = quoted(text)?;
        return Ok((key, rest.trim_start().strip_prefix(']').ok_or(NOT_CLOSED)?));
    }
    if let Some(quoted) = text.strip_prefix('\'') {
        let (key, rest) = quoted.split_once("']").ok_or(NOT_CLOSED)?;
        return Ok((Step::Key(key.into()), rest));
    }
    let (inside, rest) = text.split_once(']').ok_or(NOT_CLOSED)?;
    if rest.trim_start().starts_with('?') || inside.starts_with('?') {
        return Err("filters and methods are not supported");
    }
    let range = |text: &str| {
        let (first, last) = text.split_once(" to ").unwrap_or((text, text));
        position(first, negative).zip(position(last, negative))
    };
    let step = match (inside.trim(), position(inside, negative)) {
        ("*", _) => Some(Step::AllItems),
        (_, Some(position)) => Some(Step::Item(position)),
        _ => inside.split(',').map(range).collect::<Option<_>>().map(Step::Ranges),
    };
    Ok((step.ok_or("brackets hold `*`, a quoted key, or positions such as 0 or last")?, rest))
}

fn position(text: &str, negative: fn(i64) -> Position) -> Option<Position> {
    let text = text.trim();
    let minus = |rest: &str| rest.trim_start().strip_prefix('-')?.trim().parse::<usize>().ok();
    if let Some(rest) = text.strip_prefix("last") {
        return if rest.is_empty() { Some(0) } else { minus(rest) }.map(Position::FromEnd);
    }
    if let Some(rest) = text.strip_prefix('#') {
        return minus(rest)?.checked_sub(1).map(Position::FromEnd);
    }
    let number: i64 = text.parse().ok()?;
    Some(if number < 0 { negative(number) } else { Position::signed(number) })
}
