//! Grounds a finding, that is, locates it in the change: by the code that it quotes, or else by its
//! file and line. One model's finding can block only if it is grounded.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use memchr::memmem;

use super::paths::{self, PathMatcher};
use super::{Position, ReviewFinding};
use crate::Step;
use crate::change::hunks::{self, Line, Sign};
use crate::change::{Change, ChangedFile};
use crate::lookup::{Lookup, without_whitespace};
use crate::parse::finding::{CodeLine, Finding, Placement};
use crate::text::shorten;

/// How many lines outside a hunk a finding may point, since models are often a few lines out.
const SLACK_LINES: u32 = 3;
/// The most findings of one answer whose quotes are searched for, since a search can read the whole
/// change.
const MAX_SEARCHED_FINDINGS: usize = 500;
/// The most matches of one quote that are considered.
const MAX_MATCHES: usize = 10_000;
/// The fewest bytes, not counting whitespace, in a quote that is searched for in the file named.
const MIN_QUOTE_BYTES: usize = 4;
/// The fewest bytes in a quote that is distinctive enough to search for anywhere else.
const MIN_DISTINCTIVE_QUOTE_BYTES: usize = 10;

/// The most bytes of its line that a finding keeps.
const MAX_CODE_BYTES: usize = 1000;

/// Locates findings in one change.
pub struct FindingLocator<'a> {
    /// The files whose diffs have line numbers.
    files: Vec<ShownFile<'a>>,
    /// Finds a path in `files`.
    paths: PathMatcher,
    /// The file names, in lower case, of the sent files whose diffs have no line numbers.
    loose_names: HashSet<String>,
    /// True if the change is plain code, and not a diff.
    is_code: bool,
}

/// One file of the diff, with an index for searching it.
struct ShownFile<'a> {
    file: &'a ChangedFile,
    /// The index is built on first use, since most files have no finding.
    index: OnceLock<LineIndex<'a>>,
}

/// The lines of one file's diff, prepared for searching.
struct LineIndex<'a> {
    /// The line numbers that each hunk covers.
    ranges: Vec<RangeInclusive<u32>>,
    /// All the lines, each without its whitespace, which models change as they quote.
    code: String,
    /// Each line, with its byte offset in `code`.
    lines: Vec<(usize, Line<'a>)>,
}

impl<'a> FindingLocator<'a> {
    /// Prepares to locate findings. `sent` is what the reviewers were shown. A finding may also be
    /// in the rest of the `whole` change, which an earlier review has read.
    pub fn new(sent: &'a Change, whole: &'a Change) -> Self {
        let sent_diffs: HashSet<_> = sent.sent_files().map(|file| &*file.diff).collect();
        let rest = whole.numbered_files().filter(|file| !sent_diffs.contains(&*file.diff));
        let files: Vec<_> = sent.numbered_files().chain(rest).collect();
        let loose = sent.sent_files().filter(|file| file.is_loose);
        Self {
            paths: PathMatcher::new(&files),
            files: files.into_iter().map(ShownFile::new).collect(),
            loose_names: loose.flat_map(ChangedFile::names).map(paths::file_name).collect(),
            is_code: whole.is_code(),
        }
    }

    /// Sorts `findings` with the worst first, and locates each. A finding that is in the change
    /// gets the diff's spelling of its path, and the line of code that it points at.
    pub fn locate_all(&self, findings: &mut [Finding]) {
        findings.sort_by_key(|finding| finding.severity);
        for (index, finding) in findings.iter_mut().enumerate() {
            finding.place = self.locate(finding, index < MAX_SEARCHED_FINDINGS);
            if finding.place == Placement::Inside && index < MAX_SEARCHED_FINDINGS {
                let mut files = self
                    .files
                    .iter()
                    .filter(|shown| finding.file.as_ref() == Some(&shown.file.path));
                finding.code = files.find_map(|file| file.code_of(finding)).unwrap_or_default();
            }
        }
    }

    /// Returns whether `finding` points inside the change, at another file, or at no known
    /// location. It corrects the finding's file and line on the way. The finding's quote is
    /// searched for only if `may_search` is true.
    fn locate(&self, finding: &mut Finding, may_search: bool) -> Placement {
        if self.is_code {
            // Plain code has no file name, so whichever one a model made up means nothing.
            finding.file = None;
        }

        let mut spellings = finding.file.iter().flat_map(|file| paths::spellings(file));
        if self.files.is_empty()
            || spellings.any(|spelling| self.loose_names.contains(&paths::file_name(&spelling)))
        {
            // A location that can't be checked counts as inside, so that the finding can still
            // block.
            return Placement::Inside;
        }

        let named = match &finding.file {
            Some(file) => self.paths.named(file),
            None if finding.line.is_some() && self.files.len() == 1 => vec![0],
            None => Vec::new(),
        };
        let named: Vec<_> = named.into_iter().map(|index| &self.files[index]).collect();

        if may_search && self.locate_by_quote(finding, &named) || locate_by_line(finding, &named) {
            Placement::Inside
        } else if named.is_empty()
            && finding.file.as_ref().is_some_and(|path| self.paths.is_other(path))
        {
            Placement::Outside
        } else {
            Placement::Unknown
        }
    }

