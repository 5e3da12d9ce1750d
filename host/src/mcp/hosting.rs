//! Starts and pauses the job that drives a run while the editor's subagents fill its hosted seats.
//!
//! The call that plans such a run ends by returning its tickets. This job starts when a ticket is
//! first used, and `brainstorm_result` waits for it as for any other job. The run's `Mailbox`
//! passes prompts and answers between the job and the subagents.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use tokio::time::timeout;

use super::jobs::{Job, Jobs};
use super::{Service, ToolOutput};
use crate::engine::hosted::{Mailbox, MailboxPhase};
use crate::report::Format;

/// The timeout for each of the two waits in [`pause`]. A paused job ends at once, unless a
/// provider's model is still answering.
const PAUSE_WAIT: Duration = Duration::from_secs(5);

/// Makes sure that a job drives the mailbox's run, and starts one if none does. Returns once the
/// mailbox takes answers, or the run has ended.
pub async fn ensure_running(service: &Arc<Service>, mailbox: &Arc<Mailbox>) -> anyhow::Result<()> {
    while mailbox.phase() == MailboxPhase::Idle {
        // The lock is held until the mailbox is open, since only then can `pause` end the job.
        let _starting = mailbox.starting.lock().await;
        let running = service.jobs.watch(&mailbox.session_id).map(|watcher| watcher.job);
        let job = match running {
            Some(job) => job,
            // The run may have ended during the wait for the lock.
            None if mailbox.phase() != MailboxPhase::Idle => break,
            None => start_job(service, mailbox)?,
        };
        tokio::select! {
            _ = job.ended() => {}
            () = mailbox.taken_up() => {}
        }
    }
    Ok(())
}

/// Starts a background job that serves the mailbox's tickets until the run ends or is paused. Its
/// result has the format of the session's last result. If it fails, the tickets are abandoned.
fn start_job(service: &Arc<Service>, mailbox: &Arc<Mailbox>) -> anyhow::Result<Arc<Job>> {
    let id = &mailbox.session_id;
    let format = service.jobs.last_result(id).map_or(Format::Brief, |result| result.format);
    let watcher = Jobs::start(service, id, format, |listener| {
        let service = service.clone();
        let mailbox = mailbox.clone();
        async move {
            let served = service.app.serve_tickets(&mailbox, &listener).await;
            let session = served.inspect_err(|_| mailbox.enter(MailboxPhase::Abandoned))?;
            Ok(ToolOutput::Report(session))
        }
    })?;
    watcher.job.detach();
    Ok(watcher.job)
}

/// Ends the job that serves a hosted debate's tickets, so that the editor can hand in answers
/// itself. The debate is left waiting, with all the answers so far.
///
/// No ticket can start the job again until the returned guard is dropped. Returns None if the
/// session is no hosted debate, or the lock can't be had in time.
pub async fn pause(service: &Service, session_id: &str) -> Option<OwnedMutexGuard<()>> {
    let mailbox = service.app.runs.tickets.mailbox(session_id)?;
    if !mailbox.can_be_collected {
        return None;
    }

    // If either wait times out, the caller is told of the running job when it starts its own.
    let guard = timeout(PAUSE_WAIT, mailbox.starting.clone().lock_owned()).await.ok()?;
    if let Some(watcher) = service.jobs.watch(session_id)
        && mailbox.phase() == MailboxPhase::Open
    {
        mailbox.enter(MailboxPhase::Idle);
        let _ = timeout(PAUSE_WAIT, watcher.job.ended()).await;
    }
    Some(guard)
}
