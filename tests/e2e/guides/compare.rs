//! Compares the output that a page shows with what a command printed, and repairs stale output.
//!
//! A page may show only *excerpts* of an output: runs of lines with a line of `…` between them.

use std::ops::Range;

use regex_lite::Regex;

/// The line that stands for any number of lines that a page leaves out.
pub const GAP: &str = "…";

pub struct Comparer {
    /// Patterns of the text that differs from run to run, such as times.
    varying: Vec<Regex>,
}

impl Comparer {
    /// Reads one pattern from each line that is neither empty nor a `#` comment.
    pub fn new(patterns: &str) -> Self {
        let lines = patterns.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        Self { varying: lines.map(|line| Regex::new(line).unwrap()).collect() }
    }

    /// Says whether the shown lines are the printed ones, apart from gaps and varying text.
    pub fn matches(&self, shown: &[String], printed: &[String]) -> bool {
        matches_with_gaps(&self.masked(shown), &self.masked(printed))
    }

    /// Returns the lines that a page should show in place of stale ones: the same excerpts, as they
    /// are printed now. If an excerpt can't be found any more, returns all the printed lines.
    pub fn repair(&self, shown: &[String], printed: &[String]) -> Vec<String> {
        let masked_shown = self.masked(shown);
        let masked_printed = self.masked(printed);
        let excerpts: Vec<&[String]> = masked_shown.split(|line| line == GAP).collect();
        // An output has gaps of its own, for progress lines. A page with no others shows it whole.
        let printed_gaps = printed.iter().filter(|line| *line == GAP).count();
        if excerpts.len() <= printed_gaps + 1 {
            return printed.to_vec();
        }

        let mut repaired = Vec::new();
        // The printed lines before this index have been copied or left out.
        let mut done = 0;
        for (index, excerpt) in excerpts.iter().enumerate() {
            if excerpt.is_empty() {
                continue;
            }
            let Some(mut range) = locate(excerpt, &masked_printed, done) else {
                return printed.to_vec();
            };
            if index == 0 {
                range.start = 0;
            }
            if index == excerpts.len() - 1 {
                range.end = printed.len();
            }
            if range.start > done {
                repaired.push(GAP.to_owned());
            }
            done = range.end;
            repaired.extend_from_slice(&printed[range]);
        }
        if done < printed.len() {
            repaired.push(GAP.to_owned());
        }
        repaired
    }

    /// Returns the lines with their varying text replaced by a fixed word.
    fn masked(&self, lines: &[String]) -> Vec<String> {
        let mask = |line: &String| {
            let mut line = line.clone();
            for pattern in &self.varying {
                line = pattern.replace_all(&line, "VARIES").into_owned();
            }
            line
        };
        lines.iter().map(mask).collect()
    }
}

fn matches_with_gaps(shown: &[String], printed: &[String]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((first, rest)) if first == GAP => {
            (0..=printed.len()).any(|skipped| matches_with_gaps(rest, &printed[skipped..]))
        }
        Some((first, rest)) => {
            printed.first() == Some(first) && matches_with_gaps(rest, &printed[1..])
        }
    }
}

/// Finds an excerpt among the printed lines from index `from` on, though it may have been reworded.
/// Returns None if no place has half of its words.
fn locate(excerpt: &[String], printed: &[String], from: usize) -> Option<Range<usize>> {
    let last_start = printed.len().checked_sub(excerpt.len())?;
    let words_kept_at = |start: &usize| -> usize {
        let pairs = excerpt.iter().zip(&printed[*start..]);
        pairs.map(|(old, new)| words_kept(old, new)).sum()
    };
    // Of equally good places, `max_by_key` takes the last that it sees, which is here the earliest.
    let start = (from..=last_start).rev().max_by_key(words_kept_at)?;

    let all_words: usize = excerpt.iter().map(|line| line.split_whitespace().count()).sum();
    (2 * words_kept_at(&start) >= all_words).then_some(start..start + excerpt.len())
}

/// Counts the words of the old line that the new line has too.
fn words_kept(old: &str, new: &str) -> usize {
    let new_words: Vec<&str> = new.split_whitespace().collect();
    old.split_whitespace().filter(|word| new_words.contains(word)).count()
}

#[test]
fn stale_output_is_noticed_and_repaired_with_its_gaps() {
    let lines = |text: &str| -> Vec<String> { text.split('|').map(str::to_owned).collect() };
    let comparer = Comparer::new(r"\d+s");
    let printed = lines("a|b|c|all is well|12s");
    for (shown, is_current, repaired) in [
        ("a|b|c|all is well|3s", true, "a|b|c|all is well|12s"),
        ("a|…|c|…", true, "a|…|c|…"),
        ("a|b", false, "a|b|c|all is well|12s"),
        ("…|c|all is well", false, "…|c|all is well|12s"),
        ("…|b|old|…", false, "…|b|c|…"),
        ("…|all was well|…", false, "…|all is well|…"),
        ("a|…|gone|…", false, "a|b|c|all is well|12s"),
    ] {
        assert_eq!(comparer.matches(&lines(shown), &printed), is_current, "{shown}");
        assert_eq!(comparer.repair(&lines(shown), &printed), lines(repaired), "{shown}");
    }
}
