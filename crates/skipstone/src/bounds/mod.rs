//! Carries a zone's bounds through an expression, to judge filters that are not about a bare field.
//!
//! Each node turns what its inputs may be into what it may be. A node that no rule knows is still
//! decided wherever its inputs have one value, by running it. Everything else is unknown.

mod call;
mod rules;
mod values;

use std::fmt::Debug;

use arrow::datatypes::{DataType, Schema};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use skipstone_index::zone_map::{Band, Verdict, ZoneRule};
use skipstone_table::FieldPath;

use crate::filter::{ExprRef, literal};
use values::Values;

/// Deeper expressions are unknown, so that judging them cannot overflow the stack.
const MOST_DEPTH: usize = 64;

/// What a node does with its inputs: for each of them, and for the result, [`Values`] by zone.
trait Rule: Debug + Send + Sync {
    fn apply(&self, inputs: &[Vec<Values>], zones: usize) -> Vec<Values>;
}

#[derive(Debug)]
enum Node {
    /// The field at this place in [`ExprBounds::fields`].
    Field(usize),
    Constant(Values),
    Apply(Box<dyn Rule>, Vec<Node>),
}

impl Node {
    fn values(&self, bands: &[&Band], zones: usize) -> Vec<Values> {
        match self {
            Self::Field(nth) => Values::of_band(bands[*nth]),
            Self::Constant(values) => vec![values.clone(); zones],
            Self::Apply(rule, inputs) => {
                let inputs: Vec<_> =
                    inputs.iter().map(|input| input.values(bands, zones)).collect();
                rule.apply(&inputs, zones)
            }
        }
    }
}

/// A boolean expression, ready to be judged on the zones of its fields.
#[derive(Debug)]
pub(crate) struct ExprBounds {
    pub(crate) fields: Vec<FieldPath>,
    root: Node,
}

impl ExprBounds {
    /// `expr` runs on `schema`, and `field` recognises the table's fields in it. Gives `None` if
    /// zones can tell nothing of it.
    pub(crate) fn new(
        expr: &ExprRef,
        schema: &Schema,
        field: &dyn Fn(&ExprRef) -> Option<FieldPath>,
    ) -> Option<Self> {
        let mut compiler = Compiler { schema, field, fields: Vec::new(), depth: 0 };
        let usable = !is_volatile(expr) && compiler.data_type(expr)? == DataType::Boolean;
        let root = usable.then(|| compiler.node(expr))?;
        (!compiler.fields.is_empty()).then_some(Self { fields: compiler.fields, root })
    }
}

impl ZoneRule for ExprBounds {
    fn judge(&self, bands: &[&Band]) -> Vec<Verdict> {
        self.root.values(bands, bands[0].present.len()).iter().map(Values::verdict).collect()
    }
}

struct Compiler<'a> {
    schema: &'a Schema,
    field: &'a dyn Fn(&ExprRef) -> Option<FieldPath>,
    fields: Vec<FieldPath>,
    depth: usize,
}

impl Compiler<'_> {
    fn node(&mut self, expr: &ExprRef) -> Node {
        if let Some(value) = literal(expr) {
            return Node::Constant(Values::of_scalar(value));
        }
        if let Some(field) = (self.field)(expr) {
            return Node::Field(
                self.fields.iter().position(|known| *known == field).unwrap_or_else(|| {
                    self.fields.push(field);
                    self.fields.len() - 1
                }),
            );
        }
        self.depth += 1;
        let node = (self.depth <= MOST_DEPTH).then(|| rules::compile(self, expr)).flatten();
        self.depth -= 1;
        node.unwrap_or(Node::Constant(Values::Unknown))
    }

    fn apply(&mut self, rule: impl Rule + 'static, inputs: &[&ExprRef]) -> Node {
        Node::Apply(Box::new(rule), inputs.iter().map(|input| self.node(input)).collect())
    }

    /// The type of the values of `expr`, whether or not a dictionary holds them.
    fn data_type(&self, expr: &ExprRef) -> Option<DataType> {
        expr.data_type(self.schema).ok().map(|data_type| crate::filter::plain(&data_type).clone())
    }
}
