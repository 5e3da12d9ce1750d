//! Searches the project for a text or a pattern. Skipped files stay out of the results.

use std::fmt::Write;

use brainstorm_core::limits::KB;
use brainstorm_core::look::Seen;
use regex::{Regex, RegexBuilder};

use super::{saying, seen};
use crate::Tree;
use crate::admit::Asked;
use crate::tree::{Entry, Text};

const MOST_HITS: usize = 50;
const RESULT_BYTES: usize = 24 * KB;
const LINES_AROUND: usize = 2;
const LINE_BYTES: usize = 300;
/// Git reads all the files of a batch, so small ones let a search with many hits end early.
const FILES_AT_ONCE: usize = 2000;
const PATTERN_BYTES: usize = 1000 * KB;

/// The hits so far, as `grep -n -C 2` would print them.
#[derive(Default)]
struct Hits {
    text: String,
    count: usize,
    files: Vec<String>,
}

impl Tree {
    pub(super) fn search_text(&self, text: &str) -> anyhow::Result<Seen> {
        if text.contains(['\n', '\0']) {
            return Ok(saying("Search for text within one line."));
        }
        let candidates = self.holding(text)?;
        let entries = self.entries(&Vec::from_iter(candidates.iter().map(String::as_str)))?;
        let none = "No line holds exactly that text. Letter case counts. For a pattern, add \"regex\": true.";
        self.search(&entries, &Regex::new(&regex::escape(text))?, none)
    }

    /// The engine takes linear time whatever the pattern, so a model can't make it hang.
    pub(super) fn search_pattern(&self, pattern: &str) -> anyhow::Result<Seen> {
        match RegexBuilder::new(pattern)
            .multi_line(true)
            .crlf(true)
            .size_limit(PATTERN_BYTES)
            .build()
        {
            Ok(pattern) => {
                self.search(&self.entries(&[""])?, &pattern, "No line matches that pattern.")
            }
            Err(error) => Ok(saying(&format!("That pattern can't be used: {error}"))),
        }
    }

    /// `none` is the answer if nothing is found.
    fn search(&self, entries: &[Entry], pattern: &Regex, none: &str) -> anyhow::Result<Seen> {
        let mut hits = Hits::default();
        for batch in entries.chunks(FILES_AT_ONCE) {
            let take = |path: &str, text: Text| {
                hits.add(path, &text.unwrap_or_default(), pattern);
                !hits.is_full()
            };
            self.read(batch, Asked::InBulk, |text| pattern.is_match(text), take)?;
            if hits.is_full() {
                break;
            }
        }
        let ending = match hits.count {
            _ if hits.is_full() => "(There may be more. Search for something rarer.)",
            0 => none,
            _ => "(That is all, in the files that may be read.)",
        };
        Ok(seen(&(hits.text + ending), hits.files))
    }
}

impl Hits {
    fn is_full(&self) -> bool {
        self.count >= MOST_HITS || self.text.len() >= RESULT_BYTES
    }

    fn add(&mut self, path: &str, text: &str, pattern: &Regex) {
        let lines: Vec<_> = text.lines().collect();
        // The lines before this one have been printed.
        let mut printed = 0;
        for hit in (0..lines.len()).filter(|place| pattern.is_match(lines[*place])) {
            if self.is_full() {
                break;
            }
            let first = hit.saturating_sub(LINES_AROUND).max(printed);
            if printed == 0 {
                self.files.push(path.to_owned());
            }
            if !self.text.is_empty() && (printed == 0 || first > printed) {
                self.text += "--\n";
            }
            printed = (hit + LINES_AROUND + 1).min(lines.len());
            for (line, number) in lines[first..printed].iter().zip(first + 1..) {
                let found = pattern.find(line);
                let mark = if found.is_some() { ':' } else { '-' };
                let shown = around(line, found.map_or(0, |found| found.start()));
                _ = writeln!(self.text, "{path}{mark}{number}{mark} {shown}");
            }
            self.count += 1;
        }
    }
}

/// As much of a long line as surrounds the byte at `at`.
fn around(line: &str, at: usize) -> String {
    if line.len() <= LINE_BYTES {
        return line.to_owned();
    }
    let start = line.floor_char_boundary(at.saturating_sub(LINE_BYTES / 3));
    let end = line.floor_char_boundary(start + LINE_BYTES);
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    [mark(start > 0), &line[start..end], mark(end < line.len())].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hit_comes_with_the_lines_around_it_once() {
        let mut hits = Hits::default();
        let pattern = Regex::new("^hit").unwrap();
        hits.add("a", "1\n2\n3\nhit\nhit\n6\n7\n8\n9\n10\nhit\n", &pattern);
        hits.add("b", "none\n", &pattern);
        hits.add("c", "hit", &pattern);
        let expected = "a-2- 2\na-3- 3\na:4: hit\na:5: hit\na-6- 6\na-7- 7\n--\na-9- 9\na-10- 10\na:11: hit\n--\nc:1: hit\n";
        assert_eq!((&*hits.text, hits.count), (expected, 4));
        assert_eq!(hits.files, ["a", "c"]);
    }

    #[test]
    fn a_long_line_is_shown_around_its_hit() {
        let line = format!("{0}needle{0}", "é".repeat(1000));
        let shown = around(&line, 2000);
        assert!(shown.contains("needle") && shown.len() < 320, "{shown}");
    }
}
