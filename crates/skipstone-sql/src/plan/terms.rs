//! Groups of terms, which hide the length of a chain of AND or OR from DataFusion's optimiser.

use arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

/// DataFusion sees at most this many terms at once.
pub(crate) const MOST_VISIBLE: usize = 64;

pub(crate) const GROUP: &str = "__terms";

/// The function, which gives what it is given.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Group(Signature);

impl ScalarUDFImpl for Group {
    fn name(&self) -> &str {
        GROUP
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(call.args.swap_remove(0))
    }
}

pub(crate) fn group_function() -> ScalarUDF {
    Group(Signature::exact(vec![DataType::Boolean], Volatility::Immutable)).into()
}

/// `expr` with its groups of terms opened.
pub fn ungrouped(expr: Expr) -> Result<Expr> {
    let open = |expr| {
        Ok(match expr {
            Expr::ScalarFunction(mut call) if call.name() == GROUP => {
                Transformed::yes(call.args.swap_remove(0))
            }
            other => Transformed::no(other),
        })
    };
    Ok(expr.transform_up(open)?.data)
}

/// Joins `items` as a balanced tree, in order. One by one, the growing result would be copied each time.
pub fn by_halves<T>(mut items: Vec<T>, join: &impl Fn(T, T) -> T) -> Option<T> {
    if items.len() <= 1 {
        return items.pop();
    }
    let second_half = items.split_off(items.len() / 2);
    Some(join(by_halves(items, join)?, by_halves(second_half, join)?))
}

/// Joins any number of `terms` by AND or OR.
pub(crate) fn chain(mut terms: Vec<Expr>, join: fn(Expr, Expr) -> Expr) -> Option<Expr> {
    while terms.len() > MOST_VISIBLE {
        let mut rest = terms.into_iter();
        let group = || by_halves(rest.by_ref().take(MOST_VISIBLE).collect(), &join);
        terms = std::iter::from_fn(group).map(|terms| group_function().call(vec![terms])).collect();
    }
    by_halves(terms, &join)
}
