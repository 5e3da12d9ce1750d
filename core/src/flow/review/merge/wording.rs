//! Picks the words of a title that go into a finding's id, so that a later review can recognize the
//! same fault in other words.

use std::collections::HashSet;

use indexmap::IndexSet;
use rust_stemmers::{Algorithm, Stemmer};

use super::names::{self, split};
use super::words::{COMMON, EMPTY, is_linking};

/// Words with the same first so many letters count as one, as `divides` and `division` do.
const PREFIX_CHARS: usize = 4;

/// The words of a finding's title, as its id uses them. Stored ids depend on everything that shapes
/// these, including the lists of common words.
pub struct TitleWords {
    /// The stem of every word that says anything, sorted and each once.
    pub all: Vec<String>,
    /// The keys of the words that say what is wrong, the most distinctive first.
    pub key_words: Vec<String>,
}

impl TitleWords {
    /// Extracts the words of `title`. `code` is the line that the finding is on.
    ///
    /// The key words leave out common words, and words that name the location unless they are in
    /// `code`. Words that are not in `code` come first, and longer words before shorter ones.
    pub fn from_title(title: &str, code: &str) -> Self {
        let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
        let spelled: Vec<_> = split(title).collect();
        let in_line = Self::words(code);

        // Two faults in one function both name the function, so such words don't tell them apart.
        let location_words =
            names::after_in(&spelled, is_linking).iter().copied().chain(names::in_code(title));
        let location_words: HashSet<_> =
            location_words.map(word_key).filter(|key| !in_line.contains(key)).collect();

        let mut words = Vec::from_iter(spelled.iter().map(|word| word.to_lowercase()));
        words.retain(|word| !is_in(EMPTY, word));
        let stemmer = Stemmer::create(Algorithm::English);
        let mut all = Vec::from_iter(words.iter().map(|word| stemmer.stem(word).into_owned()));
        all.sort();
        all.dedup();

        words.retain(|word| !is_in(COMMON, word) && !location_words.contains(&word_key(word)));
        words.sort_by_cached_key(|word| {
            (in_line.contains(&word_key(word)), usize::MAX - word.len(), word.clone())
        });
        let key_words: IndexSet<_> = words.iter().map(|word| word_key(word)).collect();
        Self { all, key_words: key_words.into_iter().collect() }
    }

    /// Returns the key of each word in `text`, in the form that [`Self::key_words`] has.
    pub fn words(text: &str) -> HashSet<String> {
        split(text).map(word_key).collect()
    }
}

/// Returns the key by which a word is compared: its first four letters in lower case, after
/// dropping any final `s`. A word with a digit or an underscore is kept whole, since many names in
/// code start alike.
fn word_key(word: &str) -> String {
    let lower = word.to_lowercase();
    if !word.chars().all(char::is_alphabetic) {
        return lower;
    }
    lower.trim_end_matches('s').chars().take(PREFIX_CHARS).collect()
}
