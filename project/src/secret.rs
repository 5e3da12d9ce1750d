//! Remembers the API keys and tokens that this process has read, and removes them from any text
//! that leaves the host.
//!
//! This module removes known values only. Finding unknown secrets by their shape is the job of
//! [`crate::admit`].

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;
use parking_lot::RwLock;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};

pub const REDACTED: &str = "[redacted]";

/// A shorter value may be a dummy such as `not-needed`, and removing it would damage answers.
pub const SHORTEST_REAL_KEY: usize = 12;
/// A key that mixes letters and digits is no word, so it is removed everywhere from this length.
const SHORTEST_MIXED_KEY: usize = 8;
/// A shorter key would turn up by chance inside the words and codes of an error.
const SHORTEST_KEY_IN_ERRORS: usize = 6;
const URL_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Every spelling of every key that this process has read, longest first.
static SPELLINGS: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// A provider's API key. Creating one registers it with [`scrub`], unless it is short enough to be
/// a dummy.
#[derive(Clone, Debug)]
pub struct Key(SecretString);

impl Key {
    pub fn new(value: &str) -> Self {
        let has = |class: fn(char) -> bool| value.contains(class);
        let is_mixed = has(char::is_alphabetic) && has(char::is_numeric);
        let shortest = if is_mixed { SHORTEST_MIXED_KEY } else { SHORTEST_REAL_KEY };
        if value.len() >= shortest {
            remember(value);
        }
        Self(value.into())
    }

    /// Redacts this key in an error `message` from its own provider, even if it is too short for
    /// [`scrub`].
    pub fn redact_in_error(&self, message: &str) -> String {
        let mut message = message.to_owned();
        for spelling in self.spellings_in_errors() {
            message = message.replace(&spelling, REDACTED);
        }
        message
    }

    /// Returns the spellings to redact in errors, or none if the key is so short that it would
    /// match by chance.
    fn spellings_in_errors(&self) -> Vec<String> {
        let is_long_enough = self.expose().len() >= SHORTEST_KEY_IN_ERRORS;
        if is_long_enough { spellings(self.expose()).into() } else { Vec::new() }
    }

    /// Returns the key in plain text.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

/// Makes [`scrub`] remove `value` from now on, also in its JSON and URL spellings. A value shorter
/// than [`SHORTEST_REAL_KEY`] is ignored.
pub fn register(value: &str) {
    if value.len() >= SHORTEST_REAL_KEY {
        remember(value);
    }
}

/// Adds the spellings of `value` to those that are removed, whatever its length.
fn remember(value: &str) {
    let mut known = SPELLINGS.write();
    for spelling in spellings(value) {
        if !known.contains(&spelling) {
            known.push(spelling);
        }
    }
    known.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
}

/// Stops removing `value`. This is for a token that has expired.
pub fn forget(value: &str) {
    let dead = spellings(value);
    SPELLINGS.write().retain(|spelling| !dead.contains(spelling));
}

/// Returns `value` as it is, escaped for JSON, the same with escaped slashes, and percent-encoded.
fn spellings(value: &str) -> [String; 4] {
    let quoted = serde_json::Value::from(value).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let in_url = utf8_percent_encode(value, URL_ESCAPED).to_string();
    [value.to_owned(), in_json.to_owned(), in_json.replace('/', "\\/"), in_url]
}

/// Replaces every known key in `text` with [`REDACTED`]. The start of a key is replaced too, if the
/// text was cut there with `…` and at least [`SHORTEST_REAL_KEY`] bytes of the key are left.
pub fn scrub(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for spelling in SPELLINGS.read().iter() {
        let start = &spelling[..spelling.floor_char_boundary(SHORTEST_REAL_KEY)];
        if memmem::find(text.as_bytes(), start.as_bytes()).is_none() {
            continue;
        }
        let clean = redact_cut_key(&text.replace(spelling, REDACTED), spelling);
        if clean != text {
            text = Cow::Owned(clean);
        }
    }
    text
}

/// Redacts each start of `key` that comes just before a `…` in `text`, if it is at least
/// [`SHORTEST_REAL_KEY`] bytes long. A text that was shortened may end within a key.
fn redact_cut_key(text: &str, key: &str) -> String {
    let pieces = text.split_inclusive('…').map(|piece| {
        let before = piece.strip_suffix('…').unwrap_or_default();
        match partial_key_length(before.as_bytes(), key.as_bytes()) {
            0..SHORTEST_REAL_KEY => piece.to_owned(),
            length => format!("{}{REDACTED}…", &before[..before.len() - length]),
        }
    });
    pieces.collect()
}

/// Returns the spans of the whole known keys in `text`, in no order. They may overlap.
pub(crate) fn spans(text: &str) -> Vec<Range<usize>> {
    let known = SPELLINGS.read();
    let found = known.iter().flat_map(|spelling| text.match_indices(spelling.as_str()));
    found.map(|(start, spelling)| start..start + spelling.len()).collect()
}

/// Does what [`scrub`] does to an owned text, without a copy when there is nothing to remove.
pub fn scrubbed(text: String) -> String {
    match scrub(&text) {
        Cow::Owned(clean) => clean,
        Cow::Borrowed(_) => text,
    }
}

/// Scrubs a byte stream in which a key may straddle two chunks.
#[derive(Default)]
pub struct StreamScrubber {
    /// The end of the data so far, held back because it could be the start of a key.
    held: Vec<u8>,
    /// Spellings to remove besides those that [`scrub`] does.
    more: Vec<String>,
}

impl StreamScrubber {
    /// Returns a scrubber for the body of an error from the provider that `key` was sent to. It
    /// removes that key even if it is too short for [`scrub`].
    pub fn for_error(key: &Key) -> Self {
        Self { held: Vec::new(), more: key.spellings_in_errors() }
    }

