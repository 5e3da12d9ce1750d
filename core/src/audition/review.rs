//! What an audition keeps of one model's review of one commit.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cost::Cost;
use crate::flow::review::{Gate, RemarkStanding, ReviewResult};
use crate::read::finding::Severity;
use crate::text::{long_digest, shorten};

const LONGEST_TEXT: usize = 2000;

/// Users have these on disk, so this is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SoloReview {
    pub findings: Vec<Finding>,
    pub cost: Cost,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Finding {
    pub title: String,
    pub severity: Severity,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The code that it is about, as the reviewer quoted it.
    pub evidence: String,
    pub description: String,
    /// It is serious enough to keep the change from being approved.
    pub blocks: bool,
    /// The judge's label. None for a control, and until the judge has answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matches_fix: Option<bool>,
}

impl SoloReview {
    /// The error says why the review does not count. `mask` hides secrets in the model's words.
    pub fn of(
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
        // The secret check is code, and says nothing of the model.
        let own = result.findings.iter().filter(|finding| !finding.is_secret());
        let listed = own.map(|finding| Finding {
            title: text(&finding.title),
            severity: finding.severity,
            file: finding.file.as_deref().map(text),
            line: finding.line,
            evidence: text(&finding.evidence),
            description: text(&finding.description),
            blocks: finding.stands() && gate.stops(finding.severity),
            matches_fix: None,
        });
        let open = result.remarks.iter().filter(|it| it.standing == RemarkStanding::Open);
        let remarks = open.map(|remark| Finding {
            title: "A remark outside the list of findings".into(),
            severity: Severity::Ungraded,
            description: text(&remark.text),
            blocks: true,
            ..Finding::default()
        });
        Ok(Self { findings: listed.chain(remarks).collect(), cost })
    }
}

impl Finding {
    pub fn is_match(&self) -> bool {
        self.matches_fix == Some(true)
    }

    /// What the judge is shown. The grade is left out, since it must not sway the label.
    pub fn for_judge(&self) -> Value {
        let Self { title, file, line, evidence, description, .. } = self;
        json!({
            "title": title, "file": file, "line": line, "evidence": evidence,
            "description": description,
        })
    }

    /// The same for two findings that look the same to the judge, so that they get one label.
    pub fn key(&self) -> String {
        long_digest(&[&self.for_judge().to_string()])
    }
}
