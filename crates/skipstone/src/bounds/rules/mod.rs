//! A file for each rule. To add one, write its file and name it in one of the lists here.

mod arithmetic;
mod calendar;
mod case;
mod cast;
mod comparison;
mod in_set;
mod null_test;
mod rounding;
mod sign;

use super::call::{self, Shape};
use super::{Compiler, Node};
use crate::expr::ExprRef;

/// Recognises a node that works on bounds by itself.
type NodeRule = fn(&mut Compiler, &ExprRef) -> Option<Node>;

/// Recognises a node that can be bounded by running it on corners.
type ShapeRule = fn(&Compiler, &ExprRef) -> Option<Box<dyn Shape>>;

const NODES: [NodeRule; 4] =
    [in_set::compile, comparison::compile, null_test::compile, case::compile];

const SHAPES: [ShapeRule; 5] =
    [cast::shape, calendar::shape, arithmetic::shape, sign::shape, rounding::shape];

pub(super) fn compile(compiler: &mut Compiler, expr: &ExprRef) -> Option<Node> {
    NODES.iter().find_map(|rule| rule(compiler, expr)).or_else(|| {
        let shape = SHAPES.iter().find_map(|rule| rule(compiler, expr));
        call::compile(compiler, expr, shape)
    })
}
