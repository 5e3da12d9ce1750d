//! The report step: a review's result. Every report is a view of it, and a re-review reads it back.

use anyhow::Context;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Basis, Coverage, Earlier, Obstacle, Remark, Review, ReviewFinding, Reviewer, Spec, Verdict,
    upgrade,
};
use crate::change::Target;
use crate::result::{Answer, Lookup, Summary};

/// The result of a code review.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewResult {
    #[serde(flatten)]
    pub summary: Summary,
    pub subject: Subject,
    /// What the models looked up.
    pub reads: Vec<Lookup>,
    pub title: Option<String>,
    pub verdict: Verdict,
    /// Why the verdict is what it is.
    pub reason: String,
    /// What keeps the change from being approved, beside the findings that block.
    pub obstacles: Vec<Obstacle>,
    /// The verdict is `inconclusive` only because providers could not be reached.
    pub outage: bool,
    /// What a person can do next, with the commands for it.
    pub next_steps: Vec<String>,
    /// Those that a report leads with come first.
    pub findings: Vec<ReviewFinding>,
    /// The findings of the earlier review that have gone. Only a re-review has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed: Option<Vec<ReviewFinding>>,
    /// What reviewers wrote outside the answer form.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<Remark>,
    pub coverage: Coverage,
    /// Each seat's review.
    pub participants: Vec<Answer>,
    /// Each answer to an examination.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examinations: Vec<Answer>,
    pub basis: Basis,
}

/// What was reviewed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    /// The change's title.
    pub question: String,
    pub target: Target,
    /// The id of the old side. Text that the caller gave has none.
    pub base: Option<String>,
    /// The id of the new side, if that is a commit.
    pub head: Option<String>,
    /// The changed files that the models were to read.
    pub files: Vec<String>,
    /// The files that were sent beside the change.
    pub context_files: Vec<String>,
    /// The project's rule files that went along.
    pub rules: Vec<String>,
}

impl Subject {
    pub fn of(spec: &Spec) -> Self {
        let change = &spec.change;
        Self {
            question: spec.subject().to_owned(),
            target: change.target,
            base: change.base.clone(),
            head: change.head.clone(),
            files: change.sent_paths().into_iter().cloned().collect(),
            context_files: spec.question.files.clone(),
            rules: spec.rules.iter().map(|rule| rule.path.clone()).collect(),
        }
    }
}

impl ReviewResult {
    /// It has no `next_steps` yet, since only the host knows its own commands.
    pub fn new(review: &Review, summary: Summary, reads: Vec<Lookup>) -> Self {
        let spec = &review.spec;
        let decision = review.decision.clone();
        Self {
            summary,
            subject: Subject::of(spec),
            reads,
            title: spec.title.as_deref().map(String::from),
            basis: Basis::new(spec, &decision),
            verdict: decision.verdict,
            reason: decision.reason,
            obstacles: decision.obstacles,
            outage: decision.is_outage,
            next_steps: Vec::new(),
            findings: decision.findings,
            fixed: spec.since.is_some().then_some(decision.fixed),
            remarks: decision.remarks,
            coverage: decision.coverage,
            participants: review.reviewers().iter().map(Answer::from).collect(),
            examinations: review.examination.replies.iter().map(Answer::from).collect(),
        }
    }

    /// Reads a result that this release or an earlier one wrote.
    pub fn from_json(mut json: Value) -> anyhow::Result<Self> {
        upgrade::result(&mut json);
        serde_json::from_value(json).context("It is not the result of a review")
    }

    /// The findings that a report leads with.
    pub fn leading(&self) -> Vec<&ReviewFinding> {
        self.findings.iter().filter(|finding| finding.lead).collect()
    }

    /// The findings that follow the leading ones.
    pub fn others(&self) -> Vec<&ReviewFinding> {
        self.findings.iter().filter(|finding| !finding.lead).collect()
    }

    pub fn fixed(&self) -> Vec<&ReviewFinding> {
        self.fixed.iter().flatten().collect()
    }

    /// Every review, and then every examination.
    pub fn answers(&self) -> impl Iterator<Item = &Answer> + Clone {
        self.participants.iter().chain(&self.examinations)
    }

    /// What a re-review needs of it.
    pub fn into_earlier(self) -> Earlier {
        Earlier { basis: self.basis, findings: self.findings }
    }
}

impl From<&Reviewer> for Answer {
    fn from(Reviewer { reply, answer, first_answer, .. }: &Reviewer) -> Self {
        Self {
            text: answer.as_deref().map(String::from),
            finish: answer.as_ref().map(|_| reply.finish),
            first_text: first_answer.as_deref().map(String::from),
            ..reply.into()
        }
    }
}
