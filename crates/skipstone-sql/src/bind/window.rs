//! Window functions: their OVER clauses, and the nodes that compute them.

use arrow::datatypes::DataType;
use datafusion::common::{Column, Result, ScalarValue, plan_err};
use datafusion::logical_expr::{
    Expr, LogicalPlan, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits,
};
use datafusion::sql::sqlparser::ast::{
    self, Ident, NamedWindowDefinition, NamedWindowExpr, WindowSpec, WindowType,
};
use skipstone_exact::{Typed, cast, cast_value};

use super::Binder;
use super::order::sorted;
use super::scope::{Scope, named};
use crate::parse::exclusion;
use crate::plan::{self, Exclusion};
use crate::types::{INTERVAL, common_type, peer_key, plain, type_name};

pub(super) struct Over {
    pub(super) partition_by: Vec<Expr>,
    pub(super) order_by: Vec<SortExpr>,
    pub(super) frame: WindowFrame,
    pub(super) exclusion: Option<Exclusion>,
}

impl Binder<'_> {
    pub(super) fn over(&mut self, window: &WindowType, scope: &Scope) -> Result<Over> {
        let mut spec = match window {
            WindowType::WindowSpec(spec) => written_out(spec, scope.windows)?,
            WindowType::NamedWindow(name) => named_window(name, scope.windows)?,
        };
        let exclusion = spec.order_by.last().and_then(exclusion);
        spec.order_by.pop_if(|_| exclusion.is_some());
        let mut partition_by = Vec::new();
        for key in &spec.partition_by {
            partition_by.push(peer_key(self.expr(key, scope)?)?.expr);
        }
        partition_by.retain(|key| key.as_literal().is_none());
        let (mut keys, options): (Vec<_>, Vec<_>) =
            self.inner_order_by(&spec.order_by, scope)?.into_iter().unzip();
        let mut frame = match &spec.window_frame {
            Some(frame) => self.frame(frame, &mut keys, scope)?,
            None => WindowFrame::new((!keys.is_empty()).then_some(false)),
        };
        // Without a distance the two mean the same, and DataFusion has no RANGE over structs.
        let is_nested = keys.iter().any(|key| key.data_type.is_nested());
        if is_nested && frame.units == WindowFrameUnits::Range {
            frame.units = WindowFrameUnits::Groups;
        }
        let mut order_by = Vec::new();
        for (key, options) in keys.into_iter().zip(options) {
            order_by.extend(sorted(peer_key(key)?, options)?);
        }
        frame.regularize_order_bys(&mut order_by)?;
        Ok(Over { partition_by, order_by, frame, exclusion })
    }

    /// The one key of a RANGE may get a type that the frame's distances fit.
    fn frame(
        &mut self,
        frame: &ast::WindowFrame,
        keys: &mut [Typed],
        scope: &Scope,
    ) -> Result<WindowFrame> {
        use ast::WindowFrameBound::{CurrentRow, Following, Preceding};
        let ast::WindowFrame { units, start_bound: start, end_bound: end } = frame;
        let end = end.as_ref().unwrap_or(&CurrentRow);
        if let (Following(None), _)
        | (_, Preceding(None))
        | (Following(_) | CurrentRow, Preceding(_))
        | (Following(_), CurrentRow) = (start, end)
        {
            return plan_err!("a frame cannot start at {start} and end at {end}");
        }
        let units = match units {
            ast::WindowFrameUnits::Rows => WindowFrameUnits::Rows,
            ast::WindowFrameUnits::Groups => WindowFrameUnits::Groups,
            ast::WindowFrameUnits::Range => WindowFrameUnits::Range,
        };
        let mut distances = [None, None];
        for (distance, bound) in distances.iter_mut().zip([start, end]) {
            if let Preceding(Some(sql)) | Following(Some(sql)) = bound {
                let value = self.expr(sql, scope)?;
                *distance = Some(self.fold(value));
            }
        }
        let distance_type = match keys {
            _ if units != WindowFrameUnits::Range || distances == [None, None] => DataType::UInt64,
            [key] => fit_key_to_range(key, distances.iter().flatten())?,
            _ => return plan_err!("a RANGE with a distance needs exactly one key in ORDER BY"),
        };
        let bound = |sql: &ast::WindowFrameBound, distance: &Option<Typed>| {
            let distance = match distance {
                Some(distance) => checked_distance(distance, &distance_type)?,
                None => ScalarValue::try_from(&distance_type)?,
            };
            Ok::<_, datafusion::error::DataFusionError>(match sql {
                CurrentRow => WindowFrameBound::CurrentRow,
                Preceding(_) => WindowFrameBound::Preceding(distance),
                Following(_) => WindowFrameBound::Following(distance),
            })
        };
        Ok(WindowFrame::new_bounds(units, bound(start, &distances[0])?, bound(end, &distances[1])?))
    }

    /// Computes the window functions in `exprs`, and has `exprs` read their columns.
    pub(super) fn compute_windows(
        &mut self,
        input: LogicalPlan,
        exprs: Vec<&mut Expr>,
    ) -> Result<LogicalPlan> {
        let mut known: Vec<(Expr, Column)> = Vec::new();
        plan::replace_in(exprs, |part| {
            let Expr::WindowFunction(call) = part else { return Ok(None) };
            let place = known.iter().position(|(other, _)| other == part).unwrap_or_else(|| {
                known.push((
                    part.clone(),
                    Column::new_unqualified(self.plans.new_name(call.fun.name())),
                ));
                known.len() - 1
            });
            Ok(Some(known[place].1.clone().into()))
        })?;
        let (mut calls, columns): (Vec<_>, Vec<_>) = known.into_iter().unzip();
        let mut plan = self.plans.join_subqueries(input, &mut calls)?;

        let mut waiting: Vec<_> = calls.into_iter().zip(columns).collect();
        while let Some((first, _)) = waiting.first().cloned() {
            let alike = waiting.extract_if(.., |(call, _)| sort_keys(call) == sort_keys(&first));
            plan =
                plan::window(plan, alike.map(|(call, column)| call.alias(column.name)).collect())?;
        }
        Ok(plan)
    }
}

