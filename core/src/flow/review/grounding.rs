//! Places a finding in the change: by the code that it quotes, or else by its file and line.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use memchr::memmem;

use super::paths::{self, Paths};
use super::{Position, ReviewFinding};
use crate::Step;
use crate::change::hunks::{self, Line, Sign};
use crate::change::{Change, ChangedFile};
use crate::look::{Look, squeezed};
use crate::read::finding::{Code, Finding, Place};
use crate::text::shorten;

/// Models are often a few lines out.
const SLACK: u32 = 3;
/// A search can read the whole change, so one answer gets only so many.
const MOST_QUOTES: usize = 500;
const MOST_MATCHES: usize = 10_000;
/// In bytes without spaces: what is worth a search in the file named, and in the whole change.
const SHORTEST_QUOTE: usize = 4;
const SHORTEST_TELLING_QUOTE: usize = 10;

const LONGEST_CODE: usize = 1000;

pub struct Ground<'a> {
    files: Vec<Shown<'a>>,
    paths: Paths,
    loose_names: HashSet<String>,
    is_code: bool,
}

/// One file in the diff.
struct Shown<'a> {
    file: &'a ChangedFile,
    /// It is made on first use, since most files have no finding.
    index: OnceLock<Index<'a>>,
}

/// A file's lines in the diff.
struct Index<'a> {
    ranges: Vec<RangeInclusive<u32>>,
    /// Without spaces, which models change as they quote.
    code: String,
    /// Each with its start in `code`.
    lines: Vec<(usize, Line<'a>)>,
}

impl<'a> Ground<'a> {
    /// `sent` is what the reviewers were shown. A finding may also be in the rest of `whole`, which
    /// an earlier review has read.
    pub fn new(sent: &'a Change, whole: &'a Change) -> Self {
        let sent_diffs: HashSet<_> = sent.sent_files().map(|file| &*file.diff).collect();
        let rest = whole.numbered_files().filter(|file| !sent_diffs.contains(&*file.diff));
        let files: Vec<_> = sent.numbered_files().chain(rest).collect();
        let loose = sent.sent_files().filter(|file| file.is_loose);
        Self {
            paths: Paths::new(&files),
            files: files.into_iter().map(Shown::new).collect(),
            loose_names: loose.flat_map(ChangedFile::names).map(paths::name).collect(),
            is_code: whole.is_code(),
        }
    }

    /// Sets each finding's place. One in a changed file gets the diff's spelling of it.
    pub fn place_all(&self, findings: &mut [Finding]) {
        findings.sort_by_key(|finding| finding.severity);
        for (index, finding) in findings.iter_mut().enumerate() {
            finding.place = self.place(finding, index < MOST_QUOTES);
            if finding.place == Place::Inside && index < MOST_QUOTES {
                let mut files =
                    self.files.iter().filter(|it| finding.file.as_ref() == Some(&it.file.path));
                finding.code = files.find_map(|file| file.code_of(finding)).unwrap_or_default();
            }
        }
    }

    fn place(&self, finding: &mut Finding, may_search: bool) -> Place {
        if self.is_code {
            // Plain code has no file name, so whichever one a model made up means nothing.
            finding.file = None;
        }
        let mut spellings = finding.file.iter().flat_map(|file| paths::spellings(file));
        if self.files.is_empty() || spellings.any(|it| self.loose_names.contains(&paths::name(&it)))
        {
            // What cannot be checked must not be waved through as pointing nowhere.
            return Place::Inside;
        }
        let named = match &finding.file {
            Some(file) => self.paths.named(file),
            None if finding.line.is_some() && self.files.len() == 1 => vec![0],
            None => Vec::new(),
        };
        let named: Vec<_> = named.into_iter().map(|index| &self.files[index]).collect();
        if may_search && self.by_quote(finding, &named) || by_line(finding, &named) {
            Place::Inside
        } else if named.is_empty()
            && finding.file.as_ref().is_some_and(|it| self.paths.is_other(it))
        {
            Place::Outside
        } else {
            Place::Unknown
        }
    }

