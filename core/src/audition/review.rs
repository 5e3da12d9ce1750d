//! Reduces one model's review of one commit to what an audition stores and scores.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cost::Cost;
use crate::flow::review::{Gate, RemarkStanding, ReviewResult};
use crate::parse::finding::Severity;
use crate::text::{long_digest, shorten};

/// The most bytes that are kept of each text in a finding.
const LONGEST_TEXT: usize = 2000;

/// The findings and the cost of one model's review. Users have these on disk, so this is a stored
/// format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SoloReview {
    pub findings: Vec<SoloFinding>,
    pub cost: Cost,
}

/// A finding or an open remark from a [`SoloReview`], with the judge's label.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SoloFinding {
    pub title: String,
    pub severity: Severity,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The code that the finding is about, as the reviewer quoted it.
    pub evidence: String,
    pub description: String,
    /// Whether the finding is serious enough to keep the change from being approved.
    pub blocks: bool,
    /// Whether the judge says that this describes the fixed fault. `None` for a control, and until
    /// the judge has answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matches_fix: Option<bool>,
}

impl SoloReview {
    /// Extracts the model's findings from the `result` of a review with one seat. An open remark
    /// becomes a blocking finding, since it too prevents approval.
    ///
    /// `mask` hides secrets in the model's words. The error says why the review does not count.
    pub fn from_result(
        result: &ReviewResult,
        gate: &Gate,
        cost: Cost,
        mask: impl Fn(&str) -> String,
    ) -> Result<Self, String> {
        let Some(answer) = result.participants.first() else {
            return Err("No model was asked.".into());
        };
        if !answer.counts() {
            return Err(answer.error.clone().unwrap_or_else(|| answer.notes.join(" ")));
        }

        let text = |text: &str| shorten(&mask(text), LONGEST_TEXT).into_owned();
        // Findings of the secret check come from code, and say nothing about the model.
        let by_model = result.findings.iter().filter(|finding| !finding.is_secret());
        let listed = by_model.map(|finding| SoloFinding {
            title: text(&finding.title),
            severity: finding.severity,
            file: finding.file.as_deref().map(text),
            line: finding.line,
            evidence: text(&finding.evidence),
            description: text(&finding.description),
            blocks: finding.stands() && gate.stops(finding.severity),
            matches_fix: None,
        });

        let open = result.remarks.iter().filter(|remark| remark.standing == RemarkStanding::Open);
        let remarks = open.map(|remark| SoloFinding {
            title: "A remark outside the list of findings".into(),
            severity: Severity::Ungraded,
            description: text(&remark.text),
            blocks: true,
            ..SoloFinding::default()
        });
        Ok(Self { findings: listed.chain(remarks).collect(), cost })
    }
}

impl SoloFinding {
    /// Returns whether the judge has labelled this finding as describing the fixed fault.
    pub fn is_match(&self) -> bool {
        self.matches_fix == Some(true)
    }

    /// Returns the fields that the judge is shown. The severity is left out, since it must not sway
    /// the label.
    pub fn for_judge(&self) -> Value {
        let Self { title, file, line, evidence, description, .. } = self;
        json!({
            "title": title, "file": file, "line": line, "evidence": evidence,
            "description": description,
        })
    }

    /// Returns a hash of what the judge is shown, so that findings which look the same to the judge
    /// share one label.
    pub fn key(&self) -> String {
        long_digest(&[&self.for_judge().to_string()])
    }
}
