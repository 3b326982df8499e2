//! What a text must contain to match a pattern, whatever the letter case.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

/// Something that every matching text has.
#[derive(Debug, Clone)]
pub(super) enum Needles {
    /// This run of characters.
    Text(String),
    /// All of these, of which there may be none.
    All(Vec<Needles>),
    /// One of these.
    Any(Vec<Needles>),
}

impl Needles {
    /// For LIKE and ILIKE.
    pub(super) fn of_like(pattern: &str) -> Self {
        let mut runs = Vec::new();
        let mut run = String::new();
        let mut chars = pattern.chars();
        while let Some(next) = chars.next() {
            match next {
                '%' | '_' => runs.push(Self::Text(std::mem::take(&mut run))),
                '\\' => run.push(chars.next().unwrap_or(next)),
                _ => run.push(next),
            }
        }
        runs.push(Self::Text(run));
        Self::All(runs)
    }

    /// For a regular expression, under any flags but those that change its syntax.
    pub(super) fn of_regex(pattern: &str) -> Self {
        regex_syntax::parse(pattern)
            .map_or(Self::All(Vec::new()), |parsed| Self::of_parsed(&parsed))
    }

    /// What a text has if these are found in its `lower` or `upper`.
    pub(super) fn before_change_of_case(self) -> Self {
        let each = |all: Vec<Self>| all.into_iter().map(Self::before_change_of_case).collect();
        match self {
            // The Turkish İ and ı become i and I, though ILIKE tells them apart. Beyond ASCII, the
            // two may follow different versions of Unicode.
            Self::Text(text) => {
                let runs =
                    text.split(|letter: char| !letter.is_ascii() || matches!(letter, 'i' | 'I'));
                Self::All(runs.map(|run| Self::Text(run.into())).collect())
            }
            Self::All(all) => Self::All(each(all)),
            Self::Any(all) => Self::Any(each(all)),
        }
    }

    fn of_parsed(parsed: &Hir) -> Self {
        match parsed.kind() {
            HirKind::Capture(group) => Self::of_parsed(&group.sub),
            HirKind::Repetition(repeated) if repeated.min > 0 => Self::of_parsed(&repeated.sub),
            HirKind::Alternation(choices) => {
                Self::Any(choices.iter().map(Self::of_parsed).collect())
            }
            HirKind::Concat(parts) => {
                let runs = parts.chunk_by(|a, b| fixed(a).is_some() && fixed(b).is_some());
                let run = |parts: &[Hir]| {
                    parts
                        .iter()
                        .map(fixed)
                        .collect::<Option<_>>()
                        .map_or_else(|| Self::of_parsed(&parts[0]), Self::Text)
                };
                Self::All(runs.map(run).collect())
            }
            _ => Self::Text(fixed(parsed).unwrap_or_default()),
        }
    }
}

/// The one text that `part` matches, but for letter case.
fn fixed(part: &Hir) -> Option<String> {
    match part.kind() {
        HirKind::Literal(literal) => String::from_utf8(literal.0.to_vec()).ok(),
        HirKind::Class(Class::Unicode(class)) => {
            let mut folded = class.iter().flat_map(|range| range.start()..=range.end()).map(fold);
            let first = folded.next()?;
            folded.all(|other| other == first).then(|| first.into())
        }
        _ => None,
    }
}

/// The least of the characters that ILIKE takes for `one`.
pub(super) fn fold(one: char) -> char {
    if one.is_ascii() {
        return one.to_ascii_uppercase();
    }
    let mut alike = ClassUnicode::new([ClassUnicodeRange::new(one, one)]);
    alike.case_fold_simple();
    alike.iter().next().map_or(one, ClassUnicodeRange::start)
}
