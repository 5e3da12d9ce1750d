//! Helpers for text: those of the core, and a `markdown` that protects the lines of our reports.
//!
//! This module works on strings only. It knows nothing of runs, providers or settings.

pub mod markdown;

pub use brainstorm_core::text::*;

/// Splits `text` into pieces of at most `max_bytes` each, which joined give `text` again.
/// There is always at least one piece.
pub fn in_pieces(mut text: &str, max_bytes: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while text.len() > max_bytes {
        let (piece, rest) = text.split_at(best_break(text, max_bytes));
        pieces.push(piece);
        text = rest;
    }
    pieces.push(text);
    pieces
}

/// Returns the offset, at most `max_bytes`, at which to split Markdown `text`. It prefers the start
/// of a heading, then a blank line, then any line break, if that fills over half of the piece.
fn best_break(text: &str, max_bytes: usize) -> usize {
    let window = &text[..text.floor_char_boundary(max_bytes)];
    for mark in ["\n##", "\n\n", "\n"] {
        if let Some(newline) = window.rfind(mark)
            && newline > max_bytes / 2
        {
            return newline + 1;
        }
    }
    // Within a line, split before a letter, so that the next piece can't read as a heading.
    let last_letter = window.rfind(char::is_alphabetic);
    last_letter.filter(|offset| *offset > 0).unwrap_or(window.len())
}
