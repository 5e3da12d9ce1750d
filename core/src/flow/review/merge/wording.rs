//! The words of a title that a finding's id keeps, so that a rewording can be known again.

use std::collections::HashSet;

use indexmap::IndexSet;
use rust_stemmers::{Algorithm, Stemmer};

use super::names::{self, split};
use super::words::{COMMON, EMPTY, is_linking};

/// Words that start alike count as one, as `divides` and `division` do.
const WORD_START: usize = 4;

/// Stored ids depend on all that shapes this, the lists of common words too.
pub struct Wording {
    /// Every word that says anything, in the order of the alphabet.
    pub all: Vec<String>,
    /// Those that say what is wrong, the most telling first.
    pub key_words: Vec<String>,
}

impl Wording {
    /// `code` is the line that the finding is on.
    pub fn of_title(title: &str, code: &str) -> Self {
        let is_in = |list: &str, word: &str| list.split(' ').any(|it| it == word);
        let spelled: Vec<_> = split(title).collect();
        let in_line = Self::words(code);
        // Two faults in one function both name it.
        let place =
            names::after_in(&spelled, is_linking).iter().copied().chain(names::in_code(title));
        let place: HashSet<_> = place.map(start).filter(|it| !in_line.contains(it)).collect();

        let mut words = Vec::from_iter(spelled.iter().map(|word| word.to_lowercase()));
        words.retain(|word| !is_in(EMPTY, word));
        let stemmer = Stemmer::create(Algorithm::English);
        let mut all = Vec::from_iter(words.iter().map(|word| stemmer.stem(word).into_owned()));
        all.sort();
        all.dedup();

        words.retain(|word| !is_in(COMMON, word) && !place.contains(&start(word)));
        words.sort_by_cached_key(|word| {
            (in_line.contains(&start(word)), usize::MAX - word.len(), word.clone())
        });
        let key_words: IndexSet<_> = words.iter().map(|word| start(word)).collect();
        Self { all, key_words: key_words.into_iter().collect() }
    }

    /// Each word of `text`, as [`Self::key_words`] would have it.
    pub fn words(text: &str) -> HashSet<String> {
        split(text).map(start).collect()
    }
}

/// A name in code is kept whole, since many start alike.
fn start(word: &str) -> String {
    let lower = word.to_lowercase();
    if !word.chars().all(char::is_alphabetic) {
        return lower;
    }
    lower.trim_end_matches('s').chars().take(WORD_START).collect()
}
