//! Searches the project for texts and regexes, all in one pass. Lock files and generated files stay
//! out of the results, unless the change under review has them read.
//!
//! Masking is slow, so each file's plain text is tested first. Only what is found again in its
//! masked text is shown.

use std::collections::HashMap;
use std::fmt::Write;

use brainstorm_core::limits::KB;
use brainstorm_core::lookup::{Lookup, LookupAnswer};
use regex::{Regex, RegexBuilder};

use super::{answer_showing, message_answer};
use crate::Tree;
use crate::admit::Asked;
use crate::tree::TreeEntry;

const MOST_HITS: usize = 50;
const RESULT_BYTES: usize = 24 * KB;
const LINES_AROUND: usize = 2;
const LINE_BYTES: usize = 300;
/// Git reads all the files of a batch, so small ones let a search with many hits end early.
const FILES_AT_ONCE: usize = 2000;
/// The limit on the size of a compiled regex.
const PATTERN_BYTES: usize = 1000 * KB;
const NO_SUCH_TEXT: &str =
    "No line holds exactly that text. Letter case counts. For a pattern, add \"regex\": true.";

/// The hits so far, as `grep -n -C 2` would print them.
#[derive(Default)]
struct Hits {
    text: String,
    count: usize,
    /// The files that have a hit.
    files: Vec<String>,
}

/// One search, with what it has found so far.
struct Search<'a> {
    lookup: &'a Lookup,
    pattern: Regex,
    /// The answer if nothing is found.
    if_none: &'static str,
    hits: Hits,
}

/// A file whose plain text matches. Only its masked text can tell whether it has a hit.
struct MatchingFile<'a> {
    entry: &'a TreeEntry,
    /// The indexes of the searches that it matches.
    searches: Vec<usize>,
}

impl Tree {
    /// Returns the answer to each search among `lookups`. Other kinds of lookup have no entry.
    pub(super) fn search<'a>(
        &self,
        lookups: &'a [Lookup],
    ) -> anyhow::Result<HashMap<&'a Lookup, LookupAnswer>> {
        let mut answers = HashMap::new();
        let mut searches = Vec::new();
        for lookup in lookups {
            match Search::from_lookup(lookup) {
                Some(Ok(search)) => searches.push(search),
                Some(Err(refusal)) => _ = answers.insert(lookup, message_answer(&refusal)),
                None => {}
            }
        }
        if !searches.is_empty() {
            let files = self.matching_files(&searches)?;
            self.collect_hits(&files, &mut searches)?;
        }
        answers.extend(searches.into_iter().map(|search| (search.lookup, search.into_answer())));
        Ok(answers)
    }

    /// Returns the files whose unmasked text matches any of `searches`, in one pass over all files.
    fn matching_files(&self, searches: &[Search]) -> anyhow::Result<Vec<MatchingFile<'_>>> {
        let entries = self.all_entries()?;
        let matching = |text: &str| {
            Vec::from_iter(
                (0..searches.len()).filter(|index| searches[*index].pattern.is_match(text)),
            )
        };
        let mut files = Vec::new();
        for (entry, matched) in entries.iter().zip(self.scan(entries, matching)?) {
            if let Some(searches) = matched
                && !searches.is_empty()
            {
                files.push(MatchingFile { entry, searches });
            }
        }
        Ok(files)
    }

    /// Masks `files` in batches, and adds their hits to `searches`. A file is skipped once all the
    /// searches that it matches are full.
    fn collect_hits(&self, files: &[MatchingFile], searches: &mut [Search]) -> anyhow::Result<()> {
        let mut waiting = files.iter();
        loop {
            let wanted = waiting.by_ref().filter(|file| file.is_wanted(searches));
            let batch = Vec::from_iter(wanted.take(FILES_AT_ONCE));
            if batch.is_empty() {
                return Ok(());
            }

            let entries = Vec::from_iter(batch.iter().map(|file| file.entry.clone()));
            let by_path: HashMap<_, _> =
                batch.iter().map(|file| (&*file.entry.path, file)).collect();
            self.read(&entries, Asked::InBulk, |path, text| {
                let file = by_path[path];
                if !file.is_wanted(searches) {
                    return;
                }
                let Ok(text) = text() else { return };
                for index in &file.searches {
                    let Search { pattern, hits, .. } = &mut searches[*index];
                    hits.add(path, &text, pattern);
                }
            })?;
        }
    }
}

impl MatchingFile<'_> {
    /// Returns whether a search that this file matches still has room for hits.
    fn is_wanted(&self, searches: &[Search]) -> bool {
        self.searches.iter().any(|index| !searches[*index].hits.is_full())
    }
}

impl<'a> Search<'a> {
    /// Compiles a lookup into a search. Returns None if it is another kind of lookup, and an error
    /// for the model if its text or regex can't be used.
    fn from_lookup(lookup: &'a Lookup) -> Option<Result<Self, String>> {
        let (pattern, if_none) = match lookup {
            Lookup::Search(text) if text.contains(['\n', '\0']) => {
                return Some(Err("Search for text within one line.".into()));
            }
            Lookup::Search(text) => (regex::escape(text), NO_SUCH_TEXT),
            Lookup::Pattern(pattern) => (pattern.clone(), "No line matches that pattern."),
            Lookup::Read { .. } | Lookup::List(_) | Lookup::Find { .. } | Lookup::Whole { .. } => {
                return None;
            }
        };

        // The engine takes linear time whatever the pattern, so a model can't make it hang.
        let built = RegexBuilder::new(&pattern)
            .multi_line(true)
            .crlf(true)
            .size_limit(PATTERN_BYTES)
            .build();
        Some(match built {
            Ok(pattern) => Ok(Self { lookup, pattern, if_none, hits: Hits::default() }),
            Err(error) => Err(format!("That pattern can't be used: {error}")),
        })
    }

    /// Returns the hits as an answer, whose last line says whether there may be more.
    fn into_answer(self) -> LookupAnswer {
        let ending = match self.hits.count {
            _ if self.hits.is_full() => "(There may be more. Search for something rarer.)",
            0 => self.if_none,
            _ => "(That is all, in the files that may be read.)",
        };
        answer_showing(&(self.hits.text + ending), self.hits.files)
    }
}

impl Hits {
    fn is_full(&self) -> bool {
        self.count >= MOST_HITS || self.text.len() >= RESULT_BYTES
    }

    /// Adds each line of a file's `text` that matches `pattern`, with the lines around it, until
    /// the hits are full. No line is printed twice.
    fn add(&mut self, path: &str, text: &str, pattern: &Regex) {
        let lines: Vec<_> = text.lines().collect();
        // The lines before this one have been printed.
        let mut printed = 0;
        for hit in (0..lines.len()).filter(|index| pattern.is_match(lines[*index])) {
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

/// Returns `line`, cut to about [`LINE_BYTES`] around the offset `at` if it is longer. `…` marks
/// each cut.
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
