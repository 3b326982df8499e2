//! The chart as SVG: zones from left to right, and values upwards.

use super::{Fate, STRAYS, Strip, ZoneChart};
use crate::wording::grouped;

const WIDTH: f64 = 820.0;
const PLOT_HEIGHT: f64 = 240.0;
const LINE: f64 = 18.0;
/// About how wide a character is.
const CHARACTER: f64 = 6.8;
/// Each strip keeps about three pixels, so that one zone to read can be seen among any number.
const MOST_STRIPS: usize = 240;

/// Light, dark and between, so that they stay apart in grey and for the colour-blind.
fn colour(fate: Fate) -> &'static str {
    ["#d5d9de", "#1b4f91", "#f08c00"][fate as usize]
}

fn text(x: f64, y: f64, anchor: &str, text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    // XML has no way to write these two.
    let text = text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
}

fn rect(x: f64, y: f64, width: f64, height: f64, fill: &str) -> String {
    format!(
        r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{fill}"/>"#
    )
}

impl ZoneChart {
    /// The picture as one `<svg>` element, which refers to nothing outside itself.
    pub fn to_svg(&self) -> String {
        let strips = self.strips(MOST_STRIPS);
        let classes = self.stray_classes();
        let longest = self.axis.ticks.iter().map(|(_, label)| label.chars().count()).max();
        let left = 24.0 + CHARACTER * longest.unwrap_or(0).max(4) as f64;
        let right = WIDTH - 16.0;
        // As in the order of values, -NaN lies below the axis, and NaN and NULL above.
        let above: Vec<_> = classes.iter().copied().filter(|&class| class > 0).collect();
        let top = 50.0 + LINE * above.len() as f64;
        let bottom = top + PLOT_HEIGHT;
        let lane = |class| match above.iter().position(|&other| other == class) {
            Some(nth) => top - LINE * (nth + 1) as f64,
            None => bottom + LINE,
        };
        let base = bottom + LINE * (1 + classes.len() - above.len()) as f64;
        let y = |place| bottom - PLOT_HEIGHT * place;
        let step = (right - left) / strips.len().max(1) as f64;

        let mut parts = vec![format!(
            r#"<g font-size="14" font-weight="600">{}</g>"#,
            text(16.0, 24.0, "start", &self.title(100))
        )];
        for (place, label) in &self.axis.ticks {
            parts.push(rect(left, y(*place), right - left, 1.0, "#eef0f2"));
            parts.push(text(left - 8.0, y(*place) + 4.0, "end", label));
        }
        parts.extend(
            classes.iter().map(|&class| text(left - 8.0, lane(class) + 4.0, "end", STRAYS[class])),
        );
        let width = step - (step / 5.0).min(4.0);
        for (nth, strip) in strips.iter().enumerate() {
            let x = left + step * nth as f64;
            parts.push(format!("<g><title>{}</title>", self.tip(strip)));
            for (fate, (low, high)) in strip.spans() {
                let height = (y(low) - y(high)).max(3.0);
                parts.push(rect(x, (y(low) + y(high) - height) / 2.0, width, height, colour(fate)));
            }
            for (class, fate) in (0..).zip(strip.strays) {
                parts.extend(fate.map(|fate| rect(x, lane(class) - 3.0, width, 6.0, colour(fate))));
            }
            parts.push("</g>".into());
        }
        if !strips.is_empty() {
            parts.push(text(left, base + 4.0, "start", "zone 1"));
            parts.push(text((left + right) / 2.0, base + 4.0, "middle", "in table order"));
            parts.push(text(right, base + 4.0, "end", &grouped(self.zones.len() as u64)));
        }
        let legend = self.legend();
        let mut x = 16.0;
        for (fate, entry) in &legend {
            parts.push(rect(x, base + 20.0, 12.0, 12.0, colour(*fate)));
            parts.push(text(x + 18.0, base + 30.0, "start", entry));
            x += 36.0 + CHARACTER * entry.len() as f64;
        }
        let height = base + if legend.is_empty() { 16.0 } else { 46.0 };
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
             viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"12\" \
             fill=\"#24292f\">\n{}\n{}\n</svg>\n",
            rect(0.0, 0.0, WIDTH, height, "#fff"),
            parts.join("\n")
        )
    }

    fn tip(&self, strip: &Strip) -> String {
        let [skipped, certain, rechecked] = strip.rows.map(grouped);
        match self.filter {
            Some(_) => format!(
                "{}: {skipped} skipped, {certain} certain, {rechecked} rechecked",
                strip.label()
            ),
            None => format!("{}: {certain} rows", strip.label()),
        }
    }
}
