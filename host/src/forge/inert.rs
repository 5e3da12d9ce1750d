//! Text that is not ours, inside a comment. Code is shown exactly. In prose, an invisible break
//! keeps the text from mentioning anyone, hiding a marker, spelling either as an entity, or being a command.

use pulldown_cmark::{Event, Parser, Tag};

use crate::secret::scrub;
use crate::text::{markdown, shorten};

pub const LONGEST_TEXT: usize = 3000;
const BREAK: char = '\u{200b}';

/// On one line.
pub fn inline(text: &str) -> String {
    with_breaks(&markdown::words(&shorten(&scrub(text), LONGEST_TEXT)))
}

/// With its lines and its blocks of code, after a label such as `Fix:`.
pub fn block(label: &str, text: &str) -> String {
    with_breaks(&markdown::labelled(label, &shorten(&scrub(text), LONGEST_TEXT)))
}

/// Lines of code.
pub fn fenced(code: &str) -> String {
    with_breaks(&markdown::fenced(&shorten(&scrub(code), LONGEST_TEXT)))
}

fn with_breaks(text: &str) -> String {
    let events = Parser::new(text).into_offset_iter();
    let code =
        events.filter(|(it, _)| matches!(it, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    let mut code = code.map(|(_, place)| place).peekable();
    let mut safe = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        while code.next_if(|place| place.end <= at).is_some() {}
        let is_prose = code.peek().is_none_or(|place| at < place.start);
        let rest = &text[at + character.len_utf8()..];
        // GitLab finds its commands by lines, and may not see every block of code as we do.
        let starts_line =
            || text[..at].trim_end_matches(' ').chars().next_back().is_none_or(|it| it == '\n');
        if character == '/' && rest.starts_with(char::is_alphabetic) && starts_line() {
            safe.push(BREAK);
        }
        safe.push(character);
        let is_joined = rest.starts_with(|next: char| !next.is_whitespace() && next != '&');
        let needs_break = match character {
            '@' | '&' => is_prose && is_joined,
            '<' => is_prose && rest.starts_with('!') || rest.starts_with("!-- brainstorm"),
            _ => false,
        };
        if needs_break {
            safe.push(BREAK);
        }
    }
    safe
}
