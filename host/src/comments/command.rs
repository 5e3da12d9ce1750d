//! Parses a person's comment on a pull request into a command, or into a reply to a finding.

use brainstorm_core::flow::review::identity;
use brainstorm_project::admit;

/// What a comment asks us to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommentCommand {
    /// `brainstorm review`
    Review,
    /// `brainstorm dismiss [ID...] [--critical] REASON`. The ids or the reason may be missing.
    Dismiss { ids: Vec<String>, reason: String, critical: bool },
    /// `brainstorm dismiss --undo [ID...]`
    Undo { ids: Vec<String> },
    /// Any other comment in a finding's thread, or `brainstorm reply ID TEXT` anywhere.
    Reply { finding: String, message: String },
}

impl CommentCommand {
    /// Parses a comment. `thread` is the id of the finding in whose thread the comment is, if any.
    /// Returns None for a comment that asks nothing of us.
    pub fn parse(body: &str, thread: Option<&str>) -> Option<Self> {
        let reply = |finding: &str, message: &str| Self::Reply {
            finding: finding.to_owned(),
            message: message.trim().to_owned(),
        };
        let (verb, rest) = split_command(body).unwrap_or_default();
        let (first, after_first) = next_word(rest);
        match (&*verb, thread) {
            ("dismiss", _) => Some(parse_dismissal(rest, thread)),
            // "brainstorm review is wrong here" is an objection.
            ("review", Some(_)) if rest.contains(char::is_alphabetic) && !is_only_please(rest) => {
                thread.map(|finding| reply(finding, body))
            }
            ("review", _) => Some(Self::Review),
            // Outside a thread, the first word can only be meant as an id, or as the start of one.
            ("reply", _)
                if is_id(first) || thread.is_none_or(|id| names_another_finding(first, id)) =>
            {
                Some(reply(bare_id(first), after_first))
            }
            _ => thread.filter(|_| !body.trim().is_empty()).map(|finding| reply(finding, body)),
        }
    }
}

/// Returns true if `word` is `id` or enough of its start, apart from case and punctuation.
pub fn is_start_of_id(word: &str, id: &str) -> bool {
    let prefix = bare_id(word).to_lowercase();
    prefix.len() >= identity::SHORTEST_ID_PREFIX && id.starts_with(&prefix)
}

/// Returns true if `word` seems to be the start of another id than that of the `thread`'s finding.
fn names_another_finding(word: &str, thread: &str) -> bool {
    identity::looks_like_short_id(bare_id(word)) && !is_start_of_id(word, thread)
}

/// Returns true if `text` is only the word "please", with any punctuation.
fn is_only_please(text: &str) -> bool {
    text.trim_matches(|c: char| !c.is_alphabetic()).eq_ignore_ascii_case("please")
}

/// Returns true if `word` has the form of an id, apart from the punctuation around it.
fn is_id(word: &str) -> bool {
    identity::kind_of(bare_id(word)).is_some()
}

/// Strips the backticks and the punctuation that people write around an id.
pub(super) fn bare_id(word: &str) -> &str {
    word.trim_matches(['`', ',', ':', '.'])
}

/// Splits a comment that starts with `brainstorm` into the next word, in lower case, and the rest.
/// None if the comment starts otherwise. A quotation at its start, which "Quote reply" adds, is
/// skipped.
fn split_command(body: &str) -> Option<(String, &str)> {
    let is_lead_in = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('>');
    let lead_in: usize = body.split_inclusive('\n').take_while(is_lead_in).map(str::len).sum();
    let mut text = body[lead_in..].trim();
    // People copy a command from our comments, with its backticks.
    if let Some(inside) = text.strip_prefix('`') {
        text = inside.trim_matches('`');
    }

    let (name, rest) = next_word(text.strip_prefix(['/', '@']).unwrap_or(text));
    let (verb, rest) = next_word(rest);
    let bare = |word: &str| word.trim_end_matches([':', ',', '.', '!', '`']).to_lowercase();
    (bare(name) == "brainstorm").then(|| (bare(verb), rest))
}

/// Splits `text` into its first word and the rest.
fn next_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