    /// Moves the finding to the code that it quotes: in a file that it names, or else, if its own
    /// line is no place in the change, on any changed line.
    fn by_quote(&self, finding: &mut Finding, named: &[&Shown<'a>]) -> bool {
        let quotes = quotes(&finding.evidence);
        let distance = |line: &Line| line.distance(finding.line.unwrap_or_default());
        let in_named = quotes.iter().find_map(|quote| {
            let found = named.iter().flat_map(|file| file.matches(quote)).take(MOST_MATCHES);
            found.min_by_key(|(_, line)| (distance(line), !line.is_changed()))
        });
        let anywhere = || {
            let telling = quotes.iter().filter(|quote| quote.len() >= SHORTEST_TELLING_QUOTE);
            let found = telling.flat_map(|it| self.files.iter().flat_map(|file| file.matches(it)));
            found.take(MOST_MATCHES).find(|(_, line)| line.is_changed())
        };
        let is_shown = named.iter().any(|file| file.shows(finding.line));
        let found = if is_shown { in_named } else { in_named.or_else(anywhere) };
        let Some((shown, line)) = found else { return false };
        let is_within_quote = (distance(&line) as usize) < finding.evidence.lines().count();
        if !(is_within_quote && finding.line.is_some() && shown.shows(finding.line)) {
            finding.line = line.number();
        }
        finding.file = Some(shown.file.path.clone());
        true
    }
}

impl<'a> Shown<'a> {
    fn new(file: &'a ChangedFile) -> Self {
        Self { file, index: OnceLock::new() }
    }

    fn index(&self) -> &Index<'a> {
        self.index.get_or_init(|| {
            let mut code = String::new();
            let mut lines = Vec::new();
            for line in hunks::lines(&self.file.diff) {
                lines.push((code.len(), line));
                code.extend(line.raw.split_whitespace().chain(["\n"]));
            }
            Index { ranges: hunks::ranges(&self.file.diff), code, lines }
        })
    }

    /// A finding with no line is about the file as a whole, as is any on a file that is only renamed.
    fn shows(&self, line: Option<u32>) -> bool {
        let Some(line) = line.filter(|_| !self.index().ranges.is_empty()) else { return true };
        let is_near = |range: &RangeInclusive<u32>| {
            (range.start().saturating_sub(SLACK)..=range.end().saturating_add(SLACK))
                .contains(&line)
        };
        self.index().ranges.iter().any(is_near)
    }

    /// Of a removed line and the one that has its number now, the finding's quote decides.
    fn code_of(&self, finding: &Finding) -> Option<Code> {
        let number = finding.line?;
        let quotes = quotes(&finding.evidence);
        let lines = self.index().lines.iter().map(|(_, line)| line);
        let line = lines.filter(|line| line.distance(number) == 0).min_by_key(|line| {
            let code = squeezed(line.code);
            (!quotes.iter().any(|quote| code.contains(quote)), line.is_removed())
        })?;
        let removed_from = line.old.filter(|_| line.is_removed());
        Some(Code { text: shorten(line.code, LONGEST_CODE).into_owned(), removed_from })
    }

    fn matches(&self, quote: &str) -> impl Iterator<Item = (&Self, Line<'a>)> {
        memmem::find_iter(self.index().code.as_bytes(), quote).map(move |at| {
            let index = self.index().lines.partition_point(|(start, _)| *start <= at) - 1;
            (self, self.index().lines[index].1)
        })
    }
}

/// The finding's line in the diff of the whole change. None unless the diff shows that very line.
pub fn position(change: &Change, finding: &ReviewFinding) -> Option<Position> {
    let number = finding.line.filter(|_| finding.grounded)?;
    let file = change.numbered_files().find(|it| Some(&it.path) == finding.file.as_ref())?;
    let code = squeezed(finding.code.trim_end_matches('…'));
    let here = hunks::lines(&file.diff).filter(|line| line.distance(number) == 0);
    let same = here.filter(|line| squeezed(line.code).starts_with(&code));
    let line = same.min_by_key(|line| (squeezed(line.code) != code, line.is_removed()))?;
    Some(Position {
        old_file: file.old_path.clone(),
        old_line: line.old.filter(|_| line.sign != Sign::Added),
        new_line: line.new?.max(1),
        removed: line.is_removed(),
    })
}

/// Places a finding that is beyond the diff by its quote in the whole file, such as a caller that
/// the change breaks. None while the host has yet to look.
pub fn place_beyond(step: &mut Step, finding: &mut Finding) -> Option<()> {
    let telling =
        quotes(&finding.evidence).into_iter().find(|it| it.len() >= SHORTEST_TELLING_QUOTE);
    let Some((path, code)) = finding.file.clone().zip(telling) else { return Some(()) };
    let seen = step.look(Look::Find { path, code })?;
    let distance = |(number, _): &&(u32, String)| number.abs_diff(finding.line.unwrap_or_default());
    if let Some((number, text)) = seen.lines.iter().min_by_key(distance) {
        finding.code = Code { text: text.clone(), removed_from: None };
        (finding.file, finding.line, finding.place) =
            (seen.files.first().cloned(), Some(*number), Place::Inside);
    }
    Some(())
}