    /// Takes the next chunk, and returns the scrubbed bytes that are safe to pass on. A tail that
    /// could be the start of a key is held back until the next call.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut data = std::mem::take(&mut self.held);
        data.extend_from_slice(chunk);
        let known = SPELLINGS.read();
        let spellings = known.iter().chain(&self.more);
        for spelling in spellings.clone() {
            data = replace(data, spelling.as_bytes());
        }

        let tail =
            spellings.map(|key| partial_key_length(&data, key.as_bytes())).max().unwrap_or(0);
        self.held = data.split_off(data.len() - tail);
        data
    }

    /// Returns the bytes still held back at the end of the stream, which were not a whole key.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

/// Replaces each occurrence of `key` in `data` with [`REDACTED`].
fn replace(data: Vec<u8>, key: &[u8]) -> Vec<u8> {
    let mut clean = Vec::new();
    let mut copied = 0;
    for start in memmem::find_iter(&data, key) {
        clean.extend_from_slice(&data[copied..start]);
        clean.extend_from_slice(REDACTED.as_bytes());
        copied = start + key.len();
    }
    if copied == 0 {
        return data;
    }
    clean.extend_from_slice(&data[copied..]);
    clean
}

/// Returns the length of the longest incomplete start of `key` that `data` ends with, or 0.
fn partial_key_length(data: &[u8], key: &[u8]) -> usize {
    let tail = &data[data.len().saturating_sub(key.len() - 1)..];
    let mut starts = memchr::memchr_iter(key[0], tail).map(|start| &tail[start..]);
    starts.find(|start| key.starts_with(start)).map_or(0, <[u8]>::len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_removed_wherever_the_stream_splits() {
        Key::new("made-up/key+0123456789");
        let body = br#"a made-up/key+0123456789 b made-up\/key+0123456789 made-up%2Fkey%2B0123456789 made"#;
        for split in 0..=body.len() {
            let mut scrubber = StreamScrubber::default();
            let seen =
                [scrubber.push(&body[..split]), scrubber.push(&body[split..]), scrubber.finish()];
            assert_eq!(seen.concat(), b"a [redacted] b [redacted] [redacted] made");
        }
    }

    #[test]
    fn a_key_that_shortening_cut_is_removed_too() {
        Key::new("another-made-up-key-0123");
        assert_eq!(
            scrub("a… another-made-up-key-01… another-made-up"),
            "a… [redacted]… another-made-up"
        );
    }

    #[test]
    fn a_short_key_is_removed_from_errors_and_elsewhere_only_if_it_is_no_word() {
        for (value, in_answers, in_errors) in [
            ("k7Qw2mZp4x", true, true),
            ("not-needed", false, true),
            ("ollama", false, true),
            ("none", false, false),
        ] {
            let key = Key::new(value);
            let text = format!("Bad key {value}.");
            let streamed = StreamScrubber::for_error(&key).push(text.as_bytes());
            assert_eq!(scrub(&text) != text, in_answers, "{value}");
            assert_eq!(key.redact_in_error(&text) != text, in_errors, "{value}");
            assert_eq!(streamed == b"Bad key [redacted].", in_errors, "{value}");
        }
    }
}
