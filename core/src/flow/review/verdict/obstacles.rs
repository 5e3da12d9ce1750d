//! Finds the obstacles of a review: whatever keeps a change from being approved, although no
//! finding blocks it. Each is a way in which a fault might have gone unnoticed or undecided.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RunEnding, count_serious};
use crate::Reply;
use crate::failure::FailureKind;
use crate::flow::review::merged_finding::MergedFinding;
use crate::flow::review::reading::{Conversation, Readings};
use crate::flow::review::{Coverage, Gate, Remark, RemarkStanding};
use crate::parse::finding::Severity;
use crate::text::count;

/// Something that keeps a change from being approved, though it is no blocking finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// The run was stopped, or is still under way.
    Unfinished,
    /// The cost cap or a budget ended a conversation that had begun.
    CostCap,
    /// A finding has no grade on the scale, so it may be serious.
    UngradedFinding,
    /// A serious finding of one model has no place, and no examination settled it.
    UnplacedFinding,
    /// A reviewer wrote outside the answer form, and two others did not clear it.
    OpenRemark,
    /// Too few models gave a whole review of some part.
    TooFewModels,
    /// A serious finding could have reached `min_agreement` if every model had answered.
    MissingVotes,
    /// A file could not be sent whole, and nobody has accepted it.
    UnreadFile,
    /// The change was edited between the review and a reply to it.
    Outdated,
}

impl Obstacle {
    /// Returns the obstacle paired with its general sentence.
    pub(in crate::flow::review) fn with_general_sentence(self) -> (Self, String) {
        (self, self.general_sentence().to_owned())
    }

    /// Returns a sentence that explains the obstacle without any counts, for where those are not at
    /// hand.
    pub(super) fn general_sentence(self) -> &'static str {
        match self {
            Self::Unfinished => "The review is not finished.",
            Self::CostCap => {
                "The review ran into its cost cap, so it lists only what was found by then."
            }
            Self::UngradedFinding => "A finding that may block could not be graded.",
            Self::UnplacedFinding => "A serious finding could not be placed in the code.",
            Self::OpenRemark => "A reviewer wrote what may be a finding, and did not list it.",
            Self::TooFewModels => {
                "Approval needs a complete, readable review from every reviewer, or from two of \
                 the models that were asked."
            }
            Self::MissingVotes => {
                "A serious finding could have reached `min_agreement` if every model had answered."
            }
            Self::UnreadFile => "A file in the change could not be read.",
            Self::Outdated => "The change has been edited since it was reviewed.",
        }
    }
}

/// The state of a review after its examination, which is all that its obstacles depend on.
pub(super) struct ReviewFacts<'a> {
    pub gate: &'a Gate,
    pub readings: &'a Readings,
    /// The findings with their final standing, without those that are fixed.
    pub merged_findings: &'a [MergedFinding],
    pub remarks: &'a [Remark],
    pub coverage: &'a Coverage,
}

