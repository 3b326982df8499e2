//! What the names in a statement stand for.
//!
//! Binding cannot wait for I/O. So it fails at a name that needs some and leaves a [`Question`], and
//! is tried again once that has its [`Answer`].

use std::sync::{Arc, Mutex, PoisonError};

use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{LogicalPlan, TableSource};
use skipstone_sql::{Catalog, Files, Found, Reference, Stack, View, refuse};

use super::{Named, Planner, TABLE, UNNAMED};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Question {
    /// With the view in whose query it stands.
    Reference(Reference, Option<Arc<View>>),
    /// The texts that the nth of such plans gives.
    Values(usize, Box<LogicalPlan>),
}

#[derive(Debug, Clone)]
pub(crate) enum Answer {
    Rows(Named),
    View(Arc<View>),
    Values(Vec<String>),
}

#[derive(Clone, Default)]
pub(super) struct Lookups {
    answered: Vec<(Question, Answer)>,
    open: Arc<Mutex<Option<Question>>>,
}

impl Lookups {
    pub(super) fn is_empty(&self) -> bool {
        self.answered.is_empty()
    }

    fn swap_open(&self, question: Option<Question>) -> Option<Question> {
        std::mem::replace(&mut self.open.lock().unwrap_or_else(PoisonError::into_inner), question)
    }

    /// The place of the answer to `question`. Without one, the question is left open.
    fn ask(&self, question: Question) -> Option<(usize, &Answer)> {
        let place = self.answered.iter().position(|(asked, _)| match (asked, &question) {
            (Question::Values(nth, _), Question::Values(other, _)) => nth == other,
            _ => *asked == question,
        });
        if place.is_none() {
            self.swap_open(Some(question));
        }
        place.map(|place| (place, &self.answered[place].1))
    }
}

fn slot_name(answer: usize) -> String {
    format!("{UNNAMED}{answer}")
}

impl Catalog for Planner {
    fn table(&self, name: &str) -> Result<Arc<dyn TableSource>> {
        Ok(self.source_in(self.slot(name)?, false, false))
    }

    fn find(
        &self,
        reference: &Reference,
        view: Option<&Arc<View>>,
        wants_address: bool,
    ) -> Result<Found> {
        let rows_in = |slot: usize| {
            let is_table = matches!(self.session.tables[slot].1, Named::Table(_));
            let has_address = is_table && (wants_address || self.names_addresses);
            let source = self.source_in(slot, has_address, false);
            if has_address { Found::Addressed(source) } else { Found::Rows(source) }
        };
        let given = match reference {
            _ if view.is_some_and(|view| !view.is_temporary) => None,
            Reference::Table(name, None) => Some(self.slot(name)),
            Reference::Files(Files { paths, format: None, .. }) if let [name] = &paths[..] => {
                self.slot(name).ok().map(Ok)
            }
            _ => None,
        };
        if let Some(Ok(slot)) = given {
            return Ok(rows_in(slot));
        }
        match self.lookups.ask(Question::Reference(reference.clone(), view.cloned())) {
            Some((_, Answer::View(view))) => Ok(Found::View(view.clone())),
            Some((place, _)) => Ok(rows_in(self.place_of(&slot_name(place)).unwrap_or_default())),
            None => given.transpose().and_then(|_| reference.refuse()),
        }
    }

    fn values(&self, nth: usize, plan: LogicalPlan) -> Result<Vec<String>> {
        match self.lookups.ask(Question::Values(nth, plan.into())) {
            Some((_, Answer::Values(values))) => Ok(values.clone()),
            _ => refuse("here, a PIVOT without IN"),
        }
    }
}

impl Planner {
    /// What binding has failed for, if an answer may help.
    pub(crate) fn take_question(&self) -> Option<Question> {
        self.lookups.swap_open(None)
    }

    pub(crate) fn answer(&mut self, question: Question, answer: Answer) {
        match &answer {
            Answer::Rows(rows) => {
                self.session.tables.push((slot_name(self.lookups.answered.len()), rows.clone()))
            }
            Answer::View(_) => self.stack = Stack::Large,
            Answer::Values(_) => {}
        }
        self.lookups.answered.push((question, answer));
    }

    /// Whether the query of `view` itself has named a file.
    pub(crate) fn has_files_in(&self, view: &Arc<View>) -> bool {
        self.lookups.answered.iter().any(|(question, _)| {
            matches!(question, Question::Reference(Reference::Files(_), Some(own)) if own == view)
        })
    }

    fn place_of(&self, name: &str) -> Option<usize> {
        self.session.tables.iter().rposition(|(ours, _)| ours == name)
    }

    /// Another letter case will do, and `t` also answers to the name of its folder.
    fn slot(&self, name: &str) -> Result<usize> {
        let tables = &self.session.tables;
        let alike = || tables.iter().rposition(|(ours, _)| ours.eq_ignore_ascii_case(name));
        let is_own = |(ours, named): &(String, Named)| {
            ours == TABLE
                && matches!(named, Named::Table(it) if it.store().table_name().eq_ignore_ascii_case(name))
        };
        let own = || tables.iter().take(2).position(is_own);
        match self.place_of(name).or_else(alike).or_else(own).filter(|_| !name.starts_with(UNNAMED))
        {
            Some(slot) => Ok(slot),
            None => plan_err!("table '{name}' not found; this one is called `{TABLE}`"),
        }
    }

    /// What `name` stands for, of what the statement was given.
    pub(crate) fn given(&self, name: &str) -> Result<&Named> {
        Ok(&self.session.tables[self.slot(name)?].1)
    }
}
