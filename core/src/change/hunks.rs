//! Walks the hunks of one file's diff, and gives each line its sign and its line numbers. All code
//! that needs a line number from a diff goes through this file, so the numbers always agree.

use std::fmt::Write;
use std::ops::RangeInclusive;

/// Whether a hunk adds a line, removes it, or shows it unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Added,
    Removed,
    Context,
}

/// One line of a hunk. Its line numbers are None if the hunk's header has no numbers.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The line as the diff has it, with its sign and its line end.
    pub raw: &'a str,
    /// The line as the file has it, without its line end.
    pub code: &'a str,
    /// Where `raw` starts in the diff, in bytes.
    pub offset: usize,
    pub sign: Sign,
    /// The line's number in the old file. An added line gets the number of the next old line.
    pub old: Option<u32>,
    /// The line's number in the new file. A removed line gets the number of its nearest neighbour
    /// there, which is 0 if the file is deleted.
    pub new: Option<u32>,
}

impl Line<'_> {
    pub fn is_removed(&self) -> bool {
        self.sign == Sign::Removed
    }

    /// Returns true for an added or a removed line.
    pub fn is_changed(&self) -> bool {
        self.sign != Sign::Context
    }

    /// Returns the line number to report for a finding on this line: the new number, or the old one
    /// if the file is deleted. Returns None if the hunk has no numbers.
    pub fn number(&self) -> Option<u32> {
        match self.new {
            Some(new) if new > 0 => Some(new),
            _ if self.is_removed() => self.old,
            _ => None,
        }
    }

    /// Returns how many lines away `number` is from this line, or 0 if this line has no number. A
    /// reviewer may name a removed line by its old or its new number, so the nearer one counts.
    pub fn distance(&self, number: u32) -> u32 {
        let old_if_removed = self.old.filter(|_| self.is_removed());
        let own_numbers = self.new.into_iter().chain(old_if_removed);
        own_numbers.map(|own| own.abs_diff(number)).min().unwrap_or(0)
    }
}

/// The old or the new side of a hunk.
#[derive(Clone, Copy)]
struct Side {
    /// The number of the side's first line.
    start: u32,
    /// How many lines the hunk's header says that the side has.
    declared: u32,
    /// How many of the side's lines have been counted so far.
    seen: u32,
}

impl Side {
    /// Parses the start and count that follow `sign` (`-` or `+`) in a hunk header, such as
    /// `@@ -1,2 +3,4 @@`. Returns None if they are missing or are not numbers.
    fn parse(header: &str, sign: char) -> Option<Self> {
        let mut ranges =
            header.split_whitespace().skip(1).take_while(|word| !word.starts_with('@'));
        let range = ranges.find_map(|word| word.strip_prefix(sign))?;
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        Some(Self { start: start.parse().ok()?, declared: count.parse().ok()?, seen: 0 })
    }

    /// Returns the number of the next line to be counted.
    fn next_number(self) -> u32 {
        self.start.saturating_add(self.seen)
    }

    /// Returns the number of the side's last line, if the side has `lines` lines.
    fn last_number(self, lines: u32) -> u32 {
        self.start.saturating_add(lines.saturating_sub(1))
    }

    /// Returns the line numbers that the side covers, by its declared or its actual length,
    /// whichever is greater.
    fn shown_lines(self) -> RangeInclusive<u32> {
        self.start..=self.last_number(self.declared.max(self.seen))
    }
}

/// Numbers the lines of one hunk as they are fed to it in order.
pub(super) struct Counter {
    old: Option<Side>,
    new: Option<Side>,
    /// How many sign characters come before the code. A merge's diff has one for each parent.
    columns: usize,
}

impl Counter {
    /// Starts counting the hunk whose `@@` line is `header`.
    pub fn new(header: &str) -> Self {
        let columns = header.bytes().take_while(|byte| *byte == b'@').count() - 1;
        Self { old: Side::parse(header, '-'), new: Side::parse(header, '+'), columns }
    }

    /// Counts `raw`, the hunk's next line, which starts at byte `offset` of the diff, and returns
    /// it with its numbers. Returns None for the marker `\ No newline at end of file`.
    pub fn count<'a>(&mut self, raw: &'a str, offset: usize) -> Option<Line<'a>> {
        if raw.starts_with('\\') {
            return None;
        }

        // Editors strip the space from an empty line, so a line may have no sign.
        let signs = raw.bytes().take(self.columns).take_while(|byte| b"+- ".contains(byte)).count();
        let sign = match &raw[..signs] {
            signs if signs.contains('-') => Sign::Removed,
            signs if signs.contains('+') => Sign::Added,
            _ => Sign::Context,
        };

        let new = self.new.map(|side| match sign {
            Sign::Removed => side.next_number().min(side.last_number(side.declared)),
            Sign::Added | Sign::Context => side.next_number(),
        });
        let code = raw[signs..].trim_end_matches(['\r', '\n']);
        let line = Line { raw, code, offset, sign, old: self.old.map(Side::next_number), new };

        if let Some(old) = self.old.as_mut().filter(|_| sign != Sign::Added) {
            old.seen += 1;
        }
        if let Some(new) = self.new.as_mut().filter(|_| sign != Sign::Removed) {
            new.seen += 1;
        }
        Some(line)
    }

    /// Returns how many more old and new lines the header declares than have been counted. Returns
    /// None if the header has no numbers.
    pub fn missing(&self) -> Option<(u32, u32)> {
        let missing = |side: Side| side.declared.saturating_sub(side.seen);
        self.old.map(missing).zip(self.new.map(missing))
    }

    /// Returns the ranges of line numbers that the hunk shows. The new side's range is always
    /// there. The old side's is added if the hunk removes more than it adds, since a removed line
    /// has only an old number.
    fn shown_lines(&self) -> Vec<RangeInclusive<u32>> {
        match (self.old, self.new) {
            (Some(old), Some(new)) if old.seen > new.seen => {
                vec![new.shown_lines(), old.shown_lines()]
            }
            (_, Some(new)) => vec![new.shown_lines()],
            // A header without numbers rules out no line.
            (_, None) => vec![1..=u32::MAX],
        }
    }
}

