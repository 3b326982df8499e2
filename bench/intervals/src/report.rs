//! The Markdown tables that end a run.

use crate::case::Case;

/// One case's median times, in nanoseconds.
pub struct Timing {
    pub case: Case,
    pub ours: f64,
    pub lance: f64,
}

impl Timing {
    fn ratio(&self) -> f64 {
        self.lance / self.ours
    }

    fn cells(&self) -> String {
        let (ours, lance) = (duration(self.ours), duration(self.lance));
        format!("{ours} | {lance} | {:.2}", self.ratio())
    }
}

pub fn print(shapes: &[(&str, Vec<Timing>)]) {
    println!("\nA ratio is Lance's time over Skipstone's, so above 1 Skipstone is faster.\n");
    println!("| Shape | Case | Skipstone | Lance | Ratio |\n|---|---|--:|--:|--:|");
    for (shape, timings) in shapes {
        for timing in timings {
            println!("| {shape} | {} | {} |", code(timing.case), timing.cells());
        }
    }

    println!("\n| Shape | Operator | Geometric mean | Worst pair | Skipstone | Lance | Ratio |");
    println!("|---|---|--:|---|--:|--:|--:|");
    for (shape, timings) in shapes {
        for operator in ['&', '|'] {
            let pairs = || timings.iter().filter(|t| t.case.operator() == operator);
            let logs: f64 = pairs().map(|timing| timing.ratio().ln()).sum();
            let mean = (logs / pairs().count() as f64).exp();
            let worst = pairs().min_by(|a, b| a.ratio().total_cmp(&b.ratio())).expect("a pair");
            let (operator, pair) = (code(operator), code(worst.case));
            println!("| {shape} | {operator} | {mean:.2} | {pair} | {} |", worst.cells());
        }
    }
}

/// A bar ends a table cell even within backticks.
fn code(text: impl ToString) -> String {
    format!("`{}`", text.to_string().replace('|', "\\|"))
}

fn duration(nanos: f64) -> String {
    match nanos {
        ..1e3 => format!("{nanos:.0} ns"),
        ..1e6 => format!("{:.2} µs", nanos / 1e3),
        _ => format!("{:.2} ms", nanos / 1e6),
    }
}
