//! Finds the files in *loose* diffs, whose hunks [`diff`] can't read: indented or quoted diffs, the
//! output of `git log --graph`, `diff -c` and plain `diff`, and Codex's patches. The policy needs
//! their paths to withhold a file in any format.

use brainstorm_core::change::diff::{self, FileSpan};

/// The characters with which a diff may be indented or quoted.
const MARGIN: [char; 5] = [' ', '\t', '\u{a0}', '>', '|'];
const NO_FILE: &str = "/dev/null";
const CODEX_HEADERS: [&str; 3] = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];
/// The starts of lines that end a file's part, unless they are inside a hunk.
const ENDS: [&str; 5] = ["diff -", "Index: ", "commit ", "* commit ", "```"];

/// Returns the files of loose diffs in the parts of `text` that the already parsed files in
/// `parsed` don't cover. Only their paths and spans are filled in.
pub fn parse(text: &str, parsed: &[FileSpan]) -> Vec<FileSpan> {
    let starts = [0].into_iter().chain(parsed.iter().map(|file| file.span.end));
    let ends = parsed.iter().map(|file| file.span.start).chain([text.len()]);
    starts.zip(ends).flat_map(|(start, end)| files(&text[start..end], start)).collect()
}

/// Returns the files in one stretch of `text`, which starts at `offset` in the whole. A file runs
/// from its header to the next header or to a line that ends it.
fn files(text: &str, mut offset: usize) -> Vec<FileSpan> {
    let lines = text.split_inclusive('\n');
    let bare: Vec<_> =
        lines.clone().map(|line| line.trim_start_matches(MARGIN).trim_end()).collect();
    let mut files = Vec::new();
    let mut is_inside = false;
    let mut margin = "";
    for (index, line) in lines.enumerate() {
        // One more space or `>` than the header had is the mark of a line in a hunk.
        let is_in_hunk = line.strip_prefix(margin).is_some_and(|rest| rest.starts_with(MARGIN));
        if let Some((old, new)) = header(&bare[index..]) {
            let file_path = |written| diff::without_side(&diff::plain_path(written)).to_owned();
            let old = file_path(old);
            let new = file_path(new);
            let path = if new == NO_FILE { old.clone() } else { new };
            let old_path = Some(old).filter(|old| old != NO_FILE);
            files.push(FileSpan { path, old_path, span: offset..offset, ..FileSpan::default() });
            is_inside = true;
            margin = &line[..line.len() - line.trim_start_matches(MARGIN).len()];
        } else if !is_in_hunk && ENDS.iter().any(|end| bare[index].starts_with(end))
            || (!margin.is_empty() && line.starts_with(char::is_alphabetic))
        {
            is_inside = false;
        }

        offset += line.len();
        if let Some(file) = files.last_mut().filter(|_| is_inside) {
            file.span.end = offset;
        }
    }
    files
}

/// Rewrites one file's part of a loose diff with the `+` and `-` markers of a unified diff, so that
/// the secret check can tell which lines are added. Their numbers stay unknown.
pub fn with_plain_marks(part: &str) -> String {
    let margin = &part[..part.len() - part.trim_start_matches(MARGIN).len()];
    // `diff -c` marks changed lines with `!`, first in the old half of a hunk and then in the new.
    let mut changed = "-";
    let mut marked = String::from("@@\n");
    for line in part.split_inclusive('\n') {
        let line = line.strip_prefix(margin).unwrap_or(line);
        let (mark, code) = line.split_at_checked(2).unwrap_or((line, ""));
        match mark {
            "**" => changed = "-",
            "--" if code.starts_with("- ") => changed = "+",
            "++" if code.starts_with("+ ") => {}
            "@@" => {}
            "! " => marked.extend([changed, code]),
            "> " => marked.extend(["+", code]),
            "< " => marked.extend(["-", code]),
            _ if line.starts_with(['+', '-', ' ']) => marked.push_str(line),
            _ => {}
        }
    }
    marked
}

/// Returns the old and the new path if `lines` start with a file's header in any of the loose
/// formats.
fn header<'a>(lines: &[&'a str]) -> Option<(&'a str, &'a str)> {
    let line = |index: usize| lines.get(index).copied().unwrap_or_default();
    // A header of two lines, with these markers before the paths, is followed by a hunk.
    let pair = |old, new, hunk: &str| {
        let path = |index, mark: &str| diff::without_timestamp(line(index)).strip_prefix(mark);
        line(2).starts_with(hunk).then(|| path(0, old).zip(path(1, new))).flatten()
    };

    if let Some(path) = CODEX_HEADERS.iter().find_map(|mark| line(0).strip_prefix(mark)) {
        return Some((path, line(1).strip_prefix("*** Move to: ").unwrap_or(path)));
    }
    if line(0).starts_with("diff ") && starts_normal_hunk(line(1)) {
        let quote = line(0).chars().next_back().filter(|last| "\"'".contains(*last));
        let path = line(0).rsplit(quote.unwrap_or(' ')).find(|word| !word.is_empty())?;
        return Some((path, path));
    }
    pair("--- ", "+++ ", "@@").or_else(|| pair("*** ", "--- ", "********"))
}

/// Returns whether `line` starts a hunk in plain `diff`'s format, as `3c3` and `1a2,4` do.
fn starts_normal_hunk(line: &str) -> bool {
    let is_range = |range: &str| range.split(',').all(|number| number.parse::<u32>().is_ok());
    line.split_once(['a', 'c', 'd']).is_some_and(|(old, new)| is_range(old) && is_range(new))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_files_own_lines_do_not_end_it() {
        for diff in [
            "diff -r a/x b/x\n1a2,3\n> ```sh\n> private\n",
            "*** Update File: x\n@@\n commit often\n+private\n",
            "  --- /dev/null\n  +++ b/x\n  @@ -1 +1,2 @@\n   ```\n  +private\n",
        ] {
            let file = &super::parse(&format!("{diff}```\n"), &[])[0];
            assert_eq!(file.span, 0..diff.len(), "{diff}");
            assert_ne!(file.old_path.as_deref(), Some(super::NO_FILE));
        }
    }

    #[test]
    fn an_indented_diff_ends_where_text_returns_to_the_margin() {
        let diff = "  --- a/.env\n  +++ b/.env\n  @@ -1 +1 @@\n  +A=b\n";
        assert_eq!(super::parse(&format!("{diff}def run(): pass\n"), &[])[0].span, 0..diff.len());
    }
}
