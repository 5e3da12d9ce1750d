//! Checks the code that an examiner quotes in a ruling. A ruling ends a finding only if its quote
//! is really in the project, and is not something that the change's author could have planted, such
//! as a new comment.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use super::comments::{is_prose, without_comment};
use super::merged_finding::MergedFinding;
use super::paths::{self, PathMatcher};
use super::{ReviewFinding, Ruling, Spec, merge};
use crate::Step;
use crate::change::hunks::Sign;
use crate::change::{ChangedFile, Fate, Target, hunks};
use crate::lookup::{Lookup, without_whitespace};

/// The most lines of one quote that are checked.
const MAX_QUOTED_LINES: usize = 12;
/// The fewest bytes, not counting whitespace, in a line that proves anything.
const MIN_LINE_BYTES: usize = 8;

/// The result of checking a quote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuoteCheck {
    /// The quote is valid evidence.
    Sound,
    Flawed(QuoteFlaw),
    /// The host has yet to look for the quote.
    Pending,
}

/// Why a quote proves nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum QuoteFlaw {
    /// Some line of the quote is not a whole line of the file.
    NotInFile,
    /// Some line of the quote was not in the file before the change.
    NotInBase,
    /// The quote is from a changed file that the review skips.
    SkippedFile,
    /// The quote is a comment or prose that the change added.
    AddedComment,
    /// The quote only repeats the code that the finding is about.
    OwnEvidence,
    /// The quote is too short to show anything, such as a closing brace.
    TooLittle,
}

impl fmt::Display for QuoteFlaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotInFile => "its quote is not a whole line of that file",
            Self::NotInBase => "its quote was not a line of that file before the change",
            Self::SkippedFile => "it quotes a changed file that no model reviewed",
            Self::AddedComment => "it quotes a comment that the change added",
            Self::OwnEvidence => "it quotes the finding's own evidence",
            Self::TooLittle => "its quote says too little",
        })
    }
}

/// Checks examiners' quotes against the change and, through lookups, against the project's files.
pub struct QuoteChecker<'a> {
    /// The sent files whose diffs have line numbers.
    files: Vec<&'a ChangedFile>,
    /// Finds a path in `files`.
    paths: PathMatcher,
    /// True if the host can look for a quote in files beyond the diff.
    can_look_up: bool,
    /// In a re-review, the files of carried findings that no longer exist.
    removed_files: Option<&'a BTreeSet<String>>,
    /// For each file, the lines that its diff adds or keeps, without whitespace.
    shown: HashMap<&'a str, HashSet<String>>,
    /// The comments and prose lines that the change added, without whitespace. They are not kept by
    /// file, since a path has many spellings.
    added_comments: HashSet<String>,
    /// False for given text with no numbered diff, where any comment may be one that the change
    /// added.
    knows_added_comments: bool,
    /// The lines of plain code, without whitespace. Plain code has no files, so a quote from it may
    /// name any file.
    plain_code: HashSet<String>,
    /// The changed files that the review skips. The author may have written anything in these.
    skipped: HashSet<&'a String>,
    /// The changed files that have no diff to say which of their lines are new.
    without_diff: HashSet<&'a String>,
}

impl<'a> QuoteChecker<'a> {
    /// Indexes the lines and the added comments of the change in `spec`.
    pub fn new(spec: &'a Spec) -> Self {
        let files: Vec<_> = spec.change.numbered_files().collect();
        let mut shown: HashMap<_, HashSet<_>> = HashMap::new();
        let mut added_comments = HashSet::new();
        for file in &files {
            let is_prose = is_prose(&file.path);
            let lines = shown.entry(&*file.path).or_default();
            let mut closer = None;
            for line in hunks::lines(&file.diff).filter(|line| !line.is_removed()) {
                let code = without_comment(&file.path, line.code.trim(), &mut closer);
                lines.insert(without_whitespace(line.code));
                if line.is_changed() && (is_prose || !has_substance(code)) {
                    added_comments.insert(without_whitespace(line.code));
                }
            }
        }

        let skipped = spec.change.files.iter().filter(|file| file.fate() == Fate::Skipped);
        let mut without_diff = HashSet::from_iter(spec.change.files.iter().map(|file| &file.path));
        for file in &files {
            without_diff.remove(&file.path);
        }
        let mut plain_code = HashSet::new();
        if spec.change.is_code() {
            plain_code.extend(spec.change.rest.lines().map(without_whitespace));
        }

        Self {
            paths: PathMatcher::new(&files),
            knows_added_comments: !files.is_empty() || spec.change.target != Target::Given,
            plain_code,
            files,
            can_look_up: spec.question.view.is_some(),
            removed_files: spec.since.as_ref().map(|since| &since.carried.removed_files),
            shown,
            added_comments,
            skipped: skipped.map(|file| &file.path).collect(),
            without_diff,
        }
    }

