//! Resumes a saved run that was interrupted, or in which turns failed. This is `brainstorm resume`.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{bail, ensure};
use brainstorm_core::chat::Access;
use brainstorm_core::{RetrySetback, Run, Seat, Spec, TurnId};

use super::runs::Reloaded;
use super::{App, claimed_elsewhere_error};
use crate::engine::{Listener, Session};
use crate::failure::FailureKind;
use crate::roster::Seating;

impl App {
    /// Asks the same models the turns that a saved run lacks or that failed. `max_cost_usd`
    /// replaces the run's own cap.
    ///
    /// A finished run with nothing to retry is returned as it is. A retry that would lose an
    /// earlier answer is undone, and is an error.
    pub async fn resume(
        &self,
        run: &Run,
        max_cost_usd: Option<f64>,
        listener: &Listener,
    ) -> anyhow::Result<Arc<Session>> {
        let (mut session, was_finished) = match self.runs.reload(run).await? {
            Reloaded::Finished(session) => (session, true),
            Reloaded::Unfinished(session) => (session, false),
        };
        if was_finished && !can_retry(&session.run) {
            return Ok(session.into());
        }
        ensure!(
            matches!(run.spec, Spec::Debate(_)) || !run.has_hosted_seat(),
            "An editor's subagents held seats in that run, so it can't be resumed here. Ask for \
             it again in the editor. `brainstorm show` has its answers so far."
        );

        pin_models(&mut session.run);
        let again = self.turns_to_retry(&session.run, was_finished)?;
        if again.is_empty() {
            ensure!(self.runs.claim(&session).await?, claimed_elsewhere_error(&session));
        } else {
            session = self.runs.reopen(session, &again).await?;
        }
        if let Some(cap) = max_cost_usd {
            session.set_cap(cap);
        }

        let session = self.drive(self.runs.open(session)?, None, listener).await;
        match &session.setback {
            Some(setback) => bail!(undone_retry_error(&session.run, setback)),
            None => Ok(session),
        }
    }

    /// Returns the failed turns whose models can be asked now. Fails if the run needs a model that
    /// can't be asked, since a turn that was answered once could then be lost for want of a key.
    fn turns_to_retry(&self, run: &Run, was_finished: bool) -> anyhow::Result<HashSet<TurnId>> {
        let seating = Seating::new(&run.seats, &self.registry, &self.deliberation);
        let mut again: HashSet<_> =
            run.failed_turns().filter(|_| can_retry(run)).cloned().collect();

        let mut unready = Vec::new();
        for seat in run.seats.iter().filter(|seat| seat.source.is_some()) {
            if let Some(problem) = problem_of(seat, &seating) {
                unready.push((seat, problem));
            }
        }
        again.retain(|turn| unready.iter().all(|(seat, _)| seat.id != turn.seat));

        let has_nothing_to_do = was_finished && again.is_empty();
        let starts_again = !again.is_empty() || run.is_in_retry();
        for (seat, problem) in unready {
            if has_nothing_to_do || may_be_asked_more(seat, run, starts_again) {
                bail!(
                    "The run can't be resumed, because {} can't be asked. {problem} No model was \
                     called, and `brainstorm show` has its answers so far.",
                    seat.id
                );
            }
        }
        Ok(again)
    }
}

/// Returns true if `run` has a failed turn that `resume` would ask again.
///
/// A run with subagents is never retried: a new answer would change what they are asked next, and
/// only their editor could ask them. Nor is a seat that worked in a copy of the project, since that
/// copy is gone.
pub fn can_retry(run: &Run) -> bool {
    let needs_no_copy = |turn: &TurnId| {
        run.seats.iter().any(|seat| seat.id == turn.seat && seat.access == Access::TextOnly)
    };
    run.failed_turns().any(needs_no_copy) && !run.has_hosted_seat()
}

/// Returns the error message for a retry that was undone because a turn failed.
fn undone_retry_error(run: &Run, RetrySetback { turn, failure }: &RetrySetback) -> String {
    let id = &run.id;
    let mut message = format!(
        "The retry was undone, since it would have lost an answer. {} failed in \"{}\": {}.\n\
         `brainstorm show {id}` has the earlier result, without the new answers. Once that error is fixed, `brainstorm resume {id}` uses them at no cost.",
        turn.seat,
        turn.stage(),
        failure.message.trim_end_matches('.')
    );
    if failure.kind == FailureKind::Budget && run.max_cost_usd.is_some() {
        message.push_str(" Add --max-cost-usd to raise the run's cap.");
    }
    message
}

/// Returns why the model in `seat` can't be asked now. None if it can.
fn problem_of(seat: &Seat, seating: &Seating) -> Option<String> {
    if seat.access != Access::TextOnly {
        return Some("It ran in a copy of the project, which no longer exists.".into());
    }
    match seating.participant(&seat.id, None) {
        Ok(participant) => participant.problem().map(|failure| failure.message.clone()),
        Err(failure) => Some(failure.message),
    }
}

/// Returns true if resuming `run` might send another prompt to `seat`. `starts_again` says that the
/// flow is replayed with new answers, which may change any prompt.
fn may_be_asked_more(seat: &Seat, run: &Run, starts_again: bool) -> bool {
    let last = run.log.replies().rfind(|(turn, _)| turn.seat == seat.id);
    let Some((_, last)) = last else { return true };
    // A seat with a copy of the project has only one turn.
    if seat.access != Access::TextOnly {
        return false;
    }

    // A seat leaves the run after a final failure. But a replay may ask again what it answered
    // before.
    let has_left = last.error().is_some_and(|failure| failure.kind.is_final());
    let has_answered =
        run.log.paid_replies().any(|(turn, reply)| turn.seat == seat.id && reply.answer.is_ok());
    !has_left || (starts_again && has_answered)
}

/// Fixes each seat that names no model to the model that it was asked for earlier in the run. A
/// local server's default model may have changed since.
fn pin_models(Run { seats, log, .. }: &mut Run) {
    for Seat { id, source, .. } in seats {
        let mut replies = log.replies().filter(|(turn, _)| turn.seat == *id);
        if let Some(source) = source.as_mut().filter(|source| source.model.is_none()) {
            source.model = replies.find_map(|(_, reply)| reply.requested_model.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use brainstorm_core::flow::ask;
    use brainstorm_core::{Log, LogEntry, LogRecord, Reply, SeatModel, SeatRole};

    use super::*;
    use crate::failure::Failure;

    #[test]
    fn a_failed_turn_is_not_offered_again_if_it_needs_a_copy_of_the_project() {
        for (access, is_offered) in [(Access::TextOnly, true), (Access::Read("copy".into()), false)]
        {
            let source = Some(SeatModel::default());
            let seat = Seat { source, access, ..Seat::without_provider("a", SeatRole::Panelist) };
            let reply = Reply::new("a", Err(Failure::new(FailureKind::Timeout, "Timed out.")));
            let record =
                LogRecord { at: Default::default(), entry: LogEntry::reply("ask", "a", reply) };
            let run = Run {
                id: "run".into(),
                created_at: String::new(),
                spec: ask::Spec::default().into(),
                seats: vec![seat],
                max_cost_usd: None,
                origin: Default::default(),
                log: Log(vec![record]),
            };
            assert_eq!(can_retry(&run), is_offered);
        }
    }
}