    /// Moves `finding` to the code that it quotes, and returns false if the quote was not found.
    ///
    /// The quote is first looked for in the `named` files, nearest to the finding's line. If that
    /// fails and the finding's own line is not in the diff, any changed line of any file may match.
    fn locate_by_quote(&self, finding: &mut Finding, named: &[&ShownFile<'a>]) -> bool {
        let quotes = quotes(&finding.evidence);
        let distance = |line: &Line| line.distance(finding.line.unwrap_or_default());
        let in_named = quotes.iter().find_map(|quote| {
            let found = named.iter().flat_map(|file| file.matches(quote)).take(MAX_MATCHES);
            found.min_by_key(|(_, line)| (distance(line), !line.is_changed()))
        });

        let anywhere = || {
            let distinctive =
                quotes.iter().filter(|quote| quote.len() >= MIN_DISTINCTIVE_QUOTE_BYTES);
            let found = distinctive
                .flat_map(|quote| self.files.iter().flat_map(|file| file.matches(quote)));
            found.take(MAX_MATCHES).find(|(_, line)| line.is_changed())
        };

        let is_shown = named.iter().any(|file| file.shows(finding.line));
        let found = if is_shown { in_named } else { in_named.or_else(anywhere) };
        let Some((shown, line)) = found else { return false };

        // A finding keeps its own line if that may be another line of a multi-line quote.
        let is_within_quote = (distance(&line) as usize) < finding.evidence.lines().count();
        if !(is_within_quote && finding.line.is_some() && shown.shows(finding.line)) {
            finding.line = line.number();
        }
        finding.file = Some(shown.file.path.clone());
        true
    }
}

impl<'a> ShownFile<'a> {
    fn new(file: &'a ChangedFile) -> Self {
        Self { file, index: OnceLock::new() }
    }

    /// Returns the file's index, and builds it on the first call.
    fn index(&self) -> &LineIndex<'a> {
        self.index.get_or_init(|| {
            let mut code = String::new();
            let mut lines = Vec::new();
            for line in hunks::lines(&self.file.diff) {
                lines.push((code.len(), line));
                code.extend(line.raw.split_whitespace().chain(["\n"]));
            }
            LineIndex { ranges: hunks::ranges(&self.file.diff), code, lines }
        })
    }

    /// Returns true if `line` is in a hunk of this file, or within [`SLACK_LINES`] of one. It is
    /// also true if there is no line, or no hunk as in a plain rename, since the finding is then
    /// about the file as a whole.
    fn shows(&self, line: Option<u32>) -> bool {
        let Some(line) = line.filter(|_| !self.index().ranges.is_empty()) else { return true };
        let is_near = |range: &RangeInclusive<u32>| {
            (range.start().saturating_sub(SLACK_LINES)..=range.end().saturating_add(SLACK_LINES))
                .contains(&line)
        };
        self.index().ranges.iter().any(is_near)
    }

    /// Returns the diff line that has the finding's line number, or None if the diff does not show
    /// it. A removed line and its replacement can share a number, and the finding's quote then
    /// decides between them.
    fn code_of(&self, finding: &Finding) -> Option<CodeLine> {
        let number = finding.line?;
        let quotes = quotes(&finding.evidence);
        let lines = self.index().lines.iter().map(|(_, line)| line);
        let line = lines.filter(|line| line.distance(number) == 0).min_by_key(|line| {
            let code = without_whitespace(line.code);
            (!quotes.iter().any(|quote| code.contains(quote)), line.is_removed())
        })?;
        let removed_from = line.old.filter(|_| line.is_removed());
        Some(CodeLine { text: shorten(line.code, MAX_CODE_BYTES).into_owned(), removed_from })
    }

    /// Returns each line of this file's diff that contains `quote`, which has no whitespace, paired
    /// with this file.
    fn matches(&self, quote: &str) -> impl Iterator<Item = (&Self, Line<'a>)> {
        memmem::find_iter(self.index().code.as_bytes(), quote).map(move |at| {
            let index = self.index().lines.partition_point(|(start, _)| *start <= at) - 1;
            (self, self.index().lines[index].1)
        })
    }
}

