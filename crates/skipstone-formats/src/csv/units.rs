//! Knows a row of units, or a rule of dashes, under the header.

use super::sample::{Sample, class};
use crate::value::{Class, Markers};

/// Units that no symbol or bracket gives away, in lower case.
const WORDS: &str = "mm cm m km in ft mi mg g kg t lb lbs oz ml l ns us ms s sec min h hr hours d \
    days years yr c f k deg pa hpa kpa mbar bar psi mmhg v mv a ma w kw mw wh kwh mwh hz khz mhz j \
    kj kcal n db rpm bpm mph ppm ppb bytes kb mb gb m2 m3 pcs no. count unit units utc usd eur gbp \
    chf jpy cny inr cad aud";

fn is_unit(text: &str) -> bool {
    let bracketed = matches!(text.as_bytes(), [b'[', .., b']'] | [b'(', .., b')']);
    let is_word = |part: &str| WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(part));
    let has_symbol = text.contains(['%', '‰', '°', 'µ', '²', '³', '$', '€', '£', '¥', '₹']);
    text.len() <= 16
        && class(text) == Class::Text
        && !text.starts_with(['<', '>'])
        && (bracketed || has_symbol || text.split('/').all(is_word))
}

fn is_dashes(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte == b'-')
}

impl Sample<'_> {
    /// Whether the record at `index` holds units or dashes and nothing that could be data.
    pub(super) fn is_units(&self, index: usize, markers: &Markers) -> bool {
        let Some((record, below)) = self.records.get(index..).and_then(<[_]>::split_first) else {
            return false;
        };
        let filled = || record.cells.iter().map(|cell| &*cell.text).filter(|text| !text.is_empty());
        let typed = self.typed_columns(index, markers);
        if filled().all(is_dashes) {
            // A lone dash is also a way to write NULL.
            let mut others = below.iter().flat_map(|record| &record.cells);
            let is_rule = record.filled() > 1 && filled().all(|text| text.len() > 1);
            return is_rule
                || (record.filled() > 1
                    && !markers.told
                    && typed.iter().any(|(cell, _)| is_dashes(cell))
                    && !others.any(|cell| cell.text == "-"));
        }
        let is_label =
            |text: &&str| !text.is_empty() && !is_dashes(text) && markers.find(text) == 0;
        let labels: Vec<_> = typed.iter().map(|(cell, _)| *cell).filter(is_label).collect();
        let units = labels.iter().filter(|label| is_unit(label)).count();
        // A word above a column of text may be a value, so all others must be above typed ones.
        let others = filled().filter(is_label).filter(|text| !is_unit(text)).count();
        // With no empty cell beside it, a letter may be a size or a grade.
        let is_letter =
            matches!(&record.cells[..], [cell] if cell.text.parse().is_ok_and(char::is_alphabetic));
        units > 0
            && !is_letter
            && units >= others
            && units + others == labels.len()
            && labels.iter().all(|label| class(label) == Class::Text)
    }
}
