//! The consensus flow: an arbiter and its peers review a plan in rounds, until none objects.
//!
//! In each round the arbiter reviews the plan blind, the peers review it, and the arbiter rules on
//! their issues and then revises the plan. The arbiter is a model or the editor.
//!
//! This file has the state machine, in which only `Consensus::adjudicate` can converge a run.
//! `asking` drives it from the log. Like every flow, this one must not know how its turns reach a
//! model.

mod adjudication;
mod asking;
mod caveats;
mod opinion;
mod prompts;
#[cfg(test)]
mod reading_tests;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use anyhow::ensure;
use serde::{Deserialize, Serialize};

pub use self::adjudication::{Action, Adjudication, IssueDecision};
pub use self::opinion::{Opinion, stance};
pub use self::prompts::SYSTEM;
use crate::parse::revision;
use crate::parse::verdict::PlanVerdict;
use crate::tally::{self, Status, distinct_models};
use crate::{Flow, Question, Reply, Seat, TimeLimit, limits};

pub const MOST_ROUNDS: u32 = 50;

/// What a consensus run is to do. The plan is the question's topic, and the arbiter is the seat
/// with the judge's role.
#[derive(Debug, Serialize, Deserialize)]
pub struct Spec {
    pub question: Question,
    pub max_rounds: usize,
    pub time: TimeLimit,
}

impl Spec {
    pub(super) fn texts(&self) -> Vec<&str> {
        self.question.texts()
    }
}

/// The step that a consensus run waits for, or how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The arbiter is to review the plan, before it sees any peer's review.
    AwaitBlind,
    AwaitPeers,
    /// The arbiter is to give its verdict, and to decide on each of the peers' issues.
    AwaitAdjudication,
    AwaitRevision,
    Converged,
    Unresolved(StopReason),
}

/// Why a run ended without converging.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StopReason {
    MaxRounds,
    /// The run's time limit was used up.
    BudgetExhausted,
    #[serde(rename = "all-providers-circuit-broken")]
    AllPeersLost,
    ArbiterFailed,
}

/// The error for a step that was offered at the wrong stage. It holds the run's actual stage, and
/// the run is unchanged.
#[derive(Debug)]
pub struct OutOfTurn(pub Stage);

/// Why the rules refuse the text of an arbiter's turn. The run is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadTurn {
    BlankReview,
    /// The revision is a remark, a diff or a part of the plan.
    NotAPlan,
}

/// One round of a consensus run, filled in as its stages pass.
#[derive(Clone, Debug, Default)]
pub struct Round {
    /// The arbiter's review, given before any peer was asked.
    pub blind: Option<Arc<str>>,
    /// The peers' reviews. Empty until they have been heard.
    pub opinions: Arc<[Opinion]>,
    pub adjudication: Option<Arc<Adjudication>>,
    /// The arbiter's summary of what its revision changed. `None` if the plan stayed as it was.
    pub change: Option<Arc<str>>,
    /// Whether the revision dropped much of the plan.
    pub is_rewritten: bool,
}

/// The state of a consensus run.
#[derive(Clone, Debug)]
pub struct Consensus {
    pub spec: Arc<Spec>,
    seats: Vec<Seat>,
    /// The plan as it was last revised.
    plan: Arc<str>,
    stage: Stage,
    /// The time that is left for waiting on models.
    time: TimeLimit,
    /// Every model's reply, including the arbiter's.
    model_replies: Vec<Reply>,
    /// Notes on what went wrong with the arbiter.
    arbiter_warnings: Vec<String>,
    /// The rounds so far. There is always at least one, and the last is the current one.
    rounds: Vec<Round>,
    /// The models that acted as arbiter, where known. A peer of the same model is no second
    /// opinion.
    arbiter_models: Vec<String>,
}

impl Consensus {
    pub(super) fn new(spec: Arc<Spec>, seats: &[Seat]) -> Self {
        Self {
            seats: seats.to_vec(),
            plan: spec.question.topic.trim().into(),
            stage: Stage::AwaitBlind,
            time: spec.time.clone(),
            model_replies: Vec::new(),
            arbiter_warnings: Vec::new(),
            rounds: vec![Round::default()],
            arbiter_models: Vec::new(),
            spec,
        }
    }

