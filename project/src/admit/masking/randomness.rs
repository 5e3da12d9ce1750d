//! Tells randomly generated strings from words, names, versions and dates.
//!
//! Entropy can't do that for a string as short as a password, since twelve letters of English
//! repeat as seldom as twelve random ones. So this asks how much of a string can be read.

use super::bytes::run_end;

/// For each letter, those that often follow it in English and in code. These are under half of
/// all pairs, and make up 98% of the pairs in this project's words.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxyz",
    "aceijlorsuy",
    "acehikloprstuy",
    "abdegilmorsuy",
    "abcdefghijklmnopqrstvwxy",
    "aefilorstuy",
    "aeghilnorsu",
    "aeimorstuy",
    "abcdefgklmnoprstvxz",
    "aeosu",
    "aeinsu",
    "adefiklnopstuvy",
    "abeilmopsuy",
    "acdefgiklmnoprstuvwy",
    "abcdefgiklmnoprstuvwx",
    "aehiloprstuy",
    "lu",
    "abcdefgiklmnoprstuvwy",
    "acehiklmnopqstuwy",
    "acdefhiloprstuwy",
    "abcdefgilmnoprst",
    "aeio",
    "aehinors",
    "aceipt",
    "eimnopst",
    "aeio",
];
/// [`FOLLOWERS`] as bit masks: for each letter, one bit for each letter that often follows it.
const USUAL_PAIRS: [u32; 26] = {
    let mut pairs = [0; 26];
    let mut first = 0;
    while first < 26 {
        let followers = FOLLOWERS[first].as_bytes();
        let mut index = 0;
        while index < followers.len() {
            pairs[first] |= 1 << (followers[index] - b'a');
            index += 1;
        }
        first += 1;
    }
    pairs
};
/// Only this many bytes at the start of a value are judged.
const JUDGED_BYTES: usize = 96;
/// This many noise characters make a string random even beside as many readable ones, as after
/// `django-insecure-`.
const MUCH_NOISE: usize = 24;

/// Counts of a string's characters, by how readable they are.
#[derive(Default)]
struct Tally {
    /// Characters in words.
    readable: usize,
    /// Letters and digits that are jumbled together.
    noise: usize,
    /// Characters in numbers and abbreviations that stand alone, as in `2024`, `x64` and `sha256`.
    unclear: usize,
    /// Punctuation that no name, path or version has.
    odd_signs: usize,
}

/// Returns whether most of `value` looks randomly generated. It must have a letter and at least
/// seven characters of noise, and the noise must outweigh the readable words.
pub fn is_random(value: &[u8]) -> bool {
    let value = &value[..value.len().min(JUDGED_BYTES)];
    let mut tally = Tally::default();
    let mut has_letter = false;
    let mut has_digit = false;
    let mut at = 0;
    while at < value.len() {
        let end = run_end(value, at, |byte| byte.is_ascii_alphanumeric());
        if end > at {
            let digits = tally.add_group(&value[at..end]);
            has_digit |= digits > 0;
            has_letter |= digits < end - at;
        }
        match value.get(end) {
            None | Some(b'-' | b'_' | b'.' | b'/' | b':' | b'=' | b',') => {}
            // Text in another script is not made up.
            Some(0x80..) => tally.readable += 1,
            Some(_) => tally.odd_signs += 1,
        }
        at = end + 1;
    }

    let readable = tally.readable;
    // Many signs cut a random string into pieces that are too short to judge.
    let cut_off = if tally.odd_signs >= 2 { tally.unclear } else { 0 };
    let noise = tally.noise + tally.odd_signs + cut_off;
    // Abbreviations in a row, as in `tmpBufPtr`, are hard to read too, but they have no digits.
    let outweighs = if has_digit { noise > readable } else { noise > 2 * readable };
    has_letter && noise >= 7 && (outweighs || noise >= MUCH_NOISE && 2 * noise > readable)
}

impl Tally {
    /// Adds a run of letters and digits to the counts, and returns how many digits it has.
    fn add_group(&mut self, group: &[u8]) -> usize {
        let mut in_words = 0;
        let mut digits = 0;
        let mut pieces = 0;
        let mut at = 0;
        while at < group.len() {
            let end = piece_end(group, at);
            if group[at].is_ascii_digit() {
                digits += end - at;
            } else if is_word(&group[at..end]) {
                in_words += end - at;
            }
            pieces += 1;
            at = end;
        }

        // Where letters change their case this often, a word among them is there by chance.
        let is_choppy = group.len() >= 10 && 5 * pieces > 2 * group.len();
        if is_choppy {
            in_words = 0;
        }
        let other_letters = group.len() - in_words - digits;
        self.readable += in_words;
        if pieces > 2 || other_letters > 3 {
            self.noise += other_letters + digits;
        } else {
            self.unclear += other_letters + digits;
        }
        digits
    }
}

/// Returns the end of the number, or of the camel-case word, that starts at `start` in `name`.
pub fn piece_end(name: &[u8], start: usize) -> usize {
    if name[start].is_ascii_digit() {
        return run_end(name, start, |byte| byte.is_ascii_digit());
    }
    let capitals_end = run_end(name, start, |byte| byte.is_ascii_uppercase());
    let end = run_end(name, capitals_end, |byte| byte.is_ascii_lowercase());
    // The last capital of `HTTPServer` starts the next word.
    if capitals_end > start + 1 && end > capitals_end { capitals_end - 1 } else { end }
}

/// Returns whether `letters` could be one or more words: there are at least three, and at most one
/// pair in seven is unusual. They must all be ASCII letters.
pub fn is_word(letters: &[u8]) -> bool {
    if letters.len() < 3 {
        return false;
    }
    let index = |letter: u8| usize::from((letter | 0x20) - b'a');
    let is_unusual = |pair: &&[u8]| USUAL_PAIRS[index(pair[0])] & (1 << index(pair[1])) == 0;
    letters.windows(2).filter(is_unusual).count() <= letters.len() / 7
}

#[cfg(test)]
mod tests {
    use super::is_random;

    #[test]
    fn what_can_be_read_is_not_random() {
        for (value, expected) in [
            ("kX9mQ2vL7p4w", true),
            ("xkqjzvbnmwpdrtgh", true),
            ("9f8e7d6c5b4a3f2e", true),
            ("3f9a1c7e-5b2d-4e8f-a6c1-0d7b9e2f4a35", true),
            ("a$b(!7x#q2^m", true),
            ("oauth2ClientSecretV2Name", false),
            ("mysupersecretpassword", false),
            ("ubuntu-22.04-node18-x86_64-build", false),
            ("TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", false),
            ("2024-01-15T10:30:00Z", false),
            ("18446744073709551615", false),
            ("パスワードを入力してください", false),
        ] {
            assert_eq!(is_random(value.as_bytes()), expected, "{value}");
        }
    }
}
