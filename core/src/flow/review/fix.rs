//! Ties the fix that a reviewer wrote to the exact lines that it replaces, and finds those lines
//! again after the file has been edited. The `project` crate does the writing.

use super::comments::without_comment;
use super::sources::SourceFiles;
use super::spot::{self, FileLines};
use crate::lookup::without_whitespace;
use crate::parse::finding::{Edit, Finding};

/// The most edits in one fix. A larger fix is a rewrite, which nobody can check at a glance.
const MAX_EDITS: usize = 20;
/// The most bytes in one edit's old and new lines together.
const MAX_EDIT_BYTES: usize = 20_000;
/// Placeholders for text that a model was not shown. They must never be written into a file.
const PLACEHOLDERS: [&str; 3] = ["[masked secret", "[redacted]", "\u{fffd}"];

/// Where an edit's lines are in a file as it is now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditLocation {
    /// The old lines start at this line number.
    At(u32),
    /// The file has the new lines already.
    Applied,
    /// The file has neither the old lines nor the new ones where the edit belongs.
    Stale,
}

/// Returns the finding's edits, each tied to exact lines of its file, in order. Returns none at all
/// if any edit does not fit, if two overlap, or if there are too many: half of a fix may be worse
/// than no fix.
pub(super) fn resolve(finding: &Finding, sources: &SourceFiles) -> Vec<Edit> {
    let written = as_written(finding);
    let edits: Option<Vec<_>> = written.iter().map(|edit| resolve_one(edit, sources)).collect();
    let mut edits = edits.filter(|edits| edits.len() <= MAX_EDITS).unwrap_or_default();
    edits.retain(|edit| edit.old != edit.new);
    edits.sort();
    edits.dedup();
    if edits.windows(2).any(|pair| pair[0].overlaps(&pair[1])) {
        return Vec::new();
    }
    edits
}

/// Returns the edits that the reviewer wrote, with a missing file or line filled in from the
/// finding. If the finding has only a `replacement`, that is one edit of the lines in `evidence`.
fn as_written(finding: &Finding) -> Vec<Edit> {
    let own_file = finding.file.clone().unwrap_or_default();
    let mut edits = finding.edits.clone();
    if edits.is_empty() && !finding.replacement.trim().is_empty() && !finding.code.is_removed() {
        edits.push(Edit {
            old: finding.evidence.clone(),
            new: finding.replacement.clone(),
            ..Edit::default()
        });
    }

    for edit in &mut edits {
        if edit.file.is_empty() {
            edit.file.clone_from(&own_file);
        }
        if edit.line == 0 && edit.file == own_file {
            edit.line = finding.line.unwrap_or_default();
        }
    }
    edits
}

/// Finds the `old` lines of a written edit in its file, and returns the edit with the file's exact
/// lines and properly indented new ones. Returns None if the lines are not there, if they occur
/// several times and no line number was given, or if the edit is not safe to write.
fn resolve_one(written: &Edit, sources: &SourceFiles) -> Option<Edit> {
    let source = sources.get(&written.file)?;
    let quoted: Vec<_> = written.old.lines().collect();
    let found = source.present().find(&quoted);
    let is_unambiguous = found.len() == 1 || written.line > 0;
    let found = spot::nearest(found, written.line).filter(|_| is_unambiguous)?;
    let old = source.present().starting_at(found.line, quoted.len());

    // A model that copied the indentation into its quote has given the new lines theirs too.
    let is_indented = old[0] == quoted[0] && old[0].starts_with(char::is_whitespace);
    let new = if is_indented {
        written.new.lines().map(String::from).collect()
    } else {
        indented(&written.new, old[0])
    };

    let spot = source.is_whole().then_some(found.spot);
    let edit = Edit { spot, ..Edit::from_lines(source.path, found.line, &old, &new) };
    edit.is_writable().then_some(edit)
}