fn sort_keys(call: &Expr) -> Option<(&[Expr], &[SortExpr])> {
    let Expr::WindowFunction(call) = call else { return None };
    Some((&call.params.partition_by, &call.params.order_by))
}

/// Casts `key` so that `distances` can be added to it exactly, and gives their type.
fn fit_key_to_range<'a>(
    key: &mut Typed,
    distances: impl Iterator<Item = &'a Typed> + Clone,
) -> Result<DataType> {
    use arrow::datatypes::TimeUnit::Microsecond;
    let is_numeric = distances.clone().all(|distance| distance.data_type.is_numeric());
    let (key_type, distance_type) = match plain(&key.data_type) {
        DataType::Date32 if is_numeric => {
            *key = Typed {
                expr: datafusion::logical_expr::cast(key.expr.clone(), DataType::Int32),
                data_type: DataType::Int32,
            };
            return fit_key_to_range(key, distances);
        }
        DataType::Date32 | DataType::Date64 => (DataType::Timestamp(Microsecond, None), INTERVAL),
        DataType::Timestamp(unit, zone) if !is_numeric => {
            (DataType::Timestamp(*unit.max(&Microsecond), zone.clone()), INTERVAL)
        }
        DataType::Time32(_)
        | DataType::Time64(_)
        | DataType::Duration(_)
        | DataType::Interval(_) => {
            return crate::error::refuse("a RANGE with a distance over times of day or intervals");
        }
        number if number.is_numeric() && is_numeric => {
            let values: Vec<_> = distances.cloned().chain([key.clone()]).collect();
            let common = common_type(&values, "a RANGE")?;
            // Where a bound overflows, DataFusion takes the NULLs into the frame.
            let wide = if plain(&common).is_integer() {
                &DataType::Decimal128(21, 0)
            } else {
                plain(&common)
            };
            (wide.clone(), wide.clone())
        }
        other => return plan_err!("this RANGE's distance cannot be added to {}", type_name(other)),
    };
    *key = cast(key.clone(), &key_type)?;
    Ok(distance_type)
}

fn checked_distance(distance: &Typed, data_type: &DataType) -> Result<ScalarValue> {
    let value = distance.expr.as_literal().and_then(|literal| cast_value(literal, data_type).ok());
    let zero = ScalarValue::new_zero(data_type)?;
    match value {
        Some(value) if !value.is_null() && value >= zero => Ok(value),
        _ => plan_err!("the distance in a frame must be a constant that is not NULL or negative"),
    }
}

/// `spec`, with what it takes from the window that it names.
fn written_out(spec: &WindowSpec, windows: &[NamedWindowDefinition]) -> Result<WindowSpec> {
    let WindowSpec { window_name, partition_by, order_by, window_frame } = spec;
    let Some(name) = window_name else { return Ok(spec.clone()) };
    let base = named_window(name, windows)?;
    let overrides = !partition_by.is_empty()
        || order_by.iter().any(|key| exclusion(key).is_none()) && !base.order_by.is_empty()
        || window_frame.is_some() && base.window_frame.is_some();
    if overrides {
        return plan_err!("a window may add to `{name}`, and cannot replace a clause of it");
    }
    Ok(WindowSpec {
        window_name: None,
        partition_by: base.partition_by,
        order_by: [&base.order_by[..], order_by].concat(),
        window_frame: base.window_frame.or(window_frame.clone()),
    })
}

fn named_window(name: &Ident, windows: &[NamedWindowDefinition]) -> Result<WindowSpec> {
    let [definition] = named(name, windows, |NamedWindowDefinition(name, _)| &name.value)[..]
    else {
        return plan_err!("WINDOW must define `{name}` once, and before any window that names it");
    };
    let earlier = &windows[..windows.iter().position(|other| other == definition).unwrap_or(0)];
    match &definition.1 {
        NamedWindowExpr::NamedWindow(name) => named_window(name, earlier),
        NamedWindowExpr::WindowSpec(spec) => written_out(spec, earlier),
    }
}
