//! Asks the indexes, and combines their intervals.
//!
//! Zone maps are cheap, so they are asked about everything first. The secondary indexes are then
//! asked only about the rows that are still in doubt.

use arrow::datatypes::Schema;
use futures::FutureExt;
use futures::future::BoxFuture;
use skipstone_index::zone_map::ZoneMap;
use skipstone_mask::{
    IndexExprResult, NullableIndexExprResult, NullableRowAddrMask, RowAddrMask, Truth,
};
use skipstone_table::{Catalog, Io};

use super::index_expr::{IndexExpr, Question};
use super::secondary::{Ask, asks};
use super::translate::Translator;
use super::{ExprRef, Filter, SetTest};
use crate::{Error, ErrorKind, Result};

/// What is known of a filter before any data is read.
#[derive(Debug)]
pub(crate) struct Found {
    pub(crate) interval: IndexExprResult,
    /// For each conjunct, the rows on which it need not run.
    pub(crate) certain: Vec<RowAddrMask>,
    pub(crate) leaves: Vec<Leaf>,
}

/// One question and its answer, kept for `explain`.
#[derive(Debug)]
pub(crate) struct Leaf {
    pub(crate) expr: ExprRef,
    /// The kinds that answered.
    pub(crate) indexes: Vec<&'static str>,
    pub(crate) answer: NullableIndexExprResult,
}

impl Filter {
    /// What is known without any index.
    pub(crate) fn unsearched(&self) -> Found {
        let interval = match self.conjuncts.is_empty() {
            true => IndexExprResult::exact(RowAddrMask::all_rows()),
            false if self.contradicts_itself() => {
                IndexExprResult::exact(RowAddrMask::allow_nothing())
            }
            false => IndexExprResult::unknown(),
        };
        let certain = vec![RowAddrMask::allow_nothing(); self.conjuncts.len()];
        Found { interval, certain, leaves: Vec::new() }
    }

    /// DataFusion sees this of a filter that it keeps, and never runs it, so it must not fail here.
    fn contradicts_itself(&self) -> bool {
        let tests = self.conjuncts.iter().filter_map(|one| SetTest::new(&one.expr, &one.schema));
        self.conjuncts.len() > 1 && SetTest::exclude_each_other(tests)
    }

    /// Rows outside `open` are taken not to match.
    pub(crate) async fn search(
        &self,
        table: &Schema,
        catalog: &Catalog,
        open: RowAddrMask,
        io: &Io,
    ) -> Result<Found> {
        let translators: Vec<_> =
            self.conjuncts.iter().map(|conjunct| Translator { table, conjunct }).collect();
        let (exprs, homes) =
            IndexExpr::merge(translators.iter().map(|one| one.translate(&one.conjunct.expr)), true);
        let start = IndexExprResult::exact(open & self.unsearched().interval.upper());
        let mut search = Search { catalog, io, leaves: Vec::new(), refining: None };
        let (mut interval, mut certain) =
            (start.clone(), vec![RowAddrMask::allow_nothing(); exprs.len()]);
        for refines in [false, true] {
            if refines && (catalog.secondaries().is_empty() || interval.is_exact()) {
                break;
            }
            let (mut open, mut next_leaf) = (interval.upper().clone(), 0);
            interval = start.clone();
            for (nth, expr) in exprs.iter().enumerate() {
                let first = homes.iter().position(|&home| home == nth).unwrap_or_default();
                search.refining = refines.then_some((&translators[first], next_leaf));
                let answer = search.answer(expr, open.clone()).await?.drop_nulls();
                next_leaf = search.refining.map_or(0, |(_, next)| next);
                certain[nth] = answer.lower().clone();
                interval = interval & answer;
                open = if refines { open & interval.upper() } else { interval.upper().clone() };
            }
        }
        Ok(Found {
            interval,
            certain: homes.iter().map(|&home| certain[home].clone()).collect(),
            leaves: search.leaves,
        })
    }
}

struct Search<'a> {
    catalog: &'a Catalog,
    io: &'a Io,
    leaves: Vec<Leaf>,
    /// In the second pass, the conjunct at hand, and which of `leaves` comes next.
    refining: Option<(&'a Translator<'a>, usize)>,
}

