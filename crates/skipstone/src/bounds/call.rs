//! Bounds a node by running it on the ends of its inputs' spans.
//!
//! Where every input has one value, that is the node's exact result, so NULL and NaN need no rule.
//! Wider spans need a [`Shape`]: a promise that the extremes of the result lie at their corners.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{Array, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::{Column, LambdaExpr};
use skipstone_index::key::{Key, KeyType, Keys};

use super::values::{Span, Values, nan_sign};
use super::{Compiler, MOST_DEPTH, Node, Rule};
use crate::expr::{ExprRef, literal};

/// Past this many combinations of its inputs' spans, a zone is unknown.
const MOST_COMBINATIONS: usize = 64;

/// How a node's result moves with its inputs, which are its children other than literals.
/// A node with a shape gives NULL whenever an input is NULL, unless every input has one value.
/// If it fails at no corner, it fails nowhere between them.
pub(super) trait Shape: Debug + Send + Sync {
    /// Spans that cover `span` of an input, such that on any combination of them the result is
    /// between its values at the corners. `None` if there are none.
    fn cover(&self, _input: usize, span: Span) -> Option<Vec<Span>> {
        Some(vec![span])
    }

    /// The node as it is run on corners, which may fail where the node itself would wrap.
    fn at_corners(&self, expr: &ExprRef) -> ExprRef {
        expr.clone()
    }

    /// Whether to believe the results at the first and last corner.
    fn accepts(&self, _first: &Key, _last: &Key) -> bool {
        true
    }
}

#[derive(Debug)]
struct Call {
    /// The node, with its inputs replaced by the columns of `inputs`.
    expr: ExprRef,
    inputs: SchemaRef,
    result: KeyType,
    shape: Option<Box<dyn Shape>>,
    /// Of two NaN operands, the hardware may return either.
    mixes_nans: bool,
}

/// A value for each input, and then for the result; `None` is NULL.
type Row = Vec<Option<Key>>;
type Outcome = Result<Option<Key>, Failed>;

#[derive(Clone)]
struct Failed;

pub(super) fn compile(
    compiler: &mut Compiler,
    expr: &ExprRef,
    shape: Option<Box<dyn Shape>>,
) -> Option<Node> {
    let mut inputs = Vec::new();
    let call = cut_out_inputs(compiler, expr, &mut inputs, 0)?;
    // Functions may read a field's name and metadata.
    let field = |input: &ExprRef| {
        Some(Field::clone(&*input.return_field(compiler.schema).ok()?).with_nullable(true))
    };
    let fields: Vec<_> = inputs.iter().map(field).collect::<Option<_>>()?;
    let operands = expr.children();
    let is_direct =
        inputs.iter().all(|input| operands.iter().any(|child| Arc::ptr_eq(child, input)));
    let is_nan = |child: &&&ExprRef| literal(child).is_none_or(|value| value.to_string() == "NaN");
    let call = Call {
        expr: call,
        inputs: Arc::new(Schema::new(fields)),
        result: Some(KeyType::of(&compiler.data_type(expr)?))
            .filter(|&key| key != KeyType::Unordered)?,
        shape: shape.filter(|_| is_direct),
        mixes_nans: operands.iter().filter(is_nan).count() > 1,
    };
    Some(compiler.apply(call, &inputs.iter().collect::<Vec<_>>()))
}

