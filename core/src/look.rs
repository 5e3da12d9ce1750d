//! Lookups: a model asks in text to read or search the project, and the host answers.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Admitted;
use crate::limits::{KB, size};
use crate::read::finding::field;
use crate::text::{fill, json, quote, shorten};

/// How many lookups one round may hold.
pub const LOOKS: usize = 8;
const LONGEST_ARGUMENT: usize = 1000;
const FORM: &str =
    r#"Write {"read": PATH}, {"search": TEXT} or {"list": FOLDER}, in a list under "look"."#;

/// What a model may look up on its way to one answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    pub rounds: usize,
    /// The results of all rounds together.
    pub bytes: usize,
}

impl Allowance {
    /// For an answer to a question, and for a turn in a debate.
    pub const QUESTION: Self = Self { rounds: 3, bytes: 400 * KB };

    pub fn is_spent(self) -> bool {
        self.rounds == 0 || self.bytes == 0
    }
}

/// Where a model stands with its lookups when it gets a prompt.
#[derive(Clone, Copy, Debug)]
pub struct LookupsLeft {
    pub rounds_made: usize,
    pub left: Allowance,
}

/// The files that lookups reach.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    pub folder: PathBuf,
    pub revision: Revision,
    /// The files that the change adds, and that git does not track yet.
    pub untracked: Vec<String>,
    pub exclude: Vec<String>,
    /// The files of the change that must not be sent, whatever they are called now.
    pub withheld: Vec<String>,
    /// The files of the change that are read. No mark keeps them out of a search.
    pub reviewed: Vec<String>,
    /// The revision whose attributes say which files are generated. None for `revision`'s own.
    pub base: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Revision {
    #[default]
    Working,
    Staged,
    Commit(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Look {
    Read {
        path: String,
        from: Option<u32>,
        to: Option<u32>,
    },
    Search(String),
    /// A search for a regular expression.
    Pattern(String),
    List(String),
    /// Code checks a quote: the lines of `path` that hold `code` once their spaces are taken out.
    Find {
        path: String,
        code: String,
    },
    /// Code reads a whole file, to place findings and their fixes in it.
    Whole {
        path: String,
    },
}

/// The host's answer to a [`Look`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seen {
    /// For the model, unless code asked.
    pub text: Admitted,
    /// The files that `text` shows a part of, or that `lines` are in.
    pub files: Vec<String>,
    /// What [`Look::Find`] found, with whole-line matches first.
    pub lines: Vec<(u32, String)>,
}

/// A lookup, or what is wrong with it.
pub type Asked = Result<Look, String>;

impl Seen {
    pub fn saying(text: Admitted) -> Self {
        Self { text, ..Self::default() }
    }
}

/// Code as it is compared with a quote. Models change its spaces as they copy it.
pub fn squeezed(code: &str) -> String {
    code.split_whitespace().collect()
}

pub fn instructions(rounds: usize) -> String {
    let values = [("looks", &*LOOKS.to_string()), ("rounds", &*rounds.to_string())];
    fill(include_str!("look.md").trim_end(), &values)
}

/// None if `answer` is an answer. One that lists a finding or a ruling always is, so that none is lost.
pub fn read(answer: &str) -> Option<Vec<Asked>> {
    let is_wrapping = |c: char| c.is_whitespace() || matches!(c, '`' | '~');
    let objects: Vec<_> = answer.contains("look").then(|| json::find(answer).collect())?;
    let is_filled = |value: &Value| value.as_array().map_or(!value.is_null(), |it| !it.is_empty());
    let listed = |found: &json::Found, key| {
        field(found.value.as_object()?, &[key]).filter(|it| is_filled(it)).cloned()
    };
    if objects.iter().any(|it| listed(it, "findings").or_else(|| listed(it, "rulings")).is_some()) {
        return None;
    }
    let last = objects.last().filter(|it| answer[it.place.end..].chars().all(is_wrapping));
    let Some(looks) = last.and_then(|last| listed(last, "look")) else {
        let opening = squeezed(&answer[..answer.floor_char_boundary(40)]);
        let opening = opening.trim_start_matches(is_wrapping).trim_start_matches("json");
        let is_broken = opening.starts_with(r#"{"look":[{"#) && !answer.contains("\"severity\"");
        return is_broken.then(|| vec![Err(format!("That is not valid JSON. {FORM}"))]);
    };
    let items = crate::read::review::items_of(&looks);
    let mut asked: Vec<_> = items.iter().take(LOOKS).map(one).collect();
    asked.extend(
        (items.len() > LOOKS).then(|| Err(format!("Only the first {LOOKS} lookups were made."))),
    );
    Some(asked)
}

fn one(item: &Value) -> Asked {
    let object = item.as_object().ok_or(FORM)?;
    let text = |key| field(object, &[key]).and_then(Value::as_str);
    if ["read", "search", "list"].into_iter().filter_map(text).any(|it| it.len() > LONGEST_ARGUMENT)
    {
        return Err(format!("A path or a search has at most {LONGEST_ARGUMENT} bytes."));
    }
    let given = |key| text(key).filter(|text| !text.trim().is_empty()).map(String::from);
    let number = |key| {
        let value = field(object, &[key])?;
        let number = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())?;
        Some(u32::try_from(number).unwrap_or(u32::MAX)).filter(|number| *number > 0)
    };
    let read =
        given("read").map(|path| Look::Read { path, from: number("from"), to: number("to") });
    let list = || text("list").map(|folder| Look::List(folder.into()));
    let is_pattern = field(object, &["regex"]).is_some_and(|it| *it == true || *it == "true");
    let search = || given("search").map(if is_pattern { Look::Pattern } else { Look::Search });
    read.or_else(search).or_else(list).ok_or(FORM.into())
}

/// What the model is told after a round of lookups. The round is taken out of `left`, and so are
/// the results, which are cut where they would pass it.
pub fn results(answers: &[(&Asked, &str)], left: &mut Allowance) -> String {
    let mut told = String::new();
    for (asked, text) in answers {
        let title = match asked {
            Ok(Look::Read { path, .. } | Look::Find { path, .. } | Look::Whole { path }) => {
                format!("read {path}")
            }
            Ok(Look::Search(text) | Look::Pattern(text)) => {
                format!("search {}", shorten(text, 200))
            }
            Ok(Look::List(folder)) => format!("list {folder}"),
            Err(_) => "not understood".into(),
        };
        let kept = &text[..text.floor_char_boundary(left.bytes)];
        let cut = if kept.len() < text.len() { "\n(Cut here: you may read no more.)" } else { "" };
        left.bytes = left.bytes.saturating_sub(text.len());
        told += &quote::material("lookup", &format!("{title}\n\n{kept}{cut}"));
        told += "\n\n";
    }
    left.rounds -= 1;
    if left.is_spent() {
        return told + "That was your last lookup. Give your answer now.";
    }
    let Allowance { rounds, bytes } = left;
    format!(
        "{told}Give your answer, or look again. Rounds left: {rounds}, with {} of results.",
        size(*bytes)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_is_for_a_pattern_only_if_it_says_so() {
        for (regex, expected) in [
            ("true", Look::Pattern("a+".into())),
            ("false", Look::Search("a+".into())),
            ("null", Look::Search("a+".into())),
        ] {
            let asked = read(&format!(r#"{{"look": [{{"search": "a+", "regex": {regex}}}]}}"#));
            assert_eq!(asked, Some(vec![Ok(expected)]));
        }
    }

    #[test]
    fn results_are_cut_at_the_allowance_and_the_model_is_told() {
        let asked = Ok(Look::List(".".into()));
        let mut left = Allowance { rounds: 3, bytes: 10 };
        assert!(results(&[(&asked, "123456")], &mut left).ends_with("2, with 4 bytes of results."));
        let told = results(&[(&asked, "abcdef")], &mut left);
        assert!(
            told.contains("abcd\n(Cut here") && told.ends_with("Give your answer now."),
            "{told}"
        );
        assert!(left.is_spent());
    }
}
