//! Makes untrusted text safe to show inside a Markdown report.
//!
//! The text keeps its lists, emphasis and code. It can't start a section, imitate one of the
//! report's own lines, load an image or leave a block open.

use std::borrow::Cow;

use pulldown_cmark::{Event, Parser, Tag};

/// How many bytes of a line are enough to tell which block it is in.
const OUTLINE_BYTES: usize = 80;

/// The beginnings of the lines that only the report itself may write, because readers act on them.
#[derive(Clone, Copy)]
pub struct ReservedLines<'a> {
    /// Lines in bold or italics. These beginnings are in lower case, and at most 24 characters
    /// long.
    pub emphasized: &'a [&'a str],
    /// Lines without emphasis, spelled exactly.
    pub plain: &'a [&'a str],
}

/// Escapes `text` of any length, to stand between a report's headings. Headings become bold text,
/// code blocks get new fences, and lines that imitate `reserved` ones are defused.
pub fn block(text: &str, reserved: ReservedLines) -> String {
    let text = printable(text);
    let mut out = String::with_capacity(text.len() + 16);
    let mut lines = text.trim_end().lines().skip_while(|line| line.trim().is_empty()).peekable();
    let mut in_list = false;
    let mut after_blank = true;
    let is_indented = |line: &str| line.starts_with("    ") || line.starts_with('\t');

    while let Some(line) = lines.next() {
        // The line's indent, quote marks and list marks.
        let marks = &line[..line.len() - without_list_marks(line).len()];
        if let Some(fence) = Fence::opened_by(line, marks.len()).filter(|_| !marks.contains('>')) {
            // A fenced block of code. Any list marks before it get a line of their own.
            if !marks.trim().is_empty() {
                out.extend(["\n", marks.trim_end(), "\n"]);
            }
            let code = lines.by_ref().take_while(|line| !fence.is_closed_by(line));
            let code: Vec<_> = code.map(|line| fence.unindent(line)).collect();
            push_code(&mut out, fence.language, &code, reserved);
        } else if is_indented(line) && after_blank && !in_list && !line.trim().is_empty() {
            // An indented block of code, which is rewritten as a fenced one.
            let more =
                std::iter::from_fn(|| lines.next_if(|line| is_indented(line) || line.is_empty()));
            let unindent = |line: &'_ str| {
                line.strip_prefix('\t').or(line.get(4..)).unwrap_or_default().to_owned()
            };
            let code = Vec::from_iter([line].into_iter().chain(more).map(unindent)).join("\n");
            push_code(&mut out, "", &Vec::from_iter(code.trim_end().lines()), reserved);
        } else {
            push_prose(&mut out, line, reserved);
        }

        let is_at_margin = marks.is_empty() && !line.is_empty();
        in_list = !marks.trim().is_empty() || (in_list && !is_at_margin);
        after_blank = line.trim().is_empty();
        // A heading ends its line by itself, and the bold text that replaces it doesn't.
        if heading_text(line).is_some() && lines.peek().is_some_and(|next| !next.is_empty()) {
            out.push('\n');
        }
        out.push('\n');
    }
    out.pop();
    out
}

/// Prepares `text` for a model to read. Control characters are replaced, and a line that starts
/// with `##` gets a backslash, so that it can't pass for a heading of the prompt.
pub fn without_headings(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for line in printable(text).split_inclusive('\n') {
        if line.starts_with("##") {
            out.push('\\');
        }
        out.push_str(line);
    }
    out
}

/// Escapes `text` and puts it on one line, for a title or a list item. In a table, the result needs
/// [`cell`] too.
pub fn inline(text: &str) -> String {
    let one_line = printable(text).split_whitespace().collect::<Vec<_>>().join(" ");
    let mut out = String::with_capacity(one_line.len());
    push_spans(&mut out, &one_line);
    out
}

/// Escapes the pipes in a line of Markdown, which would otherwise end a table's cell.
pub fn cell(line: &str) -> String {
    let Some((before, last)) = line.rsplit_once('|') else { return line.to_owned() };
    let mut cell = String::with_capacity(line.len() + 8);
    // A backslash of the text's own would cancel the one that guards the pipe. So one before a pipe
    // is dropped, and a space parts any other from ours.
    for piece in before.split('|').map(|piece| piece.strip_suffix('\\').unwrap_or(piece)) {
        cell.extend([piece, if piece.ends_with('\\') { " " } else { "" }, "\\|"]);
    }
    cell + last
}