/// Replaces the nearest descendants that bounds can describe by columns, and collects them.
fn cut_out_inputs(
    compiler: &Compiler,
    expr: &ExprRef,
    inputs: &mut Vec<ExprRef>,
    depth: usize,
) -> Option<ExprRef> {
    // A lambda's variables are columns of the batch too, and would be displaced.
    // `arrow_field` would see that inputs are made nullable.
    let sees_field =
        expr.downcast_ref::<ScalarFunctionExpr>().is_some_and(|call| call.name() == "arrow_field");
    if expr.is::<LambdaExpr>() || sees_field || depth > MOST_DEPTH {
        return None;
    }
    let mut children = Vec::new();
    for child in expr.children() {
        let is_ordered =
            compiler.data_type(child).is_some_and(|of| KeyType::of(&of) != KeyType::Unordered);
        children.push(if literal(child).is_some() {
            child.clone()
        } else if is_ordered && !child.is::<LambdaExpr>() || (compiler.field)(child).is_some() {
            inputs.push(child.clone());
            Arc::new(Column::new("", inputs.len() - 1))
        } else {
            cut_out_inputs(compiler, child, inputs, depth + 1)?
        });
    }
    expr.clone().with_new_children(children).ok()
}

impl Rule for Call {
    fn needs_points(&self) -> bool {
        // Both booleans are tried.
        self.shape.is_none()
            && self.inputs.fields().iter().all(|input| *input.data_type() != DataType::Boolean)
    }

    fn apply(&self, inputs: &[Vec<Values>], zones: usize) -> Vec<Values> {
        let mut results = vec![Values::NONE; zones];
        let mut points = Vec::new();
        let mut point_zones = Vec::new();
        let mut corners = Vec::new();
        let mut boxes = Vec::new();
        for (zone, result) in results.iter_mut().enumerate() {
            let Some(combinations) = self.combinations(inputs, zone) else {
                *result = Values::Unknown;
                continue;
            };
            for spans in combinations {
                if spans.iter().flatten().all(Span::is_point) {
                    points.push(spans.into_iter().map(|span| Some(span?.min)).collect());
                    point_zones.push(zone);
                } else if let Some(spans) = spans.into_iter().collect::<Option<Vec<_>>>() {
                    let ends = spans
                        .iter()
                        .map(|span| vec![Some(span.min.clone()), Some(span.max.clone())]);
                    let first = corners.len();
                    corners.extend(product(ends));
                    boxes.push((zone, first..corners.len(), self.has_nan(&spans)));
                } else {
                    result.add(Values::NULL);
                }
            }
        }
        for (zone, outcome) in point_zones.into_iter().zip(self.run(&self.expr, &points)) {
            results[zone].add(self.at_point(outcome));
        }
        if let Some(shape) = &self.shape {
            let outcomes = self.run(&shape.at_corners(&self.expr), &corners);
            for (zone, corners, has_nan) in boxes {
                results[zone].add(
                    self.between(&**shape, &outcomes[corners], has_nan).unwrap_or(Values::Unknown),
                );
            }
        }
        results
    }
}

impl Call {
    /// Every way to choose a span or NULL for each input. Without a shape, all must be points.
    fn combinations(&self, inputs: &[Vec<Values>], zone: usize) -> Option<Vec<Vec<Option<Span>>>> {
        let mut all = Vec::new();
        let mut count = 1;
        for (nth, (values, field)) in inputs.iter().zip(self.inputs.fields()).enumerate() {
            let is_boolean = *field.data_type() == DataType::Boolean;
            let any_boolean = || Values::Among { null: true, spans: vec![Span::narrow(0, 1)] };
            let assumed = (is_boolean && values[zone] == Values::Unknown).then(any_boolean);
            let mut choices = Vec::new();
            for choice in assumed.as_ref().unwrap_or(&values[zone]).choices()? {
                match choice {
                    Some(span) if !span.is_point() && is_boolean => {
                        choices.extend([0, 1].map(|truth| Some(Span::narrow(truth, truth))));
                    }
                    Some(span) if !span.is_point() => {
                        choices.extend(
                            self.shape.as_ref()?.cover(nth, span.clone())?.into_iter().map(Some),
                        );
                    }
                    point => choices.push(point.cloned()),
                }
            }
            count = Some(count * choices.len()).filter(|&count| count <= MOST_COMBINATIONS)?;
            all.push(choices);
        }
        Some(product(all))
    }