    /// Remembers which model gave an arbiter's `reply`.
    fn note_arbiter(&mut self, reply: &Reply) {
        self.arbiter_models.push(reply.model_identity());
    }

    /// Fails unless the run is at `stage`.
    pub fn expect(&self, stage: Stage) -> Result<(), OutOfTurn> {
        if self.stage == stage { Ok(()) } else { Err(OutOfTurn(self.stage)) }
    }

    /// Records the arbiter's blind review, and moves on to the peers. Fails, changing nothing, if
    /// the review is out of turn, blank or too long.
    fn record_blind(&mut self, review: &str) -> anyhow::Result<()> {
        self.expect(Stage::AwaitBlind)?;
        ensure!(!review.trim().is_empty(), BadTurn::BlankReview);
        limits::check_input(review.len())?;
        self.current_mut().blind = Some(review.trim().into());
        self.stage = Stage::AwaitPeers;
        Ok(())
    }

    /// Records the peers' `opinions`, and moves on to the adjudication.
    ///
    /// A peer that failed in the previous round and was not asked again is carried over with that
    /// failure, so that every round shows the whole panel.
    fn record_peers(&mut self, mut opinions: Vec<Opinion>) -> Result<(), OutOfTurn> {
        self.expect(Stage::AwaitPeers)?;

        let previous = self.rounds.iter().rev().nth(1).map_or(&[][..], |round| &round.opinions);
        let was_dropped = |old: &&Opinion| {
            old.reply.answer.is_err() && opinions.iter().all(|new| new.reply.id != old.reply.id)
        };
        let dropped: Vec<_> = previous.iter().filter(was_dropped).cloned().collect();
        opinions.extend(dropped);
        opinions.sort_by_key(|new| previous.iter().position(|old| old.reply.id == new.reply.id));

        self.current_mut().opinions = opinions.into();
        self.stage = Stage::AwaitAdjudication;
        Ok(())
    }

    /// Records the arbiter's ruling, and either converges the run or moves on to the revision.
    ///
    /// The run converges only if a peer other than the arbiter's own model approves, no peer that
    /// answered objects, no issue is accepted, and the arbiter approves. Fails, changing nothing,
    /// if the ruling is out of turn or invalid.
    fn adjudicate(&mut self, adjudication: Adjudication) -> anyhow::Result<()> {
        self.expect(Stage::AwaitAdjudication)?;
        let opinions = &self.current().opinions;
        let adjudication = adjudication.completed(opinions)?;
        let converged = opinions.iter().any(|opinion| self.is_independent_approval(opinion))
            && !opinions.iter().any(Opinion::blocks)
            && !adjudication.accepts_any()
            && adjudication.verdict == Some(PlanVerdict::Approve);
        self.current_mut().adjudication = Some(Arc::new(adjudication));
        self.stage = if converged { Stage::Converged } else { Stage::AwaitRevision };
        Ok(())
    }

    /// Returns whether `opinion` is an approval from a model that has not acted as arbiter.
    pub(super) fn is_independent_approval(&self, opinion: &Opinion) -> bool {
        opinion.approves() && !self.arbiter_models.contains(&opinion.reply.model_identity())
    }

    /// Records the arbiter's revised `plan` and its `summary` of the changes. A blank `plan` leaves
    /// the plan as it is.
    ///
    /// The next round then begins, unless every peer is dropped or this was the last round. Fails,
    /// changing nothing, if the revision is out of turn, too long or not a whole plan.
    fn revise(&mut self, plan: &str, summary: &str) -> anyhow::Result<()> {
        self.expect(Stage::AwaitRevision)?;
        limits::check_input(plan.len() + summary.len())?;

        let plan = plan.trim();
        let summary = summary.trim();
        if !plan.is_empty() && plan != &*self.plan {
            ensure!(revision::is_plan(plan, &self.plan), BadTurn::NotAPlan);
            self.current_mut().is_rewritten = !revision::keeps(plan, &self.plan);
            let unexplained = "The plan was rewritten, with no summary of the changes.";
            let change = if summary.is_empty() { unexplained } else { summary };
            self.current_mut().change = Some(change.into());
            self.plan = plan.into();
        }

        if self.current().opinions.iter().all(|opinion| self.has_dropped(&opinion.reply.id)) {
            self.stop(StopReason::AllPeersLost);
        } else if self.rounds.len() >= self.spec.max_rounds {
            self.stop(StopReason::MaxRounds);
        } else {
            self.rounds.push(Round::default());
            self.stage = Stage::AwaitBlind;
        }
        Ok(())
    }

