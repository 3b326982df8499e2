//! Calls of scalar functions, with their arguments cast to what the function takes.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::type_coercion::functions::{UDFCoercionExt, fields_with_udf};
use datafusion::logical_expr::{Operator, ReturnFieldArgs};
use skipstone_exact::{Typed, cast, cast_value};

use super::macros;
use super::operator::{bitwise, depth};
use crate::bind::Binder;
use crate::error::{did_you_mean, nearest};
use crate::types::{
    canonical, common_type, element_type, number, type_name, unify, untyped_text, with_wide_keys,
};

/// The functions that the binder itself expands.
const BUILT_IN: [&str; 9] =
    ["coalesce", "nullif", "ifnull", "if", "mod", "xor", "unnest", "row", "typeof"];

/// The functions that look for equal elements, and return none.
const SEARCHES: [&str; 5] =
    ["array_has", "array_has_all", "array_has_any", "array_position", "array_positions"];

/// The functions that mix the values of several rows or columns, or put them inside other values.
const GATHERING: [&str; 12] = [
    "any_value",
    "array_agg",
    "first",
    "first_value",
    "greatest",
    "last",
    "last_value",
    "least",
    "make_array",
    "named_struct",
    "nth_value",
    "struct",
];

impl Binder<'_> {
    pub(in crate::bind) fn call(&mut self, name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
        if let Some(choice) = self.choice(name, &arguments)? {
            return Ok(choice);
        }
        match (name, &arguments[..]) {
            ("mod", [left, right]) => {
                return self.arithmetic(left.clone(), Operator::Modulo, right.clone());
            }
            ("xor", [left, right]) => {
                return bitwise(left.clone(), Operator::BitwiseXor, right.clone());
            }
            ("unnest", [value]) => return super::nested::unnest(value.clone()),
            ("typeof", [value]) => return Ok(Typed::literal(type_name(&value.data_type))),
            ("make_map", _) => return self.map_of_pairs(arguments),
            ("map", all) if !matches!(all, [keys, values] if depth(&keys.data_type).min(depth(&values.data_type)) > 0) =>
            {
                return self.map_of_pairs(arguments);
            }
            _ => {}
        }
        let Some(function) = self.plans.state.scalar_functions().get(name) else {
            return self.no_such_function(name);
        };
        match function.name() {
            "greatest" | "least" | "make_array" => {
                arguments = unify(arguments, &format!("`{name}`"))?
            }
            "array_has" | "array_position" | "array_positions" | "array_remove"
            | "array_remove_n" | "array_remove_all" | "array_append" | "array_prepend"
            | "array_has_all" | "array_has_any" | "array_concat" | "array_union"
            | "array_intersect" | "array_except" => {
                self.unify_with_elements(&mut arguments, name)?
            }
            _ => {}
        }
        if SEARCHES.contains(&function.name()) && !seeks_one_form(&arguments) {
            arguments = arguments.into_iter().map(canonical).collect();
        }
        if !name.starts_with("arrow_") {
            arguments = arguments.into_iter().map(decode_numbers).collect::<Result<_>>()?;
        }
        let arguments = coerce(name, &**function, arguments)?;
        let literals: Vec<_> =
            arguments.iter().map(|argument| argument.expr.as_literal()).collect();
        let result = function.return_field_from_args(ReturnFieldArgs {
            arg_fields: &fields(&arguments),
            scalar_arguments: &literals,
        })?;
        let expr = function.call(arguments.into_iter().map(|argument| argument.expr).collect());
        Ok(Typed { expr, data_type: result.data_type().clone() })
    }

    /// Casts the first two arguments, each a list or an element, to one type of element.
    fn unify_with_elements(&self, arguments: &mut [Typed], name: &str) -> Result<()> {
        let Some(pair) = arguments.first_chunk_mut::<2>() else { return Ok(()) };
        let deepest = depth(&pair[0].data_type).max(depth(&pair[1].data_type));
        if deepest == 0 {
            return Ok(());
        }
        let is_list = |value: &Typed| depth(&value.data_type) == deepest;
        let element = |value: &Typed| match element_type(&value.data_type) {
            Some(element) if is_list(value) => {
                Typed { expr: Default::default(), data_type: element.clone() }
            }
            _ => value.clone(),
        };
        let with_elements = |value: &Typed, wanted: &DataType| {
            if value.data_type.is_null() || element(value).data_type == *wanted {
                Ok(value.clone())
            } else if is_list(value) {
                cast(value.clone(), &DataType::new_list(wanted.clone(), true))
            } else {
                cast(value.clone(), wanted)
            }
        };
        let mut common =
            common_type(&[element(&pair[0]), element(&pair[1])], &format!("`{name}`"))?;

        // A constant yields to a list where it loses nothing, so that the list's index can answer.
        for (list, other) in [(&pair[0], &pair[1]), (&pair[1], &pair[0])] {
            let constant = self.fold(other.clone());
            let own = element(list).data_type;
            let there = with_elements(&constant, &own).map(|there| self.fold(there));
            let back = there.and_then(|there| cast(there, &constant.data_type));
            let is_lossless = back.is_ok_and(|back| self.fold(back) == constant);
            if is_list(list) && constant.expr.as_literal().is_some() && is_lossless {
                common = own;
                break;
            }
        }
        for value in pair {
            *value = with_elements(value, &common)?;
        }
        Ok(())
    }

    pub(super) fn no_such_function<T>(&self, name: &str) -> Result<T> {
        let known = functions(self.plans.state).map(|(name, _)| name);
        match nearest(name, known) {
            Some(near) if near == name => plan_err!("`{name}` does not take these arguments here"),
            near => plan_err!("there is no function `{name}`{}", did_you_mean(near)),
        }
    }
}

