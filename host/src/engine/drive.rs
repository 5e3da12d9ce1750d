//! The engine's loop. It starts each turn and lookup as soon as it is due, so that one seat's
//! lookups never wait for another seat's answer.

use std::collections::HashSet;
use std::sync::Arc;

use brainstorm_core::lookup::Lookup;
use brainstorm_core::{Due, LogEntry, Reply, Run, TimeLimit, Turn, TurnId};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use super::budget::Budget;
use super::hosted::{Mailbox, MailboxPhase};
use super::lookups::Lookups;
use super::{Batch, Event, Listener, Session, mask_secrets, masking, turn};
use crate::providers::learn_keys;
use crate::roster::Seating;
use crate::store::{Account, RunState, Store};

/// What one finished turn, or one batch of lookups, adds to the log.
struct WorkResult {
    entries: Vec<LogEntry>,
    /// Whether something may now be due that need not wait for the other seats.
    may_make_more_due: bool,
}

/// The turns and lookups that are under way.
#[derive(Default)]
struct Running<'a> {
    work: FuturesUnordered<BoxFuture<'a, WorkResult>>,
    /// The ids of the turns in `work`, so that none is started twice.
    turns: HashSet<TurnId>,
    /// The one batch of lookups in `work`, if there is one.
    lookups: HashSet<Lookup>,
}

/// Runs `session` until it is done or waits for the editor: advances the flow, starts what is due,
/// and logs and saves each reply as it arrives.
///
/// `seating` has each seat's provider, `account` is who pays, and `exclude` has the paths that the
/// config keeps from lookups.
///
/// Hosted seats are asked only while the session's mailbox is open. Until then, a run in which one
/// is due asks nobody, so that nothing is paid for if the editor never starts its subagents.
pub async fn drive(
    session: &mut Session,
    seating: &Seating,
    (store, account): (&Store, Option<Account>),
    exclude: &[String],
    listener: &Listener,
) {
    let spent = session.run.log.held_usd() + session.taken_by_others_usd;
    let budget = Budget::new(store, account, session.run.max_cost_usd, spent);
    let mailbox = session.mailbox.clone();
    let run_id = &session.run.id.clone();
    let mut stage = String::new();
    let mut may_quote_secret = masking::any_has_secret(&session.run.spec, &session.run.log);
    let view = session.run.spec.question().and_then(|question| question.view.clone());
    let lookups = Lookups::new(view, exclude);
    let mut running = Running::default();
    // The keys are held until the turns are over, so that a failed key command is not run again.
    let mut _keys = Vec::new();

    loop {
        if session.is_large() {
            listener(Event::Large);
        }
        let Some(mut due) = session.advance().await else { break };

        // Of the editor's turns, only those of hosted seats are asked here.
        let open_mailbox =
            mailbox.as_deref().filter(|mailbox| mailbox.phase() == MailboxPhase::Open);
        due.editor_turns
            .retain(|turn| mailbox.as_ref().is_some_and(|mailbox| mailbox.has_seat(&turn.id.seat)));
        if open_mailbox.is_none() && !due.editor_turns.is_empty() {
            due = Due::default();
        }

        running.take_new(&mut due);
        if running.turns.is_empty() && running.lookups.is_empty() {
            break;
        }

        if !due.stage.is_empty() && due.stage != stage {
            stage = due.stage;
            listener(Event::Stage(&stage));
        }
        tracing::debug!(run = session.run.id, stage, turns = due.turns.len(), "step");
        if running.work.is_empty() {
            // Every provider's key must be known before a prompt is sent, so that it can be masked.
            _keys = learn_keys(seating.all()).await;
        }
        session.save(store, RunState::Running, None).await;

        if !due.lookups.is_empty() {
            let answered = lookups.answer(due.lookups);
            let work = answered.map(|entries| WorkResult { entries, may_make_more_due: true });
            running.work.push(work.boxed());
        }

        let is_paid =
            |turn: &&TurnId| open_mailbox.is_none_or(|mailbox| !mailbox.has_seat(&turn.seat));
        let batch = Batch {
            run_id,
            listener,
            budget: &budget,
            is_live: session.is_watched,
            turns_under_way: running.turns.iter().filter(is_paid).count(),
            may_quote_secret,
        };
        for turn in due.turns {
            running.work.push(ask_provider(batch, seating, due.time_limit.clone(), turn).boxed());
        }
        if let Some(mailbox) = open_mailbox {
            for turn in due.editor_turns {
                running.work.push(ask_subagent(batch, mailbox, turn).boxed());
            }
            if running.lookups.is_empty() {
                mailbox.settle();
            }
        }
        may_quote_secret |= running.log_until_more_is_due(session, store, listener).await;
    }
    drop(running);
    session.warnings.extend(budget.finish_recording().await);
}

