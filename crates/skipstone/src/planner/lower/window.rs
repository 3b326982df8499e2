//! Windows: their inputs become columns, and their calls get kernels where there are any.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::{Field, Schema};
use datafusion::common::{Column, DFSchema, Result, ScalarValue, internal_err};
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{self as logical, Expr, ExprSchemable, Operator};
use datafusion::physical_expr::expressions::{self as physical, BinaryExpr, CastExpr};
use datafusion::physical_planner::create_window_expr;

use super::expr::{Columns, Needed};
use super::{Lowering, nullable, pick};
use crate::expr::{ExprRef, TableExpr, exact_cast, literal, plain};
use crate::keys::Leaders;
use crate::operator::{Conform, Frame, Function, Input, Kernel, Plan, Window, WindowCall};
use crate::pipeline::Output;

/// What the calls of a window read: some columns of its input, and expressions of those.
struct Inputs(Vec<Expr>);

impl Inputs {
    fn column(place: usize) -> Column {
        Column::new_unqualified(place.to_string())
    }

    /// Makes `expr` a constant or one of these. An equal one serves too, if it `may_share`.
    fn replace(&mut self, expr: &mut Expr, may_share: bool) {
        if expr.any_column_refs() {
            let equal = self.0.iter().position(|other| may_share && other == expr);
            let place = equal.unwrap_or(self.0.len());
            let original = std::mem::replace(expr, Self::column(place).into());
            self.0.extend(equal.is_none().then_some(original));
        }
    }

    /// `call`, with each of its arguments and keys as a constant or as one of these.
    fn of_call(&mut self, call: &Expr) -> Result<WindowFunction> {
        let Expr::WindowFunction(mut call) = call.clone().unalias_nested().data else {
            return internal_err!("{call} is no call of a window");
        };
        let WindowFunctionParams { args, filter, partition_by, order_by, .. } = &mut call.params;
        // All calls have one order, but each draws its own random values.
        for argument in args.iter_mut().chain(filter.as_deref_mut()) {
            self.replace(argument, !argument.is_volatile());
        }
        for key in partition_by.iter_mut().chain(order_by.iter_mut().map(|key| &mut key.expr)) {
            self.replace(key, true);
        }
        Ok(*call)
    }
}

fn column_of(expr: &Expr) -> Option<usize> {
    expr.try_as_col()?.name.parse().ok()
}

/// Whether the value of `call` grows with its partition.
fn collects(call: &WindowFunction) -> bool {
    let frame = &call.params.window_frame;
    matches!(call.fun.name(), "array_agg" | "string_agg")
        && !call.params.distinct
        && (frame.start_bound.is_unbounded() || frame.end_bound.is_unbounded())
}

fn kernel(call: &WindowFunction) -> Option<Kernel> {
    let params = &call.params;
    let skips_nulls = params.null_treatment == Some(NullTreatment::IgnoreNulls);
    if params.distinct || params.filter.is_some() || skips_nulls {
        return None;
    }
    let frame = Frame::of(&params.window_frame);
    let aggregate =
        |function, values| Some(Kernel::Aggregate(function, column_of(values)?, frame?));
    match (call.fun.name(), &params.args[..]) {
        ("row_number", []) => Some(Kernel::RowNumber),
        ("rank", []) => Some(Kernel::Rank),
        ("dense_rank", []) => Some(Kernel::DenseRank),
        (name @ ("lag" | "lead"), [values, distance @ ..]) => {
            let rows = match distance {
                [] => 1,
                [Expr::Literal(ScalarValue::Int64(Some(rows)), _)] => {
                    isize::try_from(*rows).ok()?
                }
                _ => return None,
            };
            let rows = if name == "lag" { rows.checked_neg()? } else { rows };
            Some(Kernel::Shift { column: column_of(values)?, rows })
        }
        ("count", [Expr::Literal(value, _)]) if !value.is_null() => {
            Some(Kernel::Count(None, frame?))
        }
        ("count", [values]) => Some(Kernel::Count(Some(column_of(values)?), frame?)),
        ("sum", [values]) => aggregate(Function::Sum, values),
        ("avg", [values]) => aggregate(Function::Average, values),
        ("min", [values]) => aggregate(Function::Min, values),
        ("max", [values]) => aggregate(Function::Max, values),
        _ => None,
    }
}

