//! Asks the indexes, and combines their intervals.
//!
//! Zone maps are cheap, so they are asked about everything first. The secondary indexes are then
//! asked only about the rows that are still in doubt. A few keys are the exception: an exact index
//! finds them without a look at each fragment, so there the zone map comes second.

use arrow::datatypes::Schema;
use datafusion::physical_expr::expressions::lit;
use futures::FutureExt;
use futures::future::BoxFuture;
use skipstone_index::Predicate;
use skipstone_index::key::KeySet;
use skipstone_index::secondary::Lookup;
use skipstone_index::zone_map::{IsTrue, ZoneMap, ZoneRule};
use skipstone_mask::{
    IndexExprResult, NullableIndexExprResult, NullableRowAddrMask, RowAddrMask, Truth,
};
use skipstone_table::{FieldPath, Io, Secondary, Snapshot};

use super::index_expr::{IndexExpr, Question};
use super::secondary::{Ask, asks};
use super::translate::Translator;
use super::{ExprRef, Filter, SetTest, TableExpr};
use crate::{Error, ErrorKind, Result};

/// Up to this many keys go to an exact index first, which may spend as much as checking
/// `FIRST_TRY_ROWS` rows would cost.
const FEW_KEYS: usize = 64;
const FIRST_TRY_ROWS: u64 = 1024;

/// What is known of a filter before any data is read.
#[derive(Debug)]
pub(crate) struct SearchOutcome {
    pub(crate) interval: IndexExprResult,
    /// For each conjunct, the rows on which it need not run.
    pub(crate) certain: Vec<RowAddrMask>,
    /// What was asked, each with the number of a conjunct that it came from.
    pub(super) asked: Vec<(usize, IndexExpr)>,
    /// The answers to the questions in those, in order.
    pub(super) leaves: Vec<Leaf>,
}

impl SearchOutcome {
    pub(crate) fn with_interval(self, interval: IndexExprResult) -> Self {
        Self { interval, ..self }
    }
}

/// The answer to one question.
#[derive(Debug)]
pub(super) struct Leaf {
    /// Each kind that answered, with what was known before it did.
    pub(super) steps: Vec<(&'static str, NullableIndexExprResult)>,
    pub(super) answer: NullableIndexExprResult,
}

impl Filter {
    /// What is known without any index.
    pub(crate) fn unsearched(&self) -> SearchOutcome {
        let interval = if self.conjuncts.is_empty() {
            IndexExprResult::exact(RowAddrMask::all_rows())
        } else if self.contradicts_itself() {
            IndexExprResult::exact(RowAddrMask::allow_nothing())
        } else {
            IndexExprResult::unknown()
        };
        let certain = vec![RowAddrMask::allow_nothing(); self.conjuncts.len()];
        SearchOutcome { interval, certain, asked: Vec::new(), leaves: Vec::new() }
    }

    /// DataFusion sees this of a filter that it keeps, and never runs it, so it must not fail here.
    fn contradicts_itself(&self) -> bool {
        let tests = self.conjuncts.iter().filter_map(|one| SetTest::new(&one.expr, &one.schema));
        self.conjuncts.len() > 1 && SetTest::exclude_each_other(tests)
    }

    pub(crate) async fn search(
        &self,
        table: &Schema,
        snapshot: &Snapshot,
        io: &Io,
    ) -> Result<SearchOutcome> {
        let translate = |conjunct| Translator { table, conjunct }.translate(&conjunct.expr);
        let translated = self.conjuncts.iter().map(translate).collect();
        let open = self.unsearched().interval.upper().clone();
        self.search_for(translated, table, snapshot, open, io).await
    }

