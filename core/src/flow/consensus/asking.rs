//! Who is asked what at each stage. A model and the editor arbitrate under the same rules.

use std::cell::LazyCell;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::{Adjudication, Consensus, Opinion, Stage, Stop, prompts};
use crate::chat::Prompt;
use crate::read::revision::Revision;
use crate::read::verdict::Verdict;
use crate::tally::{Status, distinct_models};
use crate::{Due, Flow, IsStopped, Log, Part, Reply, Seat, Step};

const SHORT_PLAN_BYTES: usize = 4096;

impl Flow for Consensus {
    fn advance(&mut self, log: &Log, _: IsStopped) -> Result<(), Due> {
        loop {
            let taken = match self.stage() {
                Stage::AwaitBlind => self.review_blind(log)?,
                Stage::AwaitPeers => self.hear_peers(log)?,
                Stage::AwaitAdjudication => self.rule(log)?,
                Stage::AwaitRevision => self.take_revision(log)?,
                Stage::Converged | Stage::Unresolved(_) => return Ok(()),
            };
            if let (Err(error), false) = (taken, self.is_over()) {
                self.warn(&format!("{error:#}"));
                self.stop(Stop::ArbiterFailed);
            }
        }
    }

    fn replies(&self) -> Vec<&Reply> {
        self.asked.iter().collect()
    }

    /// The turnout of the peers, over all rounds.
    fn status(&self) -> Status {
        Status::of(self.opinions().map(|opinion| &opinion.reply))
    }

    fn independent_models(&self) -> usize {
        distinct_models(self.last_heard().opinions.iter().map(|opinion| &opinion.reply))
    }

    fn notes(&self) -> Vec<String> {
        [self.mishaps.clone(), self.caveats()].concat()
    }
}

/// Due, or else whether the rules took the step.
type Taken = Result<anyhow::Result<()>, Due>;

impl Consensus {
    pub fn arbiter(&self) -> &Seat {
        self.seats.iter().find(|seat| seat.part == Part::Judge).expect("a consensus has an arbiter")
    }

    fn review_blind(&mut self, log: &Log) -> Taken {
        let prompt = |run: &Self| run.arbiters_prompt(&prompts::review(run));
        let [review, _] = self.ask_arbiter(log, "the arbiter reviews blind", prompt, |_| None)?;
        let Some(review) = review else {
            self.stop(Stop::ArbiterFailed);
            return Ok(Ok(()));
        };
        Ok(self.record_blind(&review))
    }

    fn hear_peers(&mut self, log: &Log) -> Taken {
        let doing = "the peers review";
        // The editor says when the peers are asked.
        if self.is_editors() {
            let go_ahead = || Prompt::new("", "Say when the peers are to be asked.");
            self.step(log, doing).one(self.arbiter(), go_ahead)?;
        }
        let mut step = self.step(log, doing);
        let prompt = LazyCell::new(|| self.prompt(&prompts::review(self)));
        let hear = |peer: &Seat| {
            let mut reply = step.ask(peer, || prompt.clone())?;
            let second =
                step.follow_up(peer, &reply, Opinion::follow_up(&reply), || prompt.clone())?;
            second.iter().for_each(|second| reply.add_follow_up(second));
            Some(Opinion::new(reply, second))
        };
        let present =
            self.seats.iter().filter(|seat| seat.is_panelist() && !self.has_dropped(&seat.id));
        let opinions: Vec<_> = present.filter_map(hear).collect();
        drop(prompt);
        let took = step.finish()?;
        self.asked.extend(opinions.iter().map(|opinion| opinion.reply.clone()));
        let taken = self.record_peers(opinions);
        self.spend(took);
        Ok(taken.map_err(Into::into))
    }

    fn rule(&mut self, log: &Log) -> Taken {
        let opinions = self.current().opinions.clone();
        if !self.is_editors() && opinions.iter().all(|opinion| opinion.reply.answer.is_err()) {
            return Ok(self.adjudicate(Adjudication::default()));
        }
        let prompt = |run: &Self| run.arbiters_prompt(&prompts::adjudication(run));
        let [first, second] =
            self.ask_arbiter(log, "the arbiter adjudicates", prompt, Adjudication::follow_up)?;
        let first = first.unwrap_or_default();
        let ruling = if self.is_editors() {
            serde_json::from_str(&first).unwrap_or_default()
        } else {
            Adjudication::read(&first, second.as_deref(), &opinions)
        };
        if ruling.verdict.is_none() && !self.is_over() {
            self.warn("the adjudication was unreadable, so every issue is accepted.");
        }
        Ok(self.adjudicate(ruling))
    }

