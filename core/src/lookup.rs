//! The protocol of lookups, by which a model reads or searches the project before it answers.
//!
//! The model writes its requests as JSON in an ordinary answer, so no provider needs tool calls.
//! This module parses those requests and words the results. It must not know how files are read or
//! which may be sent: the host answers each lookup into the log.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chat::Role;
use crate::limits::{KB, size};
use crate::parse::finding::field;
use crate::parse::review::items_of;
use crate::text::{fill, json, quote, shorten};
use crate::{Admitted, Reply};

/// How many lookups one round may hold.
pub const LOOKUPS_PER_ROUND: usize = 8;
const LONGEST_ARGUMENT: usize = 1000;
const FORMAT_HINT: &str =
    r#"Write {"read": PATH}, {"search": TEXT} or {"list": FOLDER}, in a list under "look"."#;
const ABOUT_DRAFT: &str = "What you listed beside your lookups is kept. Give it again in your answer, \
    under the same title or label.";

/// How much a model may look up on its way to one answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// The most rounds of lookups.
    pub rounds: usize,
    /// The most bytes in the results of all rounds together.
    pub bytes: usize,
}

impl Allowance {
    /// The allowance for an answer to a question, and for a turn in a debate.
    pub const QUESTION: Self = Self { rounds: 3, bytes: 400 * KB };

    /// Returns whether no further lookup is allowed.
    pub fn is_spent(self) -> bool {
        self.rounds == 0 || self.bytes == 0
    }
}

/// How many rounds of lookups a model has made when it gets a prompt, and what it has left.
#[derive(Clone, Copy, Debug)]
pub struct LookupsLeft {
    pub rounds_made: usize,
    pub left: Allowance,
}

/// The files that lookups may reach, and the revision in which they are read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LookupScope {
    pub folder: PathBuf,
    pub revision: Revision,
    /// The files that the change adds, and that git does not track yet.
    pub untracked: Vec<String>,
    /// Patterns of the paths that are excluded.
    pub exclude: Vec<String>,
    /// The files of the change that must not be sent, whatever they are called now.
    pub withheld: Vec<String>,
    /// The files of the change that are under review. A search covers them even if they are marked
    /// as generated.
    pub reviewed: Vec<String>,
    /// The revision whose attributes say which files are generated. None for `revision`'s own.
    pub base: Option<String>,
}

/// Which version of the project's files lookups read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Revision {
    #[default]
    Working,
    Staged,
    Commit(String),
}

/// One request to read from the project, made by a model or by our own code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lookup {
    /// Reads a file, or only its lines `from` to `to`, which count from 1.
    Read { path: String, from: Option<u32>, to: Option<u32> },
    /// Searches the files for a literal text.
    Search(String),
    /// Searches the files for a regular expression.
    Pattern(String),
    /// Lists a folder.
    List(String),
    /// Finds the lines of `path` that hold `code`, ignoring whitespace. Only our own code asks
    /// this, to check a model's quote.
    Find { path: String, code: String },
    /// Reads a whole file. Only our own code asks this, to place findings and their fixes.
    Whole { path: String },
}

/// The host's answer to a [`Lookup`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LookupAnswer {
    /// The text that the model is shown, or that our own code reads if it made the lookup.
    pub text: Admitted,
    /// The files that `text` shows a part of, or that `lines` are in.
    pub files: Vec<String>,
    /// The numbered lines that [`Lookup::Find`] found, with whole-line matches first.
    pub lines: Vec<(u32, String)>,
}

/// A lookup that a model asked for, or a message that tells the model what is wrong with it.
pub type ParsedLookup = Result<Lookup, String>;

/// One round of lookups, as a model asked for it.
#[derive(Debug, PartialEq)]
pub struct LookupRound {
    pub asked: Vec<ParsedLookup>,
    /// Whether the model also listed findings or rulings. They count, but are not yet its answer.
    pub has_draft: bool,
}

impl LookupAnswer {
    /// Creates an answer that is only a message, such as an error, and shows no file.
    pub fn message(text: Admitted) -> Self {
        Self { text, ..Self::default() }
    }
}

/// Removes all whitespace from `code`, to compare it with a quote. Models change the spaces as they
/// copy.
pub fn without_whitespace(code: &str) -> String {
    code.split_whitespace().collect()
}

