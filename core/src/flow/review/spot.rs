//! Finds lines in a file, and tells identical ones apart by the blocks that enclose them.

use std::collections::HashMap;
use std::sync::Arc;

use crate::look::squeezed;
use crate::read::finding::Spot;
use crate::text::digest;

const SCOPE_DIGITS: usize = 6;

/// Numbered lines of one file: all of them, or those that a diff shows.
#[derive(Default)]
pub struct FileLines<'a> {
    lines: Vec<FileLine<'a>>,
    /// The places in `lines` of each line, without its spaces.
    by_code: HashMap<String, Vec<usize>>,
}

struct FileLine<'a> {
    number: u32,
    text: &'a str,
    scope: Arc<str>,
}

/// One place where a file has some lines.
#[derive(Clone, Debug)]
pub struct Occurrence {
    /// The number of the first line.
    pub line: u32,
    pub spot: Spot,
}

impl<'a> FileLines<'a> {
    pub fn of_text(text: &'a str) -> Self {
        Self::new((1..).zip(text.lines()))
    }

    pub fn new(numbered: impl IntoIterator<Item = (u32, &'a str)>) -> Self {
        let mut file = Self::default();
        let mut blocks = Blocks::default();
        for (number, text) in numbered {
            file.by_code.entry(squeezed(text)).or_default().push(file.lines.len());
            file.lines.push(FileLine { number, text, scope: blocks.enter(text) });
        }
        file
    }

    /// Every place that has `wanted` as whole lines in a row, from the top. Spaces don't count.
    pub fn find(&self, wanted: &[&str]) -> Vec<Occurrence> {
        let wanted = Vec::from_iter(wanted.iter().map(|line| squeezed(line)));
        let starts = wanted.first().and_then(|first| self.by_code.get(first));
        let has_all = |start: &&usize| {
            let first = self.lines[**start].number;
            let run = self.lines[**start..].iter().zip(&wanted).zip(first..);
            let same = run.take_while(|((line, code), number)| {
                line.number == *number && squeezed(line.text) == **code
            });
            same.count() == wanted.len()
        };
        let found = starts.into_iter().flatten().filter(has_all).map(|start| &self.lines[*start]);
        let found: Vec<_> = found.collect();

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

    /// Up to `count` lines from the one with this number.
    pub fn from(&self, number: u32, count: usize) -> Vec<&'a str> {
        let rest = self.lines.iter().skip_while(|line| line.number != number);
        rest.take(count).map(|line| line.text).collect()
    }
}

/// The blocks that are open at a line. Indentation shows them in nearly every language.
#[derive(Default)]
struct Blocks<'a>(Vec<Block<'a>>);

struct Block<'a> {
    indent: usize,
    heading: &'a str,
    /// The scope that the heading itself is in.
    outer: Arc<str>,
    /// It is made on first use, since most lines open no block.
    inner: Option<Arc<str>>,
}

impl<'a> Blocks<'a> {
    /// Returns a digest of the headings of the blocks around `line`.
    fn enter(&mut self, line: &'a str) -> Arc<str> {
        let indent = line.len() - line.trim_start().len();
        // A brace or an empty line names no block.
        let is_heading = line.contains(char::is_alphanumeric);
        if is_heading {
            while self.0.pop_if(|block| block.indent >= indent).is_some() {}
        }
        let scope = self.0.last_mut().map_or_else(Arc::default, |block| {
            let Block { heading, outer, inner, .. } = block;
            let name = || digest(&[outer, &squeezed(heading)])[..SCOPE_DIGITS].into();
            inner.get_or_insert_with(name).clone()
        });
        if is_heading {
            self.0.push(Block { indent, heading: line, outer: scope.clone(), inner: None });
        }
        scope
    }
}

/// Of `occurrences`, the one nearest to `line`.
pub fn nearest(occurrences: Vec<Occurrence>, line: u32) -> Option<Occurrence> {
    occurrences.into_iter().min_by_key(|it| it.line.abs_diff(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_known_again_when_it_moves_and_never_in_a_new_copy() {
        let then = "def a():\n    run(x)\n";
        let spot = FileLines::of_text(then).find(&["run(x)"]).remove(0).spot;
        for (name, now, expected) in [
            ("lines above", "import os\n\ndef a():\n    run(x)\n", Some(4)),
            ("a new name", "def b():\n    run( x )\n", Some(2)),
            ("a copy above", "def b():\n    run(x)\ndef a():\n    run(x)\n", Some(4)),
            ("a copy below", "def a():\n    run(x)\ndef b():\n    run(x)\n", Some(2)),
            ("a copy in its block", "def a():\n    run(x)\n    run(x)\n", None),
            ("two other blocks", "def b():\n    run(x)\ndef c():\n    run(x)\n", None),
        ] {
            let found = FileLines::of_text(now).find(&["run(x)"]);
            let same = Vec::from_iter(found.iter().filter(|it| it.spot.is_same_as(&spot)));
            let lines = Vec::from_iter(same.iter().map(|it| it.line));
            assert_eq!(lines, Vec::from_iter(expected), "{name}");
        }
    }

    #[test]
    fn several_lines_are_found_only_in_a_row() {
        let shown = FileLines::new([(1, "a = 1"), (2, "b = 2"), (7, "a = 1"), (20, "b = 2")]);
        let lines = Vec::from_iter(shown.find(&["a = 1", "b = 2"]).into_iter().map(|it| it.line));
        assert_eq!(lines, [1]);
    }
}