/// Returns the lines of `code`, indented to the depth of `replaced`, the line that they replace.
///
/// A model may leave the indentation off all of its lines, off the first alone, or off none. If the
/// first line is indented, nothing is changed. Otherwise the first line gets the indentation, and
/// the rest get it unless they are deep enough already.
pub(super) fn indented(code: &str, replaced: &str) -> Vec<String> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let indent = &replaced[..depth(replaced)];
    let lines: Vec<_> = code.trim_end().lines().skip_while(|line| line.trim().is_empty()).collect();
    let Some((first, rest)) = lines.split_first().filter(|(first, _)| depth(first) == 0) else {
        return lines.into_iter().map(String::from).collect();
    };

    let mut depths = rest.iter().filter(|line| !line.trim().is_empty()).map(|line| depth(line));
    // What looks like a comment may be code, such as the `//` in a URL.
    let readings = [*first, without_comment("", first, &mut None)];
    let opens_block =
        readings.iter().any(|reading| reading.trim_end().ends_with([':', '{', '(', '[']));
    let is_rest_in_place = depths.next().is_some_and(|next| {
        next >= indent.len() + usize::from(opens_block)
            && depths.all(|depth_of_line| depth_of_line >= indent.len())
    });
    let line = |(index, line): (usize, &str)| {
        let is_in_place = line.trim().is_empty() || index > 0 && is_rest_in_place;
        format!("{}{line}", if is_in_place { "" } else { indent })
    };
    lines.into_iter().enumerate().map(line).collect()
}

impl Edit {
    /// Creates an edit that replaces the `old` lines, which start at `line` of `file`, with `new`.
    pub(super) fn from_lines(file: &str, line: u32, old: &[&str], new: &[String]) -> Self {
        let old = old.iter().flat_map(|line| [line, "\n"]).collect();
        let new = new.iter().flat_map(|line| [line, "\n"]).collect();
        Self { file: file.to_owned(), line, old, new, spot: None }
    }

    /// Returns true if the edit is safe to write: it replaces some code, is small, holds no
    /// placeholder for masked text, and adds no invisible control character.
    pub fn is_writable(&self) -> bool {
        let Self { old, new, .. } = self;
        let has_placeholder =
            |text: &str| PLACEHOLDERS.iter().any(|placeholder| text.contains(placeholder));
        let is_hidden = |c: char| c.is_control() && !"\n\t".contains(c);
        !without_whitespace(old).is_empty()
            && old.len() + new.len() <= MAX_EDIT_BYTES
            && !has_placeholder(old)
            && !has_placeholder(new)
            && !new.contains(is_hidden)
    }

    /// Finds the edit's old lines in `text`, the file's current contents. The lines must be exactly
    /// as they were. They may have moved, but a different copy of the same lines does not count.
    pub fn locate(&self, text: &str) -> EditLocation {
        let file = FileLines::from_text(text);
        let find_exactly = |code: &str| {
            let wanted: Vec<_> = code.lines().collect();
            let mut found = file.find(&wanted);
            let lines: Vec<_> = text.lines().collect();
            found.retain(|occurrence| lines[occurrence.line as usize - 1..].starts_with(&wanted));
            found
        };
        let found = find_exactly(&self.old);
        let own_copy = found.iter().find(|occurrence| match &self.spot {
            Some(spot) => occurrence.spot.is_same_as(spot),
            // The file may have had other copies, so only the line's number tells them apart.
            None => occurrence.line == self.line,
        });

        let mut applied = find_exactly(&self.new);
        let Some(own_copy) = own_copy else {
            let scope = self.spot.as_ref().map(|spot| &spot.scope);
            applied.retain(|occurrence| {
                occurrence.line == self.line || Some(&occurrence.spot.scope) == scope
            });
            return if applied.is_empty() { EditLocation::Stale } else { EditLocation::Applied };
        };
        // A fix that only adds lines leaves the old ones in place.
        let added = self.new.lines().count().saturating_sub(self.old.lines().count()) as u32;
        let is_within_new = applied
            .iter()
            .any(|occurrence| (occurrence.line..=occurrence.line + added).contains(&own_copy.line));
        if added > 0 && is_within_new {
            EditLocation::Applied
        } else {
            EditLocation::At(own_copy.line)
        }
    }