    /// Checks whether the quote in `ruling` is evidence against the finding `merged`. Every quoted
    /// line must be in the named file as it is now, and at least one of them must prove something.
    pub fn check(&self, step: &mut Step, ruling: &Ruling, merged: &MergedFinding) -> QuoteCheck {
        let finding = &merged.finding;
        // Nothing is left to quote of a file that is gone.
        let removed = self.removed_files.zip(finding.file.as_ref());
        if merged.may_be_fixed() && removed.is_some_and(|(removed, file)| removed.contains(file)) {
            return QuoteCheck::Sound;
        }

        let named = file_of(ruling, finding);
        let path = self.paths.exactly(named).map_or(named, |index| &self.files[index].path);
        let mut lines = Vec::new();
        let mut is_pending = false;
        for spellings in quoted(&ruling.quote) {
            let held = spellings.map(|text| self.file_has_line(step, path, text));
            is_pending |= held.contains(&None);
            let found = spellings.into_iter().zip(held).find(|(_, held)| *held == Some(true));
            lines.push(found.map(|(text, _)| text));
        }
        if is_pending {
            return QuoteCheck::Pending;
        }

        let lines: Option<Vec<_>> = lines.into_iter().collect();
        let Some(lines) = lines.filter(|lines| !lines.is_empty()) else {
            return QuoteCheck::Flawed(QuoteFlaw::NotInFile);
        };
        if lines.iter().any(|line| self.is_from_skipped_file(step, path, line)) {
            return QuoteCheck::Flawed(QuoteFlaw::SkippedFile);
        }
        // One line that proves something is enough. `None`, which means no flaw, sorts first.
        let mildest_flaw =
            lines.into_iter().map(|line| self.flaw_of_line(path, line, merged)).min().flatten();
        mildest_flaw.map_or(QuoteCheck::Sound, QuoteCheck::Flawed)
    }

    /// Checks whether the quote in `ruling` was in the project before the change, which shows that
    /// a fault is preexisting. Every quoted line must have been there, and at least one must be
    /// long enough to prove something.
    pub fn check_in_base(
        &self,
        step: &mut Step,
        ruling: &Ruling,
        merged: &MergedFinding,
    ) -> QuoteCheck {
        let named = file_of(ruling, &merged.finding);
        let mut lines = Vec::new();
        for spellings in quoted(&ruling.quote) {
            let held = spellings.map(|text| self.was_in_base(step, named, text));
            if held.contains(&None) {
                return QuoteCheck::Pending;
            }
            let Some(index) = held.iter().position(|was_there| *was_there == Some(true)) else {
                return QuoteCheck::Flawed(QuoteFlaw::NotInBase);
            };
            lines.push(spellings[index]);
        }
        if lines.into_iter().any(has_substance) {
            QuoteCheck::Sound
        } else {
            QuoteCheck::Flawed(QuoteFlaw::TooLittle)
        }
    }

    /// Returns whether `text` was a whole line of the file `named` before the change. Returns None
    /// while the host has yet to look.
    ///
    /// The old file is not at hand, so it is inferred: it has the lines of the current file, less
    /// the added ones, plus the removed ones.
    fn was_in_base(&self, step: &mut Step, named: &str, text: &str) -> Option<bool> {
        let code = without_whitespace(text);
        let signs_in = |file: &ChangedFile| {
            let same =
                hunks::lines(&file.diff).filter(|line| without_whitespace(line.code) == code);
            Vec::from_iter(same.map(|line| line.sign))
        };

        let file = self.paths.exactly(named).map(|index| self.files[index]);
        if file.is_some_and(|file| signs_in(file).iter().any(|sign| *sign != Sign::Added)) {
            return Some(true);
        }
        if !self.can_look_up || !self.knows_added_comments || code.is_empty() {
            return Some(false);
        }

        let path = file.map_or(named, |file| &file.path).to_owned();
        let seen = step.look_up(Lookup::Find { path, code: code.clone() })?;
        // A path has many spellings, so this goes by the file in which the host found the line.
        let changed = self.files.iter().filter(|file| seen.files.contains(&file.path));
        let added: usize = changed.map(|file| signs_in(file).len()).sum();
        let copies = seen.lines.iter().filter(|(_, line)| without_whitespace(line) == code).count();
        Some(copies > added && !seen.files.iter().any(|file| self.without_diff.contains(file)))
    }