    fn has_nan(&self, spans: &[Span]) -> bool {
        let key_types = self.inputs.fields().iter().map(|field| KeyType::of(field.data_type()));
        key_types.zip(spans).any(|(key_type, span)| nan_sign(key_type, &span.min).is_some())
    }

    fn at_point(&self, outcome: Outcome) -> Values {
        match outcome {
            Ok(Some(key)) if self.mixes_nans && nan_sign(self.result, &key).is_some() => {
                self.nans([true, false])
            }
            Ok(Some(key)) => Values::within(Span::point(key)),
            Ok(None) => Values::NULL,
            Err(Failed) => Values::Unknown,
        }
    }

    fn between(&self, shape: &dyn Shape, corners: &[Outcome], from_nan: bool) -> Option<Values> {
        let keys = corners.iter().map(|corner| corner.as_ref().ok()?.as_ref());
        let keys: Vec<_> = keys.collect::<Option<_>>()?;
        let signs: Vec<_> = keys.iter().filter_map(|key| nan_sign(self.result, key)).collect();
        if signs.len() == keys.len() {
            // Arithmetic keeps a NaN's sign, but not the order of payloads.
            return Some(if self.mixes_nans { self.nans([true, false]) } else { self.nans(signs) });
        }
        let span = Span { min: (*keys.iter().min()?).clone(), max: (*keys.iter().max()?).clone() };
        let is_sound = signs.is_empty()
            && (!from_nan || span.is_point())
            && shape.accepts(keys.first()?, keys.last()?);
        is_sound.then(|| Values::within(span))
    }

    fn nans(&self, negative: impl IntoIterator<Item = bool>) -> Values {
        let mut values = Values::NONE;
        for negative in negative {
            values.add(Span::nans(self.result, negative).map_or(Values::Unknown, Values::within));
        }
        values
    }

    /// Runs `expr` on `rows`. One that fails is narrowed down, so that it spoils no other.
    fn run(&self, expr: &ExprRef, rows: &[Row]) -> Vec<Outcome> {
        if rows.is_empty() {
            return Vec::new();
        }
        // A bound need not be a value of any row, so even a panic on it is no fault of the query.
        let outcomes = catch_unwind(AssertUnwindSafe(|| self.run_together(expr, rows)));
        outcomes.ok().flatten().unwrap_or_else(|| match rows.split_at(rows.len() / 2) {
            ([], _) => vec![Err(Failed)],
            (head, tail) => [self.run(expr, head), self.run(expr, tail)].concat(),
        })
    }

    fn run_together(&self, expr: &ExprRef, rows: &[Row]) -> Option<Vec<Outcome>> {
        let mut columns = Vec::new();
        for (nth, field) in self.inputs.fields().iter().enumerate() {
            let keys = Keys::collect(
                KeyType::of(field.data_type()),
                rows.iter().map(|row| row[nth].as_ref()),
            );
            let values = keys.to_array(field.data_type()).ok()?;
            // A loose bound may be no value of its type.
            columns.push(
                (values.logical_null_count() == keys.as_array().null_count()).then_some(values)?,
            );
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        let batch =
            RecordBatch::try_new_with_options(self.inputs.clone(), columns, &options).ok()?;
        let results = expr.evaluate(&batch).ok()?.into_array(rows.len()).ok()?;
        let keys = Keys::from_array(&results)
            .ok()
            .filter(|_| KeyType::of(results.data_type()) == self.result)?;
        Some((0..rows.len()).map(|row| Ok(keys.get(row))).collect())
    }
}

/// Every way to take one item from each list, with the last list varying fastest.
fn product<T: Clone>(lists: impl IntoIterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    lists.into_iter().fold(vec![Vec::new()], |chosen, list| {
        let extend = |chosen: &Vec<T>| {
            list.iter()
                .map(|item| [chosen, std::slice::from_ref(item)].concat())
                .collect::<Vec<_>>()
        };
        chosen.iter().flat_map(extend).collect()
    })
}
