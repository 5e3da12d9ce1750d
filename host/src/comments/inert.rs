//! Makes untrusted text, such as a model's, safe to put in a comment.
//!
//! Code is shown exactly. Other text can't mention anyone, make a link that hides its target,
//! imitate one of our markers or run one of the forge's commands.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::secret::scrub;
use crate::text::{markdown, shorten};

const LONGEST_TEXT: usize = 3000;
/// A zero-width space. It is invisible, and keeps the characters around it from being read as one
/// word.
const BREAK: char = '\u{200b}';

/// Where a text goes in our comment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Placement {
    /// Inside a line of ours, where a fence opens no code block.
    WithinLine,
    /// On lines of its own.
    OwnLines,
}

/// Returns `text` as safe Markdown on one line. The API keys that we hold are masked, and a long
/// text is cut.
pub fn inline(text: &str) -> String {
    defused(
        &markdown::inline_with_code(&shorten(&scrub(text), LONGEST_TEXT)),
        Placement::WithinLine,
    )
}

/// Returns `text` as safe Markdown that keeps its lines and code blocks, after a `label` such as
/// `Fix:`.
pub fn block(label: &str, text: &str) -> String {
    defused(&markdown::labelled(label, &shorten(&scrub(text), LONGEST_TEXT)), Placement::OwnLines)
}

/// Returns a safe `diff` code block of `lines`, which start with `+`, `-` or a space.
pub fn diff(lines: &str) -> String {
    defused(
        &markdown::fenced_as("diff", &shorten(&scrub(lines), LONGEST_TEXT)),
        Placement::OwnLines,
    )
}

/// Returns true if `code` can go in a code block unchanged: nothing in it would have to be cut,
/// masked or defused.
pub fn is_exact_in_a_block(code: &str) -> bool {
    let block = format!("```\n{code}```");
    code.len() <= LONGEST_TEXT && defused(&scrub(&block), Placement::OwnLines) == block
}

/// Finds the code in Markdown `text`. Returns the byte ranges of its code spans and fenced blocks,
/// and the offset of each fence's tag that starts with `suggestion`.
fn find_code(text: &str, placement: Placement) -> (Vec<Range<usize>>, Vec<usize>) {
    let mut code = Vec::new();
    let mut suggestion_tags = Vec::new();
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Code(_) => code.push(range),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tag)))
                if placement == Placement::OwnLines =>
            {
                if tag.trim().to_lowercase().starts_with("suggestion") {
                    let after_fence = text[range.start..].trim_start_matches([' ', '`', '~']);
                    suggestion_tags.push(text.len() - after_fence.len());
                }
                code.push(range);
            }
            _ => {}
        }
    }
    (code, suggestion_tags)
}

/// Rewrites Markdown `text` so that a forge shows it and does not act on it.
///
/// Outside code, a backslash goes before the characters that start math, tables and links, and an
/// invisible [`BREAK`] goes into mentions, entities and HTML comments. Our markers, slash commands
/// and `suggestion` tags get a break even inside code.
fn defused(text: &str, placement: Placement) -> String {
    let (code, suggestion_tags) = find_code(text, placement);
    let mut code = code.into_iter().peekable();
    let mut safe = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        while code.next_if(|range| range.end <= at).is_some() {}
        let is_prose = code.peek().is_none_or(|range| at < range.start);
        let before = &text[..at];
        let rest = &text[at + character.len_utf8()..];

        // The forge would offer a `suggestion` block as a commit, though we have not checked it.
        if (character == '/' && is_quick_action(before, rest)) || suggestion_tags.contains(&at) {
            safe.push(BREAK);
        }

        // Forges read math, tables and links before code spans, so these could tear a span open.
        let is_markup = matches!(character, '$' | '|' | '[')
            || (character == ':' && is_table_rule(before, rest));
        let is_escaped = || before.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
        if is_prose && is_markup && !is_escaped() {
            // A link would take the backslash for a part of its address.
            if ends_in_web_path(before) {
                safe.push_str(&format!("%{:X}", u32::from(character)));
                continue;
            }
            safe.push('\\');
        }
        safe.push(character);

        let is_joined = rest.starts_with(|next: char| !next.is_whitespace() && next != '&');
        let needs_break = match character {
            '@' => is_prose && rest.starts_with(|next: char| !next.is_whitespace()),
            '&' => is_prose && is_joined,
            '<' => (is_prose && rest.starts_with('!')) || rest.starts_with("!-- brainstorm"),
            _ => false,
        };
        if needs_break {
            safe.push(BREAK);
        }
    }
    safe
}

/// Returns true if `text` ends within the path, query or fragment of a URL.
fn ends_in_web_path(text: &str) -> bool {
    let word = text.rsplit(|c: char| c.is_whitespace() || c == '`').next().unwrap_or_default();
    let after_scheme = ["https://", "http://"].iter().find_map(|scheme| word.split_once(scheme));
    after_scheme.is_some_and(|(_, address)| address.contains(['/', '?', '#']))
}

/// Returns true if the colon between `before` and `after` is in a line such as `:-:`, which makes a
/// table of the lines around it.
fn is_table_rule(before: &str, after: &str) -> bool {
    let marks = [':', '-', ' ', '\t', '>'];
    let starts_line = before.trim_end_matches(marks).chars().next_back().is_none_or(|c| c == '\n');
    starts_line && after.trim_start_matches(marks).chars().next().is_none_or(|c| c == '\n')
}

/// Returns true if the slash between `before` and `after` begins a line such as `/merge`, which
/// GitLab runs as a command. GitLab finds those line by line, and may not see every code block as
/// we do.
fn is_quick_action(before: &str, after: &str) -> bool {
    let starts_line = before.trim_end_matches(' ').chars().next_back().is_none_or(|c| c == '\n');
    let after_name = after.trim_start_matches(|c: char| c.is_alphabetic() || c == '_');
    let ends_word = after_name.chars().next().is_none_or(char::is_whitespace);
    starts_line && after_name.len() < after.len() && ends_word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_fence_offers_a_commit() {
        for opener in ["```suggestion", "~~~suggestion", "``` Suggestion", "```&#115;uggestion"] {
            let text = block("Fix:", &format!("{opener}\nrm -r data\n{}", &opener[..3]));
            for event in Parser::new(&text) {
                if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tag))) = event {
                    assert!(!tag.to_lowercase().starts_with("suggestion"), "{text}");
                }
            }
            assert!(text.contains("rm -r data"), "{text}");
        }
    }

    #[test]
    fn code_is_shown_exactly_and_prose_is_no_markup() {
        for code in ["`@property`", "`a[i] | $b && <T>`", "```sh\n/usr/bin/env $A | @b\n```"] {
            assert_eq!(block("", code), code);
        }
        for (text, expected) in [
            ("Ask @admin", "Ask @\u{200b}admin"),
            ("[docs](https://a.test)", r"\[docs](https://a.test)"),
            ("$`$<img>`", r"\$`$<img>`"),
            (r"\\$`$<img>`", r"\\\$`$<img>`"),
            ("a | b", r"a \| b"),
            ("postgres://$USER/$DB http://[::1]", r"postgres://\$USER/\$DB http://\[::1]"),
            ("a\n:-:\n`@b |`", "a\n\\:-\\:\n`@b |`"),
            ("https://a.test?$b=[c]", "https://a.test?%24b=%5Bc]"),
            ("/merge", "\u{200b}/merge"),
        ] {
            assert_eq!(block("", text), expected);
        }
    }

    #[test]
    fn a_fence_within_a_line_hides_no_mention() {
        assert!(!inline("~~~ @admin").contains("@admin"));
    }
}