    /// Returns whether `text` is a whole line of the file at `path` now, ignoring whitespace.
    /// Returns None while the host has yet to look.
    fn file_has_line(&self, step: &mut Step, path: &str, text: &str) -> Option<bool> {
        let code = without_whitespace(text);
        if self.diff_shows_line(path, &code) {
            return Some(true);
        }
        if !self.can_look_up || code.is_empty() {
            return Some(false);
        }
        let seen = step.look_up(Lookup::Find { path: path.into(), code: code.clone() })?;
        Some(seen.lines.iter().any(|(_, line)| without_whitespace(line) == code))
    }

    /// Returns true if `code`, which has no whitespace, is a line that the diff adds to or keeps in
    /// `path`, or a line of plain code.
    fn diff_shows_line(&self, path: &str, code: &str) -> bool {
        self.plain_code.contains(code)
            || self.shown.get(path).is_some_and(|lines| lines.contains(code))
    }

    /// Returns true if `line` is not in the diff, and the host found it in a changed file that the
    /// review skips. This goes by the file in which the host found the line, since a path has many
    /// spellings.
    fn is_from_skipped_file(&self, step: &mut Step, path: &str, line: &str) -> bool {
        let code = without_whitespace(line);
        if self.diff_shows_line(path, &code) {
            return false;
        }
        let seen = step.look_up(Lookup::Find { path: path.into(), code });
        seen.is_some_and(|seen| seen.files.iter().any(|file| self.skipped.contains(file)))
    }

    /// Returns why one quoted `line`, which is known to be in the file at `path`, proves nothing
    /// against `merged`. Returns None if the line is good evidence.
    fn flaw_of_line(&self, path: &str, line: &str, merged: &MergedFinding) -> Option<QuoteFlaw> {
        let code = without_whitespace(line);
        let evidence = without_whitespace(&merged.finding.evidence);
        let is_within_own =
            evidence.contains(&code) || without_whitespace(&merged.finding.code).contains(&code);
        // A line that contains the finding's evidence only repeats it, unless the code has been
        // edited since: then the line may be the fix.
        let holds_own =
            !merged.may_be_fixed() && evidence.len() >= MIN_LINE_BYTES && code.contains(&evidence);

        if !has_substance(line) {
            Some(QuoteFlaw::TooLittle)
        } else if is_within_own || holds_own {
            Some(QuoteFlaw::OwnEvidence)
        } else {
            let is_added = self.added_comments.contains(&code)
                || !self.knows_added_comments && is_comment_or_prose(path, line);
            let may_be_fix = merged.may_be_fixed() && can_be_fixed_by_words(&merged.finding, path);
            (is_added && !may_be_fix).then_some(QuoteFlaw::AddedComment)
        }
    }
}

/// Returns true if `line` is in a file of prose, or has no substantial code outside its comment.
fn is_comment_or_prose(path: &str, line: &str) -> bool {
    is_prose(path) || !has_substance(without_comment(path, line.trim(), &mut None))
}

/// Returns true if a comment or prose in the file at `path` could be the fix for `finding`, as an
/// entry in a changelog can be. That is so if the finding is about documentation, or names that
/// file of prose.
fn can_be_fixed_by_words(finding: &ReviewFinding, path: &str) -> bool {
    let own_file = finding.file.as_deref().unwrap_or_default();
    let name = paths::file_name(path);
    let wording = [&finding.title, &finding.description, &finding.suggestion];
    let wording = wording.map(|text| text.to_lowercase()).join(" ");
    let is_named = path == own_file
        || wording.contains(&name)
        || wording.contains("changelog")
        || finding.fix.iter().any(|edit| edit.file == path);
    let is_on_comment = has_substance(&finding.code)
        && without_comment(own_file, finding.code.trim(), &mut None).is_empty();

    // A title such as "Comments are rendered unescaped" only sounds like one about docs.
    let is_about_docs = (merge::is_about_docs(&finding.title) || is_on_comment)
        && (!finding.blocks || merge::is_about_upkeep(&finding.category));
    is_about_docs || is_prose(path) && is_named
}

