//! Patterns such as `logs/**/*.csv`.

use glob::Pattern;

use super::is_hidden;

/// Chooses among the files below a folder. The default one takes all that are not hidden.
#[derive(Debug, Clone, Default)]
pub struct Glob(Vec<Part>);

#[derive(Debug, Clone)]
enum Part {
    /// `**`: any number of folders.
    Folders,
    /// As it was written, and as a pattern if it is one.
    Name(String, Option<Pattern>),
}

/// How a path stands to a [`Glob`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Neither it nor anything below it is taken.
    Outside,
    /// Something below it may be taken.
    Above,
    /// It is taken if it is named as data.
    Within,
    /// It is taken whatever it is named, since the pattern spells out part of its name.
    Named,
}

impl Glob {
    /// If the `names` of a path hold `*`, `?` or `[`: how many come before the first that does,
    /// and the pattern of the rest.
    pub fn find(names: &[impl AsRef<str>]) -> Option<(usize, Self)> {
        let first = names.iter().position(|name| name.as_ref().contains(['*', '?', '[']))?;
        let part = |name: &str| {
            if name == "**" {
                return Part::Folders;
            }
            let mut single: Vec<_> = name.chars().collect();
            single.dedup_by(|a, b| (*a, *b) == ('*', '*'));
            Part::Name(name.into(), Pattern::new(&String::from_iter(single)).ok())
        };
        let mut parts: Vec<_> = names[first..].iter().map(|name| part(name.as_ref())).collect();
        parts.dedup_by(|a, b| matches!((a, b), (Part::Folders, Part::Folders)));
        Some((first, Self(parts)))
    }

    /// How many levels of folders it chooses among, before it takes any.
    pub fn levels(&self) -> usize {
        self.0.iter().take_while(|part| matches!(part, Part::Name(..))).count()
    }

    /// Judges a path by its `names` below the folder. A folder that matches stands for its files.
    pub fn reach(&self, names: &[impl AsRef<str>]) -> Reach {
        reach(&self.0, names)
    }
}

fn reach(parts: &[Part], names: &[impl AsRef<str>]) -> Reach {
    match (parts, names) {
        ([], _) if names.iter().any(|name| is_hidden(name.as_ref())) => Reach::Outside,
        ([], _) => Reach::Within,
        ([Part::Folders, rest @ ..], _) => match names {
            [name, below @ ..] if !is_hidden(name.as_ref()) => {
                reach(rest, names).max(reach(parts, below))
            }
            _ => reach(rest, names),
        },
        (_, []) => Reach::Above,
        ([Part::Name(text, pattern), rest @ ..], [name, below @ ..]) => {
            let name = name.as_ref();
            let may_match = !is_hidden(name) || text.starts_with(['.', '_']);
            if text != name && !(may_match && pattern.as_ref().is_some_and(|it| it.matches(name))) {
                Reach::Outside
            } else if rest.is_empty() && below.is_empty() && text.contains(|c| c != '*' && c != '.')
            {
                Reach::Named
            } else {
                reach(rest, below)
            }
        }
    }
}
