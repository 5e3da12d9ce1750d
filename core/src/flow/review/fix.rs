//! Ties the fix that a reviewer wrote to the exact lines that it replaces, and finds those again.

use super::comments::without_comment;
use super::sources::Sources;
use super::spot::{self, FileLines};
use crate::look::squeezed;
use crate::read::finding::{Edit, Finding};

/// A larger fix is a rewrite, which nobody can check at a glance.
const MOST_EDITS: usize = 20;
const LONGEST_EDIT: usize = 20_000;
/// What stands for text that a model was not shown. It must never be written into a file.
const STAND_INS: [&str; 3] = ["[masked secret", "[redacted]", "\u{fffd}"];

/// Where an edit's lines are in a file as it is now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The number of the first line.
    At(u32),
    /// The file has the new lines already.
    Applied,
    Stale,
}

/// All of the finding's edits, or none: half of a fix may be worse than no fix.
pub(super) fn resolve(finding: &Finding, sources: &Sources) -> Vec<Edit> {
    let written = as_written(finding);
    let edits: Option<Vec<_>> = written.iter().map(|edit| resolve_one(edit, sources)).collect();
    let mut edits = edits.filter(|edits| edits.len() <= MOST_EDITS).unwrap_or_default();
    edits.retain(|edit| edit.old != edit.new);
    edits.sort();
    edits.dedup();
    if edits.windows(2).any(|pair| pair[0].overlaps(&pair[1])) {
        return Vec::new();
    }
    edits
}

