//! Tells code from comments and prose, without knowing the language.

const LINE_COMMENTS: [&str; 9] = ["//", "#", "*", "--", ";", "%", "'", "rem ", "{-"];
const BLOCK_COMMENTS: [(&str, &str); 5] =
    [("/*", "*/"), ("<!--", "-->"), ("\"\"\"", "\"\"\""), ("'''", "'''"), ("=begin", "=end")];
const PROSE_FILES: [&str; 6] = [".md", ".mdx", ".markdown", ".txt", ".rst", ".adoc"];

pub fn is_prose(path: &str) -> bool {
    PROSE_FILES.iter().any(|end| path.to_lowercase().ends_with(end))
}

/// Whether the line may be code such as `*total += price;` or `#define MOST 3`. In a comment, a
/// space usually follows the mark.
pub fn is_code_with_comment_mark(line: &str) -> bool {
    let rest = line.trim_start().strip_prefix(['*', '#']);
    rest.is_some_and(|rest| rest.starts_with(|it: char| it.is_alphabetic() || "_(".contains(it)))
}

/// It errs towards taking code for a comment. `closer` is what ends the comment that is open.
pub fn without_comment<'a>(line: &'a str, closer: &mut Option<&'static str>) -> &'a str {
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
    let is_comment =
        LINE_COMMENTS.iter().any(|start| line.starts_with(start)) && !line.starts_with("#[");
    let trailing = [" #", "//", " -- "].into_iter().filter_map(|start| line.find(start));
    let end = trailing.chain(opened.map(|(at, ..)| at)).min().unwrap_or(line.len());
    if is_comment { "" } else { &line[..end] }
}
