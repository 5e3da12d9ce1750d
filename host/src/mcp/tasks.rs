//! Implements MCP's tasks extension. A task wraps a job, which the client then polls by itself, so
//! that its model never has to handle a `running` reply.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{
    self, CallToolResponse, CreateTaskResult, DetailedTask, TaskPayload, TaskStatus,
};
use rmcp::task_manager::current_timestamp;
use serde_json::json;

use super::Service;
use super::jobs::Job;
use super::output::Rendered;
use crate::app::{self, Cache, Runs};
use crate::secret::scrubbed;
use crate::text;

/// How long a call waits for its job before it replies with a task. An error or a hosted round is
/// over sooner, and is not worth a poll.
pub const WAIT_BEFORE_TASK: Duration = Duration::from_millis(200);
const POLL_EVERY_MS: u64 = 1000;

/// The tasks of one service, by task id.
pub struct Tasks {
    working: Mutex<HashMap<String, Arc<Task>>>,
    /// A task moves here when its job ends, and then expires as results do.
    ended: Cache<Arc<Task>>,
}

/// A job as an MCP task.
pub struct Task {
    /// The task's own id. It differs from the session's, since a session takes several calls.
    id: String,
    job: Arc<Job>,
    created_at: String,
    ended_at: OnceLock<String>,
}

impl Tasks {
    /// Makes an empty set of tasks. Those that end share the memory budget of `runs`.
    pub fn new(runs: &Runs) -> Self {
        Self { working: Mutex::default(), ended: runs.new_cache() }
    }
}

/// Registers a task for the running `job`, and returns the reply that tells the client to poll it.
/// When the job ends, the task moves to the cache of ended tasks.
pub fn start(service: &Arc<Service>, job: Arc<Job>) -> CreateTaskResult {
    let task = Arc::new(Task {
        id: app::new_id(),
        job,
        created_at: current_timestamp(),
        ended_at: OnceLock::new(),
    });
    let created = CreateTaskResult::new(task.as_working());
    service.tasks.working.lock().insert(task.id.clone(), task.clone());

    let service = service.clone();
    tokio::spawn(async move {
        let bytes = task.job.ended().await.bytes();
        task.ended_at.get_or_init(current_timestamp);
        service.tasks.ended.put(&task.id, task.clone(), bytes);
        service.tasks.working.lock().remove(&task.id);
    });
    created
}

/// Returns the working or ended task `id`, or a protocol error if it is unknown or has expired.
pub fn find(service: &Service, id: &str) -> Result<Arc<Task>, ErrorData> {
    let working = service.tasks.working.lock().get(id).cloned();
    working.or_else(|| service.tasks.ended.get(id)).ok_or_else(|| {
        let id = text::shorten(id, 80);
        let message = format!("Task not found or expired: `{id}`. Call the tool again.");
        ErrorData::invalid_params(message, None)
    })
}

impl Task {
    /// Describes the task to the client as still working, with its job's current stage.
    ///
    /// No time to live is given: that would count from the task's start, and work in progress
    /// never expires.
    fn as_working(&self) -> model::Task {
        model::Task::new(&self.id, TaskStatus::Working, &self.created_at, current_timestamp())
            .with_status_message(scrubbed(self.job.current_stage()))
            .with_poll_interval_ms(POLL_EVERY_MS)
    }

    /// Answers `tasks/get`: the task is working, was cancelled, or has ended with its job's result.
    pub fn state(&self) -> DetailedTask {
        let mut task = self.as_working();
        let Some(result) = self.job.result() else {
            return DetailedTask::new(task, TaskPayload::Working);
        };

        task.status_message = None;
        task.last_updated_at = self.ended_at.get_or_init(current_timestamp).clone();
        let payload =
            if self.job.was_cancelled() { TaskPayload::Cancelled } else { final_payload(&result) };
        DetailedTask::new(task, payload)
    }

    /// Cancels the task's job, and waits for it to end.
    pub async fn cancel(&self) {
        self.job.cancel();
        self.job.ended().await;
    }
}

/// Wraps the first page of a job's result as the outcome of its task. A result with `isError` is
/// still a completed task. The task fails only if the job gave no tool result at all.
fn final_payload(result: &Rendered) -> TaskPayload {
    match result.page(1) {
        Ok(CallToolResponse::Complete(result)) => {
            TaskPayload::Completed { result: model::object(json!(result)) }
        }
        _ => {
            let error = ErrorData::internal_error("This call can't be answered as a task.", None);
            TaskPayload::Failed { error: model::object(json!(error)) }
        }
    }
}
