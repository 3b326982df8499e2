//! Times `!`, `&` and `|` on intervals over 10 million rows, beside the `lance-select` crate.
//!
//! ```text
//! cargo run --release --manifest-path bench/intervals/Cargo.toml [-- PART_OF_A_SHAPE_NAME]
//! ```
//!
//! Both sides use their `NullableIndexExprResult`, without NULLs, and the operators that take
//! their operands by value. Every operation gets operands of its own, built outside the timing,
//! and pays for freeing what it does not keep of them. Results are dropped outside the timing.

mod case;
mod lance;
mod ours;
mod report;
mod shape;
mod side;
mod timer;

use std::{env, process};

use case::Case;
use report::Timing;
use shape::Shape;
use side::{Inputs, Side};

fn main() {
    let wanted = env::args().nth(1).unwrap_or_default();
    let shapes: Vec<_> = shape::shapes()
        .into_iter()
        .filter(|shape| shape.name.contains(&wanted))
        .map(|shape| (shape.name, compare(&shape)))
        .collect();
    if shapes.is_empty() {
        eprintln!("no shape has `{wanted}` in its name");
        process::exit(2);
    }
    report::print(&shapes);
}

fn compare(shape: &Shape) -> Vec<Timing> {
    let name = shape.name;
    let ours = Inputs::<skipstone_mask::NullableIndexExprResult>::new(shape);
    let lance = Inputs::<lance_select::NullableIndexExprResult>::new(shape);
    for case in Case::all() {
        let agree = ours.evaluate(case).bounds() == lance.evaluate(case).bounds();
        assert!(agree, "{name}: the sides give different rows for `{case}`");
    }
    // The sides take turns, so that a slow spell of the machine falls on both.
    Case::all()
        .map(|case| Timing {
            case,
            ours: timer::time(&format!("{name}: Skipstone"), &ours, case, shape.batch),
            lance: timer::time(&format!("{name}: Lance"), &lance, case, shape.batch),
        })
        .collect()
}
