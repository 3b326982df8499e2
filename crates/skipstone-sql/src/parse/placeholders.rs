//! Turns each `?` into `$1`, `$2` and so on, in the order of the text.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{Value, ValueWithSpan, VisitMut, VisitorMut};
use datafusion::sql::sqlparser::tokenizer::Location;

/// `count` is how many earlier texts had, and then how many these and `statement` have.
pub(super) fn number(statement: &mut impl VisitMut, count: &mut usize) {
    let mut places = Vec::new();
    let _ = statement.visit(&mut EachMark(|place, _: &mut String| places.push(place)));
    places.sort_unstable();
    let _ = statement.visit(&mut EachMark(|place, mark: &mut String| {
        *mark = format!("${}", *count + places.partition_point(|other| *other <= place));
    }));
    *count += places.len();
}

struct EachMark<F>(F);

impl<F: FnMut(Location, &mut String)> VisitorMut for EachMark<F> {
    type Break = ();

    fn pre_visit_value(&mut self, value: &mut ValueWithSpan) -> ControlFlow<()> {
        match &mut value.value {
            Value::Placeholder(mark) if mark == "?" => self.0(value.span.start, mark),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
