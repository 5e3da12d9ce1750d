//! Consensus on a plan: an arbiter and its peers review it in rounds until none objects.
//!
//! This file has the rules. Only `Consensus::adjudicate` can converge a run.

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

pub use self::adjudication::{Action, Adjudication, Decision};
pub use self::opinion::{Opinion, stance};
pub use self::prompts::SYSTEM;
use crate::read::revision;
use crate::read::verdict::Verdict;
use crate::tally::{self, Status, distinct_models};
use crate::{Flow, Question, Reply, Seat, TimeLimit, limits};

pub const MOST_ROUNDS: u32 = 50;

/// The plan is the question's topic. The arbiter has the judge's seat.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    AwaitBlind,
    AwaitPeers,
    AwaitAdjudication,
    AwaitRevision,
    Converged,
    Unresolved(Stop),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    MaxRounds,
    BudgetExhausted,
    #[serde(rename = "all-providers-circuit-broken")]
    AllPeersLost,
    ArbiterFailed,
}

/// A step was offered while another was due. Nothing changed.
#[derive(Debug)]
pub struct OutOfTurn(pub Stage);

/// Why the rules refuse the text of an arbiter's turn. Nothing changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadTurn {
    BlankReview,
    /// The revision is a remark, a diff or a part of the plan.
    NotAPlan,
}

#[derive(Clone, Debug, Default)]
pub struct Round {
    /// The arbiter's review, given before any peer was asked.
    pub blind: Option<Arc<str>>,
    pub opinions: Arc<[Opinion]>,
    pub adjudication: Option<Arc<Adjudication>>,
    /// What the revision changed. None if the plan stayed as it was.
    pub change: Option<Arc<str>>,
    /// The revision dropped much of the plan.
    pub is_rewritten: bool,
}

#[derive(Clone, Debug)]
pub struct Consensus {
    pub spec: Arc<Spec>,
    seats: Vec<Seat>,
    plan: Arc<str>,
    stage: Stage,
    time: TimeLimit,
    /// Every model's reply, the arbiter's too.
    asked: Vec<Reply>,
    /// What went wrong with the arbiter.
    mishaps: Vec<String>,
    /// Never empty.
    rounds: Vec<Round>,
    /// The models that acted as arbiter, where known. A peer of the same model is no second voice.
    arbiter_models: Vec<String>,
}

impl Consensus {
    pub(super) fn new(spec: Arc<Spec>, seats: &[Seat]) -> Self {
        Self {
            seats: seats.to_vec(),
            plan: spec.question.topic.trim().into(),
            stage: Stage::AwaitBlind,
            time: spec.time.clone(),
            asked: Vec::new(),
            mishaps: Vec::new(),
            rounds: vec![Round::default()],
            arbiter_models: Vec::new(),
            spec,
        }
    }

    fn note_arbiter(&mut self, reply: &Reply) {
        self.arbiter_models.push(reply.model_identity());
    }

    pub fn expect(&self, stage: Stage) -> Result<(), OutOfTurn> {
        if self.stage == stage { Ok(()) } else { Err(OutOfTurn(self.stage)) }
    }

    fn record_blind(&mut self, review: &str) -> anyhow::Result<()> {
        self.expect(Stage::AwaitBlind)?;
        ensure!(!review.trim().is_empty(), BadTurn::BlankReview);
        limits::check_input(review.len())?;
        self.current_mut().blind = Some(review.trim().into());
        self.stage = Stage::AwaitPeers;
        Ok(())
    }

    /// A peer that was dropped stays in each later round, with its last failure.
    fn record_peers(&mut self, mut opinions: Vec<Opinion>) -> Result<(), OutOfTurn> {
        self.expect(Stage::AwaitPeers)?;
        let earlier = self.rounds.iter().rev().nth(1).map_or(&[][..], |round| &round.opinions);
        let is_absent = |opinion: &&Opinion| {
            opinion.reply.answer.is_err()
                && opinions.iter().all(|it| it.reply.id != opinion.reply.id)
        };
        let dropped: Vec<_> = earlier.iter().filter(is_absent).cloned().collect();
        opinions.extend(dropped);
        opinions.sort_by_key(|it| earlier.iter().position(|seat| seat.reply.id == it.reply.id));
        self.current_mut().opinions = opinions.into();
        self.stage = Stage::AwaitAdjudication;
        Ok(())
    }

