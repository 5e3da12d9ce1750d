//! The judging flow: an audition's judge is shown a fix, and says which findings describe the fault
//! that it fixed.
//!
//! The flow must not know whose findings they are, so that the judge can't favour a model.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::review::SeatAnswer;
use crate::audition::SoloFinding;
use crate::change::Change;
use crate::chat::Prompt;
use crate::parse::Parsed;
use crate::parse::finding::{as_text, field};
use crate::text::{json, quote};
use crate::{Admitted, Due, Flow, IsStopped, Log, Reply, Seat};

const UNREADABLE: &str = "it holds no JSON object whose `caught` lists only the findings' labels";

/// What a judging run is to do. The run has one seat, the judge's.
#[derive(Debug, Serialize, Deserialize)]
pub struct Spec {
    /// The commit message of the fix.
    pub message: Admitted,
    pub fix: Change,
    pub findings: Vec<SoloFinding>,
}

/// The state of a judging run.
#[derive(Clone, Debug)]
pub struct Judging {
    spec: Arc<Spec>,
    seats: Vec<Seat>,
    /// The judge's reply, and the indexes of the findings that it named.
    answer: Option<(Reply, Vec<usize>)>,
}

impl Spec {
    pub(super) fn texts(&self) -> Vec<&str> {
        self.fix.texts().chain([&*self.message]).collect()
    }

    /// Builds the judge's prompt, which shows the fix and the findings, labelled `F1`, `F2` and so
    /// on.
    fn prompt(&self) -> Prompt {
        let line = |(finding, number): (&SoloFinding, usize)| {
            let mut entry = finding.for_judge();
            if let Some(fields) = entry.as_object_mut() {
                fields.shift_insert(0, "finding".into(), format!("F{number}").into());
            }
            entry.to_string()
        };
        let findings = Vec::from_iter(self.findings.iter().zip(1..).map(line));

        let diff = String::from_iter(self.fix.sent_files().map(|file| &*file.diff));
        let blocks = [
            quote::material("fix-message", &self.message),
            quote::material("fix", diff.trim_end_matches('\n')),
            quote::material("findings", &findings.join("\n")),
            "Give the labels as the JSON object described.".into(),
        ];

        let schema = json!({
            "type": "object",
            "properties": {"caught": {"type": "array", "items": {"type": "string"}}},
            "required": ["caught"],
            "additionalProperties": false,
        });
        let prompt = Prompt::new(include_str!("prompt.txt").trim_end(), blocks.join("\n\n"));
        Prompt { answer_schema: Some(schema.to_string().into()), ..prompt }
    }
}

impl Flow for Judging {
    fn advance(&mut self, log: &Log, _: IsStopped) -> Result<(), Due> {
        let mut step = log.step("judge", "Judging the findings");
        let findings = self.spec.findings.len();
        let answer = self.seats.first().and_then(|judge| {
            let prompt = || self.spec.prompt();
            SeatAnswer::ask(&mut step, judge, prompt, |_, first, second| {
                Some(parse_answer(second.unwrap_or(first), findings, second.is_none()))
            })
        });
        step.finish()?;
        self.answer = answer.map(|(judge, caught)| (judge.reply, caught));
        Ok(())
    }

    fn replies(&self) -> Vec<&Reply> {
        self.answer.iter().map(|(reply, _)| reply).collect()
    }
}

impl Judging {
    pub(super) fn new(spec: Arc<Spec>, seats: &[Seat]) -> Self {
        Self { spec, seats: seats.to_vec(), answer: None }
    }

    /// Returns each finding's [key](crate::audition::SoloFinding::key), with whether the judge says
    /// that it describes the fault. The error says why the judge gave no answer that counts.
    pub fn labels(&self) -> Result<Vec<(String, bool)>, String> {
        let (reply, caught) = self.answer.as_ref().ok_or("It was not asked.")?;
        if !reply.counts() {
            return Err(reply.why_not_counted());
        }
        let findings = self.spec.findings.iter().enumerate();
        Ok(findings.map(|(index, finding)| (finding.key(), caught.contains(&index))).collect())
    }
}

/// Parses the judge's `answer` on this many `findings`. An unreadable answer is marked as flawed,
/// and gets a follow-up question if `may_ask_again`.
fn parse_answer(answer: &str, findings: usize, may_ask_again: bool) -> Parsed<Vec<usize>> {
    if let Some(content) = caught(answer, findings) {
        return Parsed { content, ..Parsed::default() };
    }
    let question = format!("That answer can't be read: {UNREADABLE}. Give only that object.");
    Parsed {
        content: Vec::new(),
        flaw: Some(UNREADABLE),
        follow_up: may_ask_again.then_some(question),
    }
}

/// Returns the indexes of the findings in the last `caught` list of `answer`, or `None` if there is
/// no such list or its object repeats a key.
///
/// A label that names none of the `findings` also gives `None`, since passing over it could turn a
/// catch into a miss.
fn caught(answer: &str, findings: usize) -> Option<Vec<usize>> {
    let lists = json::find(answer).filter_map(|found| {
        let list = field(found.value.as_object()?, &["caught"])?.clone();
        Some((list, found.repeats_key))
    });
    let (Value::Array(labels), false) = lists.last()? else { return None };
    let index = |label: &Value| {
        let number: usize = as_text(label).trim().trim_start_matches(['F', 'f']).parse().ok()?;
        number.checked_sub(1).filter(|index| *index < findings)
    };
    labels.iter().map(index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_judge_must_list_labels_that_exist() {
        for (answer, expected) in [
            (r#"{"caught": ["F1", "F3"]}"#, Some(vec![0, 2])),
            (r#"{"caught": []}"#, Some(vec![])),
            ("F2 fits.\n```json\n{\"Caught\": [\"f2\",],}\n```", Some(vec![1])),
            (r#"{"caught": [2]}"#, Some(vec![1])),
            (r#"Not {"caught": ["F1"]} but {"caught": ["F2"]}"#, Some(vec![1])),
            (r#"{"caught": ["F4"]}"#, None),
            (r#"{"caught": ["F0"]}"#, None),
            (r#"{"caught": ["the first"]}"#, None),
            (r#"{"caught": true}"#, None),
            (r#"{"caught": ["F1"], "caught": []}"#, None),
            (r#"{"findings": []}"#, None),
            ("F1 caught it.", None),
        ] {
            assert_eq!(caught(answer, 3), expected, "{answer}");
        }
    }
}