/// An iterator over the lines of one file's diff, which tracks the hunk that each is in.
struct Walker<'a> {
    diff: &'a str,
    /// The byte offset of the next line.
    offset: usize,
    /// The current hunk. It is None in the file's header.
    hunk: Option<Counter>,
    finished: Vec<Counter>,
}

impl<'a> Walker<'a> {
    fn new(diff: &'a str) -> Self {
        Self { diff, offset: 0, hunk: None, finished: Vec::new() }
    }

    /// Walks to the end of the diff, and returns the final counts of every hunk.
    fn into_hunks(mut self) -> Vec<Counter> {
        while self.next().is_some() {}
        self.finished.extend(self.hunk);
        self.finished
    }
}

impl<'a> Iterator for Walker<'a> {
    /// A raw line of the diff, and its parsed form if it is in the body of a hunk.
    type Item = (&'a str, Option<Line<'a>>);

    fn next(&mut self) -> Option<Self::Item> {
        let offset = self.offset;
        let raw = self.diff[offset..].split_inclusive('\n').next()?;
        self.offset += raw.len();

        if raw.starts_with("@@") {
            let previous_hunk = self.hunk.replace(Counter::new(raw));
            self.finished.extend(previous_hunk);
            return Some((raw, None));
        }
        Some((raw, self.hunk.as_mut().and_then(|hunk| hunk.count(raw, offset))))
    }
}

/// Returns the lines in the hunks of one file's diff, without the file's and the hunks' headers.
pub fn lines(diff: &str) -> impl Iterator<Item = Line<'_>> {
    Walker::new(diff).filter_map(|(_, line)| line)
}

/// Returns the ranges of line numbers that the hunks of one file's diff show.
pub fn ranges(diff: &str) -> Vec<RangeInclusive<u32>> {
    Walker::new(diff).into_hunks().iter().flat_map(Counter::shown_lines).collect()
}

/// Returns, for each hunk of one file's diff, whether it has fewer lines than its header declares.
pub fn are_short(diff: &str) -> Vec<bool> {
    let is_short = |hunk: &Counter| hunk.missing().is_some_and(|missing| missing != (0, 0));
    Walker::new(diff).into_hunks().iter().map(is_short).collect()
}

/// Returns one file's diff with the new file's line number in front of each line, so that no model
/// has to count. A removed line gets spaces of the same width instead.
pub fn numbered(diff: &str) -> String {
    let mut numbered = String::with_capacity(diff.len() + diff.len() / 8);
    for (raw, line) in Walker::new(diff) {
        match line {
            Some(Line { new: Some(number), sign: Sign::Removed, .. }) => {
                let digits = number.checked_ilog10().unwrap_or(0) as usize + 1;
                numbered.extend(std::iter::repeat_n(' ', digits + 1));
            }
            Some(Line { new: Some(number), .. }) => _ = write!(numbered, "{number} "),
            _ => {}
        }
        numbered += raw;
    }
    numbered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_has_its_sign_its_code_and_its_numbers() {
        let describe = |line: Line| format!("{:?} {} {:?}", line.sign, line.code, line.number());
        for (diff, expected) in [
            (
                "--- a/x\n+++ b/x\n@@ -7,2 +9,2 @@\n a\n-b\r\n+c\n\\ No newline at end of file\n",
                &["Context a Some(9)", "Removed b Some(10)", "Added c Some(10)"][..],
            ),
            ("@@ -4,2 +0,0 @@\n-a\n-b\n", &["Removed a Some(4)", "Removed b Some(5)"]),
            ("@@ -4,2 +4 @@\n a\n-b\n", &["Context a Some(4)", "Removed b Some(4)"]),
            ("@@@ -1 -1 +1,2 @@@\n +a\n++b\n", &["Added a Some(1)", "Added b Some(2)"]),
            ("@@ ... @@\n+a\n\n", &["Added a None", "Context  None"]),
        ] {
            assert_eq!(Vec::from_iter(lines(diff).map(describe)), expected, "{diff}");
        }
    }

    #[test]
    fn a_hunk_is_short_if_either_side_lacks_a_line() {
        for (diff, expected) in [
            ("@@ -1,2 +1,2 @@\n a\n-b\n+c\n", &[false][..]),
            ("@@ -1,2 +1,2 @@\n a\n-b\n", &[true]),
            ("@@ -1,2 +1,3 @@\n a\n@@ -9 +10 @@\n-b\n+c\n+more\n", &[true, false]),
            ("@@ ... @@\n+a\n", &[false]),
        ] {
            assert_eq!(are_short(diff), expected, "{diff}");
        }
    }
}
