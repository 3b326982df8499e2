//! From a text to its terms: a tokenizer finds the words, and filters change or drop each.

mod fold;
mod language;
mod tokenizer;

use std::sync::{Arc, LazyLock};

use hashbrown::HashSet;

pub use language::Language;
pub use tokenizer::Tokenizer;
pub(crate) use tokenizer::Word;

/// A stored index covers nothing once this changes. The first number counts changes to this folder.
const LIBRARIES: &str =
    "1, deunicode 1.6.2, frostem 3.20261223.1, icu_segmenter 2.4.0, stop-words 0.10.1";

/// The filters run in the order of these fields. The defaults are Lance's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AnalyzerSettings {
    /// What finds the words.
    pub tokenizer: Tokenizer,
    /// Of the stemmer and the stop words.
    pub language: Language,
    /// Drops the words of so many bytes or more.
    pub max_token_length: Option<usize>,
    /// Makes letters small.
    pub lower_case: bool,
    /// Cuts off endings.
    pub stem: bool,
    /// Drops the language's commonest words.
    pub remove_stop_words: bool,
    /// Stand in place of the language's own.
    pub custom_stop_words: Option<Vec<String>>,
    /// Takes the accents off Latin letters.
    pub ascii_folding: bool,
}

impl Default for AnalyzerSettings {
    fn default() -> Self {
        Self {
            tokenizer: Tokenizer::Simple,
            language: Language::ENGLISH,
            max_token_length: Some(40),
            lower_case: true,
            stem: true,
            remove_stop_words: true,
            custom_stop_words: None,
            ascii_folding: true,
        }
    }
}

/// Gives texts and queries the same terms.
#[derive(Debug, PartialEq, Eq)]
pub struct Analyzer {
    settings: AnalyzerSettings,
    stop_words: HashSet<String>,
}

impl Analyzer {
    /// One with these `settings`.
    pub fn new(settings: AnalyzerSettings) -> Arc<Self> {
        static DEFAULT: LazyLock<Arc<Analyzer>> =
            LazyLock::new(|| Analyzer::build(AnalyzerSettings::default()));
        if settings == DEFAULT.settings { DEFAULT.clone() } else { Self::build(settings) }
    }

    /// One whose terms are the runs of letters and digits, just as they are written.
    pub fn verbatim() -> Arc<Self> {
        Self::build(AnalyzerSettings {
            max_token_length: None,
            lower_case: false,
            stem: false,
            remove_stop_words: false,
            ascii_folding: false,
            ..AnalyzerSettings::default()
        })
    }

    fn build(settings: AnalyzerSettings) -> Arc<Self> {
        let stop_words = match &settings.custom_stop_words {
            _ if !settings.remove_stop_words => HashSet::new(),
            Some(words) => words.iter().cloned().collect(),
            None => settings.language.stop_words().map(String::from).collect(),
        };
        Arc::new(Self { settings, stop_words })
    }

    /// What it was made with.
    pub fn settings(&self) -> &AnalyzerSettings {
        &self.settings
    }

    /// Names all that terms rest on beside the settings.
    pub fn meaning() -> String {
        format!("{LIBRARIES}, Unicode {:?}", char::UNICODE_VERSION)
    }

    /// The terms of `text`, each with its position. A dropped word leaves a gap.
    pub fn terms(&self, text: &str) -> Vec<(String, u32)> {
        let mut terms = Vec::new();
        self.words(text, |word| {
            terms.extend(self.term(&text[word.bytes]).map(|term| (term, word.position)));
        });
        terms
    }

    pub(crate) fn words(&self, text: &str, take: impl FnMut(Word)) {
        self.settings.tokenizer.split(text, take);
    }

    /// What the filters make of `word`, unless they drop it.
    pub(crate) fn term(&self, word: &str) -> Option<String> {
        if self.settings.max_token_length.is_some_and(|limit| word.len() >= limit) {
            return None;
        }
        let mut term = self.lower_cased(word);
        if self.settings.stem {
            term = self.settings.language.stem(&term);
        }
        (!self.stop_words.contains(&term)).then(|| self.folded(term))
    }

    /// As [`Self::term`], for what is only the start of a word, or is misspelled.
    pub(crate) fn unstemmed(&self, word: &str) -> String {
        self.folded(self.lower_cased(word))
    }

    fn lower_cased(&self, word: &str) -> String {
        if !self.settings.lower_case {
            word.into()
        } else if word.is_ascii() {
            word.to_ascii_lowercase()
        } else {
            // Letter by letter, since `str::to_lowercase` looks at the place of a sigma.
            word.chars().flat_map(char::to_lowercase).collect()
        }
    }

    fn folded(&self, term: String) -> String {
        if self.settings.ascii_folding && !term.is_ascii() { fold::to_ascii(&term) } else { term }
    }
}
