//! Finds lines in a file, and tells identical lines apart by the blocks that enclose them. A
//! finding's id and its fix use this to stay with the right copy of a line when the file is edited.

use std::collections::HashMap;
use std::sync::Arc;

use crate::lookup::without_whitespace;
use crate::parse::finding::Spot;
use crate::text::digest;

/// The number of hex digits in the hash of a scope.
const SCOPE_DIGITS: usize = 6;

/// Numbered lines of one file: all of them, or only those that a diff shows.
#[derive(Default)]
pub struct FileLines<'a> {
    lines: Vec<FileLine<'a>>,
    /// For each line's text without whitespace, the indices in `lines` that have it.
    by_code: HashMap<String, Vec<usize>>,
}

struct FileLine<'a> {
    number: u32,
    text: &'a str,
    /// A hash of the headings of the blocks around the line. It is empty at the top level.
    scope: Arc<str>,
}

/// One place in a file at which some wanted lines were found.
#[derive(Clone, Debug)]
pub struct Occurrence {
    /// The number of the first line.
    pub line: u32,
    /// Which copy of the lines this is.
    pub spot: Spot,
}

impl<'a> FileLines<'a> {
    /// Indexes all the lines of a file's `text`.
    pub fn from_text(text: &'a str) -> Self {
        Self::new((1..).zip(text.lines()))
    }

    /// Indexes lines that come with their numbers, in order. The numbers may have gaps.
    pub fn new(numbered: impl IntoIterator<Item = (u32, &'a str)>) -> Self {
        let mut file = Self::default();
        let mut blocks = Blocks::default();
        for (number, text) in numbered {
            file.by_code.entry(without_whitespace(text)).or_default().push(file.lines.len());
            file.lines.push(FileLine { number, text, scope: blocks.enter(text) });
        }
        file
    }

    /// Returns every occurrence of `wanted` as whole, consecutive lines, from the top of the file.
    /// Whitespace is ignored.
    pub fn find(&self, wanted: &[&str]) -> Vec<Occurrence> {
        let wanted = Vec::from_iter(wanted.iter().map(|line| without_whitespace(line)));
        let starts = wanted.first().and_then(|first| self.by_code.get(first));
        let has_all = |start: &&usize| {
            let first = self.lines[**start].number;
            let run = self.lines[**start..].iter().zip(&wanted).zip(first..);
            let same = run.take_while(|((line, code), number)| {
                line.number == *number && without_whitespace(line.text) == **code
            });
            same.count() == wanted.len()
        };
        let found = starts.into_iter().flatten().filter(has_all).map(|start| &self.lines[*start]);
        let found: Vec<_> = found.collect();

        // Number the copies within each scope, and then give each the scope's total.
        let mut in_scope: HashMap<&str, u32> = HashMap::new();
        let mut occurrences = Vec::new();
        for FileLine { number, scope, .. } in &found {
            let above = in_scope.entry(scope).or_default();
            let is_only = found.len() == 1;
            let spot = Spot { scope: scope.to_string(), index: *above, count: 0, is_only };
            occurrences.push(Occurrence { line: *number, spot });
            *above += 1;
        }
        for Occurrence { spot, .. } in &mut occurrences {
            spot.count = in_scope[spot.scope.as_str()];
        }
        occurrences
    }

    /// Returns the text of up to `count` lines, starting with the line that has this `number`. The
    /// list is empty if that line is not known.
    pub fn starting_at(&self, number: u32, count: usize) -> Vec<&'a str> {
        let rest = self.lines.iter().skip_while(|line| line.number != number);
        rest.take(count).map(|line| line.text).collect()
    }
}

/// The stack of blocks that are open at the current line. They are read from the indentation, which
/// shows them in nearly every language.
#[derive(Default)]
struct Blocks<'a>(Vec<Block<'a>>);

/// A line that opens a block if more deeply indented lines follow it.
struct Block<'a> {
    indent: usize,
    heading: &'a str,
    /// The scope that the heading itself is in.
    outer: Arc<str>,
    /// The scope of the lines inside the block. It is computed on first use, since most lines open
    /// no block.
    inner: Option<Arc<str>>,
}

impl<'a> Blocks<'a> {
    /// Moves on to `line`, the file's next line, and returns its scope: a hash of the headings of
    /// the blocks around it.
    fn enter(&mut self, line: &'a str) -> Arc<str> {
        let indent = line.len() - line.trim_start().len();
        // A brace or an empty line names no block.
        let is_heading = line.contains(char::is_alphanumeric);
        if is_heading {
            while self.0.pop_if(|block| block.indent >= indent).is_some() {}
        }

        let scope = self.0.last_mut().map_or_else(Arc::default, |block| {
            let Block { heading, outer, inner, .. } = block;
            let name = || digest(&[outer, &without_whitespace(heading)])[..SCOPE_DIGITS].into();
            inner.get_or_insert_with(name).clone()
        });

        if is_heading {
            self.0.push(Block { indent, heading: line, outer: scope.clone(), inner: None });
        }
        scope
    }
}

/// Returns the occurrence that is nearest to `line`, or None if there are none.
pub fn nearest(occurrences: Vec<Occurrence>, line: u32) -> Option<Occurrence> {
    occurrences.into_iter().min_by_key(|occurrence| occurrence.line.abs_diff(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_known_again_when_it_moves_and_never_in_a_new_copy() {
        let then = "def a():\n    run(x)\n";
        let spot = FileLines::from_text(then).find(&["run(x)"]).remove(0).spot;
        for (name, now, expected) in [
            ("lines above", "import os\n\ndef a():\n    run(x)\n", Some(4)),
            ("a new name", "def b():\n    run( x )\n", Some(2)),
            ("a copy above", "def b():\n    run(x)\ndef a():\n    run(x)\n", Some(4)),
            ("a copy below", "def a():\n    run(x)\ndef b():\n    run(x)\n", Some(2)),
            ("a copy in its block", "def a():\n    run(x)\n    run(x)\n", None),
            ("two other blocks", "def b():\n    run(x)\ndef c():\n    run(x)\n", None),
        ] {
            let found = FileLines::from_text(now).find(&["run(x)"]);
            let same =
                Vec::from_iter(found.iter().filter(|occurrence| occurrence.spot.is_same_as(&spot)));
            let lines = Vec::from_iter(same.iter().map(|occurrence| occurrence.line));
            assert_eq!(lines, Vec::from_iter(expected), "{name}");
        }
    }

    #[test]
    fn several_lines_are_found_only_in_a_row() {
        let shown = FileLines::new([(1, "a = 1"), (2, "b = 2"), (7, "a = 1"), (20, "b = 2")]);
        let lines = Vec::from_iter(
            shown.find(&["a = 1", "b = 2"]).into_iter().map(|occurrence| occurrence.line),
        );
        assert_eq!(lines, [1]);
    }
}
