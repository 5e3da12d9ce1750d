//! Splits a large change into parts of related files, each small enough for a model to read well.
//! Every seat reviews each part in a conversation of its own.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::paths;
use crate::change::{Change, hunks};
use crate::limits::KB;

/// A change up to this size is read whole.
const WHOLE_BYTES: usize = 150 * KB;
/// The most bytes in one part of a larger change.
const PART_BYTES: usize = 100 * KB;
/// A part smaller than this is never halved. If so little is too long for a model, the rest of the
/// prompt is the cause.
const MIN_SPLIT_BYTES: usize = 4 * KB;

/// The text that one conversation reviews: some files, or pieces of files, with line numbers added.
#[derive(Clone, Debug, Default)]
pub struct Part(Vec<Piece>);

/// Consecutive lines of one file's diff, or of the text between files.
#[derive(Clone, Debug)]
struct Piece {
    /// The file's path, or None for text that belongs to no file.
    path: Option<String>,
    /// The file's diff header. Each piece of a file repeats it.
    header: Arc<str>,
    body: Arc<str>,
    /// The line at which `body` starts, counted from 1 within its file's hunks or within plain
    /// code.
    first_line: usize,
}

/// Returns the number of parts that a change of this size needs, if each part is full.
pub fn fewest_parts(bytes: usize) -> usize {
    if bytes <= WHOLE_BYTES { 1 } else { bytes.div_ceil(PART_BYTES) }
}

/// Splits `change` into the parts that are reviewed. A small change is one part, and a change with
/// nothing to send has none. In a large one, related files stay together where they fit.
pub fn split(change: &Change) -> Vec<Part> {
    let pieces = pieces_of(change);
    if pieces.is_empty() {
        return Vec::new();
    }
    if change.sent_bytes() <= WHOLE_BYTES {
        return vec![Part(pieces)];
    }

    let mut related: IndexMap<_, Vec<_>> = IndexMap::new();
    for piece in pieces {
        related.entry(piece.path.as_deref().map(grouping_key)).or_default().push(piece);
    }

    let mut parts: Vec<Part> = Vec::new();
    for group in related.into_values().flat_map(|group| Part(group).split_to_fit(PART_BYTES)) {
        match parts.last_mut().filter(|last| last.bytes() + group.bytes() <= PART_BYTES) {
            Some(last) => last.0.extend(group.0),
            None => parts.push(group),
        }
    }
    parts
}

/// Returns one piece for each sent file, with line numbers added where the diff has them, and one
/// for each stretch of text between the files.
fn pieces_of(change: &Change) -> Vec<Piece> {
    let piece = |path: Option<&String>, header: &str, body: &str| Piece {
        path: path.cloned(),
        header: header.into(),
        body: body.into(),
        first_line: 1,
    };

    let mut pieces = Vec::new();
    for file in &change.files {
        pieces.push(piece(None, "", &file.lead));
        if file.is_loose {
            pieces.push(piece(Some(&file.path), "", &file.diff));
            continue;
        }
        let text = hunks::numbered(&file.diff);
        let (header, body) = text.split_at(text.find("\n@@").map_or(0, |end| end + 1));
        pieces.push(piece(Some(&file.path), header, body));
    }
    pieces.push(piece(None, "", &change.rest));
    pieces.retain(|piece| piece.bytes() > 0);
    pieces
}

/// Returns a key that is the same for a source file, its header and its test: the file's name
/// without its extension or words such as `test`. A generic name such as `mod` or `index` gives the
/// whole path instead. Git's order already keeps folders together.
fn grouping_key(path: &str) -> String {
    let name = paths::file_name(path);
    let words = name.split('.').next().unwrap_or_default().split(['_', '-']);
    let stem: String = words.filter(|word| !["test", "tests", "spec"].contains(word)).collect();
    if ["", "mod", "index", "init", "main", "lib"].contains(&&*stem) {
        path.to_owned()
    } else {
        stem
    }
}

impl Part {
    /// Returns the part's text as a prompt shows it.
    pub fn text(&self) -> String {
        self.0.iter().flat_map(|piece| [&*piece.header, &piece.body]).collect()
    }

    /// Returns the paths of the files that the part has pieces of, in order.
    pub fn paths(&self) -> IndexSet<&str> {
        self.0.iter().filter_map(|piece| piece.path.as_deref()).collect()
    }

    /// Returns true if the part has a piece of the file at `path`. It is false for None.
    pub fn has(&self, path: Option<&str>) -> bool {
        path.is_some() && self.0.iter().any(|piece| piece.path.as_deref() == path)
    }

    /// Returns true if the part has text that belongs to no file, such as plain code or a commit
    /// message.
    pub fn has_other_text(&self) -> bool {
        self.0.iter().any(|piece| piece.path.is_none() && !piece.body.trim().is_empty())
    }

    /// Returns the line at which the part starts, for telling a model where a piece of plain code
    /// begins. Panics if the part is empty.
    pub fn first_line(&self) -> usize {
        self.0[0].first_line
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(Piece::bytes).sum()
    }

    /// Splits the part roughly in half: between pieces if it has several, and otherwise between
    /// lines. Returns None if the part is too small to split, or is a single line.
    pub fn halves(&self) -> Option<[Self; 2]> {
        if self.bytes() < MIN_SPLIT_BYTES {
            return None;
        }
        if let [piece] = &self.0[..] {
            let [first, second] = piece.halves()?;
            return Some([Self(vec![first]), Self(vec![second])]);
        }

        let half = self.bytes() / 2;
        let mut bytes_so_far = 0;
        let mut pieces_in_half = 0;
        for piece in &self.0 {
            bytes_so_far += piece.bytes();
            if bytes_so_far > half {
                break;
            }
            pieces_in_half += 1;
        }
        let (first, second) = self.0.split_at(pieces_in_half.clamp(1, self.0.len() - 1));
        Some([Self(first.to_vec()), Self(second.to_vec())])
    }

    /// Halves the part repeatedly until each result has at most `bytes`, or can't be split further.
    fn split_to_fit(self, bytes: usize) -> Vec<Self> {
        if self.bytes() > bytes
            && let Some(halves) = self.halves()
        {
            halves.into_iter().flat_map(|half| half.split_to_fit(bytes)).collect()
        } else {
            vec![self]
        }
    }
}

impl Piece {
    fn bytes(&self) -> usize {
        self.header.len() + self.body.len()
    }

    /// Splits the piece near its middle: before a hunk that starts in its second quarter, or else
    /// at the end of a line. Returns None if the piece is a single line.
    fn halves(&self) -> Option<[Self; 2]> {
        let (before, after) =
            self.body.split_at(self.body.floor_char_boundary(self.body.len() / 2));
        let at_hunk = before.rfind("\n@@").filter(|at| *at > before.len() / 2);
        let at_line =
            || before.rfind('\n').or_else(|| Some(before.len() + after.trim_end().find('\n')?));
        let (first, second) = self.body.split_at(at_hunk.or_else(at_line)? + 1);
        let first_line = self.first_line + first.lines().count();
        Some([
            Self { body: first.into(), ..self.clone() },
            Self { body: second.into(), first_line, ..self.clone() },
        ])
    }
}