/// A `replacement` is one edit of the lines in `evidence`.
fn as_written(finding: &Finding) -> Vec<Edit> {
    let own_file = finding.file.clone().unwrap_or_default();
    let mut edits = finding.edits.clone();
    if edits.is_empty() && !finding.replacement.trim().is_empty() && !finding.code.is_removed() {
        let (old, new) = (finding.evidence.clone(), finding.replacement.clone());
        edits.push(Edit { old, new, ..Edit::default() });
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

fn resolve_one(written: &Edit, sources: &Sources) -> Option<Edit> {
    let source = sources.get(&written.file)?;
    let quoted: Vec<_> = written.old.lines().collect();
    let found = source.present().find(&quoted);
    let is_clear = found.len() == 1 || written.line > 0;
    let found = spot::nearest(found, written.line).filter(|_| is_clear)?;
    let old = source.present().from(found.line, quoted.len());
    // A model that copied the indentation into its quote has given the new lines theirs too.
    let is_indented = old[0] == quoted[0] && old[0].starts_with(char::is_whitespace);
    let new = if is_indented {
        written.new.lines().map(String::from).collect()
    } else {
        indented(&written.new, old[0])
    };
    let spot = source.is_whole().then_some(found.spot);
    let edit = Edit { spot, ..Edit::of_lines(source.path, found.line, &old, &new) };
    edit.is_writable().then_some(edit)
}

/// The lines of `code`, at the depth of the line that they replace. A model leaves the indentation
/// off all of its lines, off the first alone, or off none.
pub(super) fn indented(code: &str, replaced: &str) -> Vec<String> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let indent = &replaced[..depth(replaced)];
    let lines: Vec<_> = code.trim_end().lines().skip_while(|it| it.trim().is_empty()).collect();
    let Some((first, rest)) = lines.split_first().filter(|(first, _)| depth(first) == 0) else {
        return lines.into_iter().map(String::from).collect();
    };
    let mut depths = rest.iter().filter(|line| !line.trim().is_empty()).map(|line| depth(line));
    // What looks like a comment may be code, such as the `//` in a URL.
    let readings = [*first, without_comment("", first, &mut None)];
    let opens_block = readings.iter().any(|it| it.trim_end().ends_with([':', '{', '(', '[']));
    let is_rest_in_place = depths.next().is_some_and(|next| {
        next >= indent.len() + usize::from(opens_block) && depths.all(|it| it >= indent.len())
    });
    let line = |(place, line): (usize, &str)| {
        let is_in_place = line.trim().is_empty() || place > 0 && is_rest_in_place;
        format!("{}{line}", if is_in_place { "" } else { indent })
    };
    lines.into_iter().enumerate().map(line).collect()
}

impl Edit {
    pub(super) fn of_lines(file: &str, line: u32, old: &[&str], new: &[String]) -> Self {
        let old = old.iter().flat_map(|line| [line, "\n"]).collect();
        let new = new.iter().flat_map(|line| [line, "\n"]).collect();
        Self { file: file.to_owned(), line, old, new, spot: None }
    }

    /// Whether it is small, and holds nothing that stands for hidden text or can't be seen.
    pub fn is_writable(&self) -> bool {
        let Self { old, new, .. } = self;
        let has_stand_in = |text: &str| STAND_INS.iter().any(|it| text.contains(it));
        let is_hidden = |c: char| c.is_control() && !"\n\t".contains(c);
        !squeezed(old).is_empty()
            && old.len() + new.len() <= LONGEST_EDIT
            && !has_stand_in(old)
            && !has_stand_in(new)
            && !new.contains(is_hidden)
    }

    /// The lines must be exactly as they were. They may have moved, but no other copy will do.
    pub fn locate(&self, text: &str) -> Location {
        let file = FileLines::of_text(text);
        let exactly = |code: &str| {
            let wanted: Vec<_> = code.lines().collect();
            let mut found = file.find(&wanted);
            let lines: Vec<_> = text.lines().collect();
            found.retain(|it| lines[it.line as usize - 1..].starts_with(&wanted));
            found
        };
        let found = exactly(&self.old);
        let own = found.iter().find(|it| match &self.spot {
            Some(spot) => it.spot.is_same_as(spot),
            // The file may have had other copies, so only the line's number tells them apart.
            None => it.line == self.line,
        });
        let mut applied = exactly(&self.new);
        let Some(own) = own else {
            let scope = self.spot.as_ref().map(|spot| &spot.scope);
            applied.retain(|it| it.line == self.line || Some(&it.spot.scope) == scope);
            return if applied.is_empty() { Location::Stale } else { Location::Applied };
        };
        // A fix that only adds lines leaves the old ones in place.
        let added = self.new.lines().count().saturating_sub(self.old.lines().count()) as u32;
        let is_within_new =
            applied.iter().any(|it| (it.line..=it.line + added).contains(&own.line));
        if added > 0 && is_within_new { Location::Applied } else { Location::At(own.line) }
    }

    /// Whether both replace one line of the file that they were written for.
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
        let finding = with(division("high"), extra);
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
            let fix = Vec::from_iter(fix.iter().map(|it| (&*it.file, it.line, &*it.new)));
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
        let spot = Some(FileLines::of_text(then).find(&["run(x)"]).remove(1).spot);
        let (old, new) = ("    run(x)\n".into(), "    check(x)\n    run(x)\n".into());
        let edit = Edit { file: "a.py".into(), line: 4, old, new, spot };
        for (now, expected) in [
            (then, Location::At(4)),
            ("\n\ndef a():\r\n    run(x)\r\ndef b():\r\n    run(x)", Location::At(6)),
            ("def a():\n    run(x)\ndef b():\n    run(y)\n", Location::Stale),
            ("def a():\n    run(x)\ndef b():\n  run(x)\n", Location::Stale),
            ("def a():\n    run(x)\ndef b():\n    check(x)\n    run(x)\n", Location::Applied),
            ("def a():\n    check(x)\n    run(x)\ndef b():\n    run(y)\n", Location::Stale),
        ] {
            assert_eq!(edit.locate(now), expected, "{now}");
        }
        let from_a_diff = Edit { spot: None, ..edit };
        assert_eq!(from_a_diff.locate(then), Location::At(4));
        assert_eq!(from_a_diff.locate("def a():\n    run(x)\n"), Location::Stale);
    }
}
