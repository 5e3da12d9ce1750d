//! Drives the state machine of a consensus from the log, by asking the turns of each stage.
//!
//! The arbiter is a model or the editor, and both are held to the same rules. A model's answers are
//! prose that must be parsed. The editor's rulings and revisions arrive as tool arguments, and are
//! kept in the log as JSON.

use std::cell::LazyCell;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::{Adjudication, Consensus, Opinion, Stage, StopReason, prompts};
use crate::chat::Prompt;
use crate::parse::revision::PlanRevision;
use crate::parse::verdict::PlanVerdict;
use crate::tally::{Status, distinct_models};
use crate::{Due, Flow, IsStopped, Log, Reply, Seat, SeatRole, Step};

/// The size of a plan whose revision fits in a model's usual token limit.
const SHORT_PLAN_BYTES: usize = 4096;

impl Flow for Consensus {
    fn advance(&mut self, log: &Log, _: IsStopped) -> Result<(), Due> {
        loop {
            let accepted = match self.stage() {
                Stage::AwaitBlind => self.ask_for_blind_review(log)?,
                Stage::AwaitPeers => self.ask_peers(log)?,
                Stage::AwaitAdjudication => self.ask_for_ruling(log)?,
                Stage::AwaitRevision => self.ask_for_revision(log)?,
                Stage::Converged | Stage::Unresolved(_) => return Ok(()),
            };
            if let Err(error) = accepted
                && !self.is_over()
            {
                self.warn(&format!("{error:#}"));
                self.stop(StopReason::ArbiterFailed);
            }
        }
    }

    fn replies(&self) -> Vec<&Reply> {
        self.model_replies.iter().collect()
    }

    /// Returns the status of the peers' replies over all rounds. The arbiter's are left out.
    fn status(&self) -> Status {
        Status::from_replies(self.opinions().map(|opinion| &opinion.reply))
    }

    fn independent_models(&self) -> usize {
        distinct_models(self.last_heard().opinions.iter().map(|opinion| &opinion.reply))
    }

    fn notes(&self) -> Vec<String> {
        [self.arbiter_warnings.clone(), self.caveats()].concat()
    }
}

/// The result of running one stage. The outer error holds the turns that the log still lacks. The
/// inner error says why the rules refused the arbiter's answer.
type StageResult = Result<anyhow::Result<()>, Due>;

/// The texts of an arbiter's answers in one stage. Each is `None` unless it was given and counts.
struct ArbiterAnswers {
    first: Option<Arc<str>>,
    /// The answer to the follow-up question.
    second: Option<Arc<str>>,
}

impl Consensus {
    /// Returns the arbiter's seat, which every consensus run has.
    pub fn arbiter(&self) -> &Seat {
        self.seats
            .iter()
            .find(|seat| seat.part == SeatRole::Judge)
            .expect("a consensus has an arbiter")
    }

    /// Asks the arbiter to review the plan before it sees the peers. The run stops if the arbiter
    /// gives no usable review.
    fn ask_for_blind_review(&mut self, log: &Log) -> StageResult {
        let prompt = |run: &Self| run.arbiters_prompt(&prompts::review(run));
        let answers = self.ask_arbiter(log, "the arbiter reviews blind", prompt, |_| None)?;
        let Some(review) = answers.first else {
            self.stop(StopReason::ArbiterFailed);
            return Ok(Ok(()));
        };
        Ok(self.record_blind(&review))
    }

    /// Asks each peer that has not been dropped to review the plan, with one follow-up question if
    /// its verdict is unclear, and records their opinions.
    fn ask_peers(&mut self, log: &Log) -> StageResult {
        let activity = "the peers review";
        // An editor that arbitrates also says when the peers are asked.
        if self.editor_is_arbiter() {
            let go_ahead = || Prompt::new("", "Say when the peers are to be asked.");
            self.step(log, activity).ask_one(self.arbiter(), go_ahead)?;
        }

        let mut step = self.step(log, activity);
        let prompt = LazyCell::new(|| self.prompt(&prompts::review(self)));
        let hear = |peer: &Seat| {
            let mut reply = step.ask(peer, || prompt.clone())?;
            let second =
                step.follow_up(peer, &reply, Opinion::follow_up(&reply), || prompt.clone())?;
            if let Some(second) = &second {
                reply.add_follow_up(second);
            }
            Some(Opinion::new(reply, second))
        };
        let present =
            self.seats.iter().filter(|seat| seat.is_panelist() && !self.has_dropped(&seat.id));
        let opinions: Vec<_> = present.filter_map(hear).collect();
        drop(prompt);
        let took = step.finish()?;

        self.model_replies.extend(opinions.iter().map(|opinion| opinion.reply.clone()));
        let accepted = self.record_peers(opinions);
        self.spend_time(took);
        Ok(accepted.map_err(Into::into))
    }

