//! Parses one model's critique of another model's findings, for the `critique` flow.

use serde::Serialize;
use serde_json::Value;

use super::Parsed;
use super::finding::{Finding, as_text, field};
use super::review::{items_of, strings};
use crate::text::{self, json};

const UNREADABLE: &str = "it holds no JSON object with `agreed`, `disputed` and `additions`";

/// A critic's response to another model's findings.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Critique {
    /// The titles of the findings that the critic agrees with.
    pub agreed: Vec<String>,
    disputed: Vec<Dispute>,
    /// Findings that the critic says the other model missed.
    #[serde(serialize_with = "serialize_briefly")]
    pub additions: Vec<Finding>,
}

/// A finding that the critic disagrees with, and why.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
struct Dispute {
    title: String,
    reason: String,
}

/// Serializes each finding as only its title, description and severity.
fn serialize_briefly<S: serde::Serializer>(
    findings: &[Finding],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(findings.iter().map(Finding::brief))
}

impl Critique {
    /// Parses a critique. `second` is the answer to the follow-up, and replaces `first`, since a
    /// follow-up is asked only when nothing of `first` could be read. An unreadable answer gives an
    /// empty critique with a flaw, and the follow-up question if that has not been asked yet.
    pub fn read(first: &str, second: Option<&str>) -> Parsed<Self> {
        if let Some(content) = Self::read_one(second.unwrap_or(first)) {
            return Parsed { content, ..Parsed::default() };
        }
        let question = text::fill(include_str!("critique_retry.txt"), &[("flaw", UNREADABLE)]);
        let follow_up = second.is_none().then_some(question);
        Parsed { content: Self::default(), flaw: Some(UNREADABLE), follow_up }
    }

    /// Parses the last JSON object in `answer` that has any of a critique's three keys. Returns
    /// None if there is no such object.
    fn read_one(answer: &str) -> Option<Self> {
        let objects = json::find(answer).filter_map(|found| match found.value {
            Value::Object(object) => Some(object),
            _ => None,
        });
        let names = ["agreed", "disputed", "additions"];
        let object = &objects.filter(|object| field(object, &names).is_some()).last()?;

        let items = |name| field(object, &[name]).map(items_of).unwrap_or_default().iter();
        let dispute = |item: &Value| {
            Some(Dispute {
                title: Finding::read(item)?.title,
                reason: item.get("reason").map(as_text).unwrap_or_default(),
            })
        };
        Some(Self {
            agreed: strings(object, "agreed"),
            disputed: items("disputed").filter_map(dispute).collect(),
            additions: items("additions").filter_map(Finding::read).collect(),
        })
    }

    /// Adds the same critic's critique of another model, leaving out entries that are already here.
    pub fn extend(&mut self, other: &Self) {
        add_new(&mut self.agreed, &other.agreed);
        add_new(&mut self.disputed, &other.disputed);
        add_new(&mut self.additions, &other.additions);
    }
}

/// Appends `more` to `list`, and keeps only the first of any equal items.
fn add_new<T: Clone + Eq + std::hash::Hash>(list: &mut Vec<T>, more: &[T]) {
    let distinct: indexmap::IndexSet<_> = list.drain(..).chain(more.iter().cloned()).collect();
    list.extend(distinct);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_object_that_has_a_critiques_key_is_read() {
        let answer = r#"Draft: {"agreed": ["Old"]} Final: {"Agreed": ["Leak"]} See {"line": 3}."#;
        assert_eq!(Critique::read(answer, None).content.agreed, ["Leak"]);
    }

    #[test]
    fn an_unreadable_critique_is_asked_about_once() {
        for (second, has_flaw, asks_again) in [
            (None, true, true),
            (Some("I said so."), true, false),
            (Some(r#"{"agreed": []}"#), false, false),
        ] {
            let parsed = Critique::read("I agree.", second);
            assert_eq!(parsed.flaw.is_some(), has_flaw, "{second:?}");
            assert_eq!(parsed.follow_up.is_some(), asks_again, "{second:?}");
        }
    }
}
