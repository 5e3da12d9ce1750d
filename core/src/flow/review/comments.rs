//! Tells code from comments and prose, without parsing the language.

const LINE_COMMENTS: [&str; 9] = ["//", "#", "*", "--", ";", "%", "'", "rem ", "{-"];
const BLOCK_COMMENTS: [(&str, &str); 5] =
    [("/*", "*/"), ("<!--", "-->"), ("\"\"\"", "\"\"\""), ("'''", "'''"), ("=begin", "=end")];
const PROSE_FILES: [&str; 6] = [".md", ".mdx", ".markdown", ".txt", ".rst", ".adoc"];

pub fn is_prose(path: &str) -> bool {
    PROSE_FILES.iter().any(|end| path.to_lowercase().ends_with(end))
}

/// The marks that start a comment in the file's language. All of them may, if that is not known.
fn own_marks(path: &str) -> &'static [&'static str] {
    let extension = path.rsplit_once('.').map(|(_, it)| it.to_lowercase()).unwrap_or_default();
    match &*extension {
        "c" | "h" | "cc" | "hh" | "cpp" | "hpp" | "cxx" | "hxx" | "cu" | "ino" | "mm" => &["//"],
        "cs" | "go" | "rs" | "java" | "kt" | "scala" | "swift" | "dart" => &["//"],
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "css" | "scss" => &["//"],
        "py" | "rb" | "php" | "sh" | "bash" | "yml" | "yaml" | "toml" => &["//", "#"],
        _ => &LINE_COMMENTS,
    }
}

/// Another language's mark counts only before a space, so that `*total += price;` is code in C.
fn is_line_comment(path: &str, line: &str) -> bool {
    let starts = |mark: &&str| {
        line.strip_prefix(mark)
            .is_some_and(|rest| rest.starts_with([' ', '\t']) || own_marks(path).contains(mark))
    };
    LINE_COMMENTS.iter().any(starts) && !line.starts_with("#[")
}

/// The line up to its comment. In doubt, code is taken for a comment. `closer` holds the end mark
/// of a block comment that is open, from one line to the next.
pub fn without_comment<'a>(
    path: &str,
    line: &'a str,
    closer: &mut Option<&'static str>,
) -> &'a str {
    if let Some(end) = *closer {
        closer.take_if(|_| line.contains(end));
        return "";
    }
    let opened = BLOCK_COMMENTS
        .iter()
        .filter_map(|(start, end)| Some((line.find(start)?, start.len(), *end)))
        .min();
    if let Some((at, length, end)) = opened {
        *closer = Some(end).filter(|end| !line[at + length..].contains(end));
    }
    let trailing = [" #", "//", " -- "].into_iter().filter_map(|start| line.find(start));
    let end = trailing.chain(opened.map(|(at, ..)| at)).min().unwrap_or(line.len());
    if is_line_comment(path, line) { "" } else { &line[..end] }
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
