//! Recognises an expression of a table's fields, however it is spelled.

use std::any::Any;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::{BinaryExpr, Column, UnKnownColumn};
use skipstone_index::key::KeyType;
use skipstone_index::secondary::{Call, Term};
use skipstone_json::{Access, Function, Selector};
use skipstone_table::{FieldPath, IndexKey};

use super::{
    Cast, ExprRef, IndexedExpr, Operation, SearchCall, TableExpr, describe, field_of, literal,
    plain,
};

/// No index is on a deeper expression, or looks deeper into a filter.
pub(super) const MOST_DEPTH: usize = 64;

/// An expression that an index is on, or could be.
#[derive(Debug, Clone)]
pub(crate) struct Operand<'a> {
    expr: ExprRef,
    schema: SchemaRef,
    /// For each column of `schema`, unless that is the address.
    inputs: Vec<Option<FieldPath>>,
    table: &'a Schema,
}

impl<'a> Operand<'a> {
    /// A `part` of `whole`, which is on `table`.
    pub(crate) fn new(part: &ExprRef, whole: &TableExpr, table: &'a Schema) -> Self {
        let input =
            |&column: &usize| (column < table.fields().len()).then(|| FieldPath::column(column));
        let inputs = whole.columns.iter().map(input).collect();
        Self { expr: part.clone(), schema: whole.schema.clone(), inputs, table }
    }

    pub(crate) fn of_field(field: &FieldPath, table: &'a Schema) -> Self {
        let schema = Schema::new(vec![Field::new("", field.data_type(table).clone(), true)]);
        let expr = Arc::new(Column::new("", 0));
        Self { expr, schema: Arc::new(schema), inputs: vec![Some(field.clone())], table }
    }

    pub(crate) fn of_key(key: &IndexKey, table: &'a Schema) -> Self {
        let Some(IndexedExpr { expr, .. }) = IndexedExpr::of(key) else {
            return Self::of_field(&key.fields[0], table);
        };
        let inputs = expr.columns.iter().map(|&input| Some(key.fields[input].clone())).collect();
        let schema = expr.schema.clone();
        Self { expr: expr.expr.clone(), schema, inputs, table }
    }

    pub(crate) fn data_type(&self) -> DataType {
        self.type_of(&self.expr)
    }

    fn type_of(&self, part: &ExprRef) -> DataType {
        part.data_type(&self.schema).unwrap_or(DataType::Null)
    }

    fn field_at(&self, part: &ExprRef) -> Option<FieldPath> {
        field_of(part, self.table, &|nth| self.inputs.get(nth).cloned().flatten())
    }

    /// The field that it is.
    pub(crate) fn field(&self) -> Option<FieldPath> {
        self.field_at(&self.expr)
    }

    /// The fields that it reads.
    pub(crate) fn fields(&self) -> Vec<FieldPath> {
        let mut fields = Vec::new();
        let visit = |part: &ExprRef| {
            let Some(field) = self.field_at(part) else { return Ok(TreeNodeRecursion::Continue) };
            if !fields.contains(&field) {
                fields.push(field);
            }
            Ok(TreeNodeRecursion::Jump)
        };
        self.expr.apply(visit).ok();
        fields
    }

    /// As `create_scalar_index` takes it.
    pub(crate) fn text(&self) -> String {
        if let Some(field) = self.field() {
            return field.name(self.table);
        }
        let name = |part: ExprRef| match self.field_at(&part) {
            Some(field) => {
                Ok(Transformed::yes(Arc::new(UnKnownColumn::new(&field.sql(self.table))) as _))
            }
            None => Ok(Transformed::no(part)),
        };
        describe(&self.expr.clone().transform_down(name).map_or(self.expr.clone(), |it| it.data))
    }