fn constant(truth: Truth) -> NullableIndexExprResult {
    NullableIndexExprResult::exact(match truth {
        Truth::False => NullableRowAddrMask::allow_nothing(),
        Truth::Null => NullableRowAddrMask::all_null(),
        Truth::True => NullableRowAddrMask::all_rows(),
    })
}

impl Search<'_> {
    /// The interval of `expr`. Rows outside `open` are settled already, and may be left unknown.
    fn answer<'a>(
        &'a mut self,
        expr: &'a IndexExpr,
        mut open: RowAddrMask,
    ) -> BoxFuture<'a, Result<NullableIndexExprResult>> {
        async move {
            Ok(match expr {
                IndexExpr::Constant(truth) => constant(*truth),
                IndexExpr::Leaf(question, expr) => self.ask(question, expr, &open).await?,
                IndexExpr::Not(inner) => !self.answer(inner, open).await?,
                IndexExpr::IsNull(inner) => self.answer(inner, open).await?.is_null(),
                IndexExpr::IsTrue(inner) => self.answer(inner, open).await?.is_true(),
                IndexExpr::And(operands) => {
                    let mut all = constant(Truth::True);
                    for operand in operands {
                        all = all & self.answer(operand, open.clone()).await?;
                        open = &open & all.upper().not_false_rows();
                    }
                    all
                }
                IndexExpr::Or(operands) => {
                    let mut any = constant(Truth::False);
                    for operand in operands {
                        any = any | self.answer(operand, open.clone()).await?;
                        open = &open & &!any.lower().true_rows();
                    }
                    any
                }
            })
        }
        .boxed()
    }

    async fn ask(
        &mut self,
        question: &Question,
        expr: &ExprRef,
        open: &RowAddrMask,
    ) -> Result<NullableIndexExprResult> {
        let (catalog, io) = (self.catalog, self.io);
        if let Some((translator, next)) = &mut self.refining {
            let leaf = &mut self.leaves[*next];
            *next += 1;
            if !leaf.answer.is_exact() {
                refine(leaf, &asks(question, expr, translator), catalog, open, io).await?;
            }
            return Ok(leaf.answer.clone());
        }
        let answer = match question {
            Question::Unknown => None,
            Question::Bounds(bounds) => {
                Some(catalog.zone_map(&bounds.fields, io).await?.search(bounds, open).await?)
            }
            Question::Predicate(field, predicate) => Some(
                catalog
                    .zone_map(std::slice::from_ref(field), io)
                    .await?
                    .search(predicate, open)
                    .await?,
            ),
        };
        let indexes = answer.iter().map(|_| ZoneMap::KIND).collect();
        let answer = answer.unwrap_or_else(NullableIndexExprResult::unknown);
        self.leaves.push(Leaf { expr: expr.clone(), indexes, answer: answer.clone() });
        Ok(answer)
    }
}

/// Meets the leaf's answer with that of each secondary index that finds it worth a search.
async fn refine(
    leaf: &mut Leaf,
    asks: &[Ask],
    catalog: &Catalog,
    open: &RowAddrMask,
    io: &Io,
) -> Result<()> {
    for index in catalog.secondaries() {
        for ask in asks.iter().filter(|ask| ask.field == index.field) {
            let (lower, upper) = (leaf.answer.lower(), leaf.answer.upper());
            let doubted = open
                & &((upper.true_rows() & !lower.true_rows())
                    | (upper.not_false_rows() & !lower.not_false_rows()));
            if let Some(found) = index.search(catalog, &ask.predicate, &doubted, io).await? {
                let kind = index.kind.name();
                let contradiction = |_| {
                    Error::new(
                        ErrorKind::Damaged,
                        format_args!("the {kind} index contradicts another: run `verify`"),
                    )
                };
                leaf.answer =
                    leaf.answer.meet(&ask.answer(found, catalog)).map_err(contradiction)?;
                leaf.indexes.push(kind);
            }
        }
    }
    Ok(())
}
