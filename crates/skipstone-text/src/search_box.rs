//! What people type into a search box: words, quoted phrases, `-word`, `OR` and `word*`.
//!
//! No text is a syntax error. A row needs every part, and `OR` binds tighter than that.

use crate::compile::Compiler;
use crate::{Boolean, Clause, Result};

/// A word, or what stands between quotes.
struct Part<'a> {
    text: &'a str,
    is_quoted: bool,
    is_excluded: bool,
}

const QUOTES: [char; 3] = ['"', '“', '”'];

fn parts(mut rest: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    loop {
        rest = rest.trim_start();
        if rest.is_empty() {
            return parts;
        }
        let is_excluded = rest.starts_with('-');
        rest = &rest[usize::from(is_excluded)..];
        let quoted = rest.strip_prefix(QUOTES);
        let text;
        (text, rest) = match quoted {
            Some(inside) => inside.split_once(QUOTES).unwrap_or((inside, "")),
            None => {
                let ends_word = |letter: char| letter.is_whitespace() || QUOTES.contains(&letter);
                rest.split_at(rest.find(ends_word).unwrap_or(rest.len()))
            }
        };
        parts.push(Part { text, is_quoted: quoted.is_some(), is_excluded });
    }
}

/// Each clause comes with whether it is excluded.
fn any_of(choice: Vec<(Clause, bool)>) -> Clause {
    let as_needed = |(clause, is_excluded): (Clause, bool)| {
        if !is_excluded {
            return clause;
        }
        let must = vec![Clause::Everything];
        Boolean { must, should: Vec::new(), must_not: vec![clause] }.into()
    };
    Boolean { should: choice.into_iter().map(as_needed).collect(), ..Boolean::default() }.into()
}

impl Compiler<'_> {
    pub(crate) fn search_box(&mut self, text: &str) -> Result<Clause> {
        self.count_bytes(text)?;
        // A row needs one part of each.
        let mut choices = Vec::<Vec<(Clause, bool)>>::new();
        let mut follows_or = false;
        for part in parts(text) {
            let is_operator = !part.is_quoted && !part.is_excluded;
            if is_operator && matches!(part.text, "OR" | "AND") {
                follows_or = part.text == "OR";
                continue;
            }
            let clause = self.part(&part)?.map(|clause| (clause, part.is_excluded));
            match choices.last_mut() {
                Some(choice) if follows_or => choice.extend(clause),
                _ => choices.push(Vec::from_iter(clause)),
            }
            follows_or = false;
        }
        let mut all = Boolean::default();
        for choice in choices {
            match &choice[..] {
                [] => {}
                [(excluded, true)] => all.must_not.push(excluded.clone()),
                _ => all.must.push(any_of(choice)),
            }
        }
        if all.must.is_empty() && !all.must_not.is_empty() {
            all.must.push(Clause::Everything);
        }
        Ok(all.into())
    }

    /// `None` for one without a term, such as a stop word. One of several, as `e-mail`, is a phrase.
    fn part(&mut self, part: &Part) -> Result<Option<Clause>> {
        let text = part.text.trim_end_matches('*');
        if part.is_quoted || text == part.text {
            return self.phrase(part.text, 0);
        }
        let mut last = None;
        self.analyzer.words(text, |word| last = Some(word.bytes));
        let Some(last) = last else { return Ok(None) };
        let mut must = Vec::from_iter(self.phrase(&text[..last.start], 0)?);
        must.push(self.starting_with(&text[last])?);
        Ok(Some(Boolean { must, ..Boolean::default() }.into()))
    }

    /// A whole word may be longer than its own stem, and must still find that.
    fn starting_with(&mut self, word: &str) -> Result<Clause> {
        let prefix = self.analyzer.unstemmed(word);
        let stem = self.analyzer.term(word).filter(|stem| !stem.starts_with(&prefix));
        let mut should = vec![self.prefix(prefix)?];
        if let Some(stem) = stem {
            should.push(Clause::Term(self.term(&stem)?));
        }
        Ok(Boolean { should, ..Boolean::default() }.into())
    }
}
