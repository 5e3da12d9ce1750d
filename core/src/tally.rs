//! Counts who answered, how many distinct models they are, and which seats are dropped.
//!
//! Counting is done by code and never by a model. This module must not know what the answers say,
//! or which flow asked for them.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Reply;
use crate::failure::FailureKind;
use crate::text::count;

// How a run ended, or that it has not.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Complete,
    /// Someone failed, or gave an answer that doesn't count.
    Partial,
    /// Nobody answered.
    Failed,
    /// It was interrupted. No flow says this, or `Running`, of itself.
    Stopped,
    Running,
}

impl Status {
    /// Returns `Failed` if none of `replies` has an answer, `Complete` if all of them count, and
    /// `Partial` otherwise.
    pub fn from_replies<'a>(replies: impl IntoIterator<Item = &'a Reply>) -> Self {
        let mut any_answered = false;
        let mut all_count = true;
        for reply in replies {
            any_answered |= reply.answer.is_ok();
            all_count &= reply.counts();
        }

        if !any_answered {
            Self::Failed
        } else if all_count {
            Self::Complete
        } else {
            Self::Partial
        }
    }

    /// Returns the name that JSON results use.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Counts the distinct models that gave an answer that counts. Agreement takes at least two.
pub fn distinct_models<'a>(replies: impl IntoIterator<Item = &'a Reply>) -> usize {
    let counting = replies.into_iter().filter(|reply| reply.counts());
    counting.map(Reply::model_identity).collect::<HashSet<_>>().len()
}

/// Returns whether `seat` is to be asked no more: its last turn failed in a way that lasts, or its
/// last `timeouts` turns all timed out. `turns` are the replies of all seats, oldest first.
pub fn is_dropped<'a>(
    turns: impl IntoIterator<Item = &'a Reply, IntoIter: DoubleEndedIterator>,
    seat: &str,
    timeouts: usize,
) -> bool {
    let newest_first = turns.into_iter().rev().filter(|reply| reply.id == seat);
    let mut failures = newest_first.map_while(|reply| Some(reply.error()?.kind)).peekable();
    match failures.peek() {
        Some(FailureKind::Timeout) => {
            failures.take_while(|kind| *kind == FailureKind::Timeout).count() >= timeouts
        }
        kind => kind.is_some_and(|kind| kind.is_final()),
    }
}

/// Returns a sentence that tells a reader how many `models` gave an answer that counts, and what
/// follows from that. `is_hosted` says that the editor filled some seats, so that the number rests
/// on its word.
pub fn turnout(status: Status, models: usize, is_hosted: bool) -> String {
    match (status, models) {
        (Status::Failed, _) => "No model answered.".into(),
        (Status::Complete, 0) => "No model was asked.".into(),
        (_, 0) => {
            "No answer counts: each was incomplete, or came from another model than the one asked."
                .into()
        }
        (_, 1) => "Only one model's answer counts: this is one opinion, not agreement.".into(),
        (_, models) if is_hosted => format!("{models} models answered, as the editor reported."),
        (_, models) => format!("{} answered.", count(models, "independent model")),
    }
}

/// Returns `part / whole` to three decimal places, or zero if `whole` is zero.
pub fn rate(part: usize, whole: usize) -> f64 {
    if whole == 0 {
        return 0.0;
    }
    (part as f64 / whole as f64 * 1000.0).round() / 1000.0
}

/// How often one model's verdict matched the verdict that its runs ended with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VerdictAgreement {
    pub cast: usize,
    pub agreed: usize,
    pub abstained: usize,
}

impl VerdictAgreement {
    /// Counts one run. The model cast a vote only if both it and the run have a verdict.
    pub fn add(&mut self, own_verdict: Option<&str>, final_verdict: Option<&str>) {
        if own_verdict.is_none() || final_verdict.is_none() {
            self.abstained += 1;
            return;
        }
        self.cast += 1;
        if own_verdict == final_verdict {
            self.agreed += 1;
        }
    }

    /// Returns the share of the votes cast that agreed, or `None` if none was cast.
    pub fn agreement_rate(&self) -> Option<f64> {
        (self.cast > 0).then(|| rate(self.agreed, self.cast))
    }
}

/// Returns whether somebody answered, and yet too few distinct `models` count for any agreement.
pub fn is_one_opinion(status: Status, models: usize) -> bool {
    status != Status::Failed && models < 2
}

#[cfg(test)]
mod tests {
    use super::*;

    const YES: Option<&str> = Some("APPROVE");
    const NO: Option<&str> = Some("REJECT");

    #[test]
    fn a_vote_needs_a_verdict_on_both_sides() {
        for (own, last, cast, agreed, abstained) in [
            (YES, YES, 1, 1, 0),
            (NO, NO, 1, 1, 0),
            (NO, YES, 1, 0, 0),
            (None, YES, 0, 0, 1),
            (YES, None, 0, 0, 1),
            (None, None, 0, 0, 1),
        ] {
            let mut votes = VerdictAgreement::default();
            votes.add(own, last);
            assert_eq!(votes, VerdictAgreement { cast, agreed, abstained }, "{own:?} and {last:?}");
        }
    }

    #[test]
    fn abstentions_leave_the_agreement_rate_alone() {
        for (cast, agreed, expected) in [(0, 0, None), (2, 0, Some(0.0)), (3, 2, Some(0.667))] {
            assert_eq!(VerdictAgreement { cast, agreed, abstained: 5 }.agreement_rate(), expected);
        }
    }

    #[test]
    fn agreement_takes_two_models() {
        for (status, models, expected) in [
            (Status::Failed, 0, false),
            (Status::Partial, 0, true),
            (Status::Complete, 1, true),
            (Status::Partial, 2, false),
            (Status::Complete, 3, false),
        ] {
            assert_eq!(is_one_opinion(status, models), expected, "{status:?} with {models}");
        }
    }
}
