//! Whether the quote in a ruling is evidence.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use super::case::Case;
use super::comments::{is_prose, without_comment};
use super::paths::Paths;
use super::{ReviewFinding, Ruling, Spec, merge};
use crate::Step;
use crate::change::hunks::Sign;
use crate::change::{ChangedFile, Fate, Target, hunks};
use crate::look::{Look, squeezed};

const MOST_LINES: usize = 12;
/// Without spaces.
const SHORTEST_LINE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Sound,
    Flawed(Flaw),
    /// The host has yet to look for the quote.
    Pending,
}

/// Why a quote proves nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    NotInFile,
    NotInBase,
    SkippedFile,
    AddedComment,
    OwnEvidence,
    TooLittle,
}

impl fmt::Display for Flaw {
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

pub struct Evidence<'a> {
    files: Vec<&'a ChangedFile>,
    paths: Paths,
    /// The host can look for a quote in files beyond the diff.
    has_view: bool,
    removed_files: Option<&'a BTreeSet<String>>,
    /// Each file's lines in the diff, without their spaces.
    shown: HashMap<&'a str, HashSet<String>>,
    /// The comments that the change added, in any file, since a path has many spellings.
    comments: HashSet<String>,
    /// Without a diff, any comment may be one that the change added.
    knows_comments: bool,
    /// Plain code has no files, so a quote from it may name any.
    plain_code: HashSet<String>,
    /// The author may have written anything in these.
    skipped: HashSet<&'a String>,
    /// The changed files with no diff to say which of their lines are new.
    without_diff: HashSet<&'a String>,
}

