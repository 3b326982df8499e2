//! One expression against another.

use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::BinaryExpr;
use skipstone_index::key::{Key, KeyType};

use crate::bounds::values::{Span, Values};
use crate::bounds::{Compiler, Node, Rule};
use crate::expr::ExprRef;

#[derive(Debug)]
struct Compare {
    op: Operator,
    key_type: KeyType,
}

pub(super) fn compile(compiler: &mut Compiler, expr: &ExprRef) -> Option<Node> {
    use Operator::*;
    let binary = expr.downcast_ref::<BinaryExpr>()?;
    let op = *binary.op();
    let data_type = compiler.data_type(binary.left())?;
    let key_type = KeyType::of(&data_type);
    let fits =
        matches!(op, Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom)
            && key_type != KeyType::Unordered
            && compiler.data_type(binary.right())? == data_type;
    fits.then(|| compiler.apply(Compare { op, key_type }, &[binary.left(), binary.right()]))
}

impl Rule for Compare {
    fn apply(&self, inputs: &[Vec<Values>], _: usize) -> Vec<Values> {
        let zone = |(left, right): (&Values, &Values)| {
            let mut all = Values::NONE;
            let rights = right.choices()?;
            for left in left.choices()? {
                rights.clone().for_each(|right| all.add(self.compare(left, right)));
            }
            Some(all)
        };
        inputs[0].iter().zip(&inputs[1]).map(|pair| zone(pair).unwrap_or(Values::Unknown)).collect()
    }
}

impl Compare {
    fn compare(&self, left: Option<&Span>, right: Option<&Span>) -> Values {
        use Operator::*;
        let (Some(left), Some(right)) = (left, right) else {
            let both_null = left.is_none() && right.is_none();
            return match self.op {
                IsDistinctFrom => Values::boolean(Some(!both_null)),
                IsNotDistinctFrom => Values::boolean(Some(both_null)),
                _ => Values::NULL,
            };
        };
        // The two zeros are equal.
        let key = |key: &Key| self.key_type.equal_keys(key).1;
        let least = key(&left.min).cmp(&key(&right.max));
        let greatest = key(&left.max).cmp(&key(&right.min));
        let holds = |order: std::cmp::Ordering| match self.op {
            Lt => order.is_lt(),
            LtEq => order.is_le(),
            Gt => order.is_gt(),
            GtEq => order.is_ge(),
            Eq | IsNotDistinctFrom => order.is_eq(),
            _ => order.is_ne(),
        };
        let orders = [least, std::cmp::Ordering::Equal.clamp(least, greatest.max(least)), greatest];
        Values::boolean(
            Some(holds(least))
                .filter(|&first| orders.into_iter().all(|order| holds(order) == first)),
        )
    }
}
