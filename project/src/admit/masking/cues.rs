//! Searches a text for many short words, the *cues* of a masking rule, in one pass.
//!
//! A general searcher, such as Aho-Corasick, took two to three times as long here: it can't use
//! vector instructions for so many words in any case, and it is slow to restart after a match.

use std::ops::Range;

/// A match: its byte range in the text, and the word's index in the list.
pub struct Cue {
    pub span: Range<usize>,
    pub index: usize,
}

/// A searcher for a fixed list of words. Bit masks filter on three bytes, and only the words that
/// pass are compared in full.
pub struct Cues {
    words: Vec<&'static str>,
    ignores_case: bool,
    /// For each of the first three positions and each byte, a bit mask of the words that allow that
    /// byte there. Word `n` has bit `n % 64`, so the words of a long list share bits.
    allowed: Box<[[u64; 256]; 3]>,
}

impl Cues {
    /// Builds a case-sensitive searcher. Each word must have at least two bytes.
    pub fn exact(words: impl IntoIterator<Item = &'static str>) -> Self {
        Self::new(words.into_iter().collect(), false)
    }

    /// Builds a searcher that ignores ASCII case. Each word must have at least two bytes.
    pub fn in_any_case(words: impl IntoIterator<Item = &'static str>) -> Self {
        Self::new(words.into_iter().collect(), true)
    }

    fn new(words: Vec<&'static str>, ignores_case: bool) -> Self {
        let mut allowed = Box::new([[0; 256]; 3]);
        for (index, word) in words.iter().enumerate() {
            let bit = 1 << (index % 64);
            for (position, table) in allowed.iter_mut().enumerate() {
                match word.as_bytes().get(position) {
                    Some(byte) if ignores_case => {
                        table[usize::from(byte.to_ascii_lowercase())] |= bit;
                        table[usize::from(byte.to_ascii_uppercase())] |= bit;
                    }
                    Some(byte) => table[usize::from(*byte)] |= bit,
                    // A two-byte word allows any third byte.
                    None => {
                        for mask in table {
                            *mask |= bit;
                        }
                    }
                }
            }
        }
        Self { words, ignores_case, allowed }
    }

    /// Returns the first cue at or after `start`, or None. Of two that start together, the longer
    /// wins.
    pub fn find(&self, text: &[u8], start: usize) -> Option<Cue> {
        let [first, second, third] = &*self.allowed;
        // The words whose first byte, and whose first two bytes, have just been passed.
        let mut after_one = 0;
        let mut after_two = 0;
        let mut at = start;
        while at < text.len() {
            let byte = usize::from(text[at]);
            let candidates = after_two & third[byte];
            if candidates != 0
                && let Some(cue) = self.longest_at(text, at - 2, candidates)
            {
                return Some(cue);
            }
            after_two = after_one & second[byte];
            after_one = first[byte];
            at += 1;
        }

        // A two-byte word may end the text.
        if after_two == 0 { None } else { self.longest_at(text, at - 2, after_two) }
    }

    /// Returns all the cues in `text`, in order and without overlaps.
    pub fn find_all<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Cue> + 'a {
        std::iter::successors(self.find(text, 0), |last| self.find(text, last.span.end))
    }

    pub fn are_in(&self, text: &[u8]) -> bool {
        self.find(text, 0).is_some()
    }

    /// Returns the longest word that occurs at `start`, among those whose bit is set in
    /// `candidates`.
    fn longest_at(&self, text: &[u8], start: usize, mut candidates: u64) -> Option<Cue> {
        let mut longest: Option<Cue> = None;
        while candidates != 0 {
            let mut index = candidates.trailing_zeros() as usize;
            candidates &= candidates - 1;
            while let Some(word) = self.words.get(index) {
                let span = start..start + word.len();
                let is_longer = longest.as_ref().is_none_or(|cue| cue.span.end < span.end);
                if is_longer
                    && text.get(span.clone()).is_some_and(|bytes| self.is_same(bytes, word))
                {
                    longest = Some(Cue { span, index });
                }
                index += 64;
            }
        }
        longest
    }

    fn is_same(&self, text: &[u8], word: &str) -> bool {
        let word = word.as_bytes();
        if self.ignores_case { text.eq_ignore_ascii_case(word) } else { text == word }
    }
}

#[cfg(test)]
mod tests {
    use super::Cues;

    #[test]
    fn the_first_and_longest_cue_is_found_in_a_list_of_any_length() {
        let words = || ["pass", "pw"].into_iter().chain(["zzz"; 70]).chain(["password"]);
        for (cues, text, expected) in [
            (Cues::exact(words()), "pw password passwor pw", vec![1, 72, 0, 1]),
            (Cues::exact(words()), "PW Pass pas p", vec![]),
            (Cues::in_any_case(words()), "PW aPassWord", vec![1, 72]),
        ] {
            let found: Vec<_> = cues.find_all(text.as_bytes()).map(|cue| cue.index).collect();
            assert_eq!(found, expected, "{text}");
        }
    }
}
