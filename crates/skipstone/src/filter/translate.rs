//! From a conjunct to an index expression. Whatever is not recognised is unknown.

use arrow::datatypes::{DataType, Schema};
use datafusion::common::ScalarValue;
use datafusion::functions::core::getfield::GetFieldFunc;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::{
    BinaryExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, Literal, NotExpr,
};
use skipstone_index::Predicate;
use skipstone_index::key::{Comparison, Key, KeySet, KeyType, Keys};
use skipstone_mask::Truth;
use skipstone_table::FieldPath;

use super::index_expr::{IndexExpr, Question};
use super::{Conjunct, ExprRef};

pub(super) struct Translator<'a> {
    pub(super) table: &'a Schema,
    pub(super) conjunct: &'a Conjunct,
}

impl Translator<'_> {
    pub(super) fn translate(&self, expr: &ExprRef) -> IndexExpr {
        self.recognise(expr)
            .unwrap_or_else(|| IndexExpr::Leaf(Question::Unknown, expr.clone()))
    }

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
        if let Some(list) = expr.downcast_ref::<InListExpr>() {
            return self.in_list(expr, list);
        }
        match expr.downcast_ref::<BinaryExpr>() {
            Some(binary) => self.binary(expr, binary),
            None => self.compare(expr, expr, Comparison::Equal, &true.into()),
        }
    }

    fn binary(&self, expr: &ExprRef, binary: &BinaryExpr) -> Option<IndexExpr> {
        let (operand, op, value) = match (
            *binary.op(),
            literal(binary.left()),
            literal(binary.right()),
        ) {
            (Operator::And, ..) => return Some(IndexExpr::And(self.operands(expr, Operator::And))),
            (Operator::Or, ..) => return Some(IndexExpr::Or(self.operands(expr, Operator::Or))),
            (op, _, Some(value)) => (binary.left(), op, value),
            (op, Some(value), _) => (binary.right(), op.swap()?, value),
            _ => return None,
        };
        let comparison = match op {
            Operator::Eq => Comparison::Equal,
            Operator::NotEq => Comparison::NotEqual,
            Operator::Lt => Comparison::Less,
            Operator::LtEq => Comparison::LessOrEqual,
            Operator::Gt => Comparison::Greater,
            Operator::GtEq => Comparison::GreaterOrEqual,
            Operator::IsNotDistinctFrom => return self.same_as(expr, operand, value),
            Operator::IsDistinctFrom => return Some(!self.same_as(expr, operand, value)?),
            _ => return None,
        };
        self.compare(expr, operand, comparison, value)
    }

    /// The operands of a chain of `op`, in order. A long chain is deep, so this does not recurse.
    fn operands(&self, chain: &ExprRef, op: Operator) -> Vec<IndexExpr> {
        let (mut operands, mut pending) = (Vec::new(), vec![chain]);
        while let Some(expr) = pending.pop() {
            match expr
                .downcast_ref::<BinaryExpr>()
                .filter(|binary| *binary.op() == op)
            {
                Some(binary) => pending.extend([binary.right(), binary.left()]),
                None => operands.push(self.translate(expr)),
            }
        }
        operands
    }

    fn compare(
        &self,
        expr: &ExprRef,
        operand: &ExprRef,
        comparison: Comparison,
        value: &ScalarValue,
    ) -> Option<IndexExpr> {
        let (field, data_type) = self.ordered_field(operand)?;
        let Some(key) = key(value, data_type)? else {
            return Some(IndexExpr::Constant(Truth::Null));
        };
        let keys = KeySet::compare(KeyType::of(data_type), comparison, &key);
        Some(ask(expr, field, Predicate::In(keys)))
    }

    /// `operand IS NOT DISTINCT FROM value`, which is also how `IS TRUE` and its kin arrive.
    fn same_as(&self, expr: &ExprRef, operand: &ExprRef, value: &ScalarValue) -> Option<IndexExpr> {
        let equal = match truth(value) {
            _ if value.is_null() => return self.null_test(expr, operand, true),
            Some(Truth::True) if self.is_boolean(operand) => self.translate(operand),
            Some(Truth::False) if self.is_boolean(operand) => !self.translate(operand),
            _ => self.compare(expr, operand, Comparison::Equal, value)?,
        };
        Some(IndexExpr::IsTrue(Box::new(equal)))
    }

    fn null_test(&self, expr: &ExprRef, operand: &ExprRef, wants_null: bool) -> Option<IndexExpr> {
        if let Some(field) = self.field(operand) {
            return Some(ask(
                expr,
                field,
                if wants_null {
                    Predicate::IsNull
                } else {
                    Predicate::IsNotNull
                },
            ));
        }
        let is_null = self
            .is_boolean(operand)
            .then(|| IndexExpr::IsNull(Box::new(self.translate(operand))))?;
        Some(if wants_null { is_null } else { !is_null })
    }

    fn in_list(&self, expr: &ExprRef, list: &InListExpr) -> Option<IndexExpr> {
        let (field, data_type) = self
            .ordered_field(list.expr())
            .filter(|_| !list.is_empty())?;
        let keys = list
            .list()
            .iter()
            .map(|item| key(literal(item)?, data_type));
        let keys: Vec<_> = keys.collect::<Option<_>>()?;
        let has_null = keys.contains(&None);
        let keys = KeySet::any_of(KeyType::of(data_type), keys.into_iter().flatten());
        let found = ask(
            expr,
            field,
            Predicate::In(if list.negated() { !keys } else { keys }),
        );
        // A NULL in the list makes NULL of every row whose value is not among the others.
        Some(match (has_null, list.negated()) {
            (false, _) => found,
            (true, false) => IndexExpr::Or(vec![found, IndexExpr::Constant(Truth::Null)]),
            (true, true) => IndexExpr::And(vec![found, IndexExpr::Constant(Truth::Null)]),
        })
    }

    /// The column or struct field that `expr` is.
    pub(super) fn field(&self, expr: &ExprRef) -> Option<FieldPath> {
        if let Some(column) = expr.downcast_ref::<Column>() {
            return self
                .conjunct
                .columns
                .get(column.index())
                .copied()
                .map(FieldPath::column);
        }
        let call = ScalarFunctionExpr::try_downcast_func::<GetFieldFunc>(&**expr)?;
        let (parent, names) = call.args().split_first()?;
        let child = |path: FieldPath, name| path.child(self.table, literal(name)?.try_as_str()??);
        names.iter().try_fold(self.field(parent)?, child)
    }

    fn ordered_field(&self, expr: &ExprRef) -> Option<(FieldPath, &DataType)> {
        let field = self.field(expr)?;
        let data_type = field.data_type(self.table);
        (KeyType::of(data_type) != KeyType::Unordered).then_some((field, data_type))
    }

    fn is_boolean(&self, expr: &ExprRef) -> bool {
        matches!(expr.data_type(&self.conjunct.schema), Ok(DataType::Boolean))
    }
}

fn ask(expr: &ExprRef, field: FieldPath, predicate: Predicate) -> IndexExpr {
    IndexExpr::Leaf(Question::Predicate(field, predicate), expr.clone())
}

fn literal(expr: &ExprRef) -> Option<&ScalarValue> {
    expr.downcast_ref::<Literal>().map(Literal::value)
}

fn truth(value: &ScalarValue) -> Option<Truth> {
    match value {
        ScalarValue::Boolean(Some(true)) => Some(Truth::True),
        ScalarValue::Boolean(Some(false)) => Some(Truth::False),
        ScalarValue::Boolean(None) | ScalarValue::Null => Some(Truth::Null),
        _ => None,
    }
}

/// The key of `value`, which a NULL lacks. `None` unless it has the field's own type: the keys
/// of two types, such as timestamps of different units, do not compare.
fn key(value: &ScalarValue, field: &DataType) -> Option<Option<Key>> {
    fn values(data_type: &DataType) -> &DataType {
        if let DataType::Dictionary(_, values) = data_type {
            values
        } else {
            data_type
        }
    }
    if values(&value.data_type()) != values(field) {
        return None;
    }
    Some(Keys::from_array(&value.to_array().ok()?).ok()?.get(0))
}