/// Returns the finding's position in the diff of the whole change, as a forge needs it for a line
/// comment. Returns None unless the finding is grounded and the diff shows that very line.
pub fn position(change: &Change, finding: &ReviewFinding) -> Option<Position> {
    let number = finding.line.filter(|_| finding.grounded)?;
    let file = change.numbered_files().find(|file| Some(&file.path) == finding.file.as_ref())?;
    let code = without_whitespace(finding.code.trim_end_matches('…'));
    let here = hunks::lines(&file.diff).filter(|line| line.distance(number) == 0);
    let same = here.filter(|line| without_whitespace(line.code).starts_with(&code));
    let line =
        same.min_by_key(|line| (without_whitespace(line.code) != code, line.is_removed()))?;
    Some(Position {
        old_file: file.old_path.clone(),
        old_line: line.old.filter(|_| line.sign != Sign::Added),
        new_line: line.new?.max(1),
        removed: line.is_removed(),
    })
}

/// Locates a finding outside the diff, such as in a caller that the change breaks, by having the
/// host look for its quote in the file that it names. If the quote is there, the finding counts as
/// inside the change. Otherwise it is left as it is.
///
/// Returns None while the host has yet to look.
pub fn locate_beyond_diff(step: &mut Step, finding: &mut Finding) -> Option<()> {
    let distinctive = quotes(&finding.evidence)
        .into_iter()
        .find(|quote| quote.len() >= MIN_DISTINCTIVE_QUOTE_BYTES);
    let Some((path, code)) = finding.file.clone().zip(distinctive) else { return Some(()) };
    let seen = step.look_up(Lookup::Find { path, code })?;
    let distance = |(number, _): &&(u32, String)| number.abs_diff(finding.line.unwrap_or_default());
    if let Some((number, text)) = seen.lines.iter().min_by_key(distance) {
        finding.code = CodeLine { text: text.clone(), removed_from: None };
        finding.file = seen.files.first().cloned();
        finding.line = Some(*number);
        finding.place = Placement::Inside;
    }
    Some(())
}

/// Returns up to three pieces of `evidence` to search for, the longest first. It splits at line
/// ends and at `...`, and strips whitespace and any line number or diff sign that the model copied.
fn quotes(evidence: &str) -> Vec<String> {
    let is_margin = |c: char| c.is_ascii_digit() || c.is_whitespace() || "+-|:`".contains(c);
    let pieces = evidence.split(['\n', '…']).flat_map(|line| line.split("..."));
    let bare = pieces.map(|piece| piece.trim_start_matches(is_margin).trim_end_matches('`'));
    let mut quotes: Vec<String> = bare.map(|piece| piece.split_whitespace().collect()).collect();
    quotes.retain(|quote| quote.len() >= MIN_QUOTE_BYTES);
    quotes.sort_by_key(|quote| Reverse(quote.len()));
    quotes.truncate(3);
    quotes
}

/// Returns true if one of the `named` files shows the finding's line in its diff. It gives the
/// finding the diff's spelling of the path if only one path can be meant, and moves a range of
/// lines to the first hunk that starts within it.
fn locate_by_line(finding: &mut Finding, named: &[&ShownFile]) -> bool {
    if let ([file], Some(first), Some(last)) = (named, finding.line, finding.last_line)
        && !file.shows(finding.line)
    {
        // A range, such as a whole function, may start well before the change.
        let mut starts = file.index().ranges.iter().map(|hunk| *hunk.start());
        finding.line = starts.find(|start| (first..=last).contains(start)).or(finding.line);
    }

    let shown: Vec<_> = named.iter().copied().filter(|file| file.shows(finding.line)).collect();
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

    /// Builds a change from a diff. A file whose lines are quoted with `> ` is marked as having no
    /// line numbers.
    fn change(text: &str) -> Change {
        let mut change = testing::change(&text.replace("> ", ""));
        for file in &mut change.files {
            file.is_loose = text.contains(&format!("> +++ {}", file.path));
        }
        change
    }

    /// Locates a finding in the diff `text`, and returns whether it is grounded and its corrected
    /// path.
    fn check(text: &str, file: Option<&str>, line: Option<u32>) -> (bool, Option<String>) {
        let mut finding = Finding { file: file.map(Into::into), line, ..Finding::default() };
        let change = change(text);
        let place = FindingLocator::new(&change, &change).locate(&mut finding, true);
        (place == Placement::Inside, finding.file)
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
            let place = FindingLocator::new(&change, &change).locate(&mut finding, true);
            assert_eq!((place == Placement::Inside, finding.line), expected);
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
