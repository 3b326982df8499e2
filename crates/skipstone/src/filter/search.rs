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
use skipstone_index::key::{Key, KeySet};
use skipstone_index::secondary::{Conjunction, Lookup, Plan};
use skipstone_index::zone_map::{IsTrue, ZoneMap};
use skipstone_mask::{
    IndexExprResult, NullableIndexExprResult, NullableRowAddrMask, RowAddrMask, Truth,
};
use skipstone_table::{FieldPath, Io, Runs, Secondary, Snapshot};

use super::ask::Ask;
use super::index_expr::{IndexExpr, Leaf, Subject};
use super::together::group;
use super::translate::Translator;
use super::{Filter, SetTest, TableExpr};
use crate::{Error, ErrorKind, Result};

/// Up to this many keys go to an exact index first, which may spend as much as checking
/// `FIRST_TRY_ROWS` rows would cost.
const FEW_KEYS: usize = 64;
const FIRST_TRY_ROWS: u64 = 1024;

/// The range of fewer keys than this often misses one by chance, though they are in no order.
const TELLING_ROWS: u64 = 512;

/// What is known of a filter before any data is read.
#[derive(Debug)]
pub(crate) struct SearchOutcome {
    pub(crate) interval: IndexExprResult,
    /// For each conjunct, the rows on which it need not run.
    pub(crate) certain: Vec<RowAddrMask>,
    /// What was asked.
    pub(super) asked: Vec<IndexExpr>,
    /// The answers to the leaves of those, in order.
    pub(super) answers: Vec<Answer>,
    /// The place of the index that was spared, since it is read in its order.
    pub(super) walked: Option<usize>,
}

impl SearchOutcome {
    pub(crate) fn with_interval(self, interval: IndexExprResult) -> Self {
        Self { interval, ..self }
    }
}

/// What is known of one leaf.
#[derive(Debug)]
pub(super) struct Answer {
    /// Each kind that answered, with what was known before it did.
    pub(super) steps: Vec<(&'static str, NullableIndexExprResult)>,
    pub(super) known: NullableIndexExprResult,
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
        SearchOutcome { interval, certain, asked: Vec::new(), answers: Vec::new(), walked: None }
    }

    /// DataFusion sees this of a filter that it keeps, and never runs it, so it must not fail here.
    fn contradicts_itself(&self) -> bool {
        let tests = self.conjuncts.iter().filter_map(|one| SetTest::new(&one.expr, &one.schema));
        self.conjuncts.len() > 1 && SetTest::exclude_each_other(tests)
    }

    pub(super) fn translated<'a>(
        &'a self,
        table: &'a Schema,
        indexes: &'a [Secondary],
    ) -> impl Iterator<Item = IndexExpr> {
        let translate =
            move |conjunct| Translator { table, indexes, conjunct }.translate(&conjunct.expr);
        self.conjuncts.iter().map(translate)
    }

    /// The index at `walked` will be read in its order, so it is asked here only for a few rows.
    pub(crate) async fn search(
        &self,
        table: &Schema,
        snapshot: &Snapshot,
        walked: Option<usize>,
        io: &Io,
    ) -> Result<SearchOutcome> {
        let indexes = snapshot.secondaries();
        let (exprs, mut homes) = IndexExpr::merge(self.translated(table, indexes), true);
        let exprs = group(exprs, &mut homes, indexes, table);
        let open = self.unsearched().interval.upper().clone();
        let search = Search { table, snapshot, walked, io, answers: Vec::new(), refining: None };
        let found = search.all(exprs, open).await?;
        let certain = homes.iter().map(|&home| found.certain[home].clone()).collect();
        Ok(SearchOutcome { certain, ..found })
    }
}

/// What the rows of a scan must have to find a match in a join.
pub(crate) enum WantedKeys {
    Field(FieldPath, KeySet),
    /// For the first keys of the secondary index at this place.
    Tuples(usize, Vec<Vec<Key>>),
}

/// Those of the `open` rows that may have all that is `wanted`.
pub(crate) async fn search_keys(
    wanted: Vec<WantedKeys>,
    table: &Schema,
    snapshot: &Snapshot,
    open: RowAddrMask,
    io: &Io,
) -> Result<RowAddrMask> {
    let leaf = |wanted| {
        let subject = match wanted {
            WantedKeys::Field(field, keys) => Subject::Field(field, Predicate::In(keys)),
            WantedKeys::Tuples(index, tuples) => Subject::Keys(index, Conjunction::Tuples(tuples)),
        };
        // The subject has all that an index needs, so no expression stands behind it.
        let expr =
            TableExpr { columns: Vec::new(), schema: Schema::empty().into(), expr: lit(true) };
        IndexExpr::Leaf(Leaf { subject, expr })
    };
    let search = Search { table, snapshot, walked: None, io, answers: Vec::new(), refining: None };
    let found = search.all(wanted.into_iter().map(leaf).collect(), open).await?;
    Ok(found.interval.upper().clone())
}