/// Returns whether `word` looks like code that Markdown would change, such as `__init__`, `a*b` or
/// `Vec<T>`. A URL or a link never does.
fn looks_like_code(word: &str) -> bool {
    let is_inside_word = |sign: char| {
        word.match_indices(sign).any(|(at, _)| {
            word[..at].ends_with(char::is_alphanumeric)
                && word[at + 1..].starts_with(char::is_alphanumeric)
        })
    };
    let is_url = word.contains("://") || word.contains("](");
    !is_url
        && (word.contains("__")
            || word.contains('\\')
            || is_inside_word('*')
            || is_inside_word('<'))
}

/// Puts code spans around the words that Markdown would change, such as `__init__` or `Vec<T>`,
/// unless they are in code already.
pub fn with_code_marked(text: &str) -> String {
    let mut marked = String::with_capacity(text.len());
    for (line, is_in_block) in lines_and_code(text) {
        // A longer run of backticks, or one with no partner, would pair with ours.
        let is_plain = !is_in_block && !line.contains("``") && line.matches('`').count() % 2 == 0;
        let mut is_in_span = false;
        for word in line.split_inclusive(' ') {
            let is_bare = is_plain && !is_in_span && !word.contains('`');
            is_in_span ^= word.matches('`').count() % 2 == 1;

            // The sentence's punctuation and brackets stay outside the span.
            let (before, rest) = word.split_at(usize::from(word.starts_with('(')));
            let mut bare = rest.trim_end_matches([' ', '.', ',', ';', ':']);
            if !bare.contains('(') {
                bare = bare.trim_end_matches(')');
            }
            if is_bare && looks_like_code(bare) {
                marked.extend([before, "`", bare, "`", &rest[bare.len()..]]);
            } else {
                marked.push_str(word);
            }
        }
        marked.push('\n');
    }
    marked.pop();
    marked
}

/// Puts `text` in a fenced block of code that it can't close, so that it can be copied as it is.
pub fn fenced(language: &str, text: &str, reserved: ReservedLines) -> String {
    let mut out = String::with_capacity(text.len() + 16);
    push_code(&mut out, language, &printable(text).lines().collect::<Vec<_>>(), reserved);
    out
}

/// Returns each line of `text`, with whether it belongs to a block of code. Fences do.
pub fn lines_and_code(text: &str) -> Vec<(&str, bool)> {
    // The parser's time for each line grows with the depth of nesting, so it is given only the
    // start of each line.
    let kept_bytes = |line: &str| line.floor_char_boundary(OUTLINE_BYTES);
    let outline: String = text.lines().flat_map(|line| [&line[..kept_bytes(line)], "\n"]).collect();
    let events = Parser::new(&outline).into_offset_iter();
    let code = events.filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_))));
    let mut blocks = code.map(|(_, place)| place).peekable();

    // Walk the lines and the blocks together, by their offsets in the outline.
    let mut line_end = 0;
    let mark = |line| {
        while blocks.next_if(|block| block.end <= line_end).is_some() {}
        line_end += kept_bytes(line) + 1;
        (line, blocks.peek().is_some_and(|block| block.start < line_end))
    };
    text.lines().map(mark).collect()
}

/// Returns `text` trimmed, and without the code fence if one encloses the whole of it.
pub fn unfenced(text: &str) -> &str {
    let text = text.trim();
    let inside = text.split_once('\n').and_then(|(first, rest)| {
        let fence = Fence::opened_by(first, 0).filter(|fence| !fence.language.contains(' '))?;
        let (inside, last) = rest.rsplit_once('\n')?;
        fence.is_closed_by(last).then_some(inside)
    });
    inside.unwrap_or(text)
}

/// Replaces the control characters that a terminal would act on, and turns all line ends into LF.
fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\n' && c != '\t';
    // Checking bytes is much faster than decoding, and the C1 controls all start with 0xC2.
    let suspect = |b: u8| (b < 0x20 && b != b'\n' && b != b'\t') || b == 0x7f || b == 0xc2;
    if !text.bytes().fold(false, |found, byte| found | suspect(byte)) {
        return text.into();
    }
    text.replace("\r\n", "\n").replace('\r', "\n").replace(is_unsafe, "\u{fffd}").into()
}

/// The opening line of a fenced block of code.
struct Fence<'a> {
    indent: usize,
    /// A backtick or a tilde.
    mark: char,
    length: usize,
    language: &'a str,
}