/// Returns the part of the system text that explains lookups to a model that has `rounds` of them.
pub fn instructions(rounds: usize) -> String {
    let values = [("looks", &*LOOKUPS_PER_ROUND.to_string()), ("rounds", &*rounds.to_string())];
    fill(include_str!("lookup.md").trim_end(), &values)
}

/// Parses the lookups that a model's `answer` asks for. Returns `None` if it asks for none, and so
/// is a final answer. A request in broken JSON gives one error, so that the model can try again.
pub fn parse_round(answer: &str) -> Option<LookupRound> {
    if !answer.contains("look") {
        return None;
    }
    let objects = Vec::from_iter(json::find(answer));
    let has_draft = objects.iter().any(|object| {
        non_empty_field(object, "findings").is_some()
            || non_empty_field(object, "rulings").is_some()
    });

    // Amid prose, a lookup that is not at the end may be only a quote.
    let ends_answer =
        |found: &&json::FoundJson| answer[found.place.end..].chars().all(is_space_or_fence);
    let mut meant = objects.iter().rev().filter(|found| has_draft || ends_answer(found));
    let asked = match meant.find_map(|found| non_empty_field(found, "look")) {
        Some(looks) => parse_lookups(items_of(looks)),
        None if !has_draft && is_broken_lookup(answer) => {
            vec![Err(format!("That is not valid JSON. {FORMAT_HINT}"))]
        }
        None => return None,
    };
    Some(LookupRound { asked, has_draft })
}

/// Yields the model's messages on the way to `reply` that listed findings or rulings beside a
/// lookup, oldest first.
pub fn drafts(reply: &Reply) -> impl Iterator<Item = &str> {
    let from_model = reply.lookup_messages.iter().filter(|message| message.role == Role::Assistant);
    let texts = from_model.map(|message| &*message.text);
    texts.filter(|text| parse_round(text).is_some_and(|round| round.has_draft))
}

fn is_space_or_fence(c: char) -> bool {
    c.is_whitespace() || matches!(c, '`' | '~')
}

/// Returns the field `key` of a JSON object, or `None` if it is missing or an empty list.
fn non_empty_field<'a>(found: &'a json::FoundJson, key: &str) -> Option<&'a Value> {
    field(found.value.as_object()?, &[key]).filter(|list| !items_of(list).is_empty())
}

/// Returns whether `answer`, in which no valid request was found, begins like a lookup. An answer
/// that may hold a finding is left to the parser of answers instead.
fn is_broken_lookup(answer: &str) -> bool {
    let opening = without_whitespace(&answer[..answer.floor_char_boundary(40)]);
    let opening = opening.trim_start_matches(is_space_or_fence).trim_start_matches("json");
    opening.starts_with(r#"{"look":[{"#) && !answer.contains("\"severity\"")
}

/// Parses the items of a `look` list. Items past the limit for one round are replaced by one error.
fn parse_lookups(items: &[Value]) -> Vec<ParsedLookup> {
    let mut asked = Vec::from_iter(items.iter().take(LOOKUPS_PER_ROUND).map(parse_lookup));
    if items.len() > LOOKUPS_PER_ROUND {
        asked.push(Err(format!("Only the first {LOOKUPS_PER_ROUND} lookups were made.")));
    }
    asked
}

/// Parses one item of a `look` list, such as `{"read": "a.py", "from": 10}`. An item with several
/// requests counts as the first of `read`, `search` and `list` that it has.
fn parse_lookup(item: &Value) -> ParsedLookup {
    let object = item.as_object().ok_or(FORMAT_HINT)?;
    let text = |key| field(object, &[key]).and_then(Value::as_str);
    let mut arguments = ["read", "search", "list"].into_iter().filter_map(text);
    if arguments.any(|argument| argument.len() > LONGEST_ARGUMENT) {
        return Err(format!("A path or a search has at most {LONGEST_ARGUMENT} bytes."));
    }

    let non_blank = |key| text(key).filter(|text| !text.trim().is_empty()).map(String::from);
    let line_number = |key| {
        let value = field(object, &[key])?;
        let number = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())?;
        Some(u32::try_from(number).unwrap_or(u32::MAX)).filter(|number| *number > 0)
    };
    if let Some(path) = non_blank("read") {
        Ok(Lookup::Read { path, from: line_number("from"), to: line_number("to") })
    } else if let Some(search) = non_blank("search") {
        let is_regex =
            field(object, &["regex"]).is_some_and(|flag| *flag == true || *flag == "true");
        Ok(if is_regex { Lookup::Pattern(search) } else { Lookup::Search(search) })
    } else if let Some(folder) = text("list") {
        Ok(Lookup::List(folder.into()))
    } else {
        Err(FORMAT_HINT.into())
    }
}

