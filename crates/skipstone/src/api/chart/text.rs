//! The chart for a terminal: a line for each zone or run of zones, with values from left to right.

use std::fmt::{self, Display};

use super::{Fate, STRAYS, ZoneChart};

const MOST_LINES: usize = 32;

/// Fates differ in shape as well as in colour.
fn mark(fate: Fate, cells: usize, colour: bool) -> String {
    let (glyph, code) = [("·", 90), ("█", 34), ("▒", 33)][fate as usize];
    let glyphs = glyph.repeat(cells);
    if colour { format!("\x1b[{code}m{glyphs}\x1b[0m") } else { glyphs }
}

impl ZoneChart {
    /// The picture in about `width` columns, with ANSI colours if `colour` is set.
    pub fn to_text(&self, width: usize, colour: bool) -> String {
        let strips = self.strips(MOST_LINES);
        let classes = self.stray_classes();
        let margin = strips.iter().map(|strip| strip.label().len()).fold("zones".len(), usize::max);
        let cells = width.saturating_sub(margin + 3 + 5 * classes.len()).clamp(20, 120);
        let cell = |place: f64| (place * (cells - 1) as f64).round() as usize;

        let names: String = classes.iter().map(|&class| format!(" {:>4}", STRAYS[class])).collect();
        let mut lines = vec![self.title(width.max(40)), String::new()];
        lines.push(format!("{:>margin$}  {} {names}", "zones", self.labels(cells, cell)));
        for strip in &strips {
            let mut fates = vec![None; cells];
            for (fate, (low, high)) in strip.spans() {
                fates[cell(low)..=cell(high).max(cell(low))].fill(Some(fate));
            }
            let draw = |fate: Option<Fate>, cells| {
                fate.map_or(" ".repeat(cells), |fate| mark(fate, cells, colour))
            };
            let range: String =
                fates.chunk_by(|a, b| a == b).map(|run| draw(run[0], run.len())).collect();
            let strays: String = classes
                .iter()
                .map(|&class| format!("   {} ", draw(strip.strays[class], 1)))
                .collect();
            lines.push(format!("{:>margin$} |{range}|{strays}", strip.label()));
        }
        let legend = self.legend().into_iter();
        let legend: Vec<_> =
            legend.map(|(fate, text)| format!("{} {text}", mark(fate, 2, colour))).collect();
        lines.extend((!legend.is_empty()).then(String::new).into_iter().chain(legend));
        lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    /// The labels of the axis that fit in `cells`, the ends first.
    fn labels(&self, cells: usize, cell: impl Fn(f64) -> usize) -> String {
        let mut line = vec![None; cells];
        let ticks = &self.axis.ticks;
        for (place, label) in ticks.first().into_iter().chain(ticks.iter().skip(1).rev()) {
            let length = label.chars().count().min(cells);
            let start = cell(*place).saturating_sub(length / 2).min(cells - length);
            let around = start.saturating_sub(2)..(start + length + 2).min(cells);
            if line[around].iter().all(Option::is_none) {
                line[start..].iter_mut().zip(label.chars()).for_each(|(cell, c)| *cell = Some(c));
            }
        }
        line.iter().map(|c| c.unwrap_or(' ')).collect()
    }
}

impl Display for ZoneChart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_text(80, false))
    }
}
