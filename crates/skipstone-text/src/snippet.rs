//! The stretch of a text that has the most hits, with those marked.

use std::ops::Range;

use crate::rows::RowReader;
use crate::{Clause, Matcher, Texts};

const ELLIPSIS: char = '…';

/// How a snippet looks.
#[derive(Debug, Clone, Copy)]
pub struct SnippetStyle<'a> {
    /// Stands before each hit.
    pub before: &'a str,
    /// Stands after it.
    pub after: &'a str,
    /// The most terms in it. Stop words do not count.
    pub terms: usize,
}

impl Matcher {
    /// One for each row. The items of a list are joined by spaces.
    pub fn snippets<'a>(
        &'a self,
        texts: &'a Texts,
        style: SnippetStyle<'a>,
    ) -> impl Iterator<Item = String> + 'a {
        let mut reader = RowReader::new(self);
        (0..texts.rows()).map(move |row| {
            let text = Vec::from_iter(texts.at(row)).join(" ");
            reader.read([text.as_str()].into_iter());
            let mut hits = vec![false; reader.tokens.len()];
            mark_hits(&self.root, &reader, &mut hits);
            write(&text, &reader, &hits, style)
        })
    }
}

/// Sets `hits` for the tokens that count towards `clause`.
fn mark_hits(clause: &Clause, row: &RowReader, hits: &mut [bool]) {
    let tokens = row.tokens.iter().map(|token| (token.position, &row.roles[token.term as usize]));
    match clause {
        Clause::Everything => {}
        Clause::Term(term) => {
            tokens.zip(hits).for_each(|((_, role), hit)| *hit |= role.term == Some(*term));
        }
        Clause::Prefix(prefix) => {
            tokens.zip(hits).for_each(|((_, role), hit)| *hit |= role.prefixes.contains(prefix));
        }
        Clause::Phrase(phrase) => {
            let positions = |nth: usize| &row.positions[phrase.terms[nth].0][..];
            let mut starts = positions(0).to_vec();
            starts.retain(|&start| phrase.starts_at(start, &positions));
            for ((position, role), hit) in tokens.zip(hits) {
                *hit |= phrase.terms.iter().any(|&(term, distance)| {
                    let start = position.checked_sub(distance);
                    role.term == Some(term)
                        && start.is_some_and(|it| starts.binary_search(&it).is_ok())
                });
            }
        }
        Clause::Boolean(boolean) => {
            for clause in boolean.must.iter().chain(&boolean.should) {
                mark_hits(clause, row, hits);
            }
        }
        Clause::Scaled(clause, _) | Clause::Demoted { positive: clause, .. } => {
            mark_hits(clause, row, hits);
        }
    }
}

/// The first run of `width` tokens that has the most hits, with those in its middle.
fn best_stretch(hits: &[bool], width: usize) -> Range<usize> {
    let places = Vec::from_iter((0..hits.len()).filter(|&place| hits[place]));
    let from =
        |nth: usize| &places[nth..places.partition_point(|&it| it - places[nth].min(it) < width)];
    let best = (0..places.len()).rev().map(from).max_by_key(|hits| hits.len());
    let start = match best {
        Some(hits @ [first, ..]) => {
            let spare = width - (hits[hits.len() - 1] + 1 - first);
            first.saturating_sub(spare / 2)
        }
        _ => 0,
    };
    let end = hits.len().min(start.saturating_add(width));
    end.saturating_sub(width)..end
}

fn write(text: &str, row: &RowReader, hits: &[bool], style: SnippetStyle) -> String {
    let stretch = best_stretch(hits, style.terms.max(1));
    let mut marked = Vec::<Range<usize>>::new();
    for place in stretch.clone().filter(|&place| hits[place]) {
        let bytes = &row.tokens[place].bytes;
        match marked.last_mut() {
            // N-grams overlap.
            Some(last) if bytes.start <= last.end => last.end = last.end.max(bytes.end),
            _ => marked.push(bytes.clone()),
        }
    }
    let mut snippet = String::new();
    let mut written = 0;
    if stretch.start > 0 {
        snippet.push(ELLIPSIS);
        written = row.tokens[stretch.start].bytes.start;
    }
    for hit in marked {
        snippet.extend([&text[written..hit.start], style.before, &text[hit.clone()], style.after]);
        written = hit.end;
    }
    if stretch.end == hits.len() {
        return snippet + &text[written..];
    }
    let end = row.tokens[stretch.end - 1].bytes.end.max(written);
    snippet.push_str(&text[written..end]);
    snippet.push(ELLIPSIS);
    snippet
}
