//! What a part of a filter can ask of a secondary index. Which of it is answered, the index says.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Schema};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, IsNotNullExpr, IsNullExpr};
use skipstone_index::Predicate;
use skipstone_index::key::KeySet;
use skipstone_index::secondary::{Function, Plan, Question, Term};
use skipstone_mask::{NullableIndexExprResult, NullableRowAddrMask, RowAddrMask, Truth};
use skipstone_table::{Definition, IndexKey, Snapshot};

use super::index_expr::{Leaf, Subject};
use super::{ExprRef, SetTest, TableExpr};
use crate::Result;
use crate::expr::{IndexedExpr, Operand};

/// Past this, looking for the values on which a test fails costs more than checking their rows.
const MOST_HALVINGS: usize = 256;

/// A question or a plan for it, and how its answer bears on a leaf.
pub(super) struct Ask<T> {
    pub(super) what: T,
    /// Whether it is enough to match, or only needed.
    is_sufficient: bool,
    /// Whether NOT applies to all of the above.
    pub(super) negated: bool,
}

impl<T> Ask<T> {
    fn exactly(what: T) -> Self {
        Self { what, is_sufficient: true, negated: false }
    }

    /// What an index's answer tells of the leaf.
    pub(super) fn answer(
        &self,
        mut found: NullableIndexExprResult,
        snapshot: &Snapshot,
    ) -> NullableIndexExprResult {
        if !self.is_sufficient {
            // Only rows that are NULL at both ends are known to be so.
            let nulls = found.lower().null_rows() & found.upper().null_rows();
            let least = NullableRowAddrMask::new(RowAddrMask::allow_nothing(), nulls);
            found = found & NullableIndexExprResult::at_least(least);
        }
        if !self.negated {
            return found;
        }
        // Indexes give FALSE where the table has no row, and must agree there too.
        let whole = snapshot.fragments().iter().map(|one| (one.id(), (0..one.rows()).into()));
        !found & NullableIndexExprResult::exact(RowAddrMask::allow(whole.collect()).into())
    }
}

/// What `expr` tests and how, if it only compares one operand with values.
pub(super) fn value_test<'a>(
    expr: &'a ExprRef,
    schema: &Schema,
) -> Option<(&'a ExprRef, Predicate)> {
    if let Some(test) = expr.downcast_ref::<IsNullExpr>() {
        return Some((test.arg(), Predicate::IsNull));
    }
    if let Some(test) = expr.downcast_ref::<IsNotNullExpr>() {
        return Some((test.arg(), Predicate::IsNotNull));
    }
    if let Some(both) = expr.downcast_ref::<BinaryExpr>().filter(|it| *it.op() == Operator::And) {
        let [left, right] = [both.left(), both.right()].map(|side| value_test(side, schema));
        let ((operand, Predicate::In(ours)), (other, Predicate::In(theirs))) = left.zip(right)?
        else {
            return None;
        };
        return (operand == other).then(|| (operand, Predicate::In(ours.intersect(&theirs))));
    }
    let test = SetTest::new(expr, schema).filter(|test| test.is_sufficient && !test.has_null)?;
    Some((test.operand, Predicate::In(if test.negated { !test.keys } else { test.keys })))
}

impl Leaf {
    /// The ways to put it to an index on `key`, the most telling first.
    pub(super) fn questions(&self, key: &Operand, table: &Schema) -> Vec<Ask<Question>> {
        match &self.subject {
            Subject::Field(field, predicate) if key.field().as_ref() == Some(field) => {
                return vec![Ask::exactly(Question::on_key(predicate.clone()))];
            }
            Subject::Field(..) | Subject::Keys(..) => return Vec::new(),
            Subject::Expr(_) => {}
        }
        let TableExpr { expr, schema, .. } = &self.expr;
        let whole = Operand::new(expr, &self.expr, table);
        let function = key.substituted_in(&whole).map(|it| Arc::new(it) as Arc<dyn Function>);
        let term = |part| key.term(&Operand::new(part, &self.expr, table));
        let exactly = |term, predicate| {
            Ask::exactly(Question { term, predicate, function: function.clone() })
        };
        let mut asks = Vec::new();
        if let Some((operand, predicate)) = value_test(expr, schema) {
            asks.extend(term(operand).map(|term| exactly(term, predicate)));
        }
        if let Some(mut term) = key.term(&whole) {
            let mut is_wanted = true;
            if let Term::Call(call) = &mut term
                && let Some(name) = call.name.strip_prefix("not ")
            {
                call.name = name.into();
                is_wanted = false;
            }
            asks.push(exactly(term, Predicate::is(is_wanted)));
        }
        // A LIKE with more than a prefix. One that starts with a wildcard rules out no key.
        if let Some(SetTest { operand, keys, is_sufficient: false, negated, .. }) =
            SetTest::new(expr, schema)
            && keys != KeySet::with_prefix(b"")
            && let Some(term) = term(operand)
        {
            let what = Question { term, predicate: Predicate::In(keys), function: None };
            asks.push(Ask { what, is_sufficient: false, negated });
        }
        asks
    }

    /// As [`Self::questions`], for a key that an index has.
    pub(super) fn questions_on(&self, key: &IndexKey, table: &Schema) -> Vec<Ask<Question>> {
        let predicate = match (&self.subject, IndexedExpr::of(key)) {
            (Subject::Field(field, _), _) if key.fields != [field.clone()] => None,
            (Subject::Field(_, predicate), None) => Some(predicate.clone()),
            (Subject::Field(_, Predicate::In(keys)), Some(expression)) => expression.image(keys),
            _ if key.fields.iter().any(|field| self.expr.columns.contains(&field.column)) => {
                return self.questions(&Operand::of_key(key, table), table);
            }
            _ => None,
        };
        Vec::from_iter(predicate.map(Question::on_key).map(Ask::exactly))
    }

    /// The test of `key` itself that it is.
    pub(super) fn test_of(&self, key: &IndexKey, table: &Schema) -> Option<Predicate> {
        let is_it = |ask: &Ask<Question>| ask.is_sufficient && matches!(ask.what.term, Term::Key);
        Some(self.questions_on(key, table).into_iter().find(is_it)?.what.predicate)
    }

    /// How the index at `place` answers it, if it does.
    pub(super) fn plan(
        &self,
        place: usize,
        index: &Definition,
        table: &Schema,
    ) -> Option<Ask<Plan>> {
        if let Subject::Keys(of, tests) = &self.subject {
            return (*of == place).then(|| Plan::together(&*index.index, tests))?.map(Ask::exactly);
        }
        let plan = |Ask { what, is_sufficient, negated }| {
            Some(Ask { what: Plan::new(&*index.index, &what)?, is_sufficient, negated })
        };
        self.questions_on(&index.keys[0], table).into_iter().find_map(plan)
    }
}

impl Function for TableExpr {
    fn run(&self, values: ArrayRef) -> Vec<Option<Truth>> {
        let rows = values.len();
        let truths = || -> Result<_> {
            let batch = self.batch(vec![cast(&values, self.schema.field(0).data_type())?], rows)?;
            let found = self.evaluate_each(&batch, &DataType::Boolean, MOST_HALVINGS)?;
            let truth = |(row, truth): (usize, Option<bool>)| {
                let has_failed = found.failed.as_ref().is_some_and(|failed| failed.value(row));
                (!has_failed).then(|| truth.map_or(Truth::Null, Truth::from))
            };
            Ok(found.values.as_boolean().iter().enumerate().map(truth).collect())
        };
        truths().unwrap_or_else(|_| vec![None; rows])
    }
}
