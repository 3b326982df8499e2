//! An expression against literals: comparisons, IN lists and prefixes.

use skipstone_index::key::KeySet;

use crate::bounds::values::Values;
use crate::bounds::{Compiler, Node, Rule, call};
use crate::expr::ExprRef;
use crate::expr::SetTest;

#[derive(Debug)]
struct InSet {
    keys: KeySet,
    /// The result on a value outside the set, and on one inside. `None` takes it from the
    /// second input, which is the test itself, run wherever that is possible.
    results: [Option<Values>; 2],
}

pub(super) fn compile(compiler: &mut Compiler, expr: &ExprRef) -> Option<Node> {
    let test = SetTest::new(expr, compiler.schema)?;
    let inside = test.is_sufficient.then(|| Values::boolean(Some(!test.negated)));
    let outside = if test.has_null { Values::NULL } else { Values::boolean(Some(test.negated)) };
    let mut inputs = vec![compiler.node(test.operand)];
    if inside.is_none() {
        inputs.push(call::compile(compiler, expr, None)?);
    }
    Some(Node::Apply(Box::new(InSet { keys: test.keys, results: [Some(outside), inside] }), inputs))
}

impl Rule for InSet {
    fn apply(&self, inputs: &[Vec<Values>], zones: usize) -> Vec<Values> {
        let zone = |zone: usize| {
            let result = |inside: bool| {
                self.results[usize::from(inside)].clone().unwrap_or_else(|| inputs[1][zone].clone())
            };
            let mut all = Values::NONE;
            for choice in inputs[0][zone].choices()? {
                match choice.map(|span| self.keys.decide_one(&span.min, &span.max)) {
                    None => all.add(Values::NULL),
                    Some(Some(inside)) => all.add(result(inside)),
                    Some(None) => {
                        [false, true].into_iter().for_each(|inside| all.add(result(inside)))
                    }
                }
            }
            Some(all)
        };
        (0..zones).map(|nth| zone(nth).unwrap_or(Values::Unknown)).collect()
    }
}
