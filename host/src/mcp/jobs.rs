//! Runs a tool's handler as a job: a background task that can outlive the call that started it.
//!
//! Editors time out long calls, so a call may return `running` while its job goes on. The job's
//! result is cached under its session's id, where `brainstorm_result` finds it.

use std::collections::HashMap;
use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use futures::FutureExt;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;

use super::output::Rendered;
use super::{Service, ToolOutput};
use crate::app::{Cache, Runs};
use crate::engine::{Event, Listener};
use crate::limits::OPEN_SESSIONS;
use crate::report::Format;

/// How many progress messages may wait for a watcher. It is enough for the largest panel to finish
/// a round between two notifications.
const PROGRESS_BACKLOG: usize = 64;

/// The jobs of one service, by session id.
pub struct Jobs {
    running: Mutex<HashMap<String, Arc<Job>>>,
    /// Each session's last result, for `brainstorm_result` to repeat and to page through.
    results: Cache<Arc<Rendered>>,
}

/// A handle to the background work on one session.
pub struct Job {
    /// The session's id.
    pub id: String,
    /// The format that the result is rendered in.
    pub format: Format,
    cancel: CancellationToken,
    /// Sends progress messages to the calls that watch the job.
    progress: broadcast::Sender<String>,
    state: watch::Sender<JobState>,
    /// Set once the engine reports a large run, whose result takes long to render.
    is_large: AtomicBool,
}

#[derive(Default)]
struct JobState {
    /// The title of the run's current stage. It is empty before the first stage.
    stage: String,
    /// True once the job goes on without the call that started it. Even an error must then be
    /// cached, since the caller can only learn of it through `brainstorm_result`.
    is_detached: bool,
    was_cancelled: bool,
    /// Set when the job ends.
    result: Option<Arc<Rendered>>,
}

/// A job, with the progress messages that it sends from the moment this watcher is made.
pub struct Watcher {
    pub job: Arc<Job>,
    pub progress: broadcast::Receiver<String>,
}

impl Jobs {
    /// Makes an empty set of jobs, whose cached results share the memory budget of `runs`.
    pub fn new(runs: &Runs) -> Self {
        Self { running: Mutex::default(), results: runs.new_cache() }
    }

    /// Returns the cached result of the session `id`, or None if it has none or that has expired.
    pub fn last_result(&self, id: &str) -> Option<Arc<Rendered>> {
        self.results.get(id)
    }

    /// Caches `result` as the last result of the session `id`.
    pub fn cache_result(&self, id: &str, result: &Arc<Rendered>) {
        self.results.put(id, result.clone(), result.bytes());
    }

    /// Gives the running jobs `grace` to finish, then cancels the rest and waits for them to end.
    pub async fn shut_down(&self, grace: Duration) {
        let _ = tokio::time::timeout(grace, self.all_ended()).await;
        for job in self.running_jobs() {
            job.cancel();
        }
        self.all_ended().await;
    }

    /// Returns the jobs that are running now, without holding the lock on them.
    fn running_jobs(&self) -> Vec<Arc<Job>> {
        self.running.lock().values().cloned().collect()
    }

    /// Waits until all the jobs that are running now have ended.
    async fn all_ended(&self) {
        join_all(self.running_jobs().iter().map(|job| job.ended())).await;
    }

    /// Returns a watcher of the session's job, or None if no job is running for it.
    pub fn watch(&self, id: &str) -> Option<Watcher> {
        self.running.lock().get(id).map(Job::watcher)
    }

    /// Spawns a job for the session `id`, and returns a watcher of it.
    ///
    /// `make_work` gets the listener for the run's events, and returns the future to run. Fails if
    /// the session has a job already, or too many jobs are running.
    pub fn start<F>(
        service: &Arc<Service>,
        id: &str,
        format: Format,
        make_work: impl FnOnce(Listener) -> F,
    ) -> anyhow::Result<Watcher>
    where
        F: Future<Output = anyhow::Result<ToolOutput>> + Send + 'static,
    {
        let job = Arc::new(Job {
            id: id.to_owned(),
            format,
            cancel: CancellationToken::new(),
            progress: broadcast::Sender::new(PROGRESS_BACKLOG),
            state: watch::Sender::default(),
            is_large: AtomicBool::new(false),
        });
        let watcher = job.watcher();
        let listening_job = job.clone();
        let work = make_work(Arc::new(move |event| listening_job.on_event(event)));

        let mut running = service.jobs.running.lock();
        ensure!(
            !running.contains_key(id),
            "Session {id} is still working on an earlier call, so this one changed nothing. Call `brainstorm_result` for that call's result."
        );
        ensure!(
            running.len() < OPEN_SESSIONS,
            "The limit of {OPEN_SESSIONS} calls at once is reached. Wait for one to finish."
        );
        running.insert(id.to_owned(), job.clone());
        tokio::spawn(job.run(service.clone(), work));
        Ok(watcher)
    }
}

