//! Finds the lines of private keys in PEM, OpenSSH, PGP and PuTTY form, whatever quotes, escapes
//! or code stand between them.

use std::ops::Range;

use memchr::memmem;

use super::bytes::{
    byte_at, byte_before, contains, ends_line, is_base64, is_blank, run_end, run_start, starts_with,
};
use super::randomness::is_random;
use super::{MASK, SecretKind, SecretSpan};

/// Strings in the lines that open or close a private key.
const MARKERS: [&str; 3] = ["PRIVATE KEY", "OpenVPN Static key", PUTTY];
const PUTTY: &str = "Private-Lines:";
/// Each line of a key but its last is at least this long.
const FULL_LINE: usize = 32;
/// How many characters of code may stand between two lines of a key. Indentation does not count.
const LINE_GAP: usize = 40;
/// How many characters may stand before a key's first line, where an encrypted key has headers.
const HEADER_GAP: usize = 200;

/// Adds to `found` the lines of each private key in `text`. They are read forwards from an opening
/// marker, and backwards from an `END` marker.
pub fn find(text: &[u8], found: &mut Vec<SecretSpan>) {
    let places =
        |marker: &'static str| memmem::find_iter(text, marker).map(|at| at..at + marker.len());
    let mut markers: Vec<_> = MARKERS.into_iter().flat_map(places).collect();
    markers.sort_by_key(|marker| marker.start);
    let mut markers = markers.into_iter().peekable();

    let mut read_until = 0;
    while let Some(marker) = markers.next() {
        let label_start = run_start(text, marker.start, 32, |byte| {
            byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' '
        });
        let label = &text[label_start..marker.start];
        let (lines, kind) = if contains(label, "END ") {
            // A hunk may show the end of a key without its start.
            (lines_before(text, read_until.min(label_start)..label_start), SecretKind::PrivateKey)
        } else {
            let next_marker = markers.peek().map_or(text.len(), |next| next.start);
            let lines = lines_after(&text[..next_marker], marker.end, HEADER_GAP);
            let is_armor = contains(label, "BEGIN ") || &text[marker.clone()] == PUTTY.as_bytes();
            (lines, if is_armor { SecretKind::PrivateKey } else { SecretKind::Doubtful })
        };
        read_until = lines.last().map_or(0, |line| line.end).max(marker.end);

        for span in lines {
            // A short line says too little to tell one key from another.
            let is_telling = span.len() >= FULL_LINE;
            found.push(SecretSpan {
                span,
                kind: if is_telling { kind } else { SecretKind::Doubtful },
            });
        }
    }
}

/// Adds to `found` any random base64 lines in the heading of a hunk or at its start. `text` is one
/// side of a diff, and `headings` are the offsets of its hunk headings.
///
/// A hunk may lie in the middle of a key, and git may take a key's line for the heading of a hunk
/// below it. No marker there says what the lines are, so they are masked as doubtful.
pub fn find_at_hunk_starts(text: &[u8], headings: &[usize], found: &mut Vec<SecretSpan>) {
    let is_key_line = |line: &Range<usize>| {
        let code = &text[line.clone()];
        let is_hex = code.iter().all(u8::is_ascii_hexdigit);
        (64..=76).contains(&code.len()) && !is_hex && is_random(code)
    };
    for (index, heading) in headings.iter().enumerate() {
        let hunk = &text[..headings.get(index + 1).map_or(text.len(), |next| *next)];
        let first_line = run_end(hunk, *heading, |byte| byte != b'\n');
        for (text, start) in [(&hunk[..first_line], *heading), (hunk, first_line)] {
            let lines = lines_after(text, start, 2);
            if lines.first().is_some_and(is_key_line) {
                found.extend(
                    lines.into_iter().map(|span| SecretSpan { span, kind: SecretKind::Doubtful }),
                );
            }
        }
    }
}