    fn adjudicate(&mut self, adjudication: Adjudication) -> anyhow::Result<()> {
        self.expect(Stage::AwaitAdjudication)?;
        let opinions = &self.current().opinions;
        let adjudication = adjudication.completed(opinions)?;
        let converged = opinions.iter().any(|opinion| self.is_second_voice(opinion))
            && !opinions.iter().any(Opinion::blocks)
            && !adjudication.accepts_any()
            && adjudication.verdict == Some(Verdict::Approve);
        self.current_mut().adjudication = Some(Arc::new(adjudication));
        self.stage = if converged { Stage::Converged } else { Stage::AwaitRevision };
        Ok(())
    }

    pub(super) fn is_second_voice(&self, opinion: &Opinion) -> bool {
        opinion.approves() && !self.arbiter_models.contains(&opinion.reply.model_identity())
    }

    /// A blank `plan` leaves the plan as it is.
    fn revise(&mut self, plan: &str, summary: &str) -> anyhow::Result<()> {
        self.expect(Stage::AwaitRevision)?;
        limits::check_input(plan.len() + summary.len())?;
        let (plan, summary) = (plan.trim(), summary.trim());
        if !plan.is_empty() && plan != &*self.plan {
            ensure!(revision::is_plan(plan, &self.plan), BadTurn::NotAPlan);
            self.current_mut().is_rewritten = !revision::keeps(plan, &self.plan);
            let unexplained = "The plan was rewritten, with no summary of the changes.";
            let change = if summary.is_empty() { unexplained } else { summary };
            self.current_mut().change = Some(change.into());
            self.plan = plan.into();
        }
        if self.current().opinions.iter().all(|opinion| self.has_dropped(&opinion.reply.id)) {
            self.stop(Stop::AllPeersLost);
        } else if self.rounds.len() >= self.spec.max_rounds {
            self.stop(Stop::MaxRounds);
        } else {
            self.rounds.push(Round::default());
            self.stage = Stage::AwaitBlind;
        }
        Ok(())
    }

    fn stop(&mut self, why: Stop) {
        if !self.is_over() {
            self.stage = Stage::Unresolved(why);
        }
    }

    /// Reviews of a plan are long, so a peer is dropped only after two timeouts running.
    fn has_dropped(&self, peer: &str) -> bool {
        tally::is_dropped(self.opinions().map(|opinion| &opinion.reply), peer, 2)
    }

    /// None while it goes on, or if it converged.
    pub fn stop_reason(&self) -> Option<Stop> {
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

    /// The last round in which the peers were heard.
    pub fn last_heard(&self) -> &Round {
        self.rounds.iter().rfind(|round| !round.opinions.is_empty()).unwrap_or(self.current())
    }

    fn opinions(&self) -> impl DoubleEndedIterator<Item = &Opinion> {
        self.rounds.iter().flat_map(|round| round.opinions.iter())
    }

    /// How many different models, among the peers, approved in the last round.
    pub fn approving_models(&self) -> usize {
        let approving = self.last_heard().opinions.iter().filter(|opinion| opinion.approves());
        distinct_models(approving.map(|opinion| &opinion.reply))
    }

    /// An approval only if the run converged. Otherwise the worst objection of the last round.
    pub fn verdict(&self) -> Option<Verdict> {
        if self.has_converged() {
            return Some(Verdict::Approve);
        }
        let round = self.last_heard();
        let ruling = round.adjudication.as_deref();
        let accepted = ruling.filter(|it| it.accepts_any()).map(|_| Verdict::RequestChanges);
        let objections = round.opinions.iter().filter_map(Opinion::objection).chain(accepted);
        objections
            .chain(ruling.and_then(|it| it.verdict))
            .filter(|it| *it != Verdict::Approve)
            .max()
    }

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
    pub fn decisions(&self) -> &[Decision] {
        self.adjudication.as_ref().map_or(&[], |ruling| &ruling.decisions)
    }
}

impl Stage {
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