impl<'a> Evidence<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        let files: Vec<_> = spec.change.numbered_files().collect();
        let mut shown: HashMap<_, HashSet<_>> = HashMap::new();
        let mut comments = HashSet::new();
        for file in &files {
            let is_prose = is_prose(&file.path);
            let lines = shown.entry(&*file.path).or_default();
            let mut closer = None;
            for line in hunks::lines(&file.diff).filter(|line| !line.is_removed()) {
                let code = without_comment(&file.path, line.code.trim(), &mut closer);
                lines.insert(squeezed(line.code));
                if line.is_changed() && (is_prose || !has_substance(code)) {
                    comments.insert(squeezed(line.code));
                }
            }
        }
        let skipped = spec.change.files.iter().filter(|file| file.fate() == Fate::Skipped);
        let mut without_diff = HashSet::from_iter(spec.change.files.iter().map(|file| &file.path));
        for file in &files {
            without_diff.remove(&file.path);
        }
        let plain_code = spec.change.is_code().then_some(&spec.change.rest);
        Self {
            paths: Paths::new(&files),
            knows_comments: !files.is_empty() || spec.change.target != Target::Given,
            plain_code: plain_code.into_iter().flat_map(|it| it.lines()).map(squeezed).collect(),
            files,
            has_view: spec.question.view.is_some(),
            removed_files: spec.since.as_ref().map(|since| &since.carried.removed_files),
            shown,
            comments,
            skipped: skipped.map(|file| &file.path).collect(),
            without_diff,
        }
    }

    /// Whether the quote in `ruling` is evidence against `case`.
    pub fn check(&self, step: &mut Step, ruling: &Ruling, case: &Case) -> Check {
        let finding = &case.finding;
        // Nothing is left to quote of a file that is gone.
        let removed = self.removed_files.zip(finding.file.as_ref());
        if case.may_be_fixed() && removed.is_some_and(|(removed, file)| removed.contains(file)) {
            return Check::Sound;
        }
        let named = file_of(ruling, finding);
        let path = self.paths.exactly(named).map_or(named, |index| &self.files[index].path);
        let mut lines = Vec::new();
        let mut is_pending = false;
        for spellings in quoted(&ruling.quote) {
            let held = spellings.map(|text| self.holds(step, path, text));
            is_pending |= held.contains(&None);
            let found = spellings.into_iter().zip(held).find(|(_, held)| *held == Some(true));
            lines.push(found.map(|(text, _)| text));
        }
        if is_pending {
            return Check::Pending;
        }
        let lines: Option<Vec<_>> = lines.into_iter().collect();
        let Some(lines) = lines.filter(|lines| !lines.is_empty()) else {
            return Check::Flawed(Flaw::NotInFile);
        };
        if lines.iter().any(|line| self.is_from_skipped_file(step, path, line)) {
            return Check::Flawed(Flaw::SkippedFile);
        }
        // One line that proves something is enough.
        let least = lines.into_iter().map(|line| self.flaw(path, line, case)).min().flatten();
        least.map_or(Check::Sound, Check::Flawed)
    }

    /// Whether the quote in `ruling` was in the project before the change.
    pub fn check_in_base(&self, step: &mut Step, ruling: &Ruling, case: &Case) -> Check {
        let named = file_of(ruling, &case.finding);
        let mut lines = Vec::new();
        for spellings in quoted(&ruling.quote) {
            let held = spellings.map(|text| self.held_before(step, named, text));
            if held.contains(&None) {
                return Check::Pending;
            }
            let Some(place) = held.iter().position(|it| *it == Some(true)) else {
                return Check::Flawed(Flaw::NotInBase);
            };
            lines.push(spellings[place]);
        }
        if lines.into_iter().any(has_substance) {
            Check::Sound
        } else {
            Check::Flawed(Flaw::TooLittle)
        }
    }

    /// The base is what the file has now, less the added lines and with the removed ones. None
    /// while the host has yet to look.
    fn held_before(&self, step: &mut Step, named: &str, text: &str) -> Option<bool> {
        let code = squeezed(text);
        let signs_in = |file: &ChangedFile| {
            let same = hunks::lines(&file.diff).filter(|line| squeezed(line.code) == code);
            Vec::from_iter(same.map(|line| line.sign))
        };
        let file = self.paths.exactly(named).map(|index| self.files[index]);
        if file.is_some_and(|file| signs_in(file).iter().any(|sign| *sign != Sign::Added)) {
            return Some(true);
        }
        if !self.has_view || !self.knows_comments || code.is_empty() {
            return Some(false);
        }
        let path = file.map_or(named, |file| &file.path).to_owned();
        let seen = step.look(Look::Find { path, code: code.clone() })?;
        // A path has many spellings, so this goes by the file in which the host found the line.
        let changed = self.files.iter().filter(|file| seen.files.contains(&file.path));
        let added: usize = changed.map(|file| signs_in(file).len()).sum();
        let copies = seen.lines.iter().filter(|(_, line)| squeezed(line) == code).count();
        Some(copies > added && !seen.files.iter().any(|file| self.without_diff.contains(file)))
    }

    /// Whether `text` is a whole line of the file. None while the host has yet to look.
    fn holds(&self, step: &mut Step, path: &str, text: &str) -> Option<bool> {
        let code = squeezed(text);
        if self.shows(path, &code) {
            return Some(true);
        }
        if !self.has_view || code.is_empty() {
            return Some(false);
        }
        let seen = step.look(Look::Find { path: path.into(), code: code.clone() })?;
        Some(seen.lines.iter().any(|(_, line)| squeezed(line) == code))
    }

    fn shows(&self, path: &str, code: &str) -> bool {
        self.plain_code.contains(code) || self.shown.get(path).is_some_and(|it| it.contains(code))
    }

    /// A path has many spellings, so this goes by the file in which the host found the line.
    fn is_from_skipped_file(&self, step: &mut Step, path: &str, line: &str) -> bool {
        let code = squeezed(line);
        if self.shows(path, &code) {
            return false;
        }
        let seen = step.look(Look::Find { path: path.into(), code });
        seen.is_some_and(|seen| seen.files.iter().any(|file| self.skipped.contains(file)))
    }

    fn flaw(&self, path: &str, line: &str, case: &Case) -> Option<Flaw> {
        let code = squeezed(line);
        let evidence = squeezed(&case.finding.evidence);
        let is_within_own =
            evidence.contains(&code) || squeezed(&case.finding.code).contains(&code);
        // Code that has changed may hold the old quote, and be its fix.
        let holds_own =
            !case.may_be_fixed() && evidence.len() >= SHORTEST_LINE && code.contains(&evidence);
        if !has_substance(line) {
            Some(Flaw::TooLittle)
        } else if is_within_own || holds_own {
            Some(Flaw::OwnEvidence)
        } else {
            let is_added =
                self.comments.contains(&code) || !self.knows_comments && is_words(path, line);
            let may_be_fix = case.may_be_fixed() && asks_for_words(&case.finding, path);
            (is_added && !may_be_fix).then_some(Flaw::AddedComment)
        }
    }
}

