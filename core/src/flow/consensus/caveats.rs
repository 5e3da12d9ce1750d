//! What a reader must know before relying on a run's outcome.

use super::{Consensus, Opinion};
use crate::Flow;
use crate::tally::Status;

impl Consensus {
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        let last = self.last_heard();
        let turnout =
            if self.status() == Status::Failed { "No peer answered" } else { "The run is partial" };
        for opinion in last.opinions.iter() {
            let id = &opinion.reply.id;
            let all = || self.rounds().iter().flat_map(|round| round.opinions.iter());
            let turns = || all().filter(|turn| turn.reply.id == *id);
            let Some(lost) = turns().rfind(|turn| !turn.reply.counts()) else { continue };
            let said = turns().rfind(|turn| turn.reply.answer.is_ok());
            let objected = opinion.reply.answer.is_err() && said.is_some_and(Opinion::blocks);
            let standing = if objected { " It never withdrew its objection." } else { "" };
            caveats.push(format!("{turnout}: {id} {}{standing}", lost.position()));
        }
        let approving = last.opinions.iter().filter(|opinion| opinion.approves()).count();
        if self.has_converged() && self.approving_models() == 1 {
            caveats.push(match approving {
                1 => "Only one peer's opinion stands beside the arbiter's.".into(),
                _ => format!("The {approving} approving peers are one model, and count as one."),
            });
        }
        for echo in last.opinions.iter().filter(|it| it.approves() && !self.is_second_voice(it)) {
            caveats
                .push(format!("{} is the arbiter's own model, so no second voice.", echo.reply.id));
        }
        for (round, number) in self.rounds().iter().zip(1..self.rounds().len()) {
            if round.change.is_none()
                && round.adjudication.as_ref().is_some_and(|it| it.accepts_any())
            {
                caveats.push(format!(
                    "Round {number} accepted an issue, and left the plan as it was."
                ));
            }
        }
        for (_, number) in self.rounds().iter().zip(1..).filter(|(round, _)| round.is_rewritten) {
            caveats.push(format!(
                "Round {number} rewrote much of the plan. Check that nothing you need was lost."
            ));
        }
        if last.change.is_some() {
            caveats.push("No peer has reviewed the last revision of the plan.".into());
        }
        caveats
    }
}