    /// `translated` stands for the conjuncts. Rows outside `open` are taken not to match.
    async fn search_for(
        &self,
        translated: Vec<IndexExpr>,
        table: &Schema,
        snapshot: &Snapshot,
        open: RowAddrMask,
        io: &Io,
    ) -> Result<SearchOutcome> {
        let translators: Vec<_> =
            self.conjuncts.iter().map(|conjunct| Translator { table, conjunct }).collect();
        let (exprs, homes) = IndexExpr::merge(translated.into_iter(), true);
        let mut firsts = vec![0; exprs.len()];
        homes.iter().enumerate().rev().for_each(|(conjunct, &home)| firsts[home] = conjunct);
        let start = IndexExprResult::exact(open);
        let mut search = Search { snapshot, io, leaves: Vec::new(), refining: None };
        let mut interval = start.clone();
        let mut certain = vec![RowAddrMask::allow_nothing(); exprs.len()];
        for refines in [false, true] {
            if refines && (snapshot.secondaries().is_empty() || interval.is_exact()) {
                break;
            }
            let mut open = interval.upper().clone();
            let mut next_leaf = 0;
            interval = start.clone();
            for (nth, expr) in exprs.iter().enumerate() {
                search.refining = refines.then_some((&translators[firsts[nth]], next_leaf));
                let answer = search.answer(expr, open.clone(), false).await?.drop_nulls();
                next_leaf = search.refining.map_or(0, |(_, next)| next);
                certain[nth] = answer.lower().clone();
                interval = interval & answer;
                open = if refines { open & interval.upper() } else { interval.upper().clone() };
            }
        }
        Ok(SearchOutcome {
            interval,
            certain: homes.iter().map(|&home| certain[home].clone()).collect(),
            asked: firsts.into_iter().zip(exprs).collect(),
            leaves: search.leaves,
        })
    }
}

/// Those of the `open` rows in which each field may have one of its keys.
pub(crate) async fn search_keys(
    questions: Vec<(FieldPath, KeySet)>,
    table: &Schema,
    snapshot: &Snapshot,
    open: RowAddrMask,
    io: &Io,
) -> Result<RowAddrMask> {
    // The question has all that an index needs, so no expression stands behind it.
    let unspelled =
        TableExpr { columns: Vec::new(), schema: Schema::empty().into(), expr: lit(true) };
    let filter = Filter { conjuncts: vec![unspelled.clone(); questions.len()] };
    let leaf = |(field, keys)| {
        IndexExpr::Leaf(Question::Predicate(field, Predicate::In(keys)), unspelled.expr.clone())
    };
    let translated = questions.into_iter().map(leaf).collect();
    let found = filter.search_for(translated, table, snapshot, open, io).await?;
    Ok(found.interval.upper().clone())
}

struct Search<'a> {
    snapshot: &'a Snapshot,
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
    /// Unless it `needs_nulls`, the answer may give FALSE in place of NULL.
    fn answer<'a>(
        &'a mut self,
        expr: &'a IndexExpr,
        mut open: RowAddrMask,
        needs_nulls: bool,
    ) -> BoxFuture<'a, Result<NullableIndexExprResult>> {
        async move {
            Ok(match expr {
                IndexExpr::Constant(truth) => constant(*truth),
                IndexExpr::Leaf(question, expr) => {
                    self.ask(question, expr, &open, needs_nulls).await?
                }
                IndexExpr::Not(inner) => !self.answer(inner, open, true).await?,
                IndexExpr::IsNull(inner) => self.answer(inner, open, true).await?.is_null(),
                IndexExpr::IsTrue(inner) => self.answer(inner, open, false).await?.is_true(),
                IndexExpr::And(operands) => {
                    let mut all = constant(Truth::True);
                    for operand in operands {
                        all = all & self.answer(operand, open.clone(), needs_nulls).await?;
                        open = &open & all.upper().not_false_rows();
                    }
                    all
                }
                IndexExpr::Or(operands) => {
                    let mut any = constant(Truth::False);
                    for operand in operands {
                        any = any | self.answer(operand, open.clone(), needs_nulls).await?;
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
        needs_nulls: bool,
    ) -> Result<NullableIndexExprResult> {
        let asker = Asker { snapshot: self.snapshot, io: self.io, open, needs_nulls };
        let finder = asker.finder(question);
        let Some((translator, next)) = &mut self.refining else {
            let answer = NullableIndexExprResult::unknown();
            let mut leaf = Leaf { steps: Vec::new(), answer };
            if finder.is_none() {
                asker.zone_maps(&mut leaf, question).await?;
            }
            return Ok(self.leaves.push_mut(leaf).answer.clone());
        };
        let leaf = &mut self.leaves[*next];
        *next += 1;
        if leaf.answer.is_exact() || open.is_nothing() {
            return Ok(leaf.answer.clone());
        }
        let asks = asks(question, expr, translator);
        if let Some((index, ask)) = finder.zip(asks.first()) {
            asker.secondary(leaf, index, ask, FIRST_TRY_ROWS).await?;
            if !asker.doubted(leaf).is_nothing() {
                asker.zone_maps(leaf, question).await?;
            }
        }
        for index in self.snapshot.secondaries() {
            for ask in asks.iter().filter(|ask| ask.field == index.field) {
                asker.secondary(leaf, index, ask, u64::MAX).await?;
            }
        }
        Ok(leaf.answer.clone())
    }
}

/// Meets a leaf's answer with those of indexes.
struct Asker<'a> {
    snapshot: &'a Snapshot,
    io: &'a Io,
    open: &'a RowAddrMask,
    needs_nulls: bool,
}

impl<'a> Asker<'a> {
    /// The index to ask before the zone map, if the question is for a few keys.
    fn finder(&self, question: &Question) -> Option<&'a Secondary> {
        let Question::Predicate(field, Predicate::In(keys)) = question else { return None };
        let mut indexes = self.snapshot.secondaries().iter();
        let index = indexes.find(|index| index.field == *field && index.kind.finds_keys())?;
        keys.points(FEW_KEYS).map(|_| index)
    }

    fn doubted(&self, leaf: &Leaf) -> RowAddrMask {
        let lower = leaf.answer.lower();
        let upper = leaf.answer.upper();
        let unsure = upper.true_rows() & !lower.true_rows();
        if self.needs_nulls {
            self.open & &(unsure | (upper.not_false_rows() & !lower.not_false_rows()))
        } else {
            self.open & &unsure
        }
    }

    async fn zone_maps(&self, leaf: &mut Leaf, question: &Question) -> Result<()> {
        let (fields, rule): (&[_], &dyn ZoneRule) = match question {
            Question::Unknown => return Ok(()),
            Question::Bounds(bounds) => (&bounds.fields, bounds),
            Question::Predicate(field, predicate) => (std::slice::from_ref(field), predicate),
        };
        let rule = if self.needs_nulls { rule } else { &IsTrue(rule) };
        let zones = self.snapshot.zone_map(fields, self.io).await?;
        leaf.meet(ZoneMap::KIND, zones.search(rule, &self.doubted(leaf)).await?)
    }

    /// The index may find that a search is not worth its cost.
    async fn secondary(
        &self,
        leaf: &mut Leaf,
        index: &Secondary,
        ask: &Ask,
        worth: u64,
    ) -> Result<()> {
        let needs_nulls = self.needs_nulls || ask.negated;
        let lookup = Lookup { predicate: &ask.predicate, needs_nulls, worth };
        let doubted = self.doubted(leaf);
        if !doubted.is_nothing()
            && let Some(found) = index.search(self.snapshot, lookup, &doubted, self.io).await?
        {
            let found = ask.answer(found, self.snapshot);
            leaf.meet(index.kind.name(), if self.needs_nulls { found } else { found.is_true() })?;
        }
        Ok(())
    }
}

impl Leaf {
    fn meet(&mut self, kind: &'static str, found: NullableIndexExprResult) -> Result<()> {
        let contradiction = |_| {
            let message = format!("the {kind} index contradicts another: run `verify`");
            Error::new(ErrorKind::Damaged, message)
        };
        let met = if self.steps.is_empty() {
            found
        } else {
            self.answer.meet(&found).map_err(contradiction)?
        };
        self.steps.push((kind, std::mem::replace(&mut self.answer, met)));
        Ok(())
    }
}