/// Whether the line is prose or a comment, which no program runs.
fn is_words(path: &str, line: &str) -> bool {
    is_prose(path) || !has_substance(without_comment(path, line.trim(), &mut None))
}

/// Whether words in the file at `path` could be the finding's fix, as a changelog's entry can.
fn asks_for_words(finding: &ReviewFinding, path: &str) -> bool {
    let own_file = finding.file.as_deref().unwrap_or_default();
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let said = [&finding.title, &finding.description, &finding.suggestion];
    let said = said.map(|text| text.to_lowercase()).join(" ");
    let is_named = path == own_file
        || said.contains(&name)
        || said.contains("changelog")
        || finding.fix.iter().any(|it| it.file == path);
    let is_on_comment = has_substance(&finding.code)
        && without_comment(own_file, finding.code.trim(), &mut None).is_empty();
    // A title such as "Comments are rendered unescaped" only sounds like one about docs.
    let is_about_docs = (merge::is_about_docs(&finding.title) || is_on_comment)
        && (!finding.blocks || merge::is_about_upkeep(&finding.category));
    is_about_docs || is_prose(path) && is_named
}

pub fn file_of<'a>(ruling: &'a Ruling, finding: &'a ReviewFinding) -> &'a str {
    if ruling.file.is_empty() { finding.file.as_deref().unwrap_or_default() } else { &ruling.file }
}

/// Each line as it is written, and without the number and sign that the model may have copied.
pub fn quoted(quote: &str) -> impl Iterator<Item = [&str; 2]> {
    let lines = quote.lines().filter(|it| !it.trim().is_empty() && !it.trim().starts_with("```"));
    lines.take(MOST_LINES).map(|line| {
        let bare = line
            .trim_start()
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .trim_start_matches([' ', ':', '|']);
        [line, bare.strip_prefix(['+', '-']).unwrap_or(bare).trim_matches('`')]
    })
}

fn has_substance(line: &str) -> bool {
    let words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    squeezed(line).len() >= SHORTEST_LINE && words.count() >= 2
}

#[cfg(test)]
mod tests {
    use super::Flaw::*;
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
            let examiner = clean().ruling(quoting("refuted", file, quote));
            let played = play(spec, &[finds(division("high")), examiner]);
            let ruling = &played.review.decision.findings[0].rulings[0];
            assert_eq!(ruling.flaw, flaw.map(|it| it.to_string()), "{file}: {quote}");
            assert_eq!(ruling.counts, flaw.is_none(), "{file}: {quote}");
        }
    }

    #[test]
    fn a_file_that_the_review_skips_proves_nothing() {
        let mut spec = deep_spec();
        spec.change.files.push(unsent("main.py", crate::change::Reason::Generated));
        let examiner = clean().ruling(quoting("refuted", "main.py", CALLER));
        let played = play(spec, &[finds(division("high")), examiner]);
        let ruling = &played.review.decision.findings[0].rulings[0];
        assert_eq!(ruling.flaw, Some(SkippedFile.to_string()));
    }
}