struct Search<'a> {
    table: &'a Schema,
    snapshot: &'a Snapshot,
    walked: Option<usize>,
    io: &'a Io,
    answers: Vec<Answer>,
    /// In the second pass, which of `answers` comes next.
    refining: Option<usize>,
}

fn constant(truth: Truth) -> NullableIndexExprResult {
    NullableIndexExprResult::exact(match truth {
        Truth::False => NullableRowAddrMask::allow_nothing(),
        Truth::Null => NullableRowAddrMask::all_null(),
        Truth::True => NullableRowAddrMask::all_rows(),
    })
}

impl<'s> Search<'s> {
    /// The AND of `exprs`. Rows outside `open` are taken not to match.
    async fn all(mut self, exprs: Vec<IndexExpr>, open: RowAddrMask) -> Result<SearchOutcome> {
        let start = IndexExprResult::exact(open);
        let mut interval = start.clone();
        let mut certain = vec![RowAddrMask::allow_nothing(); exprs.len()];
        for refines in [false, true] {
            if refines && (self.snapshot.secondaries().is_empty() || interval.is_exact()) {
                break;
            }
            let mut open = interval.upper().clone();
            interval = start.clone();
            self.refining = refines.then_some(0);
            for (nth, expr) in exprs.iter().enumerate() {
                let answer = self.answer(expr, open.clone(), false).await?.drop_nulls();
                certain[nth] = answer.lower().clone();
                interval = interval & answer;
                open = if refines { open & interval.upper() } else { interval.upper().clone() };
            }
        }
        Ok(SearchOutcome {
            interval,
            certain,
            asked: exprs,
            answers: self.answers,
            walked: self.walked,
        })
    }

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
                IndexExpr::Leaf(leaf) => {
                    let nth = self.ask(leaf, &open, needs_nulls).await?;
                    self.answers[nth].known.clone()
                }
                IndexExpr::Together(leaf, operands) => {
                    self.together(leaf, operands, open, needs_nulls).await?
                }
                IndexExpr::Not(inner) => !self.answer(inner, open, true).await?,
                IndexExpr::IsNull(inner) => self.answer(inner, open, true).await?.is_null(),
                IndexExpr::IsTrue(inner) => self.answer(inner, open, false).await?.is_true(),
                IndexExpr::And(operands) => self.and(operands, open, needs_nulls).await?,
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

    async fn and(
        &mut self,
        operands: &[IndexExpr],
        mut open: RowAddrMask,
        needs_nulls: bool,
    ) -> Result<NullableIndexExprResult> {
        let mut all = constant(Truth::True);
        for operand in operands {
            all = all & self.answer(operand, open.clone(), needs_nulls).await?;
            open = &open & all.upper().not_false_rows();
        }
        Ok(all)
    }

    /// The `leaf` starts from what zone maps know of its `operands`. Those are then asked only about
    /// the rows that it leaves in doubt.
    async fn together(
        &mut self,
        leaf: &Leaf,
        operands: &[IndexExpr],
        open: RowAddrMask,
        needs_nulls: bool,
    ) -> Result<NullableIndexExprResult> {
        let nth = self.ask(leaf, &open, needs_nulls).await?;
        let doubted = self.asker(&open, needs_nulls).doubted(&self.answers[nth]);
        let apart = self.and(operands, doubted, needs_nulls).await?;
        let answer = &mut self.answers[nth];
        if self.refining.is_some() {
            return answer.known.meet(&apart).map_err(|_| contradiction("one"));
        }
        answer.meet(ZoneMap::KIND, apart)?;
        Ok(answer.known.clone())
    }

