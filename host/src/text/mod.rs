//! The core's helpers for text, with a `markdown` that knows the lines of our reports.

pub mod markdown;

pub use brainstorm_core::text::*;

/// Pieces of at most `bytes` that together are `text`. It breaks before a heading where one is near,
/// and else at the best break that there is.
pub fn in_pieces(mut text: &str, bytes: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while text.len() > bytes {
        let room = &text[..text.floor_char_boundary(bytes)];
        let late = |mark: &&str| room.rfind(mark).filter(|at| *at > bytes / 2).map(|at| at + 1);
        // Without a break, a piece must not start with what would then read as a heading.
        let anywhere =
            || room.rfind(char::is_alphabetic).filter(|at| *at > 0).unwrap_or(room.len());
        let (piece, rest) =
            text.split_at(["\n##", "\n\n", "\n"].iter().find_map(late).unwrap_or_else(anywhere));
        pieces.push(piece);
        text = rest;
    }
    pieces.push(text);
    pieces
}
