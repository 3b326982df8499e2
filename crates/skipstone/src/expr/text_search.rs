//! LIKE and `contains` that look for a word in all the texts of an array at once, and not row by row.

use arrow::array::{Array, AsArray, BooleanArray, BooleanBufferBuilder, RecordBatch, StringArray};
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::{Column, LikeExpr, NotExpr};
use memchr::memmem::Finder;

use super::{ExprRef, literal};

/// Shorter words are in so many rows that a search finds no stretch to skip.
const LEAST_WORD_BYTES: usize = 2;

/// A test of whether a column has some words, in order.
pub(super) struct TextSearch {
    column: usize,
    words: Vec<String>,
    /// Whether the texts are put in lower case first.
    folds_case: bool,
    negated: bool,
}

impl TextSearch {
    pub(super) fn of(expr: &ExprRef) -> Option<Self> {
        let text = |expr| literal(expr)?.try_as_str()?;
        if let Some(negation) = expr.downcast_ref::<NotExpr>() {
            return Self::of(negation.arg()).map(|it| Self { negated: !it.negated, ..it });
        }
        let Some(like) = expr.downcast_ref::<LikeExpr>() else {
            let [operand, word] = arguments(expr, "contains")? else { return None };
            return Self::new(operand, vec![text(word)?.into()]);
        };
        let pattern = text(like.pattern()).filter(|pattern| !pattern.contains(['_', '\\']))?;
        let words = pattern.strip_prefix('%')?.strip_suffix('%')?.split('%');
        let mut search = Self::new(like.expr(), words.map(String::from).collect())?;
        search.negated = like.negated();
        if like.case_insensitive() {
            // The Kelvin sign is a k to ILIKE.
            pattern.is_ascii().then_some(())?;
            search.words.iter_mut().for_each(|word| word.make_ascii_lowercase());
            search.folds_case = true;
        }
        Some(search)
    }

    fn new(operand: &ExprRef, words: Vec<String>) -> Option<Self> {
        let lowered = arguments(operand, "lower").and_then(<[_]>::first);
        let column = lowered.unwrap_or(operand).downcast_ref::<Column>()?.index();
        let is_worth_it = words[0].len() >= LEAST_WORD_BYTES;
        is_worth_it.then_some(Self { column, words, folds_case: lowered.is_some(), negated: false })
    }

    /// `None` if the texts are of another type, or their case is not ASCII's.
    pub(super) fn run(&self, batch: &RecordBatch) -> Option<BooleanArray> {
        let texts: &StringArray = batch.column(self.column).as_string_opt()?;
        let offsets = texts.value_offsets();
        let first = offsets[0] as usize;
        let end_of = |row: usize| offsets[row + 1] as usize - first;
        let bytes = &texts.value_data()[first..offsets[texts.len()] as usize];
        if self.folds_case && !bytes.is_ascii() {
            return None;
        }
        let folded = self.folds_case.then(|| bytes.to_ascii_lowercase());
        let bytes = folded.as_deref().unwrap_or(bytes);

        let finders: Vec<_> = self.words.iter().map(Finder::new).collect();
        let after = |from: usize, finder: &Finder, end: usize| {
            Some(from + finder.find(bytes.get(from..end)?)? + finder.needle().len())
        };
        let mut found = BooleanBufferBuilder::new(texts.len());
        found.advance(texts.len());
        let mut row = 0;
        let mut searched = 0;
        while let Some(hit) = finders[0].find(&bytes[searched..]).map(|hit| searched + hit) {
            while end_of(row) <= hit {
                row += 1;
            }
            // A hit that runs past its row leaves no room for another there.
            searched = end_of(row);
            let rest = Some(hit + self.words[0].len()).filter(|&rest| rest <= searched);
            let later =
                |rest| finders[1..].iter().try_fold(rest, |from, it| after(from, it, searched));
            found.set_bit(row, rest.and_then(later).is_some());
        }
        let found = found.finish();
        Some(BooleanArray::new(if self.negated { !&found } else { found }, texts.nulls().cloned()))
    }
}

/// Those of `expr`, if it calls the function of that `name`.
fn arguments<'a>(expr: &'a ExprRef, name: &str) -> Option<&'a [ExprRef]> {
    expr.downcast_ref::<ScalarFunctionExpr>().filter(|call| call.name() == name).map(|it| it.args())
}
