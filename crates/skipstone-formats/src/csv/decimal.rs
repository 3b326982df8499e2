//! Settles whether a CSV file's numbers have a decimal point or a decimal comma.

use super::layout::Layout;
use crate::error::{Error, Result, shown};
use crate::options::DecimalMark;
use crate::value::Evidence;

/// The file's decimal mark. `numeric` are its columns of numbers.
pub(super) fn detect(
    layout: &Layout,
    numeric: &[(&str, &Evidence)],
    notes: &mut Vec<String>,
) -> Result<DecimalMark> {
    let mark = shown_mark(layout, numeric, notes)?;
    if let Some((name, _)) = numeric.iter().find(|(_, evidence)| evidence.is_grouped(mark)) {
        let file = &layout.text.file.name;
        let name = shown(name);
        let group = mark.characters().1;
        notes.push(format!("{file}: took `{group}` to group thousands, as in column {name} (--decimal or --column-type overrides this)"));
    }
    Ok(mark)
}

/// From the columns that only one mark reads.
fn shown_mark(
    layout: &Layout,
    numeric: &[(&str, &Evidence)],
    notes: &mut Vec<String>,
) -> Result<DecimalMark> {
    let file = &layout.text.file.name;
    let semicolons = layout.dialect.delimiter == b';';
    let showing = |mark| numeric.iter().find(|(_, evidence)| evidence.shown_mark() == Some(mark));
    let ambiguous =
        numeric.iter().filter(|(_, evidence)| evidence.marks.possible() == [true, true]);
    let mut ambiguous =
        ambiguous.filter_map(|(name, evidence)| Some((name, evidence.marks.ambiguous.as_ref()?)));
    match (showing(DecimalMark::Point), showing(DecimalMark::Comma)) {
        (point, Some((name, _))) if point.is_none() || semicolons => {
            notes.push(format!("{file}: read its numbers with a decimal comma, as column {} shows (--decimal sets it)", shown(name)));
            Ok(DecimalMark::Comma)
        }
        (Some(_), _) => Ok(DecimalMark::Point),
        // `1.234` is in doubt only where semicolons suggest a country of decimal commas.
        (None, _) => match ambiguous.find(|(_, example)| semicolons || example.shown.contains(','))
        {
            Some((name, example)) => Err(Error::at(
                file,
                example.line,
                format_args!(
                    "column {} has {}, which may be a fraction or thousands; give --decimal point or --decimal comma",
                    shown(name),
                    example.shown
                ),
            )),
            None => Ok(DecimalMark::Point),
        },
    }
}
