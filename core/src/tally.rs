//! Counting, which is done by code and never by a model.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Reply;
use crate::attribution::Attribution;
use crate::failure::FailureKind;
use crate::text::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    pub fn of<'a>(replies: impl IntoIterator<Item = &'a Reply>) -> Self {
        let (mut answered, mut flawless) = (false, true);
        for reply in replies {
            answered |= reply.answer.is_ok();
            flawless &= reply.counts();
        }
        match (answered, flawless) {
            (false, _) => Self::Failed,
            (true, false) => Self::Partial,
            (true, true) => Self::Complete,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Partial => "partial",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Running => "running",
        }
    }
}

/// How many different models gave an answer that counts. Agreement takes at least two.
pub fn distinct_models<'a>(replies: impl IntoIterator<Item = &'a Reply>) -> usize {
    let counting = replies.into_iter().filter(|reply| reply.counts());
    counting.map(Reply::model_identity).collect::<HashSet<_>>().len()
}

/// How many different models stand behind a finding. One in a cut answer is still that model's, so
/// only a mismatch is left out.
pub fn voices<'a>(replies: impl IntoIterator<Item = &'a Reply>) -> usize {
    let as_requested = replies.into_iter().filter(|it| it.attribution != Attribution::Mismatch);
    as_requested.map(Reply::model_identity).collect::<HashSet<_>>().len()
}

/// Whether `seat` is asked no more: its last turn failed in a way that lasts, or its last `timeouts`
/// turns all timed out.
pub fn is_dropped<'a>(
    turns: impl IntoIterator<Item = &'a Reply, IntoIter: DoubleEndedIterator>,
    seat: &str,
    timeouts: usize,
) -> bool {
    let own = turns.into_iter().rev().filter(|reply| reply.id == seat);
    let mut failures = own.map_while(|reply| Some(reply.error()?.kind)).peekable();
    match failures.peek() {
        Some(FailureKind::Timeout) => {
            failures.take_while(|it| *it == FailureKind::Timeout).count() >= timeouts
        }
        kind => kind.is_some_and(|kind| kind.is_final()),
    }
}

/// What the number of `models` whose answers count allows a reader to conclude. `is_hosted` says
/// that the editor filled some seats, so that the number rests on its word.
pub fn turnout(status: Status, models: usize, is_hosted: bool) -> String {
    match (status, models) {
        (Status::Failed, _) => "No model answered.".into(),
        (Status::Complete, 0) => "No model was asked.".into(),
        (_, 0) => "No answer was whole and from the model that was asked, so none counts.".into(),
        (_, 1) => "Only one model's answer counts: this is one opinion, not agreement.".into(),
        (_, models) if is_hosted => format!("{models} models answered, as the editor reported."),
        (_, models) => format!("{} answered.", count(models, "independent model")),
    }
}

/// `part` of `whole`, to three decimal places. It is zero where `whole` is.
pub fn rate(part: usize, whole: usize) -> f64 {
    if whole == 0 {
        return 0.0;
    }
    (part as f64 / whole as f64 * 1000.0).round() / 1000.0
}

/// How often one model's verdict matched the verdict that its runs ended with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Votes {
    pub cast: usize,
    pub agreed: usize,
    pub abstained: usize,
}

impl Votes {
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

    /// None if no vote was cast.
    pub fn agreement_rate(&self) -> Option<f64> {
        (self.cast > 0).then(|| rate(self.agreed, self.cast))
    }
}

/// Whether somebody answered, and yet too few different `models` count for any agreement.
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
            let mut votes = Votes::default();
            votes.add(own, last);
            assert_eq!(votes, Votes { cast, agreed, abstained }, "{own:?} and {last:?}");
        }
    }

    #[test]
    fn abstentions_leave_the_agreement_rate_alone() {
        for (cast, agreed, expected) in [(0, 0, None), (2, 0, Some(0.0)), (3, 2, Some(0.667))] {
            assert_eq!(Votes { cast, agreed, abstained: 5 }.agreement_rate(), expected);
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