/// Parses the arguments of `brainstorm dismiss`: ids, flags and a reason. With no id, the command
/// applies to the finding of the `thread`, unless its first word is another finding's short id.
/// Secrets in the reason are masked.
fn parse_dismissal(arguments: &str, thread: Option<&str>) -> CommentCommand {
    // A phone's keyboard turns two hyphens into a dash.
    let is_flag = |word: &str, name: &str| {
        ["--", "—"].iter().any(|dashes| word.strip_prefix(dashes) == Some(name))
    };
    let mut words = Vec::from_iter(arguments.split_whitespace());
    let critical = words.iter().any(|word| is_flag(word, "critical"));
    let undoes = words.iter().any(|word| is_flag(word, "undo"));
    words.retain(|word| !["critical", "undo", "reason"].iter().any(|name| is_flag(word, name)));

    let (named, mut reason) = words.split_at(words.iter().take_while(|word| is_id(word)).count());
    let mut ids = Vec::from_iter(named.iter().map(|id| bare_id(id).to_owned()));
    if ids.is_empty()
        && let Some(finding) = thread
        && !reason.first().is_some_and(|word| names_another_finding(word, finding))
    {
        ids.push(finding.to_owned());
        // The thread's own short id is no part of the reason.
        if reason.first().is_some_and(|word| is_start_of_id(word, finding)) {
            reason = &reason[1..];
        }
    }
    if undoes {
        return CommentCommand::Undo { ids };
    }

    let reason = reason.join(" ");
    let unquoted =
        reason.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(&reason);
    CommentCommand::Dismiss { ids, reason: admit::mask(unquoted), critical }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: &str = "6e40dc975460";
    const OTHER: &str = "1a15d6f09497";

    fn dismiss(ids: &[&str], reason: &str, critical: bool) -> Option<CommentCommand> {
        let ids = ids.iter().map(ToString::to_string).collect();
        Some(CommentCommand::Dismiss { ids, reason: reason.into(), critical })
    }

    fn reply(finding: &str, message: &str) -> Option<CommentCommand> {
        Some(CommentCommand::Reply { finding: finding.into(), message: message.into() })
    }

    #[test]
    fn a_comment_in_a_thread_is_a_command_or_else_a_reply() {
        let plain = dismiss(&[OWN], "It is fine.", false);
        for (body, expected) in [
            ("brainstorm dismiss It is fine.", plain.clone()),
            ("/brainstorm dismiss It is fine.", plain.clone()),
            ("@Brainstorm, Dismiss: It is\r\nfine.\r\n", plain.clone()),
            ("`brainstorm dismiss It is fine.`", plain.clone()),
            ("> Division by zero\n\nbrainstorm dismiss --reason \"It is fine.\"", plain),
            ("brainstorm dismiss", dismiss(&[OWN], "", false)),
            ("brainstorm dismiss —critical Known", dismiss(&[OWN], "Known", true)),
            ("brainstorm dismiss `1a15d6f09497` Known", dismiss(&[OTHER], "Known", false)),
            ("brainstorm dismiss --undo", Some(CommentCommand::Undo { ids: vec![OWN.into()] })),
            ("brainstorm dismiss 6e40dc97 Known", dismiss(&[OWN], "Known", false)),
            ("brainstorm dismiss 6e40dc97", dismiss(&[OWN], "", false)),
            ("brainstorm dismiss 5000 is right", dismiss(&[OWN], "5000 is right", false)),
            ("brainstorm dismiss u128 is enough", dismiss(&[OWN], "u128 is enough", false)),
            ("brainstorm dismiss dead code", dismiss(&[OWN], "dead code", false)),
            ("brainstorm dismiss 1a15 Known", dismiss(&[], "1a15 Known", false)),
            ("brainstorm dismiss `s2916778` Known", dismiss(&[], "`s2916778` Known", false)),
            ("brainstorm dismiss 29167781 Known", dismiss(&[], "29167781 Known", false)),
            (
                "brainstorm dismiss --undo 6e40dc97",
                Some(CommentCommand::Undo { ids: vec![OWN.into()] }),
            ),
            ("brainstorm dismiss --undo 1a15d6f0", Some(CommentCommand::Undo { ids: Vec::new() })),
            ("brainstorm reply 1a15d6f0 Why?", reply("1a15d6f0", "Why?")),
            ("/brainstorm review", Some(CommentCommand::Review)),
            ("@brainstorm review, please!", Some(CommentCommand::Review)),
        ] {
            assert_eq!(CommentCommand::parse(body, Some(OWN)), expected, "{body}");
        }
        for body in [
            "Why?",
            "Should we run brainstorm dismiss here?",
            "brainstorm dismissed this before",
            "brainstorm review is wrong here",
            "> brainstorm dismiss REASON\n\nNo.",
        ] {
            assert_eq!(CommentCommand::parse(body, Some(OWN)), reply(OWN, body));
        }
    }

    #[test]
    fn a_comment_elsewhere_is_a_command_or_nothing() {
        for (body, expected) in [
            ("Looks good", None),
            ("brainstorm is slow today", None),
            ("brainstorm review this again", Some(CommentCommand::Review)),
            ("brainstorm dismiss Fine", dismiss(&[], "Fine", false)),
            (
                "brainstorm dismiss 6e40dc975460, 1a15d6f09497 Fine",
                dismiss(&[OWN, OTHER], "Fine", false),
            ),
            ("brainstorm reply 1a15d6f09497: It is\nchecked.", reply(OTHER, "It is\nchecked.")),
            ("brainstorm reply 1a15d6f0 Why?", reply("1a15d6f0", "Why?")),
        ] {
            assert_eq!(CommentCommand::parse(body, None), expected, "{body}");
        }
    }
}
