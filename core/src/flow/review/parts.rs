//! A large change in parts of related files, each of which a model can read well.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::change::{Change, hunks};
use crate::limits::KB;

/// A change up to this size is read whole.
const WHOLE_BYTES: usize = 150 * KB;
const PART_BYTES: usize = 100 * KB;
/// Where so little is too long, the rest of the prompt is the cause.
const SMALLEST_SPLIT: usize = 4 * KB;

#[derive(Clone, Debug, Default)]
pub struct Part(Vec<Piece>);

/// Lines of one file, or of the text between files.
#[derive(Clone, Debug)]
struct Piece {
    path: Option<String>,
    /// Each piece of a file repeats it.
    header: Arc<str>,
    body: Arc<str>,
    /// Where `body` starts in its file's part or in plain code.
    first_line: usize,
}

/// The parts of a change of this size, if each were full.
pub fn fewest_parts(bytes: usize) -> usize {
    if bytes <= WHOLE_BYTES { 1 } else { bytes.div_ceil(PART_BYTES) }
}

/// There is no part for a change with nothing to send.
pub fn split(change: &Change) -> Vec<Part> {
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
    if change.sent_bytes() <= WHOLE_BYTES {
        return Vec::from_iter((!pieces.is_empty()).then_some(Part(pieces)));
    }
    let mut related: IndexMap<_, Vec<_>> = IndexMap::new();
    pieces.into_iter().for_each(|piece| {
        related.entry(piece.path.as_deref().map(subject)).or_default().push(piece)
    });
    let mut parts: Vec<Part> = Vec::new();
    for group in related.into_values().flat_map(|group| Part(group).within(PART_BYTES)) {
        match parts.last_mut().filter(|last| last.bytes() + group.bytes() <= PART_BYTES) {
            Some(last) => last.0.extend(group.0),
            None => parts.push(group),
        }
    }
    parts
}

/// The same for a source file, its header and its test. Git's order keeps folders together.
fn subject(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let words = name.split('.').next().unwrap_or_default().split(['_', '-']);
    let stem: String = words.filter(|word| !["test", "tests", "spec"].contains(word)).collect();
    if ["", "mod", "index", "init", "main", "lib"].contains(&&*stem) {
        path.to_owned()
    } else {
        stem
    }
}

impl Part {
    pub fn text(&self) -> String {
        self.0.iter().flat_map(|piece| [&*piece.header, &piece.body]).collect()
    }

    pub fn paths(&self) -> IndexSet<&str> {
        self.0.iter().filter_map(|piece| piece.path.as_deref()).collect()
    }

    pub fn has(&self, path: Option<&str>) -> bool {
        path.is_some() && self.0.iter().any(|piece| piece.path.as_deref() == path)
    }

    /// Whether it holds text that belongs to no file.
    pub fn has_other_text(&self) -> bool {
        self.0.iter().any(|piece| piece.path.is_none() && !piece.body.trim().is_empty())
    }

    pub fn first_line(&self) -> usize {
        self.0[0].first_line
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(Piece::bytes).sum()
    }

    /// Between files where there are several, and else between lines.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let half = Some(self.bytes()).filter(|bytes| *bytes >= SMALLEST_SPLIT)? / 2;
        if let [piece] = &self.0[..] {
            return Some(piece.halves()?.map(|piece| Self(vec![piece])));
        }
        let sums =
            self.0.iter().scan(0, |sum, piece| Some(*sum + piece.bytes()).inspect(|it| *sum = *it));
        let first = sums.take_while(|sum| *sum <= half).count().clamp(1, self.0.len() - 1);
        Some([&self.0[..first], &self.0[first..]].map(|pieces| Self(pieces.to_vec())))
    }

    fn within(self, bytes: usize) -> Vec<Self> {
        match (self.bytes() > bytes).then(|| self.halves()).flatten() {
            Some(halves) => halves.into_iter().flat_map(|half| half.within(bytes)).collect(),
            None => vec![self],
        }
    }
}

impl Piece {
    fn bytes(&self) -> usize {
        self.header.len() + self.body.len()
    }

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
