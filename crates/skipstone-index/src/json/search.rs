//! Judges the pages of a path, then the values of those that are in doubt, and unites their rows.

use std::sync::Arc;

use arrow::datatypes::DataType;
use async_trait::async_trait;
use skipstone_json::Reading;
use skipstone_mask::Truth;

use super::JsonIndex;
use super::format::{Entry, List, Page, Root};
use super::judge::Judge;
use super::route::{Hop, Route};
use super::rows::{self, Chosen};
use super::stand_in::{Documents, is_faithful};
use super::target::Target;
use super::token::Token;
use crate::Result;
use crate::secondary::{Function, Hits, Lookup, Question, Rows, Search, Segment, Term};

/// Checking a document costs as much as judging so many values, or uniting so many listed rows.
const VALUES_PER_ROW: u64 = 2;
const LISTED_PER_ROW: u64 = 256;

/// A search of this worth always pays.
const LEAST_WORTH: u64 = 4096;

/// So many stand-ins are tested at once.
const BATCH_VALUES: usize = 8192;

/// A test of the value at one path.
pub(super) struct PathSearch {
    index: JsonIndex,
    target: Target,
    /// If the test is of a form that has rules.
    judge: Option<Judge>,
    /// For the values that those leave open, with each way in which it reads them.
    function: Option<(Arc<dyn Function>, Vec<Reading>)>,
    /// What a document gives that lacks the path, and what NULL does.
    on_missing: Option<Truth>,
    on_null: Truth,
}

/// The truth for the values of a page. It is absent where nothing is known.
enum Judged {
    All(Option<Truth>),
    Each(Arc<List>, Vec<Option<Truth>>),
}

/// The target and the rules of a question about one access, or about a cast of it.
fn with_rules(index: &JsonIndex, question: &Question) -> Option<(Target, Judge)> {
    let (access, cast): (_, Option<DataType>) = match (&question.term, question.term.as_call()?) {
        (Term::Call(call), ("cast" | "try_cast", [access])) => {
            (access, Some(call.data_type.clone()))
        }
        _ => (&question.term, None),
    };
    let target = index.target(access)?;
    let judge = match (target.reading, access.as_call()?.1) {
        (Reading::Exists | Reading::Contains, _)
            if question.condition().is_none() || cast.is_some() =>
        {
            return None;
        }
        (Reading::Contains, [_, _, sought]) => Judge::of_items(sought.text()?),
        (reading, _) => Judge::new(index.source, reading, cast, &question.predicate)?,
    };
    Some((target, judge))
}

impl PathSearch {
    pub(super) fn new(index: &JsonIndex, question: &Question) -> Option<Self> {
        let mut targets = Vec::new();
        let has_one_path = index.targets(&question.term, &mut targets).is_some()
            && targets.iter().all(|it| it.routes == targets[0].routes && it.start.is_empty());
        let readings = targets.iter().map(|target| target.reading).collect();
        let function = question.function.clone().filter(|_| has_one_path).map(|it| (it, readings));
        let index = index.clone();
        if let Some((target, judge)) = with_rules(&index, question) {
            let function = function.filter(|_| target.reading != Reading::Contains);
            let on_missing = Some(judge.on_missing());
            let on_null = judge.on_null();
            return Some(Self { index, target, judge: Some(judge), function, on_missing, on_null });
        }
        let target = targets.pop()?;
        let mut documents = Documents::new(&index);
        documents.push(&[]);
        documents.push_null();
        let [on_missing, on_null] = function.as_ref()?.0.run(documents.finish().ok()?)[..] else {
            return None;
        };
        Some(Self { index, target, judge: None, function, on_missing, on_null: on_null? })
    }

    /// The truths of the values of `entry`, unless more than `most` would have to be judged singly.
    async fn judge(
        &self,
        part: &Segment,
        route: &Route,
        entry: &Entry,
        most: u64,
    ) -> Result<Option<Vec<Judged>>> {
        let pages = &entry.pages;
        let mut judged: Vec<_> = self
            .by_rules(pages.len(), |run| {
                [Token(&pages[run.start].first), Token(&pages[run.end - 1].last)]
            })
            .into_iter()
            .map(Judged::All)
            .collect();
        let is_open =
            |nth: &usize| matches!(judged[*nth], Judged::All(None)) && pages[*nth].values > 1;
        let open: Vec<_> = (0..pages.len()).filter(is_open).collect();
        let open_pages: Vec<_> = open.iter().map(|&nth| &pages[nth]).collect();
        if open_pages.iter().map(|page| u64::from(page.values)).sum::<u64>() > most {
            return Ok(None);
        }
        for (nth, list) in open.into_iter().zip(List::load(part, &open_pages).await?) {
            let truths =
                self.by_rules(list.len(), |run| [list.token(run.start), list.token(run.end - 1)]);
            judged[nth] = Judged::Each(list, truths);
        }
        self.by_function(route, pages, &mut judged);
        Ok(Some(judged))
    }