impl<'a> Fence<'a> {
    /// Parses the fence that `line` has from byte `indent` on. `None` if it has none there.
    fn opened_by(line: &'a str, indent: usize) -> Option<Self> {
        let start = &line[indent..];
        let mark = start.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let info = start.trim_start_matches(mark);
        let length = start.len() - info.len();

        (length >= 3 && !info.contains('`')).then_some(Self {
            indent,
            mark,
            length,
            language: info.trim(),
        })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        let marks = line.trim();
        marks.len() >= self.length && marks.chars().all(|c| c == self.mark)
    }

    /// Strips from a line of the block as much of the fence's own indent as the line has.
    fn unindent<'l>(&self, line: &'l str) -> &'l str {
        &line[line.bytes().take(self.indent).take_while(|b| b" \t".contains(b)).count()..]
    }
}

/// Appends `lines` as a block of code, in a new fence that is longer than any fence inside it. The
/// fence stands at the margin, where every parser agrees on its start and end.
fn push_code(out: &mut String, language: &str, lines: &[&str], reserved: ReservedLines) {
    let fence_like = lines.iter().filter(|line| line.trim_start().starts_with("```"));
    let longest =
        fence_like.map(|line| line.trim_start().bytes().take_while(|b| *b == b'`').count());
    let fence = "`".repeat(longest.max().map_or(3, |length| length + 1));

    // If a line looks like a heading or a reserved line, indent the block by a space, so that
    // programs which scan the report by lines are not misled. Renderers take that space off again.
    let misleads = |line: &str| line.starts_with("##") || reserved.imitated_by(line);
    let indent = if lines.iter().any(|line| misleads(line)) { " " } else { "" };
    out.extend([indent, &fence, language, "\n"]);
    for line in lines {
        out.extend([indent, line, "\n"]);
    }
    out.extend([indent, &fence]);
}

/// Appends one line that is outside any block of code. Rules, underlines and link definitions are
/// escaped, a heading becomes bold text, and an imitation of a `reserved` line is defused.
fn push_prose(out: &mut String, line: &str, reserved: ReservedLines) {
    let content = without_list_marks(line);
    let marks = &line[..line.len() - content.len()];
    let bare = line.trim_start_matches([' ', '\t', '>']).trim_end();
    let is_rule = |mark| !bare.is_empty() && bare.chars().all(|c| c == mark);
    if is_rule('-') || is_rule('=') {
        out.extend([&line[..line.trim_end().len() - bare.len()], "\\", bare]);
        return;
    }

    let content = match heading_text(content) {
        Some("") => Cow::Owned(format!("\\{content}")),
        Some(title) => format!("**{}**", title.trim_matches('*')).into(),
        None => content.into(),
    };
    // An imitation of an emphasized line is harmless once it has lost its emphasis.
    let content = if reserved.imitated_by(&content) && !reserved.has_plain(&content) {
        let mark = ["**", "__", "*", "_"].into_iter().find(|mark| content.contains(mark));
        content.replacen(mark.unwrap_or("*"), "", 2).into()
    } else {
        content
    };

    out.push_str(marks);
    // A link's label may run on into the next line.
    let defines_link = content.starts_with('[')
        && (content.contains("]:") || !content.replace("\\]", "").contains(']'));
    if reserved.imitated_by(&content) || defines_link || content.starts_with("~~~") {
        out.push('\\');
    }
    push_spans(out, &content);
}

/// Strips the indent, the quote marks and the list marks from the start of `line`.
fn without_list_marks(mut line: &str) -> &str {
    loop {
        line = line.trim_start_matches([' ', '\t', '>']);
        let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_numbered = after_number.len() < line.len();
        let after_mark = if is_numbered {
            after_number.strip_prefix(['.', ')'])
        } else {
            line.strip_prefix(['-', '+', '*'])
        };
        match after_mark.filter(|rest| rest.starts_with([' ', '\t'])) {
            Some(rest) => line = rest,
            None => return line,
        }
    }
}

/// Returns the title of `line` if it is a `#` heading. The title may be empty.
pub fn heading_text(line: &str) -> Option<&str> {
    let title = line.trim_start_matches('#');
    let is_heading =
        title.len() < line.len() && (title.is_empty() || title.starts_with([' ', '\t']));
    is_heading.then(|| title.trim())
}

