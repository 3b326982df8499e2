//! Carries a zone's bounds through an expression, to judge filters that are not about a bare field.
//!
//! Each node turns what its inputs may be into what it may be. A node that no rule knows is still
//! decided wherever its inputs have one value, by running it. Everything else is unknown.

mod call;
mod checks;
mod rules;
mod values;

use std::fmt::Debug;
use std::sync::Arc;

use arrow::datatypes::{DataType, Schema};
use arrow::error::ArrowError;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use skipstone_index::key::Key;
use skipstone_index::zone_map::{Band, CoarseFirst, Verdict, ZoneRule, Zones};
use skipstone_table::FieldPath;

use crate::expr::{ExprRef, Operation, TableExpr, exact_cast, literal};
use values::Values;

/// Deeper expressions are unknown, so that judging them cannot overflow the stack.
const MOST_DEPTH: usize = 64;

/// So many zones are tried together before each is.
const RUN_ZONES: usize = 6;

/// What a node does with its inputs: for each of them, and for the result, [`Values`] by zone.
trait Rule: Debug + Send + Sync {
    fn apply(&self, inputs: &[Vec<Values>], zones: usize) -> Vec<Values>;

    /// Whether it knows nothing of a zone in which an input has several values.
    fn needs_points(&self) -> bool {
        false
    }
}

#[derive(Debug)]
enum Node {
    /// The field at this place in [`ExprBounds::fields`].
    Field(usize),
    Constant(Values),
    Apply(Box<dyn Rule>, Vec<Node>),
}

impl Node {
    fn values(&self, fields: &[Vec<Values>], zones: usize) -> Vec<Values> {
        match self {
            Self::Field(nth) => fields[*nth].clone(),
            Self::Constant(values) => vec![values.clone(); zones],
            Self::Apply(rule, inputs) => {
                let inputs: Vec<_> =
                    inputs.iter().map(|input| input.values(fields, zones)).collect();
                rule.apply(&inputs, zones)
            }
        }
    }
}

/// An expression, ready to be judged on the zones of its fields.
#[derive(Debug)]
pub(crate) struct ExprBounds {
    pub(crate) fields: Vec<FieldPath>,
    /// A part through which no rule carries bounds.
    pub(crate) opaque: Option<ExprRef>,
    root: Node,
}

impl ExprBounds {
    /// `expr` is `whole` or a part of it. Gives `None` if zones can tell nothing of it.
    pub(crate) fn new(expr: &ExprRef, whole: &TableExpr, table: &Schema) -> Option<Self> {
        let schema = &whole.schema;
        let field = &|part: &ExprRef| whole.field(part, table);
        let mut compiler = Compiler { schema, field, fields: Vec::new(), opaque: None, depth: 0 };
        let root = (!is_volatile(expr)).then(|| compiler.node(expr))?;
        let Compiler { fields, opaque, .. } = compiler;
        (!fields.is_empty()).then_some(Self { fields, opaque, root })
    }

    /// For each zone, the expression's one value there, if it has only one; NULL has no key.
    /// `zones` are those of each field, and must line up.
    pub(crate) fn constants(&self, zones: &[Arc<Zones>]) -> Vec<Option<Option<Key>>> {
        let count = zones[0].iter().count();
        let derived = |derive: &dyn Fn(&Band) -> Result<Band, ArrowError>, count| {
            let of_field = |zones: &Arc<Zones>| zones.bands().iter().map(derive).collect();
            let fields: Vec<Vec<_>> = zones.iter().map(of_field).collect::<Result<_, _>>().ok()?;
            Some(self.constants_in(fields.iter().map(Vec::as_slice), count))
        };
        // Rules are slow, and a value that is constant in one zone mostly is in its neighbours.
        let by_runs = || {
            let runs = derived(&|band| band.coarse(RUN_ZONES), count.div_ceil(RUN_ZONES))?;
            let mut all: Vec<_> = (0..count).map(|zone| runs[zone / RUN_ZONES].clone()).collect();
            let open: Vec<_> = (0..count as u32).filter(|&it| all[it as usize].is_none()).collect();
            let finer = derived(&|band| band.spread(&open), open.len())?;
            open.iter().zip(finer).for_each(|(&zone, value)| all[zone as usize] = value);
            Some(all)
        };
        let is_worth_it = count >= 4 * RUN_ZONES && matches!(self.root, Node::Apply(..));
        let found = is_worth_it.then(by_runs).flatten();
        found.unwrap_or_else(|| self.constants_in(zones.iter().map(|it| it.bands()), count))
    }

    /// As [`Self::constants`], for the bands of each field in so many `zones`.
    fn constants_in<'a>(
        &self,
        fields: impl Iterator<Item = &'a [Band]>,
        zones: usize,
    ) -> Vec<Option<Option<Key>>> {
        let of_all_classes = |bands: &[Band]| {
            let mut classes = bands.iter().map(Values::of_band);
            let mut all = classes.next().unwrap_or_else(|| vec![Values::NONE; zones]);
            for class in classes {
                all.iter_mut().zip(class).for_each(|(all, more)| all.add(more));
            }
            all
        };
        let fields: Vec<_> = fields.map(of_all_classes).collect();
        self.root.values(&fields, zones).into_iter().map(Values::into_constant).collect()
    }
}

impl ZoneRule for ExprBounds {
    fn judge(&self, bands: &[&Band]) -> Vec<Verdict> {
        if let Node::Apply(rule, inputs) = &self.root
            && rule.needs_points()
            && inputs
                .iter()
                .any(|input| matches!(input, Node::Field(nth) if !bands[*nth].has_point()))
        {
            return vec![Verdict::UNKNOWN; bands[0].present.len()];
        }
        let judge = |bands: &[&Band]| {
            let fields: Vec<_> = bands.iter().copied().map(Values::of_band).collect();
            self.root.values(&fields, bands[0].present.len()).iter().map(Values::verdict).collect()
        };
        CoarseFirst(judge).judge(bands)
    }
}

struct Compiler<'a> {
    schema: &'a Schema,
    field: &'a dyn Fn(&ExprRef) -> Option<FieldPath>,
    fields: Vec<FieldPath>,
    opaque: Option<ExprRef>,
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
        let is_opaque = |node: &Node| matches!(node, Node::Apply(rule, _) if rule.needs_points());
        if node.as_ref().is_none_or(is_opaque) {
            self.opaque.get_or_insert_with(|| expr.clone());
        }
        node.unwrap_or(Node::Constant(Values::Unknown))
    }

    fn apply(&mut self, rule: impl Rule + 'static, inputs: &[&ExprRef]) -> Node {
        Node::Apply(Box::new(rule), inputs.iter().map(|input| self.node(input)).collect())
    }

    /// The type of the values of `expr`, whether or not a dictionary holds them.
    fn data_type(&self, expr: &ExprRef) -> Option<DataType> {
        expr.data_type(self.schema).ok().map(|data_type| crate::expr::plain(&data_type).clone())
    }
}
