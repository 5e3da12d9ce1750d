//! The plan of a review: the change, and all that goes along with it.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{AuthorReply, Dismissal, Gate, Request, Since};
use crate::change::Change;
use crate::{Admitted, Question};

pub const FOCUSES: [&str; 5] =
    ["correctness", "security", "performance", "maintainability", "tests"];

/// How often a reviewer may look things up in a deep review.
pub const LOOKUP_ROUNDS: usize = 8;
/// The same for what is staged, since someone is waiting to commit it.
pub const HOOK_ROUNDS: usize = 2;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Spec {
    /// All of the change, with what an earlier review has read of it.
    pub change: Change,
    pub title: Option<Admitted>,
    pub description: Option<Admitted>,
    /// The issues that the change says it closes.
    #[serde(default)]
    pub issues: Option<Admitted>,
    pub instructions: Option<Admitted>,
    pub focus: Vec<String>,
    /// Its background is the files that the reviewers see beside the change. Its view lets code
    /// check quotes, even where the models may look nothing up.
    pub question: Question,
    /// What was left out of those files, or masked in them.
    pub file_notes: Vec<String>,
    /// 0 unless the review is deep.
    pub lookup_rounds: usize,
    pub gate: Gate,
    /// The messages of the change's commits.
    pub commits: Admitted,
    pub rules: Vec<Rule>,
    pub dismissals: Vec<Dismissal>,
    pub since: Option<Since>,
    /// See [`super::Basis::settings`].
    pub settings: String,
    /// What a run with no title is called, such as its branch and its commit's subject.
    #[serde(default)]
    pub name: Option<String>,
    #[serde(default)]
    pub request: Option<Request>,
    /// With this, nothing is reviewed, and the panel only answers the author.
    #[serde(default)]
    pub reply: Option<AuthorReply>,
    /// The run was saved under the first format of ids, which people may have seen.
    #[serde(default)]
    pub has_first_format_ids: bool,
}

/// A file in which the project tells reviewers what it expects.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rule {
    pub path: String,
    pub text: Admitted,
    /// The changed files that it applies to.
    pub files: Vec<String>,
}

impl Spec {
    pub(in crate::flow) fn texts(&self) -> Vec<&str> {
        self.sent().texts().chain([&*self.question.background]).collect()
    }

    pub fn subject(&self) -> &str {
        self.title.as_deref().or(self.name.as_deref()).unwrap_or("Untitled Change")
    }

    /// The part of the change that this review sends.
    pub fn sent(&self) -> &Change {
        static NOTHING: LazyLock<Change> = LazyLock::new(Change::default);
        if self.reply.is_some() {
            return &NOTHING;
        }
        self.since.as_ref().and_then(|since| since.new.as_ref()).unwrap_or(&self.change)
    }

    /// Whether there is anything to review, or any finding to ask about.
    pub fn needs_panel(&self) -> bool {
        let mut carried = self.since.iter().flat_map(|since| &since.carried.findings);
        self.sent().sent_bytes() > 0
            || self.reply.is_some()
            || carried.any(|it| it.may_be_fixed && !it.finding.is_secret())
    }

    /// What the reader of the report must know about what the reviewers saw.
    pub(super) fn notes(&self) -> Vec<String> {
        let sent = self.sent();
        let form = if sent.sent_bytes() == 0 {
            None
        } else if sent.is_code() {
            Some("The text is not a unified diff, so it was reviewed as plain code")
        } else if sent.numbered_files().next().is_none() {
            Some("The text is not a plain unified diff, so no finding's place was checked")
        } else {
            None
        };
        let others = self.change.notes.iter().chain(&self.file_notes).cloned();
        form.map(String::from).into_iter().chain(others).collect()
    }
}