    /// Asks the arbiter to rule on the peers' issues, and records the ruling. An unreadable ruling
    /// accepts every issue. A model is not asked if no peer answered.
    fn ask_for_ruling(&mut self, log: &Log) -> StageResult {
        let opinions = self.current().opinions.clone();
        if !self.editor_is_arbiter() && opinions.iter().all(|opinion| opinion.reply.answer.is_err())
        {
            return Ok(self.adjudicate(Adjudication::default()));
        }

        let prompt = |run: &Self| run.arbiters_prompt(&prompts::adjudication(run));
        let ArbiterAnswers { first, second } =
            self.ask_arbiter(log, "the arbiter adjudicates", prompt, Adjudication::follow_up)?;
        let first = first.unwrap_or_default();
        let ruling = if self.editor_is_arbiter() {
            serde_json::from_str(&first).unwrap_or_default()
        } else {
            Adjudication::read(&first, second.as_deref(), &opinions)
        };

        if ruling.verdict.is_none() && !self.is_over() {
            self.warn("the adjudication was unreadable, so every issue is accepted.");
        }
        Ok(self.adjudicate(ruling))
    }

    /// Asks the arbiter to revise the plan, and records the revision. A model is not asked if
    /// nobody objected, and an answer that is no plan leaves the plan as it was.
    fn ask_for_revision(&mut self, log: &Log) -> StageResult {
        let round = self.current();
        let arbiter_objects = round.adjudication.as_deref().is_some_and(|ruling| {
            ruling.accepts_any() || ruling.verdict > Some(PlanVerdict::Approve)
        });
        let needs_revision = arbiter_objects || round.opinions.iter().any(Opinion::blocks);
        if !needs_revision && !self.editor_is_arbiter() {
            return Ok(self.revise("", ""));
        }

        // The answer repeats the plan, so a long plan needs a higher token limit.
        let old_plan = self.plan().clone();
        let is_long = old_plan.len() > SHORT_PLAN_BYTES;
        let max_output_tokens = is_long.then_some((old_plan.len() + SHORT_PLAN_BYTES) as u32 / 2);
        let prompt = |run: &Self| Prompt {
            max_output_tokens,
            ..run.arbiters_prompt(&prompts::revision(run))
        };
        let follow_up = |first: &str| PlanRevision::follow_up(first, &old_plan);
        let ArbiterAnswers { first, second } =
            self.ask_arbiter(log, "the arbiter revises", prompt, follow_up)?;

        if self.editor_is_arbiter() {
            let [plan, changes]: [String; 2] =
                serde_json::from_str(&first.unwrap_or_default()).unwrap_or_default();
            return Ok(self.revise(&plan, &changes));
        }
        let revision = first
            .as_deref()
            .and_then(|first| PlanRevision::read(first, second.as_deref(), &old_plan));
        if revision.is_none() && !self.is_over() {
            self.warn("the arbiter's revision was no plan, so the plan stays as it was.");
        }
        let PlanRevision { plan, changes } = revision.unwrap_or_default();
        Ok(self.revise(plan, changes))
    }

