//! From a conjunct to an index expression.

use arrow::datatypes::{DataType, Schema};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, IsNotNullExpr, IsNullExpr, NotExpr};
use skipstone_index::Predicate;
use skipstone_mask::Truth;
use skipstone_table::{FieldPath, Secondary};

use super::index_expr::{IndexExpr, Leaf, Subject};
use super::together::group;
use super::{ExprRef, SetTest, TableExpr, literal, plain};
use crate::bounds::ExprBounds;

pub(super) struct Translator<'a> {
    pub(super) table: &'a Schema,
    pub(super) indexes: &'a [Secondary],
    pub(super) conjunct: &'a TableExpr,
}

impl Translator<'_> {
    pub(super) fn translate(&self, expr: &ExprRef) -> IndexExpr {
        self.recognise(expr).unwrap_or_else(|| self.through_bounds(expr))
    }

    /// Logic, and predicates on a bare field.
    fn recognise(&self, expr: &ExprRef) -> Option<IndexExpr> {
        if let Some(value) = literal(expr) {
            return truth(value).map(IndexExpr::Constant);
        }
        if let Some(not) = expr.downcast_ref::<NotExpr>() {
            return Some(!self.translate(not.arg()));
        }
        if let Some(test) = expr.downcast_ref::<IsNullExpr>() {
            return self.null_test(expr, test.arg(), true);
        }
        if let Some(test) = expr.downcast_ref::<IsNotNullExpr>() {
            return self.null_test(expr, test.arg(), false);
        }
        let schema = &self.conjunct.schema;
        match expr.downcast_ref::<BinaryExpr>().map(|binary| (binary, binary.op())) {
            Some((_, Operator::And)) => Some(self.chain(expr, Operator::And)),
            Some((_, Operator::Or)) => Some(self.chain(expr, Operator::Or)),
            Some((binary, Operator::IsNotDistinctFrom)) => self.same_as(expr, binary),
            Some((binary, Operator::IsDistinctFrom)) => Some(!self.same_as(expr, binary)?),
            _ => {
                let bare_boolean = || SetTest::compare(expr, Operator::Eq, &true.into(), schema);
                self.in_set(expr, SetTest::new(expr, schema).or_else(bare_boolean)?)
            }
        }
    }

    fn through_bounds(&self, expr: &ExprRef) -> IndexExpr {
        let is_truth =
            expr.data_type(&self.conjunct.schema).is_ok_and(|of| *plain(&of) == DataType::Boolean);
        let bounds = is_truth.then(|| ExprBounds::new(expr, self.conjunct, self.table)).flatten();
        self.leaf(expr, Subject::Expr(bounds))
    }

    fn leaf(&self, expr: &ExprRef, subject: Subject) -> IndexExpr {
        let expr = TableExpr { expr: expr.clone(), ..self.conjunct.clone() };
        IndexExpr::Leaf(Leaf { subject, expr })
    }

    fn chain(&self, chain: &ExprRef, op: Operator) -> IndexExpr {
        let operands =
            crate::expr::chain_operands(chain, op).into_iter().map(|one| self.translate(one));
        let (mut operands, _) = IndexExpr::merge(operands, op == Operator::And);
        match op {
            _ if operands.len() == 1 => operands.remove(0),
            Operator::And => IndexExpr::And(group(operands, &mut [], self.indexes, self.table)),
            _ => IndexExpr::Or(operands),
        }
    }

    fn in_set(&self, expr: &ExprRef, test: SetTest) -> Option<IndexExpr> {
        let field = self.field(test.operand).filter(|_| test.is_sufficient)?;
        let found = self.leaf(
            expr,
            Subject::Field(field, Predicate::In(if test.negated { !test.keys } else { test.keys })),
        );
        Some(match (test.has_null, test.negated) {
            (false, _) => found,
            (true, false) => IndexExpr::Or(vec![found, IndexExpr::Constant(Truth::Null)]),
            (true, true) => IndexExpr::And(vec![found, IndexExpr::Constant(Truth::Null)]),
        })
    }

    /// `IS NOT DISTINCT FROM` a literal, which is also how `IS TRUE` and its kin arrive.
    fn same_as(&self, expr: &ExprRef, binary: &BinaryExpr) -> Option<IndexExpr> {
        let (operand, value) = match literal(binary.right()) {
            Some(value) => (binary.left(), value),
            None => (binary.right(), literal(binary.left())?),
        };
        let equal = match truth(value) {
            _ if value.is_null() => return self.null_test(expr, operand, true),
            Some(Truth::True) if self.is_boolean(operand) => self.translate(operand),
            Some(Truth::False) if self.is_boolean(operand) => !self.translate(operand),
            _ => self.in_set(
                expr,
                SetTest::compare(operand, Operator::Eq, value, &self.conjunct.schema)?,
            )?,
        };
        Some(IndexExpr::IsTrue(Box::new(equal)))
    }

    fn null_test(&self, expr: &ExprRef, operand: &ExprRef, wants_null: bool) -> Option<IndexExpr> {
        if let Some(field) = self.field(operand) {
            let test = if wants_null { Predicate::IsNull } else { Predicate::IsNotNull };
            return Some(self.leaf(expr, Subject::Field(field, test)));
        }
        let is_null = self
            .is_boolean(operand)
            .then(|| IndexExpr::IsNull(Box::new(self.translate(operand))))?;
        Some(if wants_null { is_null } else { !is_null })
    }

    fn field(&self, expr: &ExprRef) -> Option<FieldPath> {
        self.conjunct.field(expr, self.table)
    }

    fn is_boolean(&self, expr: &ExprRef) -> bool {
        expr.data_type(&self.conjunct.schema).is_ok_and(|of| of == DataType::Boolean)
    }
}

fn truth(value: &ScalarValue) -> Option<Truth> {
    match value {
        ScalarValue::Boolean(Some(true)) => Some(Truth::True),
        ScalarValue::Boolean(Some(false)) => Some(Truth::False),
        ScalarValue::Boolean(None) | ScalarValue::Null => Some(Truth::Null),
        _ => None,
    }
}
