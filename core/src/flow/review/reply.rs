//! The author's reply to one finding. The whole panel rules on that finding again, and the rest of
//! the review stands as it was.

#[cfg(test)]
mod tests;

use anyhow::ensure;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::case::{Case, Reopened};
use super::verdict::{self, Ending};
use super::votes::QUORUM;
use super::{
    Decision, Dismissal, Obstacle, ReviewFinding, ReviewResult, Ruling, Spec, Stance, Standing,
};
use crate::Admitted;
use crate::read::finding::Severity;
use crate::result::Answer;

#[derive(Debug, Serialize, Deserialize)]
pub struct AuthorReply {
    pub review: ReviewResult,
    /// The finding's id.
    pub finding: String,
    pub message: Admitted,
    /// The change is no longer the one that `review` read.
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
    pub answers: Vec<Answer>,
}

impl AuthorReply {
    pub fn new(review: ReviewResult, typed: &str, message: Admitted) -> anyhow::Result<Self> {
        let finding = review.finding(typed)?;
        Self::check(finding, &message)?;
        Ok(Self { finding: finding.id.clone(), review, message, is_outdated: false })
    }

    /// Fails where the panel would have nothing to rule on.
    pub fn check(finding: &ReviewFinding, message: &str) -> anyhow::Result<()> {
        ensure!(
            !finding.is_secret(),
            "Code made that finding, and no model may see the value. If it is no secret, dismiss it."
        );
        ensure!(!message.trim().is_empty(), "The reply is empty. Give your objection or question.");
        Ok(())
    }

    fn before(&self) -> Option<&ReviewFinding> {
        self.review.findings.iter().find(|it| it.id == self.finding)
    }

    /// The finding that is replied to. The others need no work.
    pub(super) fn case(&self) -> Option<Case> {
        let finding = self.before()?.clone();
        Some(Case { finding, reopened: Some(Reopened::Replied), ..Case::default() })
    }

    /// The earlier decision, with the new rulings and with what has been dismissed since.
    pub(super) fn decide(&self, spec: &Spec, mut heard: Vec<Case>, ending: Ending) -> Decision {
        let review = &self.review;
        let mut cases = Vec::new();
        for before in &review.findings {
            let mut case = Case { finding: before.clone(), ..Case::default() };
            if let Some(heard) = heard.pop_if(|_| before.id == self.finding) {
                case = with_rulings(before, heard);
            }
            take_dismissal(&mut case, spec);
            cases.push(case);
        }
        let mut coverage = review.coverage.clone();
        for omission in &mut coverage.omissions {
            let accepted = spec.dismissals.iter().find(|it| Some(&it.id) == omission.id.as_ref());
            omission.accepted =
                accepted.cloned().or(omission.accepted.take().filter(is_from_pull_request));
        }

        let falls_short = cases.iter().any(|case| case.falls_short(&spec.gate));
        let mut obstacles = review.obstacles.clone();
        obstacles.retain(|obstacle| match obstacle {
            Obstacle::UnplacedFinding | Obstacle::MissingVotes => falls_short,
            Obstacle::UnreadFile => false,
            // If the review itself was whole, it was an earlier reply that did not finish.
            Obstacle::Unfinished => !review.basis.whole,
            _ => true,
        });
        let is_unplaced = |it: &Case| {
            it.is_replied_to()
                && it.falls_short(&spec.gate)
                && !it.finding.grounded
                && self.before().is_some_and(|it| !it.stands())
        };
        // Only a result in the first format has no version.
        let names_no_obstacles = review.basis.version.is_empty() && review.obstacles.is_empty();
        let added = [
            (ending == Ending::Unfinished, Obstacle::Unfinished),
            (names_no_obstacles && !review.basis.whole, Obstacle::TooFewModels),
            (cases.iter().any(is_unplaced), Obstacle::UnplacedFinding),
            (coverage.unread_files() > 0, Obstacle::UnreadFile),
            (self.is_outdated, Obstacle::Outdated),
        ];
        for (_, obstacle) in added.into_iter().filter(|(applies, _)| *applies) {
            if !obstacles.contains(&obstacle) {
                obstacles.push(obstacle);
            }
        }
        let worded = Vec::from_iter(obstacles.iter().map(|it| (*it, it.in_brief().to_owned())));
        let (verdict, reason) = verdict::of(&spec.gate, &cases, &coverage, &worded);
        cases.sort_by_key(|case| !case.finding.lead);
        Decision {
            verdict,
            reason,
            obstacles,
            is_outage: false,
            findings: cases.into_iter().map(|case| case.finding).collect(),
            fixed: review.fixed.clone().unwrap_or_default(),
            remarks: review.remarks.clone(),
            coverage,
        }
    }

    pub(super) fn outcome(&self, rulings: Vec<Ruling>, answers: Vec<Answer>) -> ReplyOutcome {
        let before = self.before().cloned().unwrap_or_default();
        let was_for = |seat: &str| {
            let earlier = before.rulings.iter().rfind(|it| it.model == seat);
            let ruled = earlier.and_then(|it| side(it, before.severity));
            ruled.or(before.is_found_by(seat).then_some(true))
        };
        let has_turned = |it: &&Ruling| {
            side(it, before.severity).zip(was_for(&it.model)).is_some_and(|(now, then)| now != then)
        };
        ReplyOutcome {
            finding: self.finding.clone(),
            message: self.message.to_string(),
            standing_before: before.standing,
            severity_before: before.severity,
            changed_their_mind: rulings
                .iter()
                .filter(has_turned)
                .map(|it| it.model.clone())
                .collect(),
            rulings,
            answers,
        }
    }
}

/// Whether a ruling is for a finding of this grade. None if it takes no side that counts.
fn side(ruling: &Ruling, grade: Severity) -> Option<bool> {
    match ruling.ruling {
        _ if !ruling.counts => None,
        Stance::Upheld | Stance::Duplicate => Some(ruling.severity.is_none_or(|it| it <= grade)),
        Stance::Refuted | Stance::Preexisting | Stance::NoFault => Some(false),
        Stance::Unsure => None,
    }
}

/// A finding that had ended comes back only if a model upholds it now.
fn with_rulings(before: &ReviewFinding, mut heard: Case) -> Case {
    let is_upheld = !heard.votes.models(Stance::Upheld).is_empty();
    let is_unheard = heard.votes.rulings().next().is_none();
    if is_unheard || before.has_ended() && !is_upheld {
        return Case { finding: before.clone(), ..Case::default() };
    }
    let now = Vec::from_iter(heard.votes.rulings().cloned());
    let finding = &mut heard.finding;
    finding.rulings.retain(|old| now.iter().all(|new| new.model != old.model));
    finding.rulings.extend(now);
    finding.lead =
        finding.stands() && !finding.is_lowered_to_low() && (before.lead || !before.stands())
            || finding.blocks;
    heard
}

/// All other dismissals are read again for a reply, so one that is missing has been taken back.
fn is_from_pull_request(dismissal: &Dismissal) -> bool {
    dismissal.by.is_some()
}

/// The user may have dismissed it since the review, or taken that back.
fn take_dismissal(case: &mut Case, spec: &Spec) {
    let finding = &mut case.finding;
    let covering = spec.dismissals.iter().find(|it| it.id == finding.id && it.reaches(finding));
    finding.dismissal = covering.cloned().or(finding.dismissal.take().filter(is_from_pull_request));
    if finding.dismissal.is_some() != (finding.standing == Standing::Dismissed)
        && !finding.has_ended()
    {
        case.weigh(&spec.gate, QUORUM);
        case.finding.lead = case.finding.stands();
    }
}
