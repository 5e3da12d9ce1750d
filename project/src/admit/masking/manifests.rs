//! Reads Kubernetes manifests, in which a document's kind says what its values are.

use std::ops::Range;

use memchr::memmem;

use super::bytes::{byte_at, contains, is_base64, is_blank, is_in_name, is_quote, run_end};
use super::secret_names::Role;
use super::{Found, Kind, literals, values};

/// Finds the values of each `Secret`, whatever their names.
pub fn find(text: &[u8], found: &mut Vec<Found>) {
    for document in documents_of_kind(text, "Secret") {
        // The indentation of the `data:` that the line is under, and whether that holds base64.
        let mut section: Option<(usize, bool)> = None;
        // The indentation and the name of the last field in it, whose value may go on below.
        let mut last_field: Option<(usize, &[u8])> = None;
        let mut start = document.start;
        for line in text[document].split_inclusive(|byte| *byte == b'\n') {
            let line_start = start;
            start += line.len();
            let Some((indentation, name, value_start)) = field(line) else {
                let indentation = run_end(line, 0, is_blank);
                if let (Some((outer, name)), Some((_, is_encoded))) = (last_field, section)
                    && indentation > outer
                    && !line.trim_ascii().iter().any(|byte| is_blank(*byte))
                {
                    found.extend(secret(text, line_start + indentation, name, is_encoded));
                }
                continue;
            };
            section = section.filter(|(outer, _)| indentation > *outer);
            last_field = section.map(|_| (indentation, name));
            match section {
                None if name == b"data" => section = Some((indentation, true)),
                None if name == b"stringData" => section = Some((indentation, false)),
                Some((_, is_encoded)) => {
                    found.extend(secret(text, line_start + value_start, name, is_encoded));
                }
                None => {}
            }
        }
    }
}

/// The documents whose values are encrypted, or only say where a secret is kept. They are in order.
pub fn documents_without_secrets(text: &[u8]) -> Vec<Range<usize>> {
    let mut documents = documents_of_kind(text, "SealedSecret");
    documents.extend(documents_of_kind(text, "ExternalSecret"));
    // A `Secret` names the one that it was made from as its owner, and its values are plain.
    documents.retain(|document| documents_of_kind(&text[document.clone()], "Secret").is_empty());
    documents.sort_by_key(|document| document.start);
    documents
}

fn documents_of_kind(text: &[u8], kind: &str) -> Vec<Range<usize>> {
    // In a diff, a separator has its line's mark before it.
    let is_separator = |at: &usize| matches!(text[..*at], [.., b'\n'] | [.., b'\n', b'+' | b' ']);
    let mut documents: Vec<Range<usize>> = Vec::new();
    for at in memmem::find_iter(text, kind) {
        let done = documents.last().map_or(0, |document| document.end);
        if at < done || is_in_name(byte_at(text, at + kind.len())) || !follows_kind(&text[..at]) {
            continue;
        }
        let start =
            memmem::rfind_iter(&text[done..at], "---").map(|it| done + it).find(is_separator);
        let end = memmem::find_iter(&text[at..], "---").map(|it| at + it).find(is_separator);
        documents.push(start.unwrap_or(done)..end.unwrap_or(text.len()));
    }
    documents
}

fn follows_kind(before: &[u8]) -> bool {
    let labels = ["kind: ", "kind: \"", "kind: '", "\"kind\": \""];
    labels.iter().any(|label| before.ends_with(label.as_bytes()))
}

/// The indentation and the name of a line of YAML or JSON, and where its value starts.
fn field(line: &[u8]) -> Option<(usize, &[u8], usize)> {
    let indentation = run_end(line, 0, |byte| is_blank(byte) || byte == b'+');
    let name_start = indentation + usize::from(is_quote(byte_at(line, indentation)));
    let name_end = run_end(line, name_start, is_in_name);
    let colon = name_end + usize::from(is_quote(byte_at(line, name_end)));
    let is_field = name_end > name_start && byte_at(line, colon) == b':';
    is_field.then(|| (indentation, &line[name_start..name_end], run_end(line, colon + 1, is_blank)))
}

fn secret(text: &[u8], start: usize, name: &[u8], is_encoded: bool) -> Option<Found> {
    let literal = literals::field_value(text, start)?;
    let value = &text[literal.span.clone()];
    let is_encoding = value.len().is_multiple_of(4)
        && value.len() >= values::SHORTEST
        && value.iter().all(|byte| is_base64(*byte) || *byte == b'=');
    let kind = match is_encoded {
        // Any text looks random in base64, so only a long one is likely to be so.
        true if is_encoding && value.len() < 24 => Kind::Doubtful,
        true if is_encoding => values::kind_of_password(value),
        true => return None,
        false => values::judge(text, &literal, || Some(Role::Password))?,
    };
    let is_public = [".crt", ".pub", "cert", "user", "host"].iter().any(|it| contains(name, it));
    Some(Found { span: literal.span, kind: if is_public { Kind::Doubtful } else { kind } })
}
