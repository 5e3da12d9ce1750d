//! Drives a session through the engine, and leaves it in a consistent state even if the call is
//! cancelled.

use std::sync::Arc;

use super::{App, Lease};
use crate::engine::hosted::MailboxPhase;
use crate::engine::{self, Listener, Session};
use crate::results;
use crate::roster::Seating;
use crate::store::RunState;

/// A guard around a run that the engine is driving. If the call is cancelled, the guard is dropped
/// while it still has the lease, and keeps the answers that were paid for.
struct ActiveRun<'a> {
    app: &'a App,
    /// None once the call has ended normally.
    lease: Option<Lease<'a, Session>>,
    /// The session as it was while it waited for the editor. None for a new run.
    before: Option<Session>,
}

impl App {
    /// Drives the run until it is done or waits for the editor, saves it, and releases the lease.
    /// `before` is the session without the editor's latest turn, to go back to if the call is
    /// cancelled.
    pub(super) async fn drive(
        &self,
        lease: Lease<'_, Session>,
        before: Option<Session>,
        listener: &Listener,
    ) -> Arc<Session> {
        let mut active = ActiveRun { app: self, lease: None, before };
        let session = &mut active.lease.insert(lease).value;
        session.is_watched = self.is_watched;
        let seating = Seating::new(&session.run.seats, &self.registry, &self.deliberation);
        let account =
            session.save_target.clone().map(|save_target| self.recording.account(save_target));
        let exclude = &self.registry.choices.defaults.exclude;

        engine::drive(session, &seating, (&self.store, account.clone()), exclude, listener).await;
        if session.end_retry() {
            // The retry was undone, and the run may not have been finished when that retry began.
            engine::drive(session, &seating, (&self.store, account), exclude, listener).await;
        }

        if let Some(saving) = &mut session.saving {
            saving.failure = None;
        }
        let result = (session.is_done && session.is_saved()).then(|| results::json(session));
        let state = if session.is_done { RunState::Done } else { RunState::Waiting };
        session.save(&self.store, state, result).await;

        let lease = active.lease.take().expect("only a drop takes it");
        if let Some(mailbox) = &lease.value.mailbox {
            mailbox.enter(if lease.value.is_done {
                MailboxPhase::Finished
            } else {
                MailboxPhase::Idle
            });
        }
        self.runs.release(lease)
    }
}

impl Drop for ActiveRun<'_> {
    /// Handles a cancelled call. The run is saved as stopped, and cached so that the caller can
    /// still get its answers. A run that had waited for the editor goes back to that point, and a
    /// new run is closed.
    fn drop(&mut self) {
        let Some(mut lease) = self.lease.take() else { return };
        let mut session = lease.value.clone();
        // A run that had ended was cancelled during its last write, which completes by itself.
        if let Some(update) = session.update(RunState::Stopped, None).filter(|_| !session.is_done) {
            drop(self.app.store.save(update));
        }

        let before = self.before.take().filter(|_| !session.is_done);
        let known_replies = before.as_ref().map_or(0, |before| before.run.log.replies().count());
        let was_paid = (session.run.log.replies().skip(known_replies))
            .any(|(_, reply)| reply.answer.is_ok() && !reply.is_from_editor());
        let had_result = before.is_some()
            || session.run.spec.earlier().is_some_and(|earlier| earlier.id == session.run.id);
        // If subagents were answering, the run's last result holds only their tickets, which are
        // now void.
        let took_tickets =
            session.mailbox.as_ref().is_some_and(|mailbox| mailbox.phase() == MailboxPhase::Open);

        match before {
            None => {
                if let Some(mailbox) = lease.close().mailbox {
                    mailbox.enter(MailboxPhase::Abandoned);
                }
            }
            Some(before) => {
                // The tail keeps the new entries, which count again if the editor repeats its turn.
                session.stopped_call_records = session.run.log.0[before.run.log.0.len()..].to_vec();
                lease.value = before;
                lease.value.stopped_call_records.clone_from(&session.stopped_call_records);
                lease.save();
            }
        }

        // If nothing new was answered, the run's last result is more useful than a stopped one.
        if had_result && !was_paid && !took_tickets {
            return;
        }
        self.app.runs.keep_stopped(session);
    }
}
