//! The job that works on a run while subagents take its hosted seats.
//!
//! The call that starts such a run ends with its tickets. This job starts when one is first used,
//! and `brainstorm_result` waits for it as for any other.

use std::sync::Arc;

use super::jobs::{Job, Jobs};
use super::{Output, Service};
use crate::engine::hosted::{Mailbox, Phase};
use crate::report::Format;

/// Returns once the mailbox takes answers, or its run has ended.
pub async fn take_up(service: &Arc<Service>, mailbox: &Arc<Mailbox>) -> anyhow::Result<()> {
    let running = || service.jobs.watch(&mailbox.session_id).map(|watcher| watcher.job);
    while mailbox.phase() == Phase::Idle {
        // Another subagent's call may start the job at the same moment.
        let job = match running() {
            Some(job) => job,
            None => start(service, mailbox).or_else(|error| running().ok_or(error))?,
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

/// Ends the job of a debate, and leaves the debate waiting with all the answers so far.
pub async fn pause(service: &Service, session_id: &str) {
    let mailbox = service.app.runs.tickets.mailbox(session_id);
    let mailbox = mailbox.filter(|it| it.can_be_collected && it.phase() == Phase::Open);
    if let (Some(mailbox), Some(watcher)) = (mailbox, service.jobs.watch(session_id)) {
        mailbox.enter(Phase::Idle);
        watcher.job.ended().await;
    }
}