/// Returns the spans of a key's base64 lines, reading forwards from `start`. The first line must
/// start within `first_gap` visible characters. The result is empty if no key is there.
fn lines_after(text: &[u8], start: usize, first_gap: usize) -> Vec<Range<usize>> {
    let mut lines: Vec<Range<usize>> = Vec::new();
    let mut gap_left = first_gap;
    let mut at = start;
    while at < text.len() {
        if starts_with(&text[at..], MASK) {
            // This key has been masked before.
            break;
        }

        let run = run_at(text, at);
        if run.is_empty() {
            // This byte is not base64. It uses up the gap, unless it is whitespace.
            let is_escape = text[at] == b'\\' && byte_at(text, at + 1).is_ascii_alphabetic();
            let is_end = text[at..].starts_with(b"--") && !lines.is_empty();
            let Some(left) = gap_left.checked_sub(usize::from(text[at] > b' ')) else { break };
            if is_end {
                break;
            }
            gap_left = left;
            at += 1 + usize::from(is_escape);
            continue;
        }

        if &text[run.clone()] == b"END" {
            break;
        }
        at = run.end;
        if is_full_line(&text[run.clone()]) {
            gap_left = LINE_GAP;
            lines.push(run);
        } else if !lines.is_empty() && is_last_line(text, &run) {
            // Only PGP's checksum can follow the last line.
            gap_left = gap_left.min(8);
            lines.push(run);
        } else if let Some(left) = gap_left.checked_sub(run.len()) {
            gap_left = left;
        } else {
            break;
        }
    }
    lines
}

/// Returns the spans of a key's base64 lines in order, reading backwards from the end of `within`.
/// Reading stops at a mask, or after [`LINE_GAP`] characters of other text.
fn lines_before(text: &[u8], within: Range<usize>) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut gap_left = LINE_GAP;
    let mut at = within.end;
    while at > within.start && !text[..at].ends_with(MASK.as_bytes()) {
        let mut start =
            run_start(text, at, at - within.start, |byte| is_base64(byte) || byte == b'=');
        let has_escape = start < at && byte_before(text, start) == b'\\' && text[start] != b'/';
        let has_diff_mark = start < at && is_diff_mark(text, start);
        let run = start + usize::from(has_escape || has_diff_mark)..at;
        start = start.min(at - 1);

        if is_full_line(&text[run.clone()]) && is_random(&text[run.clone()]) {
            gap_left = LINE_GAP;
            lines.push(run);
        } else if lines.len() < 2 && !run.is_empty() && is_last_line(text, &run) {
            lines.push(run);
        } else if text[start] > b' ' {
            let Some(left) = gap_left.checked_sub(at - start) else { break };
            gap_left = left;
        }
        at = start;
    }
    lines.reverse();
    lines
}

/// Returns the span of the base64 at `start`, with its padding and any slashes that JSON has
/// escaped. The span is empty at a diff's `+` marker.
fn run_at(text: &[u8], start: usize) -> Range<usize> {
    let mut end = start;
    if !is_diff_mark(text, start) {
        loop {
            end = run_end(text, end, |byte| is_base64(byte) || byte == b'=');
            if !text[end..].starts_with(b"\\/") {
                break;
            }
            end += 2;
        }
    }
    start..end
}

/// Returns whether the byte at `at` is a `+` that starts a line.
fn is_diff_mark(text: &[u8], at: usize) -> bool {
    text[at] == b'+' && byte_before(text, at) == b'\n'
}

/// Returns whether a run of base64 could be a full line of a key. One under 60 characters must look
/// random, since a long name in the code that handles keys reads as words.
fn is_full_line(run: &[u8]) -> bool {
    run.len() >= 60 || run.len() >= FULL_LINE && is_random(run)
}

/// Returns whether `run` could be the short last line of a key: base64 that fills a line or a
/// string, or comes just before the `END` marker.
fn is_last_line(text: &[u8], run: &Range<usize>) -> bool {
    let before = &text[..run_start(text, run.start, 1024, is_blank)];
    let starts_line = matches!(
        before,
        [.., b'\n' | b'"' | b'\''] | [.., b'\\', b'n'] | [.., b'\n', b'+' | b'-' | b'#' | b'>']
    );
    let next = run_end(text, run.end, is_blank);
    let is_alone = ends_line(text, run.end) || b"\\\"'-".contains(&byte_at(text, next));
    let code = &text[run.clone()];
    let is_checksum = code.len() == 5 && code[0] == b'=';
    let is_whole = code.len().is_multiple_of(4) || is_checksum || code.ends_with(b"=");
    let has_letter = code.iter().any(u8::is_ascii_alphanumeric);
    // A key in one line has spaces where its line breaks were.
    let is_before_end = byte_at(text, next) == b'-';
    has_letter && (starts_line || is_before_end) && is_alone && (is_whole || is_random(code))
}