/// The longest few lines of `evidence`, without spaces, the diff's margin or elisions.
fn quotes(evidence: &str) -> Vec<String> {
    let is_margin = |c: char| c.is_ascii_digit() || c.is_whitespace() || "+-|:`".contains(c);
    let pieces = evidence.split(['\n', '…']).flat_map(|line| line.split("..."));
    let bare = pieces.map(|piece| piece.trim_start_matches(is_margin).trim_end_matches('`'));
    let mut quotes: Vec<String> = bare.map(|piece| piece.split_whitespace().collect()).collect();
    quotes.retain(|quote| quote.len() >= SHORTEST_QUOTE);
    quotes.sort_by_key(|quote| Reverse(quote.len()));
    quotes.truncate(3);
    quotes
}

fn by_line(finding: &mut Finding, named: &[&Shown]) -> bool {
    if let ([file], Some(first), Some(last)) = (named, finding.line, finding.last_line)
        && !file.shows(finding.line)
    {
        // A range, such as a whole function, may start well before the change.
        let mut starts = file.index().ranges.iter().map(|hunk| *hunk.start());
        finding.line = starts.find(|start| (first..=last).contains(start)).or(finding.line);
    }
    let shown: Vec<_> = named.iter().copied().filter(|it| it.shows(finding.line)).collect();
    let meant = if shown.is_empty() { named } else { &shown };
    if let Some(first) = meant.first()
        && meant.iter().all(|file| file.file.path == first.file.path)
    {
        finding.file = Some(first.file.path.clone());
    }
    !shown.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flow::review::testing;

    /// A part that is quoted with `> ` stands for one that gives no line numbers.
    fn change(text: &str) -> Change {
        let mut change = testing::change(&text.replace("> ", ""));
        for file in &mut change.files {
            file.is_loose = text.contains(&format!("> +++ {}", file.path));
        }
        change
    }

    fn check(text: &str, file: Option<&str>, line: Option<u32>) -> (bool, Option<String>) {
        let mut finding = Finding { file: file.map(Into::into), line, ..Finding::default() };
        let change = change(text);
        let place = Ground::new(&change, &change).place(&mut finding, true);
        (place == Place::Inside, finding.file)
    }

    #[test]
    fn a_finding_must_name_a_changed_file_and_a_line_that_is_shown() {
        let part =
            |path, at| format!("--- a/{path}\n+++ b/{path}\n@@ -{at},2 +{at},2 @@\n a\n-b\n+c\n");
        let diff = part("src/mod.rs", 10) + &part("lib/mod.rs", 50);
        for (file, line, grounded, path) in [
            ("src/mod.rs", Some(11), true, "src/mod.rs"),
            ("b/src/mod.rs", Some(14), true, "src/mod.rs"),
            (".\\src\\mod.rs", None, true, "src/mod.rs"),
            ("/home/me/app/lib/mod.rs", Some(50), true, "lib/mod.rs"),
            ("mod.rs", Some(50), true, "lib/mod.rs"),
            ("src/mod.rs", Some(15), false, "src/mod.rs"),
            ("src/mod.rs", Some(50), false, "src/mod.rs"),
            ("vendor/mod.rs", Some(11), false, "vendor/mod.rs"),
            ("od.rs", Some(11), false, "od.rs"),
        ] {
            assert_eq!(check(&diff, Some(file), line), (grounded, Some(path.into())), "{file}");
        }
        assert_eq!(check(&diff, None, None), (false, None));
        assert_eq!(check(&part("x", 1), None, Some(2)), (true, Some("x".into())));
    }

    #[test]
    fn a_range_of_lines_is_grounded_where_it_meets_a_hunk() {
        let change = change("--- a/x\n+++ b/x\n@@ -40 +40 @@\n-a\n+b\n");
        for (lines, expected) in [("20-60", (true, Some(40))), ("20-30", (false, Some(20)))] {
            let given = serde_json::json!({"title": "t", "file": "x", "lines": lines});
            let mut finding = Finding::read(&given).unwrap();
            let place = Ground::new(&change, &change).place(&mut finding, true);
            assert_eq!((place == Place::Inside, finding.line), expected);
        }
    }

    #[test]
    fn a_hunk_without_its_header_rules_nothing_out() {
        assert_eq!(
            check("@@ -90 +90 @@\n-a\n+b\n", Some("x.py"), Some(90)),
            (true, Some("x.py".into()))
        );
    }

    #[test]
    fn a_part_that_cannot_be_read_vouches_for_its_own_file_only() {
        let text = "> --- y\n> +++ y\n> @@ -9 +9 @@\n> +b\n--- x\n+++ x\n@@ -1 +1 @@\n-a\n+b\n";
        let grounded = ["x", "y", "z"].map(|file| check(text, Some(file), Some(9)).0);
        assert_eq!(grounded, [false, true, false]);
    }
}
