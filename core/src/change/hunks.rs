//! The one walker over a diff's hunks: which lines they hold, and the number of each.

use std::fmt::Write;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Added,
    Removed,
    Context,
}

/// A line of a hunk. It has no numbers if the hunk's header has none.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The line as the diff has it, with its sign and its line end.
    pub raw: &'a str,
    /// The line as the file has it, without its line end.
    pub code: &'a str,
    /// Where `raw` starts in the diff, in bytes.
    pub offset: usize,
    pub sign: Sign,
    /// Its number in the old file. An added line has that of the next old line.
    pub old: Option<u32>,
    /// Its number in the new file. A removed line has that of its nearest neighbour there, which
    /// is 0 in a deleted file.
    pub new: Option<u32>,
}

impl Line<'_> {
    pub fn is_removed(&self) -> bool {
        self.sign == Sign::Removed
    }

    pub fn is_changed(&self) -> bool {
        self.sign != Sign::Context
    }

    /// The number that a finding on this line gets. A deleted file has only its old numbers.
    pub fn number(&self) -> Option<u32> {
        self.new.filter(|new| *new > 0).or(self.old.filter(|_| self.is_removed()))
    }

    /// How far `number` is from this line. A reviewer may name a removed line by either number.
    pub fn distance(&self, number: u32) -> u32 {
        let own = self.new.into_iter().chain(self.old.filter(|_| self.is_removed()));
        own.map(|own| own.abs_diff(number)).min().unwrap_or(0)
    }
}

/// One side of a hunk: what its header declares, and how many lines have come so far.
#[derive(Clone, Copy)]
struct Side {
    start: u32,
    declared: u32,
    seen: u32,
}

impl Side {
    /// Reads the start and count that follow `sign` in `@@ -1,2 +3,4 @@`.
    fn of(header: &str, sign: char) -> Option<Self> {
        let mut ranges = header.split_whitespace().skip(1).take_while(|it| !it.starts_with('@'));
        let range = ranges.find_map(|word| word.strip_prefix(sign))?;
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        Some(Self { start: start.parse().ok()?, declared: count.parse().ok()?, seen: 0 })
    }

    fn next(self) -> u32 {
        self.start.saturating_add(self.seen)
    }

    fn last_of(self, lines: u32) -> u32 {
        self.start.saturating_add(lines.saturating_sub(1))
    }

    fn shown(self) -> RangeInclusive<u32> {
        self.start..=self.last_of(self.declared.max(self.seen))
    }
}

/// Counts the lines of one hunk as they come.
pub(super) struct Counter {
    old: Option<Side>,
    new: Option<Side>,
    /// How many signs stand before the code. A merge's diff has one for each parent.
    columns: usize,
}

impl Counter {
    /// `header` is the line that starts with `@@`.
    pub fn new(header: &str) -> Self {
        let columns = header.bytes().take_while(|byte| *byte == b'@').count() - 1;
        Self { old: Side::of(header, '-'), new: Side::of(header, '+'), columns }
    }

    /// Returns None for the remark that a file ends without a newline.
    pub fn count<'a>(&mut self, raw: &'a str, offset: usize) -> Option<Line<'a>> {
        if raw.starts_with('\\') {
            return None;
        }
        // Editors strip the space from an empty line, so a line may have no sign.
        let signs = raw.bytes().take(self.columns).take_while(|it| b"+- ".contains(it)).count();
        let sign = match &raw[..signs] {
            signs if signs.contains('-') => Sign::Removed,
            signs if signs.contains('+') => Sign::Added,
            _ => Sign::Context,
        };
        let new = self.new.map(|side| match sign {
            Sign::Removed => side.next().min(side.last_of(side.declared)),
            Sign::Added | Sign::Context => side.next(),
        });
        let code = raw[signs..].trim_end_matches(['\r', '\n']);
        let line = Line { raw, code, offset, sign, old: self.old.map(Side::next), new };
        if let Some(old) = self.old.as_mut().filter(|_| sign != Sign::Added) {
            old.seen += 1;
        }
        if let Some(new) = self.new.as_mut().filter(|_| sign != Sign::Removed) {
            new.seen += 1;
        }
        Some(line)
    }

    /// How many old and new lines the header still promises. None if it has no numbers.
    pub fn missing(&self) -> Option<(u32, u32)> {
        let missing = |side: Side| side.declared.saturating_sub(side.seen);
        self.old.map(missing).zip(self.new.map(missing))
    }

    /// A removed line has only an old number, so those count where a hunk removes more than it adds.
    fn shown(&self) -> Vec<RangeInclusive<u32>> {
        match (self.old, self.new) {
            (Some(old), Some(new)) if old.seen > new.seen => vec![new.shown(), old.shown()],
            (_, Some(new)) => vec![new.shown()],
            // A header without numbers rules out no line.
            (_, None) => vec![1..=u32::MAX],
        }
    }
}

/// Walks one file's diff, line by line.
struct Walker<'a> {
    diff: &'a str,
    offset: usize,
    hunk: Option<Counter>,
    finished: Vec<Counter>,
}

impl<'a> Walker<'a> {
    fn new(diff: &'a str) -> Self {
        Self { diff, offset: 0, hunk: None, finished: Vec::new() }
    }

    fn into_hunks(mut self) -> Vec<Counter> {
        self.by_ref().for_each(drop);
        self.finished.extend(self.hunk);
        self.finished
    }
}

impl<'a> Iterator for Walker<'a> {
    /// Each line of the diff, with its place if it belongs to a hunk.
    type Item = (&'a str, Option<Line<'a>>);

    fn next(&mut self) -> Option<Self::Item> {
        let offset = self.offset;
        let raw = self.diff[offset..].split_inclusive('\n').next()?;
        self.offset += raw.len();
        if raw.starts_with("@@") {
            self.finished.extend(self.hunk.replace(Counter::new(raw)));
            return Some((raw, None));
        }
        Some((raw, self.hunk.as_mut().and_then(|hunk| hunk.count(raw, offset))))
    }
}

/// The lines in the hunks of one file's diff.
pub fn lines(diff: &str) -> impl Iterator<Item = Line<'_>> {
    Walker::new(diff).filter_map(|(_, line)| line)
}

/// The line numbers that the hunks of one file's diff show.
pub fn ranges(diff: &str) -> Vec<RangeInclusive<u32>> {
    Walker::new(diff).into_hunks().iter().flat_map(Counter::shown).collect()
}

/// For each hunk of one file's diff, whether it has fewer lines than its header declares.
pub fn are_short(diff: &str) -> Vec<bool> {
    let is_short = |hunk: &Counter| hunk.missing().is_some_and(|missing| missing != (0, 0));
    Walker::new(diff).into_hunks().iter().map(is_short).collect()
}

/// One file's diff with each line of the new file after its number, so that no model has to count.
/// A removed line stands after a blank.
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
        let describe = |it: Line| format!("{:?} {} {:?}", it.sign, it.code, it.number());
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
