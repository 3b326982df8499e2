//! Functions of regular expressions.

mod replacement;
mod search;
mod syntax;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType::{Boolean, Int64, Utf8};
use datafusion::common::Result;
use datafusion::functions::regex as original;
use skipstone_exact::Typed;

use self::syntax::{Dialect, Patterns, translate};
use crate::function::parameter::{INTEGER, TEXT};
use crate::function::{Call, Form, Udf, apply, constant_text, define, replace};
use crate::text::text_list;

pub(crate) fn functions() -> Vec<Udf> {
    let test = |dialect, whole| {
        let kernel = move |call: &Call| is_match(call, dialect, whole);
        Form::new(&[TEXT, TEXT, TEXT], Boolean, kernel).optional(1)
    };
    vec![
        replace(
            original::regexp_like(),
            [test(Dialect::Postgres, false)
                .with_shortcut(|args| indexable(args, Dialect::Postgres))],
        ),
        define(
            &["regexp_matches"],
            [test(Dialect::DuckDb, false).with_shortcut(|args| indexable(args, Dialect::DuckDb))],
        ),
        define(&["regexp_full_match"], [test(Dialect::DuckDb, true)]),
        replace(
            original::regexp_replace(),
            [Form::typed_like(original::regexp_replace(), replacement::regexp_replace)],
        ),
        replace(
            original::regexp_match(),
            [Form::typed_like(original::regexp_match(), search::groups)],
        ),
        replace(
            original::regexp_count(),
            [Form::new(&[TEXT, TEXT, INTEGER, TEXT], Int64, search::count).optional(2)],
        ),
        replace(
            original::regexp_instr(),
            [
                // DataFusion's form lacks the fifth argument, which chooses an end of the match.
                Form::new(&[TEXT, TEXT, INTEGER, INTEGER, TEXT, INTEGER], Int64, |call| {
                    search::position(call, 4)
                })
                .optional(4),
                Form::new(&[TEXT, TEXT, INTEGER, INTEGER, INTEGER, TEXT, INTEGER], Int64, |call| {
                    search::position(call, 5)
                })
                .optional(2),
            ],
        ),
        define(
            &["regexp_extract"],
            [
                Form::new(&[TEXT, TEXT, TEXT], Utf8, |call| search::extract(call, 3, 2))
                    .optional(1),
                Form::new(&[TEXT, TEXT, INTEGER, TEXT], Utf8, |call| search::extract(call, 2, 3))
                    .optional(1),
            ],
        ),
        define(
            &["regexp_extract_all"],
            [Form::new(&[TEXT, TEXT, INTEGER, TEXT], text_list(), search::extract_all).optional(2)],
        ),
        define(
            &["regexp_split_to_array", "string_split_regex", "str_split_regex"],
            [Form::new(&[TEXT, TEXT, TEXT], text_list(), search::split).optional(1)],
        ),
    ]
}

fn is_match(call: &Call, dialect: Dialect, whole: bool) -> Result<ArrayRef> {
    let text = call.text(0)?;
    let mut patterns = Patterns::new(call, dialect, 2)?;
    patterns.whole = whole;
    call.booleans(|row| Ok(patterns.at(row)?.is_match(text.at(row))))
}

/// DataFusion's test of a constant pattern, which the optimizer and the indexes understand.
fn indexable(args: &[Typed], dialect: Dialect) -> Option<Typed> {
    let flags = args.get(2).map_or(Some(""), constant_text)?;
    let pattern = translate(constant_text(&args[1])?, flags, dialect)?;
    // A bad pattern is left for the kernel to describe.
    regex::Regex::new(&pattern).ok()?;
    apply(&original::regexp_like(), &[args[0].clone(), Typed::literal(pattern)]).ok()
}
