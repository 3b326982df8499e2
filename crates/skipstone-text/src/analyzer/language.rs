//! The stemmer and the stop words of each language.

use frostem::{Algorithm, Stemmer};

use crate::{Error, Result};

/// The words of NLTK's lists that are searched for all the same, by language: negations, since "not
/// found" is not "found", and the pieces of English contractions.
const KEPT: [(&str, &str); 14] = [
    ("da", "ikke"),
    ("de", "kein keine keinem keinen keiner keines nicht nichts ohne"),
    ("el", "δεν μή μήτε μη μην"),
    ("en", "ain aren couldn d didn doesn don hadn hasn haven isn ll m ma mightn mustn needn no"),
    ("en", "nor not o s shan shouldn t ve wasn weren won wouldn y"),
    ("es", "nada ni no sin"),
    ("fi", "ei eivät emme en et ette"),
    ("fr", "n ne pas"),
    ("it", "non"),
    ("nl", "geen niet niets zonder"),
    ("no", "ikke ikkje ingen uten"),
    ("pt", "nem não sem"),
    ("ru", "не нельзя нет ни никогда ничего"),
    ("sv", "ej icke ingen inte utan"),
];

/// One that has a stemmer and stop words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Language {
    name: &'static str,
    /// As in ISO 639-1.
    code: &'static str,
    stemmer: Algorithm,
}

impl Language {
    /// The default.
    pub const ENGLISH: Self = Self::new("English", "en", Algorithm::English);

    const ALL: [Self; 18] = [
        Self::new("Arabic", "ar", Algorithm::Arabic),
        Self::new("Danish", "da", Algorithm::Danish),
        Self::new("Dutch", "nl", Algorithm::Dutch),
        Self::ENGLISH,
        Self::new("Finnish", "fi", Algorithm::Finnish),
        Self::new("French", "fr", Algorithm::French),
        Self::new("German", "de", Algorithm::German),
        Self::new("Greek", "el", Algorithm::Greek),
        Self::new("Hungarian", "hu", Algorithm::Hungarian),
        Self::new("Italian", "it", Algorithm::Italian),
        Self::new("Norwegian", "no", Algorithm::Norwegian),
        Self::new("Portuguese", "pt", Algorithm::Portuguese),
        Self::new("Romanian", "ro", Algorithm::Romanian),
        Self::new("Russian", "ru", Algorithm::Russian),
        Self::new("Spanish", "es", Algorithm::Spanish),
        Self::new("Swedish", "sv", Algorithm::Swedish),
        Self::new("Tamil", "ta", Algorithm::Tamil),
        Self::new("Turkish", "tr", Algorithm::Turkish),
    ];

    const fn new(name: &'static str, code: &'static str, stemmer: Algorithm) -> Self {
        Self { name, code, stemmer }
    }

    /// The one of this English name, in any letter case.
    pub fn named(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|it| it.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = Self::ALL.map(|it| it.name).join(", ");
            Error(format!("`{}` is no language: there are {known}", name.escape_debug()))
        })
    }

    pub(super) fn stem(self, word: &str) -> String {
        Stemmer::new(self.stemmer).stem(word).into()
    }

    pub(super) fn stop_words(self) -> impl Iterator<Item = &'static str> {
        let own = KEPT.iter().filter(|(code, _)| *code == self.code);
        let kept = Vec::from_iter(own.flat_map(|(_, words)| words.split(' ')));
        let all = stop_words::lookup(self.code).unwrap_or_default().iter().copied();
        all.filter(move |word| !kept.contains(word) && !word.ends_with("n't"))
    }
}
