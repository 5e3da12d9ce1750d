//! Splits the text of a diff into its files, and reads each file's path from its header.
//!
//! Diffs pasted by people and models often have wrong hunk counts, which patch tools reject. They
//! are still worth reviewing, so only the file headers go through a strict parser.

use std::ops::Range;
use std::sync::LazyLock;

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use regex_lite::Regex;

use super::hunks::Counter;

/// Matches the timestamp or revision that diff, svn and cvs write after a path. A tab should come
/// before it, but copying a diff often turns that tab into spaces.
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"\d{4}[-/]\d\d[-/]\d\d|\w{3} \w{3} +\d+|\d+ \w{3} \d{4}";
    let version = r"revision \w+|date \d+|working copy|nonexistent|\.\.\./.*";
    Regex::new(&format!(r" (({date})[ T]\d\d:\d\d|\(({version})\)$)"))
        .expect("the pattern is a constant")
});

/// One file's paths, and the position of its section in the text of a diff.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileSpan {
    pub path: String,
    /// The path before a rename or copy.
    pub old_path: Option<String>,
    /// True if the diff says that the file is binary, and shows none of its lines.
    pub is_binary: bool,
    /// The byte range of the file's header and hunks.
    pub span: Range<usize>,
}

/// Returns the files of a diff, in order. The list is empty if the text is not a diff, such as
/// plain code.
pub fn parse(text: &str) -> Vec<FileSpan> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let mut files = Vec::new();
    let mut index = 0;
    let mut offset = 0;
    let byte_length = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();

    while index < lines.len() {
        let Some(header_lines) = header_line_count(&lines[index..]) else {
            offset += lines[index].len();
            index += 1;
            continue;
        };

        let start = index;
        index += header_lines;
        let header: String =
            lines[start..index].iter().flat_map(|line| [without_timestamp(line), "\n"]).collect();

        while lines.get(index).is_some_and(|line| line.starts_with("@@")) {
            index += hunk_line_count(&lines[index..]);
        }
        let span = offset..offset + byte_length(&lines[start..index]);
        offset = span.end;

        let (path, old_path) = paths_in_header(&header);
        let is_binary = header.contains("\nBinary files ") || header.contains("\nGIT binary patch");
        files.push(FileSpan { path, old_path, is_binary, span });
    }
    files
}

/// Returns true if `line` opens a file's section in git's format, for an ordinary or a merge diff.
pub fn starts_git_header(line: &str) -> bool {
    let starts = ["diff --git ", "diff --cc ", "diff --combined "];
    starts.iter().any(|start| line.starts_with(start))
}

/// Returns a header line without trailing whitespace. A `---`, `+++` or `***` line also loses the
/// timestamp or revision that follows its path.
pub fn without_timestamp(line: &str) -> &str {
    let line = line.trim_end();
    let Some(after_marker) =
        ["--- ", "+++ ", "*** "].iter().find_map(|mark| line.strip_prefix(mark))
    else {
        return line;
    };

    let path_length = if let Some(tab) = after_marker.find('\t') {
        tab
    } else if after_marker.contains(' ')
        && let Some(timestamp) = TIMESTAMP.find(after_marker)
    {
        timestamp.start()
    } else {
        after_marker.len()
    };
    let marker_length = line.len() - after_marker.len();
    line[..marker_length + path_length].trim_end()
}

