//! Tells code from comments and prose by their markers, without parsing the language. `evidence.rs`
//! uses this so that a comment which the change added can't refute a finding.

/// The markers that start a line comment in some language.
const LINE_COMMENTS: [&str; 9] = ["//", "#", "*", "--", ";", "%", "'", "rem ", "{-"];
/// The opening and closing markers of block comments and docstrings.
const BLOCK_COMMENTS: [(&str, &str); 5] =
    [("/*", "*/"), ("<!--", "-->"), ("\"\"\"", "\"\"\""), ("'''", "'''"), ("=begin", "=end")];
const PROSE_FILES: [&str; 6] = [".md", ".mdx", ".markdown", ".txt", ".rst", ".adoc"];

/// Returns true if `path` is a file of prose, such as Markdown or plain text.
pub fn is_prose(path: &str) -> bool {
    PROSE_FILES.iter().any(|end| path.to_lowercase().ends_with(end))
}

/// Returns the markers that start a line comment in the language of `path`. All markers are
/// returned if the language is not known.
fn line_comment_markers(path: &str) -> &'static [&'static str] {
    let extension =
        path.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default();
    match &*extension {
        "c" | "h" | "cc" | "hh" | "cpp" | "hpp" | "cxx" | "hxx" | "cu" | "ino" | "mm" => &["//"],
        "cs" | "go" | "rs" | "java" | "kt" | "scala" | "swift" | "dart" => &["//"],
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "css" | "scss" => &["//"],
        "py" | "rb" | "php" | "sh" | "bash" | "yml" | "yaml" | "toml" => &["//", "#"],
        _ => &LINE_COMMENTS,
    }
}

/// Returns true if the trimmed `line` starts with a comment marker. Another language's marker
/// counts only before a space, so that `*total += price;` is code in C. An attribute such as
/// `#[test]` is never a comment.
fn is_line_comment(path: &str, line: &str) -> bool {
    let starts = |mark: &&str| {
        line.strip_prefix(mark).is_some_and(|rest| {
            rest.starts_with([' ', '\t']) || line_comment_markers(path).contains(mark)
        })
    };
    LINE_COMMENTS.iter().any(starts) && !line.starts_with("#[")
}

/// Returns the part of the trimmed `line` that comes before any comment. When in doubt, code is
/// taken for a comment.
///
/// `closer` carries state from one line to the next: it holds the closing marker of a block comment
/// that is still open.
pub fn without_comment<'a>(
    path: &str,
    line: &'a str,
    closer: &mut Option<&'static str>,
) -> &'a str {
    if let Some(end) = *closer {
        if line.contains(end) {
            *closer = None;
        }
        return "";
    }

    let first_block = BLOCK_COMMENTS
        .iter()
        .filter_map(|(start, end)| Some((line.find(start)?, start.len(), *end)))
        .min();
    if let Some((at, length, end)) = first_block
        && !line[at + length..].contains(end)
    {
        *closer = Some(end);
    }

    if is_line_comment(path, line) {
        return "";
    }
    let trailing_starts = [" #", "//", " -- "].into_iter().filter_map(|start| line.find(start));
    let block_start = first_block.map(|(at, ..)| at);
    let code_end = trailing_starts.chain(block_start).min().unwrap_or(line.len());
    &line[..code_end]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_starts_a_comment_in_its_own_language_or_before_a_space() {
        for (path, line, is_comment) in [
            ("a.py", "'verify_ssl': True,", false),
            ("a.py", "#verify_token(request)", true),
            ("a.py", "-- The query is safe.", true),
            ("a.c", "**total += price;", false),
            ("a.hxx", "#define MOST 3", false),
            ("a.c", "* The total is right.", true),
            ("a.c", "*\tThe total is right.", true),
            ("a.JS", "--count;", false),
            ("a.js", "//checked", true),
            ("a.php", "#[Route]", false),
            ("a.sql", "--checked", true),
            ("a.vb", "'checked", true),
            ("Makefile", "#checked", true),
        ] {
            assert_eq!(without_comment(path, line, &mut None).is_empty(), is_comment, "{line}");
        }
    }
}