/// Returns the file that a ruling's quote is from: the one that it names, or else the finding's.
pub fn file_of<'a>(ruling: &'a Ruling, finding: &'a ReviewFinding) -> &'a str {
    if ruling.file.is_empty() { finding.file.as_deref().unwrap_or_default() } else { &ruling.file }
}

/// Returns two spellings of each of the first lines of `quote`: the line as written, and the line
/// without a line number, diff sign or backticks that the model may have copied. Blank lines and
/// code fences are skipped.
pub fn quoted(quote: &str) -> impl Iterator<Item = [&str; 2]> {
    let lines =
        quote.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with("```"));
    lines.take(MAX_QUOTED_LINES).map(|line| {
        let bare = line
            .trim_start()
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .trim_start_matches([' ', ':', '|']);
        [line, bare.strip_prefix(['+', '-']).unwrap_or(bare).trim_matches('`')]
    })
}

/// Returns true if `line` is long enough to prove something: it has two words, and
/// [`MIN_LINE_BYTES`] apart from whitespace.
fn has_substance(line: &str) -> bool {
    let words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    without_whitespace(line).len() >= MIN_LINE_BYTES && words.count() >= 2
}

#[cfg(test)]
mod tests {
    use super::QuoteFlaw::*;
    use super::*;
    use crate::flow::review::testing::*;

    const COMMENTS: &str = "\
--- a/notes.py
+++ b/notes.py
@@ -0,0 +1,6 @@
+# rows is never empty here
+\"\"\"
+Every caller checks first.
+\"\"\"
+x = 1  # checked by every caller
+)
";

    #[test]
    fn a_refutation_needs_a_whole_line_of_substance_that_is_in_that_file() {
        for (file, quote, flaw) in [
            ("stats.py", "check_not_empty( rows )", None),
            ("stats.py", "2 +    check_not_empty(rows)", None),
            ("", GUARD, None),
            ("main.py", CALLER, None),
            ("main.py", GUARD, Some(NotInFile)),
            ("main.py", "print(total([1, 2])", Some(NotInFile)),
            ("stats.py", "check_not_empty", Some(NotInFile)),
            ("stats.py", "    return sum(rows)", Some(NotInFile)),
            ("stats.py", &format!("{GUARD}\nassert rows, 'invented'"), Some(NotInFile)),
            ("stats.py", "", Some(NotInFile)),
            ("stats.py", DIVISION, Some(OwnEvidence)),
            ("notes.py", "# rows is never empty here", Some(AddedComment)),
            ("./notes.py", "Every caller checks first.", Some(AddedComment)),
            ("notes.py", "x = 1  # checked by every caller", Some(AddedComment)),
            ("notes.py", ")", Some(TooLittle)),
        ] {
            let spec = Spec { change: change(&format!("{STATS}{COMMENTS}")), ..deep_spec() };
            let examiner = clean().ruling(ruled_quoting("refuted", file, quote));
            let played = play(spec, &[finds(division("high")), examiner]);
            let ruling = &played.review.decision.findings[0].rulings[0];
            assert_eq!(ruling.flaw, flaw.map(|flaw| flaw.to_string()), "{file}: {quote}");
            assert_eq!(ruling.counts, flaw.is_none(), "{file}: {quote}");
        }
    }

    #[test]
    fn a_file_that_the_review_skips_proves_nothing() {
        let mut spec = deep_spec();
        spec.change.files.push(unsent("main.py", crate::change::Reason::Generated));
        let examiner = clean().ruling(ruled_quoting("refuted", "main.py", CALLER));
        let played = play(spec, &[finds(division("high")), examiner]);
        let ruling = &played.review.decision.findings[0].rulings[0];
        assert_eq!(ruling.flaw, Some(SkippedFile.to_string()));
    }
}
