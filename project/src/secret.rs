//! Keys, and their removal from any text that leaves the host.

use std::borrow::Cow;
use std::sync::{PoisonError, RwLock};

use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};

pub const REDACTED: &str = "[redacted]";

/// Shorter keys are dummies such as `ollama`, and removing them would damage answers.
pub const SHORTEST_REAL_KEY: usize = 12;
const URL_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Every spelling of every key that this process has read, longest first.
static SPELLINGS: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// A provider's key. Making one is what teaches [`scrub`] to remove it.
#[derive(Clone, Debug)]
pub struct Key(SecretString);

impl Key {
    pub fn new(value: &str) -> Self {
        register(value);
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

/// Has [`scrub`] remove `value`, also as JSON and URLs spell it.
pub fn register(value: &str) {
    if value.len() < SHORTEST_REAL_KEY {
        return;
    }
    let mut known = SPELLINGS.write().unwrap_or_else(PoisonError::into_inner);
    for spelling in spellings(value) {
        if !known.contains(&spelling) {
            known.push(spelling);
        }
    }
    known.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
}

/// For a token that has expired.
pub fn forget(value: &str) {
    let dead = spellings(value);
    SPELLINGS.write().unwrap_or_else(PoisonError::into_inner).retain(|it| !dead.contains(it));
}

fn spellings(value: &str) -> [String; 4] {
    let quoted = serde_json::Value::from(value).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let in_url = utf8_percent_encode(value, URL_ESCAPED).to_string();
    [value.to_owned(), in_json.to_owned(), in_json.replace('/', "\\/"), in_url]
}

pub fn scrub(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for spelling in SPELLINGS.read().unwrap_or_else(PoisonError::into_inner).iter() {
        let start = &spelling[..spelling.floor_char_boundary(SHORTEST_REAL_KEY)];
        if memmem::find(text.as_bytes(), start.as_bytes()).is_some() {
            // A text that was shortened may end within the key.
            let whole = text.replace(spelling, REDACTED);
            let pieces = whole.split_inclusive('…').map(|piece| {
                let before = piece.strip_suffix('…').unwrap_or_default();
                match unfinished(before.as_bytes(), spelling.as_bytes()) {
                    0..SHORTEST_REAL_KEY => piece.to_owned(),
                    length => format!("{}{REDACTED}…", &before[..before.len() - length]),
                }
            });
            let clean: String = pieces.collect();
            if clean != text {
                text = Cow::Owned(clean);
            }
        }
    }
    text
}

/// [`scrub`], without a copy when there is nothing to remove.
pub fn scrubbed(text: String) -> String {
    match scrub(&text) {
        Cow::Owned(clean) => clean,
        Cow::Borrowed(_) => text,
    }
}

/// Scrubs a byte stream in which a key may straddle two chunks.
#[derive(Default)]
pub struct StreamScrubber {
    held: Vec<u8>,
}

impl StreamScrubber {
    /// Returns what is safe to pass on, and holds back a tail that could be the start of a key.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut data = std::mem::take(&mut self.held);
        data.extend_from_slice(chunk);
        let known = SPELLINGS.read().unwrap_or_else(PoisonError::into_inner);
        for spelling in known.iter() {
            data = replace(data, spelling.as_bytes());
        }
        let tail = known.iter().map(|key| unfinished(&data, key.as_bytes())).max().unwrap_or(0);
        self.held = data.split_off(data.len() - tail);
        data
    }

    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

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

/// The length of the longest start of `key` that `data` ends with.
fn unfinished(data: &[u8], key: &[u8]) -> usize {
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
    fn a_dummy_key_stays() {
        Key::new("ollama");
        assert_eq!(scrub("run ollama"), "run ollama");
    }
}