    /// Whether both have the same value in every row where an index knows that of `self`.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.is_at(other, &other.expr)
    }

    fn is_at(&self, other: &Self, part: &ExprRef) -> bool {
        Pair { ours: self, theirs: other }.same(&self.expr, part, true)
    }

    /// `other` as an index on `self` sees it, unless it is too deep.
    pub(crate) fn term(&self, other: &Self) -> Option<Term> {
        self.term_at(other, &other.expr, 0)
    }

    fn term_at(&self, other: &Self, part: &ExprRef, depth: usize) -> Option<Term> {
        (depth < MOST_DEPTH).then_some(())?;
        if self.is_at(other, part) {
            return Some(Term::Key);
        }
        match literal(part) {
            Some(ScalarValue::Dictionary(_, value)) => {
                return value.to_array().ok().map(Term::Literal);
            }
            Some(value) => return value.to_array().ok().map(Term::Literal),
            None if part.is::<Column>() || other.field_at(part).is_some() => {
                return Some(Term::Other);
            }
            None => {}
        }
        if let Some(cast) =
            Cast::of(part).filter(|it| keeps_keys(&other.type_of(it.operand), it.target))
        {
            return self.term_at(other, cast.operand, depth + 1);
        }
        let arguments =
            part.children().into_iter().map(|child| self.term_at(other, child, depth + 1));
        let arguments = arguments.collect::<Option<_>>()?;
        let data_type = plain(&other.type_of(part)).clone();
        let prepared = SearchCall::of(part).map(|call| call.matcher.clone() as _);
        Some(Term::Call(Call { name: call_name(part).into(), arguments, data_type, prepared }))
    }

    /// `other` as an expression of one column, which stands for `self`, if it reads nothing else.
    pub(crate) fn substituted_in(&self, other: &Self) -> Option<TableExpr> {
        let mut types = Vec::new();
        let mut is_alone = true;
        let substitute = |part: ExprRef| {
            if other.without_text_cast(&part).is_none() && self.is_at(other, &part) {
                types.push(other.type_of(&part));
                return Ok(Transformed::new(
                    Arc::new(Column::new("", 0)) as _,
                    true,
                    TreeNodeRecursion::Jump,
                ));
            }
            // It sees whether its input may be NULL.
            is_alone &= !part.is::<Column>() && call_name(&part) != "arrow_field";
            Ok(Transformed::no(part))
        };
        let expr = other.expr.clone().transform_down(substitute).ok()?.data;
        types.dedup();
        let [data_type] = &types[..] else { return None };
        let schema = Schema::new(vec![Field::new("", data_type.clone(), true)]);
        TableExpr::new(&expr, &schema, &[0]).filter(|it| is_alone && !it.is_volatile())
    }

    /// The operand, if `part` only puts text in another layout.
    fn without_text_cast<'e>(&self, part: &'e ExprRef) -> Option<&'e ExprRef> {
        let is_text = |of: &DataType| KeyType::of(of) == KeyType::Text;
        let cast = Cast::of(part)?;
        (is_text(cast.target) && is_text(&self.type_of(cast.operand))).then_some(cast.operand)
    }

    fn bare<'e>(&self, mut part: &'e ExprRef) -> &'e ExprRef {
        while let Some(operand) = self.without_text_cast(part) {
            part = operand;
        }
        part
    }

    /// What a chain of JSON functions with constant paths does, and the document that it starts on.
    fn json_access<'e>(&self, part: &'e ExprRef) -> Option<(Access, &'e ExprRef)> {
        let call = self.bare(part).downcast_ref::<ScalarFunctionExpr>()?;
        let (function, [document, selector]) = (Function::named(call.name())?, call.args()) else {
            return None;
        };
        let own = function.access(match literal(selector)? {
            ScalarValue::Int64(position) => Selector::Number((*position)?),
            text => Selector::Text(text.try_as_str()??),
        });
        let own = own.ok()?;
        let chained =
            self.json_access(document).and_then(|(inner, start)| Some((inner.then(&own)?, start)));
        Some(chained.unwrap_or((own, document)))
    }
}

/// Two expressions that are compared, part by part.
struct Pair<'a> {
    ours: &'a Operand<'a>,
    theirs: &'a Operand<'a>,
}