    /// Ends the run as unresolved, unless it has already ended.
    fn stop(&mut self, why: StopReason) {
        if !self.is_over() {
            self.stage = Stage::Unresolved(why);
        }
    }

    /// Returns whether `peer` is asked no more. Reviews of a plan are long, so a peer is dropped
    /// for timeouts only after two in a row.
    fn has_dropped(&self, peer: &str) -> bool {
        tally::is_dropped(self.opinions().map(|opinion| &opinion.reply), peer, 2)
    }

    /// Returns why the run ended unresolved. `None` while it goes on, or if it converged.
    pub fn stop_reason(&self) -> Option<StopReason> {
        if let Stage::Unresolved(stop) = self.stage { Some(stop) } else { None }
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn has_converged(&self) -> bool {
        self.stage == Stage::Converged
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Converged | Stage::Unresolved(_))
    }

    pub fn plan(&self) -> &Arc<str> {
        &self.plan
    }

    pub fn rounds(&self) -> &[Round] {
        &self.rounds
    }

    pub fn current(&self) -> &Round {
        &self.rounds[self.rounds.len() - 1]
    }

    fn current_mut(&mut self) -> &mut Round {
        self.rounds.last_mut().expect("there is always a round")
    }

    /// Returns the last round in which the peers were heard, or the current one if they never were.
    pub fn last_heard(&self) -> &Round {
        self.rounds.iter().rfind(|round| !round.opinions.is_empty()).unwrap_or(self.current())
    }

    /// Yields the peers' opinions of all rounds, oldest first.
    fn opinions(&self) -> impl DoubleEndedIterator<Item = &Opinion> {
        self.rounds.iter().flat_map(|round| round.opinions.iter())
    }

    /// Counts the distinct models among the peers that approved when they were last heard.
    pub fn approving_models(&self) -> usize {
        let approving = self.last_heard().opinions.iter().filter(|opinion| opinion.approves());
        distinct_models(approving.map(|opinion| &opinion.reply))
    }

    /// Returns the run's verdict, which is an approval only if the run converged. Otherwise it is
    /// the worst objection of the last round that was heard, or `None` if there was none.
    pub fn verdict(&self) -> Option<PlanVerdict> {
        if self.has_converged() {
            return Some(PlanVerdict::Approve);
        }

        let round = self.last_heard();
        let mut verdicts = Vec::from_iter(round.opinions.iter().filter_map(Opinion::objection));
        if let Some(ruling) = &round.adjudication {
            verdicts.extend(ruling.verdict);
            if ruling.accepts_any() {
                verdicts.push(PlanVerdict::RequestChanges);
            }
        }
        verdicts.into_iter().filter(|verdict| *verdict != PlanVerdict::Approve).max()
    }

    /// Grades the consensus by how few rounds it took. The grade is `none` if the run has not
    /// converged, and `low` if any peer's reply did not count.
    pub fn confidence(&self) -> &'static str {
        match self.rounds.len() {
            _ if !self.has_converged() => "none",
            _ if self.status() != Status::Complete => "low",
            1 => "high",
            2 | 3 => "medium",
            _ => "low",
        }
    }
}

impl Round {
    /// Returns the arbiter's decisions on the issues. Empty until it has ruled.
    pub fn decisions(&self) -> &[IssueDecision] {
        self.adjudication.as_ref().map_or(&[], |ruling| &ruling.decisions)
    }
}

impl Stage {
    /// Returns the name that results use for this stage.
    pub fn name(self) -> &'static str {
        match self {
            Self::AwaitBlind => "await_blind",
            Self::AwaitPeers => "await_peers",
            Self::AwaitAdjudication => "await_adjudication",
            Self::AwaitRevision => "await_revision",
            Self::Converged => "converged",
            Self::Unresolved(_) => "unresolved",
        }
    }
}

impl fmt::Display for OutOfTurn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The run's status is {}.", self.0.name())
    }
}

impl std::error::Error for OutOfTurn {}

impl fmt::Display for BadTurn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BlankReview => "the arbiter's review is blank.",
            Self::NotAPlan => "the arbiter's revision is not a whole plan.",
        })
    }
}

impl std::error::Error for BadTurn {}