/// The name of each function that SQL can call, and its kind. A name may come twice.
pub fn functions(state: &SessionState) -> impl Iterator<Item = (&str, &'static str)> {
    let scalars = state.scalar_functions().keys().chain(state.higher_order_functions().keys());
    let scalars = scalars
        .map(String::as_str)
        .chain(BUILT_IN)
        .chain(macros::names(false).map(|it| it as &str));
    let aggregates = state
        .aggregate_functions()
        .keys()
        .map(String::as_str)
        .chain(macros::names(true).map(|it| it as &str));
    (scalars.map(|name| (name, "scalar")))
        .chain(aggregates.map(|name| (name, "aggregate")))
        .chain(state.window_functions().keys().map(|name| (name.as_str(), "window")))
        .filter(|(name, _)| !name.starts_with('_'))
}

/// Whether a search is for a constant that equals only itself. Its list is then left to its index.
fn seeks_one_form(arguments: &[Typed]) -> bool {
    let sought = arguments.get(1).and_then(|sought| sought.expr.as_literal());
    let number = sought.and_then(|sought| cast_value(sought, &DataType::Float64).ok());
    matches!(number, Some(ScalarValue::Float64(Some(number))) if number != 0.0)
}

/// Several of DataFusion's functions fail on a dictionary of numbers.
fn decode_numbers(value: Typed) -> Result<Typed> {
    match value.data_type.clone() {
        DataType::Dictionary(_, values) if values.is_numeric() => cast(value, &values),
        _ => Ok(value),
    }
}

pub(super) fn fields(values: &[Typed]) -> Vec<FieldRef> {
    values.iter().map(|value| Arc::new(Field::new("", value.data_type.clone(), true))).collect()
}

/// `arguments`, each in the type that `function` wants.
pub(super) fn coerce(
    name: &str,
    function: &impl UDFCoercionExt,
    mut arguments: Vec<Typed>,
) -> Result<Vec<Typed>> {
    if GATHERING.contains(&function.name()) {
        arguments = arguments.into_iter().map(with_wide_keys).collect::<Result<_>>()?;
    }
    let cast_all = |arguments: Vec<Typed>, wanted: Vec<FieldRef>| {
        arguments
            .into_iter()
            .zip(wanted)
            .map(|(argument, field)| cast(argument, field.data_type()))
            .collect()
    };
    if let Ok(wanted) = fields_with_udf(&fields(&arguments), function) {
        return cast_all(arguments, wanted);
    }
    // A parameter from the command line is always text.
    let as_number = |argument: &Typed| {
        untyped_text(argument).and_then(number).map_or_else(|| argument.clone(), Typed::literal)
    };
    let with_numbers: Vec<_> = arguments.iter().map(as_number).collect();
    if let Ok(wanted) = fields_with_udf(&fields(&with_numbers), function) {
        return cast_all(with_numbers, wanted);
    }
    let types: Vec<_> = arguments.iter().map(|argument| type_name(&argument.data_type)).collect();
    plan_err!("`{name}` does not take ({})", types.join(", "))
}
