//! Handles the author's reply to one finding of a finished review. The whole panel rules on that
//! finding again, and the rest of the review stays as it was.

#[cfg(test)]
mod tests;

use anyhow::ensure;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::merged_finding::{MergedFinding, Reopened};
use super::verdict::{self, RunEnding};
use super::votes::QUORUM;
use super::{
    Coverage, Decision, Dismissal, Gate, Obstacle, ReviewFinding, ReviewResult, Ruling, Spec,
    Stance, Standing,
};
use crate::Admitted;
use crate::parse::finding::Severity;
use crate::result::AnswerRecord;

/// The author's reply to one finding, with the review that the finding is from.
#[derive(Debug, Serialize, Deserialize)]
pub struct AuthorReply {
    pub review: ReviewResult,
    /// The id of the finding that is replied to.
    pub finding: String,
    /// The author's objection or question.
    pub message: Admitted,
    /// True if the change has been edited since `review` read it.
    pub is_outdated: bool,
}

/// What came of a reply.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReplyOutcome {
    /// The finding's id.
    pub finding: String,
    pub message: String,
    /// The finding's standing before the reply.
    pub standing_before: Standing,
    pub severity_before: Severity,
    /// The seats that now take the other side on it.
    pub changed_their_mind: Vec<String>,
    /// What the panel said to the reply.
    pub rulings: Vec<Ruling>,
    /// Each seat's answer as it was written.
    pub answers: Vec<AnswerRecord>,
}

impl AuthorReply {
    /// Creates a reply to the finding of `review` whose id is `typed`, or starts with it. Fails if
    /// there is not exactly one such finding, or if [`Self::check`] fails.
    pub fn new(review: ReviewResult, typed: &str, message: Admitted) -> anyhow::Result<Self> {
        let finding = review.finding(typed)?;
        Self::check(finding, &message)?;
        Ok(Self { finding: finding.id.clone(), review, message, is_outdated: false })
    }

    /// Fails if the panel would have nothing to rule on: the finding is a secret, which no model
    /// may see, or the message is empty.
    pub fn check(finding: &ReviewFinding, message: &str) -> anyhow::Result<()> {
        ensure!(
            !finding.is_secret(),
            "The secret check made that finding, and no model may see the value. If it is not a \
             secret, dismiss it."
        );
        ensure!(!message.trim().is_empty(), "The reply is empty. Give your objection or question.");
        Ok(())
    }

    /// Returns the finding that is replied to, as it was before the reply.
    fn finding_before(&self) -> Option<&ReviewFinding> {
        self.review.findings.iter().find(|finding| finding.id == self.finding)
    }

    /// Returns the finding that is replied to, reopened for examination. The review's other
    /// findings are not examined again.
    pub(super) fn reopened_finding(&self) -> Option<MergedFinding> {
        let finding = self.finding_before()?.clone();
        Some(MergedFinding {
            finding,
            reopened: Some(Reopened::Replied),
            ..MergedFinding::default()
        })
    }

    /// Returns the earlier review's decision, updated with the new rulings and with what has been
    /// dismissed or accepted since. `examined` holds the finding that was replied to, with its
    /// votes.
    pub(super) fn decide(
        &self,
        spec: &Spec,
        mut examined: Vec<MergedFinding>,
        ending: RunEnding,
    ) -> Decision {
        let review = &self.review;
        let mut merged_findings = Vec::new();
        for before in &review.findings {
            let mut merged = MergedFinding { finding: before.clone(), ..MergedFinding::default() };
            if before.id == self.finding
                && let Some(with_votes) = examined.pop()
            {
                merged = with_new_rulings(before, with_votes);
            }
            refresh_dismissal(&mut merged, spec);
            merged_findings.push(merged);
        }

        let mut coverage = review.coverage.clone();
        for omission in &mut coverage.omissions {
            let accepted = spec
                .dismissals
                .iter()
                .find(|dismissal| Some(&dismissal.id) == omission.id.as_ref());
            omission.accepted =
                accepted.cloned().or(omission.accepted.take().filter(is_from_pull_request));
        }

        let obstacles = self.obstacles(&spec.gate, &merged_findings, &coverage, ending);
        let worded =
            Vec::from_iter(obstacles.iter().map(|obstacle| obstacle.with_general_sentence()));
        let (verdict, reason) =
            verdict::verdict_and_reason(&spec.gate, &merged_findings, &coverage, &worded);
        merged_findings.sort_by_key(|merged| !merged.finding.lead);
        Decision {
            verdict,
            reason,
            obstacles,
            is_outage: false,
            findings: merged_findings.into_iter().map(|merged| merged.finding).collect(),
            fixed: review.fixed.clone().unwrap_or_default(),
            remarks: review.remarks.clone(),
            coverage,
        }
    }

