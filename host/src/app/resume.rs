//! Going on with a saved run that was interrupted.

use std::sync::Arc;

use anyhow::{bail, ensure};
use brainstorm_core::chat::Access;
use brainstorm_core::{Run, Seat, Spec};

use super::runs::Reloaded;
use super::{App, elsewhere};
use crate::engine::{Listener, Session};
use crate::roster::Seating;

impl App {
    /// Asks the turns that a saved run lacks, of the same models.
    pub async fn resume(&self, run: &Run, listener: &Listener) -> anyhow::Result<Arc<Session>> {
        let mut session = match self.runs.reload(run).await? {
            Reloaded::Finished(session) => return Ok(session.into()),
            Reloaded::Unfinished(session) => session,
        };
        ensure!(
            matches!(run.spec, Spec::Debate(_)) || !run.has_hosted_seat(),
            "An editor's subagents held seats in that run, so it can't go on here. Ask for it again in \
             the editor. `brainstorm show` has its answers so far."
        );
        pin_models(&mut session.run);
        self.check_seats(&session.run)?;
        ensure!(self.runs.claim(&session).await?, elsewhere(&session));
        Ok(self.go_on(self.runs.open(session)?, None, listener).await)
    }

    /// A seat that failed now for want of a key would stay failed in the run.
    fn check_seats(&self, run: &Run) -> anyhow::Result<()> {
        let seating = Seating::new(&run.seats, &self.registry, &self.deliberation);
        for Seat { id, access, .. } in run.seats.iter().filter(|seat| seat.source.is_some()) {
            let last = run.log.replies().rfind(|(turn, _)| turn.seat == *id);
            let has_left =
                last.and_then(|(_, reply)| reply.error()).is_some_and(|it| it.kind.is_final());
            let problem = match seating.participant(id, None) {
                _ if has_left => continue,
                _ if *access != Access::TextOnly && last.is_none() => {
                    "It worked in a copy of the project, which is gone.".into()
                }
                Err(failure) => failure.message,
                Ok(participant) => match participant.problem() {
                    Some(failure) => failure.message.clone(),
                    None => continue,
                },
            };
            bail!(
                "The run can't go on, as {id} can't be asked. {problem} Nobody was called, and `brainstorm show` has its answers so far."
            );
        }
        Ok(())
    }
}

/// A local server's first model may be another by now.
fn pin_models(Run { seats, log, .. }: &mut Run) {
    for Seat { id, source, .. } in seats {
        let mut replies = log.replies().filter(|(turn, _)| turn.seat == *id);
        if let Some(source) = source.as_mut().filter(|source| source.model.is_none()) {
            source.model = replies.find_map(|(_, reply)| reply.requested_model.clone());
        }
    }
}