impl ReviewFacts<'_> {
    /// Returns every obstacle that applies, each with a sentence that explains it.
    pub fn obstacles(&self, ending: RunEnding) -> Vec<(Obstacle, String)> {
        let mut found = Vec::new();
        match ending {
            RunEnding::Finished => {}
            RunEnding::Unfinished => found.push(Obstacle::Unfinished.with_general_sentence()),
            RunEnding::CostCap => found.push(Obstacle::CostCap.with_general_sentence()),
        }

        let ungraded = self.count_ungraded();
        if ungraded > 0 {
            let why = format!("{} that may block could not be graded.", count(ungraded, "finding"));
            found.push((Obstacle::UngradedFinding, why));
        }

        let unplaced = self.count_unplaced();
        if unplaced > 0 {
            let why = format!(
                "{} could not be placed in the code, and no other model upheld or refuted it.",
                count_serious(self.gate, unplaced)
            );
            found.push((Obstacle::UnplacedFinding, why));
        }

        let open = self.remarks.iter().filter(|remark| remark.standing == RemarkStanding::Open);
        let authors = open.map(|remark| &remark.model).collect::<HashSet<_>>().len();
        if authors > 0 {
            let why = format!(
                "{} wrote what may be a finding, and did not list it. Approval needs two other \
                 models to rule that it is not a finding.",
                count(authors, "reviewer")
            );
            found.push((Obstacle::OpenRemark, why));
        }

        if self.lacks_quorum() {
            found.push(Obstacle::TooFewModels.with_general_sentence());
        }

        let undecided = self.count_missing_votes();
        if undecided > 0 {
            let serious = count_serious(self.gate, undecided);
            let why = format!(
                "{serious} could have reached `min_agreement` if every model had answered."
            );
            found.push((Obstacle::MissingVotes, why));
        }

        let unread = self.coverage.unread_files();
        if unread > 0 {
            let why = format!("{} in the change could not be read.", count(unread, "file"));
            found.push((Obstacle::UnreadFile, why));
        }
        found
    }

    /// Counts the findings for which `predicate` is true.
    fn count_findings(&self, predicate: impl Fn(&MergedFinding) -> bool) -> usize {
        self.merged_findings.iter().filter(|merged| predicate(merged)).count()
    }

    /// Returns true if the finding is serious but has too little support to block, and no earlier
    /// review has settled it.
    fn is_undecided(&self, merged: &MergedFinding) -> bool {
        merged.falls_short(self.gate) && !merged.is_settled
    }

    /// Counts the findings that have no grade, and so may be serious.
    ///
    /// The reviewers' findings are counted before the merge, so that a milder duplicate can't
    /// settle one. Carried findings and late findings are in no reviewer's list, and are added.
    fn count_ungraded(&self) -> usize {
        let listed =
            self.readings.conversations().flat_map(|conversation| &conversation.content.findings);
        let in_lists = listed.filter(|finding| finding.severity == Severity::Ungraded).count();
        let in_no_list = self.count_findings(|merged| {
            let is_in_no_list =
                merged.is_left_over(self.gate) || merged.is_late_finding && merged.finding.stands();
            is_in_no_list && merged.finding.severity == Severity::Ungraded
        });
        in_lists + in_no_list
    }

    /// Counts the serious findings that fail to block only because they could not be located in the
    /// code.
    fn count_unplaced(&self) -> usize {
        self.count_findings(|merged| {
            // If one model's word would not block anyway and others have ruled, the missing
            // location is not what lets the finding pass.
            let is_outvoted =
                self.gate.min_agreement > 1 && merged.votes.rulings().next().is_some();
            self.is_undecided(merged) && !merged.finding.grounded && !is_outvoted
        })
    }

    /// Counts the serious findings that could have reached `min_agreement` if every reviewer and
    /// examiner had answered. A seat's failure must not be what lets a finding pass.
    fn count_missing_votes(&self) -> usize {
        let silent_seats =
            self.readings.reviewers.len().saturating_sub(self.readings.fewest_models());
        let needed = self.gate.min_agreement;
        self.count_findings(|merged| {
            let possible_support = merged.finding.support() + silent_seats + merged.unheard;
            needed > 1 && self.is_undecided(merged) && possible_support >= needed
        })
    }

    /// Returns true if too few models read some part, unless all of that part is files that a
    /// person has accepted unread.
    fn lacks_quorum(&self) -> bool {
        let accepted =
            self.coverage.omissions.iter().filter(|omission| omission.accepted.is_some());
        let accepted: HashSet<_> = accepted.map(|omission| omission.path.as_str()).collect();
        let mut underread = self.readings.parts.iter().filter(|reading| !reading.has_quorum());
        underread.any(|reading| {
            let part = &reading.part;
            part.has_other_text() || part.paths().iter().any(|path| !accepted.contains(path))
        })
    }

    /// Returns a sentence for the verdict's reason on how many of the `seat_count` seats gave a
    /// whole review, or on why none was asked for one.
    pub fn turnout(&self, seat_count: usize) -> String {
        let reviewers = &self.readings.reviewers;
        if seat_count == 0 && !self.readings.parts.is_empty() {
            return "No model could be asked.".into();
        }
        if seat_count == 0 {
            return "There was nothing to send, so no model was asked.".into();
        }
        if reviewers.is_empty() {
            return "There was nothing new to read, so the panel was asked only about the open findings.".into();
        }

        let whole = reviewers.iter().filter(|reviewer| reviewer.reply.is_whole()).count();
        let is_alone = self.readings.fewest_models() == 1;
        let caveat = if is_alone { " That is one opinion, not agreement." } else { "" };
        format!("Reviewers that answered in full: {whole} of {}.{caveat}", reviewers.len())
    }

    /// Returns true if every missing review failed with a transient error or a timeout, and no
    /// serious finding stands.
    pub fn only_providers_failed(&self) -> bool {
        let counts_or_is_transient = |reply: &Reply| match reply.error() {
            Some(failure) => failure.kind.is_transient() || failure.kind == FailureKind::Timeout,
            None => reply.counts(),
        };
        self.readings.conversations().map(Conversation::reply).all(counts_or_is_transient)
            && self.count_findings(|merged| merged.is_serious(self.gate)) == 0
    }
}
