//! The options, by Lance's names.

use skipstone_text::{Analyzer, AnalyzerSettings, Language, Tokenizer};

use super::InvertedIndex;
use crate::secondary::Options;
use crate::{Error, Result};

const KNOWN: [&str; 12] = [
    "with_position",
    "base_tokenizer",
    "language",
    "max_token_length",
    "lower_case",
    "stem",
    "remove_stop_words",
    "custom_stop_words",
    "ascii_folding",
    "min_ngram_length",
    "max_ngram_length",
    "prefix_only",
];

/// Each character starts a term of every length.
const LONGEST_NGRAM: usize = 40;

pub(super) fn parse(kind: &str, options: &Options) -> Result<InvertedIndex> {
    options.allow_only(kind, &KNOWN)?;
    let tokenizer = tokenizer(options)?;
    let mut settings = AnalyzerSettings { tokenizer, ..AnalyzerSettings::default() };
    if let Some(name) = options.text("language")? {
        settings.language = Language::named(name).map_err(|it| Error::Option(it.to_string()))?;
    }
    if options.is_switched_off("max_token_length") {
        settings.max_token_length = None;
    } else if let Some(bytes) = options.count("max_token_length")? {
        settings.max_token_length = Some(bytes);
    }
    let has_words = !matches!(tokenizer, Tokenizer::Ngram { .. });
    settings.lower_case = options.flag("lower_case")?.unwrap_or(true);
    settings.stem = options.flag("stem")?.unwrap_or(has_words);
    settings.remove_stop_words = options.flag("remove_stop_words")?.unwrap_or(has_words);
    settings.custom_stop_words = options.texts("custom_stop_words")?;
    settings.ascii_folding = options.flag("ascii_folding")?.unwrap_or(true);
    let has_positions = options.flag("with_position")?.unwrap_or(false);
    Ok(InvertedIndex { analyzer: Analyzer::new(settings), has_positions })
}

fn tokenizer(options: &Options) -> Result<Tokenizer> {
    let min = options.count("min_ngram_length")?.unwrap_or(3);
    let max = options.count("max_ngram_length")?.unwrap_or(min.max(3));
    let prefix_only = options.flag("prefix_only")?.unwrap_or(false);
    if min == 0 || min > max || max > LONGEST_NGRAM {
        return Err(Error::Option(format!(
            "`min_ngram_length` and `max_ngram_length` ascend from 1 to {LONGEST_NGRAM}, \
             and are {min} and {max}"
        )));
    }
    Ok(match options.text("base_tokenizer")?.unwrap_or("simple") {
        "simple" => Tokenizer::Simple,
        "whitespace" => Tokenizer::Whitespace,
        "raw" => Tokenizer::Raw,
        "ngram" => Tokenizer::Ngram { min, max, prefix_only },
        "icu" => Tokenizer::Segmenter { splits_at_punctuation: false },
        "icu/split" => Tokenizer::Segmenter { splits_at_punctuation: true },
        other => {
            return Err(Error::Option(format!(
                "`{}` is no tokenizer: there are simple, whitespace, raw, ngram, and for scripts \
                 without spaces icu and icu/split",
                other.escape_debug()
            )));
        }
    })
}
