//! Writes one file's unified diff in git's format.
//!
//! Git's own diff is not used, for three reasons: attributes can make it hide a file, it takes
//! UTF-16 for binary, and it cuts hunks before anything is masked.

use std::fmt::Write;

use brainstorm_core::text::shorten;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

const CONTEXT_LINES: u32 = 3;
const LONGEST_HEADING: usize = 80;

/// The paths and modes in a file's diff header. A side that is absent has no mode.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub old_path: String,
    pub new_path: String,
    pub old_mode: Option<String>,
    pub new_mode: Option<String>,
}

/// Returns the runs of lines that differ between two texts. Like git's, the algorithm settles for a
/// longer diff rather than take quadratic time.
pub fn edits(old: &str, new: &str) -> Vec<Hunk> {
    let input = InternedInput::new(old, new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    diff.hunks().collect()
}

/// Writes the header and the hunks for `edits`, with three lines of context. `old` and `new` may be
/// masked versions of the texts that were compared, since masking keeps every line in place.
pub fn unified(header: &Header, edits: &[Hunk], old: &str, new: &str) -> String {
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    let mut diff = header.text(!edits.is_empty());
    let mut headings = Headings { lines: &old, searched: 0, last: "" };

    // Edits whose context would touch or overlap share a hunk.
    for group in edits.chunk_by(|one, next| next.before.start - one.before.end <= 2 * CONTEXT_LINES)
    {
        let first = &group[0];
        let last = &group[group.len() - 1];
        let above = first.before.start.min(CONTEXT_LINES);
        let below = (old.len() as u32 - last.before.end).min(CONTEXT_LINES);
        let old_lines = first.before.start - above..last.before.end + below;
        let new_lines = first.after.start - above..last.after.end + below;

        // `shorten` ends a cut heading with `…`, by which `scrub` finds a known key whose end is
        // gone.
        let heading = shorten(headings.above(old_lines.start as usize), LONGEST_HEADING);
        let ranges = format!("@@ -{} +{} @@ {heading}", range(&old_lines), range(&new_lines));
        _ = writeln!(diff, "{}", ranges.trim_end());

        let mut done = old_lines.start;
        for edit in group {
            push_lines(&mut diff, ' ', &old, done..edit.before.start);
            push_lines(&mut diff, '-', &old, edit.before.clone());
            push_lines(&mut diff, '+', &new, edit.after.clone());
            done = edit.before.end;
        }
        push_lines(&mut diff, ' ', &old, done..old_lines.end);
    }
    diff
}

/// Formats zero-based `lines` for a hunk header. Git names an empty range by the line before it.
pub fn range(lines: &std::ops::Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => (lines.start + 1).to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

/// Appends the lines in the range `which` to `diff`, each after `sign`.
fn push_lines(diff: &mut String, sign: char, lines: &[&str], which: std::ops::Range<u32>) {
    for line in &lines[which.start as usize..which.end as usize] {
        diff.push(sign);
        diff.push_str(line);
        if !line.ends_with('\n') {
            diff.push_str("\n\\ No newline at end of file\n");
        }
    }
}

/// Finds the line that names a hunk's function, by git's default rule. Each line is searched once.
struct Headings<'a> {
    lines: &'a [&'a str],
    /// How many lines have been searched so far.
    searched: usize,
    /// The last heading found, which is empty if there is none yet.
    last: &'a str,
}

impl<'a> Headings<'a> {
    /// Returns the nearest heading above the zero-based `line`. Lines must be asked for in order.
    fn above(&mut self, line: usize) -> &'a str {
        let is_heading =
            |text: &&&str| text.starts_with(|c: char| c.is_ascii_alphabetic() || "_$".contains(c));
        if let Some(found) = self.lines[self.searched..line].iter().rfind(is_heading) {
            self.last = found.trim_end();
        }
        self.searched = line;
        self.last
    }
}

