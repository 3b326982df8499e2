//! Asks the indexes, and combines their intervals.

use arrow::datatypes::Schema;
use futures::FutureExt;
use futures::future::BoxFuture;
use skipstone_index::Index;
use skipstone_mask::{
    IndexExprResult, NullableIndexExprResult, NullableRowAddrMask, RowAddrMask, Truth,
};
use skipstone_table::{Catalog, Io};

use super::index_expr::{IndexExpr, Question};
use super::translate::Translator;
use super::{ExprRef, Filter, SetTest};
use crate::Result;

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
    pub(crate) index: Option<&'static str>,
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

    pub(crate) async fn search(&self, table: &Schema, catalog: &Catalog, io: &Io) -> Result<Found> {
        let mut search = Search { catalog, io, leaves: Vec::new() };
        let mut interval = IndexExprResult::exact(self.unsearched().interval.upper().clone());
        let mut certain = Vec::new();
        for conjunct in &self.conjuncts {
            let expr = Translator { table, conjunct }.translate(&conjunct.expr);
            let answer = search.answer(&expr, interval.upper().clone()).await?.drop_nulls();
            certain.push(answer.lower().clone());
            interval = interval & answer;
        }
        Ok(Found { interval, certain, leaves: search.leaves })
    }
}

struct Search<'a> {
    catalog: &'a Catalog,
    io: &'a Io,
    leaves: Vec<Leaf>,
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
        let (index, answer) = match question {
            Question::Unknown => (None, NullableIndexExprResult::unknown()),
            Question::Bounds(bounds) => {
                let index = self.catalog.zone_map(&bounds.fields, self.io).await?;
                (Some(index.kind()), index.search_with(bounds, open).await?)
            }
            Question::Predicate(field, predicate) => {
                let index = self.catalog.zone_map(std::slice::from_ref(field), self.io).await?;
                (Some(index.kind()), index.search(predicate, open).await?)
            }
        };
        self.leaves.push(Leaf { expr: expr.clone(), index, answer: answer.clone() });
        Ok(answer)
    }
}