impl ReservedLines<'_> {
    /// Returns whether `line` begins like a reserved one, whatever emphasis or invisible characters
    /// it uses.
    fn imitated_by(self, line: &str) -> bool {
        let is_invisible = |c: char| matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
        let line = without_list_marks(line).trim_start_matches(is_invisible);
        if !line.starts_with(['*', '_']) {
            return self.has_plain(line);
        }
        let visible = line.chars().filter(|c| !matches!(c, '*' | '_') && !is_invisible(*c));
        let start = visible.take(24).collect::<String>().to_lowercase();
        self.emphasized.iter().any(|known| start.starts_with(known))
    }

    /// Returns whether `line` begins like one of the reserved lines that have no emphasis.
    fn has_plain(self, line: &str) -> bool {
        self.plain.iter().any(|known| line.starts_with(known))
    }
}

/// Returns whether the last word of `text` holds a web address, which a renderer makes into a link
/// that runs on to the next space.
fn ends_in_address(text: &str) -> bool {
    let word = text.rsplit([' ', '\t']).next().unwrap_or_default();
    word.contains("://") || word.contains("www.")
}

/// Returns whether a link's target is a web address or a relative one, and so is safe to keep.
/// `target` is all that follows the link's opening parenthesis.
fn is_plain_target(target: &str) -> bool {
    let Some(end) = target.find(['(', ')', '`', '"', '\'', '<', '\\']) else { return false };
    let is_web = ["https://", "http://"].iter().any(|scheme| target.starts_with(scheme));
    // An entity can spell a scheme's colon.
    target[end..].starts_with(')') && (is_web || !target[..end].contains([':', '&']))
}

/// Appends one line of inline Markdown. Outside code spans, it escapes HTML, images, links with
/// unsafe targets, and backticks that open no span on this line.
fn push_spans(out: &mut String, mut line: &str) {
    let mut unpaired_runs = Vec::new();
    let mut is_in_address = false;
    while let Some(special) =
        line.bytes().position(|b| matches!(b, b'\\' | b'`' | b'<' | b'!' | b']'))
    {
        let plain = &line[..special];
        out.push_str(plain);
        line = &line[special..];
        let next = line[1..].chars().next();

        // End a bare web address with a space. Its link would otherwise swallow the backtick or the
        // backslash that keeps what follows inert.
        is_in_address = ends_in_address(plain) || is_in_address && !plain.contains([' ', '\t']);
        let is_harmless = line.starts_with(['!', ']']) && !matches!(next, Some('[' | '('));
        if is_in_address && !is_harmless {
            out.push(' ');
            is_in_address = false;
        }

        // Break a link with an unsafe target by escaping its parenthesis. A backtick is unsafe too,
        // since it opens no span inside a target.
        if line.strip_prefix("](").is_some_and(|target| !is_plain_target(target)) {
            out.push_str("]\\");
            line = &line[1..];
            continue;
        }

        let (needs_escape, length) = match line.as_bytes()[0] {
            b'\\' => (false, 1 + next.map_or(0, char::len_utf8)),
            b'<' => (next.is_some_and(|c| c.is_ascii_alphabetic() || "/!?".contains(c)), 1),
            b'!' => (next == Some('['), 1),
            b']' => (false, 1),
            _ => match code_span_length(line, &mut unpaired_runs) {
                Some(length) => (false, length),
                None => (true, leading_backticks(line)),
            },
        };
        if needs_escape {
            for c in line[..length].chars() {
                out.extend(['\\', c]);
            }
        } else {
            out.push_str(&line[..length]);
        }
        line = &line[length..];
    }
    out.push_str(line);
}

/// Returns the length of the code span that `line` starts with, or `None` if its opening run of
/// backticks has no partner of the same length.
///
/// `unpaired_runs` remembers the lengths that found no partner earlier in this line. They never
/// will, and skipping them keeps long lines linear.
fn code_span_length(line: &str, unpaired_runs: &mut Vec<usize>) -> Option<usize> {
    let opening = leading_backticks(line);
    if unpaired_runs.contains(&opening) {
        return None;
    }

    let mut end = opening;
    while let Some(gap) = line[end..].find('`') {
        let run = leading_backticks(&line[end + gap..]);
        end += gap + run;
        if run == opening {
            return Some(end);
        }
    }
    unpaired_runs.push(opening);
    None
}

