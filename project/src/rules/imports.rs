//! Finds the `@path` imports of a rule file, as Claude Code reads them.

use std::sync::LazyLock;

use brainstorm_core::change::Reason;
use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};
use regex_lite::Regex;

use super::front_matter;
use super::listing::{PathIndex, folder_of, is_absolute, joined};
use super::unsent::UnsentReason;
use crate::admit;

/// Claude Code follows a chain of this many imports, and no longer one.
pub const MOST_HOPS: usize = 4;

/// A name with one of these endings is a file, and not a person, a package or a decorator.
const DOCUMENT_ENDINGS: &str = ".md .mdc .mdx .markdown .txt .rst .adoc .json .toml .yaml .yml";
/// A mention that starts with one of these is a path: `@/etc/rules` is, while `@/components/Button`
/// is a bundler's alias.
const SURE_STARTS: &str = "./ ../ ~/ /etc/ /home/ /opt/ /root/ /tmp/ /usr/ /var/ /Users/";
const PUNCTUATION: [char; 9] = ['.', ',', ';', ':', '!', '?', ')', '"', '\''];

/// An `@` starts a word, and a space inside the path has a backslash before it.
static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|\s)@((?:\\ |\S)+)").expect("the pattern is a constant"));

/// One `@path` in a rule file.
pub struct Import {
    /// The path that the import names, from the top of the repository unless it is absolute.
    pub named: String,
    /// The file that the path leads to after symlinks, or why it can't be sent.
    pub file: Result<String, UnsentReason>,
}

/// Returns the imports in `text`, which is that of the file at `importer`.
pub fn find(importer: &str, text: &str, listing: &PathIndex) -> Vec<Import> {
    let folder = folder_of(importer);
    mentions(text).iter().filter_map(|mention| import(mention, folder, listing)).collect()
}

/// Returns the words that follow an `@`, apart from those in code, in HTML and in the front matter.
fn mentions(text: &str) -> Vec<String> {
    let (_, body) = front_matter::split(text);
    let mut mentions = Vec::new();
    let mut is_in_code = false;
    for event in TextMergeStream::new(Parser::new(body)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(TagEnd::CodeBlock) => is_in_code = false,
            Event::Text(prose) if !is_in_code => {
                mentions.extend(
                    MENTION.captures_iter(&prose).map(|captures| captures[1].replace("\\ ", " ")),
                );
            }
            _ => {}
        }
    }
    mentions
}

/// Resolves a mention in a file in `folder`. Returns None if it leads to no file and looks like
/// prose, such as `@someone` or `@scope/package`.
fn import(mention: &str, folder: &str, listing: &PathIndex) -> Option<Import> {
    let without_heading = mention.split_once('#').map_or(mention, |(path, _)| path);
    let written = without_heading.trim_end_matches(PUNCTUATION);
    let (named, file) = if is_absolute(written) {
        (written.to_owned(), Err(UnsentReason::Outside))
    } else {
        let named = joined(folder, written.trim_start_matches("./"));
        let file = listing.file(&named);
        (named, file)
    };

    let file = match file {
        Err(UnsentReason::Missing | UnsentReason::Outside)
            if !is_meant_as_path(written, folder, listing) =>
        {
            return None;
        }
        // A file of secrets is seldom tracked, but tracking it would not get it sent.
        Err(UnsentReason::Missing) if admit::is_secret(written) => {
            Err(UnsentReason::Policy(Reason::SecretName))
        }
        file => file,
    };
    Some(Import { named, file })
}

/// Returns whether a mention that leads to no file was still meant as a path, so that it deserves a
/// note.
fn is_meant_as_path(written: &str, folder: &str, listing: &PathIndex) -> bool {
    let starts_as_path = SURE_STARTS.split(' ').any(|start| written.starts_with(start));
    let is_document = DOCUMENT_ENDINGS.split(' ').any(|ending| written.ends_with(ending));
    let is_secret = written.contains('.') && admit::is_secret(written);
    let is_in_known_folder = written.split_once('/').is_some_and(|(first, rest)| {
        !first.is_empty() && rest.contains('.') && listing.is_folder(&joined(folder, first))
    });
    starts_as_path || is_document || is_secret || is_in_known_folder
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_word_of_prose_that_starts_with_an_at_sign_is_a_mention() {
        for (text, expected) in [
            ("@a.md\nSee @docs/b_c_d.md too", &["a.md", "docs/b_c_d.md"][..]),
            ("# On @a.md\n- **@b.md**\n> @c.md", &["a.md", "b.md", "c.md"]),
            ("@our\\ style.md", &["our style.md"]),
            ("Write to team@a.md", &[]),
            ("`@a.md` and ``x ` @b.md``", &[]),
            ("```\n@a.md\n```\n~~~\n@b.md\n~~~\n@c.md", &["c.md"]),
            ("Like so:\n\n    @a.md", &[]),
            ("<!-- @a.md -->", &[]),
            ("---\nowner: @a.md\n---\n@b.md", &["b.md"]),
        ] {
            assert_eq!(mentions(text), expected, "{text:?}");
        }
    }
}