impl Header {
    /// Writes the header lines. A change with no hunks, rename or new mode gets a sentence instead.
    fn text(&self, has_hunks: bool) -> String {
        let old = quoted("a/", &self.old_path);
        let new = quoted("b/", &self.new_path);
        let mut text = format!("diff --git {old} {new}\n");
        _ = match (&self.old_mode, &self.new_mode) {
            (None, Some(mode)) => writeln!(text, "new file mode {mode}"),
            (Some(mode), None) => writeln!(text, "deleted file mode {mode}"),
            (Some(old), Some(new)) if old != new => {
                writeln!(text, "old mode {old}\nnew mode {new}")
            }
            _ => Ok(()),
        };
        if self.old_path != self.new_path {
            let (from, to) = (quoted("", &self.old_path), quoted("", &self.new_path));
            _ = writeln!(text, "rename from {from}\nrename to {to}");
        }
        if has_hunks {
            let side =
                |mode: &Option<String>, path| if mode.is_some() { path } else { "/dev/null" };
            _ = writeln!(
                text,
                "--- {}\n+++ {}",
                side(&self.old_mode, &old),
                side(&self.new_mode, &new)
            );
        } else if self.old_mode == self.new_mode && self.old_path == self.new_path {
            text += "The bytes differ, and no line of text does.\n";
        }
        text
    }
}

/// Returns `prefix` and `path`, quoted as git does if the path has a control character, a quote or
/// a backslash. That keeps any name on one line.
fn quoted(prefix: &str, path: &str) -> String {
    if !path.contains(|c: char| c.is_ascii_control() || "\"\\".contains(c)) {
        return format!("{prefix}{path}");
    }
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03o}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{prefix}{}\"", path.chars().map(escaped).collect::<String>())
}

#[cfg(test)]
mod tests {
    use brainstorm_core::change::hunks::{self, Sign};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn diff(old: &str, new: &str) -> String {
        let mode = |text: &str| (!text.is_empty()).then(|| "100644".to_owned());
        let header = Header {
            old_path: "x".into(),
            new_path: "x".into(),
            old_mode: mode(old),
            new_mode: mode(new),
        };
        unified(&header, &edits(old, new), old, new)
    }

    #[test]
    fn a_diff_reads_as_gits_does() {
        for (old, new, expected) in [
            ("", "a\n", "new file mode 100644\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+a\n"),
            (
                "a\nb\n",
                "",
                "deleted file mode 100644\n--- a/x\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-b\n",
            ),
            (
                "def f():\n 1\n 2\n 3\n 4\n",
                "def f():\n 1\n 2\n 3\n 5",
                "--- a/x\n+++ b/x\n@@ -2,4 +2,4 @@ def f():\n  1\n  2\n  3\n- 4\n+ 5\n\\ No newline at end of file\n",
            ),
        ] {
            assert_eq!(diff(old, new), format!("diff --git a/x b/x\n{expected}"));
        }
    }

    fn file() -> impl Strategy<Value = Vec<&'static str>> {
        prop::collection::vec(
            prop::sample::select(&["a", "a", "a", "a", "b", "", "-- c", "@@"][..]),
            0..40,
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn the_hunks_turn_the_old_file_into_the_new(old in file(), new in file()) {
            let text = |lines: &[&str]| lines.iter().flat_map(|line| [line, "\n"]).collect::<String>();
            let diff = diff(&text(&old), &text(&new));
            prop_assert!(!hunks::are_short(&diff).contains(&true));
            let mut patched = old.clone();
            let lines: Vec<_> = hunks::lines(&diff).collect();
            for line in lines.iter().rev().filter(|line| line.sign == Sign::Removed) {
                prop_assert_eq!(patched.remove(line.old.unwrap() as usize - 1), line.code);
            }
            for line in lines.iter().filter(|line| line.sign == Sign::Added) {
                patched.insert(line.new.unwrap() as usize - 1, line.code);
            }
            prop_assert_eq!(patched, new);
        }
    }
}