/// Returns true if `lines` start with a `---` line, a `+++` line and a hunk header.
fn starts_plain_header(lines: &[&str]) -> bool {
    matches!(lines, [old, new, hunk, ..]
        if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@"))
}

/// Returns the number of lines in the file header at the start of `lines`, or None if no header
/// starts there. Git's header runs up to the first hunk, the next file or commit, a mail signature
/// or a code fence.
fn header_line_count(lines: &[&str]) -> Option<usize> {
    if !starts_git_header(lines[0]) {
        return starts_plain_header(lines).then_some(2);
    }
    let ends = |line: &&&str| {
        starts_git_header(line)
            || ["@@", "From ", "commit ", "-- ", "```"].iter().any(|end| line.starts_with(end))
    };
    Some(1 + lines[1..].iter().take_while(|line| !ends(line)).count())
}

/// Returns the number of lines in the hunk at the start of `lines`, including its `@@` header. The
/// header's counts may be wrong, so they only settle lines that could be read either way.
fn hunk_line_count(lines: &[&str]) -> usize {
    let mut counter = Counter::new(lines[0]);
    let mut length = 1;
    while let Some(line) = lines.get(length) {
        let missing = counter.missing();
        // A removed `-- a` and an added `++ b` at the end of a hunk look like a header.
        if starts_plain_header(&lines[length..]) && missing != Some((1, 1)) {
            break;
        }

        let is_complete = missing == Some((0, 0));
        let belongs = match line.as_bytes()[0] {
            // A patch mail ends with a signature.
            b'-' => !(is_complete && line.trim_end() == "--"),
            b'+' | b' ' | b'\\' | b'\n' | b'\r' => true,
            _ if starts_git_header(line) || line.starts_with("@@") => false,
            // People elide lines with `...`.
            _ => !is_complete && !line.starts_with("```"),
        };
        if !belongs {
            break;
        }

        counter.count(line, 0);
        length += 1;
    }
    length
}

/// Returns the path that a file header names, without git's `a/` or `b/` prefix, and the old path
/// if the file was renamed or copied.
fn paths_in_header(header: &str) -> (String, Option<String>) {
    let is_git = header.starts_with("diff --git ");
    let options = if is_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    // The data of a binary patch says nothing about paths.
    let names = match header.split_once("GIT binary patch") {
        Some((names, _)) => format!("{names}Binary files differ\n"),
        None => header.to_owned(),
    };

    let text = |path: &[u8]| String::from_utf8_lossy(path).into_owned();
    let patch = PatchSet::parse_bytes(names.as_bytes(), options).next().and_then(Result::ok);
    match patch.as_ref().map(|patch| patch.operation()) {
        Some(FileOperation::Rename { from, to } | FileOperation::Copy { from, to }) => {
            (text(to), Some(text(from)))
        }
        Some(FileOperation::Create(path) | FileOperation::Delete(path)) => {
            (without_side(&text(path)).to_owned(), None)
        }
        Some(FileOperation::Modify { original, modified }) => {
            let old = text(original);
            let new = text(modified);
            if old == new {
                return (new, None);
            }
            let old = without_side(&old);
            let new = without_side(&new);
            (new.to_owned(), (old != new).then(|| old.to_owned()))
        }
        None => (without_side(&path_as_written(header)).to_owned(), None),
    }
}

/// Returns the path in a header that the strict parser rejects, such as one with Windows paths. It
/// takes the `+++` line, then the `---` line, and then the last word of the first line.
fn path_as_written(header: &str) -> String {
    let after = |mark| header.lines().find_map(|line| line.strip_prefix(mark));
    let named =
        ["+++ ", "--- "].into_iter().filter_map(after).find(|path| !path.starts_with("/dev/null"));
    let first_line = header.lines().next().unwrap_or_default();
    let path = named.or_else(|| first_line.rsplit(' ').next()).unwrap_or_default();
    plain_path(path)
}

/// Returns a path without surrounding spaces and quotes, and with forward slashes.
pub fn plain_path(written: &str) -> String {
    written.trim().trim_matches(['"', '\'']).replace('\\', "/")
}

/// Strips the prefix that names a side of the diff from `path`: `a/`, `b/`, or one of the letters
/// that git's `diff.mnemonicPrefix` uses in their place.
pub fn without_side(path: &str) -> &str {
    match path.split_once('/') {
        Some(("a" | "b" | "c" | "i" | "o" | "w", rest)) => rest,
        _ => path,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(text: &str) -> String {
        // Each file is shown as its path and the line ranges that its hunks cover.
        let describe = |file: FileSpan| {
            format!("{} {:?}", file.path, crate::change::hunks::ranges(&text[file.span]))
        };
        parse(text).into_iter().map(describe).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn hand_written_diffs_are_read() {
        for (text, expected) in [
            ("--- a/x.rs\n+++ b/x.rs\n@@ -1,9 +1,1 @@\n-a\n+b\n+c\n+d", "x.rs [1..=3]"),
            ("```diff\n--- x\n+++ x\n@@ ... @@\n+b\n```\n", "x [1..=4294967295]"),
            ("--- s\\x.c\t2020\n+++ s\\x.c\t2021\n@@ -4 +4 @@\n-a\n+b\n", "s/x.c [4..=4]"),
            ("--- a/x\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-b\n", "x [0..=0, 1..=2]"),
            ("--- a/x  \n+++ b/x \n@@ -90,2 +9 @@ \n a\n-b\n", "x [9..=9, 90..=91]"),
            (
                "--- x\n+++ x\n@@ -1,7 +1,7 @@\n-a\n+b\n--- y\n+++ y\n@@ -5 +5 @@\n-a\n+b\n",
                "x [1..=7]; y [5..=5]",
            ),
            ("--- x\n+++ x\n@@ -1 +1 @@\n--- a\n+++ b\n@@ -9 +9 @@\n-a\n+b\n", "x [1..=1, 9..=9]"),
            ("diff --cc x\n--- a/x\n+++ b/x\n@@@ -1,1 -1,1 +1,2 @@@\n++a\n++b\n", "x [1..=2]"),
            ("--- a b  (revision 4)\n+++ a b (working copy)\n@@ -4 +4 @@\n+b\n", "a b [4..=4]"),
            ("--- x Fri Dec  4 09:00:00 2026\n+++ x 4 Dec 2026 09:00\n@@ -4 +4 @@\n", "x [4..=4]"),
            (
                "--- x (1) 2026-12-04\n+++ x (1) 2026-12-04\n@@ -4 +4 @@\n",
                "x (1) 2026-12-04 [4..=4]",
            ),
            ("fn main() {\n    --- a;\n}\n", ""),
        ] {
            assert_eq!(outline(text), expected, "{text}");
        }
    }
}