impl Running<'_> {
    /// Removes from `due` all that has already been started, and marks the rest as under way.
    fn take_new(&mut self, due: &mut Due) {
        due.turns.retain(|turn| self.turns.insert(turn.id.clone()));
        due.editor_turns.retain(|turn| self.turns.insert(turn.id.clone()));
        // Only one batch of lookups runs at a time. Those that come due meanwhile stay due, and
        // then all share the next batch.
        if self.lookups.is_empty() {
            self.lookups.extend(due.lookups.iter().cloned());
        } else {
            due.lookups.clear();
        }
    }

    /// Logs and saves work as it ends, until all of it has ended or the flow may have more to ask.
    /// Returns whether any new answer had a key-shaped string.
    async fn log_until_more_is_due(
        &mut self,
        session: &mut Session,
        store: &Store,
        listener: &Listener,
    ) -> bool {
        let mut has_secret = false;
        let at_once = self.work.len();
        let mut work = (&mut self.work).ready_chunks(at_once);
        while let Some(ended) = work.next().await {
            let may_make_more_due = ended.iter().any(|result| result.may_make_more_due);
            let mut finished = Vec::new();
            for entry in ended.into_iter().flat_map(|result| result.entries) {
                match &entry {
                    LogEntry::Reply(turn, reply) => {
                        trace_turn(&session.run, turn, reply);
                        has_secret |= masking::has_secret(reply);
                        self.turns.remove(turn);
                        finished.push((turn.clone(), reply.clone()));
                    }
                    LogEntry::Seen(lookup, _) => {
                        self.lookups.remove(lookup);
                    }
                    LogEntry::Note(_) | LogEntry::SetAside(_) | LogEntry::Checkpoint(_) => {}
                }
                session.record(entry);
            }

            // Save before telling the front end, so that what it has reported survives a kill.
            session.save(store, RunState::Running, None).await;
            for (turn, reply) in &finished {
                listener(Event::Finished(turn, reply));
            }
            if may_make_more_due {
                break;
            }
        }
        // A hosted turn ends with no reply when its mailbox closes.
        if self.work.is_empty() {
            self.turns.clear();
        }
        has_secret
    }
}

/// Asks one turn of its seat's provider, within the run's time `limit` if it has one. A seat whose
/// provider can't be set up gets a failed reply.
async fn ask_provider(
    batch: Batch<'_>,
    seating: &Seating,
    limit: Option<Arc<TimeLimit>>,
    Turn { id, prompt }: Turn,
) -> WorkResult {
    (batch.listener)(Event::Started(&id));
    // An answer that may ask for lookups should have them made at once.
    let may_make_more_due = prompt.lookups.is_some();
    let reply = match seating.participant(&id.seat, limit.as_deref()) {
        Ok(participant) => turn::take(&batch, &id, &participant, prompt).await,
        Err(failure) => Reply::new(&id.seat, Err(failure)),
    };
    WorkResult { entries: vec![LogEntry::Reply(id, reply.into())], may_make_more_due }
}

/// Masks a hosted seat's turn and posts it to the `mailbox`. The future ends with the subagent's
/// reply, or with no entry if the mailbox closes first.
///
/// This is no `async fn`, because the turn must be posted before the caller settles the mailbox.
fn ask_subagent<'a>(
    batch: Batch<'a>,
    mailbox: &'a Mailbox,
    mut turn: Turn,
) -> impl Future<Output = WorkResult> + 'a {
    let mut notes = mask_secrets(&mut turn.prompt, batch.may_quote_secret);
    let attachments = turn.prompt.messages.iter().flat_map(|message| &message.attachments);
    notes.extend(attachments.map(|file| {
        format!(
            "{} was not sent: hosted prompts are text, so this answer doesn't count.",
            file.name
        )
    }));

    let id = turn.id.clone();
    let posted = mailbox.post(turn);
    async move {
        let Some(mut reply) = posted.await else {
            return WorkResult { entries: Vec::new(), may_make_more_due: true };
        };
        reply.notes.extend(notes);
        let entry = masking::mask_editors_entry(LogEntry::Reply(id, reply.into()));
        WorkResult { entries: vec![entry], may_make_more_due: true }
    }
}

/// Writes a finished turn to the diagnostic log, without any of its text.
fn trace_turn(run: &Run, turn: &TurnId, reply: &Reply) {
    tracing::info!(
        run = run.id,
        step = turn.step,
        seat = turn.seat,
        error = reply.error().map(|failure| failure.kind.name()),
        ms = reply.elapsed.as_millis() as u64,
        tokens = reply.usage.map(|usage| usage.total()),
        usd = reply.cost.usd(),
        "turn"
    );
}