/// The greatest value of its one column for which `conjunct` may hold.
fn upper_bound(conjunct: &TableExpr) -> Option<usize> {
    let comparison = conjunct.expr.downcast_ref::<BinaryExpr>()?;
    let left = comparison.left();
    let cast = left.downcast_ref::<CastExpr>().map(CastExpr::expr);
    let operand: &ExprRef = cast.or(exact_cast(left).map(|(_, operand)| operand)).unwrap_or(left);
    let bound = match literal(comparison.right())? {
        ScalarValue::Int64(bound) => usize::try_from((*bound)?).ok()?,
        ScalarValue::UInt64(bound) => usize::try_from((*bound)?).ok()?,
        _ => return None,
    };
    match comparison.op() {
        _ if !operand.is::<physical::Column>() => None,
        Operator::Eq | Operator::LtEq => Some(bound),
        Operator::Lt => bound.checked_sub(1),
        _ => None,
    }
}

/// Those of each partition of `call`, if only its first `count` rows are wanted.
fn leaders(call: &WindowFunction, count: usize, input: &Schema) -> Option<Leaders> {
    let first = call.params.order_by.first()?;
    let partition: Vec<_> =
        call.params.partition_by.iter().map(column_of).collect::<Option<_>>()?;
    Some(Leaders {
        partition_schema: input.project(&partition).ok()?,
        partition,
        column: column_of(&first.expr)?,
        order: SortOptions::new(!first.asc, first.nulls_first),
        count,
    })
}

impl Lowering<'_> {
    /// Only rows that pass `conjuncts` are wanted, and it may leave out some of the others.
    pub(super) fn window(
        &mut self,
        node: &logical::Window,
        needed: &[usize],
        conjuncts: &[TableExpr],
    ) -> Result<Plan> {
        let below = node.input.schema();
        let width = below.fields().len();
        let wanted = Needed::new(needed.iter().copied().filter(|&it| it >= width).collect());
        if wanted.is_empty() {
            return self.lower(&node.input, needed);
        }
        let passed = Needed::new(needed.iter().copied().filter(|&it| it < width).collect());
        let mut inputs =
            Inputs(passed.iter().map(|&it| below.qualified_field(it).into()).collect());
        let named: Vec<_> = wanted.iter().map(|column| &node.window_expr[column - width]).collect();
        let logical_calls = named.iter().map(|call| inputs.of_call(call));
        let logical_calls: Vec<_> = logical_calls.collect::<Result<_>>()?;
        let (input, has_dictionary) = self.window_input(node, &inputs)?;

        let schema = DFSchema::try_from(input.schema.clone())?;
        let mut calls = Vec::new();
        for (call, named) in logical_calls.iter().zip(named) {
            let expr = Expr::from(call.clone()).alias(named.schema_name().to_string());
            let subqueries = self.subqueries_of(&expr)?;
            let expr = create_window_expr(&expr, &schema, self.props(), &subqueries)?;
            calls.push(WindowCall { expr, kernel: kernel(call), collects: collects(call) });
        }
        let bound = |conjunct: &TableExpr| {
            let [column] = conjunct.columns[..] else { return None };
            let kernel = calls[wanted.binary_search(&column).ok()?].kernel?;
            upper_bound(conjunct).filter(|_| matches!(kernel, Kernel::RowNumber | Kernel::Rank))
        };
        let all_rank = calls.iter().all(|call| call.kernel.is_some_and(Kernel::is_ranking));
        let count = conjuncts.iter().filter_map(bound).min().filter(|_| all_rank);
        let leaders = count.and_then(|count| leaders(&logical_calls[0], count, &input.schema));

        let input_width = inputs.0.len();
        let place = |&column: &usize| match column.checked_sub(width) {
            Some(_) => input_width + wanted.place(column),
            None => passed.place(column),
        };
        let window = Arc::new(Window { input, calls, leaders });
        let plan = pick(window, input_width + wanted.len(), needed.iter().map(place).collect());
        if !has_dictionary {
            return Ok(plan);
        }
        Ok(Arc::new(Conform { input: plan, schema: nullable(&node.schema, needed) }))
    }

    /// Also says if it does without a dictionary. Those of all batches together may have more values
    /// than their keys can number.
    fn window_input(&mut self, node: &logical::Window, inputs: &Inputs) -> Result<(Input, bool)> {
        let below = node.input.schema();
        let columns = Columns::of(below);
        let mut outputs = Vec::new();
        let mut fields = Vec::new();
        let mut has_dictionary = false;
        for (place, expr) in inputs.0.iter().enumerate() {
            let output = self.output(expr, &columns)?;
            let field = match &output {
                Output::Column(column) => below.field(*column).clone(),
                Output::Computed(_) => expr.to_field(below)?.1,
            };
            let data_type = plain(field.data_type());
            has_dictionary |= data_type != field.data_type();
            let plain_field = Field::new(Inputs::column(place).name, data_type.clone(), true);
            fields.push(plain_field.with_metadata(field.metadata().clone()));
            outputs.push(output);
        }
        let schema = Arc::new(Schema::new(fields));
        Ok((Input { plan: self.project(&node.input, outputs)?, schema }, has_dictionary))
    }
}