    /// Returns true if the two edits replace a common line of the same file, going by their line
    /// numbers.
    pub fn overlaps(&self, other: &Self) -> bool {
        let end = |edit: &Self| edit.line.saturating_add(edit.old.lines().count() as u32);
        self.file == other.file && self.line < end(other) && other.line < end(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::flow::review::testing::*;

    fn fix_of(extra: Value) -> Vec<Edit> {
        let finding = with_fields(division("high"), extra);
        play(deep_spec(), &[finds(finding)]).review.decision.findings.remove(0).fix
    }

    #[test]
    fn a_fix_is_kept_only_if_all_of_its_lines_are_in_the_project() {
        let edit = |file, old, new| json!({"file": file, "old": old, "new": new});
        let edits = |edits: &[Value]| json!({"edits": edits});
        let guard = edit("stats.py", GUARD, "");
        for (written, expected) in [
            (json!({"replacement": "return 0"}), &[("stats.py", 3, "    return 0\n")][..]),
            (
                json!({"evidence": format!("{GUARD}\n{DIVISION}"), "replacement": "    return 0"}),
                &[("stats.py", 2, "    return 0\n")],
            ),
            (
                edits(&[guard.clone(), edit("main.py", CALLER, "pass")]),
                &[("main.py", 1, "pass\n"), ("stats.py", 2, "")],
            ),
            (json!({"evidence": "/ len(rows)", "replacement": "/ 2"}), &[]),
            (json!({"replacement": DIVISION}), &[]),
            (json!({"replacement": "key = '[masked secret]'"}), &[]),
            (edits(&[guard.clone(), edit("main.py", "invented()", "pass")]), &[]),
            (edits(&[guard.clone(), edit("stats.py", GUARD, "pass")]), &[]),
            (edits(&[edit("../main.py", CALLER, "pass")]), &[]),
            (edits(&[edit("stats.py", "", "pass")]), &[]),
        ] {
            let fix = fix_of(written.clone());
            let fix = Vec::from_iter(fix.iter().map(|edit| (&*edit.file, edit.line, &*edit.new)));
            assert_eq!(fix, expected, "{written}");
        }
    }

    #[test]
    fn new_lines_get_the_indentation_that_the_model_left_off() {
        let expected = ["    if not x:", "        return 0", "    return y"];
        for code in [
            "if not x:\n    return 0\nreturn y",
            "if not x:\n        return 0\n    return y",
            "    if not x:\n        return 0\n    return y\n",
        ] {
            assert_eq!(indented(code, "    return x"), expected, "{code}");
        }
        assert_eq!(indented("if not x:\n    return 0", "    return x"), expected[..2]);
        for opener in ["if not x:  # none", "if x // 2:"] {
            assert_eq!(
                indented(&format!("{opener}\n    return 0"), "    return x")[1],
                expected[1]
            );
        }
    }

    #[test]
    fn an_edit_follows_its_lines_and_takes_no_other_copy() {
        let then = "def a():\n    run(x)\ndef b():\n    run(x)\n";
        let spot = Some(FileLines::from_text(then).find(&["run(x)"]).remove(1).spot);
        let old = "    run(x)\n".into();
        let new = "    check(x)\n    run(x)\n".into();
        let edit = Edit { file: "a.py".into(), line: 4, old, new, spot };
        for (now, expected) in [
            (then, EditLocation::At(4)),
            ("\n\ndef a():\r\n    run(x)\r\ndef b():\r\n    run(x)", EditLocation::At(6)),
            ("def a():\n    run(x)\ndef b():\n    run(y)\n", EditLocation::Stale),
            ("def a():\n    run(x)\ndef b():\n  run(x)\n", EditLocation::Stale),
            ("def a():\n    run(x)\ndef b():\n    check(x)\n    run(x)\n", EditLocation::Applied),
            ("def a():\n    check(x)\n    run(x)\ndef b():\n    run(y)\n", EditLocation::Stale),
        ] {
            assert_eq!(edit.locate(now), expected, "{now}");
        }
        let from_a_diff = Edit { spot: None, ..edit };
        assert_eq!(from_a_diff.locate(then), EditLocation::At(4));
        assert_eq!(from_a_diff.locate("def a():\n    run(x)\n"), EditLocation::Stale);
    }
}