impl Pair<'_> {
    /// Which of two NaNs a sum gives depends on their order. An index knows no row whose key is
    /// NaN, so the order does not matter where a NaN `reaches_top`.
    fn same(&self, a: &ExprRef, b: &ExprRef, reaches_top: bool) -> bool {
        let a = self.ours.bare(a);
        let b = self.theirs.bare(b);
        match (self.ours.field_at(a), self.theirs.field_at(b)) {
            (None, None) => {}
            (a, b) => return a == b,
        }
        if let Some((a, b)) = literal(a).zip(literal(b)) {
            return a == b || a.try_as_str().is_some() && a.try_as_str() == b.try_as_str();
        }
        let [our_type, their_type] = [self.ours.type_of(a), self.theirs.type_of(b)];
        let are_text = [&our_type, &their_type].map(KeyType::of) == [KeyType::Text; 2];
        if a.is::<Column>() || our_type != their_type && !are_text {
            return false;
        }
        if let Some((a, b)) = Operation::of(a).zip(Operation::of(b)) {
            let commutes = matches!(a.op, Operator::Plus | Operator::Multiply)
                && (reaches_top
                    || !our_type.is_floating()
                    || literal(a.left).or(literal(a.right)).is_some_and(is_number));
            let both = |left, right| {
                self.same(a.left, left, reaches_top) && self.same(a.right, right, reaches_top)
            };
            return a.op == b.op && (both(b.left, b.right) || commutes && both(b.right, b.left));
        }
        if let Some((a, b)) = Cast::of(a).zip(Cast::of(b)) {
            return a.is_try == b.is_try && self.same(a.operand, b.operand, false);
        }
        if let Some((a, b)) = a.downcast_ref::<BinaryExpr>().zip(b.downcast_ref::<BinaryExpr>()) {
            let both = |left, right| {
                self.same(a.left(), left, false) && self.same(a.right(), right, false)
            };
            return a.op() == b.op() && both(b.left(), b.right())
                || is_comparison(a.op())
                    && a.op().swap() == Some(*b.op())
                    && both(b.right(), b.left());
        }
        if let Some((a, b)) = self.ours.json_access(a).zip(self.theirs.json_access(b)) {
            return a.0 == b.0 && self.same(a.1, b.1, false);
        }
        let [ours, theirs] = [a, b].map(|expr| expr.children());
        ours.len() == theirs.len()
            && is_same_node(a, b)
            && ours.into_iter().zip(theirs).all(|(a, b)| self.same(a, b, false))
    }
}

fn is_number(value: &ScalarValue) -> bool {
    matches!(value.cast_to(&DataType::Float64), Ok(ScalarValue::Float64(Some(it))) if !it.is_nan())
}

fn is_comparison(op: &Operator) -> bool {
    use Operator::*;
    matches!(op, Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom)
}

/// Whether they do the same to the same inputs.
fn is_same_node(a: &ExprRef, b: &ExprRef) -> bool {
    if let Some((a, b)) =
        a.downcast_ref::<ScalarFunctionExpr>().zip(b.downcast_ref::<ScalarFunctionExpr>())
    {
        return a.fun() == b.fun();
    }
    let is_alike = (&**a as &dyn Any).type_id() == (&**b as &dyn Any).type_id();
    let inputs = || b.children().into_iter().cloned().collect();
    is_alike && a.clone().with_new_children(inputs()).is_ok_and(|a| *a == **b)
}

/// As [`Call::name`]. One that has NOT in it starts with `not `.
fn call_name(part: &ExprRef) -> &str {
    use Operator::*;
    use datafusion::physical_expr::expressions::LikeExpr;
    if let Some(cast) = Cast::of(part) {
        return if cast.is_try { "try_cast" } else { "cast" };
    }
    if let Some(like) = part.downcast_ref::<LikeExpr>() {
        let names = [["like", "ilike"], ["not like", "not ilike"]];
        return names[usize::from(like.negated())][usize::from(like.case_insensitive())];
    }
    match part.downcast_ref::<BinaryExpr>().map(BinaryExpr::op) {
        Some(RegexMatch | RegexIMatch) => "regexp_like",
        Some(RegexNotMatch | RegexNotIMatch) => "not regexp_like",
        _ => part.downcast_ref::<ScalarFunctionExpr>().map_or("", ScalarFunctionExpr::name),
    }
}

/// Whether a cast keeps the keys of its values, or those of their items.
fn keeps_keys(from: &DataType, to: &DataType) -> bool {
    use DataType::{FixedSizeList, Int64, LargeList, List, UInt64};
    match (plain(from), plain(to)) {
        (List(from) | LargeList(from) | FixedSizeList(from, _), List(to) | LargeList(to)) => {
            keeps_keys(from.data_type(), to.data_type())
        }
        (from, Int64) => from.is_integer() && *from != UInt64,
        (from, to) => from == to || [from, to].map(KeyType::of) == [KeyType::Text; 2],
    }
}
