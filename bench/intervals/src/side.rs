//! What the benchmark needs of a library, and its inputs in that library's types.

use std::ops::{BitAnd, BitOr, Not};

use crate::case::{Case, Kind};
use crate::shape::{Runs, Shape};

/// A mask without NULLs, in terms that both sides share.
#[derive(PartialEq)]
pub enum Rows {
    Only(Runs),
    AllBut(Runs),
}

/// A library's nullable interval.
pub trait Side: Sized + Not<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self> {
    /// Rows in a form that is quick to copy.
    type Template;

    fn template(runs: &Runs) -> Self::Template;

    /// A result that shares no memory with the templates, so that consuming it frees its rows.
    fn build(kind: Kind, inner: &Self::Template, outer: &Self::Template) -> Self;

    /// The lower and the upper bound. Panics on a NULL, since no input has one.
    fn bounds(self) -> [Rows; 2];
}

/// A shape's operands, ready for one side.
pub struct Inputs<S: Side>([[S::Template; 2]; 2]);

impl<S: Side> Inputs<S> {
    pub fn new(shape: &Shape) -> Self {
        let operands = shape.operands.each_ref();
        Self(operands.map(|operand| [&operand.inner, &operand.outer].map(S::template)))
    }

    pub fn left(&self, kind: Kind) -> S {
        S::build(kind, &self.0[0][0], &self.0[0][1])
    }

    pub fn right(&self, kind: Kind) -> S {
        S::build(kind, &self.0[1][0], &self.0[1][1])
    }

    pub fn evaluate(&self, case: Case) -> S {
        match case {
            Case::Not(a) => !self.left(a),
            Case::And(a, b) => self.left(a) & self.right(b),
            Case::Or(a, b) => self.left(a) | self.right(b),
        }
    }
}
