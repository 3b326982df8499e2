//! Typed predicates, and the indexes that answer them with an interval.