    fn asker<'a>(&self, open: &'a RowAddrMask, needs_nulls: bool) -> Asker<'a>
    where
        's: 'a,
    {
        Asker { snapshot: self.snapshot, io: self.io, open, needs_nulls }
    }

    /// Gives the place of the leaf's answer.
    async fn ask(&mut self, leaf: &Leaf, open: &RowAddrMask, needs_nulls: bool) -> Result<usize> {
        let asker = self.asker(open, needs_nulls);
        let finder = asker.finder(&leaf.subject);
        let Some(nth) = self.refining else {
            let mut answer =
                Answer { steps: Vec::new(), known: NullableIndexExprResult::unknown() };
            if finder.is_none() {
                asker.zone_maps(&mut answer, &leaf.subject).await?;
            }
            self.answers.push(answer);
            return Ok(self.answers.len() - 1);
        };
        self.refining = Some(nth + 1);
        let answer = &mut self.answers[nth];
        if answer.known.is_exact() || open.is_nothing() {
            return Ok(nth);
        }
        let indexes = self.snapshot.secondaries();
        let plan = |place: usize| leaf.plan(place, &indexes[place].definition, self.table);
        if let Some(place) = finder {
            if let Some(ask) = plan(place) {
                asker.secondary(answer, &indexes[place], &ask, FIRST_TRY_ROWS).await?;
            }
            if !asker.doubted(answer).is_nothing() {
                asker.zone_maps(answer, &leaf.subject).await?;
            }
        }
        let mut is_open = !asker.doubted(answer).is_nothing();
        for (place, index) in indexes.iter().enumerate() {
            if is_open && let Some(ask) = plan(place) {
                let worth = if self.walked == Some(place) { FIRST_TRY_ROWS } else { u64::MAX };
                asker.secondary(answer, index, &ask, worth).await?;
                is_open = !asker.doubted(answer).is_nothing();
            }
        }
        Ok(nth)
    }
}

/// Meets a leaf's answer with those of indexes.
struct Asker<'a> {
    snapshot: &'a Snapshot,
    io: &'a Io,
    open: &'a RowAddrMask,
    needs_nulls: bool,
}

impl Asker<'_> {
    /// The place of the index to ask before the zone map, if a few keys are wanted.
    fn finder(&self, subject: &Subject) -> Option<usize> {
        let Subject::Field(field, test @ Predicate::In(keys)) = subject else { return None };
        let finds = |Secondary { definition, .. }: &Secondary| {
            matches!(&definition.keys[..], [key] if key.field() == Some(field))
                && definition.index.finds_keys()
        };
        let place = self.snapshot.secondaries().iter().position(finds)?;
        keys.points(FEW_KEYS)?;
        // Where segments differ in their keys, the zone map spares opening most of them.
        let index = &self.snapshot.secondaries()[place];
        let rows = index.segment_rows();
        let rules_some_out = |ranges: &Runs| {
            let verdicts = ranges.judge(std::slice::from_ref(field), test);
            let mut segments = verdicts.iter().zip(rows);
            segments.any(|(verdict, &rows)| verdict.upper < Truth::True && rows >= TELLING_ROWS)
        };
        let is_clustered = rows.len() > 1 && index.with_key_ranges(self.snapshot, rules_some_out);
        (!is_clustered).then_some(place)
    }

    fn doubted(&self, answer: &Answer) -> RowAddrMask {
        let lower = answer.known.lower();
        let upper = answer.known.upper();
        let unsure = upper.true_rows() & !lower.true_rows();
        if self.needs_nulls {
            self.open & &(unsure | (upper.not_false_rows() & !lower.not_false_rows()))
        } else {
            self.open & &unsure
        }
    }

    async fn zone_maps(&self, answer: &mut Answer, subject: &Subject) -> Result<()> {
        let Some((fields, rule)) = subject.zone_rule() else { return Ok(()) };
        let rule = if self.needs_nulls { rule } else { &IsTrue(rule) };
        let zones = self.snapshot.zone_map(fields, self.io).await?;
        answer.meet(ZoneMap::KIND, zones.search(rule, &self.doubted(answer)).await?)
    }

    /// The index may find that a search is not worth its cost.
    async fn secondary(
        &self,
        answer: &mut Answer,
        index: &Secondary,
        ask: &Ask<Plan>,
        worth: u64,
    ) -> Result<()> {
        let lookup = Lookup { needs_nulls: self.needs_nulls || ask.negated, worth };
        let doubted = self.doubted(answer);
        if let Some(found) =
            index.search(self.snapshot, &ask.what, lookup, &doubted, self.io).await?
        {
            let found = ask.answer(found, self.snapshot);
            let kind = index.definition.kind.name();
            answer.meet(kind, if self.needs_nulls { found } else { found.is_true() })?;
        }
        Ok(())
    }
}

fn contradiction(index: &str) -> Error {
    Error::new(ErrorKind::Damaged, format!("{index} index contradicts another: run `verify`"))
}

impl Answer {
    fn meet(&mut self, kind: &'static str, found: NullableIndexExprResult) -> Result<()> {
        let met = if self.steps.is_empty() {
            found
        } else {
            self.known.meet(&found).map_err(|_| contradiction(&format!("the {kind}")))?
        };
        self.steps.push((kind, std::mem::replace(&mut self.known, met)));
        Ok(())
    }
}
