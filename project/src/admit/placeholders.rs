//! Masking that can be undone, for the copy that a CLI edits. Each secret gets a placeholder of its
//! own, so it returns to the right place however the CLI moves the lines.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::ensure;

use super::masking::{self, SecretKind, SecretSpan};
use crate::secret;

/// How a placeholder starts. The mask in a prompt starts the same way.
const MASK_START: &str = "[masked secret";

/// The secrets that were taken out of a project copy. A placeholder is the prefix, the secret's
/// number and `]`.
pub struct Placeholders {
    /// The start of each placeholder. Its random part keeps project text from being taken for one.
    prefix: String,
    /// The secrets, indexed by their numbers.
    secrets: Vec<String>,
    /// For each file, the numbers of the secrets that it had.
    by_file: HashMap<String, Range<usize>>,
}

impl Placeholders {
    pub(crate) fn new() -> Self {
        let prefix = format!("{MASK_START} {:04x}-", fastrand::u16(..));
        Self { prefix, secrets: Vec::new(), by_file: HashMap::new() }
    }

    /// Returns the `text` of the file at `path` with a placeholder for each secret, and remembers
    /// the secrets. Returns None if it has no secret.
    pub(super) fn hide(&mut self, path: &str, text: &str) -> Option<String> {
        let spans = secret_spans(text);
        if spans.is_empty() {
            return None;
        }

        let first = self.secrets.len();
        self.by_file.insert(path.to_owned(), first..first + spans.len());
        let mut hidden = String::with_capacity(text.len());
        let mut copied = 0;
        for span in spans {
            hidden.push_str(&text[copied..span.start]);
            hidden.push_str(&format!("{}{}]", self.prefix, self.secrets.len()));
            copied = span.end;
            self.secrets.push(text[span].to_owned());
        }
        Some(hidden + &text[copied..])
    }

    /// Returns a file of the copy with its secrets back in place. Bytes that are not UTF-8 are
    /// returned unchanged.
    pub fn restore(&self, bytes: Vec<u8>) -> Vec<u8> {
        match str::from_utf8(&bytes) {
            Ok(text) if text.contains(&self.prefix) => self.restored(text).0.into_bytes(),
            _ => bytes,
        }
    }

    /// Returns the numbers of the placeholders that the `changed` files once had, and that none of
    /// them has now. Each file is a path with its edited contents.
    pub fn removed_from(&self, changed: &[(String, Vec<u8>)]) -> HashSet<usize> {
        let had = changed.iter().filter_map(|(path, _)| self.by_file.get(path).cloned());
        let mut removed: HashSet<_> = had.flatten().collect();
        for number in changed.iter().flat_map(|(_, edited)| self.numbers_in(edited)) {
            removed.remove(&number);
        }
        removed
    }

    /// Returns the numbers of the placeholders in `bytes`.
    pub fn numbers_in(&self, bytes: &[u8]) -> HashSet<usize> {
        let text = String::from_utf8_lossy(bytes);
        let numbers = text.split(&self.prefix).skip(1).filter_map(|rest| rest.split(']').next());
        numbers.filter_map(|number| number.parse().ok()).collect()
    }

    /// Fails if an `edited` file of the copy would lose a secret or expose one once it is restored:
    /// it has a mask that can't be undone, or a secret has moved to where masking would miss it.
    /// `original` is the project's version, which is empty for a new file.
    pub fn check(&self, edited: &[u8], original: &[u8]) -> anyhow::Result<()> {
        let is_text = str::from_utf8(edited).is_ok();
        let edited = String::from_utf8_lossy(edited);
        let (text, restored) = self.restored(&edited);

        let masks = |text: &str| text.matches(MASK_START).count();
        let gains_mask = masks(&text) > masks(&String::from_utf8_lossy(original));
        let keeps_placeholder =
            if is_text { text.contains(&self.prefix) } else { !restored.is_empty() };
        ensure!(!gains_mask && !keeps_placeholder, "it has a mask in place of a secret");
        if restored.is_empty() {
            return Ok(());
        }

        let hidden = secret_spans(&text);
        let stays_hidden = |span: &Range<usize>| {
            let next = hidden.partition_point(|hidden_span| hidden_span.end < span.end);
            hidden.get(next).is_some_and(|hidden_span| hidden_span.start <= span.start)
        };
        ensure!(
            restored.iter().all(stays_hidden),
            "it moves a secret to where it would no longer be masked"
        );
        Ok(())
    }

    /// Returns `text` with each known placeholder replaced by its secret, and the spans of those
    /// secrets in the result. A placeholder with an unknown number is left as it is.
    fn restored(&self, text: &str) -> (String, Vec<Range<usize>>) {
        let mut pieces = text.split(&self.prefix);
        let mut restored = pieces.next().unwrap_or_default().to_owned();
        let mut spans = Vec::new();
        for piece in pieces {
            let known = piece.split_once(']').and_then(|(number, rest)| {
                Some((self.secrets.get(number.parse::<usize>().ok()?)?, rest))
            });
            match known {
                Some((secret, rest)) => {
                    spans.push(restored.len()..restored.len() + secret.len());
                    restored.extend([secret, rest]);
                }
                None => restored.extend([&self.prefix, piece]),
            }
        }
        (restored, spans)
    }
}

/// Returns the spans of key-shaped strings and of the user's own API keys, in order and without
/// overlaps.
fn secret_spans(text: &str) -> Vec<Range<usize>> {
    let mut all = masking::find(text);
    all.extend(
        secret::spans(text)
            .into_iter()
            .map(|span| SecretSpan { span, kind: SecretKind::Credential }),
    );
    masking::merged(all).into_iter().map(|found| found.span).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "kX9mQ2vL7p4wZr8Tn3Ys6Bd1";
    const SECOND: &str = "Hq5Jc0Vu7Ne2Ra9Wf4Lg8Pk3";

    #[test]
    fn an_edited_file_gets_its_secrets_back_or_is_refused() {
        let original = format!(
            "# Logs show [masked secret].\r\ndev_token = \"{FIRST}\"\r\nprod_token = \"{SECOND}\"\r\n"
        );
        let mut placeholders = Placeholders::new();
        let hidden = placeholders.hide("a.py", &original).unwrap();
        assert!(!hidden.contains(FIRST) && !hidden.contains(SECOND), "{hidden}");
        let quoted: Vec<_> = hidden.split('"').collect();
        let first = quoted[1];
        let second = quoted[3];

        for (edited, expected) in [
            (hidden.clone(), Ok(original.clone())),
            ("gone = true\n".into(), Ok("gone = true\n".into())),
            (
                format!("api_key = '{second}' # prod\nsecret = '{first}'\n"),
                Ok(format!("api_key = '{SECOND}' # prod\nsecret = '{FIRST}'\n")),
            ),
            (hidden.replace(first, masking::MASK), Err("has a mask")),
            (format!("dev_token = \"{}\"\n", first.replace("-0]", "-7]")), Err("has a mask")),
            (format!("Read this: {first}\n"), Err("no longer be masked")),
        ] {
            match (placeholders.check(edited.as_bytes(), original.as_bytes()), expected) {
                (Ok(()), Ok(text)) => {
                    assert_eq!(placeholders.restore(edited.into()), text.as_bytes())
                }
                (Err(error), Err(cause)) => assert!(error.to_string().contains(cause), "{error}"),
                (outcome, _) => panic!("{edited}: {outcome:?}"),
            }
        }
    }
}