    /// Asks the arbiter `prompt`, and then any question that `follow_up` returns for its answer.
    /// The editor gets no follow-up. `activity` names the step, as in `the arbiter revises`.
    ///
    /// Fails with the turn that is due. The run stops if the arbiter fails in a way that will last,
    /// or if the time runs out.
    fn ask_arbiter(
        &mut self,
        log: &Log,
        activity: &str,
        prompt: impl Fn(&Self) -> Prompt,
        follow_up: impl Fn(&str) -> Option<&'static str>,
    ) -> Result<ArbiterAnswers, Due> {
        let mut step = self.step(log, activity);
        let arbiter = self.arbiter();
        if self.editor_is_arbiter() {
            let reply = step.ask_one(arbiter, || prompt(self))?;
            return Ok(ArbiterAnswers { first: reply.answer.ok(), second: None });
        }

        let first = step.ask(arbiter, || prompt(self));
        let second = first.as_ref().and_then(|first| {
            let question = first.text().filter(|_| first.counts()).and_then(follow_up);
            step.follow_up(arbiter, first, question, || prompt(self))?
        });
        self.spend_time(step.finish()?);

        let first = first.and_then(|reply| self.record_arbiter_reply(reply));
        let second = second.and_then(|reply| self.record_arbiter_reply(reply));
        Ok(ArbiterAnswers { first, second })
    }

    /// Records a reply of a model that arbitrates, and returns its text if it counts and the run is
    /// not over. A reply that doesn't count adds a warning, and a failure that will last stops the
    /// run.
    fn record_arbiter_reply(&mut self, reply: Reply) -> Option<Arc<str>> {
        self.model_replies.push(reply.clone());
        if self.is_over() {
            return None;
        }

        self.note_arbiter(&reply);
        if reply.counts() {
            return reply.answer.ok();
        }

        self.warn(&format!(
            "the arbiter {} gave no usable answer. {}",
            reply.id,
            reply.why_not_counted()
        ));
        if reply.error().is_some_and(|failure| failure.kind.is_final()) {
            self.stop(StopReason::ArbiterFailed);
        }
        None
    }

    /// Begins the step for `activity` in the current round, within the time that the run has left.
    fn step<'a>(&self, log: &'a Log, activity: &str) -> Step<'a> {
        let name = self.step_name(activity);
        log.step(&name, &name).within(&self.time)
    }

    /// Puts the current round's number before `activity`, as in `Round 2: the peers review`.
    fn step_name(&self, activity: &str) -> String {
        format!("Round {}: {activity}", self.rounds().len())
    }

    /// Builds a model's prompt, which has `task` after the question's context and files.
    fn prompt(&self, task: &str) -> Prompt {
        self.spec.question.prompt(super::SYSTEM, task)
    }

    /// Builds the arbiter's prompt for `task`. The editor is sent no files, since it can read them
    /// for itself.
    fn arbiters_prompt(&self, task: &str) -> Prompt {
        if !self.editor_is_arbiter() {
            return self.prompt(task);
        }
        Prompt::new(self.spec.question.instructions.as_deref().unwrap_or_default(), task)
    }

    /// Adds a warning about the arbiter in the current round to the run's notes.
    fn warn(&mut self, problem: &str) {
        self.arbiter_warnings.push(self.step_name(problem));
    }

    /// Subtracts the time that a step `took` from the run's limit, and stops the run if none is
    /// left. Only waiting on models counts, so an editor may take its time between steps.
    fn spend_time(&mut self, took: Duration) {
        self.time.left = self.time.left.saturating_sub(took);
        if self.time.left.is_zero() {
            self.stop(StopReason::BudgetExhausted);
        }
    }

    fn editor_is_arbiter(&self) -> bool {
        self.arbiter().source.is_none()
    }
}

/// These functions turn an editor's answers into the text that the log holds. Each tries the answer
/// on a copy of the run and fails if the rules refuse it, so that such an answer is never logged.
impl Consensus {
    /// The text of the turn in which the editor says that the peers are to be asked.
    pub const GO_AHEAD: &str = "Ask the peers.";

    /// Checks the editor's blind review, and returns the text to log.
    pub fn editors_review(&self, review: &str) -> anyhow::Result<String> {
        self.clone().record_blind(review)?;
        Ok(review.to_owned())
    }

    /// Checks the editor's ruling, and returns the JSON to log.
    pub fn editors_ruling(&self, ruling: Adjudication) -> anyhow::Result<String> {
        self.clone().adjudicate(ruling.clone())?;
        Ok(json!(ruling).to_string())
    }

    /// Checks the editor's revised `plan` and its summary of the `changes`, and returns the JSON to
    /// log.
    pub fn editors_revision(&self, plan: &str, changes: &str) -> anyhow::Result<String> {
        self.clone().revise(plan, changes)?;
        Ok(json!([plan, changes]).to_string())
    }
}
