//! Words the warnings that a reader needs before relying on the outcome of a consensus run.

use super::{Consensus, Opinion};
use crate::Flow;
use crate::tally::Status;

impl Consensus {
    /// Returns the run's warnings: on peers whose replies did not count, on approvals that weigh
    /// less than they seem to, and on revisions that need a second look.
    pub fn caveats(&self) -> Vec<String> {
        [self.turnout_caveats(), self.approval_caveats(), self.revision_caveats()].concat()
    }

    /// Returns a warning for each peer that, in any round, gave a reply that does not count.
    fn turnout_caveats(&self) -> Vec<String> {
        let turnout =
            if self.status() == Status::Failed { "No peer answered" } else { "The run is partial" };
        let mut caveats = Vec::new();
        for latest in self.last_heard().opinions.iter() {
            let id = &latest.reply.id;
            let turns = || self.opinions().filter(|turn| turn.reply.id == *id);
            let Some(uncounted) = turns().rfind(|turn| !turn.reply.counts()) else { continue };

            let last_answer = turns().rfind(|turn| turn.reply.answer.is_ok());
            let left_objecting =
                latest.reply.answer.is_err() && last_answer.is_some_and(Opinion::blocks);
            let objection = if left_objecting { " It never withdrew its objection." } else { "" };
            caveats.push(format!("{turnout}: {id} {}{objection}", uncounted.position()));
        }
        caveats
    }

    /// Returns warnings if the approving peers are only one model, or include the arbiter's own.
    fn approval_caveats(&self) -> Vec<String> {
        let opinions = &self.last_heard().opinions;
        let approving = Vec::from_iter(opinions.iter().filter(|opinion| opinion.approves()));

        let mut caveats = Vec::new();
        if self.has_converged() && self.approving_models() == 1 {
            caveats.push(match approving.len() {
                1 => "Only one peer's approval counts, besides the arbiter's.".into(),
                peers => format!("The {peers} approving peers are one model, and count as one."),
            });
        }
        for opinion in approving {
            if !self.is_independent_approval(opinion) {
                let id = &opinion.reply.id;
                caveats.push(format!(
                    "{id} is the same model as the arbiter, so its approval is not a second \
                     opinion."
                ));
            }
        }
        caveats
    }

    /// Returns warnings if an accepted issue changed nothing, if a revision rewrote much of the
    /// plan, or if the last revision was never reviewed.
    fn revision_caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        let earlier_rounds = &self.rounds()[..self.rounds().len() - 1];
        for (round, number) in earlier_rounds.iter().zip(1..) {
            let accepted_issue =
                round.adjudication.as_ref().is_some_and(|ruling| ruling.accepts_any());
            if accepted_issue && round.change.is_none() {
                caveats.push(format!(
                    "Round {number} accepted an issue, and left the plan as it was."
                ));
            }
        }
        for (round, number) in self.rounds().iter().zip(1..) {
            if round.is_rewritten {
                caveats.push(format!(
                    "Round {number} rewrote much of the plan. Check that nothing you need was lost."
                ));
            }
        }
        if self.last_heard().change.is_some() {
            caveats.push("No peer has reviewed the last revision of the plan.".into());
        }
        caveats
    }
}