/// Builds the message that gives a model the results of one round of lookups, and tells it whether
/// it may look again. `answers` pairs each lookup with its result.
///
/// The round and the results' bytes are subtracted from `left`, which must not be spent yet. A
/// result is cut where it would exceed the bytes that are left.
pub fn results(answers: &[(&ParsedLookup, &str)], has_draft: bool, left: &mut Allowance) -> String {
    let mut message = String::new();
    for (asked, text) in answers {
        let title = match asked {
            Ok(Lookup::Read { path, .. } | Lookup::Find { path, .. } | Lookup::Whole { path }) => {
                format!("read {path}")
            }
            Ok(Lookup::Search(text) | Lookup::Pattern(text)) => {
                format!("search {}", shorten(text, 200))
            }
            Ok(Lookup::List(folder)) => format!("list {folder}"),
            Err(_) => "not understood".into(),
        };
        let kept = &text[..text.floor_char_boundary(left.bytes)];
        let cut = if kept.len() < text.len() { "\n(Cut here: you may read no more.)" } else { "" };
        left.bytes = left.bytes.saturating_sub(text.len());
        message += &quote::material("lookup", &format!("{title}\n\n{kept}{cut}"));
        message += "\n\n";
    }
    if has_draft {
        message += ABOUT_DRAFT;
        message += "\n\n";
    }

    left.rounds -= 1;
    if left.is_spent() {
        return message + "That was your last lookup. Give your answer now.";
    }
    let Allowance { rounds, bytes } = left;
    format!(
        "{message}Give your answer, or look again. Rounds left: {rounds}, with {} of results.",
        size(*bytes)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_is_for_a_pattern_only_if_it_says_so() {
        for (regex, expected) in [
            ("true", Lookup::Pattern("a+".into())),
            ("false", Lookup::Search("a+".into())),
            ("null", Lookup::Search("a+".into())),
        ] {
            let asked =
                parse_round(&format!(r#"{{"look": [{{"search": "a+", "regex": {regex}}}]}}"#));
            assert_eq!(asked.unwrap().asked, [Ok(expected)]);
        }
    }

    #[test]
    fn a_lookup_is_made_whatever_is_listed_beside_it() {
        let look = r#""look": [{"read": "a.py"}]"#;
        for (answer, has_draft) in [
            (r#"{"look": [], "findings": [{"title": "Leak"}]}"#.to_owned(), None),
            (
                format!(r#"{{{look}, "reviewed": true, "findings": [], "rulings": []}}"#),
                Some(false),
            ),
            (format!(r#"{{{look}, "findings": [{{"title": "Leak"}}]}}"#), Some(true)),
            (format!(r#"{{"rulings": [{{"finding": "F1"}}], {look}}} I will check."#), Some(true)),
            (format!(r#"{{{look}}} {{"rulings": [{{"finding": "F1"}}]}}"#), Some(true)),
            (format!("To look, one writes {{{look}}}, but I need not."), None),
        ] {
            assert_eq!(parse_round(&answer).map(|round| round.has_draft), has_draft, "{answer}");
        }
    }

    #[test]
    fn results_are_cut_at_the_allowance_and_the_model_is_told() {
        let asked = Ok(Lookup::List(".".into()));
        let mut left = Allowance { rounds: 3, bytes: 10 };
        assert!(
            results(&[(&asked, "123456")], false, &mut left)
                .ends_with("2, with 4 bytes of results.")
        );
        let message = results(&[(&asked, "abcdef")], false, &mut left);
        assert!(
            message.contains("abcd\n(Cut here") && message.ends_with("Give your answer now."),
            "{message}"
        );
        assert!(left.is_spent());
    }
}
