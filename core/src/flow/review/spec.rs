//! Defines the spec of a review: the change, and everything that goes along with it. The host
//! builds the spec, and a saved run stores it.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{AuthorReply, Dismissal, Gate, RecordedRequest, Since};
use crate::change::Change;
use crate::{Admitted, Question};

/// The areas that a caller can ask the reviewers to concentrate on.
pub const FOCUSES: [&str; 5] =
    ["correctness", "security", "performance", "maintainability", "tests"];

/// How many rounds of lookups a reviewer gets in a deep review.
pub const LOOKUP_ROUNDS: usize = 8;
/// How many rounds of lookups a reviewer gets for staged changes, since someone is waiting to
/// commit them.
pub const HOOK_ROUNDS: usize = 2;

/// Everything that a review needs, apart from its seats.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Spec {
    /// The whole change, including any part that an earlier review has read.
    pub change: Change,
    pub title: Option<Admitted>,
    pub description: Option<Admitted>,
    /// The issues that the change says it closes.
    #[serde(default)]
    pub issues: Option<Admitted>,
    /// The caller's extra instructions to the reviewers.
    pub instructions: Option<Admitted>,
    /// The areas to concentrate on, from [`FOCUSES`]. An empty list means all of them.
    pub focus: Vec<String>,
    /// The question's `background` holds the context files that the reviewers see beside the
    /// change. Its lookup scope lets quotes be checked, even where the models may look nothing up.
    pub question: Question,
    /// Notes on what was left out of the context files, or masked in them.
    pub file_notes: Vec<String>,
    /// How many rounds of lookups a reviewer gets. It is 0 unless the review is deep.
    pub lookup_rounds: usize,
    pub gate: Gate,
    /// The messages of the change's commits.
    pub commits: Admitted,
    pub rules: Vec<Rule>,
    pub dismissals: Vec<Dismissal>,
    /// What this review takes over from an earlier one, if it is a re-review.
    pub since: Option<Since>,
    /// A hash of the panel and of all that shapes its findings. A re-review builds on an earlier
    /// review only if their hashes are equal.
    pub settings: String,
    /// The name for a run with no title, such as its branch and its commit's subject.
    #[serde(default)]
    pub name: Option<String>,
    /// How the review was requested, to be stored in the result.
    #[serde(default)]
    pub request: Option<RecordedRequest>,
    /// The author's reply to a finding. If this is set, nothing is reviewed, and the panel only
    /// rules on that finding.
    #[serde(default)]
    pub reply: Option<AuthorReply>,
    /// True if the run was saved by version 0.1.0. Its findings keep their ids of that format,
    /// since people may have seen them.
    #[serde(default)]
    pub has_first_format_ids: bool,
}

/// A file, such as `AGENTS.md`, in which the project tells reviewers what it expects.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rule {
    pub path: String,
    pub text: Admitted,
    /// The changed files that the rules apply to.
    pub files: Vec<String>,
}

impl Spec {
    /// Returns the project's text that the models are sent: the change and the context files.
    pub(in crate::flow) fn texts(&self) -> Vec<&str> {
        self.sent().texts().chain([&*self.question.background]).collect()
    }

    /// Returns the author's claims about the change: those of its title, description and issues
    /// that are set.
    pub(super) fn claims(&self) -> impl Iterator<Item = &str> {
        [&self.title, &self.description, &self.issues]
            .into_iter()
            .filter_map(|text| text.as_deref())
    }

    /// Returns what the review is called: its title, or else its name, or else a placeholder.
    pub fn subject(&self) -> &str {
        self.title.as_deref().or(self.name.as_deref()).unwrap_or("Untitled Change")
    }

    /// Returns the part of the change that is sent for review. That is all of it in a first review,
    /// what is new in a re-review that builds on an earlier one, and nothing in a reply.
    pub fn sent(&self) -> &Change {
        static NOTHING: LazyLock<Change> = LazyLock::new(Change::default);
        if self.reply.is_some() {
            return &NOTHING;
        }
        self.since.as_ref().and_then(|since| since.new.as_ref()).unwrap_or(&self.change)
    }

    /// Returns true if any model must be asked: there is something to review, or a finding to rule
    /// on.
    pub fn needs_panel(&self) -> bool {
        let mut carried = self.since.iter().flat_map(|since| &since.carried.findings);
        self.sent().sent_bytes() > 0
            || self.reply.is_some()
            || carried.any(|earlier| earlier.may_be_fixed && !earlier.finding.is_secret())
    }

    /// Returns the notes that the report's reader needs about what the reviewers saw.
    pub(super) fn notes(&self) -> Vec<String> {
        let sent = self.sent();
        let format_note = if sent.sent_bytes() == 0 {
            None
        } else if sent.is_code() {
            Some("The text is not a unified diff, so it was reviewed as plain code.")
        } else if sent.numbered_files().next().is_none() {
            Some("The text is not a plain unified diff, so no finding's place was checked.")
        } else {
            None
        };
        let others = self.change.notes.iter().chain(&self.file_notes).cloned();
        format_note.map(String::from).into_iter().chain(others).collect()
    }
}
