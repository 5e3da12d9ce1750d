//! Text that is not ours, inside a comment. Blocks of code are shown exactly. Elsewhere an
//! invisible break keeps the text from mentioning anyone, hiding a marker, spelling either as an entity, or being a command.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::secret::scrub;
use crate::text::{markdown, shorten};

pub const LONGEST_TEXT: usize = 3000;
const BREAK: char = '\u{200b}';

#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Prose,
    Span,
    Block,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Within,
    OwnLines,
}

/// On one line.
pub fn inline(text: &str) -> String {
    with_breaks(&markdown::words(&shorten(&scrub(text), LONGEST_TEXT)), Position::Within)
}

/// With its lines and its blocks of code, after a label such as `Fix:`.
pub fn block(label: &str, text: &str) -> String {
    with_breaks(
        &markdown::labelled(label, &shorten(&scrub(text), LONGEST_TEXT)),
        Position::OwnLines,
    )
}

/// Lines of code.
pub fn fenced(code: &str) -> String {
    with_breaks(&markdown::fenced(&shorten(&scrub(code), LONGEST_TEXT)), Position::OwnLines)
}

/// A fence opens no block in text that is put `Within` a line of ours.
fn with_breaks(text: &str, position: Position) -> String {
    let mut places = Vec::new();
    // The forge would offer a block of this kind as a commit, though code has not checked it.
    let mut suggestion_tags = Vec::new();
    for (event, place) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Code(_) => places.push((place, Context::Span)),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tag)))
                if position == Position::OwnLines =>
            {
                if tag.trim().to_lowercase().starts_with("suggestion") {
                    let after_fence = text[place.start..].trim_start_matches([' ', '`', '~']);
                    suggestion_tags.push(text.len() - after_fence.len());
                }
                places.push((place, Context::Block));
            }
            _ => {}
        }
    }
    let mut places = places.into_iter().peekable();
    let mut safe = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        while places.next_if(|(place, _)| place.end <= at).is_some() {}
        let code = places.peek().filter(|(place, _)| place.start <= at);
        let context = code.map_or(Context::Prose, |(_, context)| *context);
        let rest = &text[at + character.len_utf8()..];
        // GitLab finds its commands by lines, and may not see every block of code as we do.
        let starts_line =
            || text[..at].trim_end_matches(' ').chars().next_back().is_none_or(|it| it == '\n');
        let is_command = character == '/' && rest.starts_with(char::is_alphabetic) && starts_line();
        if is_command || suggestion_tags.contains(&at) {
            safe.push(BREAK);
        }
        safe.push(character);
        let is_joined = rest.starts_with(|next: char| !next.is_whitespace() && next != '&');
        let needs_break = match character {
            // Bots look for their names in a comment's source.
            '@' => is_joined && context != Context::Block,
            '&' => is_joined && context == Context::Prose,
            '<' => {
                context == Context::Prose && rest.starts_with('!')
                    || rest.starts_with("!-- brainstorm")
            }
            _ => false,
        };
        if needs_break {
            safe.push(BREAK);
        }
    }
    safe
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
    fn a_fence_within_a_line_hides_no_mention() {
        assert!(!inline("~~~ @admin").contains("@admin"));
    }
}