/// Turns a panic in `work` into an error, so that it fails only one request, which gets a reply.
///
/// This is not an `async fn`, since that would store `work` twice for as long as the request runs.
pub fn contain_panic<T>(work: impl Future<Output = T>) -> impl Future<Output = anyhow::Result<T>> {
    const BUG: &str = "This call hit a bug in brainstorm; the server's stderr has the details. Other calls are not affected.";
    AssertUnwindSafe(work).catch_unwind().map(|caught| caught.map_err(|_| anyhow!(BUG)))
}

impl Job {
    /// Subscribes to the job's progress messages from now on.
    fn watcher(self: &Arc<Self>) -> Watcher {
        Watcher { job: self.clone(), progress: self.progress.subscribe() }
    }

    /// Runs `work` until it ends or the job is cancelled, then renders and publishes the result.
    /// The result of a cancelled job is the report of what had been answered so far.
    async fn run(
        self: Arc<Self>,
        service: Arc<Service>,
        work: impl Future<Output = anyhow::Result<ToolOutput>> + Send,
    ) {
        let render = |result| ToolOutput::from_result(result).render(self.format, &self.id);
        let mut work = contain_panic(work.map(render)).boxed();
        // Rendering a large run would hold up the other calls on this thread, so the runtime is
        // told that polling may block.
        let is_large = &self.is_large;
        let work = poll_fn(move |context| {
            if is_large.load(Relaxed) {
                tokio::task::block_in_place(|| work.as_mut().poll(context))
            } else {
                work.as_mut().poll(context)
            }
        });

        let ended = self.cancel.run_until_cancelled(work).await;
        let was_cancelled = ended.is_none();
        let rendered = match ended {
            Some(rendered) => rendered,
            None => {
                let report_so_far = async {
                    let stopped = service.app.runs.take_stopped(&self.id).await;
                    let report = stopped.map(|session| ToolOutput::Report(session));
                    render(report.context("The call was cancelled."))
                };
                contain_panic(report_so_far).await
            }
        };

        let result = rendered.unwrap_or_else(|panic| render(Err(panic)));
        self.publish(&service.jobs, Arc::new(result), was_cancelled);
    }

    /// Ends the job: caches `result`, removes the job from `jobs` and wakes those who wait for it.
    ///
    /// An error leaves the session as it was, so it is normally not cached over the session's last
    /// result. The error of a detached job is cached, since no call would see it otherwise, unless
    /// the job was cancelled and there is an earlier result to keep.
    fn publish(&self, jobs: &Jobs, result: Arc<Rendered>, was_cancelled: bool) {
        self.state.send_modify(|state| {
            let keeps_earlier = || was_cancelled && jobs.last_result(&self.id).is_some();
            if !result.is_error_message() || (state.is_detached && !keeps_earlier()) {
                jobs.cache_result(&self.id, &result);
            }
            jobs.running.lock().remove(&self.id);
            state.was_cancelled = was_cancelled;
            state.result = Some(result);
        });
    }

    /// Cancels the job, which closes its connections to providers and ends its CLIs.
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// Returns true if the job has ended because it was cancelled.
    pub fn was_cancelled(&self) -> bool {
        self.state.borrow().was_cancelled
    }

    /// Returns the job's result, or None while it is running.
    pub fn result(&self) -> Option<Arc<Rendered>> {
        self.state.borrow().result.clone()
    }

    /// Waits for the job to end, and returns its result.
    pub async fn ended(&self) -> Arc<Rendered> {
        let mut state = self.state.subscribe();
        let ended = state.wait_for(|state| state.result.is_some()).await;
        let result = ended.ok().and_then(|state| state.result.clone());
        result.expect("the job holds the sender, and its task always sends")
    }

    /// Returns the title of the run's current stage, for a progress message.
    pub fn current_stage(&self) -> String {
        let stage = &self.state.borrow().stage;
        if stage.is_empty() { "Waiting for the models".into() } else { stage.clone() }
    }

    /// Marks the job as going on without the call that started it. Returns the result if the job
    /// has ended meanwhile, so that the call can still reply with it.
    pub fn detach(&self) -> Option<Arc<Rendered>> {
        self.state.send_modify(|state| state.is_detached = true);
        self.result()
    }

    /// Updates the job's state from an engine event, and sends a progress message for a new stage,
    /// a warning or a finished turn.
    fn on_event(&self, event: Event) {
        let message = match event {
            Event::Stage(title) => {
                self.state.send_modify(|state| title.clone_into(&mut state.stage));
                title.to_owned()
            }
            Event::Large => {
                self.is_large.store(true, Relaxed);
                return;
            }
            Event::Warning(warning) => warning.to_owned(),
            Event::Finished(_, reply) if reply.answer.is_ok() => format!("{} answered", reply.id),
            Event::Finished(_, reply) => format!("{} failed", reply.id),
            Event::Started(_) | Event::Received { .. } | Event::Text { .. } => return,
        };
        // Sending fails only when no call is watching, which is fine.
        let _ = self.progress.send(message);
    }
}
