//! Defines a review's result, which the report step builds. Every report format is a view of the
//! result, and a re-review or a reply reads it back, so it is a stored format.

use anyhow::{Context, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Basis, Coverage, EarlierReview, Obstacle, RecordedRequest, Remark, ReplyOutcome, Review,
    ReviewFinding, SeatAnswer, Spec, Verdict, upgrade,
};
use crate::change::Target;
use crate::result::{AnswerRecord, LookupRecord, Summary};
use crate::tally;
use crate::text::shorten;

/// How many characters of a finding's id a short id has.
const SHORT_ID_DIGITS: usize = 8;

/// The result of a code review.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewResult {
    #[serde(flatten)]
    pub summary: Summary,
    pub subject: Subject,
    /// What the models looked up.
    pub reads: Vec<LookupRecord>,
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
    /// What came of the author's reply. Only the result of a reply has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<ReplyOutcome>,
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
    pub participants: Vec<AnswerRecord>,
    /// Each answer to an examination.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examinations: Vec<AnswerRecord>,
    pub basis: Basis,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<RecordedRequest>,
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
    /// Describes the change that `spec` reviews.
    pub fn from_spec(spec: &Spec) -> Self {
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
    /// Builds the result of `review`. For a reply, it is the earlier result with the new decision.
    /// `next_steps` is left empty, since only the host knows its own commands.
    pub fn new(review: &Review, summary: Summary, reads: Vec<LookupRecord>) -> Self {
        let spec = &review.spec;
        let decision = review.decision.clone();
        let examinations = review.examination.replies.iter().map(AnswerRecord::from).collect();

        if let Some(reply) = &spec.reply {
            let earlier = reply.review.clone();
            return Self {
                summary,
                reads,
                basis: earlier.basis.with_refutations_of(&decision.findings),
                verdict: decision.verdict,
                reason: decision.reason,
                obstacles: decision.obstacles,
                outage: false,
                next_steps: Vec::new(),
                reply: Some(reply.outcome(review.rulings_on_reply.clone(), examinations)),
                findings: decision.findings,
                coverage: decision.coverage,
                request: spec.request.clone(),
                ..earlier
            };
        }

        Self {
            summary,
            subject: Subject::from_spec(spec),
            reads,
            title: spec.title.as_deref().map(String::from),
            basis: Basis::new(spec, &decision),
            verdict: decision.verdict,
            reason: decision.reason,
            obstacles: decision.obstacles,
            outage: decision.is_outage,
            next_steps: Vec::new(),
            reply: None,
            findings: decision.findings,
            fixed: spec.since.is_some().then_some(decision.fixed),
            remarks: decision.remarks,
            coverage: decision.coverage,
            participants: review.reviewers().iter().map(AnswerRecord::from).collect(),
            examinations,
            request: spec.request.clone(),
        }
    }

    /// Parses a result that this release or an earlier one wrote.
    pub fn from_json(mut json: Value) -> anyhow::Result<Self> {
        upgrade::upgrade_result(&mut json);
        serde_json::from_value(json).context("It is not the result of a review")
    }

    /// Returns the finding whose id is `typed`, or else the only one whose id starts with it. Fails
    /// with a message for the user if there are several, if the finding is already fixed, or if
    /// there is none.
    pub fn finding(&self, typed: &str) -> anyhow::Result<&ReviewFinding> {
        let typed = typed.trim().to_lowercase();
        let has_prefix =
            |finding: &&ReviewFinding| !typed.is_empty() && finding.id.starts_with(&typed);

        if let Some(exact) = self.findings.iter().find(|finding| finding.id == typed) {
            return Ok(exact);
        }
        let mut matching = self.findings.iter().filter(has_prefix);
        match (matching.next(), matching.next()) {
            (Some(finding), None) => Ok(finding),
            (Some(_), Some(_)) => {
                bail!("Several findings start with `{typed}`. Give more of the id.")
            }
            _ if self.fixed().iter().any(has_prefix) => bail!("Finding {typed} is fixed already."),
            _ => bail!(
                "That review has no finding `{}`. Its report shows the id of each finding.",
                shorten(&typed, 80)
            ),
        }
    }

    /// Returns the first eight characters of the finding's id if [`Self::finding`] accepts them,
    /// and otherwise the whole id.
    pub fn short_id<'a>(&self, finding: &'a ReviewFinding) -> &'a str {
        let start = finding.id.get(..SHORT_ID_DIGITS);
        start.filter(|start| self.finding(start).is_ok()).unwrap_or(&finding.id)
    }

    /// Returns the findings that a report shows first.
    pub fn leading(&self) -> Vec<&ReviewFinding> {
        self.findings.iter().filter(|finding| finding.lead).collect()
    }

    /// Returns the findings that a report shows after the leading ones.
    pub fn others(&self) -> Vec<&ReviewFinding> {
        self.findings.iter().filter(|finding| !finding.lead).collect()
    }

    /// Returns the earlier review's findings that have gone. The list is empty unless this is a
    /// re-review.
    pub fn fixed(&self) -> Vec<&ReviewFinding> {
        self.fixed.iter().flatten().collect()
    }

    /// Returns the answers that this run paid for: each review and examination, or for a reply only
    /// the answers to that reply.
    pub fn answers(&self) -> impl Iterator<Item = &AnswerRecord> + Clone {
        let (first, later) = match &self.reply {
            Some(reply) => (&reply.answers, &[][..]),
            None => (&self.participants, &self.examinations[..]),
        };
        first.iter().chain(later)
    }

    /// Returns a sentence for a report on how many models' answers count.
    pub fn turnout(&self) -> String {
        let is_hosted = self.answers().any(AnswerRecord::is_from_editor);
        tally::turnout(self.summary.status, self.summary.independent_models, is_hosted)
    }

    /// Keeps only the fields that a re-review needs.
    pub fn into_earlier(self) -> EarlierReview {
        EarlierReview { basis: self.basis, findings: self.findings, request: self.request }
    }
}

impl From<&SeatAnswer> for AnswerRecord {
    /// Shows a reviewer's text even if its answer does not count, and its reply is therefore a
    /// failure.
    fn from(SeatAnswer { reply, answer, first_answer, .. }: &SeatAnswer) -> Self {
        Self {
            text: answer.as_deref().map(String::from),
            finish: answer.as_ref().map(|_| reply.finish),
            first_text: first_answer.as_deref().map(String::from),
            ..reply.into()
        }
    }
}