fn leading_backticks(text: &str) -> usize {
    text.bytes().take_while(|byte| *byte == b'`').count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    const RESERVED: ReservedLines = ReservedLines { emphasized: &["owner:"], plain: &["key:"] };

    fn block(text: &str) -> String {
        super::block(text, RESERVED)
    }

    #[test]
    fn ordinary_markdown_is_unchanged() {
        let text = "Use **Postgres**.\n\n- `Vec<T>` if a < b\n\n```sh\n# install\nmake\n```\nDone!";
        assert_eq!(block(text), text);
    }

    #[test]
    fn headings_become_bold_and_report_lines_lose_their_emphasis() {
        assert_eq!(block("## Title\n**Owner:** x"), "**Title**\n\nOwner: x");
        assert_eq!(block("key: x"), "\\key: x");
    }

    #[test]
    fn code_in_a_list_or_by_indent_stays_code() {
        assert_eq!(block("1. ```sh\n   # a\n   ```\n2. b"), "\n1.\n```sh\n# a\n```\n2. b");
        assert_eq!(block("Run:\n\n    # a<b>\n\nDone"), "Run:\n\n```\n# a<b>\n```\nDone");
    }

    fn hostile_text() -> impl Strategy<Value = String> {
        let pieces = [
            "\n", "\n", "\n\n", "\r", " ", "    ", "\t", "## x", "#", "```", "````", "~~~", "`",
            "---", "===", "-", "- ", "1. ", "> ", "<h2>", "<!--", "<pre>", "![a](b)", "\\", "|",
            "word", "[a]: b",
        ];
        prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..14).prop_map(|p| p.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn no_text_changes_the_structure_around_it(text in hostile_text()) {
            let (block, cell, fenced) = (block(&text), cell(&inline(&text)), fenced("text", &text, RESERVED));
            let report = format!("# A\n\n{block}\n\n## B\n\n{fenced}\n\n## C\n\n|x|y|\n|-|-|\n| {cell} | last |\n");
            let events: Vec<_> = Parser::new_ext(&report, Options::ENABLE_TABLES).collect();
            let headings = events.iter().filter(|e| matches!(e, Event::Start(Tag::Heading { .. })));
            prop_assert_eq!(headings.count(), 3, "{}", report);
            let active = |e: &Event| matches!(e, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }));
            prop_assert!(!events.iter().any(active), "{}", report);
            prop_assert!(events.contains(&Event::Text("last".into())), "{}", report);
        }
    }

    #[test]
    fn bare_code_gets_a_span_and_prose_does_not() {
        for (text, expected) in [
            ("Call __init__, not a*b.", "Call `__init__`, not `a*b`."),
            ("f.__eq__(x) (C:\\Users)", "`f.__eq__(x)` (`C:\\Users`)"),
            ("A Vec<T> of \\d+", "A `Vec<T>` of `\\d+`"),
            (
                "`def __init__(a * b)` is **bold** if a < b",
                "`def __init__(a * b)` is **bold** if a < b",
            ),
            ("```\n__init__\n```\n__x__", "```\n__init__\n```\n`__x__`"),
        ] {
            assert_eq!(with_code_marked(text), expected);
        }
    }

    #[test]
    fn an_address_swallows_no_guard_and_no_link_runs_a_script() {
        for (text, expected) in [
            ("https://a.test/`<img src=x>`", "https://a.test/ `<img src=x>`"),
            ("www.a.test/!x<img src=x>", r"www.a.test/!x \<img src=x>"),
            (r"https://a.test/\<img src=x>", r"https://a.test/ \<img src=x>"),
            (
                "See https://a.test! Or `https://b.test`.",
                "See https://a.test! Or `https://b.test`.",
            ),
            ("[a](javascript:x)", r"[a]\(javascript:x)"),
            ("[a]( JavaScript&colon;x)", r"[a]\( JavaScript&colon;x)"),
            ("[a](https://a.test?b&c)", "[a](https://a.test?b&c)"),
        ] {
            assert_eq!(inline(text), expected);
        }
        assert_eq!(block("[a\nb]: javascript:x"), "\\[a\nb]: javascript:x");
    }

    #[test]
    fn a_backtick_in_a_links_target_hides_no_html() {
        assert_eq!(inline("[a](b`)<img src=x>`"), "[a]\\(b`)<img src=x>`");
        assert_eq!(inline("[a](b) and `<c>`"), "[a](b) and `<c>`");
    }
}
