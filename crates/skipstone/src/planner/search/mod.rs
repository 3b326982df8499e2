//! Prepares the calls of full-text functions: finds the analyzer of each one's text, and for a score
//! the statistics of its table.
//!
//! Which text a call searches is [traced](trace) before the plan is normalised, and kept with it. The
//! rest depends on the version, and is done for each run.

mod statistics;
mod ties;
mod trace;

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan, ScalarUDF};
use skipstone_functions::{SearchFunction, SearchKind, SearchedText, Sought};
use skipstone_table::{Io, Snapshot, Table, TextSearcher};
use skipstone_text::{Analyzer, Matcher, Statistics};

use super::{Named, Planner};
use crate::error::from_datafusion;
use crate::expr::{Operand, TableExpr};
use crate::{Error, ErrorKind, Result};
pub(super) use ties::break_ties;
pub(super) use trace::trace_searches;

const NO_TABLE: &str =
    "a score or a fuzzy word needs a table's own column, or an expression of one table's columns";

/// The calls that seek the same in the same text, and so share a matcher.
#[derive(PartialEq)]
struct Search {
    text: Option<SearchedText>,
    /// Absent unless it is a constant.
    sought: Option<Sought>,
}

struct Prepared {
    analyzer: Arc<Analyzer>,
    matcher: Option<Arc<Matcher>>,
}

/// The function and the arguments, if `expr` calls a full-text function.
pub(super) fn search_call(expr: &Expr) -> Option<(&SearchFunction, &[Expr])> {
    let Expr::ScalarFunction(call) = expr else { return None };
    Some((SearchFunction::of(&call.func)?, &call.args))
}

fn call_of(function: SearchFunction, arguments: &[Expr]) -> Expr {
    ScalarUDF::from(function).call(arguments.to_vec())
}

impl Search {
    fn of(function: &SearchFunction, arguments: &[Expr]) -> Self {
        let query = arguments.get(1).and_then(Expr::as_literal);
        Self { text: function.text.clone(), sought: query.and_then(|query| function.sought(query)) }
    }

    /// Those of `plan`, each with whether its scores are wanted.
    fn all_in(plan: &LogicalPlan) -> datafusion::error::Result<Vec<(Self, bool)>> {
        let mut all = Vec::<(Self, bool)>::new();
        let mut note = |part: &Expr| {
            if let Some((function, arguments)) = search_call(part) {
                let search = Self::of(function, arguments);
                let is_scored = function.kind == SearchKind::Score;
                match all.iter_mut().find(|(known, _)| *known == search) {
                    Some((_, was_scored)) => *was_scored |= is_scored,
                    None => all.push((search, is_scored)),
                }
            }
            Ok(TreeNodeRecursion::Continue)
        };
        plan.apply_with_subqueries(|node| node.apply_expressions(|expr| expr.apply(&mut note)))?;
        Ok(all)
    }
}

impl Planner {
    /// `plan` with its searches prepared, if it has any. Their reads are counted in `io`.
    pub(super) async fn prepare_searches(
        &self,
        plan: &LogicalPlan,
        io: &Io,
    ) -> Result<Option<LogicalPlan>> {
        let mut all = Vec::new();
        for (search, is_scored) in Search::all_in(plan).map_err(from_datafusion)? {
            let prepared = Box::pin(self.prepare(&search, is_scored, io)).await?;
            all.push((search, prepared));
        }
        if all.is_empty() {
            return Ok(None);
        }
        let replace = |part: Expr| {
            let Some((function, arguments)) = search_call(&part) else {
                return Ok(Transformed::no(part));
            };
            let search = Search::of(function, arguments);
            let mut function = function.clone();
            if let Some((_, prepared)) = all.iter().find(|(known, _)| *known == search) {
                function.analyzer = prepared.analyzer.clone();
                function.matcher = prepared.matcher.clone();
            }
            Ok(Transformed::yes(call_of(function, arguments)))
        };
        let plan = plan.clone().transform_up_with_subqueries(|node| {
            node.map_expressions(|it| it.transform_up(replace))
        });
        Ok(Some(plan.map_err(from_datafusion)?.data))
    }

    async fn prepare(&self, search: &Search, is_scored: bool, io: &Io) -> Result<Prepared> {
        let wrong = |reason: &dyn std::fmt::Display| Error::new(ErrorKind::InvalidInput, reason);
        let table = search.text.as_ref().and_then(|text| match &self.session.tables[text.slot].1 {
            Named::Table(table) => Some((text, table)),
            Named::Rows(_) => None,
        });
        let snapshot;
        let mut indexes = Indexes::default();
        if let Some((text, table)) = table {
            snapshot = table.snapshot(io).await?;
            indexes = Indexes::of(text, table, &snapshot).unwrap_or_default();
        }
        let analyzer = indexes.analyzer.unwrap_or_else(|| Analyzer::new(Default::default()));
        let Some(sought) = &search.sought else { return Ok(Prepared { analyzer, matcher: None }) };
        let matcher_for = |table| sought.matcher(&analyzer, table).map_err(|error| wrong(&error));
        let unknown = Statistics::default();
        let mut matcher = matcher_for(&unknown)?;
        if is_scored || matcher.is_fuzzy() {
            let (text, table) = table.ok_or_else(|| wrong(&NO_TABLE))?;
            let statistics = self.statistics(text, table, indexes.own, &matcher, io).await?;
            matcher = matcher_for(&statistics)?;
        }
        Ok(Prepared { analyzer, matcher: Some(Arc::new(matcher)) })
    }
}

/// What a version's indexes have to do with a text.
#[derive(Default)]
struct Indexes<'a> {
    /// The one that knows its terms.
    own: Option<TextSearcher<'a>>,
    /// That one's, or else that of the first indexed field in it, as in `coalesce(body, '')`.
    analyzer: Option<Arc<Analyzer>>,
}

impl<'a> Indexes<'a> {
    fn of(text: &SearchedText, table: &Table, snapshot: &'a Snapshot) -> Option<Self> {
        let all = || snapshot.secondaries().iter().filter_map(|index| index.text());
        all().next()?;
        let schema = table.schema();
        let index_on = |text: &Operand| {
            all().find(|it| Operand::of_key(&it.secondary.definition.keys[0], schema).is(text))
        };
        let text = TableExpr::on_table(&text.expr, schema)?;
        let text = Operand::new(&text.expr, &text, schema);
        let own = index_on(&text);
        let of_a_field = || {
            let fields = text.fields();
            let index = fields.iter().find_map(|it| index_on(&Operand::of_field(it, schema)))?;
            Some(index.index.analyzer().clone())
        };
        let analyzer = own.as_ref().map(|it| it.index.analyzer().clone()).or_else(of_a_field);
        Some(Self { own, analyzer })
    }
}
