//! Finds secrets in Kubernetes manifests, where a document's `kind` says what its values are.

use std::ops::Range;

use memchr::memmem;

use super::bytes::{byte_at, contains, is_base64, is_blank, is_in_name, is_quote, run_end};
use super::secret_names::NameRole;
use super::{SecretKind, SecretSpan, literals, values};

/// Adds to `found` the values under `data` and `stringData` in each `Secret` document, whatever
/// their names.
pub fn find(text: &[u8], found: &mut Vec<SecretSpan>) {
    for document in documents_of_kind(text, "Secret") {
        // The indentation of the `data:` that the line is under, and whether that holds base64.
        let mut section: Option<(usize, bool)> = None;
        // The indentation and the name of the last field in it, whose value may go on below.
        let mut last_field: Option<(usize, &[u8])> = None;
        let mut start = document.start;
        for line in text[document].split_inclusive(|byte| *byte == b'\n') {
            let line_start = start;
            start += line.len();
            let Some((indentation, name, value_start)) = parse_field(line) else {
                // A line that is no field may continue the value of the last one.
                let indentation = run_end(line, 0, is_blank);
                if let (Some((outer, name)), Some((_, is_encoded))) = (last_field, section)
                    && indentation > outer
                    && !line.trim_ascii().iter().any(|byte| is_blank(*byte))
                {
                    found.extend(secret_in_field(text, line_start + indentation, name, is_encoded));
                }
                continue;
            };

            section = section.filter(|(outer, _)| indentation > *outer);
            last_field = section.map(|_| (indentation, name));
            match section {
                None if name == b"data" => section = Some((indentation, true)),
                None if name == b"stringData" => section = Some((indentation, false)),
                Some((_, is_encoded)) => {
                    found.extend(secret_in_field(text, line_start + value_start, name, is_encoded));
                }
                None => {}
            }
        }
    }
}

/// Returns the byte ranges, in order, of the `SealedSecret` and `ExternalSecret` documents. Their
/// values are encrypted, or only say where a secret is stored.
pub fn documents_without_secrets(text: &[u8]) -> Vec<Range<usize>> {
    let mut documents = documents_of_kind(text, "SealedSecret");
    documents.extend(documents_of_kind(text, "ExternalSecret"));
    // A `Secret` names the one that it was made from as its owner, and its values are plain.
    documents.retain(|document| documents_of_kind(&text[document.clone()], "Secret").is_empty());
    documents.sort_by_key(|document| document.start);
    documents
}

/// Returns the byte ranges of the documents that have a `kind` field with this value. Documents are
/// separated by `---` lines.
fn documents_of_kind(text: &[u8], kind: &str) -> Vec<Range<usize>> {
    // In a diff, a separator follows its line's marker.
    let is_separator = |at: &usize| matches!(text[..*at], [.., b'\n'] | [.., b'\n', b'+' | b' ']);
    let mut documents: Vec<Range<usize>> = Vec::new();
    for at in memmem::find_iter(text, kind) {
        let done = documents.last().map_or(0, |document| document.end);
        if at < done || is_in_name(byte_at(text, at + kind.len())) || !follows_kind(&text[..at]) {
            continue;
        }
        let start = memmem::rfind_iter(&text[done..at], "---")
            .map(|offset| done + offset)
            .find(is_separator);
        let end =
            memmem::find_iter(&text[at..], "---").map(|offset| at + offset).find(is_separator);
        documents.push(start.unwrap_or(done)..end.unwrap_or(text.len()));
    }
    documents
}

/// Returns whether the text `before` a word ends with the label of a `kind` field.
fn follows_kind(before: &[u8]) -> bool {
    let labels = ["kind: ", "kind: \"", "kind: '", "\"kind\": \""];
    labels.iter().any(|label| before.ends_with(label.as_bytes()))
}

/// Parses a `name: value` line of YAML or JSON. Returns its indentation, its name and the offset of
/// its value, or None for any other line.
fn parse_field(line: &[u8]) -> Option<(usize, &[u8], usize)> {
    let indentation = run_end(line, 0, |byte| is_blank(byte) || byte == b'+');
    let name_start = indentation + usize::from(is_quote(byte_at(line, indentation)));
    let name_end = run_end(line, name_start, is_in_name);
    let colon = name_end + usize::from(is_quote(byte_at(line, name_end)));
    let is_field = name_end > name_start && byte_at(line, colon) == b':';
    is_field.then(|| (indentation, &line[name_start..name_end], run_end(line, colon + 1, is_blank)))
}

/// Judges the value at `start` of the field `name` in a `Secret`. `is_encoded` is true under
/// `data`, where only base64 counts. Returns None if the value is not a secret.
fn secret_in_field(text: &[u8], start: usize, name: &[u8], is_encoded: bool) -> Option<SecretSpan> {
    let literal = literals::field_value(text, start)?;
    let value = &text[literal.span.clone()];
    let is_valid_base64 = value.len().is_multiple_of(4)
        && value.len() >= values::SHORTEST
        && value.iter().all(|byte| is_base64(*byte) || *byte == b'=');

    let kind = if !is_encoded {
        values::judge(text, &literal, || Some(NameRole::Password))?
    } else if !is_valid_base64 {
        return None;
    } else if value.len() < 24 {
        // Any text looks random in base64, so only a long value is likely to be random.
        SecretKind::Doubtful
    } else {
        values::kind_of_password(value)
    };

    let is_public =
        [".crt", ".pub", "cert", "user", "host"].iter().any(|part| contains(name, part));
    Some(SecretSpan {
        span: literal.span,
        kind: if is_public { SecretKind::Doubtful } else { kind },
    })
}