    fn take_revision(&mut self, log: &Log) -> Taken {
        let (round, old) = (self.current(), self.plan().clone());
        let objects = |it: &Adjudication| it.accepts_any() || it.verdict > Some(Verdict::Approve);
        let is_faulted = round.opinions.iter().any(Opinion::blocks)
            || round.adjudication.as_deref().is_some_and(objects);
        if !is_faulted && !self.is_editors() {
            return Ok(self.revise("", ""));
        }
        // The answer repeats the plan, which may not fit in the usual room.
        let room =
            (old.len() > SHORT_PLAN_BYTES).then_some((old.len() + SHORT_PLAN_BYTES) as u32 / 2);
        let prompt = |run: &Self| Prompt {
            max_output_tokens: room,
            ..run.arbiters_prompt(&prompts::revision(run))
        };
        let [first, second] = self.ask_arbiter(log, "the arbiter revises", prompt, |first| {
            Revision::follow_up(first, &old)
        })?;
        if self.is_editors() {
            let [plan, changes]: [String; 2] =
                serde_json::from_str(&first.unwrap_or_default()).unwrap_or_default();
            return Ok(self.revise(&plan, &changes));
        }
        let revision =
            first.as_deref().and_then(|first| Revision::read(first, second.as_deref(), &old));
        if revision.is_none() && !self.is_over() {
            self.warn("the arbiter's revision was no plan, so the plan stays as it was.");
        }
        let Revision { plan, changes } = revision.unwrap_or_default();
        Ok(self.revise(plan, changes))
    }

    /// The arbiter's answer and that to its follow-up, each only if it counts. A failure that will
    /// last stops the run.
    fn ask_arbiter(
        &mut self,
        log: &Log,
        doing: &str,
        prompt: impl Fn(&Self) -> Prompt,
        follow_up: impl Fn(&str) -> Option<&'static str>,
    ) -> Result<[Option<Arc<str>>; 2], Due> {
        let (mut step, arbiter) = (self.step(log, doing), self.arbiter());
        if self.is_editors() {
            return Ok([step.one(arbiter, || prompt(self))?.answer.ok(), None]);
        }
        let first = step.ask(arbiter, || prompt(self));
        let second = first.as_ref().and_then(|first| {
            let question = first.text().filter(|_| first.counts()).and_then(follow_up);
            step.follow_up(arbiter, first, question, || prompt(self))?
        });
        self.spend(step.finish()?);
        Ok([first, second].map(|reply| self.text_or_warn(reply?)))
    }

    fn text_or_warn(&mut self, reply: Reply) -> Option<Arc<str>> {
        self.asked.push(reply.clone());
        if self.is_over() {
            return None;
        }
        self.note_arbiter(&reply);
        if reply.counts() {
            return reply.answer.ok();
        }
        self.warn(&format!("the arbiter {} gave no usable answer. {}", reply.id, reply.fault()));
        if reply.error().is_some_and(|failure| failure.kind.is_final()) {
            self.stop(Stop::ArbiterFailed);
        }
        None
    }

    fn step<'a>(&self, log: &'a Log, doing: &str) -> Step<'a> {
        let name = self.step_name(doing);
        log.step(&name, &name).within(&self.time)
    }

    fn step_name(&self, doing: &str) -> String {
        format!("Round {}: {doing}", self.rounds().len())
    }

    fn prompt(&self, task: &str) -> Prompt {
        self.spec.question.prompt(super::SYSTEM, task)
    }

    /// The editor is sent no files, since it can read them for itself.
    fn arbiters_prompt(&self, task: &str) -> Prompt {
        if !self.is_editors() {
            return self.prompt(task);
        }
        Prompt::new(self.spec.question.instructions.as_deref().unwrap_or_default(), task)
    }

    fn warn(&mut self, mishap: &str) {
        self.mishaps.push(self.step_name(mishap));
    }

    /// Only waiting on models uses up the time, so an editor may take its own between steps.
    fn spend(&mut self, took: Duration) {
        self.time.left = self.time.left.saturating_sub(took);
        if self.time.left.is_zero() {
            self.stop(Stop::BudgetExhausted);
        }
    }

    fn is_editors(&self) -> bool {
        self.arbiter().source.is_none()
    }
}

/// The editor's answers, as the log holds them. Each is tried on a copy, so that one which the rules
/// refuse is never logged.
impl Consensus {
    pub const GO_AHEAD: &str = "Ask the peers.";

    pub fn editors_review(&self, review: &str) -> anyhow::Result<String> {
        self.clone().record_blind(review)?;
        Ok(review.to_owned())
    }

    pub fn editors_ruling(&self, ruling: Adjudication) -> anyhow::Result<String> {
        self.clone().adjudicate(ruling.clone())?;
        Ok(json!(ruling).to_string())
    }

    pub fn editors_revision(&self, plan: &str, changes: &str) -> anyhow::Result<String> {
        self.clone().revise(plan, changes)?;
        Ok(json!([plan, changes]).to_string())
    }
}