    /// Returns the obstacles to approval after the reply: those of the earlier review that still
    /// hold, followed by any that the reply has brought. A reply reads nothing of the change, so it
    /// can't clear an obstacle such as too few reviewers.
    fn obstacles(
        &self,
        gate: &Gate,
        merged_findings: &[MergedFinding],
        coverage: &Coverage,
        ending: RunEnding,
    ) -> Vec<Obstacle> {
        let review = &self.review;
        let any_falls_short = merged_findings.iter().any(|merged| merged.falls_short(gate));
        let mut obstacles = review.obstacles.clone();
        obstacles.retain(|obstacle| match obstacle {
            Obstacle::UnplacedFinding | Obstacle::MissingVotes => any_falls_short,
            // This is added again below if a file is still unread.
            Obstacle::UnreadFile => false,
            // If the review itself was whole, it was an earlier reply that did not finish.
            Obstacle::Unfinished => !review.basis.whole,
            _ => true,
        });

        // The reply may have brought back a serious finding that has no location.
        let is_revived_unplaced = |merged: &MergedFinding| {
            merged.is_replied_to()
                && merged.falls_short(gate)
                && !merged.finding.grounded
                && self.finding_before().is_some_and(|before| !before.stands())
        };
        // A result in the first format, which has no version, did not record its obstacles.
        let obstacles_are_unknown = review.basis.version.is_empty() && review.obstacles.is_empty();
        let candidates = [
            (ending == RunEnding::Unfinished, Obstacle::Unfinished),
            (obstacles_are_unknown && !review.basis.whole, Obstacle::TooFewModels),
            (merged_findings.iter().any(is_revived_unplaced), Obstacle::UnplacedFinding),
            (coverage.unread_files() > 0, Obstacle::UnreadFile),
            (self.is_outdated, Obstacle::Outdated),
        ];
        for (applies, obstacle) in candidates {
            if applies && !obstacles.contains(&obstacle) {
                obstacles.push(obstacle);
            }
        }
        obstacles
    }

    /// Summarizes what came of the reply, given the panel's new `rulings` and its `answers` as
    /// written. A seat has changed its mind if it now takes the other side than in its last ruling,
    /// or than when it reported the finding.
    pub(super) fn outcome(&self, rulings: Vec<Ruling>, answers: Vec<AnswerRecord>) -> ReplyOutcome {
        let before = self.finding_before().cloned().unwrap_or_default();
        let supported_before = |seat: &str| {
            let last_ruling = before.rulings.iter().rfind(|ruling| ruling.model == seat);
            let ruled = last_ruling.and_then(|ruling| supports(ruling, before.severity));
            ruled.or(before.is_found_by(seat).then_some(true))
        };

        let mut changed_their_mind = Vec::new();
        for ruling in &rulings {
            if let Some(now) = supports(ruling, before.severity)
                && supported_before(&ruling.model) == Some(!now)
            {
                changed_their_mind.push(ruling.model.clone());
            }
        }
        ReplyOutcome {
            finding: self.finding.clone(),
            message: self.message.to_string(),
            standing_before: before.standing,
            severity_before: before.severity,
            changed_their_mind,
            rulings,
            answers,
        }
    }
}

/// Returns whether `ruling` supports a finding of this `grade`. A ruling that gives a milder grade
/// is against it. Returns None if the ruling is unsure, or does not count.
fn supports(ruling: &Ruling, grade: Severity) -> Option<bool> {
    match ruling.ruling {
        _ if !ruling.counts => None,
        Stance::Upheld | Stance::Duplicate => {
            Some(ruling.severity.is_none_or(|given| given.is_at_least(grade)))
        }
        Stance::Refuted | Stance::Preexisting | Stance::NoFault => Some(false),
        Stance::Unsure => None,
    }
}

/// Returns the `examined` finding with each seat's new ruling in place of its old one. The finding
/// stays as it was `before` if nobody ruled, or if it had ended and no model upholds it now.
fn with_new_rulings(before: &ReviewFinding, mut examined: MergedFinding) -> MergedFinding {
    let is_upheld = !examined.votes.models(Stance::Upheld).is_empty();
    let is_unheard = examined.votes.rulings().next().is_none();
    if is_unheard || before.has_ended() && !is_upheld {
        return MergedFinding { finding: before.clone(), ..MergedFinding::default() };
    }

    let now = Vec::from_iter(examined.votes.rulings().cloned());
    let finding = &mut examined.finding;
    finding.rulings.retain(|old| now.iter().all(|new| new.model != old.model));
    finding.rulings.extend(now);
    finding.lead =
        finding.stands() && !finding.is_lowered_to_low() && (before.lead || !before.stands())
            || finding.blocks;
    examined
}

/// Returns true if `dismissal` was made on a pull request. Only those are kept from the earlier
/// result. All others are read again for a reply, so one that is missing has been taken back.
fn is_from_pull_request(dismissal: &Dismissal) -> bool {
    dismissal.by.is_some()
}

/// Updates the finding's dismissal and standing, since the user may have dismissed the finding
/// after the review, or taken a dismissal back.
fn refresh_dismissal(merged: &mut MergedFinding, spec: &Spec) {
    let finding = &mut merged.finding;
    let covering = spec.dismissals.iter().find(|dismissal| dismissal.covers(finding));
    finding.dismissal = covering.cloned().or(finding.dismissal.take().filter(is_from_pull_request));

    if finding.dismissal.is_some() != (finding.standing == Standing::Dismissed)
        && !finding.has_ended()
    {
        merged.weigh(&spec.gate, QUORUM);
        merged.finding.lead = merged.finding.stands();
    }
}
