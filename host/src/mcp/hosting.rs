//! The job that works on a run while subagents take its hosted seats.
//!
//! The call that starts such a run ends with its tickets. This job starts when one is first used,
//! and `brainstorm_result` waits for it as for any other.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use tokio::time::timeout;

use super::jobs::{Job, Jobs};
use super::{Output, Service};
use crate::engine::hosted::{Mailbox, Phase};
use crate::report::Format;

/// A paused job ends at once, unless a provider's model is still answering.
const PAUSE_WAIT: Duration = Duration::from_secs(5);

/// Returns once the mailbox takes answers, or its run has ended.
pub async fn take_up(service: &Arc<Service>, mailbox: &Arc<Mailbox>) -> anyhow::Result<()> {
    let running = || service.jobs.watch(&mailbox.session_id).map(|watcher| watcher.job);
    while mailbox.phase() == Phase::Idle {
        // It is held until the mailbox is open, since only then can `pause` end the job.
        let _starting = mailbox.starting.lock().await;
        let job = match running() {
            Some(job) => job,
            // The run may have ended during the wait for the lock.
            None if mailbox.phase() != Phase::Idle => break,
            None => start(service, mailbox)?,
        };
        tokio::select! {
            _ = job.ended() => {}
            () = mailbox.taken_up() => {}
        }
    }
    Ok(())
}

fn start(service: &Arc<Service>, mailbox: &Arc<Mailbox>) -> anyhow::Result<Arc<Job>> {
    let id = &mailbox.session_id;
    let format = service.jobs.last_result(id).map_or(Format::Brief, |result| result.format);
    let watcher = Jobs::start(service, id, format, |listener| {
        let (service, mailbox) = (service.clone(), mailbox.clone());
        async move {
            let served = service.app.serve_tickets(&mailbox, &listener).await;
            Ok(Output::Report(served.inspect_err(|_| mailbox.enter(Phase::Abandoned))?))
        }
    })?;
    watcher.job.detach();
    Ok(watcher.job)
}

/// Ends the job of a debate, and leaves the debate waiting with all the answers so far. No ticket
/// starts it again until the guard is dropped.
pub async fn pause(service: &Service, session_id: &str) -> Option<OwnedMutexGuard<()>> {
    let mailbox = service.app.runs.tickets.mailbox(session_id).filter(|it| it.can_be_collected)?;
    // After either wait runs out, the caller is told of the running job when it tries to start its own.
    let guard = timeout(PAUSE_WAIT, mailbox.starting.clone().lock_owned()).await.ok()?;
    if let Some(watcher) = service.jobs.watch(session_id).filter(|_| mailbox.phase() == Phase::Open)
    {
        mailbox.enter(Phase::Idle);
        let _ = timeout(PAUSE_WAIT, watcher.job.ended()).await;
    }
    Some(guard)
}
