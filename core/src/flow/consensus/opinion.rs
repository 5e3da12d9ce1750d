//! Turns a peer's reply into its verdict and its issues for one round of a consensus.

use crate::Reply;
use crate::parse::issues::PlanIssue;
use crate::parse::verdict::{self, ParsedVerdict, PlanVerdict};

/// One peer's review in one round.
#[derive(Clone, Debug)]
pub struct Opinion {
    pub reply: Reply,
    /// The reply to the follow-up question, if one was asked.
    pub second: Option<Reply>,
    /// `None` if the peer failed or gave no readable verdict, or if its approval can't be trusted.
    pub verdict: Option<PlanVerdict>,
    pub issues: Vec<PlanIssue>,
}

impl Opinion {
    /// Returns the question to ask, once, of a peer whose answer might be an approval but is not
    /// plainly one. `None` if the answer is clear, or doesn't count anyway.
    pub fn follow_up(reply: &Reply) -> Option<&'static str> {
        parse_review(reply, true).follow_up().filter(|_| reply.counts())
    }

    /// Parses a peer's `reply`, together with its `second` reply if a follow-up was asked.
    pub fn new(reply: Reply, second: Option<Reply>) -> Self {
        // A cut answer can't approve, since the part that was cut might have held an objection.
        let mut review = parse_review(&reply, reply.is_whole());
        if let Some(second) = &second {
            review = review.followed_by(parse_review(second, reply.counts() && second.counts()));
        }
        Self { reply, second, verdict: review.verdict, issues: review.issues }
    }

    /// Returns whether the peer approved, in a reply that counts.
    pub fn approves(&self) -> bool {
        self.verdict == Some(PlanVerdict::Approve) && self.reply.counts()
    }

    /// Returns whether the peer answered with anything but an approval. A peer that failed does not
    /// block.
    pub fn blocks(&self) -> bool {
        self.reply.answer.is_ok() && self.verdict != Some(PlanVerdict::Approve)
    }

    /// Describes where the peer stands, as a phrase to follow its name: `asked for changes.`
    pub fn position(&self) -> String {
        match self.reply.error() {
            Some(failure) => format!("gave no answer: {failure}"),
            None => {
                let notes = self.reply.notes.join(" ");
                let asked = if self.second.is_some() { " when asked again" } else { "" };
                format!("{}{asked}. {notes}", stance(self.verdict)).trim_end().to_owned()
            }
        }
    }

    /// Returns the peer's verdict, unless that is an approval.
    pub fn objection(&self) -> Option<PlanVerdict> {
        self.verdict.filter(|verdict| *verdict != PlanVerdict::Approve)
    }
}

/// Parses the verdict and the issues in `reply`. Unless `may_approve`, an approval becomes no
/// verdict.
fn parse_review(reply: &Reply, may_approve: bool) -> ParsedVerdict {
    let review = reply.text().map(verdict::parse).unwrap_or_default();
    let verdict = review.verdict.filter(|verdict| may_approve || *verdict != PlanVerdict::Approve);
    ParsedVerdict { verdict, ..review }
}

/// Describes a verdict in prose, so that the report of an unresolved run never holds the word
/// `APPROVE`, which programs look for.
pub fn stance(verdict: Option<PlanVerdict>) -> &'static str {
    match verdict {
        Some(PlanVerdict::Approve) => "had no objection",
        Some(PlanVerdict::RequestChanges) => "asked for changes",
        Some(PlanVerdict::Reject) => "rejected the plan",
        None => "gave no readable verdict",
    }
}
