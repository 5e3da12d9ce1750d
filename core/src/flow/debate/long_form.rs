//! Parses the long form of a synthesis, and checks its claims of consensus.
//!
//! The synthesizer cites the participants who support each point. Code then counts the distinct
//! models among them, so that no consensus rests on the synthesizer's word.

use serde::Serialize;
use serde_json::Value;

use super::{Debate, Synthesis};
use crate::parse::review::items_of;
use crate::tally::{Status, distinct_models};
use crate::text::json;
use crate::{Flow, labels};

/// The fields that the prompt asks for.
const FIELDS: &[&str] = &[
    "recommendation",
    "tradeoffs",
    "disagreement",
    "consensus",
    "unique_insights",
    "contradictions",
    "rejected_claims",
    "confidence",
];

/// The parts that the long form adds to a synthesis.
#[derive(Clone, Debug, Serialize)]
pub struct LongForm {
    /// Each point cites at least two independent models whose answers count.
    pub consensus: Vec<Point>,
    pub unique_insights: Vec<Point>,
    pub contradictions: Vec<Point>,
    pub rejected_claims: Vec<Point>,
    /// Points that the synthesizer called consensus, and that failed the check.
    pub unsupported_consensus: Vec<Point>,
    /// The synthesizer's stated confidence, lowered to what the turnout supports.
    pub confidence: &'static str,
}

/// One claim in a synthesis, and who made it.
#[derive(Clone, Debug, Serialize)]
pub struct Point {
    pub point: String,
    /// The ids of the cited participants that really answered.
    pub participants: Vec<String>,
}

impl LongForm {
    /// Parses the last JSON object in `text` that looks like a long synthesis. Text around that
    /// object, and any unknown fields, become the preamble. Returns `None` if there is no such
    /// object.
    pub(super) fn read(debate: &Debate, text: &str) -> Option<Synthesis> {
        let is_long_form =
            |value: &Value| value["consensus"].is_array() || value["recommendation"].is_string();
        let (place, value) =
            json::located(text).into_iter().rfind(|(_, value)| is_long_form(value))?;

        let points = |key: &str| -> Vec<Point> {
            let points = items_of(&value[key]).iter().map(|item| Point::parse(debate, item));
            points.filter(|point| !point.point.is_empty()).collect()
        };

        let around = [&text[..place.start], &text[place.end..]].into_iter().flat_map(str::lines);
        let mut preamble: Vec<_> =
            around.filter(|line| !line.trim_start().starts_with("```")).map(String::from).collect();
        preamble.extend(other_fields(&value, FIELDS));

        let (consensus, unsupported_consensus): (Vec<_>, _) =
            points("consensus").into_iter().partition(|point| point.distinct_models(debate) >= 2);
        let claimed = value["confidence"].as_str().unwrap_or_default().to_lowercase();
        // High confidence takes a complete debate that follows up no other. Without any consensus,
        // confidence is low.
        let confidence = match claimed.trim() {
            _ if consensus.is_empty() => "low",
            "high" if debate.status() == Status::Complete && debate.earlier.is_none() => "high",
            "high" | "medium" => "medium",
            _ => "low",
        };

        let section = |key: &str| {
            Some(debate.with_names(&as_prose(&value[key]))).filter(|text| !text.is_empty())
        };
        Some(Synthesis {
            preamble: debate.with_names(preamble.join("\n").trim()),
            recommendation: section("recommendation"),
            tradeoffs: section("tradeoffs"),
            disagreement: section("disagreement"),
            long_form: Some(Self {
                consensus,
                unique_insights: points("unique_insights"),
                contradictions: points("contradictions"),
                rejected_claims: points("rejected_claims"),
                unsupported_consensus,
                confidence,
            }),
            ..Synthesis::default()
        })
    }
}

impl Point {
    /// Parses one point, which is an object or plain text. Its cited labels become seats' ids, and
    /// a seat that never answered is left out.
    fn parse(debate: &Debate, item: &Value) -> Self {
        let cited = item["participants"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let cited: Vec<_> = cited.map(labels::normalize).collect();
        let answered =
            |id: &String| debate.turns().any(|reply| reply.id == *id && reply.answer.is_ok());
        let point = if item.is_object() { &item["point"] } else { item };
        let sentences =
            [as_prose(point)].into_iter().chain(other_fields(item, &["point", "participants"]));
        let seats = debate.seats.iter().filter(|seat| cited.contains(&seat.label));
        Self {
            point: debate.with_names(sentences.collect::<Vec<_>>().join(" ").trim()),
            participants: seats.map(|seat| seat.id.clone()).filter(answered).collect(),
        }
    }

    /// Counts the distinct models among the cited participants whose blind answers count.
    fn distinct_models(&self, debate: &Debate) -> usize {
        distinct_models(self.participants.iter().filter_map(|id| debate.vote_of(id)))
    }
}

/// Formats each field of `object` that is not `known` as `(key: value)`, so that what the model
/// added is shown rather than dropped.
fn other_fields(object: &Value, known: &[&str]) -> Vec<String> {
    let others =
        object.as_object().into_iter().flatten().filter(|(key, _)| !known.contains(&key.as_str()));
    others.map(|(key, value)| format!("({key}: {})", as_prose(value))).collect()
}

/// Formats a field as text, whatever type the model gave it. An array becomes a Markdown list.
fn as_prose(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => {
            items.iter().map(|item| format!("- {}", as_prose(item))).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}