    fn by_rules<'a>(
        &self,
        count: usize,
        ends: impl Fn(std::ops::Range<usize>) -> [Token<'a>; 2],
    ) -> Vec<Option<Truth>> {
        self.judge.as_ref().map_or_else(|| vec![None; count], |judge| judge.each(count, ends))
    }

    /// Fills in the truths that the rules have left open, where a stand-in can tell them.
    fn by_function(&self, route: &Route, pages: &[Page], judged: &mut [Judged]) {
        let Some((function, readings)) = &self.function else { return };
        let mut open = Vec::new();
        for (page, judged) in pages.iter().zip(judged) {
            match judged {
                Judged::All(Some(_)) => {}
                Judged::All(truth) => open.push((Token(&page.first), truth)),
                Judged::Each(list, truths) => {
                    let list: &List = list;
                    let unknown =
                        truths.iter_mut().enumerate().filter(|(_, truth)| truth.is_none());
                    open.extend(unknown.map(|(nth, truth)| (list.token(nth), truth)));
                }
            }
        }
        open.retain(|(token, _)| is_faithful(*token, readings));
        for batch in open.chunks_mut(BATCH_VALUES) {
            let mut documents = Documents::new(&self.index);
            batch.iter().for_each(|(token, _)| documents.push(&[(route, *token)]));
            let Ok(documents) = documents.finish() else { continue };
            batch
                .iter_mut()
                .zip(function.run(documents))
                .for_each(|((_, slot), truth)| **slot = truth);
        }
    }

    /// The rows that are not NULL, and have a value on none of `routes`.
    async fn lacking(&self, part: &Segment, root: &Root, routes: &[Route]) -> Result<Rows> {
        let mut rows = part.rows() - &part.nulls().await?;
        for (_, entry) in rows::entries(part, root, routes).await? {
            rows = rows - &rows::present(part, &entry).await?;
        }
        Ok(rows)
    }
}

/// The values whose truth is `wanted`, and the others.
fn split<'a>(pages: &'a [Page], judged: &'a [Judged], wanted: Option<Truth>) -> [Chosen<'a>; 2] {
    let mut sides = [Chosen::default(), Chosen::default()];
    for (page, judged) in pages.iter().zip(judged) {
        match judged {
            Judged::All(truth) => sides[usize::from(*truth != wanted)].pages.push(page),
            Judged::Each(list, truths) => {
                for (nth, truth) in truths.iter().enumerate() {
                    sides[usize::from(*truth != wanted)].listed.push(list.rows_of(nth));
                }
            }
        }
    }
    sides
}

impl Judged {
    fn has(&self, wanted: Option<Truth>) -> bool {
        match self {
            Self::All(truth) => *truth == wanted,
            Self::Each(_, truths) => truths.contains(&wanted),
        }
    }
}

#[async_trait]
impl Search for PathSearch {
    async fn run(&self, part: &Segment, lookup: Lookup) -> Result<Option<Hits>> {
        let Target { routes, start, .. } = &self.target;
        let worth = lookup.worth.max(LEAST_WORTH);
        let root = Root::load(part).await?;
        let mut wanted = vec![Some(Truth::True), None];
        wanted.extend(lookup.needs_nulls.then_some(Some(Truth::Null)));
        let mut found: [Rows; 3] = Default::default();
        for (route, entry) in rows::entries(part, &root, routes).await? {
            let judged = self.judge(part, route, &entry, worth.saturating_mul(VALUES_PER_ROW));
            let Some(judged) = judged.await? else { return Ok(None) };
            for (&truth, found) in wanted.iter().zip(&mut found) {
                if !judged.iter().any(|page| page.has(truth)) {
                    continue;
                }
                let [inside, outside] = split(&entry.pages, &judged, truth);
                // A row that has several items may be on both sides.
                let may_subtract = entry.present.is_some() && route.0.last() != Some(&Hop::Items);
                let subtracts = may_subtract && outside.cost() < inside.cost();
                let chosen = if subtracts { outside } else { inside };
                if chosen.cost() / LISTED_PER_ROW > worth {
                    return Ok(None);
                }
                let mut rows = chosen.rows(part).await?;
                if subtracts {
                    rows = rows::present(part, &entry).await? - &rows;
                }
                found.0.extend(rows.0);
            }
        }
        if let Some(nth) = wanted.iter().position(|&truth| truth == self.on_missing) {
            found[nth].0.extend(self.lacking(part, &root, routes).await?.0);
        }
        let [certain, unknown, mut null_rows] = found;
        if lookup.needs_nulls && !start.is_empty() {
            null_rows = null_rows + &self.lacking(part, &root, start).await?;
        }
        // One item that is certain to match is enough.
        let unknown = unknown - &certain + &rows::unknown(part, &root, routes).await?;
        Ok(Some(Hits { null_rows, unknown, on_null: self.on_null, ..Hits::exactly(certain) }))
    }
}
